"""Precision and power of a search for the best setting."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from earmark.analysis.planning.power import PowerCurve, compute_t_test_power
from earmark.analysis.planning.step_simulation import StepSimulator
from earmark.analysis.statistics.ideal_point import (
    PROFILE_GRID,
    SettingTrials,
    compute_profile_slopes,
    fit_surface,
)
from earmark.model.arrays import Floats
from earmark.session.simulation.ideal_point import compute_true_score, get_ideal_point
from earmark.session.simulation.subject import SimulatedSubject
from earmark.session.trial import Answer
from earmark.session.tuning.response_modes import RESPONSE_MODES
from earmark.study.learners import build_box
from earmark.study.steps.tune import Tune
from earmark.study.validation.validated_study import ValidatedStudy

_REPETITION_COUNT = 30
_MARGIN_OFFSET = 5.0  # percent of a range; the offset at which the CI's width is extrapolated


@dataclass(frozen=True, eq=False)
class SimulatedSearch:
    """One listener's search, after some number of trials."""

    errors: Floats  # of each parameter's best value, in percent of its range
    trials: SettingTrials
    repeated_trials: SettingTrials  # the same trials, each answered `_REPETITION_COUNT` times


def simulate_search(
    validated_study: ValidatedStudy,
    index: int,
    step: Tune,
    subject: SimulatedSubject,
    trial_counts: Sequence[int],
) -> dict[int, SimulatedSearch]:
    """Return the search after each of `trial_counts`. `step` has one question."""
    simulator, box = StepSimulator(validated_study, index, subject), build_box(step)
    logic = simulator.create_logic(step.model_copy(update={"trials": trial_counts[-1]}))
    ((question, block),) = logic.blocks.items()
    kind, ideal = step.get_answer_options()["answer"], get_ideal_point(step, question, subject)
    answers, remaining_answers, searches = list[Answer](), simulator.iter_answers(logic), {}
    repetitions: list[list[Any]] = []  # by trial
    for trial_count in trial_counts:
        answers += islice(remaining_answers, trial_count - len(answers))
        trials, responses = zip(
            *RESPONSE_MODES[step.answer].merge_observations(answers), strict=True
        )
        for trial in trials[len(repetitions) :]:
            scores = [compute_true_score(step, question, subject, setting) for setting in trial]
            listener = subject.create_listener(scores.__getitem__, "repeated", len(repetitions))
            pads = range(len(trial))
            repetitions.append([listener.answer(pads, kind) for _ in range(_REPETITION_COUNT)])
        points = np.array([box.encode_stimuli(trial) for trial in trials])
        searches[trial_count] = SimulatedSearch(
            50 * (box.encode_stimuli([block.learner.best()])[0] - ideal),
            _encode_trials(kind, points, responses),
            _encode_trials(kind, points.repeat(_REPETITION_COUNT, axis=0), repetitions),
        )
    return searches


def _encode_trials(kind: str, points: Floats, responses: Sequence[Any]) -> SettingTrials:
    values = np.reshape(responses, (-1, 1))
    if kind == "degree":
        values = np.hstack([1 - values, values])
    elif kind != "rating":
        values = values == np.arange(points.shape[1])
    return SettingTrials(points, values.astype(float))


@dataclass(frozen=True, eq=False)
class ExpectedProfiles:
    """The expected t statistics of `fit`'s test of each value, for a panel of one subject."""

    optimum: Floats  # shape (parameters,)
    effect_sizes: Floats  # shape (parameters, grid)

    @classmethod
    def from_panel(cls, panel: Sequence[SimulatedSearch]) -> ExpectedProfiles:
        """A small panel's curvature is too noisy, so the surface comes from repeated answers."""
        mean, _ = fit_surface([search.repeated_trials for search in panel])
        _, covariance = fit_surface([search.trials for search in panel])
        return cls(*compute_profile_slopes(mean, len(panel) * covariance, len(panel[0].errors)))

    def compute_power(self, effect: float) -> PowerCurve:
        """`effect` is the distance of the tested value from the optimum, in percent of a range."""
        subject_sd = _MARGIN_OFFSET / self._list_effect_sizes(_MARGIN_OFFSET).mean()
        curves = [compute_t_test_power(subject_sd, s) for s in self._list_effect_sizes(effect)]
        return PowerCurve(curves[0].margin, np.mean([curve.power for curve in curves], axis=0))

    def _list_effect_sizes(self, effect: float) -> Floats:
        """Return one for each parameter and direction in which the tested value is in range."""
        values = self.optimum[:, None] + np.array([-effect, effect]) / 50
        rows = zip(values, abs(self.effect_sizes), strict=True)
        sizes = np.array([np.interp(value, PROFILE_GRID, row) for value, row in rows]) + 1e-6
        is_in_range = abs(values) <= 1
        selected: Floats = sizes[is_in_range] if is_in_range.any() else sizes.ravel()
        return selected
