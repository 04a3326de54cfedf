"""Bayesian optimisation: the acquisition functions EI, PI and UCB, and Thompson sampling."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from earmark.learning.scores import compute_centred_variance
from earmark.learning.selectors.context import SelectionContext
from earmark.learning.selectors.gradient_ascent import find_local_maxima
from earmark.learning.selectors.nonadaptive import select_randomly
from earmark.learning.selectors.optimum_samples import (
    get_unrestricted_box,
    maximize_posterior_mean,
    sample_optima,
)
from earmark.learning.selectors.shortlist import get_eligible_points, is_in_last_trial
from earmark.model.arrays import Floats, cdf, pdf
from earmark.model.posterior import Posterior

type PointAcquisitionFunction = Callable[[Posterior, Floats, Floats], Floats]
"""Maps the posterior, points (n, columns) and the incumbent (1, columns) to values (n,)."""

_MIN_DISTANCE = 0.1
"""Settings closer than this in a box, a twentieth of each range, are treated as equal."""
_UCB_BETA = 4.0
_UCB_REFERENCE_COUNT = 64
_THOMPSON_SAMPLE_COUNT = 16


def compute_expected_improvement(mean: Floats, sd: Floats) -> Floats:
    """Return E max(d, 0) for d ~ N(mean, sd²)."""
    z = mean / sd
    return sd * pdf(z) + mean * cdf(z)


def predict_improvement(
    posterior: Posterior, points: Floats, incumbent: Floats, *, correlated: bool = True
) -> tuple[Floats, Floats]:
    """Return the mean and the SD of each point's score minus the incumbent's."""
    both = np.vstack([incumbent, points])
    mean, variance = posterior.predict_mean(both), posterior.predict_variance(both)
    covariance = posterior.predict_covariance(points, incumbent)[:, 0] if correlated else 0.0
    return mean[1:] - mean[0], np.sqrt(
        np.maximum(variance[1:] + variance[0] - 2 * covariance, 1e-12)
    )


def maximize_acquisition(
    context: SelectionContext,
    acquisition_function: PointAcquisitionFunction,
    *,
    untried: bool = False,
) -> Floats:
    """Return the points of highest acquisition value; a comparison includes the incumbent.

    The incumbent is the observed point with the highest mean. Without one, select at random.
    """
    context = _restrict_to_programme(context)
    posterior, box, points = context.posterior, get_unrestricted_box(context), context.candidates
    tried = {bytes(point) for point in context.observed_points}
    observed = (
        context.observed_points if box else points[[bytes(point) in tried for point in points]]
    )
    if not len(observed):
        return select_randomly(context)
    incumbent = observed[[posterior.predict_mean(observed).argmax()]]
    if box:
        incumbent = box.snap_points(incumbent)
        maxima = find_local_maxima(
            box, lambda x: acquisition_function(posterior, x, incumbent), points, step_count=8
        )
        points = np.unique(np.vstack([*box.find_neighbours(maxima), points]), axis=0)
    excluded = np.array([untried and bytes(point) in tried for point in points])
    if box:
        excluded |= np.abs(points - incumbent).max(axis=1) < _MIN_DISTANCE
    acquisition_values = acquisition_function(posterior, points, incumbent).round(12)
    order = points[np.lexsort((context.rng.random(len(points)), -acquisition_values, excluded))]
    return _take_distinct_points(
        context, np.vstack([incumbent, order]) if context.paired else order
    )


def _restrict_to_programme(context: SelectionContext) -> SelectionContext:
    """Restrict the candidates to one randomly chosen programme."""
    if get_unrestricted_box(context):
        return context
    points = get_eligible_points(context)
    programme = context.space.get_programme_codes(points)
    return replace(context, allowed_points=points[programme == context.rng.choice(programme)])


def _take_distinct_points(context: SelectionContext, order: Floats) -> Floats:
    """Return the first distinct points of `order`, avoiding a repeat of the last trial."""
    distinct = order[np.sort(np.unique(order, axis=0, return_index=True)[1])]
    trial, new = distinct[: context.trial_size].copy(), ~is_in_last_trial(context, distinct)
    if new.any() and not new[: context.trial_size].any():
        trial[-1] = distinct[new.argmax()]
    return trial


def select_by_ei(context: SelectionContext) -> Floats:
    """Expected improvement over the incumbent, including their covariance."""
    return maximize_acquisition(context, _compute_ei)


def _compute_ei(posterior: Posterior, points: Floats, incumbent: Floats) -> Floats:
    return compute_expected_improvement(*predict_improvement(posterior, points, incumbent))


def select_by_uncorrelated_ei(context: SelectionContext) -> Floats:
    """Expected improvement as in Jensen (2012), paper I: untried stimuli, and no covariance."""
    return maximize_acquisition(context, _compute_uncorrelated_ei, untried=True)


def _compute_uncorrelated_ei(posterior: Posterior, points: Floats, incumbent: Floats) -> Floats:
    return compute_expected_improvement(
        *predict_improvement(posterior, points, incumbent, correlated=False)
    )


def select_by_poi(context: SelectionContext) -> Floats:
    """Probability of improvement over the incumbent."""
    return maximize_acquisition(context, _compute_poi)


def _compute_poi(posterior: Posterior, points: Floats, incumbent: Floats) -> Floats:
    return cdf(np.divide(*predict_improvement(posterior, points, incumbent)))


def select_by_ucb(context: SelectionContext) -> Floats:
    """Upper confidence bound: the mean plus two standard deviations."""
    reference = context.candidates[:: -(-len(context.candidates) // _UCB_REFERENCE_COUNT)]

    def compute_ucb(posterior: Posterior, points: Floats, incumbent: Floats) -> Floats:
        return posterior.predict_mean(points) + np.sqrt(
            _UCB_BETA * compute_centred_variance(posterior, points, reference)
        )

    return maximize_acquisition(context, compute_ucb)


def select_by_thompson_sampling(context: SelectionContext) -> Floats:
    """Thompson sampling: the trial consists of the maximisers of separate posterior samples."""
    context = _restrict_to_programme(context)
    incumbent, candidates = maximize_posterior_mean(context, step_count=3), context.candidates
    maxima = sample_optima(
        context, incumbent, max(_THOMPSON_SAMPLE_COUNT, 2 * context.trial_size), step_count=4
    ).points
    # If too few are distinct, the points with the highest means complete the trial.
    runners_up = np.argsort(-context.posterior.predict_mean(candidates))[
        : 2 * context.trial_size + 1
    ]
    return _take_distinct_points(context, np.vstack([maxima, candidates[runners_up]]))
