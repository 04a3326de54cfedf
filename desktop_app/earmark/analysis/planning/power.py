"""Precision and power of the tests that `fit` prints, as functions of the number of subjects."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import nctdtr, ndtr, stdtrit

from earmark.analysis.statistics.proportions import compute_group_p_values
from earmark.model.arrays import Floats

TARGET_POWER = 0.8
SUBJECT_COUNTS = np.arange(2, 1001)
_REPORTED_COUNTS = (4, 6, 8, 12, 16, 20, 24, 32, 48, 64)
_ALPHA = 0.05
_HOLM_ITERATIONS = 6
_SIMULATED_COUNTS = np.unique(np.geomspace(2, SUBJECT_COUNTS[-1], 60).round().astype(int))
_SIMULATION_COUNT = 4_000


@dataclass(frozen=True)
class PowerCurvePoint:
    subject_count: int
    margin: float  # 95% CI half-width of a typical item's group score
    power: float


@dataclass(frozen=True)
class PowerCurve:
    """The CI half-width and the power for each of `SUBJECT_COUNTS`."""

    margin: Floats
    power: Floats

    def tabulate_points(self) -> list[PowerCurvePoint]:
        rows = np.searchsorted(SUBJECT_COUNTS, _REPORTED_COUNTS)
        return [
            PowerCurvePoint(count, float(self.margin[row]), float(self.power[row]))
            for count, row in zip(_REPORTED_COUNTS, rows, strict=True)
        ]

    def find_sample_size(self) -> int | None:
        sufficient_counts = SUBJECT_COUNTS[self.power >= TARGET_POWER]
        return int(sufficient_counts[0]) if len(sufficient_counts) else None


def compute_t_test_power(
    score_sd: float,
    effect_size: float,
    extra_dof: float = 0,
    *,
    other_effect_sizes: ArrayLike = (),
    other_counts: ArrayLike = (),
    participation: float = 1.0,
) -> PowerCurve:
    """Return the curve of a two-sided t test, with Holm's correction for any other tests.

    `score_sd` is a score's SD over subjects, and an effect size is a difference over its SD.
    `other_counts` has the number of other tests with each of `other_effect_sizes`.
    `participation` is the share of the subjects who contribute degrees of freedom to a score.
    """
    dof = np.maximum(participation * SUBJECT_COUNTS - 1, 1) + extra_dof
    root_counts = np.sqrt(SUBJECT_COUNTS)
    counts = np.asarray(other_counts, float)
    other_shifts = np.outer(np.abs(other_effect_sizes), root_counts)

    def count_retained(alpha: Floats) -> Floats:
        critical = stdtrit(dof, 1 - alpha / 2)
        # The normal approximation of the noncentral t distribution suffices for a count.
        sd = np.sqrt(1 + critical**2 / (2 * dof))
        retained = ndtr((critical - other_shifts) / sd) - ndtr((-critical - other_shifts) / sd)
        count: Floats = counts @ retained
        return count

    alpha = _find_holm_level(float(counts.sum()), count_retained)
    shift = np.minimum(effect_size * root_counts, 30)
    miss_rate = np.nan_to_num(nctdtr(dof, shift, stdtrit(dof, 1 - alpha / 2)))
    return PowerCurve(stdtrit(dof, 0.975) * score_sd / root_counts, 1 - miss_rate)


def compute_proportion_power(
    proportion: float, trial_count: int, test_count: int, participation: float = 1.0
) -> PowerCurve:
    """Simulate `test_count` one-sided tests of a group's proportion, with Holm's correction.

    In each test, a share `participation` of the subjects gives `trial_count` answers each.
    """
    rng, powers = np.random.default_rng(0), []
    correct = np.zeros((_SIMULATION_COUNT, 0))
    for count in _SIMULATED_COUNTS:
        shape = _SIMULATION_COUNT, count - correct.shape[1]
        correct = np.hstack([correct, rng.binomial(trial_count, proportion, shape)])
        p = np.sort(compute_group_p_values(correct, np.full(count, float(trial_count))))
        alpha = _find_holm_level(
            test_count - 1, lambda a, p=p: (test_count - 1) * (1 - np.searchsorted(p, a) / len(p))
        )
        powers.append(np.mean(p < alpha))
        if powers[-1] > 0.998:
            break
    counts = participation * SUBJECT_COUNTS
    power = np.interp(counts, _SIMULATED_COUNTS[: len(powers)], powers, left=0)
    standard_error = np.sqrt(proportion * (1 - proportion) / (trial_count * counts))
    return PowerCurve(stdtrit(np.maximum(counts - 1, 1), 0.975) * standard_error, power)


def _find_holm_level(other_count: float, count_retained: Callable[..., Floats | float]) -> Floats:
    """Return the level at which Holm's procedure tests one hypothesis, in expectation.

    `count_retained(alpha)` is the expected number of other tests whose p-value exceeds `alpha`.
    """
    alpha = np.array([_ALPHA / (1 + other_count)])
    for _ in range(_HOLM_ITERATIONS):
        alpha = np.atleast_1d(_ALPHA / (1 + count_retained(alpha)))
    return alpha
