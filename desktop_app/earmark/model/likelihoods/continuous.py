"""Likelihoods of responses in [0, 1]: the degree-of-preference slider, and ratings.

For ratings, the slope of the link makes the response noise at mid-scale equal `RATING_NOISE` units
of t. Ratings then have the same unit as choices, so both can be in one model.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import gammaln

from earmark.model.arrays import Floats, cdf, log_cdf_difference, log_pdf, pdf, quantile
from earmark.model.likelihoods.base import Likelihood, LogDensityDerivatives
from earmark.model.likelihoods.discrete import compute_relative_information

EDGE = 0.005
"""A response within this distance of 0 or 1 counts as that end of the scale."""

RATING_NOISE = 1.2
"""The SD of a rating's noise, in score units: the percept's 1, and an error in using the scale.

Ratings alone cannot separate the two, so this is an assumption.
"""


class _UnitIntervalLikelihood(Likelihood):
    def get_outcomes(self) -> tuple[Floats, Floats]:
        return (np.arange(100) + 0.5) / 100, np.full(100, 0.01)


@dataclass(frozen=True)
class Beta(_UnitIntervalLikelihood):
    """y ~ Beta(precision Phi(slope t), precision Phi(-slope t)).

    A response at an end is censored: its density is the mass beyond `EDGE`, divided by `EDGE`.
    Treating it as exact would bias large differences towards zero.
    """

    precision: float
    slope: float

    @classmethod
    def make_for_ratings(cls, precision: float) -> Beta:
        return cls(precision, math.sqrt(math.pi / 2 / (precision + 1)) / RATING_NOISE)

    def compute_log_density(self, y: Floats, t: Floats) -> Floats:
        # Mirrored so that the nearer end is 0.
        end_distance = np.maximum(np.minimum(y, 1 - y), EDGE)
        proportion = cdf(np.where(y > 0.5, -self.slope, self.slope) * t)
        a = np.maximum(self.precision * proportion, 1e-10)
        b = np.maximum(self.precision - a, 1e-10)
        log_density: Floats = (
            (a - 1) * np.log(end_distance)
            + (b - 1) * np.log1p(-end_distance)
            - gammaln(a)
            - gammaln(b)
        )
        log_density += math.lgamma(self.precision)
        at_end = np.broadcast_to(end_distance <= EDGE, log_density.shape)
        if at_end.any():
            log_density[at_end] += self._compute_log_tail_factor(a[at_end])
        return log_density

    def approximate_peak(self, y: Floats) -> tuple[Floats, Floats]:
        end_distance = np.minimum(y, 1 - y)
        # The maximum-likelihood mean is nearer to mid-scale than y, by about half a pseudo-count.
        proportion = (end_distance * self.precision + 0.25) / (self.precision + 0.5)
        z = quantile(proportion)
        information = (
            (self.precision + 1) * (self.slope * pdf(z)) ** 2 / (proportion * (1 - proportion))
        )
        return np.where(y > 0.5, -z, z) / self.slope, np.where(
            end_distance > EDGE, information / 3, 0
        )

    def estimate_gain(self, mean: Floats, variance: Floats) -> Floats:
        noise = math.pi / 2 / (self.precision + 1) / self.slope**2
        efficiency = compute_relative_information(mean, self.slope**-2 + variance)
        return efficiency / (efficiency * variance + noise)

    def _compute_log_tail_factor(self, a: Floats) -> Floats:
        """Return log(mean density below EDGE / density at EDGE), by series 8.17.8 of the DLMF."""
        term, total = np.ones_like(a), np.ones_like(a)
        for k in range(3 + int(3 * EDGE * self.precision)):
            term = term * (EDGE * (self.precision + k)) / (a + 1 + k)
            total += term
        return np.log((1 - EDGE) * total / a)


@dataclass(frozen=True)
class TruncatedGaussian(_UnitIntervalLikelihood):
    """y ~ N(Phi(slope t), 1 / precision²), truncated to [0, 1]."""

    precision: float
    slope: float
    nodes: ClassVar[Floats] = np.linspace(-6.0, 6.0, 41)

    @classmethod
    def make_for_ratings(cls, precision: float) -> TruncatedGaussian:
        return cls(precision, math.sqrt(2 * math.pi) / precision / RATING_NOISE)

    def compute_log_density(self, y: Floats, t: Floats) -> Floats:
        mode = self.precision * cdf(self.slope * t)
        log_mass = log_cdf_difference(-mode, self.precision - mode)
        return math.log(self.precision) + log_pdf(self.precision * y - mode) - log_mass

    def approximate_peak(self, y: Floats) -> tuple[Floats, Floats]:
        # Within three SDs of an end, the likelihood is nearly flat beyond its maximum.
        z = quantile(np.clip(y, EDGE, 1 - EDGE))
        peaked = np.minimum(y, 1 - y) * self.precision > 3
        return z / self.slope, np.where(peaked, (self.precision * self.slope * pdf(z)) ** 2 / 4, 0)


@dataclass(frozen=True)
class StudentT(_UnitIntervalLikelihood):
    """(y - 1/2) / noise - slope t has Student's distribution with 4 degrees of freedom."""

    noise: float
    slope: float = 1.0
    nodes: ClassVar[Floats] = np.linspace(-8.0, 8.0, 65)

    @classmethod
    def make_for_ratings(cls, noise: float) -> StudentT:
        return cls(noise, 1.2 / RATING_NOISE)

    def compute_log_density(self, y: Floats, t: Floats) -> Floats:
        error = (y - 0.5) / self.noise - self.slope * t
        return math.log(0.375 / self.noise) - 2.5 * np.log1p(error**2 / 4)

    def approximate_peak(self, y: Floats) -> tuple[Floats, Floats]:
        return (y - 0.5) / (self.noise * self.slope), np.full_like(y, 0.05)


@dataclass(frozen=True)
class TransformedGaussian(_UnitIntervalLikelihood):
    """A transformation of y is N(`noise` `slope` t, `noise`²), so inference is exact."""

    noise: float
    slope: float = 1.0

    @abstractmethod
    def transform_response(self, y: Floats) -> tuple[Floats, Floats]:
        """Return the transformation of y divided by `noise`, and the log of its derivative."""

    def compute_log_density(self, y: Floats, t: Floats) -> Floats:
        z, log_jacobian = self.transform_response(y)
        return log_pdf(z - self.slope * t) + log_jacobian

    def compute_derivatives(self, y: Floats, t: Floats) -> LogDensityDerivatives:
        return self.compute_log_normalizer(y, t, np.zeros_like(t))

    def compute_log_normalizer(
        self, y: Floats, mean: Floats, variance: Floats
    ) -> LogDensityDerivatives:
        z, log_jacobian = self.transform_response(y)
        error, total = z - self.slope * mean, 1 + self.slope**2 * variance
        log_density = log_pdf(error / np.sqrt(total)) - np.log(total) / 2 + log_jacobian
        return LogDensityDerivatives(log_density, self.slope * error / total, self.slope**2 / total)

    def approximate_peak(self, y: Floats) -> tuple[Floats, Floats]:
        return self.transform_response(y)[0] / self.slope, np.full_like(y, self.slope**2)

    def estimate_gain(self, mean: Floats, variance: Floats) -> Floats:
        return 1 / (variance + self.slope**-2)


class Normal(TransformedGaussian):
    """The transformation is y - 1/2."""

    def transform_response(self, y: Floats) -> tuple[Floats, Floats]:
        return (y - 0.5) / self.noise, np.full_like(y, -math.log(self.noise))


class Warped(TransformedGaussian):
    """The transformation is Phi⁻¹(y)."""

    def transform_response(self, y: Floats) -> tuple[Floats, Floats]:
        z = quantile(np.clip(y, EDGE, 1 - EDGE))
        return z / self.noise, -log_pdf(z) - math.log(self.noise)
