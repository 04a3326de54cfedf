"""Likelihoods of discrete responses: forced choice (2AFC), ties, categories and detection."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earmark.model.arrays import Floats, log_cdf, log_cdf_difference, log_pdf
from earmark.model.likelihoods.base import Likelihood, LogDensityDerivatives

PAIR_NOISE = math.sqrt(2)
"""The noise SD of a difference of two scores that each have noise of SD 1."""

LOGIT_SLOPE = 1.702 / PAIR_NOISE
"""sigmoid(1.702 z) is within 0.01 of Phi(z), so logit and probit have the same unit."""

_BINARY_OUTCOMES = np.array([-1.0, 1.0]), np.ones(2)


def compute_relative_information(mean: Floats, total_variance: Floats) -> Floats:
    """Return the Fisher information of a probit choice, relative to one at `mean` = 0.

    A fit to (pi/2) phi(z)² / (Phi(z) Phi(-z)), within 0.02, at a fifth of the cost.
    """
    return np.exp(-0.38 * mean * mean / total_variance)


@dataclass(frozen=True)
class Probit(Likelihood):
    """Thurstone's model: p = Phi(y t / noise), with y = ±1."""

    noise: float = PAIR_NOISE

    def compute_log_density(self, y: Floats, t: Floats) -> Floats:
        return log_cdf(y * t / self.noise)

    def compute_derivatives(self, y: Floats, t: Floats) -> LogDensityDerivatives:
        return self.compute_log_normalizer(y, t, np.zeros_like(t))

    def compute_log_normalizer(
        self, y: Floats, mean: Floats, variance: Floats
    ) -> LogDensityDerivatives:
        scale = y / np.sqrt(self.noise**2 + variance)
        z = scale * mean
        log_density = log_cdf(z)
        ratio = np.exp(log_pdf(z) - log_density)
        gradient = ratio * scale
        return LogDensityDerivatives(log_density, gradient, gradient * scale * (z + ratio))

    def get_outcomes(self) -> tuple[Floats, Floats]:
        return _BINARY_OUTCOMES

    def estimate_gain(self, mean: Floats, variance: Floats) -> Floats:
        total = self.noise**2 + variance
        return 2 / math.pi * compute_relative_information(mean, total) / total


@dataclass(frozen=True)
class Logit(Likelihood):
    """The Bradley-Terry model: p = sigmoid(y slope t). A tie, y = 0, is half a win for each."""

    slope: float = LOGIT_SLOPE
    nodes: ClassVar[Floats] = np.linspace(-6.0, 6.0, 49)

    def compute_log_density(self, y: Floats, t: Floats) -> Floats:
        half = self.slope * t / 2
        return y * half - np.logaddexp(half, -half)

    def compute_derivatives(self, y: Floats, t: Floats) -> LogDensityDerivatives:
        expected_y, half = np.tanh(self.slope * t / 2), self.slope / 2
        return LogDensityDerivatives(
            self.compute_log_density(y, t), half * (y - expected_y), half**2 * (1 - expected_y**2)
        )

    def get_outcomes(self) -> tuple[Floats, Floats]:
        return _BINARY_OUTCOMES

    def estimate_gain(self, mean: Floats, variance: Floats) -> Floats:
        return Probit(1.702 / self.slope).estimate_gain(mean, variance)


@dataclass(frozen=True)
class Davidson(Likelihood):
    """Bradley-Terry with ties (Davidson, 1970): y = 0, 1, 2 have odds 1 / w : `nu` : w."""

    nu: float

    def compute_log_density(self, y: Floats, t: Floats) -> Floats:
        half, log_nu = LOGIT_SLOPE * t / 2, math.log(self.nu)
        total = np.logaddexp(np.logaddexp(half, -half), log_nu)
        log_density: Floats = np.where(y == 1, log_nu, (y - 1) * half) - total
        return log_density

    def get_outcomes(self) -> tuple[Floats, Floats]:
        return np.arange(3.0), np.ones(3)


@dataclass(frozen=True)
class Ordinal(Likelihood):
    """Ordered probit: the category is y if t plus noise lies between cut points y - 1 and y.

    A choice with ties has three categories, with cut points at -b and b. For densities, each cut
    point may be an array with a value for each response.
    """

    cuts: tuple[float, ...]
    noise: float = 1.0

    def compute_log_density(self, y: Floats, t: Floats) -> Floats:
        low, high = self._get_bounds(y)
        return log_cdf_difference((low - t) / self.noise, (high - t) / self.noise)

    def compute_derivatives(self, y: Floats, t: Floats) -> LogDensityDerivatives:
        return self.compute_log_normalizer(y, t, np.zeros_like(t))

    def compute_log_normalizer(
        self, y: Floats, mean: Floats, variance: Floats
    ) -> LogDensityDerivatives:
        sd = np.sqrt(self.noise**2 + variance)
        low, high = ((bound - mean) / sd for bound in self._get_bounds(y))
        log_density = log_cdf_difference(low, high)
        at_low, at_high = np.exp(log_pdf(low) - log_density), np.exp(log_pdf(high) - log_density)
        gradient = (at_low - at_high) / sd
        return LogDensityDerivatives(
            log_density, gradient, gradient**2 + (high * at_high - low * at_low) / sd**2
        )

    def get_outcomes(self) -> tuple[Floats, Floats]:
        count = len(self.cuts) + 1
        return np.arange(count, dtype=float), np.ones(count)

    def estimate_gain(self, mean: Floats, variance: Floats) -> Floats:
        total = self.noise**2 + variance
        excess = np.maximum(np.maximum(self.cuts[0] - mean, mean - self.cuts[-1]), 0)
        return compute_relative_information(excess, total) / total

    def _get_bounds(self, y: Floats) -> tuple[Floats, Floats]:
        # Large but finite, so that z phi(z) is 0 there and not NaN.
        category = y.astype(np.intp)
        if np.ndim(self.cuts[0]):
            edges, rows = np.array(np.broadcast_arrays(-1e6, *self.cuts, 1e6)), np.arange(len(y))
            return edges[category, rows], edges[category + 1, rows]
        edges = np.array([-1e6, *self.cuts, 1e6])
        return edges[category], edges[category + 1]


@dataclass(frozen=True)
class Detection(Likelihood):
    """Psychometric function: P(y = 1, correct) = chance + (1 - chance)(1 - lapse) Phi(t)."""

    chance: float
    lapse: float = 0.0

    def compute_log_density(self, y: Floats, t: Floats) -> Floats:
        return self._mix_with_guesses(y, Probit(1.0).compute_log_density(y, t))

    def compute_derivatives(self, y: Floats, t: Floats) -> LogDensityDerivatives:
        return self.compute_log_normalizer(y, t, np.zeros_like(t))

    def compute_log_normalizer(
        self, y: Floats, mean: Floats, variance: Floats
    ) -> LogDensityDerivatives:
        detected = Probit(1.0).compute_log_normalizer(y, mean, variance)
        log_density = self._mix_with_guesses(y, detected.log_density)
        return detected.mix_with_constant(log_density, (1 - self.chance) * (1 - self.lapse))

    def get_outcomes(self) -> tuple[Floats, Floats]:
        return _BINARY_OUTCOMES

    def estimate_gain(self, mean: Floats, variance: Floats) -> Floats:
        correct = self.compute_log_normalizer(np.ones_like(mean), mean, variance)
        return correct.gradient**2 / np.maximum(np.expm1(-correct.log_density), 1e-12)

    def _mix_with_guesses(self, y: Floats, log_density: Floats) -> Floats:
        floor = np.where(y > 0, self.chance, (1 - self.chance) * self.lapse + 1e-300)
        return np.log(floor + (1 - self.chance) * (1 - self.lapse) * np.exp(log_density))
