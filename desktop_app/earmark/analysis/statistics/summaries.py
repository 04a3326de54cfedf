"""Grouping of result rows, and the similarity of items in an odd-one-out task."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import Any

import numpy as np
from scipy.special import softmax
lazy from scipy.cluster import hierarchy

from earmark.model.arrays import Floats
from earmark.model.kernels.features import compute_squared_distances
from earmark.model.triplets import compute_odd_logits, fit_embedding

type ResultRows = Sequence[dict[str, Any]]


def group_by_columns(
    rows: Iterable[dict[str, Any]], *columns: str
) -> dict[tuple[Any, ...], ResultRows]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return dict(groups)


def _predict_similarity(coordinates: Floats) -> Floats:
    """Return, for each pair, the probability that a random third item is the odd one."""
    odds = np.exp(-np.minimum(compute_squared_distances(coordinates, coordinates), 600))
    totals = np.zeros_like(odds)
    for third, row in enumerate(odds):
        is_other = np.arange(len(odds)) != third
        totals += np.outer(is_other, is_other) * odds / (odds + row + row[:, None])
    return totals / (len(odds) - 2)


def compute_similarity(triads: ResultRows) -> tuple[list[str], Floats]:
    """Return the items in clustering order, and their similarity matrix.

    Similarity is the proportion of all of a pair's possible triads in which the third item is the
    odd one; NaN if the pair shared no triad. The triads presented may be an adaptive sample, so it
    is estimated as the embedding's prediction plus the mean residual (a regression estimator).
    """
    items = sorted({row[pad] for row in triads for pad in "abc"})
    index_of = {item: position for position, item in enumerate(items)}
    odd_first = [sorted((row[pad] for pad in "abc"), key=row["odd"].__ne__) for row in triads]
    triplets = np.array([[index_of[item] for item in triad] for triad in odd_first])
    coordinates = fit_embedding(len(items), triplets, np.ones(len(triplets)))
    errors = [1, 0, 0] - softmax(compute_odd_logits(coordinates, triplets), axis=1)
    error_sums, triad_counts = np.zeros((2, len(items), len(items)))
    for cells in permutations((triplets[:, [1, 0, 0]], triplets[:, [2, 2, 1]])):
        np.add.at(error_sums, cells, errors)
        np.add.at(triad_counts, cells, 1)
    similar_counts = np.clip(
        triad_counts * _predict_similarity(coordinates) + error_sums, 0, triad_counts
    )
    # One pseudo-count at chance stops a pair with a single triad from determining the order.
    distance = 1 - (similar_counts + 1 / 3) / (triad_counts + 1)
    tree = hierarchy.linkage(
        distance[np.triu_indices(len(items), 1)], "average", optimal_ordering=True
    )
    order = hierarchy.leaves_list(tree)
    similarity = np.where(triad_counts > 0, similar_counts / np.maximum(triad_counts, 1), np.nan)
    return [items[i] for i in order], similarity[np.ix_(order, order)]
