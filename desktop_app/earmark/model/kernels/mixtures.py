"""The probability product kernel between Gaussian mixtures (Jebara, Kondor and Howard, 2004)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from earmark.errors import EarmarkError
from earmark.model.arrays import Floats
from earmark.model.kernels.base import Kernel
from earmark.model.parameters import Hyperparameters


class Mixtures(NamedTuple):
    """Weights (items, K), and means and diagonal variances (items, K, D). Padding has weight 0."""

    weights: Floats
    means: Floats
    variances: Floats

    def get_item(self, item: int) -> Mixtures:
        return Mixtures(*(array[item : item + 1] for array in self))


def stack_mixtures(mixtures: Sequence[Any], ids: Sequence[object]) -> Mixtures:
    """Validate and stack one (weights, means, variances) for each of `ids`."""
    rows: list[tuple[Floats, Floats, Floats]] = []
    for item, mixture in zip(ids, mixtures, strict=True):
        try:
            weights, means, variances = (np.asarray(part, dtype=float) for part in mixture)
            shape = len(weights), (rows[0][1] if rows else means).shape[1]
            valid = weights.ndim == 1 and means.shape == variances.shape == shape
            valid &= all(np.isfinite(part).all() for part in (weights, means, variances))
            valid &= weights.min() >= 0 and weights.max() > 0 and variances.min() > 0
        except TypeError, ValueError, IndexError:
            valid = False
        if not valid:
            raise EarmarkError(
                f"The mixture of item {item!r} must be finite weights (K,), means (K, D) and "
                "variances (K, D), with variances > 0 and the same D for all items."
            )
        rows.append((weights / weights.sum(), means, variances))
    size = len(rows), max(len(row[0]) for row in rows), rows[0][1].shape[1]
    stacked = Mixtures(np.zeros(size[:2]), np.zeros(size), np.ones(size))
    for index, row in enumerate(rows):
        for array, part in zip(stacked, row, strict=True):
            array[index, : len(part)] = part
    return stacked


def compute_probability_products(a: Mixtures, b: Mixtures) -> Floats:
    """Return Σ √(w w') ∫ √(N N') over pairs of components, item by item, broadcasting.

    This is the kernel with exponent 1/2: exact for single Gaussians, and otherwise an upper bound
    that is itself an inner product.
    """
    total = a.variances[:, :, None] + b.variances[:, None]
    difference = a.means[:, :, None] - b.means[:, None]
    log_determinants = (
        np.log(2 * a.variances).sum(-1)[:, :, None] + np.log(2 * b.variances).sum(-1)[:, None]
    )
    log = (log_determinants - (2 * np.log(total) + difference**2 / total).sum(-1)) / 4
    summed: Floats = np.einsum("nij,ni,nj->n", np.exp(log), np.sqrt(a.weights), np.sqrt(b.weights))
    return summed


class ProbabilityProductKernel(Kernel):
    """Normalised to unit variance. `column` holds each point's index in `mixtures`."""

    def __init__(self, column: int, mixtures: Mixtures) -> None:
        self._column, self._mixtures = column, mixtures
        self._norms = np.sqrt(compute_probability_products(mixtures, mixtures))
        self._rows: dict[int, Floats] = {}

    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        indices = a[:, self._column].astype(np.intp)
        rows = [self._get_row(int(item))[indices] for item in b[:, self._column]]
        return np.array(rows).reshape(len(b), len(a)).T

    def _get_row(self, item: int) -> Floats:
        if item not in self._rows:
            row = compute_probability_products(self._mixtures, self._mixtures.get_item(item))
            self._rows[item] = row / (self._norms * self._norms[item])
        return self._rows[item]
