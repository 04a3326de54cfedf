"""Views of the steps that prepare the subject for listening."""

import math
import time

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QLayout

from earmark.ui.booth.choices import WrappingChoiceGroup
from earmark.ui.booth.step_view import Legend, StepView
from earmark.ui.booth.text_view import RichTextView
from earmark.ui.widgets import Label, make_column


class InstructionsView(StepView):
    """Instruction text."""

    confirm_phrase = "booth.carry_on"

    def build_layout(self) -> QLayout:
        self.text_view = RichTextView(self.page.options)
        return make_column(self.text_view)

    def handle_key(self, key: int) -> bool:
        return self.text_view.handle_key(key)

    def get_legend(self) -> Legend:
        return [] if self.text_view.is_brief else [("↑ ↓", "instructions.key_scroll")]


class ConsentView(InstructionsView):
    """Consent text above Agree and Decline, with equal prominence and neither preselected."""

    confirm_phrase = "booth.confirm"

    def build_layout(self) -> QLayout:
        layout = super().build_layout()
        self.input = WrappingChoiceGroup(
            [self.phrases("consent.agree"), self.phrases("consent.decline")]
        )
        self.input.changed.connect(self.changed)
        layout.addWidget(self.input)
        return layout

    def get_response(self) -> bool:
        return self.input.index == 0

    def get_validation_message(self) -> str | None:
        return self.phrases("consent.choose") if self.input.index is None else None

    def handle_key(self, key: int) -> bool:
        return super().handle_key(key) or self.input.handle_key(key)

    def get_legend(self) -> Legend:
        return [*super().get_legend(), ("← →", "booth.key_choose")]


class FamiliariseView(StepView):
    """Pads to listen to, with no response."""

    confirm_phrase = "booth.carry_on"

    def build_layout(self) -> QLayout:
        return self.create_pad_row(7)


class RestView(StepView):
    """A countdown of the remaining break time."""

    confirm_phrase = "booth.carry_on"

    def build_layout(self) -> QLayout:
        self._deadline = time.monotonic() + float(self.page.options["seconds"])
        self.clock = Label("", "display", centred=True)
        self._timer = QTimer(self, interval=200)
        self._timer.timeout.connect(self._update_countdown)
        self._timer.start()
        self._update_countdown()
        return make_column(self.clock)

    def get_validation_message(self) -> str | None:
        return self.phrases("rest.wait") if self._timer.isActive() else None

    def _update_countdown(self) -> None:
        remaining = max(math.ceil(self._deadline - time.monotonic()), 0)
        self.clock.setText(f"{remaining // 60}:{remaining % 60:02}")
        if not remaining:
            self._timer.stop()
            self.changed.emit()
