"""Entropies of a sequence of states, in bits.

A sequence is an array of integers from 0, in which `GAP` stands for time that was not observed.
"""

import numpy as np
from numpy.typing import NDArray

lazy from earmark.analysis.sequences.automaton import match_with_automaton

States = NDArray[np.intp]

GAP = -1
# For longer sequences the compiled automaton is faster, even with loading.
_MAX_SEARCH_LENGTH = 20_000


def compute_entropy(states: States) -> float:
    """Return the entropy of the states' frequencies, which ignores their order."""
    probabilities = np.unique_counts(states[states != GAP]).counts / np.sum(states != GAP)
    return float(probabilities @ np.log2(1 / probabilities))


def estimate_entropy_rate(states: States) -> float:
    """Return the Lempel-Ziv estimate n log2(n) / sum(L), leaving gaps out of n and the sum."""
    is_observed = states != GAP
    count = int(is_observed.sum())
    return (
        float(count * np.log2(count) / compute_match_lengths(states)[is_observed].sum())
        if count
        else 0.0
    )


def compute_match_lengths(states: States) -> States:
    """Return L: 1 + the longest run from each position that occurs wholly before it."""
    gaps = states == GAP
    # Each gap becomes a state of its own, and so matches nothing.
    symbols = np.where(gaps, states.max(initial=0) + np.cumsum(gaps), states)
    if len(symbols) <= _MAX_SEARCH_LENGTH and symbols.max(initial=0) <= 0x10FFFF:
        return np.array(match_by_search("".join(map(chr, symbols.tolist()))), np.intp)
    return match_with_automaton(symbols)


def match_by_search(text: str) -> list[int]:
    """Find L by string search: quadratic, but the quickest way for a short sequence."""
    lengths = []
    end = 0
    for start in range(len(text)):
        end = max(end, start)
        while end < len(text) and text.find(text[start : end + 1], 0, start) >= 0:
            end += 1
        lengths.append(end - start + 1)
    return lengths


def compute_shared_information(first: States, second: States) -> float:
    """Return I(X; Y) / max(H(X), H(Y)) over the positions where both were observed."""
    both = (first != GAP) & (second != GAP)
    first, second = first[both], second[both]
    marginals = compute_entropy(first), compute_entropy(second)
    joint = compute_entropy(first * (second.max(initial=0) + 1) + second)
    return max(sum(marginals) - joint, 0) / max(marginals) if max(marginals) else 0.0
