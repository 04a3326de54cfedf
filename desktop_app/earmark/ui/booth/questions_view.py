"""Several questions about one presentation, each in its own panel and colour."""

from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QAbstractButton, QFrame, QLayout, QStackedLayout

from earmark.session.trial import Page
from earmark.study.phrases import Phrases
from earmark.ui import theme
from earmark.ui.booth.choices import BoothButton
from earmark.ui.booth.pads import Pad
from earmark.ui.booth.step_view import Legend, StepView
from earmark.ui.booth.transport import Transport
from earmark.ui.widgets import Label, make_column, make_row, set_style_property


class _QuestionPanel(QFrame):
    clicked = Signal()

    def __init__(self, view: StepView, wording: str, series_index: int) -> None:
        super().__init__()
        self.setProperty("role", "panel")
        self.setProperty("series", series_index % theme.SERIES_COUNT)
        self.setAccessibleName(wording)
        layout = make_column(Label(wording, "prompt", centred=True))
        layout.addWidget(view, view.fills_height)
        self.setLayout(layout)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()


class QuestionsView(StepView):
    """Holds a `view_class` for each of `page.wordings`. Keys go to the active question.

    Panels that fit are stacked below one row of pads; otherwise tabs show one at a time. The
    response is a list with each question's response.
    """

    def __init__(
        self, page: Page, transport: Transport, phrases: Phrases, view_class: type[StepView]
    ) -> None:
        self._view_class = view_class
        super().__init__(page, transport, phrases)

    def build_layout(self) -> QLayout:
        self.views = [
            self._view_class(self.page, self.transport, self.phrases, shares_pads=True)
            for _ in self.page.wordings
        ]
        self._panels = []
        for index, (view, wording) in enumerate(zip(self.views, self.page.wordings, strict=True)):
            self._panels.append(_QuestionPanel(view, wording, index))
            self._panels[index].clicked.connect(partial(self.activate_question, index))
            view.changed.connect(partial(self.activate_question, index))
            view.chosen.connect(partial(self._on_chosen, index))
        first = self.views[0]
        self.fills_height, embeds_pads = first.fills_height, first.findChild(Pad) is not None
        layout = make_column() if embeds_pads else make_column(self.create_pad_row(6))
        self._tabs: list[BoothButton] = []
        self._panel_stack = QStackedLayout()
        if embeds_pads or len(self.views) > first.max_stacked_count:
            self._tabs = [self._create_tab(index) for index in range(len(self.views))]
            caption = Label(self.phrases("booth.question"), "muted", wrap=False)
            layout.addLayout(make_row(None, caption, *self._tabs, None))
            layout.addLayout(self._panel_stack, self.fills_height)
        for panel in self._panels:
            (self._panel_stack if self._tabs else layout).addWidget(panel)
        self.activate_question(0)
        return layout

    def activate_question(self, active_index: int) -> None:
        self.active_index = active_index
        for index, panel in enumerate(self._panels):
            set_style_property(panel, "state", "active" if index == active_index else "")
        for index, tab in enumerate(self._tabs):
            tab.setChecked(index == active_index)
            is_answered = self.views[index].get_validation_message() is None
            tab.setText(f"{index + 1}{' ✓' * is_answered}")
        if self._tabs:
            self._panel_stack.setCurrentIndex(active_index)
        has_next = self._find_other_unanswered() is not None
        self.confirm_phrase = "booth.next_question" if has_next else "booth.confirm"
        self.changed.emit()

    def advance_question(self) -> bool:
        if (index := self._find_other_unanswered()) is not None:
            self.activate_question(index)
        return index is not None

    def get_response(self) -> list[Any]:
        return [view.get_response() for view in self.views]

    def get_validation_message(self) -> str | None:
        return self.views[self.active_index].get_validation_message()

    def handle_key(self, key: int) -> bool:
        steps: dict[int, int] = {Qt.Key.Key_Tab: 1, Qt.Key.Key_Backtab: -1}
        if key not in steps:
            return self.views[self.active_index].handle_key(key)
        self.activate_question((self.active_index + steps[key]) % len(self.views))
        return True

    def choose_pad(self, index: int) -> None:
        self.views[self.active_index].choose_pad(index)

    def get_legend(self) -> Legend:
        return [*self.views[0].get_legend(), ("Tab", "booth.key_question")]

    def get_action_buttons(self) -> list[QAbstractButton]:
        """Return a proxy for each of the views' buttons, which acts on the active question."""
        self._buttons = [view.get_action_buttons() for view in self.views]
        return [
            BoothButton(button.text(), partial(self._click_button, index))
            for index, button in enumerate(self._buttons[0])
        ]

    def _click_button(self, index: int) -> None:
        self._buttons[self.active_index][index].click()

    def _on_chosen(self, index: int) -> None:
        self.activate_question(index)
        if not self.advance_question():
            self.chosen.emit()

    def _find_other_unanswered(self) -> int | None:
        count = len(self.views)
        others = ((self.active_index + offset) % count for offset in range(1, count))
        return next((i for i in others if self.views[i].get_validation_message()), None)

    def _create_tab(self, index: int) -> BoothButton:
        tab = BoothButton("", partial(self.activate_question, index))
        tab.setProperty("series", index % theme.SERIES_COUNT)
        tab.setCheckable(True)
        tab.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        return tab
