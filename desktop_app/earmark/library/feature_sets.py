"""The six song-level distances on MFCC frames of Mandel, Poliner and Ellis (2006)."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.mixture import GaussianMixture
lazy from sklearn.preprocessing import StandardScaler

from earmark.model.arrays import Floats
from earmark.model.kernels.features import compute_squared_distances

TrackFrames = Sequence[NDArray[np.floating]]
"""One array per track, shape (frames, coefficients)."""
DistanceFunction = Callable[[int], Floats]
"""Maps a track index to its squared distance from every track, shape (tracks,)."""

_VARIANCE_FLOOR = 1e-3
_TRACK_COMPONENTS, _SHARED_COMPONENTS = 20, 50
_SAMPLE_COUNT = 500
_MAX_SHARED_FRAMES = 30_000


def make_euclidean_distance(vectors: Floats) -> DistanceFunction:
    return lambda track: compute_squared_distances(vectors[[track]], vectors)[0]


def standardize_columns(vectors: Floats) -> Floats:
    scaled: Floats = StandardScaler().fit_transform(vectors)
    return scaled


def make_mfcc_statistics_distance(tracks: TrackFrames) -> DistanceFunction:
    """Euclidean distance between standardized MFCC means and upper-triangular covariances."""
    means, covariances = _fit_gaussians(tracks)
    rows, columns = np.triu_indices(means.shape[1])
    return make_euclidean_distance(
        standardize_columns(np.hstack([means, covariances[:, rows, columns]]))
    )


def make_kl_gaussian_distance(tracks: TrackFrames) -> DistanceFunction:
    """tr(A⁻¹B + B⁻¹A) + eᵀ(A⁻¹ + B⁻¹)e - 2D: twice the symmetrized KL divergence."""
    means, covariances = _fit_gaussians(tracks)
    inverses = np.linalg.inv(covariances)

    def compute_distances(track: int) -> Floats:
        e = means - means[track]
        traces = np.tensordot(covariances, inverses[track])
        traces += np.tensordot(inverses, covariances[track])
        mean_term = np.einsum("ni,nij,nj->n", e, inverses + inverses[track], e)
        squared: Floats = np.maximum(traces + mean_term - 2 * means.shape[1], 0)
        return squared

    return compute_distances


def make_kl_mixture_distance(tracks: TrackFrames) -> DistanceFunction:
    """Symmetrized KL divergence between diagonal Gaussian mixtures, by Monte Carlo."""
    mixtures = [_fit_mixture(frames, _TRACK_COMPONENTS) for frames in tracks]
    samples = [_expand_quadratic(mixture.sample(_SAMPLE_COUNT)[0]) for mixture in mixtures]
    coefficients = [_compute_quadratic_coefficients(mixture) for mixture in mixtures]

    def estimate_log_likelihood(source: int, model: int) -> float:
        return float(_compute_logsumexp(samples[source] @ coefficients[model]).mean())

    self_likelihoods = [estimate_log_likelihood(track, track) for track in range(len(tracks))]

    @cache
    def compute_distances(track: int) -> Floats:
        cross_likelihoods = [
            estimate_log_likelihood(track, other) + estimate_log_likelihood(other, track)
            for other in range(len(tracks))
        ]
        squared: Floats = np.maximum(
            np.add(self_likelihoods, self_likelihoods[track]) - cross_likelihoods, 0
        )
        return squared

    return compute_distances


def make_posterior_distance(tracks: TrackFrames) -> DistanceFunction:
    """Euclidean distance between means of log P(k | frame), over the library's components k."""
    coefficients = _compute_quadratic_coefficients(_fit_shared_mixture(tracks))
    return make_euclidean_distance(
        np.array([_compute_log_posteriors(frames, coefficients).mean(axis=0) for frames in tracks])
    )


def make_fisher_distance(tracks: TrackFrames) -> DistanceFunction:
    """Euclidean distance between mean log-likelihood gradients in the library mixture's means."""
    return make_euclidean_distance(_compute_fisher_vectors(tracks).reshape(len(tracks), -1))


def make_fisher_magnitude_distance(tracks: TrackFrames) -> DistanceFunction:
    """Euclidean distance between the per-component norms of the Fisher vectors."""
    return make_euclidean_distance(np.linalg.norm(_compute_fisher_vectors(tracks), axis=2))


FEATURE_SETS: dict[str, Callable[[TrackFrames], DistanceFunction]] = {
    "mfcc-statistics": make_mfcc_statistics_distance,
    "kl-gaussian": make_kl_gaussian_distance,
    "kl-mixture": make_kl_mixture_distance,
    "posteriors": make_posterior_distance,
    "fisher": make_fisher_distance,
    "fisher-magnitude": make_fisher_magnitude_distance,
}


def _fit_gaussians(tracks: TrackFrames) -> tuple[Floats, Floats]:
    means = np.array([frames.mean(axis=0, dtype=float) for frames in tracks])
    covariances = np.array([np.cov(frames.T) for frames in tracks])
    return means, covariances + _VARIANCE_FLOOR * np.eye(means.shape[1])


def _compute_fisher_vectors(tracks: TrackFrames) -> Floats:
    mixture = _fit_shared_mixture(tracks)
    coefficients, vectors = _compute_quadratic_coefficients(mixture), []
    for frames in tracks:
        responsibilities = np.exp(_compute_log_posteriors(frames, coefficients)) / len(frames)
        residuals = (
            responsibilities.T @ frames - responsibilities.sum(axis=0)[:, None] * mixture.means_
        )
        vectors.append(residuals / mixture.covariances_)
    return np.array(vectors)


def _fit_shared_mixture(tracks: TrackFrames) -> Any:
    step = max(1, sum(map(len, tracks)) // _MAX_SHARED_FRAMES)
    return _fit_mixture(np.vstack([frames[::step] for frames in tracks]), _SHARED_COMPONENTS)


def _fit_mixture(frames: NDArray[np.floating], component_count: int) -> Any:
    mixture = GaussianMixture(
        min(component_count, len(frames)),
        covariance_type="diag",
        reg_covar=_VARIANCE_FLOOR,
        tol=0.01,
        random_state=0,
    )
    # A stationary tone has fewer distinct frames than components; that warning is harmless.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return mixture.fit(frames.astype(float))


def _expand_quadratic(frames: NDArray[np.floating]) -> Floats:
    x = frames.astype(float)
    return np.hstack([x**2, x, np.ones((len(x), 1))])


def _compute_quadratic_coefficients(mixture: Any) -> Floats:
    """Return T such that `_expand_quadratic(x) @ T` is log(weight × density) per component.

    `GaussianMixture.score_samples` takes four times as long, and is needed for each pair of tracks.
    """
    means, variances = mixture.means_, mixture.covariances_
    normalizer = (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1)
    return np.vstack(
        [-0.5 / variances.T, (means / variances).T, np.log(mixture.weights_) - normalizer / 2]
    )


def _compute_log_posteriors(frames: NDArray[np.floating], coefficients: Floats) -> Floats:
    joint = _expand_quadratic(frames) @ coefficients
    return joint - _compute_logsumexp(joint)[:, None]


def _compute_logsumexp(logs: Floats) -> Floats:
    # scipy's logsumexp takes three times as long on arrays this small.
    maximum = logs.max(axis=1)
    total: Floats = maximum + np.log(np.exp(logs - maximum[:, None]).sum(axis=1))
    return total
