"""Best of N. A response is the chosen pad's index."""

from typing import Any

from earmark.session.responses import is_index
from earmark.session.steps.adaptive_logic import ItemLogic
from earmark.session.trial import Answer, Trial
from earmark.study.steps.base.adaptive import LearningStep


class PickLogic(ItemLogic[LearningStep, int]):
    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return is_index(value, len(trial.stimuli))

    def describe_answer(self, answer: Answer[int]) -> tuple[str, str]:
        names = self.get_stimulus_names(answer.trial)
        return " · ".join(names), names[answer.value]
