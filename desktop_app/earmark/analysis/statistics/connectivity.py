"""Detection of distances that the comparisons do not identify."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from earmark.analysis.data.answers import Question
from earmark.analysis.wording import format_list
from earmark.model.arrays import Ints
from earmark.model.blocks import ContrastBlock
from earmark.model.group.terms import LikelihoodTerm, list_order_constraints


def check_connectivity(
    question: Question, terms: list[LikelihoodTerm]
) -> tuple[list[str], Ints | None]:
    """Return notes on distances that only the prior determines, and the component labels.

    The labels are None if the comparison graph is connected.
    """
    losers, winners = np.concatenate([_get_comparison_edges(term) for term in terms], axis=1)
    item_count = len(question.items)
    graph = sparse.csr_array((np.ones(len(losers)), (losers, winners)), (item_count, item_count))
    strong_count, strong_labels = connected_components(graph, connection="strong")
    if strong_count == 1:
        return [], None
    names = np.array(question.items, dtype=object)
    group_count, group_labels = connected_components(graph, connection="weak")
    notes = []
    if group_count > 1:
        examples = [
            f"({format_list(names[group_labels == label], 4)})"
            for label in range(min(group_count, 4))
        ]
        notes.append(
            f"The items fall into {group_count} unconnected groups that were never compared with "
            f"each other: {', '.join(examples)}{', …' * (group_count > 4)}. Scores are "
            "comparable, and are tested, only within a group."
        )
    is_crossing = strong_labels[losers] != strong_labels[winners]
    lost, won = (
        np.isin(strong_labels, strong_labels[side[is_crossing]]) for side in (losers, winners)
    )
    for mask, outcome in ((won & ~lost, "lost to"), (lost & ~won, "won against")):
        # Report only the smaller side of a separation.
        if 0 < mask.sum() <= item_count / 2:
            notes.append(
                f"Unanimous: {format_list(names[mask], 6)} never "
                f"{outcome} any other item. The prior "
                "determines that difference, so only its CI's inner bound is reliable."
            )
    return notes, group_labels if group_count > 1 else None


def _get_comparison_edges(term: LikelihoodTerm) -> Ints:
    """Return edges of shape (2, n), from each item to one that beat or tied it in an answer."""
    block = term.block
    if isinstance(block, ContrastBlock):
        if not block.family.parameters:
            return block.index.T
        # A response inside the scale's limits bounds the difference on both sides.
        outcomes, _ = block.family.make_likelihood({}).get_outcomes()
        above_minimum, below_maximum = block.y > outcomes[0], block.y < outcomes[-1]
        return np.concatenate(
            [block.index[above_minimum].T, block.index[below_maximum].T[::-1]], axis=1
        )
    return np.array([block.index[:, columns].ravel() for columns in list_order_constraints(block)])
