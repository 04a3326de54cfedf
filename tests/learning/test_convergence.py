"""`settled` claims an order only given evidence that the stimuli differ."""

import numpy as np
import pytest

from earmark import Items, Learner
from earmark.learning.selectors import convergence
from tests.learning.simulation import make_ids, make_listener, run_trials, tell_random_trials


def reaches_convergence(truth, kind, seed, trial_count):
    learner = Learner(Items(make_ids(len(truth))), answer=kind, seed=seed)
    listener = make_listener(truth, seed=seed)
    for _ in range(trial_count // 4):
        run_trials(learner, listener, 4, kind)
        if learner.settled() >= 0.8:
            return True
    return False


@pytest.mark.parametrize(("kind", "session_count"), [("choice", 8), ("degree", 3)])
def test_identical_stimuli_seldom_converge(kind, session_count):
    stops = [reaches_convergence(np.zeros(4), kind, seed, 28) for seed in range(session_count)]
    assert sum(stops) <= 1


def test_slider_gets_difference_tests_only_on_request(monkeypatch):
    monkeypatch.setattr(convergence, "compute_evidence_limit", lambda _: 0.5)
    monkeypatch.setattr(convergence, "_TEST_TRIAL_RATE", 1)
    gaps = []
    for tests_difference in (False, True):
        learner = Learner(Items(make_ids(8)), answer="degree", tests_difference=tests_difference)
        tell_random_trials(learner, make_listener(np.arange(8.0)), 32, "degree")
        gaps.append(np.ptp([make_ids(8).index(item) for item in learner.ask()]))
    assert gaps[0] <= 2 < gaps[1]


@pytest.mark.parametrize(("item_count", "trial_count"), [(4, 28), (20, 100)])
def test_different_stimuli_converge(item_count, trial_count):
    assert reaches_convergence(np.linspace(-2.6, 2.6, item_count), "choice", 0, trial_count)
