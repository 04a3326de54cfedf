"""The low-pass anchors of MUSHRA, following ITU-R BS.1534-3."""

import math

import numpy as np

from earmark.errors import EarmarkError
from earmark.sound.convolution import ImpulseResponse
from earmark.sound.files import Audio, Samples

LOW_ANCHOR_HZ, MID_ANCHOR_HZ = 3500, 7000

# The mask requires 25 dB of attenuation at 8/7 of the cutoff and 50 dB at 9/7; ripple is 0.1 dB.
_STOP_RATIO, _STOP_DB = 8 / 7, 60


def make_anchor(audio: Audio, cutoff_hz: int) -> Audio:
    """Apply a zero-phase low-pass filter, so that the result is time-aligned with `audio`."""
    stop_hz = cutoff_hz * _STOP_RATIO
    if stop_hz > audio.rate / 2:
        raise EarmarkError(
            f"An anchor at {cutoff_hz} Hz needs audio sampled at {2 * stop_hz:.0f} Hz or more, "
            f"not {audio.rate} Hz. Remove this anchor."
        )
    taps = _build_low_pass_taps(cutoff_hz / audio.rate, stop_hz / audio.rate)
    response = ImpulseResponse(taps[:, None], audio.rate, lead_size=len(taps) // 2)
    return Audio(response.convolve_samples(audio.samples)[: audio.frame_count], audio.rate)


def _build_low_pass_taps(pass_edge: float, stop_edge: float) -> Samples:
    """Return an odd number of taps by Kaiser's formulas. Band edges are in cycles per sample."""
    half_size = math.ceil((_STOP_DB - 7.95) / (2.285 * 2 * math.pi * (stop_edge - pass_edge)) / 2)
    window = np.kaiser(2 * half_size + 1, 0.1102 * (_STOP_DB - 8.7))
    taps = window * np.sinc((pass_edge + stop_edge) * np.arange(-half_size, half_size + 1))
    return np.asarray(taps / taps.sum(), np.float32)
