"""The panel for a `Box`: a new subject's prior, from earlier subjects with similar hearing.

Subjects are compared at the box's landmarks, with the multi-task kernel of Jensen (2012), paper J:
ARD(audiogram) × (sound + setting).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from earmark.errors import EarmarkError
from earmark.learning.spaces.base import Summary
from earmark.learning.spaces.box import Box, compute_landmark_covariance, make_ideal_point_prior
from earmark.model.arrays import Bools, Floats
from earmark.model.blocks import ContrastBlock, LikelihoodFamily
from earmark.model.gaussian_process import GaussianProcess
from earmark.model.hyperparameters import optimize_hyperparameters
from earmark.model.inference.ep import infer_exactly
from earmark.model.kernels.base import Kernel
from earmark.model.kernels.combined import (
    BasisKernel,
    ProductKernel,
    ScaledKernel,
    WeightedSumKernel,
)
from earmark.model.kernels.features import DeltaKernel, SquaredExponential
from earmark.model.likelihoods.continuous import Normal
from earmark.model.linalg import solve_linear_system
from earmark.model.parameters import Parameter, make_lognormal_parameter
from earmark.model.posterior import FittedPosterior

type Audiogram = Sequence[float | None] | None
"""Thresholds in dB HL, in the same order for all subjects. None or NaN means not measured."""

_MAX_SUBJECTS = 32
_HEARING_LENGTH_DB = 25.0
"""The kernel's length scale, as a root-mean-square difference of hearing thresholds."""

_SUBJECT, _PANEL, _HEARING_GROUP = 0, 1, 2


def summarize_settings(box: Box, posterior: FittedPosterior) -> Summary:
    """Divide the posterior by the prior, which leaves a few linear measurements at the landmarks.

    Each is `values[i]` = `weights[i]` @ scores + noise of unit variance.
    """
    landmarks, kernel, values = box.landmarks(), posterior.kernel, posterior.hyperparameters
    identity = np.eye(len(landmarks))
    mean, covariance = posterior.predict_joint(landmarks)
    cholesky = np.linalg.cholesky(compute_landmark_covariance(kernel, landmarks, values))
    whitening = solve_linear_system(cholesky.astype(float), identity)
    removed = kernel.compute_covariance(values, landmarks, landmarks) - covariance
    eigenvalues, eigenvectors = np.linalg.eigh(whitening @ removed @ whitening.T)
    kept = np.flatnonzero(eigenvalues > 0.02)[-(len(box.names) + 7) :]
    explained = np.minimum(eigenvalues[kept], 0.9999)
    projection = eigenvectors[:, kept].T @ whitening
    prior = kernel.compute_mean(values, landmarks)
    root_precision = np.sqrt(explained / (1 - explained))
    estimates = projection @ prior + projection @ (mean - prior) / explained
    return {
        "landmarks": box.compute_signature(),
        "weights": (root_precision[:, None] * projection).round(4).tolist(),
        "values": (root_precision * estimates).round(4).tolist(),
    }


def pool_settings(
    box: Box,
    summaries: Sequence[Summary],
    *,
    audiograms: Sequence[Audiogram] | None = None,
    audiogram: Audiogram = None,
    sounds: Any = None,
) -> Summary:
    """Predict a new subject's scores at the landmarks, as a JSON-serialisable `panel=` argument.

    Args:
        box: The space of the new subject. Summaries from other ranges are ignored.
        summaries: `Learner.summary()` of each earlier subject.
        audiograms: Hearing thresholds in dB HL, or None, for each summary.
        audiogram: The new subject's thresholds, at the same frequencies.
        sounds: Features of the processed sound at `box.landmarks()`, shape (landmarks, features).

    The result contains only the prediction: no audiogram and no response.
    """
    landmarks, signature = box.landmarks(), box.compute_signature()
    audiograms = [None] * len(summaries) if audiograms is None else list(audiograms)
    if len(audiograms) != len(summaries):
        raise EarmarkError(
            f"Got {len(audiograms)} audiograms for {len(summaries)} summaries. Pass one for "
            "each, with None for a subject who has none."
        )
    hearing, measured = _encode_audiograms([*audiograms, audiogram])
    measurements = {
        subject: parsed
        for subject, summary in enumerate(summaries)
        if (parsed := _parse_measurements(summary, signature)) is not None
    }
    if not measurements:
        return {"subjects": 0}
    distances = ((hearing - hearing[-1]) ** 2).sum(axis=1) + 1e3 * (measured != measured[-1])
    subjects = sorted(measurements, key=lambda subject: (distances[subject], -subject))
    subjects = subjects[:_MAX_SUBJECTS]

    def make_points(subject: int, weights: Floats) -> Floats:
        codes = [subject, 0, -1 if measured[subject] else subject]
        return np.hstack([np.tile([*codes, *hearing[subject]], (len(weights), 1)), weights])

    default_prior = make_ideal_point_prior(box)
    prior_mean = default_prior.compute_mean({}, landmarks)
    points = np.vstack([make_points(subject, measurements[subject][0]) for subject in subjects])
    y = np.concatenate([measurements[s][1] - measurements[s][0] @ prior_mean for s in subjects])
    kernel = ProductKernel(
        _make_subject_kernel(hearing.shape[1]),
        _make_measurement_kernel(default_prior, landmarks, sounds),
    )
    unit_noise = LikelihoodFamily(lambda: Normal(1.0))
    block = ContrastBlock(
        unit_noise, np.arange(len(y))[:, None], np.ones(1), y + 0.5, np.ones(len(y))
    )
    process = GaussianProcess(kernel, points, [block], infer_exactly)
    posterior = process.fit_posterior(
        optimize_hyperparameters(process, tolerance=0.05, max_evaluations=15)
    )

    mean, covariance = posterior.predict_joint(make_points(len(summaries), np.eye(len(landmarks))))
    mean += prior_mean
    terms = np.column_stack([prior_mean, np.ones(len(prior_mean)), landmarks])
    relative_steepness = np.linalg.lstsq(terms, mean)[0][0]
    steepness = default_prior.amplitude.start * np.clip(relative_steepness, 0.3, 4)
    # The remaining uncertainty of the ideal point is that of the linear terms across the box.
    slopes = np.linalg.pinv(terms)[2:]
    prior = (steepness / default_prior.amplitude.start) ** 2 * default_prior.compute_covariance(
        {}, landmarks, landmarks
    )
    variance_ratio = np.trace(slopes @ covariance @ slopes.T) / np.trace(slopes @ prior @ slopes.T)
    return {
        "subjects": len(subjects),
        "landmarks": signature,
        "mean": mean.round(3).tolist(),
        "steepness": round(float(steepness), 3),
        "own_share": round(float(min(variance_ratio, 1)), 3),
    }


def _make_subject_kernel(threshold_count: int) -> Kernel:
    """Return the sum of an individual, a panel-wide and an audiogram-dependent term."""
    parts: list[Kernel] = [DeltaKernel(_SUBJECT), DeltaKernel(_PANEL)]
    weights = [Parameter("individual", 1.0), make_lognormal_parameter("common", 1.0, 1.2)]
    if threshold_count:
        relevances = tuple(
            make_lognormal_parameter(f"threshold {i}", 1.0, 0.4) for i in range(threshold_count)
        )
        similarity = SquaredExponential(
            slice(3, 3 + threshold_count), make_lognormal_parameter("hearing", 1.0, 0.5), relevances
        )
        parts.append(ProductKernel(DeltaKernel(_HEARING_GROUP), similarity))
        weights.append(make_lognormal_parameter("audiogram", 1.5, 1.2))
    return ScaledKernel(
        WeightedSumKernel(tuple(parts), tuple(weights)), make_lognormal_parameter("size", 1.0, 0.5)
    )


def _make_measurement_kernel(default_prior: Kernel, landmarks: Floats, sounds: Any) -> Kernel:
    """Return the kernel between measurements, whose weights are the points' last columns."""
    count, prior_mean = len(landmarks), default_prior.compute_mean({}, landmarks)

    def make_kernel(covariance: Floats) -> Kernel:
        cholesky = np.linalg.cholesky(covariance + 1e-9 * np.eye(count))
        return BasisKernel(
            lambda points: points[:, -count:] @ cholesky, np.zeros(count), np.ones(count)
        )

    setting = make_kernel(
        compute_landmark_covariance(default_prior, landmarks) + np.outer(prior_mean, prior_mean) / 4
    )
    if sounds is None:
        return setting
    features = _standardize_sounds(sounds, count)
    similarity = SquaredExponential(slice(None), Parameter("sound", 1.5)).compute_covariance(
        {}, features, features
    )
    sound = make_kernel(default_prior.compute_variance({}, landmarks).mean() * similarity)
    return WeightedSumKernel(
        (setting, sound),
        (Parameter("setting", 1.0), make_lognormal_parameter("share sound", 0.2, 1.5)),
    )


def _standardize_sounds(sounds: Any, count: int) -> Floats:
    """Centre the features, and scale them together to a total variance of 1."""
    try:
        features = np.array(sounds, dtype=float)
        if features.ndim != 2 or len(features) != count or not np.isfinite(features).all():
            raise ValueError(f"got shape {features.shape}, or a non-finite value")
    except (TypeError, ValueError) as error:
        raise EarmarkError(
            f"sounds must have a row of finite numbers for each of the box's {count} "
            f"landmarks: {error}."
        ) from error
    scaled: Floats = (features - features.mean(axis=0)) / np.sqrt(features.var(0).sum() + 1e-12)
    return scaled


def _encode_audiograms(audiograms: list[Audiogram]) -> tuple[Floats, Bools]:
    """Return the thresholds as kernel inputs, and a mask of the subjects who have any.

    A missing threshold is imputed as the panel's mean plus the subject's mean deviation.
    """
    size = max(
        (len(row) for row in audiograms if isinstance(row, Sequence | np.ndarray)), default=0
    )
    try:
        table = np.array([[None] * size if row is None else row for row in audiograms], float)
        if table.ndim != 2 or (np.abs(table) > 200).any():
            raise ValueError
    except TypeError, ValueError:
        raise EarmarkError(
            "audiograms must all have the same number of thresholds in dB HL, with None for "
            "one that was not measured."
        ) from None
    table = table[:, np.isfinite(table).any(axis=0)]
    measured = np.isfinite(table)
    deviations = np.nan_to_num(table - np.nansum(table, axis=0) / measured.sum(axis=0))
    subject_mean = deviations.sum(axis=1, keepdims=True) / np.maximum(
        measured.sum(axis=1, keepdims=True), 1
    )
    scale = _HEARING_LENGTH_DB * np.sqrt(max(table.shape[1], 1))
    return np.where(measured, deviations, subject_mean) / scale, measured.any(axis=1)


def _parse_measurements(
    summary: Summary, signature: dict[str, list[float]]
) -> tuple[Floats, Floats] | None:
    try:
        if summary["landmarks"] != signature or not summary["values"]:
            return None
        values = np.array(summary["values"], dtype=float)
        count = len(next(iter(signature.values())))
        return np.array(summary["weights"], dtype=float).reshape(len(values), count), values
    except (KeyError, TypeError, ValueError) as error:
        raise EarmarkError("summaries must be dicts from Learner.summary().") from error
