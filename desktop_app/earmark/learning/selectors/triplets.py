"""Active selection of odd-one-out triplets: the most informative about the items' embedding."""

import numpy as np
from scipy.special import entr, softmax

from earmark.learning.fitting.observations import collect_triplets
from earmark.learning.selectors.context import SelectionContext
from earmark.learning.selectors.shortlist import get_eligible_points, pick_maximum
from earmark.model.arrays import Floats, Ints
from earmark.model.triplets import (
    MAX_EMBEDDED_ITEMS,
    compute_embedding_covariances,
    compute_odd_logits,
    fit_embedding,
)

_CANDIDATE_COUNT, _SAMPLE_COUNT = 256, 32
_MIN_PRESENTATIONS = 3
"""With fewer presentations of each item, the embedding is too arbitrary to select by."""


def select_triplet(context: SelectionContext) -> Floats:
    """Maximise BALD over random triplets, once each item has been presented a few times."""
    points, rng = get_eligible_points(context), context.rng
    keys, triplets, count = collect_triplets(context.history, context.model)
    indices = {key: index for index, key in enumerate(keys)}
    for key in (point_keys := context.space.get_point_keys(points)):
        indices.setdefault(key, len(indices))
    item_indices = np.array([indices[key] for key in point_keys])
    presentations = np.bincount(triplets.ravel(), count.repeat(3), len(indices))[item_indices]
    programmes = context.space.get_programme_codes(points)
    if presentations.min() < _MIN_PRESENTATIONS or len(indices) > MAX_EMBEDDED_ITEMS:
        priorities = presentations + 0.99 * rng.random((1, len(points)))
        return points[_take_triplets(priorities, programmes).ravel()]
    candidates = _take_triplets(rng.random((_CANDIDATE_COUNT, len(points))), programmes)
    coordinates = fit_embedding(len(indices), triplets, count)
    factors = np.linalg.cholesky(compute_embedding_covariances(coordinates, triplets, count))
    noise = rng.standard_normal((_SAMPLE_COUNT, *coordinates.shape))
    logits = compute_odd_logits(coordinates + np.matvec(factors, noise), item_indices[candidates])
    probabilities = softmax(logits, axis=2)
    information = (entr(probabilities.mean(axis=0)) - entr(probabilities).mean(axis=0)).sum(axis=1)
    # A subject who remembers a triplet repeats the answer, so new triplets come first.
    answered = set(map(frozenset, triplets.tolist()))
    information -= [frozenset(row) in answered for row in item_indices[candidates].tolist()]
    best: Ints = candidates[pick_maximum(information, rng)]
    return points[best]


def _take_triplets(priorities: Floats, programmes: Ints) -> Ints:
    """Return, for each row, the index of the minimum and the next two of the same programme."""
    is_excluded = programmes != programmes[priorities.argmin(axis=1), None]
    return np.argpartition(np.where(is_excluded, np.inf, priorities), 2)[:, :3]
