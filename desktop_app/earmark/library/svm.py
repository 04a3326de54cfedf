"""SVM active learning with angle diversity (Mandel, Poliner and Ellis, 2006)."""

from collections.abc import Mapping
from functools import cache

import numpy as np
lazy from sklearn.svm import SVC

from earmark.library.feature_sets import DistanceFunction
from earmark.model.arrays import Floats, Ints

_COST = 10.0
_DIVERSITY_WEIGHT = 0.5
_MEDIAN_SAMPLE_SIZE = 30


class SvmRanker:
    """A support vector machine with the kernel exp(-D² / median D²), for a distance D."""

    def __init__(self, distances: DistanceFunction, track_count: int, seed: int = 0) -> None:
        self._rng = np.random.default_rng(seed)
        self._track_count = track_count
        sample_size = min(track_count, _MEDIAN_SAMPLE_SIZE)
        sampled_tracks = np.linspace(0, track_count - 1, sample_size).astype(int)
        squared = np.concatenate([np.delete(distances(track), track) for track in sampled_tracks])
        median = float(np.median(squared)) if squared.any() else 1.0
        self._get_kernel_row = cache(
            lambda track: np.exp(-distances(track) / (median or squared.mean()))
        )
        self._scores: Floats = np.zeros(track_count)
        self._is_trained = False

    def fit_scores(self, labels: Mapping[int, float]) -> Floats:
        """Return one score per track. A label's sign is its class, its magnitude its weight."""
        tracks, values = list(labels), np.array(list(labels.values()))
        rows = np.array([*map(self._get_kernel_row, tracks)]).reshape(-1, self._track_count)
        self._is_trained = bool((values > 0).any() and (values < 0).any())
        if not self._is_trained:  # one class defines no boundary, so rank by similarity
            similarity: Floats = values @ rows
            return similarity
        # The KL kernels may be indefinite: project out their negative eigenvectors.
        eigenvalues, vectors = np.linalg.eigh(rows[:, tracks])
        basis = vectors[:, eigenvalues > -1e-9]
        rows = basis @ (basis.T @ rows)
        classifier = SVC(C=_COST, kernel="precomputed")
        classifier.fit(rows[:, tracks], values > 0, sample_weight=np.abs(values))
        self._scores = (
            classifier.dual_coef_[0] @ rows[classifier.support_] + classifier.intercept_[0]
        )
        return self._scores

    def suggest_tracks(self, count: int, among: Ints) -> list[int]:
        """Return diverse tracks near the boundary, or random ones until both classes occur."""
        count = min(count, len(among))
        if not self._is_trained:
            return [int(track) for track in self._rng.choice(among, count, replace=False)]
        margin_cost = (1 - _DIVERSITY_WEIGHT) * np.abs(self._scores[among])
        similarity = np.zeros(len(among))
        batch = []
        for _ in range(count):
            best = np.argmin(margin_cost + _DIVERSITY_WEIGHT * similarity)
            batch.append(int(among[best]))
            margin_cost[best] = np.inf
            similarity = np.maximum(similarity, self._get_kernel_row(batch[-1])[among])
        return batch
