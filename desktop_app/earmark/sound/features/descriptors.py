"""Spectral and temporal descriptors, each of shape (frames,). Silent frames give zeros."""

import itertools

import numpy as np

from earmark.sound.features.frames import convert_power_to_db, get_frequencies
from earmark.sound.files import Samples

type Columns = dict[str, Samples]

_NEPERS = np.float32(np.log(10) / 10)  # per decibel of power
_EPSILON = np.float32(1e-12)
_CONTRAST_EDGES_HZ = (0, 200, 400, 800, 1600, 3200, 6400, np.inf)


def label_columns(prefix: str, values: Samples) -> Columns:
    return {f"{prefix}_{index}": column for index, column in enumerate(values.T)}


def compute_spectral_shape(power: Samples) -> Columns:
    magnitude, frequencies_hz = np.sqrt(power), get_frequencies(power)
    weights = magnitude / (magnitude.sum(axis=1, keepdims=True) + _EPSILON)
    normalised = magnitude / (np.linalg.norm(magnitude, axis=1, keepdims=True) + _EPSILON)
    previous = np.vstack([normalised[:1], normalised[:-1]])
    centroid = weights @ frequencies_hz
    centred = frequencies_hz - frequencies_hz.mean()
    decibels = convert_power_to_db(power)
    return {
        "centroid": centroid,
        "spread": np.sqrt(np.maximum(weights @ frequencies_hz**2 - centroid**2, 0)),
        "rolloff": frequencies_hz[np.argmax(np.cumsum(weights, axis=1) >= 0.85, axis=1)],
        "slope": weights @ centred / (centred @ centred) * 1e6,
        "flatness": decibels.mean(axis=1) - 10 * np.log10(np.exp(decibels * _NEPERS).mean(axis=1)),
        "flux": np.linalg.norm(np.diff(magnitude, axis=0, prepend=magnitude[:1]), axis=1),
        "variation": np.square(normalised - previous).sum(axis=1) / 2,  # 1 - cosine
    }


def compute_spectral_contrast(power: Samples) -> Columns:
    """Return, for each octave, the difference in dB between its top and bottom quintiles."""
    decibels, frequencies_hz = convert_power_to_db(power), get_frequencies(power)
    columns = {}
    for index, (low, high) in enumerate(
        itertools.pairwise(frequencies_hz.searchsorted(_CONTRAST_EDGES_HZ))
    ):
        band = np.sort(decibels[:, low:high], axis=1)
        bin_count = max(band.shape[1] // 5, 1)
        columns[f"contrast_{index}"] = (band[:, -bin_count:] - band[:, :bin_count]).mean(axis=1)
    return columns


def compute_temporal_shape(frames: Samples) -> Columns:
    """Return the zero-crossing rate, and four temporal moments of the amplitude envelope."""
    magnitude = np.abs(frames)
    weights = magnitude / (magnitude.sum(axis=1, keepdims=True) + _EPSILON)
    time = np.linspace(-0.5, 0.5, frames.shape[1])
    m1, m2, m3, m4 = (weights @ time[:, None] ** np.arange(1, 5)).T
    variance = np.maximum(m2 - m1**2, 1e-4)
    return {
        "zero_crossings": np.diff(np.signbit(frames), axis=1).mean(axis=1),
        "time_centroid": m1,
        "time_spread": np.sqrt(variance),
        "time_skewness": (m3 - 3 * m1 * m2 + 2 * m1**3) / variance**1.5,
        "time_kurtosis": (m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4) / variance**2,
    }
