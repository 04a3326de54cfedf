"""Bounds on predictability: Fano's upper bound and a first-order Markov lower bound."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from earmark.analysis.sequences.entropy import GAP, States, compute_entropy, estimate_entropy_rate

_SPLITS = 9
_THREADS = 3
_MIN_PARALLEL_LENGTH = 100_000  # states


@dataclass(frozen=True, kw_only=True)
class Predictability:
    """Entropies are in bits per symbol; bounds are proportions of symbols predicted correctly."""

    length: int
    gap_count: int
    state_count: int
    entropy_rate: float
    entropy_unordered: float
    entropy_random: float
    predictive_information: float
    upper_bound: float
    upper_bound_unordered: float
    upper_bound_random: float
    markov: float | None  # None for a sequence too short to split
    upper_bound_training: float | None  # on the training two thirds of `markov`


def compute_predictability(states: States) -> Predictability:
    observed = states[states != GAP]
    state_count = max(len(np.unique(observed)), 1)
    rate, unordered = estimate_entropy_rate(states), compute_entropy(states)
    with ThreadPoolExecutor(_THREADS) as threads:
        run = threads.map if len(states) > _MIN_PARALLEL_LENGTH else map
        splits = list(
            run(partial(_evaluate_split, states), range(_SPLITS * (len(observed) >= _SPLITS)))
        )
    markov, bound = np.mean(splits, axis=0).tolist() if splits else (None, None)
    return Predictability(
        length=len(observed),
        gap_count=int(np.sum(np.diff(states == GAP, prepend=False) & (states == GAP))),
        state_count=state_count,
        entropy_rate=rate,
        entropy_unordered=unordered,
        entropy_random=math.log2(state_count),
        predictive_information=unordered - rate,
        upper_bound=compute_fano_bound(rate, state_count),
        upper_bound_unordered=compute_fano_bound(unordered, state_count),
        upper_bound_random=1 / state_count,
        markov=markov,
        upper_bound_training=bound,
    )


def compute_fano_bound(entropy_bits: float, state_count: int) -> float:
    """Solve entropy_bits = h(P) + (1 - P) log2(state_count - 1) for P by bisection."""
    if state_count == 1 or entropy_bits <= 0:
        return 1.0
    if entropy_bits >= math.log2(state_count):
        return 1 / state_count
    low, high = 1 / state_count, 1.0
    while high - low > 1e-9:
        accuracy = (low + high) / 2
        max_entropy = -accuracy * math.log2(accuracy) - (1 - accuracy) * math.log2(
            (1 - accuracy) / (state_count - 1)
        )
        low, high = (accuracy, high) if max_entropy > entropy_bits else (low, accuracy)
    return (low + high) / 2


def count_transitions(states: States) -> tuple[States, States, States]:
    """Return the source, target and count of each distinct transition, excluding gaps."""
    size = int(states.max(initial=0)) + 1
    observed = (states[:-1] != GAP) & (states[1:] != GAP)
    steps, counts = np.unique_counts((states[:-1] * size + states[1:])[observed])
    return steps // size, steps % size, counts


def _evaluate_split(states: States, split: int) -> tuple[float, float]:
    """Return a first-order predictor's accuracy on one third, and Fano's bound on the rest."""
    is_observed = states != GAP
    fold = np.maximum(np.cumsum(is_observed) - 1, 0) * _SPLITS // is_observed.sum()
    is_test = (fold - split) % _SPLITS < _SPLITS // 3
    training = np.where(is_test, GAP, states)
    training = training[(training != GAP) | (np.roll(training, 1) != GAP)]
    frequency = np.bincount(training[training != GAP], minlength=states.max() + 1)
    # The last entry is for GAP, which like an unseen state predicts the most frequent state.
    successor = np.full(len(frequency) + 1, frequency.argmax())
    before, after, counts = count_transitions(training)
    order = np.lexsort((-frequency[after], -counts))
    known_states, first = np.unique(before[order], return_index=True)
    successor[known_states] = after[order][first]
    is_correct = successor[np.concatenate([[GAP], states[:-1]])] == states
    bound = compute_fano_bound(estimate_entropy_rate(training), int(np.count_nonzero(frequency)))
    return float(is_correct[is_test & is_observed].mean()), bound
