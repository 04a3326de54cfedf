"""Loudness and true peak, following ITU-R BS.1770.

Not pyloudnorm: it rejects audio under 400 ms or over five channels, and takes five times as long.
"""

import functools
import math

import numpy as np
import soxr

from earmark.sound.files import Audio, compute_sample_peak
from earmark.sound.filters import Floats, SosFilter

BLOCK_SECONDS = 0.4
ABSOLUTE_GATE_LUFS = -70.0
_HOPS_PER_BLOCK = 4
_HOPS_PER_CHUNK = 320  # bounds the memory for filtered samples
_PREROLL_HOP_COUNT = _HOPS_PER_BLOCK + 2  # a block, and time for the filter to settle
_OFFSET_DB = -0.691
_MIN_LAST_BLOCK_RATIO = 1.5  # of power; ordinary audio stays below it and is measured as specified
_ABSOLUTE_GATE_POWER = 10 ** ((ABSOLUTE_GATE_LUFS - _OFFSET_DB) / 10)
# By channel count, in WAV order. As in FFmpeg's ebur128, rear channels weigh as side channels do.
_CHANNEL_WEIGHTS = {
    4: (1, 1, 1.41, 1.41),
    5: (1, 1, 1, 1.41, 1.41),
    6: (1, 1, 1, 0, 1.41, 1.41),
    7: (1, 1, 1, 0, 1.41, 1.41, 1.41),
    8: (1, 1, 1, 0, 1.41, 1.41, 1.41, 1.41),
}


def build_k_weighting(rate: int) -> Floats:
    """Return the shelving and high-pass filters as second-order sections, shape (2, 6).

    The analogue prototypes are De Man's, which give the Recommendation's coefficients at 48 kHz.
    """

    def compute_denominator(k: float, q: float) -> Floats:
        return np.array([1 + k / q + k * k, 2 * (k * k - 1), 1 - k / q + k * k])

    k, q = math.tan(math.pi * 1681.9744509555319 / rate), 0.7071752369554193
    high = 10 ** (3.99984385397 / 20)
    band = high**0.499666774155
    numerator = [high + band * k / q + k * k, 2 * (k * k - high), high - band * k / q + k * k]
    shelf = np.concatenate([numerator, compute_denominator(k, q)])
    poles = compute_denominator(math.tan(math.pi * 38.13547087613982 / rate), 0.5003270373253953)
    return np.array([shelf / shelf[3], [1, -2, 1, *(poles / poles[0])]])


@functools.cache
def _get_k_filter(rate: int) -> SosFilter:
    return SosFilter(build_k_weighting(rate))


def get_hop_size(rate: int) -> int:
    return round(rate * BLOCK_SECONDS / _HOPS_PER_BLOCK)


def measure_loudness(audio: Audio) -> float:
    """Return the gated loudness in LUFS. Audio under 400 ms is measured as one block."""
    hop_size = audio.frame_count if audio.seconds < BLOCK_SECONDS else get_hop_size(audio.rate)
    hop_count = audio.frame_count // hop_size
    hops_per_block = min(_HOPS_PER_BLOCK, hop_count)
    block_size = hops_per_block * hop_size
    weights = np.array(_CHANNEL_WEIGHTS.get(audio.channel_count, [1.0] * audio.channel_count))
    hop_energies = np.empty(hop_count)
    for first_hop in range(0, hop_count, _HOPS_PER_CHUNK):
        energies = hop_energies[first_hop : first_hop + _HOPS_PER_CHUNK]
        preroll_size = min(first_hop, _PREROLL_HOP_COUNT) * hop_size
        # One further hop includes an incomplete last one.
        start, end = first_hop * hop_size, (first_hop + len(energies) + 1) * hop_size
        chunk = Audio(audio.samples[start - preroll_size : end], audio.rate)
        signals = _get_k_filter(audio.rate).filter_audio(chunk, "F").samples.T
        hops = signals[:, preroll_size:][:, : len(energies) * hop_size]
        hops = hops.reshape(audio.channel_count, -1, hop_size)
        energies[:] = weights @ np.einsum("chf,chf->ch", hops, hops)
    powers = np.convolve(hop_energies, np.ones(hops_per_block), "valid") / block_size
    # BS.1770 discards the incomplete last hop, which may contain the only sound in the file.
    last_power = weights @ np.square(signals[:, -block_size:]).mean(axis=1)
    if last_power > _MIN_LAST_BLOCK_RATIO * powers.max():
        powers = np.append(powers, last_power)
    return _compute_gated_lufs(powers)


def _compute_gated_lufs(block_powers: Floats) -> float:
    """Apply the absolute gate, unless it would remove every block, and then the relative gate."""
    if (is_above_gate := block_powers > _ABSOLUTE_GATE_POWER).any():
        block_powers = block_powers[is_above_gate]
    power = block_powers[block_powers >= block_powers.mean() / 10].mean()
    return _OFFSET_DB + 10 * math.log10(power) if power > 0 else -math.inf


def measure_true_peak(audio: Audio) -> float:
    """Return the peak amplitude at 4x oversampling, which bounds the peak after resampling."""
    stream = soxr.ResampleStream(1, 4, audio.channel_count)
    peak, chunk_size = compute_sample_peak(audio.samples), 2**15
    for start in range(0, audio.frame_count, chunk_size):
        chunk = np.ascontiguousarray(audio.samples[start : start + chunk_size])
        is_last = start + chunk_size >= audio.frame_count
        peak = max(peak, compute_sample_peak(stream.resample_chunk(chunk, is_last)))
    return peak
