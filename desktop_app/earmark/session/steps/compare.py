"""Paired comparison. A response is the chosen pad's index, None for a tie, or a slider's 0 to 1."""

from typing import Any

from earmark.session.responses import describe_pair, is_index, is_number
from earmark.session.steps.adaptive_logic import ItemLogic
from earmark.session.trial import Answer, Trial
from earmark.study.steps.compare import Compare


class CompareLogic(ItemLogic[Compare, float | None]):
    def get_view_options(self) -> dict[str, Any]:
        return {"answer": self.step.answer, "ties": self.step.ties}

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        if self.step.answer == "degree":
            return is_number(value)
        return is_index(value, 2) or (value is None and self.step.ties)

    def describe_answer(self, answer: Answer[float | None]) -> tuple[str, str]:
        names = self.get_stimulus_names(answer.trial)
        return describe_pair(names, answer.value, slider=self.step.answer == "degree")
