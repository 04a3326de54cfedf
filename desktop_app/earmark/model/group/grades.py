"""The likelihood of a graded comparison whose perceived size has a log-normal error."""

import math
from dataclasses import dataclass

import numpy as np

from earmark.model.arrays import Floats
from earmark.model.blocks import LikelihoodFamily
from earmark.model.families import SLIDER_ERROR_PRECISION, make_ordinal_family
from earmark.model.likelihoods.base import Likelihood, LogDensityDerivatives

# The three-node Gauss-Hermite rule.
_NODES, _LOG_WEIGHTS = math.sqrt(3) * np.array([-1, 0, 1]), np.log([[1 / 6], [2 / 3], [1 / 6]])


@dataclass(frozen=True, eq=False)
class _ErrorMixture(Likelihood):
    components: list[Likelihood]  # one for each of `_NODES`

    def compute_log_density(self, y: Floats, t: Floats) -> Floats:
        return self.compute_log_normalizer(y, t, np.zeros_like(t)).log_density

    def compute_log_normalizer(
        self, y: Floats, mean: Floats, variance: Floats
    ) -> LogDensityDerivatives:
        terms = [part.compute_log_normalizer(y, mean, variance) for part in self.components]
        log_densities, gradients, curvatures = np.swapaxes(terms, 0, 1)
        log_density = np.logaddexp.reduce(log_densities + _LOG_WEIGHTS)
        weights = np.exp(log_densities + _LOG_WEIGHTS - log_density)
        gradient = (weights * gradients).sum(axis=0)
        curvature = (weights * (curvatures - gradients**2)).sum(axis=0) + gradient**2
        return LogDensityDerivatives(log_density, gradient, curvature)

    def get_outcomes(self) -> tuple[Floats, Floats]:
        return self.components[0].get_outcomes()


def make_grade_family(category_count: int) -> LikelihoodFamily[Likelihood]:
    """Return the family, whose first parameter is the common width of the categories.

    The ordinal probit alone would take the error for perceptual noise, and shrink the scores.
    """
    ordinal = make_ordinal_family(category_count, paired=True)
    _lapse_rate, width, *factors = ordinal.parameters

    def build_likelihood(width: float | Floats, precision: float, *factors: float) -> Likelihood:
        errors = np.exp(_NODES / math.sqrt(precision))
        parts = (ordinal.build(0.0, width * error, *factors) for error in errors)
        return _ErrorMixture([part.remove_lapses() for part in parts])

    return LikelihoodFamily(build_likelihood, (width, SLIDER_ERROR_PRECISION, *factors))
