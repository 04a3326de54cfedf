"""Views of the steps in which the subject fills in a form."""

import re
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout, QLineEdit

from earmark.ui.booth.choices import ChoiceGroup, WrappingChoiceGroup
from earmark.ui.booth.keys import BoothLineEdit
from earmark.ui.booth.step_view import Legend, StepView
from earmark.ui.widgets import Label, make_column, make_row
lazy from earmark.session.steps.questionnaire import is_valid_answer
lazy from earmark.study.steps.questionnaire import MAX_TEXT_LENGTH, Question

# Accepts a decimal point or comma. Exactly three digits after it could be a thousands separator, so
# that is rejected as ambiguous.
_NUMBER = re.compile(r"[+-]?(\d+|0?[.,]\d+|\d+[.,](\d{1,2}|\d{4,}))")


class QuestionnaireView(StepView):
    """One question, answered in a text field or with buttons."""

    def build_layout(self) -> QLayout:
        self.question: Question = self.page.options["question"]
        layout = self._build_inputs(self.question)
        if self.question.required:
            return layout
        return make_column(
            layout, Label(self.phrases("questionnaire.optional"), "muted", centred=True)
        )

    def _build_inputs(self, question: Question) -> QLayout:
        self.input: ChoiceGroup | QLineEdit
        if question.answer in ("text", "number"):
            self.input = BoothLineEdit(MAX_TEXT_LENGTH if question.answer == "text" else 20)
            self.input.setAccessibleName(question.wording)
            self.input.textChanged.connect(self.changed)
            if question.answer == "text":
                return make_column(self.input)
            self.input.setAlignment(Qt.AlignmentFlag.AlignCenter)
            return make_row(None, self.input, None)
        if question.answer == "choice":
            self.input = WrappingChoiceGroup(question.options, vertical=True)
            self.input.assign_digit_keys()
        else:
            self.input = ChoiceGroup([str(point) for point in question.scale_points])
        self.input.changed.connect(self.changed)
        if question.answer == "choice" or not question.options:
            return make_column(self.input)
        low, high = (Label(text, "muted", wrap=False) for text in question.options)
        return make_column(self.input, make_row(low, None, high))

    def get_response(self) -> Any:
        if isinstance(self.input, ChoiceGroup):
            values = (
                self.question.options
                if self.question.answer == "choice"
                else self.question.scale_points
            )
            return None if self.input.index is None else values[self.input.index]
        text = self.input.text().strip()
        if self.question.answer == "number" and _NUMBER.fullmatch(text):
            number = float(text.replace(",", "."))
            return int(number) if number.is_integer() else number
        return text or None

    def get_validation_message(self) -> str | None:
        question, translate = self.question, self.phrases
        if is_valid_answer(question, self.get_response()):
            return None
        if question.answer != "number":
            return translate(f"questionnaire.{'type' if question.answer == 'text' else 'choose'}")
        bounds = {"low": question.low, "high": question.high}
        arguments = {name: f"{bound:g}" for name, bound in bounds.items() if bound is not None}
        return translate("_".join(["questionnaire.number", *arguments]), **arguments)

    def handle_key(self, key: int) -> bool:
        if not isinstance(self.input, ChoiceGroup):
            return False
        digit = key - Qt.Key.Key_0
        if self.question.answer == "choice" or not 0 <= digit <= 9:
            return self.input.handle_key(key)
        if digit in self.question.scale_points:
            self.input.choose_index(self.question.scale_points.index(digit))
        return True

    def get_legend(self) -> Legend:
        if not isinstance(self.input, ChoiceGroup):
            return []
        return [("↑ ↓" if self.question.answer == "choice" else "← →", "booth.key_choose")]

    def showEvent(self, event: QShowEvent) -> None:
        if isinstance(self.input, QLineEdit):
            self.input.setFocus()
