from math import comb

import numpy as np
import pytest
from scipy.stats import binomtest

from earmark.session.discrimination import DiscriminationCounts, compute_proportion_correct


@pytest.mark.parametrize(
    ("correct_count", "trial_count"), [(0, 5), (5, 5), (9, 10), (12, 16), (520, 1000)]
)
def test_p_value_and_confidence_interval_are_exact(correct_count, trial_count):
    counts = DiscriminationCounts(correct_count, trial_count)
    outcome_count = sum(comb(trial_count, count) for count in range(correct_count, trial_count + 1))
    assert counts.p_value == pytest.approx(outcome_count / 2**trial_count)
    assert counts.confidence_interval == pytest.approx(
        binomtest(correct_count, trial_count).proportion_ci(), abs=1e-8
    )


@pytest.mark.parametrize("d_prime", [0.5, 1.0, 2.5])
def test_d_prime_is_recovered_from_simulated_listeners(d_prime):
    count = 400_000
    a, b, x = np.random.default_rng(0).normal([[0], [d_prime], [0]], size=(3, count))
    # ABX: which side of the midpoint X lies on, and which of A and B seemed the higher.
    abx = int(((b - a) * (d_prime / 2 - x) > 0).sum())
    two_interval = int((abs(a - x) < abs(b - x)).sum())
    assert DiscriminationCounts(abx, count).d_prime == pytest.approx(d_prime, abs=0.025)
    assert DiscriminationCounts(two_interval, count, "two_interval").d_prime == pytest.approx(
        d_prime, abs=0.025
    )


def test_d_prime_is_finite_at_chance_and_perfect_score():
    assert DiscriminationCounts(3, 10).d_prime == DiscriminationCounts(0, 0).d_prime == 0
    assert compute_proportion_correct(DiscriminationCounts(10, 10).d_prime, "abx") == pytest.approx(
        0.95
    )
    empty = DiscriminationCounts(0, 0)
    assert (empty.p_value, empty.confidence_interval) == (1, (0, 1))
