"""90% intervals cover the true scores of the simulated listener."""

import numpy as np
import pytest

from earmark import Items, Learner
from tests.learning.simulation import make_ids, make_listener, tell_random_trials


@pytest.mark.parametrize(
    ("kind", "size", "trial_count", "likelihood"),
    [("rating", 1, 40, None), ("rating", 1, 100, "warped"), ("ranking", 4, 5, None)],
)
def test_intervals_cover_true_scores(kind, size, trial_count, likelihood):
    is_covered = []
    for seed in range(12):
        truth = np.random.default_rng([seed, 1]).normal(0, 2.2, 20)
        learner = Learner(Items(make_ids(20)), answer=kind, likelihood=likelihood)
        tell_random_trials(learner, make_listener(truth, seed=seed), trial_count, kind, size)
        scores = learner.scores()
        is_covered.append(abs(scores.mean - truth + truth.mean()) < 1.645 * scores.sd)
    assert 0.82 < np.mean(is_covered) < 0.97
