"""The degree-of-preference slider as a function of the perceived difference."""

import math
from dataclasses import dataclass, field

import numpy as np

from earmark.model.arrays import Bools, Floats, cdf, log_cdf, log_pdf, quantile
from earmark.model.likelihoods.base import Likelihood, LogDensityDerivatives
from earmark.model.likelihoods.continuous import EDGE
from earmark.model.likelihoods.discrete import PAIR_NOISE, Probit, compute_relative_information

_PIVOT = 1.5  # the perceived difference at which the exponent has no effect
_MAX_DIFFERENCE = 30.0  # the nodes reach this far beyond a linear link's perceived difference
_CELL_EDGES = np.linspace(0, 1, 21)
_RANGE_SDS = 4.0
# Without this floor, a constant deflection would be read as an exactly constant |d|.
_MIN_DEFLECTION_LOG_SD = 0.15
_OUTCOME_COUNT = 24
_MAX_DEFLECTION = float(quantile(np.array(1 - EDGE)))
_MIN_DEFLECTION = float(quantile(np.array(0.5 + EDGE / 2)))


@dataclass(frozen=True, eq=False)
class SignedMagnitudeSlider(Likelihood):
    """The subject perceives d ~ N(t, 2), and moves the slider to the side of d.

    The deflection z = |Phi⁻¹(y)| follows Stevens' power law, z = gain p (e |d| / p)^exponent, where
    p is a constant and log e ~ N(0, 1 / precision + (0.15 / exponent)²). The side is a probit
    choice whatever the parameters, so the sides fix the unit of t. As `exponent` or `precision`
    falls to 0, or `gain` grows, only the side is informative. A response within `EDGE` of an end is
    censored, as in `Beta`. `gain` is a number, or an array shaped as y.
    """

    gain: float | Floats
    exponent: float = 1.0
    precision: float = 6.0
    # By responses. Building one costs more than the rest of an EP sweep.
    _quadratures: dict[object, tuple[Floats, Floats]] = field(
        default_factory=dict, init=False, repr=False
    )

    def compute_log_density(self, y: Floats, t: Floats) -> Floats:
        return self.compute_derivatives(y, t).log_density

    def compute_derivatives(self, y: Floats, t: Floats) -> LogDensityDerivatives:
        return self.compute_log_normalizer(y, t, np.zeros(1))

    def compute_log_normalizer(
        self, y: Floats, mean: Floats, variance: Floats
    ) -> LogDensityDerivatives:
        """Sum over nodes in |d|: each is a normal density in t or, at an end, a probit."""
        if (key := (y.shape, y.tobytes())) not in self._quadratures:
            self._quadratures[key] = self._build_quadrature(y)
        nodes, log_weights = self._quadratures[key]
        side, sd = np.where(y < 0.5, -1.0, 1.0), np.sqrt(PAIR_NOISE**2 + variance)
        margins = ((side * mean)[..., None] - nodes) / sd[..., None]
        log_terms = log_pdf(margins) - np.log(sd)[..., None]
        slopes, curvatures = -margins, np.ones_like(margins)
        at_end = np.broadcast_to(_is_at_end(y), margins.shape[:-1])
        if at_end.any():
            z = margins[at_end]
            log_terms[at_end] = log_mass = log_cdf(z)
            slopes[at_end] = ratio = np.exp(log_pdf(z) - log_mass)
            curvatures[at_end] = ratio * (z + ratio)
        log_terms += log_weights
        log_max = log_terms.max(axis=-1)
        weights = np.exp(log_terms - log_max[..., None])
        mass = weights.sum(axis=-1)
        slope = np.vecdot(weights, slopes) / mass
        curvature = np.vecdot(weights, curvatures - slopes * slopes) / mass + slope * slope
        return LogDensityDerivatives(log_max + np.log(mass), side * slope / sd, curvature / sd**2)

    def get_outcomes(self) -> tuple[Floats, Floats]:
        edges = np.r_[0, np.linspace(EDGE, 1 - EDGE, _OUTCOME_COUNT + 1), 1]
        return (edges[:-1] + edges[1:]) / 2, np.diff(edges)

    def approximate_peak(self, y: Floats) -> tuple[Floats, Floats]:
        median = np.exp(self._compute_log_median(_compute_deflection(y)))
        precision = 1 / (2 * PAIR_NOISE**2 + (median**2 + 1) * self._log_variance)
        return np.where(y < 0.5, -median, median), np.where(_is_at_end(y), 0, precision)

    def estimate_gain(self, mean: Floats, variance: Floats) -> Floats:
        total = PAIR_NOISE**2 + variance
        end = np.exp(self._compute_log_median(np.array(_MAX_DEFLECTION))).mean()
        unsaturated = compute_relative_information(np.maximum(np.abs(mean) - end, 0), total)
        error_variance = (mean * mean + variance + 1) * self._log_variance
        return np.maximum(
            unsaturated / (total + error_variance), Probit().estimate_gain(mean, variance)
        )

    @property
    def _log_variance(self) -> float:
        return 1 / self.precision + (_MIN_DEFLECTION_LOG_SD / self.exponent) ** 2

    def _compute_log_median(self, deflection: Floats) -> Floats:
        """Return the log of the |d| that gives `deflection` when e = 1."""
        log_ratio = np.log(deflection / (self.gain * _PIVOT)) / self.exponent
        return np.clip(log_ratio + math.log(_PIVOT), -100, 100)

    def _build_quadrature(self, y: Floats) -> tuple[Floats, Floats]:
        """Return nodes in |d|, evenly spaced in √|d|, and their log weights; shape (*y, nodes)."""
        deflection, log_sd = _compute_deflection(y), self._log_variance**0.5
        log_median = self._compute_log_median(deflection)[..., None]
        log_cap = np.log(_MAX_DIFFERENCE + 3 * deflection / self.gain)[..., None]
        log_high = np.minimum(log_median + _RANGE_SDS * log_sd, log_cap)
        log_low = np.minimum(log_median - _RANGE_SDS * log_sd, log_cap - 1)
        low = np.exp(log_low / 2)
        edges = low + (np.exp(log_high / 2) - low) * _CELL_EDGES
        nodes = (edges[..., :-1] + edges[..., 1:]) ** 2 / 4
        # The weight is the density of y given |d|, times the cell's width.
        log_weights = log_pdf((np.log(nodes) - log_median) / log_sd) + np.log(np.diff(edges**2))
        log_jacobian = np.log(log_sd * self.exponent * deflection) + log_pdf(deflection)
        log_weights -= log_jacobian[..., None]
        if (at_end := _is_at_end(y)).any():
            # At an end, it is the probability that the |d| which reaches that end is in the cell.
            cumulative = cdf((2 * np.log(edges) - log_median) / log_sd)
            cumulative[..., 0] = 0
            log_masses = np.log(np.maximum(np.diff(cumulative), 1e-300) / EDGE)
            log_weights = np.where(at_end[..., None], log_masses, log_weights)
        return nodes, log_weights


def _is_at_end(y: Floats) -> Bools:
    return np.minimum(y, 1 - y) <= EDGE


def _compute_deflection(y: Floats) -> Floats:
    return np.clip(np.abs(quantile(y)), _MIN_DEFLECTION, _MAX_DEFLECTION)
