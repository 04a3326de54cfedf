"""Ranking. A response lists every pad's index, the best first."""

from typing import Any

from earmark.session.responses import is_index
from earmark.session.steps.adaptive_logic import ItemLogic
from earmark.session.trial import Answer, Trial
from earmark.study.steps.rank import Rank


class RankLogic(ItemLogic[Rank, list[int]]):
    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        count = len(trial.stimuli)
        are_indices = type(value) is list and all(is_index(pad, count) for pad in value)
        return are_indices and sorted(value) == list(range(count))

    def describe_answer(self, answer: Answer[list[int]]) -> tuple[str, str]:
        names = self.get_stimulus_names(answer.trial)
        return " · ".join(names), " > ".join(names[pad] for pad in answer.value)
