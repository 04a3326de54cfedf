"""ABX and two-interval discrimination.

A response is the index, 0 or 1, of the pad that matches X or the open reference; None is undecided.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from earmark.session.discrimination import DiscriminationCounts, DiscriminationTask
from earmark.session.plot_data import DetectionPlotData
from earmark.session.responses import is_index
from earmark.session.steps.reference_logic import ReferenceLogic
from earmark.session.trial import Answer, Trial
from earmark.study.steps.abx import Abx
from earmark.study.steps.base.reference import REFERENCE, Signals
from earmark.study.stimuli.sources import Stimulus
lazy from earmark.session.simulation.subject import SimulatedSubject


def get_condition(names: list[str]) -> str:
    return next(name for name in names if name != REFERENCE)


def get_target(names: list[str]) -> str:
    return names[2] if len(names) == 3 else REFERENCE


def is_correct_response(names: list[str], value: int | None) -> bool | None:
    return None if value is None else names[value] == get_target(names)


def count_correct(
    outcomes: Iterable[bool | None], form: DiscriminationTask
) -> DiscriminationCounts:
    """Count the correct trials. Undecided ones are excluded; the binomial test remains exact."""
    decided = [outcome for outcome in outcomes if outcome is not None]
    return DiscriminationCounts(sum(decided), len(decided), form)


class AbxLogic(ReferenceLogic[Abx, int | None]):
    # A subject who has detected the difference can keep attending to it.
    has_consecutive_rounds = True

    def has_open_reference(self) -> bool:
        return self.step.form == "two_interval"

    def assign_pads(self, signals: Signals, rng: np.random.Generator) -> Sequence[Stimulus]:
        if self.has_open_reference():
            return super().assign_pads(signals, rng)
        # X is drawn independently: in a balanced sequence, the last trials could be deduced.
        return *signals, signals[rng.integers(2)]

    def get_view_options(self) -> dict[str, Any]:
        return {"undecided": self.step.undecided}

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return is_index(value, 2) or (value is None and self.step.undecided is not None)

    def get_feedback(self, answer: Answer[int | None]) -> bool | None:
        if answer.trial.is_scored and not self.step.feedback:
            return None
        return is_correct_response(self.get_stimulus_names(answer.trial), answer.value)

    def simulate_response(self, trial: Trial, subject: SimulatedSubject) -> int | None:
        listener = self.create_listener(trial, subject)
        if self.has_open_reference():  # the duo-trio rule: the percept nearest to the reference's
            reference = max(trial.stimuli, key=listener.score)
            *percepts, target = listener.draw_percepts([*trial.stimuli, reference])
            return int(np.abs(np.subtract(percepts, target)).argmin())
        # The independent-observations rule: X is classified against the midpoint of A and B.
        first, second, target = listener.draw_percepts(trial.stimuli)
        midpoint = sum(map(listener.score, trial.stimuli[:2])) / 2
        return int((second > first) == (target > midpoint))

    def describe_answer(self, answer: Answer[int | None]) -> tuple[str, str]:
        names = self.get_stimulus_names(answer.trial)
        labels = {True: "right", False: "wrong", None: "undecided"}
        return " · ".join(names), labels[is_correct_response(names, answer.value)]

    def build_plot_data(self, question: str, answers: Sequence[Answer]) -> DetectionPlotData:
        outcomes = defaultdict(list)
        for answer in answers:
            names = self.get_stimulus_names(answer.trial)
            outcomes[get_condition(names)].append(is_correct_response(names, answer.value))
        tallies = tuple(
            (name, count_correct(group, self.step.form)) for name, group in outcomes.items()
        )
        return DetectionPlotData(question=question, form=self.step.form, counts=tallies)
