"""Beat tracking by dynamic programming (Ellis, 2007).

librosa has the same method, but its first use compiles for about half a minute.
"""

import numpy as np
from numba import njit

from earmark.model.arrays import Floats, Ints
from earmark.sound.features.tempo import LAGS, compute_autocorrelation, estimate_beat_period

_TIGHTNESS = 100.0


def track_beats(onsets: Floats) -> Ints:
    """Return the beats' frame indices in an onset envelope; evenly spaced if it has no pulse."""
    centred = (onsets - onsets.mean()) / (onsets.std() or 1.0)
    # Without smoothing, a non-integer period would score lower than its double.
    period = estimate_beat_period(compute_autocorrelation(np.convolve(centred, (1, 2, 1)))[LAGS])
    window = np.exp(-0.5 * (np.arange(-period, period + 1) * 32 / period) ** 2)
    scores, previous = _find_best_paths(np.convolve(centred, window)[period:-period], period)
    last = max(len(scores) - period, 0)
    beats = [last + int(scores[last:].argmax())]
    while previous[beats[-1]] >= 0:
        beats.append(previous[beats[-1]])
    return np.array(beats[::-1], np.intp)


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _find_best_paths(strengths: Floats, period: int) -> tuple[Floats, Ints]:
    """Return, per frame, the score of the best beat sequence ending there and its previous beat."""
    scores, previous = strengths.copy(), np.full(len(strengths), -1, np.intp)
    costs = _TIGHTNESS * np.log(np.arange(1, 2 * period + 1) / period) ** 2
    for frame in range(len(scores)):
        best = 0.0 if frame < period else -np.inf
        for gap in range(period // 2, min(2 * period, frame) + 1):
            score = scores[frame - gap] - costs[gap - 1]
            if score > best:
                best = score
                previous[frame] = frame - gap
        scores[frame] += best
    return scores, previous
