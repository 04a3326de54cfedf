import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.analysis.sequences.automaton import match_with_automaton
from earmark.analysis.sequences.bounds import (
    compute_fano_bound,
    compute_predictability,
    count_transitions,
)
from earmark.analysis.sequences.entropy import (
    GAP,
    compute_match_lengths,
    compute_shared_information,
    estimate_entropy_rate,
)


def test_entropy_rate_and_fano_bound_match_worked_examples():
    assert compute_match_lengths(np.array([0, 1] * 4)).tolist() == [1, 1, 3, 3, 5, 4, 3, 2]
    assert estimate_entropy_rate(np.array([0, 1] * 4)) == pytest.approx(1.09091, abs=1e-5)
    assert compute_fano_bound(1, 10) == pytest.approx(0.86482, abs=1e-5)
    assert (compute_fano_bound(5, 4), compute_fano_bound(0.3, 1)) == (0.25, 1)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=60))
def test_both_match_length_algorithms_follow_definition(symbols):
    text = "".join(map(str, symbols))
    expected = [
        1 + max(n for n in range(len(text) - i + 1) if text[i : i + n] in text[:i])
        for i in range(len(text))
    ]
    assert compute_match_lengths(np.array(symbols)).tolist() == expected
    assert match_with_automaton(np.array(symbols)).tolist() == expected


def test_gaps_are_excluded_from_matches_and_counts():
    states = np.array([0, 1, GAP, 0, 1, GAP, 0, 1])
    assert compute_match_lengths(states)[states != GAP].tolist() == [1, 1, 3, 2, 3, 2]
    assert estimate_entropy_rate(states) == pytest.approx(6 * np.log2(6) / 12)
    assert [part.tolist() for part in count_transitions(states)] == [[0], [1], [3]]
    result = compute_predictability(states)
    assert (result.length, result.gap_count) == (6, 2)


def test_shared_information_is_normalised_by_larger_entropy():
    states = np.arange(400) % 4
    assert compute_shared_information(states, states // 2) == pytest.approx(0.5)
    assert compute_shared_information(states // 2, states % 2) == pytest.approx(0)
