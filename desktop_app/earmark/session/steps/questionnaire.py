"""A questionnaire. A response is text, a number or the chosen option; None if skipped."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from earmark.session.steps.logic import StepLogic
from earmark.session.trial import Answer, Page, Trial
from earmark.study.steps.questionnaire import MAX_TEXT_LENGTH, Question, Questionnaire
lazy from earmark.session.simulation.subject import SimulatedSubject

_SIMULATED_NUMBER_SPAN = 50  # of a number that lacks a bound


def is_valid_answer(question: Question, value: Any) -> bool:
    if value is None:
        return not question.required
    match question.answer:
        case "text":
            return isinstance(value, str) and 0 < len(value) <= MAX_TEXT_LENGTH
        case "choice":
            return value in question.options
        case "scale":
            return type(value) is int and value in question.scale_points
        case "number":
            return (
                type(value) in (int, float)
                and (question.low is None or value >= question.low)
                and (question.high is None or value <= question.high)
            )


def _list_simulated_answers(question: Question) -> Sequence[str | float]:
    match question.answer:
        case "text":
            return ("simulated A", "simulated B")
        case "choice":
            return question.options
        case "scale":
            return question.scale_points
        case "number":
            low, high = question.low, question.high
            if low is None:
                low = 0 if high is None or high > 0 else high - _SIMULATED_NUMBER_SPAN
            high = low + _SIMULATED_NUMBER_SPAN if high is None else high
            values = np.linspace(low, high, _SIMULATED_NUMBER_SPAN + 1)
            numbers: list[float] = np.clip(
                values.round(0 if high - low >= 2 else 6), low, high
            ).tolist()
            return numbers


class QuestionnaireLogic(StepLogic[Questionnaire, str | float | None]):
    is_personal: ClassVar[bool] = True

    def select_trial(self) -> Trial | None:
        remaining = self.step.questions[len(self.answers) :]
        return Trial(role="form", question=remaining[0].name) if remaining else None

    def build_page(self, trial: Trial) -> Page:
        question = self._get_question(trial)
        return Page(kind=self.step.kind, wording=question.wording, options={"question": question})

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return is_valid_answer(self._get_question(trial), value)

    def simulate_response(self, trial: Trial, subject: SimulatedSubject) -> str | float | None:
        question = self._get_question(trial)
        options = _list_simulated_answers(question)
        return options[subject.draw_balanced_index(len(options), "questionnaire", question.name)]

    def describe_answer(self, answer: Answer[str | float | None]) -> tuple[str, str]:
        return answer.trial.question, "left out" if answer.value is None else "answered"

    def _get_question(self, trial: Trial) -> Question:
        return next(question for question in self.step.questions if question.name == trial.question)
