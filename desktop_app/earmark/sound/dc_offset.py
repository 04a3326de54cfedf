"""Detection and removal of DC offset, which a gain would otherwise amplify."""

import numpy as np

from earmark.sound.files import Audio, Samples

_MIN_OFFSET = 1e-4  # -80 dBFS
_MIN_SECONDS = 0.05  # anything shorter is a pulse
_BLOCK_COUNT = 16
_SEARCH_SIZE = 2**14  # frames


def remove_dc_offset(audio: Audio) -> float:
    """Subtract the DC offset in place, and return the largest of any channel (full scale 1).

    Leading and trailing digital silence stays 0.
    """
    samples = audio.samples[_count_leading_zeros(audio.samples) :]
    samples = samples[: len(samples) - _count_leading_zeros(samples[::-1])]
    if len(samples) < _MIN_SECONDS * audio.rate:
        return 0.0
    if (offsets := _estimate_offsets(samples)).any():
        samples -= offsets
    return float(np.abs(offsets).max())


def _count_leading_zeros(samples: Samples) -> int:
    """Return the number of frames before the first non-zero sample."""
    for start in range(0, len(samples), _SEARCH_SIZE):
        if (is_nonzero := samples[start : start + _SEARCH_SIZE] != 0).any():
            return start + int(is_nonzero.any(axis=1).argmax())
    return len(samples)


def _estimate_offsets(samples: Samples) -> Samples:
    """Return each channel's median block mean where the blocks agree on it, and otherwise 0.

    The overall mean would mistake a unipolar click, or part of a low-frequency cycle, for DC.
    """
    block_size = len(samples) // _BLOCK_COUNT
    window = np.hanning(block_size)
    blocks = samples[: block_size * _BLOCK_COUNT].reshape(_BLOCK_COUNT, block_size, -1)
    means = (window / window.sum()).astype(np.float32) @ blocks
    medians = np.median(means, axis=0)
    deviations = np.sort(np.abs(means - medians), axis=0)[_BLOCK_COUNT * 3 // 4]
    return np.where(np.abs(medians) > np.maximum(1.5 * deviations, _MIN_OFFSET), medians, 0)
