"""The trial selector for each `SelectorName`."""

from collections.abc import Callable

from earmark.learning.names import SelectorName
from earmark.learning.selectors import (
    group,
    improvement,
    information,
    nonadaptive,
    optimum,
    ranking,
    retrieve,
    triplets,
)
from earmark.learning.selectors.context import SelectionContext
from earmark.model.arrays import Floats

type Selector = Callable[[SelectionContext], Floats]
"""Returns `context.trial_size` distinct points of one programme, in any order."""

SELECTORS: dict[SelectorName, Selector] = {
    "random": nonadaptive.select_randomly,
    "all_pairs": nonadaptive.select_all_pairs,
    "entropy": information.select_by_entropy,
    "response_entropy": information.select_by_response_entropy,
    "bald": information.select_by_bald,
    "ranking": ranking.select_for_ranking,
    "weighted": ranking.select_by_weighted_sampling,
    "group": group.select_for_group,
    "embedding": triplets.select_triplet,
    "retrieve": retrieve.select_for_retrieval,
    "optimum": optimum.select_for_optimum,
    "thompson": improvement.select_by_thompson_sampling,
    "ei": improvement.select_by_ei,
    "ei_uncorrelated": improvement.select_by_uncorrelated_ei,
    "poi": improvement.select_by_poi,
    "ucb": improvement.select_by_ucb,
}

ADDITIVE_SELECTORS: frozenset[SelectorName] = frozenset({"ranking", "group", "weighted", "bald"})
"""The selectors whose acquisition values have one unit, and are summed over questions."""
