"""Comparison category rating (CCR). A response is a category index; 0 most favours pad 1."""

from typing import Any

from earmark.session.responses import get_winner, is_index
from earmark.session.steps.adaptive_logic import ItemLogic
from earmark.session.trial import Answer, Trial
from earmark.study.steps.grade import Grade


def to_slider_position(step: Grade, index: int) -> float:
    """Return the midpoint of category `index` on a slider from 0 to 1."""
    return round((index + 0.5) / len(step.grades), 4)


class GradeLogic(ItemLogic[Grade, int]):
    def get_view_options(self) -> dict[str, Any]:
        return {"grades": self.step.grades, "labels": self.step.labels}

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return is_index(value, len(self.step.grades))

    def describe_answer(self, answer: Answer[int]) -> tuple[str, str]:
        names, grade = self.get_stimulus_names(answer.trial), self.step.grades[answer.value]
        preferred = get_winner(names, to_slider_position(self.step, answer.value))
        strength = f" ({abs(grade)} of {self.step.strength_count})" if grade else ""
        return " · ".join(names), preferred + strength
