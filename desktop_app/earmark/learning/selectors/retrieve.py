"""The acquisition function for the goal "retrieve": reduce the variance among the top items."""

import numpy as np

from earmark.learning.fitting.answer_model import RESPONSE_FORMATS
from earmark.learning.selectors.context import SelectionContext
from earmark.learning.selectors.ranking import select_for_ranking
from earmark.learning.selectors.shortlist import get_eligible_points, pick_maximum
from earmark.model.arrays import Floats, Ints, cdf

_TOP_PROPORTION, _MAX_TOP_COUNT = 0.15, 100
_TARGET_COUNT = 150
_SHORTLIST_SIZE = 400


def select_for_retrieval(context: SelectionContext) -> Floats:
    if context.paired:
        return select_for_ranking(context)
    space, posterior = context.space, context.posterior
    all_points = space.get_all_points()
    if all_points is None:
        all_points = context.candidates
    mean = posterior.predict_mean(all_points)
    targets, weights = _find_top_candidates(context, all_points, mean)
    points = _build_shortlist(context, mean if context.candidates is all_points else None)

    # A label depends on t, the item's score plus the scale's offset.
    offset, _ = posterior.predict_offset(RESPONSE_FORMATS[context.model.kind].offset_index)
    t, covariance = posterior.predict_joint(points)
    covariance -= covariance.mean(axis=0)
    covariance -= covariance.mean(axis=1)[:, None]
    cross = posterior.predict_covariance(targets, points)
    cross -= cross.mean(axis=1)[:, None]
    # Only differences among the targets change their order.
    cross = np.sqrt(weights)[:, None] * (cross - weights @ cross)

    programme = space.get_programme_codes(points)
    available = np.bincount(programme)[programme] >= context.trial_size
    chosen = []
    for _ in range(context.trial_size):
        gain = context.likelihood.estimate_gain(
            t + offset, np.maximum(covariance.diagonal(), 1e-12)
        )
        utility = np.einsum("ij,ij->j", cross, cross) * gain
        chosen.append(best := pick_maximum(np.where(available, utility, -np.inf), context.rng))
        available &= programme == programme[best]
        available[best] = False
        # Condition on this query, so that the rest of the batch is not redundant with it.
        column = covariance[best].copy()
        cross -= gain[best] * np.outer(cross[:, best], column)
        covariance -= gain[best] * np.outer(column, column)
    return points[chosen]


def _find_top_candidates(
    context: SelectionContext, points: Floats, mean: Floats
) -> tuple[Floats, Floats]:
    """Return the points most likely to be among the top items, and weights that sum to 1."""
    top_count = min(_TOP_PROPORTION * len(points), _MAX_TOP_COUNT)
    leading = _sort_by_mean(context, mean)[: 4 * _TARGET_COUNT]
    sd = np.sqrt(np.maximum(context.posterior.predict_variance(points[leading]), 1e-12))
    thresholds = np.linspace(mean[leading].min(), (mean[leading] + 2 * sd).max(), 60)
    exceedance = cdf((mean[leading] - thresholds[:, None]) / sd)
    probability = exceedance[np.abs(exceedance.sum(axis=1) - top_count).argmin()]
    likeliest = np.argsort(-probability, kind="stable")[:_TARGET_COUNT]
    return points[leading[likeliest]], probability[likeliest] / probability[likeliest].sum()


def _build_shortlist(context: SelectionContext, mean: Floats | None) -> Floats:
    """Return unlabelled candidates, if enough: all near the top, and geometrically fewer below."""
    space, points = context.space, get_eligible_points(context)
    unlabelled = np.ones(len(points), bool)
    if space.get_all_points() is not None:
        unlabelled = ~np.isin(points[:, 0], context.observed_points[:, 0])
    programme = space.get_programme_codes(points)
    counts = np.bincount(programme, unlabelled)
    if counts.max() < context.trial_size:
        unlabelled[:] = True
    elif len(counts) > 1:
        unlabelled &= counts[programme] >= context.trial_size
    length = max(_SHORTLIST_SIZE, context.trial_size)
    if unlabelled.sum() <= length:
        return points[unlabelled]
    if mean is None or points is not context.candidates:
        mean = context.posterior.predict_mean(points)
    order = _sort_by_mean(context, mean)
    order = order[unlabelled[order]]
    if len(counts) > 1:
        order = order[programme[order] == programme[order[0]]]
        length = min(length, len(order))
    gaps = np.geomspace(1, len(order) - length + 1, length).astype(int) - 1
    indices: Ints = order[np.arange(length) + gaps]
    return points[indices]


def _sort_by_mean(context: SelectionContext, mean: Floats) -> Ints:
    """Return indices by decreasing `mean`; ties, as at the start, are broken at random."""
    return np.argsort(1e-9 * context.rng.random(len(mean)) - mean)
