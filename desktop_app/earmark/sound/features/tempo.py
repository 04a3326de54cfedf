"""Beat period estimation from an onset envelope with one value per frame."""

import numpy as np

from earmark.sound.features.frames import FRAME_RATE
from earmark.sound.filters import Floats

_PRIOR_BPM, _MIN_BPM, _MAX_BPM = 120, 40, 240

LAGS = np.arange(round(FRAME_RATE * 60 / _MAX_BPM), round(FRAME_RATE * 60 / _MIN_BPM))
"""The candidate beat periods, in frames."""

# Resolves octave ambiguity: listeners tap the metrical level nearest 120 BPM.
_TEMPO_PRIOR = np.exp(-(np.log2(60 * FRAME_RATE / LAGS / _PRIOR_BPM) ** 2) / 2)


def compute_autocorrelation(envelope: Floats) -> Floats:
    """Return the autocorrelation at every lag from 0 to the last of `LAGS`."""
    return np.correlate(np.pad(envelope, (0, LAGS[-1])), envelope)


def estimate_beat_period(strengths: Floats) -> int:
    """Return the most probable period in frames, given the periodicity at each of `LAGS`."""
    return int(LAGS[np.argmax((np.maximum(strengths, 0) + 1e-6) * _TEMPO_PRIOR)])
