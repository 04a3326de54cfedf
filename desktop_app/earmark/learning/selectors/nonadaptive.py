"""Selectors that do not use the model: random trials, and all pairs."""

from itertools import permutations

import numpy as np

from earmark.learning.selectors.context import SelectionContext
from earmark.learning.selectors.shortlist import (
    get_eligible_points,
    is_in_last_trial,
    select_comparison,
)
from earmark.model.arrays import Floats

_MAX_ATTEMPTS = 50
_MAX_POINTS = 2000
"""Above two million pairs, a random subset of the candidates is used."""


def select_randomly(context: SelectionContext) -> Floats:
    """Select a trial uniformly at random, excluding an immediate repeat."""
    points, rng = get_eligible_points(context), context.rng
    programme = context.space.get_programme_codes(points)
    for _ in range(_MAX_ATTEMPTS):
        (members,) = (programme == rng.choice(programme)).nonzero()
        trial: Floats = points[rng.choice(members, context.trial_size, replace=False)]
        if not is_in_last_trial(context, trial).all():
            break
    return trial


def select_all_pairs(context: SelectionContext) -> Floats:
    """Select every pair (or single stimulus) once in random order, then repeat."""
    points, space = get_eligible_points(context), context.space
    if len(points) > max(_MAX_POINTS, context.trial_size):
        order = np.lexsort((context.rng.random(len(points)), _draw_programme_keys(context, points)))
        points = points[order[: max(_MAX_POINTS, context.trial_size)]]
    indices = {key: index for index, key in enumerate(space.get_point_keys(points))}
    counts = np.zeros((len(points), len(points)) if context.paired else len(points))
    for record in context.history.records:
        present = [indices[key] for key in record.trial if key in indices]
        for cell in permutations(present, counts.ndim):
            counts[cell] += 1
    if context.paired:
        return points.take(select_comparison(context, points, -counts), axis=0)
    cost = counts + 0.5 * is_in_last_trial(context, points) + 0.4 * context.rng.random(len(points))
    order, programme = np.argsort(cost), space.get_programme_codes(points)
    trial: Floats = points[order[programme[order] == programme[order[0]]][: context.trial_size]]
    return trial


def _draw_programme_keys(context: SelectionContext, points: Floats) -> Floats:
    programme = context.space.get_programme_codes(points)
    return context.rng.random(int(programme.max()) + 1)[programme]
