"""The pad: a button that plays one stimulus and shows its playback progress."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPolygonF
from PySide6.QtWidgets import QAbstractButton, QSizePolicy

from earmark.study.phrases import Phrases
from earmark.ui import theme
from earmark.ui.booth.transport import Transport


class Pad(QAbstractButton):
    """`height` is in ems. A small pad omits its state text, so that twelve fit in a row."""

    def __init__(
        self, transport: Transport, index: int, label: str, phrases: Phrases, height: float
    ) -> None:
        super().__init__()
        self._transport, self._index, self._phrases = transport, index, phrases
        self._label, self._height = label, height
        name = phrases("booth.sound", label=index + 1 if transport.pad_count == 1 else label)
        self.setAccessibleName(label if index == transport.reference_index else name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # its number key plays it
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        # In fixed playback a click does nothing, so the pad is drawn as an indicator.
        self.is_clickable = not transport.playback.fixed_order
        if self.is_clickable:
            self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.pressed.connect(self._play_clip)
        transport.changed.connect(self._on_transport_changed)
        transport.position_changed.connect(self._on_position_changed)

    def sizeHint(self) -> QSize:
        text_width = self.fontMetrics().horizontalAdvance(self._label)
        return QSize(text_width + 2 * theme.get_em(self), round(self._height * theme.get_em(self)))

    def minimumSizeHint(self) -> QSize:
        return QSize(theme.get_em(self), round(min(self._height, 2.4) * theme.get_em(self)))

    def _play_clip(self) -> None:
        self._transport.play_pad(self._index)

    def _on_transport_changed(self) -> None:
        self.setAccessibleDescription(self._get_state_text())
        self.update()

    def _on_position_changed(self) -> None:
        if self._transport.playing_index == self._index:
            self.update()

    def _is_heard(self) -> bool:
        transport, pad = self._transport, self._index
        return transport.play_counts[pad] > 0 and transport.get_heard_fraction(pad) == 1

    def _get_state_text(self) -> str:
        transport = self._transport
        if transport.playing_index == self._index:
            return self._phrases("booth.playing")
        if transport.playback.fixed_order:
            return self._phrases("booth.heard") if self._is_heard() else ""
        if not self._is_heard():
            return self._phrases("booth.play")
        return self._phrases(
            "booth.heard" if transport.can_play(self._index) else "booth.no_replays"
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, em, accent = theme.get_colours(), theme.get_em(self), theme.get_accent(self)
        playing = self._transport.playing_index == self._index
        # A playing pad is outlined and tinted; a solid fill is reserved for a selected answer.
        foreground = accent if playing else QColor(colours.text)
        secondary = foreground if playing else QColor(colours.muted)
        border_width = 0.16 * em if playing else max(1, em / 14)
        box = QRectF(self.rect()).adjusted(
            border_width / 2, border_width / 2, -border_width / 2, -border_width / 2
        )
        is_large = box.height() > 4.5 * em and box.width() > 6 * em
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(theme.make_pen(accent if playing else colours.border, border_width))
            painter.setBrush(theme.apply_alpha(accent, 0.1) if playing else QColor(colours.surface))
            radius = em * (0.7 if is_large else 0.4)
            if self.is_clickable:
                painter.drawRoundedRect(box, radius, radius)
            painter.setPen(foreground)
            scale = min(3.2, box.height() / em / 2.6) if is_large else 1.1
            painter.setFont(theme.make_font(self, scale if len(self._label) < 3 else 1, bold=True))
            text_box = box.adjusted(0, 0, 0, -em * (1.9 if is_large else 0.5))
            painter.drawText(text_box, Qt.AlignmentFlag.AlignCenter, self._label)
            if is_large:
                self._paint_state(
                    painter, QPointF(box.center().x(), box.bottom() - 2 * em), secondary
                )
            elif self._is_heard() and not playing:
                half_width = painter.fontMetrics().horizontalAdvance(self._label) / 2
                margin = box.width() / 2 - half_width
                mark_centre = text_box.center() + QPointF(half_width + min(margin / 2, 0.8 * em), 0)
                _draw_check_mark(painter, mark_centre, min(margin / 3, 0.28 * em), secondary)
            if playing:
                self._paint_progress(painter, box, em * (0.8 if is_large else 0.4), foreground)

    def _paint_state(self, painter: QPainter, centre: QPointF, colour: QColor) -> None:
        em, state = theme.get_em(self), self._get_state_text()
        if not state:
            return
        painter.setFont(theme.make_font(self, 0.9))
        width = painter.fontMetrics().horizontalAdvance(state)
        icon, size = centre - QPointF(width / 2 + 0.2 * em, 0), 0.36 * em
        painter.setPen(colour)
        text_rect = QRectF(icon.x() + 0.75 * em, centre.y() - em, width + em, 2 * em)
        painter.drawText(text_rect, Qt.AlignmentFlag.AlignVCenter, state)
        if self._is_heard():
            _draw_check_mark(painter, icon, size, colour)
        # A pie shows progress to the minimum listening time.
        elif self._transport.play_counts[self._index]:
            dial = QRectF(icon.x() - size, icon.y() - size, 2 * size, 2 * size)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawEllipse(dial)
            painter.setBrush(colour)
            painter.drawPie(
                dial, 90 * 16, -round(360 * 16 * self._transport.get_heard_fraction(self._index))
            )
        else:
            painter.setBrush(colour)
            corners = [QPointF(-0.7, -0.9), QPointF(0.9, 0), QPointF(-0.7, 0.9)]
            painter.drawPolygon(QPolygonF([icon + corner * size for corner in corners]))

    def _paint_progress(
        self, painter: QPainter, box: QRectF, inset: float, foreground: QColor
    ) -> None:
        proportion = min(1.0, self._transport.position / self._transport.clips[self._index].seconds)
        start = QPointF(box.left() + inset, box.bottom() - inset)
        span = QPointF(box.width() - 2 * inset, 0)
        for colour, length in ((theme.apply_alpha(foreground, 0.3), 1.0), (foreground, proportion)):
            painter.setPen(theme.make_pen(colour, 0.2 * theme.get_em(self)))
            painter.drawLine(start, start + span * length)


def _draw_check_mark(painter: QPainter, centre: QPointF, size: float, colour: QColor) -> None:
    painter.setPen(theme.make_pen(colour, 0.35 * size))
    corners = [QPointF(-0.9, 0), QPointF(-0.25, 0.65), QPointF(0.9, -0.7)]
    painter.drawPolyline(QPolygonF([centre + corner * size for corner in corners]))
