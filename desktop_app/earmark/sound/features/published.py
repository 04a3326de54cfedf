"""The frame features of Jensen (2012): 512 samples at 22,050 Hz, overlapping by half."""

import numpy as np

from earmark.sound.features import frames
from earmark.sound.features.descriptors import (
    Columns,
    compute_spectral_contrast,
    compute_spectral_shape,
    compute_temporal_shape,
    label_columns,
)
from earmark.sound.files import Samples


def compute_mfcc_with_deltas(signal: Samples) -> dict[str, Columns]:
    """Paper D, on preference: 13 MFCCs and their deltas over five frames."""
    mfcc = frames.compute_mfcc(signal)
    padded = np.pad(mfcc, ((2, 2), (0, 0)), "edge")
    deltas = (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10
    return {"mfcc": label_columns("mfcc", mfcc), "delta": label_columns("delta", deltas)}


def compute_mfcc_with_shapes(signal: Samples) -> dict[str, Columns]:
    """Paper E, on emotion: 30 MFCCs, four spectral descriptors and five temporal ones."""
    power = frames.compute_power_spectrogram(signal)
    shape = compute_spectral_shape(power)
    return {
        "mfcc": label_columns("mfcc", frames.compute_cepstrum(frames.compute_log_mel(power), 30)),
        "spectral": {name: shape[name] for name in ("flux", "rolloff", "slope", "variation")},
        "temporal": compute_temporal_shape(frames.split_into_frames(signal, 512, 256)),
    }


def compute_mfcc_with_contrast(signal: Samples) -> dict[str, Columns]:
    """Paper F, on emotion: MFCCs, spectral contrast and spectral descriptors."""
    power = frames.compute_power_spectrogram(signal)
    return {
        "mfcc": label_columns("mfcc", frames.compute_cepstrum(frames.compute_log_mel(power), 20)),
        "contrast": compute_spectral_contrast(power),
        "spectral": compute_spectral_shape(power),
    }
