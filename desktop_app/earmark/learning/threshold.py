"""Adaptive threshold (JND) procedures on one level, from 0 (hardest to detect) to 1 (easiest).

Both are pure functions of the responses so far, each a pair (level, whether correct).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.model.arrays import Floats
from earmark.model.likelihoods.discrete import Detection

type Answers = Sequence[tuple[float, bool]]

# The grid extends past both ends, to identify a subject who detects all levels or none.
_THRESHOLDS = np.linspace(-0.25, 1.25, 151)
_WIDTHS = np.geomspace(0.02, 0.25, 6)
_LAPSE_PRIOR = {0.01: 0.6, 0.06: 0.3, 0.15: 0.1}  # prior probability by lapse rate
_INITIAL_STEP_FACTORS = {0: 4, 1: 2}  # multiple of the final step, by reversal count
_MAX_BLOCKED_STEPS = 3


@dataclass(frozen=True)
class ThresholdEstimate:
    """A `level` below 0 or above 1 means that the threshold is outside the available range."""

    level: float
    interval: tuple[float, float] | None = None  # 90% credible interval


@dataclass(frozen=True)
class CumulativeGaussian:
    """A psychometric function of the level, with mean `threshold` and SD `width`."""

    threshold: float
    width: float
    guess_rate: float
    lapse_rate: float

    def compute_proportions(self, levels: Floats) -> Floats:
        z = (levels - self.threshold) / self.width
        likelihood = Detection(self.guess_rate, self.lapse_rate)
        return np.exp(likelihood.compute_log_density(np.ones_like(z), z))


class PsiMarginalProcedure:
    """The psi-marginal method: a grid posterior over the psychometric function's parameters.

    These are threshold, slope and lapse rate. The next level minimises the expected entropy of the
    threshold alone. At the threshold half of the trials are detected, and the rest are correct with
    probability `chance`.
    """

    def __init__(self, levels: Sequence[float], chance: float) -> None:
        self._levels, self._chance = levels, chance
        self._p_correct = np.array(
            [self._evaluate_psychometric_function(level) for level in levels]
        )
        self.target_proportion = (1 + chance) / 2

    def select_level(self, answers: Answers) -> float:
        posterior = self._compute_posterior(answers)
        p_correct = np.einsum("ltn,tn->lt", self._p_correct, posterior)
        entropy = np.zeros(len(p_correct))
        for joint in (p_correct, posterior.sum(axis=1) - p_correct):
            joint = np.maximum(joint, 1e-300)
            entropy -= (joint * np.log(joint / joint.sum(axis=1, keepdims=True))).sum(axis=1)
        return self._levels[int(entropy.argmin())]

    def is_finished(self, answers: Answers) -> bool:
        return False

    def estimate_threshold(self, answers: Answers) -> ThresholdEstimate:
        mass = self._compute_posterior(answers).sum(axis=1)
        low, median, high = np.interp([0.05, 0.5, 0.95], mass.cumsum() - mass / 2, _THRESHOLDS)
        return ThresholdEstimate(float(median), (float(low), float(high)))

    def estimate_function(self, answers: Answers) -> CumulativeGaussian:
        """Return the posterior's median threshold, geometric mean width and mean lapse rate."""
        posterior = self._compute_posterior(answers)
        mass = posterior.sum(axis=0).reshape(len(_LAPSE_PRIOR), len(_WIDTHS))
        return CumulativeGaussian(
            self.estimate_threshold(answers).level,
            float(np.exp(mass.sum(axis=0) @ np.log(_WIDTHS))),
            self._chance,
            float(mass.sum(axis=1) @ list(_LAPSE_PRIOR)),
        )

    def _compute_posterior(self, answers: Answers) -> Floats:
        """Return probabilities of shape (thresholds, lapse rates × widths)."""
        prior = np.repeat(list(_LAPSE_PRIOR.values()), len(_WIDTHS))
        log_posterior = np.tile(np.log(prior), (len(_THRESHOLDS), 1))
        for level, is_correct in answers:
            p_correct = self._p_correct[np.abs(np.subtract(self._levels, level)).argmin()]
            log_posterior += np.log(p_correct if is_correct else 1 - p_correct)
        posterior: Floats = np.exp(log_posterior - log_posterior.max())
        posterior /= posterior.sum()
        return posterior

    def _evaluate_psychometric_function(self, level: float) -> Floats:
        z = (level - _THRESHOLDS[:, None]) / _WIDTHS
        logs = [
            Detection(self._chance, rate).compute_log_density(np.ones_like(z), z)
            for rate in _LAPSE_PRIOR
        ]
        return np.exp(np.hstack(logs))


class Staircase:
    """Transformed up-down staircase: down after `down` consecutive correct responses, else up.

    With `up_factor` > 1 it is a weighted staircase, whose steps up are that many times as large.
    """

    def __init__(
        self, levels: Sequence[float], down: int, step: float, reversals: int, up_factor: int = 1
    ) -> None:
        self._levels, self._down, self._reversals = np.array(levels), down, reversals
        self._step = max(step, float(np.diff(self._levels).max()))
        self._up_factor = up_factor
        self.target_proportion: float = (up_factor / (1 + up_factor)) ** (1 / down)

    def select_level(self, answers: Answers) -> float:
        return self._replay_answers(answers)[0]

    def is_finished(self, answers: Answers) -> bool:
        return len(self._replay_answers(answers)[1]) >= self._reversals

    def estimate_threshold(self, answers: Answers) -> ThresholdEstimate | None:
        """Return the mean of an even number of reversals, excluding those at the initial steps."""
        _, reversals, blocked = self._replay_answers(answers)
        if abs(blocked) >= _MAX_BLOCKED_STEPS:
            return ThresholdEstimate(0.5 + np.sign(blocked) * (0.5 + self._step))
        kept = reversals[len(_INITIAL_STEP_FACTORS) :]
        return ThresholdEstimate(float(np.mean(kept[len(kept) % 2 :]))) if len(kept) > 1 else None

    def _replay_answers(self, answers: Answers) -> tuple[float, list[float], int]:
        """Return the next level, the reversal levels and the signed count of out-of-range steps."""
        level, direction, correct_streak, blocked = 1.0, -1, 0, 0
        reversals: list[float] = []
        for _, is_correct in answers:
            correct_streak = correct_streak + 1 if is_correct else 0
            if is_correct and correct_streak % self._down:
                continue
            new_direction = -1 if is_correct else 1
            if level == (0.0 if is_correct else 1.0):
                blocked += new_direction
                continue
            if new_direction != direction:
                reversals.append(level)
            direction = new_direction
            size = _INITIAL_STEP_FACTORS.get(len(reversals), 1) * self._step
            size *= 1 if is_correct else self._up_factor
            level = float(
                self._levels[np.abs(self._levels - level - new_direction * size).argmin()]
            )
        return level, reversals, blocked
