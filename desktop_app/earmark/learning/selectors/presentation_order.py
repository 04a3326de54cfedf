"""The order in which a trial's stimuli are presented."""

from collections.abc import Sequence

import numpy as np

from earmark.learning.fitting.observations import History
from earmark.learning.spaces.base import Key

_IMBALANCE_TOLERANCE = 3.0
"""Smaller position imbalances may remain: strict alternation would make the sides predictable."""


def counterbalance_order(
    keys: Sequence[Key], history: History, rng: np.random.Generator
) -> list[int]:
    """Return a permutation of `keys` that balances each stimulus's presentation positions.

    It does not depend on the scores, so the probable winner has no preferred side.
    """
    size = len(keys)
    counts = np.array(
        [[history.count_presentations(key, position) for key in keys] for position in range(size)]
    )
    cost = counts - counts.mean(axis=0) + _IMBALANCE_TOLERANCE / 2 * rng.random((size, size))
    order = [0] * size
    for _ in range(size):
        position, stimulus = divmod(int(cost.argmin()), size)
        order[position] = stimulus
        cost[position], cost[:, stimulus] = np.inf, np.inf
    return order
