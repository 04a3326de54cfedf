"""The similarity matrix of odd-one-out triads."""

from itertools import combinations

import numpy as np
import pytest

from earmark.analysis.statistics.summaries import compute_similarity

POSITIONS = {"a": 0.0, "b": 1.0, "c": 2.6, "d": 5.0, "e": 9.0}


def make_row(triad):
    closest = min(combinations(triad, 2), key=lambda p: abs(POSITIONS[p[0]] - POSITIONS[p[1]]))
    return dict(zip("abc", triad, strict=True)) | {"odd": (set(triad) - set(closest)).pop()}


def get_similarity(rows, first, second):
    items, similarity = compute_similarity(rows)
    return similarity[items.index(first), items.index(second)]


def test_complete_design_gives_the_observed_proportions():
    rows = list(map(make_row, combinations(POSITIONS, 3)))
    for pair in combinations(POSITIONS, 2):
        kept = [row["odd"] not in pair for row in rows if {*pair} <= {row[pad] for pad in "abc"}]
        assert get_similarity(rows, *pair) == pytest.approx(np.mean(kept))


def test_oversampled_triad_does_not_bias_its_pairs():
    # b and c stay together against d and e but not against a: 2 of 3, and 6 of 29 as presented.
    rows = 3 * list(map(make_row, combinations(POSITIONS, 3))) + 20 * [make_row("abc")]
    assert get_similarity(rows, "b", "c") == pytest.approx(2 / 3, abs=0.15)
