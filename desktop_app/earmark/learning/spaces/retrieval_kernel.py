"""The prior for retrieval: item similarity, normalised against the whole collection."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from earmark.model.arrays import Floats, Ints, quantile
from earmark.model.kernels.base import Kernel
from earmark.model.kernels.features import compute_squared_distances
from earmark.model.parameters import Hyperparameters

_MEDIAN_SQUARED_DISTANCE = 3.0  # two items at the median distance have similarity exp(-3)
_VARIANCE = 0.75  # of each of the two terms; a label's noise variance is 1
_LANDMARK_COUNT = 600
_COMPONENT_COUNT = 24
_CHUNK_SIZE = 4096
_MIN_CACHED_ROWS = 1000  # below the posterior's chunk size, so that its chunks use the cache
_MAX_CACHED_ENTRIES = 2**26


def compute_normal_scores(features: NDArray[np.floating]) -> Floats:
    """Replace each value by the Normal quantile of its rank, so that no outlier sets the scale."""
    scores = np.empty(features.shape)
    for index, column in enumerate(features.T):
        _, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
        scores[:, index] = quantile((np.cumsum(counts) - counts / 2) / len(column))[inverse]
    scores -= scores.mean(axis=0)
    return scores


class RetrievalKernel(Kernel):
    """A narrow squared exponential on normal scores, plus its leading kernel principal components.

    The first term separates near neighbours. The second is unsupervised and follows the
    collection's clusters, so that one label generalises to a whole cluster.
    """

    def __init__(self, features: Floats) -> None:
        x = compute_normal_scores(features)
        sample = np.linspace(0, len(x) - 1, min(len(x), _LANDMARK_COUNT)).astype(int)
        squares = compute_squared_distances(x[sample], x[sample])
        nonzero = squares[squares > 1e-9]
        x *= np.sqrt(_MEDIAN_SQUARED_DISTANCE / (np.median(nonzero) if len(nonzero) else 1.0))
        self._x, self._components = x, _compute_principal_components(x, x[sample])
        self._squared_norms = np.einsum("ij,ij->i", x, x)
        # Each round needs all items against each labelled one; only new labels miss the cache.
        self._get_column = lru_cache(max(_MAX_CACHED_ENTRIES // len(x), 1))(self._compute_column)

    def compute_covariance(self, values: Hyperparameters, a: Floats, b: Floats) -> Floats:
        rows, columns = _get_indices(a), _get_indices(b)
        if len(rows) > _MIN_CACHED_ROWS and 0 < len(columns) < _LANDMARK_COUNT // 2:
            selection = slice(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else rows
            return np.array(
                [self._get_column(item)[selection] for item in columns.tolist()], float
            ).T
        similarity = np.exp(-compute_squared_distances(self._x[rows], self._x[columns]))
        covariance: Floats = _VARIANCE * (
            similarity + self._components[rows] @ self._components[columns].T
        )
        return covariance

    def compute_variance(self, values: Hyperparameters, points: Floats) -> Floats:
        variance: Floats = _VARIANCE * (
            1 + (self._components[_get_indices(points)] ** 2).sum(axis=1)
        )
        return variance

    def _compute_column(self, item: int) -> NDArray[np.float32]:
        similarity = np.exp(
            2 * (self._x @ self._x[item]) - self._squared_norms - self._squared_norms[item]
        )
        covariance: Floats = _VARIANCE * (similarity + self._components @ self._components[item])
        return covariance.astype(np.float32)


def _get_indices(points: Floats) -> Ints:
    return points[:, 0].astype(np.intp)


def _compute_principal_components(x: Floats, landmarks: Floats) -> Floats:
    """Return kernel principal components by Nyström's method, with a mean square length of 1."""
    gram = np.exp(-compute_squared_distances(landmarks, landmarks))
    average = gram.mean(axis=0)
    eigenvalues, vectors = np.linalg.eigh(gram - average - average[:, None] + average.mean())
    kept = np.flatnonzero(eigenvalues > 1e-9)[-_COMPONENT_COUNT:]
    projection = vectors[:, kept] / np.sqrt(eigenvalues[kept])
    chunks = np.split(x, range(_CHUNK_SIZE, len(x), _CHUNK_SIZE))
    components = np.vstack(
        [np.exp(-compute_squared_distances(chunk, landmarks)) @ projection for chunk in chunks]
    )
    components -= average @ projection
    scaled: Floats = components / np.sqrt((components**2).sum() / len(x) or 1.0)
    return scaled
