"""Vectorised multi-start gradient ascent in a `Box`."""

from collections.abc import Callable

import numpy as np

from earmark.learning.spaces.box import Box
from earmark.model.arrays import Floats

type BatchObjective = Callable[[Floats], Floats]
"""Maps points (starts, probes, parameters) to values (starts, probes); each start may differ."""

_FINITE_DIFFERENCE_STEP = 1e-4
_FIRST_STEP_LENGTH, _MAX_STEP_LENGTH = 0.25, 0.7


def _broadcast_objective(objective: Callable[[Floats], Floats]) -> BatchObjective:
    return lambda points: objective(points.reshape(-1, points.shape[2])).reshape(points.shape[:2])


def run_gradient_ascent(
    box: Box, objectives: BatchObjective, starts: Floats, step_count: int
) -> Floats:
    """Return the best point reached from each of `starts`, snapped to the box's grid.

    The step length is that of Barzilai and Borwein (1988), which needs no line search.
    """
    probes = np.vstack(
        [np.zeros(starts.shape[1]), _FINITE_DIFFERENCE_STEP * np.eye(starts.shape[1])]
    )
    current, best_points, best_values = starts, starts.copy(), np.full(len(starts), -np.inf)
    last_step = last_gradient = np.zeros_like(starts)
    for iteration in range(step_count + 1):
        values = objectives(current[:, None] + (probes if iteration < step_count else probes[:1]))
        improved = values[:, 0] > best_values
        best_points[improved], best_values[improved] = current[improved], values[improved, 0]
        if iteration == step_count:
            break
        gradient = (values[:, 1:] - values[:, :1]) / _FINITE_DIFFERENCE_STEP
        projected = np.where((np.abs(current) >= 1) & (gradient * current > 0), 0, gradient)
        max_rate = (_MAX_STEP_LENGTH if iteration else _FIRST_STEP_LENGTH) / (
            np.linalg.norm(projected, axis=1) + 1e-100
        )
        curvature = ((last_gradient - gradient) * last_step).sum(axis=1)
        rate = np.divide(
            (last_step**2).sum(axis=1), curvature, out=max_rate.copy(), where=curvature > 1e-100
        )
        updated = np.clip(current + np.minimum(rate, max_rate)[:, None] * projected, -1, 1)
        current, last_step, last_gradient = updated, updated - current, gradient
    return box.snap_points(best_points)


def _search_grid_neighbours(box: Box, objectives: BatchObjective, starts: Floats) -> Floats:
    """Move to the best grid neighbour until none is better: snapping can miss the maximum."""
    current = starts
    for _ in range(2 * len(box.names)):
        neighbours = box.find_neighbours(current)
        if neighbours.shape[1] == 1 or not (move := objectives(neighbours).argmax(axis=1)).any():
            break
        current = neighbours[np.arange(len(current)), move]
    return current


def find_local_maxima(
    box: Box, objective: Callable[[Floats], Floats], candidates: Floats, step_count: int
) -> Floats:
    """Return the local maxima of `objective` reached from the six best `candidates`, best first."""
    objectives = _broadcast_objective(objective)
    starts = candidates[np.argsort(-objective(candidates), kind="stable")[:6]]
    maxima = _search_grid_neighbours(
        box, objectives, run_gradient_ascent(box, objectives, starts, step_count)
    )
    return maxima[np.argsort(-objective(maxima), kind="stable")]
