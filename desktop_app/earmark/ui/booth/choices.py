"""Buttons for the booth, where Space always stops playback and Enter always confirms."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetrics,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextLayout,
    QTextOption,
)
from PySide6.QtWidgets import QButtonGroup, QGridLayout, QSizePolicy, QWidget

from earmark.ui import theme
from earmark.ui.widgets import Button

MAX_DIGIT_KEYS = 9
_MAX_ROWS = 6
_MIN_FONT_SCALE = 0.55  # a word that does not fit at this scale is split
_BUTTON_MARGIN_EMS = 1.1
_MAX_HEIGHT_EMS, _PADDING_EMS = 15.0, 0.8  # of all rows; above and below a button's text
_Wrap = QTextOption.WrapMode


class BoothButton(Button):
    """A button that ignores key events, so that they propagate to the booth window."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        event.ignore()


class _OptionButton(BoothButton):
    """A checkable button with a radio indicator, so that selection is not shown by colour alone."""

    key_label = ""  # the key that chooses it, drawn in a corner

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        colours, em = theme.get_colours(), theme.get_em(self)
        if self.key_label:
            with QPainter(self) as painter:
                painter.setFont(theme.make_font(self, 0.65))
                painter.setPen(QColor(colours.on_accent if self.isChecked() else colours.muted))
                corner = self.rect().adjusted(0, em // 8, -em // 3, 0)
                painter.drawText(corner, Qt.AlignmentFlag.AlignRight, self.key_label)
        # Draw the indicator on every button of the group or on none.
        lines = [line for button in self.group().buttons() for line in button.text().split("\n")]
        if self.width() - max(map(self.fontMetrics().horizontalAdvance, lines)) < 4 * em:
            return
        centre = QPointF(1.2 * em, self.height() / 2)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(
                theme.make_pen(colours.on_accent if self.isChecked() else colours.muted, em / 12)
            )
            painter.drawEllipse(centre, 0.45 * em, 0.45 * em)
            if self.isChecked():
                painter.setBrush(painter.pen().color())
                painter.drawEllipse(centre, 0.22 * em, 0.22 * em)


class ChoiceGroup(QWidget):
    """Mutually exclusive buttons. `index` is None until one is selected."""

    changed = Signal()
    chosen = Signal()  # by a click or a key of its own, as opposed to stepping with the arrow keys

    def __init__(self, labels: Sequence[str], *, vertical: bool = False) -> None:
        super().__init__()
        self._vertical = vertical
        self.buttons = [_OptionButton(label, role="choice") for label in labels]
        self._group = QButtonGroup(self)
        for index, button in enumerate(self.buttons):
            button.setCheckable(True)
            button.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self._group.addButton(button, index)
        self._group.idToggled.connect(self.changed)
        self._group.idClicked.connect(self.chosen)
        self.columns = math.ceil(len(labels) / _MAX_ROWS) if vertical else len(labels)
        self.rows = math.ceil(len(labels) / self.columns)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for index, button in enumerate(self.buttons):
            grid.addWidget(button, index % self.rows, index // self.rows)

    @property
    def index(self) -> int | None:
        return self._group.checkedId() if self._group.checkedButton() else None

    def select_index(self, index: int) -> None:
        self.buttons[index].setChecked(True)
        self.buttons[index].setFocus()  # so that a screen reader announces it

    def choose_index(self, index: int) -> None:
        self.select_index(index)
        self.chosen.emit()

    def clear_selection(self) -> None:
        if button := self._group.checkedButton():
            self._group.setExclusive(False)
            button.setChecked(False)
            self._group.setExclusive(True)

    def assign_digit_keys(self) -> str:
        """Let the keys from 1 choose the buttons, if there are enough; return the keys' legend."""
        if len(self.buttons) > MAX_DIGIT_KEYS:
            return ""
        for number, button in enumerate(self.buttons, 1):
            button.key_label = str(number)
        return f"1–{len(self.buttons)}"

    def handle_key(self, key: int) -> bool:
        """Handle an arrow key or an assigned digit, and return whether `key` was one.

        The first ← or → selects that end of a row; the first ↓ or ↑ selects the top of a list.
        """
        last, digit_index = len(self.buttons) - 1, key - Qt.Key.Key_1
        if 0 <= digit_index <= last and self.buttons[digit_index].key_label:
            self.choose_index(digit_index)
            return True
        steps: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}
        if self._vertical:
            steps |= {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}
        if key not in steps:
            return False
        if last == 1 and not self._vertical:
            self.choose_index(int(key == Qt.Key.Key_Right))
        elif self.index is None:
            self.select_index(last if key == Qt.Key.Key_Right else 0)
        else:
            self.select_index(min(max(self.index + steps[key], 0), last))
        return True


class WrappingChoiceGroup(ChoiceGroup):
    """Wraps the buttons' labels, and reduces their font size if they still do not fit."""

    def __init__(self, labels: Sequence[str], *, vertical: bool = False) -> None:
        super().__init__(labels, vertical=vertical)
        self._labels = [label.splitlines() for label in labels]
        for button, label in zip(self.buttons, labels, strict=True):
            button.setAccessibleName(" ".join(label.split()))
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)

    def resizeEvent(self, event: QResizeEvent) -> None:
        em = theme.get_em(self)
        width = self.width() / self.columns - _BUTTON_MARGIN_EMS * em
        parts = (part for label in self._labels for part in label)
        words = (
            word for part in parts for word in _wrap_text(part, self.font(), 0, _Wrap.WordWrap)
        )
        max_word_width = max(map(self.fontMetrics().horizontalAdvance, words), default=1)
        max_font_size = int(em * min(max(width / (max_word_width + 2), _MIN_FONT_SCALE), 1))
        for size in range(max_font_size, int(_MIN_FONT_SCALE * em) - 1, -1):
            font = theme.make_font(self, size / em)
            texts = [_wrap_paragraphs(label, font, width) for label in self._labels]
            height = max(map(len, texts)) * QFontMetrics(font).height()
            padding = min((_MAX_HEIGHT_EMS * em / self.rows - height) / 2, _PADDING_EMS * em)
            if padding >= _PADDING_EMS * em / 4:
                break
        for button, lines in zip(self.buttons, texts, strict=True):
            button.setStyleSheet(f"font-size: {size}px; padding: {max(0, round(padding))}px 0")
            button.setText("\n".join(lines))


def _wrap_paragraphs(parts: Sequence[str], font: QFont, width: float) -> list[str]:
    wrap = _Wrap.WrapAtWordBoundaryOrAnywhere
    return [line for part in parts for line in _wrap_text(part, font, width, wrap)]


def _wrap_text(text: str, font: QFont, width: float, wrap: QTextOption.WrapMode) -> list[str]:
    layout, option = QTextLayout(text, font), QTextOption()
    option.setWrapMode(wrap)
    layout.setTextOption(option)
    layout.beginLayout()
    utf16, lines = text.encode("utf-16-le"), []  # Qt's offsets are in UTF-16 code units
    while (line := layout.createLine()).isValid():
        line.setLineWidth(width)
        first, last = line.textStart(), line.textStart() + line.textLength()
        lines.append(utf16[2 * first : 2 * last].decode("utf-16-le").strip())
    layout.endLayout()
    return lines
