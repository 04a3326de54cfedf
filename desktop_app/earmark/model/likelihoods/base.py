"""The interface of a likelihood of one latent scalar t, such as f(second) - f(first)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from earmark.model.arrays import Floats, log_pdf

# After many responses the cavity is far narrower than the likelihood, so Gauss-Hermite suffices.
_HERMITE_MIN_ROWS, _HERMITE_MAX_VARIANCE_RATIO = 100, 0.05
_HERMITE_NODES, _RAW_WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
_HERMITE_RULE = _HERMITE_NODES, _RAW_WEIGHTS * np.exp(_HERMITE_NODES**2 / 2)


class LogDensityDerivatives(NamedTuple):
    """A log density, its first derivative and its negated second derivative, for each response."""

    log_density: Floats
    gradient: Floats
    curvature: Floats

    def mix_with_constant(self, log_density: Floats, weight: float) -> LogDensityDerivatives:
        """Differentiate `log_density`, the log of `weight` times this density plus a constant."""
        responsibility = weight * np.exp(self.log_density - log_density)
        gradient = responsibility * self.gradient
        return LogDensityDerivatives(
            log_density,
            gradient,
            responsibility * self.curvature - gradient * (self.gradient - gradient),
        )


class Likelihood(ABC):
    """p(y | t). Subclasses define the two abstract methods; closed forms may override the rest."""

    nodes: ClassVar[Floats] = np.linspace(-5.0, 5.0, 21)

    @abstractmethod
    def compute_log_density(self, y: Floats, t: Floats) -> Floats:
        """Return log p(y | t), broadcasting."""

    @abstractmethod
    def get_outcomes(self) -> tuple[Floats, Floats]:
        """Return quadrature nodes and weights for a sum or integral over all responses y."""

    def compute_derivatives(self, y: Floats, t: Floats) -> LogDensityDerivatives:
        """Return log p(y | t) and its derivatives in t."""
        step = 1e-3
        below, centre, above = (
            self.compute_log_density(y, t + shift) for shift in (-step, 0.0, step)
        )
        return LogDensityDerivatives(
            centre, (above - below) / (2 * step), (2 * centre - above - below) / step**2
        )

    def approximate_peak(self, y: Floats) -> tuple[Floats, Floats]:
        """Return the approximate maximum in t for each response, and a conservative precision."""
        return np.zeros_like(y), np.zeros_like(y)

    def compute_log_normalizer(
        self, y: Floats, mean: Floats, variance: Floats
    ) -> LogDensityDerivatives:
        """Return log ∫ p(y | t) N(t; mean, variance) dt and its derivatives in `mean`.

        The trapezoid nodes cover the product of the normal and `approximate_peak`, so a narrow
        likelihood is resolved however large `variance` is.
        """
        trapezoid = self.nodes, np.full_like(self.nodes, self.nodes[1] - self.nodes[0])
        if len(y) <= _HERMITE_MIN_ROWS:
            return self._integrate_tilted(y, mean, variance, *trapezoid)
        ratio = variance * self.estimate_gain(0 * mean, 0 * variance)
        is_narrow, terms = ratio < _HERMITE_MAX_VARIANCE_RATIO, np.empty((3, len(y)))
        for rows, rule in ((is_narrow, _HERMITE_RULE), (~is_narrow, trapezoid)):
            if rows.any():
                terms[:, rows] = self._integrate_tilted(y[rows], mean[rows], variance[rows], *rule)
        return LogDensityDerivatives(*terms)

    def _integrate_tilted(
        self, y: Floats, mean: Floats, variance: Floats, nodes: Floats, spacing: Floats
    ) -> LogDensityDerivatives:
        centre, precision = self.approximate_peak(y)
        product_variance = variance / (1 + precision * variance)
        width, sd = np.sqrt(product_variance), np.sqrt(variance)
        deviations = (product_variance * precision * (centre - mean))[:, None] + width[
            :, None
        ] * nodes
        log_terms = self.compute_log_density(y[:, None], mean[:, None] + deviations) + log_pdf(
            deviations / sd[:, None]
        )
        log_max = log_terms.max(axis=1)
        weights = np.exp(log_terms - log_max[:, None]) * spacing
        mass = weights.sum(axis=1)
        weights *= deviations
        shift = weights.sum(axis=1) / mass
        tilted_variance = (weights * deviations).sum(axis=1) / mass - shift**2
        log_density = log_max + np.log(mass * width / sd)
        return LogDensityDerivatives(
            log_density, shift / variance, (variance - tilted_variance) / variance**2
        )

    def estimate_gain(self, mean: Floats, variance: Floats) -> Floats:
        """Return the expected reduction in Var(t) from one response, divided by `variance`²."""
        return 1 / (variance + 1)

    def remove_lapses(self) -> Likelihood:
        return self


@dataclass(frozen=True)
class LapseMixture(Likelihood):
    """p = (1 - lapse_rate) attentive(y | t) + lapse_rate guess_density."""

    attentive: Likelihood
    lapse_rate: float
    guess_density: float

    def compute_log_density(self, y: Floats, t: Floats) -> Floats:
        return self._mix_log_density(self.attentive.compute_log_density(y, t))

    def compute_derivatives(self, y: Floats, t: Floats) -> LogDensityDerivatives:
        return self._mix_derivatives(self.attentive.compute_derivatives(y, t))

    def compute_log_normalizer(
        self, y: Floats, mean: Floats, variance: Floats
    ) -> LogDensityDerivatives:
        return self._mix_derivatives(self.attentive.compute_log_normalizer(y, mean, variance))

    def get_outcomes(self) -> tuple[Floats, Floats]:
        return self.attentive.get_outcomes()

    def approximate_peak(self, y: Floats) -> tuple[Floats, Floats]:
        return self.attentive.approximate_peak(y)

    def estimate_gain(self, mean: Floats, variance: Floats) -> Floats:
        return self.attentive.estimate_gain(mean, variance)

    def remove_lapses(self) -> Likelihood:
        return self.attentive

    def _mix_log_density(self, log_density: Floats) -> Floats:
        return np.log(
            (1 - self.lapse_rate) * np.exp(log_density) + self.lapse_rate * self.guess_density
        )

    def _mix_derivatives(self, terms: LogDensityDerivatives) -> LogDensityDerivatives:
        return terms.mix_with_constant(
            self._mix_log_density(terms.log_density), 1 - self.lapse_rate
        )


@dataclass(frozen=True, eq=False)
class NoisyLatentLikelihood(Likelihood):
    """The likelihood `base` after adding normal noise to t, with a `variance` for each response."""

    base: Likelihood
    variance: Floats

    def compute_log_density(self, y: Floats, t: Floats) -> Floats:
        return self.compute_derivatives(y, t).log_density

    def compute_derivatives(self, y: Floats, t: Floats) -> LogDensityDerivatives:
        return self.base.compute_log_normalizer(y, t, self.variance)

    def compute_log_normalizer(
        self, y: Floats, mean: Floats, variance: Floats
    ) -> LogDensityDerivatives:
        return self.base.compute_log_normalizer(y, mean, variance + self.variance)

    def get_outcomes(self) -> tuple[Floats, Floats]:
        return self.base.get_outcomes()

    def approximate_peak(self, y: Floats) -> tuple[Floats, Floats]:
        centre, precision = self.base.approximate_peak(y)
        return centre, precision / (1 + precision * self.variance)
