"""The acquisition function for the goal "rank": reduce the expected number of misordered pairs."""

from dataclasses import replace
from functools import partial

import numpy as np

from earmark.learning.selectors.context import SelectionContext
from earmark.learning.selectors.convergence import compute_predictability, is_difference_test_due
from earmark.learning.selectors.sets import SensitivityFunction, select_set
from earmark.learning.selectors.shortlist import (
    AcquisitionFunction,
    Shortlist,
    is_among,
    select_trial_greedily,
)
from earmark.model.arrays import Bools, Floats, compute_difference_variances

_RANDOM_TRIAL_COUNT = 10


def select_for_ranking(context: SelectionContext) -> Floats:
    if is_difference_test_due(context):
        return select_trial_greedily(replace(context, other_questions=()), compute_predictability)
    return select_by_sensitivity(context, compute_sensitivity)


def select_by_sensitivity(
    context: SelectionContext, sensitivity_function: SensitivityFunction
) -> Floats:
    """With features the first trials are random: otherwise all sessions would begin identically."""
    is_initial = (
        context.space.has_coordinates and len(context.history.records) < _RANDOM_TRIAL_COUNT
    )
    if context.model.kind in ("ranking", "best_worst") and context.trial_size > 2:
        is_covered = len(context.observed_points) + 1 >= len(context.candidates)
        if not is_initial or is_covered:
            return select_set(Shortlist.from_context(context), sensitivity_function)
    acquisition_function = partial(_compute_ranking_acquisition, sensitivity_function)
    if is_initial:
        acquisition_function = partial(_prefer_unobserved, acquisition_function)
    return select_trial_greedily(context, acquisition_function)


def _prefer_unobserved(fallback: AcquisitionFunction, shortlist: Shortlist) -> Floats:
    unobserved = ~is_among(shortlist.points, shortlist.context.observed_points)
    if shortlist.context.paired:
        unobserved = unobserved[:, None] & unobserved & shortlist.allowed_pairs
    return unobserved.astype(float) if unobserved.any() else fallback(shortlist)


def _compute_ranking_acquisition(
    sensitivity_function: SensitivityFunction, shortlist: Shortlist
) -> Floats:
    """Return, up to a factor, the expected decrease in the number of misordered pairs."""
    gain = shortlist.context.likelihood.estimate_gain(shortlist.t_mean, shortlist.t_variance)
    return gain * shortlist.compute_quadratic_form(sensitivity_function(shortlist))


def compute_sensitivity(shortlist: Shortlist) -> Floats:
    """Return SLS, where S is the covariance and L is `compute_order_laplacian`.

    A response on t = aᵀf reduces the weighted sum of the differences' variances by gain × aᵀSLSa.
    """
    covariance = shortlist.covariance
    laplacian = compute_order_laplacian(shortlist.mean, covariance, shortlist.allowed_pairs)
    sensitivity: Floats = covariance @ laplacian @ covariance
    return sensitivity


def compute_order_laplacian(mean: Floats, covariance: Floats, pairs: Bools) -> Floats:
    """Return the graph Laplacian of the weights on the variances of the differences in `pairs`.

    The probability of a wrong sign grows with a difference's SD and its density at zero, so its
    variance is weighted by that density over that SD.
    """
    variances = compute_difference_variances(covariance)
    differences = mean[:, None] - mean
    weights = pairs * np.exp(-0.5 * differences * differences / variances) / variances
    laplacian: Floats = np.diag(weights.sum(axis=1)) - weights
    return laplacian


def select_by_weighted_sampling(context: SelectionContext) -> Floats:
    """Criterion-weighted sampling: draw a trial in proportion to its acquisition value."""
    acquisition_function = partial(_compute_ranking_acquisition, compute_sensitivity)
    return select_trial_greedily(context, acquisition_function, _sample_proportionally)


def _sample_proportionally(acquisition_values: Floats, rng: np.random.Generator) -> int:
    weights = np.where(
        np.isfinite(acquisition_values), np.maximum(acquisition_values, 1e-300), 0
    ).ravel()
    return int(rng.choice(len(weights), p=weights / weights.sum()))
