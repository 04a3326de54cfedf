"""Short-time spectra and MFCCs, equal to librosa's without its import time.

Arrays have one row per frame.
"""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
lazy from scipy.fft import dct, rfft

from earmark.sound.files import Audio, Samples, resample_audio

RATE = 22_050
FLOOR_DB = 80.0
HOP = 256
FRAME_RATE = RATE / HOP
_MEL_BAND_COUNT = 40
_SAMPLES_PER_BATCH = 2**16  # keeps a batch within the CPU cache


def normalise_to_mono(audio: Audio) -> Samples:
    """Return one channel at `RATE` with an RMS of 1, so that features do not depend on level."""
    audio = Audio(_convert_to_mono(audio.samples)[:, None], audio.rate)
    signal = resample_audio(audio, RATE).samples[:, 0]
    power = float(signal @ signal) / max(len(signal), 1)
    return signal / np.float32(np.sqrt(power)) if power else signal


def _convert_to_mono(samples: Samples) -> Samples:
    if (channels := samples.shape[1]) == 1:
        return samples[:, 0]
    mix: Samples = samples @ np.full(channels, 1 / channels, np.float32)
    energies = np.einsum("nc,nc->c", samples[::16], samples[::16])
    is_cancelled = mix[::16] @ mix[::16] < 1e-3 * energies.max()  # channels in antiphase
    return samples[:, energies.argmax()] if is_cancelled else mix


def split_into_frames(signal: Samples, size: int, hop: int) -> Samples:
    """Return a view of shape (frames, size). A shorter signal is zero-padded to one frame."""
    if len(signal) < size:
        signal = np.pad(signal, (0, size - len(signal)))
    return sliding_window_view(signal, size)[::hop]


def compute_power_spectrogram(signal: Samples, size: int = 512, hop: int = HOP) -> Samples:
    """Return shape (frames, size / 2 + 1), under a Hann window."""
    frames, step = split_into_frames(signal, size, hop), _SAMPLES_PER_BATCH // size
    power = np.empty((len(frames), size // 2 + 1), np.float32)
    for start in range(0, len(frames), step):
        rows = power[start : start + step]
        np.abs(rfft(frames[start : start + step] * _get_hann_window(size)), out=rows)
        np.square(rows, out=rows)
    return power


def get_frequencies(power: Samples) -> Samples:
    return _get_bin_frequencies(power.shape[1])


def compute_chroma(power: Samples) -> Samples:
    """Return each frame's amplitude in the 12 pitch classes, from A, between 100 and 3,200 Hz."""
    pitched_bins, membership = _get_pitch_classes(power.shape[1])
    amplitudes: Samples = np.sqrt(power[:, pitched_bins] @ membership)
    return amplitudes


def convert_power_to_db(power: Samples) -> Samples:
    """Return decibels, floored at `FLOOR_DB` below the maximum, so that silence is finite."""
    floor = max(float(power.max()) * 10 ** (-FLOOR_DB / 10), 1e-10)
    decibels: Samples = 10 * np.log10(np.maximum(power, floor))
    return decibels


def compute_log_mel(power: Samples) -> Samples:
    return convert_power_to_db(power @ _get_mel_filters(power.shape[1]))


def compute_cepstrum(mel_db: Samples, count: int) -> Samples:
    """Return the first `count` terms of the orthonormal DCT-II of each row."""
    coefficients: Samples = mel_db @ _get_dct_matrix(count)
    return coefficients


def compute_mfcc(signal: Samples) -> Samples:
    """Return shape (frames, 13) for a signal from `normalise_to_mono`."""
    return compute_cepstrum(compute_log_mel(compute_power_spectrogram(signal)), 13)


@functools.cache
def _get_hann_window(size: int) -> Samples:
    return np.hanning(size + 1)[:-1].astype(np.float32)


@functools.cache
def _get_bin_frequencies(bin_count: int) -> Samples:
    return np.linspace(0, RATE / 2, bin_count, dtype=np.float32)


@functools.cache
def _get_pitch_classes(bin_count: int) -> tuple[slice, Samples]:
    hertz = _get_bin_frequencies(bin_count)
    pitched_bins = slice(np.searchsorted(hertz, 100), np.searchsorted(hertz, 3200, "right"))
    classes = np.round(12 * np.log2(hertz[pitched_bins] / 440)).astype(int) % 12
    return pitched_bins, np.eye(12, dtype=np.float32)[classes]


@functools.cache
def _get_dct_matrix(count: int) -> Samples:
    return np.asarray(dct(np.eye(_MEL_BAND_COUNT), norm="ortho")[:, :count], np.float32)


@functools.cache
def _get_mel_filters(bin_count: int) -> Samples:
    """Return triangles of equal area on Slaney's scale: linear to 1 kHz, then logarithmic."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, _MEL_BAND_COUNT + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.linspace(0, RATE / 2, bin_count)[:, None]
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    filters: Samples = (np.maximum(triangles, 0) * 2 / (high - low)).astype(np.float32)
    return filters
