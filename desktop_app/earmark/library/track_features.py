"""Decoding of a track's analysis signal, and its feature vector for search."""

from pathlib import Path

import numpy as np

from earmark.errors import EarmarkError
from earmark.sound import files
from earmark.sound.features import frames
from earmark.sound.features.compact import compute_harmony_features, compute_rhythm_features
from earmark.sound.features.descriptors import compute_spectral_contrast, compute_spectral_shape
from earmark.sound.files import Samples

SEGMENT_SECONDS = 10
_SEGMENT_CENTRES = (0.25, 0.5, 0.75)
_MIN_SECONDS = 0.5
_SILENT_PEAK = 1e-4  # −80 dBFS


def read_analysis_signal(path: Path) -> tuple[Samples, float]:
    """Return a representative mono signal and the track's duration in seconds.

    The signal is the whole of a short track, and otherwise three concatenated segments. Decoding
    dominates the cost of indexing, so this bounds the cost of a long track.
    """
    with files.open_audio(path) as file:
        if file.seconds <= SEGMENT_SECONDS * (len(_SEGMENT_CENTRES) + 1):
            audio = file.read_audio()
        else:
            starts = (centre * file.seconds - SEGMENT_SECONDS / 2 for centre in _SEGMENT_CENTRES)
            segments = [file.read_audio(start=start, seconds=SEGMENT_SECONDS) for start in starts]
            audio = files.Audio(
                np.concatenate([segment.samples for segment in segments]), segments[0].rate
            )
    if audio.seconds < _MIN_SECONDS:
        raise EarmarkError(f"{path}: the track is shorter than the minimum, {_MIN_SECONDS} s.")
    if files.compute_sample_peak(audio.samples) < _SILENT_PEAK:
        raise EarmarkError(f"{path}: the track is silent. Copy or export it again.")
    return frames.normalise_to_mono(audio), file.seconds


def extract_track_features(signal: Samples) -> Samples:
    """Return 39 features of timbre, timbre variation, spectral shape, rhythm and harmony."""
    power = frames.compute_power_spectrogram(signal)
    mel_db = frames.compute_log_mel(power)
    mfcc = frames.compute_cepstrum(mel_db, 13)
    mfcc_sd, delta_sd = mfcc.std(axis=0), (mfcc[2:] - mfcc[:-2]).std(axis=0)
    spectral = compute_spectral_shape(power[::16])
    spectral |= compute_spectral_contrast(frames.compute_power_spectrogram(signal, 2048, 8192))
    margin = max(len(signal) - SEGMENT_SECONDS * frames.RATE, 0) // 2
    features = [
        *mfcc.mean(axis=0),
        *(mfcc_sd[0], mfcc_sd[1:].mean(), delta_sd[0], delta_sd[1:].mean()),
        *(column.mean() for column in spectral.values()),
        *compute_rhythm_features(mel_db).values(),
        *compute_harmony_features(signal[margin : len(signal) - margin]).values(),
    ]
    return np.array(features, np.float32)
