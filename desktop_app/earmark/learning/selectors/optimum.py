"""The acquisition function for the goal "best": reduce the variance among sampled optima.

The selected stimuli need not be probable optima: two settings on opposite sides of the incumbent
are often the most informative about the position of the peak.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from earmark.learning.selectors.context import SelectionContext
from earmark.learning.selectors.optimum_samples import (
    filter_by_ucb,
    get_unrestricted_box,
    maximize_posterior_mean,
    sample_optima,
)
from earmark.learning.selectors.shortlist import (
    Shortlist,
    get_eligible_points,
    select_trial_greedily,
)
from earmark.learning.spaces.box import Box
from earmark.model.arrays import Floats

_SAMPLE_COUNT = 24
_MIN_PROBE_DISTANCE, _MAX_PROBE_DISTANCE = 0.2, 0.8
"""A probe's root-mean-square distance from the incumbent, in half-ranges."""

_DISCOUNT_SCALE = 7.0
"""The decrease in score over which a stimulus's acquisition value falls by a factor of e."""


def select_for_optimum(context: SelectionContext) -> Floats:
    if box := get_unrestricted_box(context):
        incumbent = maximize_posterior_mean(context, step_count=3)
        optima = sample_optima(context, incumbent, _SAMPLE_COUNT, step_count=3).points
        points = _sample_probes(context, box, incumbent, optima)
    else:
        points = filter_by_ucb(context, get_eligible_points(context))
        narrowed = replace(context, allowed_points=points)
        optima = sample_optima(narrowed, maximize_posterior_mean(narrowed), 512).points
    win_counts = Counter(map(bytes, optima))

    def compute_acquisition(shortlist: Shortlist) -> Floats:
        """A response on t reduces the variance of a difference d by gain × cov(d, t)²."""
        # Real scores saturate far below the peak, so responses there are less informative.
        discount = np.exp((shortlist.mean - shortlist.mean.max()) / _DISCOUNT_SCALE)
        # If one stimulus maximises every sample, pseudo-counts keep the runners-up in play.
        pseudo_counts = 0.01 * np.exp(2 * (shortlist.mean - shortlist.mean.max()))
        weights = np.array([win_counts[bytes(point)] for point in shortlist.points]) + pseudo_counts
        weights /= weights.sum()
        centred = shortlist.covariance - (shortlist.covariance @ weights)[:, None]
        sensitivity = shortlist.compute_quadratic_form((centred * weights) @ centred.T)
        gain = context.likelihood.estimate_gain(shortlist.t_mean, shortlist.t_variance)
        trial_discount: Floats = np.outer(discount, discount) if context.paired else discount
        return sensitivity * gain * trial_discount

    return select_trial_greedily(replace(context, allowed_points=points), compute_acquisition)


def _sample_probes(
    context: SelectionContext, box: Box, incumbent: Floats, optima: Floats
) -> Floats:
    """Return the sampled optima, pairs mirrored about the incumbent, and some random points."""
    rng, candidates = context.rng, context.candidates
    steps = np.vstack([optima - incumbent, rng.standard_normal((_SAMPLE_COUNT, len(box.names)))])
    lengths = np.linalg.norm(steps, axis=1, keepdims=True) + 1e-9
    steps *= (
        rng.uniform(_MIN_PROBE_DISTANCE, _MAX_PROBE_DISTANCE, lengths.shape)
        * len(box.names) ** 0.5
        / lengths
    )
    random_points = rng.permutation(candidates)[: max(16, context.trial_size + 1)]
    mirrored = box.snap_points(np.vstack([incumbent + steps, incumbent - steps]))
    return np.unique(np.vstack([incumbent, optima, mirrored, random_points]), axis=0)
