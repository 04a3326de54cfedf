"""A-weighted level, from short-time spectra, since no low-order IIR filter matches the curve."""

import functools
import math
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
lazy from scipy.fft import next_fast_len, rfft

from earmark.sound.files import Audio, Samples
from earmark.sound.filters import Floats
from earmark.sound.loudness import get_hop_size, measure_loudness

Weighting = Literal["a", "bs1770"]

_HOPS_PER_BATCH = 24


def compute_a_weighting(frequencies_hz: Floats) -> Floats:
    """Return the amplitude weights of IEC 61672, with 1 at 1 kHz."""
    squared = np.append(frequencies_hz, 1000) ** 2
    poles = (squared + 20.6**2) * (squared + 12194**2)
    weights: Floats = squared**2 / (poles * np.sqrt((squared + 107.7**2) * (squared + 737.9**2)))
    return weights[:-1] / float(weights[-1])


def measure_weighted_level(audio: Audio, weighting: Weighting) -> float:
    """Return the A-weighted power of all channels together, or the gated loudness in LUFS."""
    if weighting == "bs1770":
        return measure_loudness(audio)
    with ThreadPoolExecutor(audio.channel_count) as pool:
        energies = pool.map(
            functools.partial(_compute_weighted_energy, rate=audio.rate), audio.samples.T
        )
    power = sum(energies) / audio.frame_count
    return 10 * math.log10(power) if power > 0 else -math.inf


def _compute_weighted_energy(signal: Samples, rate: int) -> float:
    """Return the A-weighted energy. Sine windows at 50% overlap count each sample once."""
    hop_size = get_hop_size(rate)
    window, fft_size, weights = _get_analysis_parameters(rate)
    energy = 0.0
    for start in range(-hop_size, len(signal), hop_size * _HOPS_PER_BATCH):
        hop_count = min(_HOPS_PER_BATCH, -((start - len(signal)) // hop_size))
        padded = np.zeros((hop_count + 1) * hop_size, np.float32)
        segment = signal[max(start, 0) : start + len(padded)]
        padded[max(-start, 0) :][: len(segment)] = segment
        components = rfft(
            sliding_window_view(padded, 2 * hop_size)[::hop_size] * window, fft_size
        ).view(np.float32)
        energy += float((np.square(components, out=components) @ weights).sum())
    return energy


@functools.cache
def _get_analysis_parameters(rate: int) -> tuple[Samples, int, Samples]:
    """Return the window, the FFT size, and a weight for each real and imaginary part."""
    hop_size = get_hop_size(rate)
    fft_size = next_fast_len(2 * hop_size, real=True)
    hertz = np.arange(fft_size // 2 + 1) * (rate / fft_size)
    window = np.sin(np.pi * (np.arange(2 * hop_size) + 0.5) / (2 * hop_size))
    weights = np.repeat(2 * compute_a_weighting(hertz) ** 2 / fft_size, 2)
    return window.astype(np.float32), fft_size, weights.astype(np.float32)
