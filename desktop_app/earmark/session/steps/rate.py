"""Rating scales. A response has, per pad, a category index or a slider position from 0 to 1."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil
from typing import Any
from zlib import crc32

import numpy as np

from earmark.session.responses import are_numbers, is_index
from earmark.session.steps.adaptive_logic import ItemLogic
from earmark.session.trial import Answer, Sound, Trial
from earmark.study.design import select_programmes
from earmark.study.steps.rate import Rate
from earmark.study.stimuli.sources import Stimulus, group_by_programme


class RateLogic(ItemLogic[Rate, list[float]]):
    def get_fixed_trials(self) -> Mapping[str, Sequence[tuple[str, ...]]]:
        if self.step.is_complete:
            return {question: list(self._plan_pages(question)) for question in self.step.questions}
        return super().get_fixed_trials()

    def get_upcoming_sounds(self) -> Iterator[Sound]:
        if not any(block.fixed_trials for block in self.sequences.values()):
            yield from super().get_upcoming_sounds()
        for block in self.sequences.values():
            for page in block.fixed_trials[len(block.observations) :]:
                yield from map(self.context.get_sound, page)

    def get_view_options(self) -> dict[str, Any]:
        step = self.step
        return {
            "labels": step.labels,
            "phrases": step.label_phrase_keys,
            "ends": None if step.category_count else (step.to_rating(0), step.to_rating(1)),
        }

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        if count := self.step.category_count:
            is_in_range = are_numbers(value, len(trial.stimuli), 0, count)
            return is_in_range and all(is_index(rating, count) for rating in value)
        return are_numbers(value, len(trial.stimuli), 0, 1)

    def describe_answer(self, answer: Answer[list[float]]) -> tuple[str, str]:
        ratings = " · ".join(f"{self.step.to_rating(rating):g}" for rating in answer.value)
        return " · ".join(self.get_stimulus_names(answer.trial)), ratings

    def _plan_pages(self, question: str) -> Iterator[tuple[str, ...]]:
        """Yield pages that cover every stimulus once per round, split evenly within a programme."""
        rng = self.context.make_rng(question, "order")
        programmes = group_by_programme(self.context.resources.stimuli).values()
        groups = [self._select_subset(group) for group in programmes]
        for _ in range(self.step.rounds):
            pages = [
                tuple(group[index].id for index in page)
                for group in groups
                for page in np.array_split(
                    rng.permutation(len(group)), ceil(len(group) / self.step.stimuli_per_trial)
                )
            ]
            yield from (pages[index] for index in rng.permutation(len(pages)))

    def _select_subset(self, stimuli: Sequence[Stimulus]) -> Sequence[Stimulus]:
        """Return the subject's share of `stimuli`, the same in every step that rates them."""
        count = self.step.stimuli_per_subject
        if not count or count >= len(stimuli):
            return stimuli
        names = {stimulus.name for stimulus in stimuli}
        # The offset varies the subset between programmes that have the same conditions.
        offset = crc32(stimuli[0].programme.encode()) % len(names)
        selected = set(select_programmes(names, count, self.context.subject_number + offset))
        return [stimulus for stimulus in stimuli if stimulus.name in selected]
