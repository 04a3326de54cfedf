"""The booth's display between pages: a new question, feedback, a pause or the end."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from earmark.ui.booth.choices import BoothButton
from earmark.ui.widgets import Label, make_column, make_row, set_style_property


class NoticePage(QWidget):
    def __init__(self, button_text: str) -> None:
        super().__init__()
        self.on_continue: Callable[[], None] | None = None  # None hides the button
        self.text = Label("", "display", centred=True)
        self._above, self._below = (Label("", "muted", centred=True) for _ in range(2))
        self._footer = Label("", "small", centred=True)
        self.button = BoothButton(button_text, role="primary")
        content = self._above, self.text, self._below, make_row(None, self.button, None)
        self.setLayout(make_column(None, *content, None, self._footer))

    def show_text(
        self,
        text: str,
        *,
        above: str = "",
        below: str = "",
        footer: str = "",
        tone: str = "",
        on_continue: Callable[[], None] | None = None,
    ) -> None:
        self.on_continue = on_continue
        set_style_property(self.text, "tone", tone)
        self.text.setText(text)
        self._above.setText(above)
        self._below.setText(below)
        self._footer.setText(footer)
        self.button.setVisible(on_continue is not None)
