"""Turns a recording into a loop without an audible seam."""

from pathlib import Path

import numpy as np
lazy from scipy.fft import irfft, next_fast_len, rfft

from earmark.errors import EarmarkError
from earmark.sound.dc_offset import remove_dc_offset
from earmark.sound.files import Audio, Samples, read, resample_audio

MIN_SECONDS = 0.25
_OVERLAP_SECONDS = 0.1
_SEARCH_SECONDS = 0.05  # one period of 20 Hz
_EDGE_WINDOW_SECONDS = 0.02
_EDGE_POWER_RATIO = 0.25  # an edge 6 dB below the median level is a fade or padding


def read_background_loop(path: Path, rate: int) -> Audio:
    audio = read(path)
    remove_dc_offset(audio)
    samples = _trim_quiet_edges(resample_audio(audio, rate))
    if len(samples) < MIN_SECONDS * rate:
        raise EarmarkError(
            f"{path}: it has {len(samples) / rate:.2f} s of sound, and a background needs "
            f"{MIN_SECONDS:g} s or more. Use a longer recording."
        )
    overlap_size = min(round(_OVERLAP_SECONDS * rate), len(samples) // 4)
    return Audio(_join_ends(samples, overlap_size, round(_SEARCH_SECONDS * rate)), rate)


def _trim_quiet_edges(audio: Audio) -> Samples:
    """Remove the fades and the silence at both ends, which would mark each repetition."""
    size = min(round(_EDGE_WINDOW_SECONDS * audio.rate), audio.frame_count)
    window_count = audio.frame_count // size
    windows = audio.samples[: window_count * size].reshape(window_count, -1)
    powers = np.einsum("ij,ij->i", windows, windows)
    threshold = max(_EDGE_POWER_RATIO * np.median(powers), 1e-6 * powers.max())
    first, last = np.flatnonzero(powers >= threshold)[[0, -1]]
    return audio.samples[first * size : (last + 1) * size]


def _join_ends(samples: Samples, overlap_size: int, search_size: int) -> Samples:
    """Cross-fade the end into the start, at the lag where they correlate best.

    The gains keep the power constant at that correlation, for noise and for periodic sounds alike.
    """
    head, ending = samples[:overlap_size], samples[-overlap_size - search_size :]
    fft_size = next_fast_len(len(ending), real=True)
    spectrum = rfft(ending, fft_size, axis=0) * rfft(head, fft_size, axis=0).conj()
    lag = int(irfft(spectrum.sum(axis=1), fft_size)[: search_size + 1].argmax())
    tail = ending[lag : lag + overlap_size]
    scale = float(np.linalg.norm(head) * np.linalg.norm(tail))
    correlation = max(float(np.vdot(head, tail)) / scale, 0.0) if scale else 0.0
    angles = np.linspace(0, np.pi / 2, overlap_size, dtype=np.float32)[:, None]
    fade_in, fade_out = np.sin(angles), np.cos(angles)
    loop = samples[: len(samples) - len(ending) + lag].copy()
    loop[:overlap_size] = (fade_in * head + fade_out * tail) / np.sqrt(
        1 + 2 * correlation * fade_in * fade_out
    )
    return loop
