"""Marginal likelihood and prior optimization for Dirichlet-multinomial rows of counts."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma, gammaln

from earmark.model.arrays import Floats

Counts = NDArray[np.float32]

_MIN_CONCENTRATION = 1e-6
_ITERATION_COUNT = 5


def compute_log_evidence(counts: Counts, prior: Floats) -> float:
    """Return the sum over rows n of lB(n + prior) - lB(prior), lB being the log Beta function."""
    columns, values, frequencies = _count_distinct_cells(counts)
    cells = frequencies @ (gammaln(values + prior[columns]) - gammaln(prior[columns]))
    totals = counts.sum(axis=1, dtype=float)
    return float(cells - np.sum(gammaln(totals + prior.sum()) - gammaln(prior.sum())))


def update_prior(counts: Counts, prior: Floats, *, symmetric: bool) -> Floats:
    """Return `prior` after a few of Minka's fixed-point iterations, which raise the evidence."""
    columns, values, frequencies = _count_distinct_cells(counts)
    if not len(values):
        return prior
    totals = counts.sum(axis=1, dtype=float)
    for _ in range(_ITERATION_COUNT):
        terms = frequencies * (digamma(values + prior[columns]) - digamma(prior[columns]))
        numerator = np.bincount(columns, terms, len(prior))
        denominator = np.sum(digamma(totals + prior.sum()) - digamma(prior.sum()))
        prior = np.maximum(
            prior * (numerator.mean() if symmetric else numerator) / denominator, _MIN_CONCENTRATION
        )
    return prior


def _count_distinct_cells(
    counts: Counts,
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """Return the distinct (column, nonzero count) pairs and their frequencies, as three arrays."""
    is_nonzero = counts > 0
    width = counts.shape[1]
    keys = counts[is_nonzero].astype(np.intp) * width + np.flatnonzero(is_nonzero) % width
    distinct, frequencies = np.unique(keys, return_counts=True)
    return distinct % width, distinct // width, frequencies
