from itertools import permutations

import numpy as np
import pytest

from earmark.analysis.data.answers import Rankings


@pytest.mark.parametrize("rank_count", [1, 3])
def test_disjoint_pairs_follow_luce_choice_rule(rank_count):
    weights = np.array([6.0, 3, 1])
    order = np.argsort(-np.log(weights) - np.random.default_rng(4).gumbel(size=(9000, 3)))
    zeros = np.zeros(len(order), int)
    order = np.column_stack([order, zeros - 1])
    pairs = Rankings(subject=zeros, programme=zeros, order=order, rank_counts=zeros + rank_count)
    pairs = pairs.sample_disjoint_pairs()
    for a, b in permutations(range(3), 2):
        chose_b = pairs.second_preference[(pairs.first == a) & (pairs.second == b)]
        assert chose_b.mean() == pytest.approx(weights[b] / (weights[a] + weights[b]), abs=0.05)
