"""The posterior distribution of the optimum, from the maxima of posterior samples."""

from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from earmark.learning.selectors.context import SelectionContext
from earmark.learning.selectors.gradient_ascent import find_local_maxima, run_gradient_ascent
from earmark.learning.spaces.box import Box
from earmark.model.arrays import Floats
from earmark.model.posterior import Posterior

_MAX_CANDIDATES = 256
_PRIOR_INFLATION = {"remainder": 2.0, "skew": 2.0, "unevenness": 2.0, "reach": 1.5}
"""Factors that widen the prior's irregular terms when regret is estimated.

The default prior assumes a regular peak, and would stop too early on an irregular one.
"""


@dataclass(frozen=True, eq=False)
class OptimumSamples:
    """For each posterior sample: its maximiser, and the incumbent's regret (in score units)."""

    points: Floats
    regrets: Floats


_SAMPLE_CACHE: WeakKeyDictionary[Posterior, OptimumSamples] = WeakKeyDictionary()


def get_unrestricted_box(context: SelectionContext) -> Box | None:
    """Return the space if it is a `Box` in which any point may be chosen, otherwise None."""
    space = context.space
    return space if isinstance(space, Box) and context.allowed_points is None else None


def maximize_posterior_mean(context: SelectionContext, step_count: int = 12) -> Floats:
    """Return the point with the highest posterior mean (the incumbent), shape (1, columns)."""
    mean, candidates = context.posterior.predict_mean, context.candidates
    if box := get_unrestricted_box(context):
        return find_local_maxima(box, mean, candidates, step_count)[:1]
    return candidates[[mean(candidates).argmax()]]


def filter_by_ucb(
    context: SelectionContext, points: Floats, max_count: int = _MAX_CANDIDATES
) -> Floats:
    """Return the `max_count` points of highest mean + 2 SD; ties are broken at random."""
    if len(points) <= max_count:
        return points
    posterior = context.posterior
    upper_bound = (
        posterior.predict_mean(points) + 2 * np.sqrt(posterior.predict_variance(points))
    ).round(9)
    return points[np.lexsort((context.rng.random(len(points)), -upper_bound))[:max_count]]


def sample_optima(
    context: SelectionContext, incumbent: Floats, count: int, step_count: int = 8
) -> OptimumSamples:
    """Draw `count` joint posterior samples at anchor points, and maximise each.

    In a box, a sample is interpolated by its conditional mean and maximised by gradient ascent.
    """
    posterior, rng, box = context.posterior, context.rng, get_unrestricted_box(context)
    if box:
        others = _sample_anchors(context, box, incumbent)
    else:
        # Stimuli of different programmes are never compared, so use the incumbent's programme.
        points, programmes = context.candidates, context.space.get_programme_codes
        others = filter_by_ucb(context, points[programmes(points) == programmes(incumbent)])
    anchors = np.vstack([incumbent, others])
    mean, covariance = posterior.predict_joint(anchors)
    jitter = 1e-7 * (1 + covariance.diagonal().max())
    cholesky = np.linalg.cholesky(covariance + jitter * np.eye(len(anchors)))
    noise = rng.standard_normal((len(anchors), (count + 1) // 2))
    noise = np.hstack([noise, -noise])[:, :count]
    samples = mean[:, None] + cholesky @ noise
    maxima = anchors[samples.argmax(axis=0)]
    if not box:
        return OptimumSamples(maxima, samples.max(axis=0) - samples[0])
    weights = np.linalg.solve(cholesky.T, noise)

    def evaluate_samples(points: Floats) -> Floats:
        flat = points.reshape(-1, points.shape[2])
        cross = posterior.predict_covariance(flat, anchors).reshape(count, -1, len(anchors))
        deviation: Floats = (cross @ weights.T[:, :, None])[:, :, 0]
        return posterior.predict_mean(flat).reshape(count, -1) + deviation

    maxima = run_gradient_ascent(box, evaluate_samples, maxima, step_count)
    regrets = evaluate_samples(maxima[:, None])[:, 0] - samples[0]
    return OptimumSamples(np.where(regrets[:, None] > 0, maxima, incumbent), np.maximum(regrets, 0))


def _inflate_prior(context: SelectionContext) -> SelectionContext:
    if not isinstance(context.space, Box):
        return context
    return replace(context, get_posterior=partial(context.refit, _PRIOR_INFLATION))


def get_optimum_samples(context: SelectionContext) -> OptimumSamples:
    """Return samples that are accurate enough to report, cached for each posterior."""
    if context.posterior not in _SAMPLE_CACHE:
        count = 128 if get_unrestricted_box(context) else 2000
        _SAMPLE_CACHE[context.posterior] = sample_optima(
            _inflate_prior(context), maximize_posterior_mean(context), count
        )
    return _SAMPLE_CACHE[context.posterior]


def _sample_anchors(context: SelectionContext, box: Box, incumbent: Floats) -> Floats:
    """Draw half of the anchors near the incumbent, where accuracy matters most, half uniformly."""
    rng, shape = context.rng, (16 + 4 * incumbent.shape[1], incumbent.shape[1])
    near = incumbent + rng.standard_normal(shape) * rng.uniform(0.1, 0.5, (shape[0], 1))
    return box.snap_points(np.vstack([near, rng.uniform(-1.1, 1.1, shape)]))
