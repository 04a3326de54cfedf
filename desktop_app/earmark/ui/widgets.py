"""Basic widgets and layout helpers. User-supplied text is never interpreted as markup."""

import html
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from PySide6.QtCore import (
    QCoreApplication,
    QEvent,
    QMargins,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    Qt,
)
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

ModelIndex = QModelIndex | QPersistentModelIndex
LayoutItem = QWidget | QLayout | None
"""An item of a row or column; `None` adds a stretch."""

# An estimate: the frame size is unknown until the window is shown.
WINDOW_FRAME_MARGINS = QMargins(2, 30, 2, 4)


class Label(QLabel):
    """A plain-text label, word-wrapped by default.

    Roles: display, title, question, prompt, section, heading, muted, small, good, bad, note, error.
    """

    def __init__(
        self, text: str = "", role: str = "", *, centred: bool = False, wrap: bool = True
    ) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setWordWrap(wrap)
        self.setText(text)
        if centred:
            self.setAlignment(Qt.AlignmentFlag.AlignCenter)

    def show_text(self, text: str) -> None:
        """Set `text`, and hide the label if it is empty."""
        self.setText(text)
        self.setVisible(bool(text))


class ElidedLabel(Label):
    """A single-line plain-text label that elides its text instead of widening the window."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(text, role, wrap=False)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideMiddle, self.width() + 1
        )
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


class Button(QPushButton):
    """Roles: primary, quiet, choice, tile."""

    def __init__(
        self, text: str, on_click: Callable[[], object] | None = None, role: str = ""
    ) -> None:
        super().__init__()
        self.setText(text)
        self.setProperty("role", role)
        self.setAutoDefault(False)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        if on_click:
            self.clicked.connect(lambda: on_click())

    def setText(self, text: str, /) -> None:
        super().setText(text.replace("&", "&&"))  # a single & would define a mnemonic


class ProgressBar(QProgressBar):
    def __init__(self) -> None:
        super().__init__(textVisible=False)

    def set_progress(self, done: int, total: int) -> None:
        """Set the bar to `done` of `total`. A `total` of 0 shows a busy indicator."""
        self.setUpdatesEnabled(False)  # avoids a redundant synchronous repaint of the whole window
        self.setRange(0, total)
        self.setValue(done)
        self.setUpdatesEnabled(True)


class Card(QFrame):
    def __init__(self, layout: QLayout, margin: int = 14) -> None:
        super().__init__()
        self.setProperty("role", "card")
        layout.setContentsMargins(margin, margin, margin, margin)
        self.setLayout(layout)


class Tile(Button):
    """A button styled as a card, with a title and a description."""

    def __init__(self, title: str, description: str, on_click: Callable[[], object]) -> None:
        super().__init__("", on_click, "tile")
        self.setAccessibleName(title)
        self.setAccessibleDescription(description)
        self._layout = make_column(
            Label(title, "heading"), Label(description, "muted"), None, spacing=4
        )
        self._layout.setContentsMargins(14, 12, 14, 12)
        self.setLayout(self._layout)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        for label in self.findChildren(Label):
            label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def sizeHint(self) -> QSize:
        return self._layout.sizeHint()

    def minimumSizeHint(self) -> QSize:
        # QPushButton's own hint assumes the narrowest text wrapping.
        return self._layout.minimumSize()


def make_tile_grid(tiles: Sequence[Tile]) -> QGridLayout:
    column_count = 2 if len(tiles) in (2, 4) else 3
    grid = QGridLayout()
    grid.setSpacing(10)
    for index, tile in enumerate(tiles):
        grid.addWidget(tile, *divmod(index, column_count))
    for index in range(column_count):
        grid.setColumnStretch(index, 1)
    return grid


def make_row(*items: LayoutItem, spacing: int = 8) -> QHBoxLayout:
    layout = QHBoxLayout()
    _fill_layout(layout, items, spacing)
    return layout


def make_column(*items: LayoutItem, spacing: int = 8) -> QVBoxLayout:
    layout = QVBoxLayout()
    _fill_layout(layout, items, spacing)
    return layout


def _fill_layout(layout: QBoxLayout, items: tuple[LayoutItem, ...], spacing: int) -> None:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)


def replace_widget[Widget: QWidget](layout: QLayout, old: QWidget, new: Widget) -> Widget:
    """Replace `old` with `new` in `layout`, delete `old`, and return `new`."""
    layout.replaceWidget(old, new)
    old.hide()
    old.deleteLater()
    return new


def wrap_layout(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def make_scroll_area(widget: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(widget)
    return area


def resize_within_screen(window: QWidget, width: int, height: int) -> None:
    """Resize `window` to `width` by `height` pixels, limited to the available screen area."""
    max_size = window.screen().availableSize().shrunkBy(WINDOW_FRAME_MARGINS)
    window.resize(max_size.boundedTo(QSize(width, height)))


def set_role(widget: QWidget, role: str) -> None:
    set_style_property(widget, "role", role)


def set_style_property(widget: QWidget, name: str, value: str) -> None:
    """Set a property that the style sheet selects on, and reapply the style."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        # A label recomputes its padding only on this event.
        QCoreApplication.sendEvent(widget, QEvent(QEvent.Type.StyleChange))


def parse_number_field(field: QLineEdit, minimum: float, maximum: float) -> float | None:
    """Parse `field`, with a decimal point or comma. Return None if invalid or out of range."""
    with suppress(ValueError):
        number = float(field.text().replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        return number if minimum <= number <= maximum else None
    return None


def quote_code_spans(text: str) -> str:
    """Replace the backticks of a message for the terminal with quotation marks."""
    return re.sub("`([^`]*)`", r"‘\1’", text)


def escape_tooltip(text: str) -> str:
    """Return `text` escaped for a tooltip, which would otherwise auto-detect HTML."""
    wrapping = "pre-wrap" if len(text) > 120 else "pre"
    return f"<p style='white-space:{wrapping}'>{html.escape(text)}</p>"
