"""The keyboard legend at the bottom of the booth."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from earmark.ui import theme

_FONT_EMS, _LINE_EMS = 0.75, 1.6
_MIN_SCALE = 0.72  # a line that would need to shrink further is split in two

Cell = tuple[QRectF, str, bool]
"""A rectangle, its text, and whether the text is a key name."""


class KeyLegend(QWidget):
    """Shows (space-separated keys, action) entries, scaled down to fit the width."""

    def __init__(self, entries: Sequence[tuple[str, str]]) -> None:
        super().__init__()
        self._entries = entries
        self._lines_cache: dict[tuple[int, int], list[list[Cell]]] = {}  # by em and width
        self.setAccessibleName(", ".join(f"{keys}: {action}" for keys, action in entries))
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Minimum)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def heightForWidth(self, width: int) -> int:
        return round(_LINE_EMS * theme.get_em(self) * len(self._get_lines(width)))

    def _get_lines(self, width: int) -> list[list[Cell]]:
        key = theme.get_em(self), width
        if key not in self._lines_cache:  # layouts query this dozens of times per page
            self._lines_cache[key] = self._split_lines(width)
        return self._lines_cache[key]

    def _split_lines(self, width: int) -> list[list[Cell]]:
        single_line, half = self._compute_cells(self._entries), (len(self._entries) + 1) // 2
        if _MIN_SCALE * single_line[-1][0].right() <= width or len(self._entries) == 1:
            return [single_line]
        return [
            self._compute_cells(self._entries[:half]),
            self._compute_cells(self._entries[half:]),
        ]

    def _compute_cells(self, entries: Sequence[tuple[str, str]]) -> list[Cell]:
        em = theme.get_em(self)
        text_width = QFontMetrics(theme.make_font(self, _FONT_EMS)).horizontalAdvance
        cells, x = [], 0.0
        for keys, action in entries:
            for text, is_key in [*((key, True) for key in keys.split()), (action, False)]:
                width = text_width(text) + em * (0.7 if is_key else 0.3)
                cells.append((QRectF(x, -0.62 * em, width, 1.24 * em), text, is_key))
                x += width + em * (0.2 if is_key else 0.9)
        return cells

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, em, lines = theme.get_colours(), theme.get_em(self), self._get_lines(self.width())
        widths = [cells[-1][0].right() + 2 for cells in lines]
        scale = min(1.0, self.width() / max(widths))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(theme.make_font(self, _FONT_EMS))
            painter.setBrush(QColor(colours.surface))
            for line_index, (cells, width) in enumerate(zip(lines, widths, strict=True)):
                centre_y = (line_index + 0.5) * self.height() / len(lines)
                painter.resetTransform()
                painter.translate((self.width() - scale * width) / 2 + 1, centre_y)
                painter.scale(scale, scale)
                for box, text, is_key in cells:
                    if is_key:
                        painter.setPen(theme.make_pen(colours.border, max(1, em / 20)))
                        painter.drawRoundedRect(box, 0.25 * em, 0.25 * em)
                    painter.setPen(QColor(colours.muted))
                    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
