"""Hyperparameter updates that are interleaved with the iterations of a group fit."""

import math
from collections.abc import Callable

import numpy as np

from earmark.model.arrays import Floats
from earmark.model.blocks import ContrastBlock
from earmark.model.likelihoods.base import Likelihood

PRIOR_SCORE_SD = 1.5
"""Prior guess of the SD of the items' scores."""

LOG_STEP = 0.02
"""The finite-difference step in the log of a parameter."""

MAX_LOG_CHANGE = 0.5
"""The limit of one Newton step in the log of a parameter."""

_MAX_SD = 4.0  # unanimous answers would make the variance diverge
_PRIOR_WEIGHT = 1.0  # in pseudo-observations


def update_variance(sum_of_squares: float, effective_dof: float, prior_sd: float) -> float:
    """Return MacKay's fixed-point update, `sum_of_squares / effective_dof` with a weak prior."""
    variance = (sum_of_squares + _PRIOR_WEIGHT * prior_sd**2) / (effective_dof + _PRIOR_WEIGHT)
    return min(variance, _MAX_SD**2)


def update_likelihood_parameters(
    block: ContrastBlock,
    parameters: dict[str, float],
    compute_log_likelihood: Callable[[Likelihood], Floats],
) -> float:
    """Take one Newton step in each log parameter, in place; return the largest absolute step."""
    max_step = 0.0
    for parameter in block.family.parameters:
        current, delta = parameter.get_value(parameters), LOG_STEP
        below, centre, above = (
            float(
                block.count
                @ compute_log_likelihood(
                    block.family.make_likelihood(parameters | {parameter.name: value})
                )
            )
            + (parameter.prior(value)[0] if parameter.prior else 0)
            for value in (current * math.exp(change) for change in (-delta, 0, delta))
        )
        curvature = max((2 * centre - above - below) / delta**2, 1e-6)
        step = np.clip((above - below) / (2 * delta) / curvature, -MAX_LOG_CHANGE, MAX_LOG_CHANGE)
        parameters[parameter.name] = min(
            max(current * math.exp(step), parameter.low), parameter.high
        )
        max_step = max(max_step, abs(math.log(parameters[parameter.name] / current)))
    return max_step
