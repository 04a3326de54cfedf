"""Pads that start in a tray and are ranked by moving them to a row of slots."""

from PySide6.QtCore import QEvent, QObject, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QApplication, QSizePolicy, QWidget

from earmark.ui import theme
from earmark.ui.booth.step_view import StepView

_PAD_HEIGHT_EMS, _GAP_EMS, _CAPTION_EMS = 5.8, 0.65, 1.8
_Key = Qt.Key


class RankingBoard(QWidget):
    """`slots` holds a pad index or None per rank. It starts empty, to avoid suggesting an order."""

    changed = Signal()

    def __init__(self, view: StepView) -> None:
        super().__init__()
        self._view, count = view, view.transport.pad_count
        self.slots: list[int | None] = [None] * count
        self.pads = [view.create_pad(index) for index in range(count)]
        self._current: int | None = None
        self._drag_offset: QPoint | None = None  # the mouse position within the dragged pad
        self._dragged: QWidget | None = None
        for pad in self.pads:
            pad.setParent(self)
            pad.is_clickable = True  # it can be dragged, even in fixed playback
            pad.installEventFilter(self)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        view.transport.started.connect(self._select_pad)

    def move_pad(self, pad: int, slot: int | None) -> None:
        """Move `pad` to `slot` (None: the tray), shifting others towards the nearest empty slot."""
        previous_slot = self.slots.index(pad) if pad in self.slots else None
        if previous_slot is not None:
            self.slots[previous_slot] = None
        if slot is not None:
            empty_slots = [index for index, item in enumerate(self.slots) if item is None]
            nearest = min(empty_slots, key=lambda gap: (abs(gap - slot), gap != previous_slot))
            del self.slots[nearest]
            self.slots.insert(slot, pad)
            phrase_arguments = {"label": self._view.get_pad_label(pad), "place": slot + 1}
            self.setAccessibleName(
                self._view.phrases("rank.place", total=len(self.pads), **phrase_arguments)
            )
        self._arrange_pads()
        self.changed.emit()

    def handle_key(self, key: int) -> bool:
        if 0 <= key - _Key.Key_1 < len(self.pads):
            self._select_pad(key - _Key.Key_1)  # even if the pad cannot be played
            return self._view.page.playback.fixed_order
        if not _Key.Key_Left <= key <= _Key.Key_Down:
            return False
        pad, last = self._current or 0, len(self.pads) - 1
        self._select_pad(pad)
        if key == _Key.Key_Up:
            self.move_pad(pad, None)
        elif pad not in self.slots:
            end_slots: dict[int, int] = {_Key.Key_Left: 0, _Key.Key_Right: last}
            self.move_pad(pad, end_slots.get(key, self.slots.index(None)))
        elif key != _Key.Key_Down:
            target = self.slots.index(pad) + (1 if key == _Key.Key_Right else -1)
            self.move_pad(pad, min(max(target, 0), last))
        return True

    def get_cell_rect(self, index: int, *, in_tray: bool = False) -> QRect:
        em = theme.get_em(self)
        pitch, gap = (self.width() + _GAP_EMS * em) / len(self.pads), _GAP_EMS * em
        height = (self.height() - 2 * gap - _CAPTION_EMS * em) / 2
        top = 0 if in_tray else height + 2 * gap
        return QRect(round(index * pitch), round(top), round(pitch - gap), round(height))

    def sizeHint(self) -> QSize:
        em = theme.get_em(self)
        return QSize(20 * em, round((2 * _PAD_HEIGHT_EMS + 2 * _GAP_EMS + _CAPTION_EMS) * em))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint() / 2

    def _select_pad(self, pad: int) -> None:
        if pad < len(self.pads):
            self._current = pad
            self.update()

    def _find_slot(self, point: QPoint) -> int | None:
        if point.y() < self.get_cell_rect(0).top() - _GAP_EMS * theme.get_em(self):
            return None
        return min(max(point.x() * len(self.pads) // self.width(), 0), len(self.pads) - 1)

    def _arrange_pads(self) -> None:
        for index, pad in enumerate(self.pads):
            is_ranked = index in self.slots
            cell = self.get_cell_rect(
                self.slots.index(index) if is_ranked else index, in_tray=not is_ranked
            )
            pad.setGeometry(cell)
        self.update()

    def eventFilter(self, pad: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QMouseEvent) and isinstance(pad, QWidget)):
            return False
        index, point = [item is pad for item in self.pads].index(True), event.position().toPoint()
        if event.type() == QEvent.Type.MouseButtonRelease:
            if self._dragged:
                self.move_pad(index, self._find_slot(pad.geometry().center()))
            self._drag_offset = self._dragged = None
        elif event.type() != QEvent.Type.MouseMove:
            self._drag_offset = point
            self._select_pad(index)
        elif self._drag_offset is not None:
            shift = point - self._drag_offset
            if self._dragged or shift.manhattanLength() > QApplication.startDragDistance():
                self._dragged, position = pad, pad.pos() + shift
                max_position = self.size() - pad.size()
                pad.move(
                    min(max(position.x(), 0), max_position.width()),
                    min(max(position.y(), 0), max_position.height()),
                )
                pad.raise_()
                self.update()
            return True
        return False

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Clicking an empty slot moves the current pad there, as an alternative to dragging."""
        slot = self._find_slot(event.position().toPoint())
        if self._current is not None and slot is not None and self.slots[slot] is None:
            self.move_pad(self._current, slot)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange_pads()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, em, accent = theme.get_colours(), theme.get_em(self), theme.get_accent(self)
        target = self._find_slot(self._dragged.geometry().center()) if self._dragged else None
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.apply_alpha(colours.border, 0.35))
            for index, pad in enumerate(self.pads):
                if pad.geometry() != (tray_rect := self.get_cell_rect(index, in_tray=True)):
                    painter.drawRoundedRect(tray_rect, 0.7 * em, 0.7 * em)
            for index in range(len(self.pads)):
                if any(pad.geometry() == self.get_cell_rect(index) for pad in self.pads):
                    continue
                pen = theme.make_pen(
                    accent if index == target else theme.apply_alpha(colours.muted, 0.6), em / 14
                )
                pen.setStyle(Qt.PenStyle.DashLine)
                painter.setPen(pen)
                painter.setBrush(theme.apply_alpha(accent, 0.15 * (index == target)))
                painter.drawRoundedRect(
                    self.get_cell_rect(index).adjusted(3, 3, -3, -3), 0.6 * em, 0.6 * em
                )
            if self._current is not None and not self._dragged:
                box = self.pads[self._current].geometry()
                y = box.bottom() + round(0.25 * em)
                painter.setPen(theme.make_pen(accent, 0.15 * em))
                painter.drawLine(box.center().x() - em, y, box.center().x() + em, y)
            self._paint_captions(painter, QColor(colours.muted))

    def _paint_captions(self, painter: QPainter, colour: QColor) -> None:
        painter.setPen(colour)
        painter.setFont(theme.make_font(self, 0.9))
        for index, phrase in ((0, "rank.first"), (len(self.pads) - 1, "rank.last")):
            box = self.get_cell_rect(index)
            box.setBottom(self.height())
            flags = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom
            painter.drawText(box, flags | Qt.TextFlag.TextDontClip, self._view.phrases(phrase))
