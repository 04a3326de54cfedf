"""The default feature set, small enough to learn from tens of answers.

Arousal correlates with brightness, noisiness and onset density, and valence with mode, key
clarity and pulse clarity, so each is a feature.
"""

from functools import cache

import numpy as np

from earmark.sound.features import frames, tempo
from earmark.sound.features.descriptors import compute_spectral_contrast, compute_spectral_shape
from earmark.sound.files import Samples
from earmark.sound.filters import Floats

type FeatureValues = dict[str, float]

_ACTIVE_RANGE_DB = 50
# Krumhansl and Kessler's (1982) ratings of how well each semitone fits a key.
_MAJOR = (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88)
_MINOR = (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17)


def compute_default_features(signal: Samples) -> dict[str, FeatureValues]:
    """Return the features by group and name, for a signal from `frames.normalise_to_mono`."""
    power = frames.compute_power_spectrogram(signal, 1024)
    mel_db = frames.compute_log_mel(power)
    level_db = frames.convert_power_to_db(power.sum(axis=1))
    is_active = level_db >= level_db.max() - _ACTIVE_RANGE_DB
    mfcc = frames.compute_cepstrum(mel_db[is_active], 7)[:, 1:]
    decimated_power = power[np.flatnonzero(is_active)[::4]]
    shape = compute_spectral_shape(decimated_power)
    return {
        "timbre": {
            **{f"mfcc_{index + 1}": mean for index, mean in enumerate(mfcc.mean(axis=0))},
            "timbre_change": mfcc.std(axis=0).mean(),
        },
        "spectrum": {
            "brightness": np.log2(shape["centroid"].mean() + 20),
            "bandwidth": np.log2(shape["spread"].mean() + 20),
            "noisiness": shape["flatness"].mean(),
            "contrast": float(np.mean(list(compute_spectral_contrast(decimated_power).values()))),
        },
        "dynamics": {
            "level_spread": level_db[is_active].std(),
            "crest": float(np.percentile(level_db[is_active], 99) - np.median(level_db[is_active])),
        },
        "rhythm": compute_rhythm_features(mel_db),
        "harmony": compute_harmony_features(signal),
    }


def compute_rhythm_features(mel_db: Samples) -> FeatureValues:
    """`mel_db` has a frame every `frames.HOP` samples."""
    # The onset envelope is padded to at least 1 s, so that short files can be measured.
    flux = np.maximum(mel_db[2:] - mel_db[:-2], 0).mean(axis=1, dtype=np.float64)
    onsets = np.pad(flux, (0, max(round(frames.FRAME_RATE) - len(flux), 0)))
    padded = np.pad(onsets, 4, "edge")
    neighbours = np.array([padded[shift:][: len(onsets)] for shift in range(9)])
    is_peak = (onsets == neighbours.max(axis=0)) & (onsets > neighbours.mean(axis=0) + 0.5)

    # Smoothed, so that a beat between two frames counts as much as one on a frame.
    beats = np.convolve(onsets - onsets.mean(), np.hanning(7), "same")
    correlation = tempo.compute_autocorrelation(beats)
    pulse = np.maximum(correlation[tempo.LAGS] / (correlation[0] + 1e-6), 0)
    return {
        "onset_strength": np.log(onsets.mean() + 0.05),
        "onset_rate": is_peak.mean() * frames.FRAME_RATE,
        "pulse_clarity": pulse.max(),
        "tempo": 60 * frames.FRAME_RATE / tempo.estimate_beat_period(pulse),
    }


def compute_harmony_features(signal: Samples) -> FeatureValues:
    chroma = frames.compute_chroma(frames.compute_power_spectrogram(signal, 8192, 4096)).astype(
        np.float64
    )
    major, minor = (_get_key_profiles() @ _normalise_profile(chroma.sum(axis=0))).max(axis=1)
    normalised = chroma / (np.linalg.norm(chroma, axis=1, keepdims=True) + 1e-6)
    return {
        "key_clarity": max(major, minor),
        "majorness": major - minor,
        "pitch_salience": normalised.max(axis=1).mean(),
        "chord_change": np.linalg.norm(
            np.diff(normalised, axis=0, prepend=normalised[:1]), axis=1
        ).mean(),
    }


@cache
def _get_key_profiles() -> Floats:
    """Return shape (major and minor, tonic, pitch class)."""
    modes = (_normalise_profile(np.array(ratings)) for ratings in (_MAJOR, _MINOR))
    return np.array([[np.roll(mode, tonic) for tonic in range(12)] for mode in modes])


def _normalise_profile(values: Floats) -> Floats:
    centred = values - float(values.mean())
    return centred / (float(np.linalg.norm(centred)) + 1e-6)
