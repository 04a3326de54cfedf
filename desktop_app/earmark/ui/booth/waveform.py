"""The waveform display, with the playback position and the loop region."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from earmark.study.phrases import Phrases
from earmark.ui import theme
from earmark.ui.booth.transport import Transport


class Waveform(QWidget):
    """Always shows the same clip: each clip's own waveform would unblind the stimuli."""

    def __init__(self, transport: Transport, phrases: Phrases) -> None:
        super().__init__()
        self._transport = transport
        clip = transport.clips[transport.reference_index or 0]
        max_peak = max(clip.envelope) or 1.0
        self._envelope, self._duration = [peak / max_peak for peak in clip.envelope], clip.seconds
        self._drag: tuple[float, float] | None = None
        self.setAccessibleName(phrases("booth.waveform"))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setCursor(Qt.CursorShape.IBeamCursor)
        transport.changed.connect(self.update)
        transport.position_changed.connect(self.update)

    def sizeHint(self) -> QSize:
        return QSize(10 * theme.get_em(self), round(2.6 * theme.get_em(self)))

    def minimumSizeHint(self) -> QSize:
        return QSize(theme.get_em(self), 2 * theme.get_em(self))

    def handle_key(self, key: int) -> bool:
        """I and O set the loop's start and end to the playback position; L clears the loop."""
        transport = self._transport
        first, last = transport.region or (0.0, self._duration)
        regions: dict[int, tuple[float, float] | None] = {
            Qt.Key.Key_I: (transport.position, last),
            Qt.Key.Key_O: (first, transport.position),
            Qt.Key.Key_L: None,
        }
        if key in regions:
            transport.set_region(regions[key])
        return key in regions

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag = (self._to_seconds(event),) * 2

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            self._drag = self._drag[0], self._to_seconds(event)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if drag := self._drag:
            self._drag = None
            is_click = abs(self._to_x(drag[1]) - self._to_x(drag[0])) < theme.get_em(self) / 3
            self._transport.set_region(None if is_click else drag)

    def _to_seconds(self, event: QMouseEvent) -> float:
        return min(max(event.position().x() / self.width(), 0.0), 1.0) * self._duration

    def _to_x(self, seconds: float) -> float:
        return seconds / self._duration * self.width()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, em, height = theme.get_colours(), theme.get_em(self), self.height()
        count = max(1, min(len(self._envelope), int(self.width() / (0.22 * em))))
        pitch, bars = self.width() / count, []
        for bar in range(count):
            first, last = (len(self._envelope) * edge // count for edge in (bar, bar + 1))
            bar_height = max(1.0, 0.9 * height * max(self._envelope[first:last]))
            bars.append(QRectF(bar * pitch, (height - bar_height) / 2, 0.6 * pitch, bar_height))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            if region := self._drag or self._transport.region:
                left, right = sorted(map(self._to_x, region))
                painter.setBrush(theme.apply_alpha(theme.get_accent(self), 0.25))
                painter.drawRoundedRect(QRectF(left, 0, right - left, height), 0.2 * em, 0.2 * em)
            painter.setBrush(theme.apply_alpha(colours.muted, 0.6))
            painter.drawRects(bars)
            if self._transport.playing_index is not None:
                x = self._to_x(self._transport.position)
                painter.setPen(theme.make_pen(QColor(colours.text), 0.1 * em))
                painter.drawLine(QPointF(x, 0), QPointF(x, height))
