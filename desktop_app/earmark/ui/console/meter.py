"""The output level meter."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from earmark.sound.decibels import convert_to_db
from earmark.ui import theme

_FLOOR_DB = -60.0
_WARNING_DB = -3.0
_DECAY_DB = 2.0  # per reading, so that peaks stay visible


class LevelMeter(QWidget):
    """Shows each channel's peak as a bar, and the maximum in dBFS or, if calibrated, dB SPL."""

    def __init__(self) -> None:
        super().__init__()
        self.levels_db: list[float] = []
        self.full_scale_db_spl: float | None = None
        self.setAccessibleName("Output level")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(13 * theme.get_em(self), round(1.3 * theme.get_em(self)))

    def show_peaks(self, peaks: Sequence[float]) -> None:
        previous_levels = (
            self.levels_db if len(self.levels_db) == len(peaks) else [_FLOOR_DB] * len(peaks)
        )
        levels = [
            max(_FLOOR_DB, convert_to_db(peak), previous - _DECAY_DB)
            for peak, previous in zip(peaks, previous_levels, strict=True)
        ]
        if levels != self.levels_db:
            self.levels_db = levels
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, levels = theme.get_colours(), self.levels_db or [_FLOOR_DB] * 2
        width, pitch = self.width() - 6 * theme.get_em(self), self.height() / len(levels)
        with QPainter(self) as painter:
            for channel, level in enumerate(levels):
                bar = QRectF(0, (channel + 0.2) * pitch, width, 0.6 * pitch)
                painter.fillRect(bar, QColor(colours.border))
                bar.setWidth(width * (1 - level / _FLOOR_DB))
                painter.fillRect(
                    bar, QColor(colours.error if level > _WARNING_DB else colours.success)
                )
            painter.setPen(QColor(colours.muted))
            painter.setFont(theme.make_font(self, 0.85))
            text = f"−{-max(levels):.0f} dBFS" if max(levels) > _FLOOR_DB else "silent"
            if self.full_scale_db_spl and max(levels) > _FLOOR_DB:
                text = f"{self.full_scale_db_spl + max(levels):.0f} dB SPL"
            text_rect = self.rect().adjusted(width + 6, 0, 0, 0)
            painter.drawText(text_rect, Qt.AlignmentFlag.AlignVCenter, text)
