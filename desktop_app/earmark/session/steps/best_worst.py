"""Best-worst scaling. A response is the index of the best pad, then that of the worst."""

from typing import Any

from earmark.session.responses import is_index
from earmark.session.steps.adaptive_logic import ItemLogic
from earmark.session.trial import Answer, Trial
from earmark.study.steps.best_worst import BestWorst


class BestWorstLogic(ItemLogic[BestWorst, list[int]]):
    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        count = len(trial.stimuli)
        are_indices = type(value) is list and all(is_index(pad, count) for pad in value)
        return are_indices and len(value) == len(set(value)) == 2

    def describe_answer(self, answer: Answer[list[int]]) -> tuple[str, str]:
        names, (best, worst) = self.get_stimulus_names(answer.trial), answer.value
        return " · ".join(names), f"{names[best]} > … > {names[worst]}"
