"""Variance components by the method of moments (Henderson's method I)."""

from collections.abc import Sequence

import numpy as np

from earmark.model.arrays import Floats, Ints
from earmark.model.group.mixed import build_loadings


def estimate_variances_by_moments(values: Floats, levels: Sequence[Ints]) -> Floats:
    """Return the variance of each effect, whose codes are in `levels`, and then the residual's.

    In a balanced design they equal REML's estimates, unless one is negative.
    """
    count = len(values)
    codes = np.column_stack([np.zeros(count, np.intp), *levels, np.arange(count)])
    sizes = codes.max(axis=0) + 1
    starts = np.cumsum(sizes) - sizes
    loadings = build_loadings(codes + starts, np.ones(codes.shape), sizes.sum())
    crossed_counts = loadings.T @ loadings
    level_counts = np.maximum(crossed_counts.diagonal(), 1)
    # Equate each effect's sum of squared level totals over counts with its expectation.
    observed = np.add.reduceat((values @ loadings) ** 2 / level_counts, starts)
    membership = np.repeat(np.eye(len(sizes)), sizes, axis=0)
    expected = np.add.reduceat(crossed_counts.power(2) @ membership / level_counts[:, None], starts)
    return np.asarray(np.linalg.lstsq(expected, observed)[0][1:], float)
