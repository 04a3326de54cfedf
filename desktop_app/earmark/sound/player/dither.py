"""Quantization for 16-bit devices. PortAudio would truncate, and sound servers only round."""

import numpy as np

from earmark.sound.player.mixer import Block

INT16_SCALE = 32_768


def quantize_to_16_bit(block: Block, rng: np.random.Generator) -> None:
    """Round `block`, shape (frames, channels), in place to multiples of 1 / 32768.

    A channel that is already quantized passes unchanged, and so does digital silence. Any other
    gets triangular (TPDF) dither of ±1 LSB, which makes the error independent of the signal.
    """
    scaled = block * np.float64(INT16_SCALE)
    needs_dither = (scaled != np.rint(scaled)).any(axis=0)
    if needs_dither.any():
        scaled += rng.triangular(-1, 0, 1, scaled.shape) * (needs_dither & (scaled != 0))
    block[:] = np.rint(scaled).clip(-INT16_SCALE, INT16_SCALE - 1) / INT16_SCALE
