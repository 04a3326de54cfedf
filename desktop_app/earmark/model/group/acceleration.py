"""Anderson acceleration of a fixed-point iteration (Walker and Ni, 2011)."""

from collections import deque

import numpy as np

from earmark.model.arrays import Floats

_MEMORY = 6
_MAX_EXTRAPOLATION = 0.5  # in any coordinate, beyond the plain update
_RESTART_RATIO = 2.0  # of successive residuals' norms


class AndersonAccelerator:
    def __init__(self) -> None:
        self._outputs: deque[Floats] = deque(maxlen=_MEMORY)
        self._residuals: deque[Floats] = deque(maxlen=_MEMORY)

    def extrapolate_state(self, state: Floats, output: Floats) -> Floats:
        """Return the next state, given that one iteration maps `state` to `output`."""
        residual = output - state
        if self._residuals and (
            np.linalg.norm(residual) > _RESTART_RATIO * np.linalg.norm(self._residuals[-1])
        ):
            self._outputs.clear()
            self._residuals.clear()
        self._outputs.append(output)
        self._residuals.append(residual)
        changes = np.diff(self._residuals, axis=0)
        weights = np.linalg.lstsq(changes @ changes.T, changes @ residual, rcond=1e-8)[0]
        jump = weights @ np.diff(self._outputs, axis=0)
        return output - jump / max(float(np.abs(jump).max()) / _MAX_EXTRAPOLATION, 1.0)
