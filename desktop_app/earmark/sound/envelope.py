"""The peak envelope of a waveform, for drawing."""

import numpy as np

from earmark.sound.files import Samples


def compute_peak_envelope(samples: Samples, columns: int = 600) -> tuple[float, ...]:
    """Return the peak magnitude over all channels in each of `columns` equal segments."""
    frame_count, channel_count = samples.shape
    starts = np.arange(columns) * frame_count // columns * channel_count
    interleaved = samples.ravel()
    peaks = np.maximum(
        np.maximum.reduceat(interleaved, starts), -np.minimum.reduceat(interleaved, starts)
    )
    return tuple(peaks.tolist())
