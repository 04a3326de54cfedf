"""A slider whose handle is hidden until first use, so that it does not anchor the answer."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QPointF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractSlider, QSizePolicy

from earmark.ui import theme

_DIRECTIONS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Down: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Up: 1}


class Slider(QAbstractSlider):
    """`proportion` is None until touched, then 0 (left or bottom) to 1 in `steps` steps.

    `labels` are drawn under a horizontal slider's ticks; an empty label gives a bare tick.
    `readout` formats the value. An arrow key moves the handle by `stride` steps.
    """

    changed = Signal()
    grabbed = Signal()  # on a mouse press, even when locked
    chosen = Signal()  # on a mouse release

    def __init__(
        self,
        name: str,
        labels: Sequence[str] = (),
        *,
        vertical: bool = False,
        steps: int = 100,
        stride: int = 1,
        readout: Callable[[float], str] | None = None,
    ) -> None:
        super().__init__()
        self._labels, self._vertical, self._readout = labels, vertical, readout
        self._touched = self._locked = False
        self.setAccessibleName(name)
        self.setOrientation(Qt.Orientation.Vertical if vertical else Qt.Orientation.Horizontal)
        self.setRange(0, steps)
        self.setValue(steps // 2)
        self.setSingleStep(stride)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        policy = QSizePolicy.Policy
        self.setSizePolicy(policy.Expanding, policy.Expanding if vertical else policy.Fixed)
        self.valueChanged.connect(self._mark_touched)

    @property
    def proportion(self) -> float | None:
        return self.value() / self.maximum() if self._touched else None

    def set_proportion(self, proportion: float) -> None:
        self.setValue(round(proportion * self.maximum()))
        self._mark_touched()

    def set_locked(self, locked: bool) -> None:
        """A locked slider is grey and does not move, but still emits `grabbed`."""
        self._locked = locked
        self.update()

    def handle_key(self, key: int) -> bool:
        """Handle an arrow key, and return whether `key` was one."""
        direction = _DIRECTIONS.get(Qt.Key(key))
        if direction and not self._locked:
            self.set_proportion((self.value() + direction * self.singleStep()) / self.maximum())
        return direction is not None

    def _mark_touched(self) -> None:
        self._touched = True
        self.update()
        self.changed.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()  # the step view handles keys

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.grabbed.emit()
        self.mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.chosen.emit()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._locked:
            track, offset = self.to_point(1) - self.to_point(0), event.position() - self.to_point(0)
            self.set_proportion(
                QPointF.dotProduct(offset, track) / QPointF.dotProduct(track, track)
            )

    def sizeHint(self) -> QSize:
        em, has_labels = theme.get_em(self), any(self._labels)
        if self._vertical:
            return QSize(2 * em, 13 * em)
        return QSize(16 * em, round(em * (2 + 1.4 * has_labels + 1.2 * bool(self._readout))))

    def minimumSizeHint(self) -> QSize:
        em, hint = theme.get_em(self), self.sizeHint()
        return QSize(hint.width() - em // 2, 6 * em) if self._vertical else QSize(em, hint.height())

    def to_point(self, proportion: float) -> QPointF:
        em = theme.get_em(self)
        top = em * (2.2 if self._readout else 1.0)
        if self._vertical:
            return QPointF(self.width() / 2, top + (1 - proportion) * (self.height() - em - top))
        return QPointF(em + proportion * (self.width() - 2 * em), top)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, em = theme.get_colours(), theme.get_em(self)
        handle_colour = QColor(colours.muted) if self._locked else theme.get_accent(self)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_scale(painter)
            painter.setPen(theme.make_pen(colours.border, 0.36 * em))
            painter.drawLine(self.to_point(0), self.to_point(1))
            if self.hasFocus() and not self._locked:
                painter.setPen(theme.make_pen(theme.apply_alpha(handle_colour, 0.35), 0.36 * em))
                painter.drawLine(self.to_point(0), self.to_point(1))
            if (proportion := self.proportion) is None:
                return
            painter.setPen(theme.make_pen(colours.surface, 0.14 * em))
            painter.setBrush(handle_colour)
            painter.drawEllipse(self.to_point(proportion), 0.68 * em, 0.68 * em)
            if self._readout:
                painter.setPen(handle_colour)
                painter.setFont(theme.make_font(self, 0.9, bold=True))
                self._paint_text(
                    painter, self.to_point(proportion).x(), 0, self._readout(proportion)
                )

    def _paint_scale(self, painter: QPainter) -> None:
        muted, em, count = theme.get_colours().muted, theme.get_em(self), len(self._labels)
        painter.setFont(theme.make_font(self, 0.85))
        elide, tick_offset = painter.fontMetrics().elidedText, QPointF(0, 0.45 * em)
        for index, label in enumerate(self._labels):
            position = self.to_point(index / max(1, count - 1))
            painter.setPen(theme.make_pen(theme.apply_alpha(muted, 0.7), max(1, 0.07 * em)))
            painter.drawLine(position - tick_offset, position + tick_offset)
            painter.setPen(QColor(muted))
            elided = elide(label, Qt.TextElideMode.ElideRight, self.width() // count)
            self._paint_text(painter, position.x(), position.y() + 0.9 * em, elided)

    def _paint_text(self, painter: QPainter, centre: float, top: float, text: str) -> None:
        metrics = painter.fontMetrics()
        width = metrics.horizontalAdvance(text)
        left = max(0.0, min(centre - width / 2, self.width() - width))
        painter.drawText(QPointF(left, top + metrics.ascent()), text)
