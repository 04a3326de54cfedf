"""Each subject's own use of a response scale: the gain of a slider, or the width of a grade."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from earmark.model.arrays import Floats, Ints
from earmark.model.blocks import ContrastBlock, LikelihoodFamily
from earmark.model.group.hyperparameters import LOG_STEP, MAX_LOG_CHANGE
from earmark.model.group.terms import sum_by_index
from earmark.model.inference.ep import Cavities
from earmark.model.likelihoods.base import Likelihood
from earmark.model.likelihoods.discrete import PAIR_NOISE, Probit
from earmark.model.parameters import Hyperparameters, Parameter

_PRIOR_LOG_SD = 0.4
_MAX_LOG_SCALE_CHANGE = 0.15
# The information on the log scale that the deflections hold, against which the sides are weighed.
_DEFLECTION_INFORMATION = 20.0


class SubjectGains:
    """A `parameter` of `block` that is log-normal over subjects, with a learned mean and SD."""

    def __init__(self, block: ContrastBlock, subjects: Ints, parameter: Parameter) -> None:
        self._block, self.parameter = block, parameter
        self._subjects = np.unique_inverse(subjects).inverse_indices
        self.log_values = np.full(self._subjects.max() + 1, math.log(parameter.start))
        self._log_variance = _PRIOR_LOG_SD**2

    @property
    def median(self) -> float:
        return math.exp(self.log_values.mean())

    def bind_values(self, log_change: float = 0.0) -> ContrastBlock:
        """Return the block with each row's parameter fixed, times exp(`log_change`)."""
        family, row_values = self._block.family, np.exp(self.log_values + log_change)
        index = family.parameters.index(self.parameter)

        def build_likelihood(*values: Any) -> Likelihood:
            return family.build(*values[:index], row_values[self._subjects], *values[index:])

        others = tuple(p for p in family.parameters if p != self.parameter)
        return replace(self._block, family=LikelihoodFamily(build_likelihood, others))

    def update_values(self, cavity: Cavities, parameters: Hyperparameters) -> None:
        """Take one Newton step in each subject's log value."""
        block = self._block
        below, centre, above = (
            sum_by_index(
                self._subjects,
                block.count * likelihood.compute_log_normalizer(block.y, *cavity).log_density,
                0,
            )
            for change in (-LOG_STEP, 0, LOG_STEP)
            for likelihood in [self.bind_values(change).make_likelihood(parameters)]
        )
        deviations = self.log_values - self.log_values.mean()
        gradient = (above - below) / (2 * LOG_STEP) - deviations / self._log_variance
        curvature = np.maximum((2 * centre - above - below) / LOG_STEP**2, 0)
        variances = 1 / (curvature + 1 / self._log_variance)
        self.log_values += np.clip(gradient * variances, -MAX_LOG_CHANGE, MAX_LOG_CHANGE)
        low, high = math.log(self.parameter.low), math.log(self.parameter.high)
        self.log_values.clip(low, high, out=self.log_values)
        sum_of_squares = len(variances) * self.log_values.var() + variances.sum()
        self._log_variance = (sum_of_squares + _PRIOR_LOG_SD**2) / (len(variances) + 1)


def estimate_scale_from_sides(block: ContrastBlock, cavity: Cavities) -> tuple[float, float]:
    """Return the log factor on all scores that best predicts each slider's side, and its variance.

    The unit of the scores then rests on the sides alone, however a subject's deflections depart
    from the likelihood's.
    """
    sides = np.sign(block.y - 0.5)
    # The change in each cavity's mean that is equivalent to a unit change in the log scale.
    slopes: Floats = cavity.mean * PAIR_NOISE**2 / (PAIR_NOISE**2 + cavity.variance)
    chosen, other = (Probit().compute_log_normalizer(y, *cavity).gradient for y in (sides, -sides))
    variance = 1 / (float(block.count @ (-chosen * other * slopes**2)) + _DEFLECTION_INFORMATION)
    step = float(block.count @ (chosen * slopes)) * variance
    return min(max(step, -_MAX_LOG_SCALE_CHANGE), _MAX_LOG_SCALE_CHANGE), variance
