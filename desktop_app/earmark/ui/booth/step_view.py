"""The base class of step views."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QAbstractButton, QHBoxLayout, QLayout, QWidget

from earmark.session.trial import Page
from earmark.study.phrases import Phrases
from earmark.ui.booth.pads import Pad
from earmark.ui.booth.transport import Transport
from earmark.ui.widgets import make_row

Legend = list[tuple[str, str]]
"""(keys, phrase key of their action) pairs."""


class StepView(QWidget):
    """The response controls of one page.

    The booth adds the wording, the reference, the waveform, the playback keys, the minimum
    listening time and Confirm. A view lives for one trial, including pauses. Connect every input to
    `changed`. With `shares_pads`, it is one of several questions below a common row of pads.
    Sizes are in `theme.get_em(self)` units; the booth sets all layout spacing.
    """

    changed = Signal()
    chosen = Signal()  # one key or click gave the response; it is submitted if `confirm` is off
    submitted = Signal(object)  # a response that bypasses validation, such as "I decline"

    confirm_phrase = "booth.confirm"
    listen_phrase = "booth.listen_first"
    fills_height = False  # whether the view takes all available height, as vertical sliders do
    max_stacked_count = 3  # the number of questions of this kind that fit on the screen at once

    def __init__(
        self, page: Page, transport: Transport, phrases: Phrases, *, shares_pads: bool = False
    ) -> None:
        super().__init__()
        self._shares_pads = shares_pads
        self.page, self.transport, self.phrases = page, transport, phrases
        self.setLayout(self.build_layout())

    def build_layout(self) -> QLayout:
        raise NotImplementedError

    def get_response(self) -> Any:
        """Return the response as JSON data. Called only if there is no validation message."""
        return None

    def get_validation_message(self) -> str | None:
        """Return what the subject must still enter, or None if the response is complete."""
        return None

    def handle_key(self, key: int) -> bool:
        """Handle `key` before the booth does, and return whether it was consumed."""
        return False

    def choose_pad(self, index: int) -> None:
        """Choose the stimulus at `index`. In fixed playback, the digit keys call this."""

    def advance_question(self) -> bool:
        """Activate the next unanswered question, and return whether there was one."""
        return False

    def get_legend(self) -> Legend:
        return []

    def get_action_buttons(self) -> list[QAbstractButton]:
        """Return the buttons to show beside Stop."""
        return []

    def get_pad_label(self, index: int) -> str:
        """Return the key that plays the pad. A single pad leaves the digits free for answers."""
        is_single = self.transport.pad_count == 1 and not self.page.playback.fixed_order
        return "P" if is_single else str(index + 1)

    def format_digit_keys(self) -> str:
        """Return the legend of the keys that call `choose_pad`; empty in free playback."""
        if not self.page.playback.fixed_order:
            return ""
        return "1 2" if self.transport.pad_count == 2 else f"1–{self.transport.pad_count}"

    def create_pad(self, index: int, height: float = 9.0) -> Pad:
        label = self.get_pad_label(index)
        # A large "P" would read as the sound's name. The legend gives that key.
        return Pad(self.transport, index, "♪" if label == "P" else label, self.phrases, height)

    def create_pad_row(self, height: float = 9.0) -> QHBoxLayout:
        pad_count = 0 if self._shares_pads else self.transport.pad_count
        pads = [self.create_pad(index, height) for index in range(pad_count)]
        layout = make_row(*pads)
        for index in range(len(pads)):
            layout.setStretch(index, 1)
        return layout
