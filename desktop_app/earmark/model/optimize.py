"""BFGS with box constraints and a trust radius.

scipy.optimize's L-BFGS-B stops elsewhere, so it would change the trials of seeded sessions.
"""

from collections.abc import Callable

import numpy as np

from earmark.model.arrays import Floats

type Objective = Callable[[Floats], tuple[float, Floats]]

_MAX_CURVATURE_RATIO = 10.0


def maximize_objective(
    objective: Objective,
    start: Floats,
    low: Floats,
    high: Floats,
    *,
    scale: Floats,
    tolerance: float,
    max_evaluations: int,
) -> Floats:
    """Return x in [`low`, `high`] at which a step's predicted gain is below `tolerance`.

    `objective` returns its value and gradient; `scale` is each coordinate's approximate SD.
    """
    x, (value, gradient) = start, objective(start)
    inverse_hessian = np.diag(scale**2)
    radius, updated = 1.0, False
    for _ in range(max_evaluations - 1):
        free = ~(((x <= low) & (gradient < 0)) | ((x >= high) & (gradient > 0)))
        step = free * (inverse_hessian @ (free * gradient))
        if gradient @ step < 2 * tolerance or radius < 1e-3:
            break
        step = np.clip(x + step * min(1.0, radius / np.abs(step).max()), low, high) - x
        new_value, new_gradient = objective(x + step)
        change = gradient - new_gradient
        curvature = change @ step
        if curvature > 1e-10:
            if not updated:
                # With many responses the maximum is far sharper than `scale` implies.
                inverse_hessian *= min(
                    1.0,
                    float(_MAX_CURVATURE_RATIO * curvature / (change @ inverse_hessian @ change)),
                )
            projected, updated = inverse_hessian @ change, True
            half = (
                np.outer(step, step * (1 + change @ projected / curvature) / 2 - projected)
                / curvature
            )
            inverse_hessian += half + half.T
        elif np.isfinite(curvature):
            inverse_hessian = 2 * inverse_hessian
        if new_value > value - tolerance:
            x, value, gradient = x + step, new_value, new_gradient
            radius = min(2 * radius, 1.0)
        else:
            radius = float(np.abs(step).max()) / 2
    return x
