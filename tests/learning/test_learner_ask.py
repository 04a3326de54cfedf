"""Trial selection and presentation order."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from earmark import Items, Learner
from earmark.learning.selectors.information import compute_mutual_information
from earmark.model.likelihoods.continuous import Normal
from earmark.model.likelihoods.discrete import Probit
from tests.learning.simulation import (
    compute_correlation,
    make_ids,
    make_listener,
    run_trials,
    tell_random_trials,
)

SELECTORS = ["random", "all_pairs", "entropy", "response_entropy", "bald", "ranking", "weighted"]


def make_factorial_items(conditions, programmes):
    count = conditions * programmes
    indices = np.arange(count)
    return Items(make_ids(count), conditions=indices % conditions, programmes=indices // conditions)


@pytest.mark.parametrize("selector", SELECTORS)
@pytest.mark.parametrize("item_count", [3, 9])
def test_ask_never_repeats_pair_consecutively(selector, item_count):
    learner = Learner(Items(make_ids(item_count)), selector=selector)
    trials = run_trials(learner, make_listener(np.arange(item_count) ** 2), 25)
    assert all(len(set(trial)) == 2 for trial in trials)
    assert all(set(a) != set(b) for a, b in pairwise(trials))


@pytest.mark.parametrize("selector", SELECTORS)
@pytest.mark.parametrize(
    ("kind", "size"), [("choice", 2), ("ranking", 3), ("label", 1), ("label", 3)]
)
def test_trial_stays_within_one_programme(selector, kind, size):
    # The last two programmes are too small for some trials.
    programmes = list("aaaabbbccd")
    learner = Learner(Items(make_ids(10), programmes=programmes), answer=kind, selector=selector)
    for trial in run_trials(learner, make_listener(np.arange(10) % 3), 8, kind, size):
        assert len(set(trial)) == size
        assert len({programmes[make_ids(10).index(item)] for item in trial}) == 1


def test_two_item_space_repeats_pair_with_balanced_sides():
    learner = Learner(Items(make_ids(2)))
    first_position_counts = Counter(
        trial[0] for trial in run_trials(learner, make_listener([1, -1]), 30)
    )
    assert abs(first_position_counts["item 0"] - 15) <= 2
    assert learner.best() == "item 0"
    assert learner.settled() > 0.99


def test_sides_are_balanced_and_independent_of_scores():
    truth = np.linspace(-2, 2, 10)
    listener = make_listener(truth)
    trials = run_trials(Learner(Items(make_ids(10))), listener, 240)
    first, second = (Counter(side) for side in zip(*trials, strict=True))
    assert max(abs(first[item] - second[item]) for item in make_ids(10)) <= 4
    better_first = np.mean([listener.score(a) > listener.score(b) for a, b in trials])
    assert better_first == pytest.approx(0.5, abs=0.07)


def test_ask_depends_on_seed_and_is_idempotent():
    assert len({Learner(Items(make_ids(20)), seed=seed).ask() for seed in range(10)}) > 7
    learner = Learner(Items(make_ids(20)))
    run_trials(learner, make_listener(np.arange(20)), 5)
    assert learner.ask() == learner.ask()


def test_all_pairs_exhausts_pairs_before_repeating():
    trials = run_trials(
        Learner(Items(make_ids(6)), selector="all_pairs"), make_listener(np.zeros(6)), 30
    )
    assert len({frozenset(trial) for trial in trials[:15]}) == 15
    assert set(Counter(map(frozenset, trials)).values()) == {2}


@pytest.mark.parametrize("selector", SELECTORS)
def test_among_restricts_candidates(selector):
    learner = Learner(Items(make_ids(20)), answer="label", selector=selector)
    candidates = make_ids(20)[5:12]
    assert len(set(learner.ask(6, among=candidates)) & set(candidates)) == 6
    assert set(learner.ask(7, among=set(candidates))) == set(candidates)


def test_mutual_information_matches_closed_forms():
    mean, variance = np.array([0.5]), np.array([1.0])
    assert compute_mutual_information(Probit(1.0), mean, variance) == pytest.approx(
        0.26491, abs=1e-4
    )
    assert compute_mutual_information(Normal(0.05), mean, 3 * variance) == pytest.approx(
        1.0, abs=0.01
    )


def test_default_selector_prefers_uncertain_pair():
    learner = Learner(Items(["far above", "near", "nearer", "far below"]))
    for _ in range(8):
        for other in ("near", "nearer"):
            learner.tell(("far above", other), 0)
            learner.tell(("far below", other), 1)
    assert set(learner.ask()) == {"near", "nearer"}


def test_unobserved_programme_is_predicted_from_other_programmes():
    space, truth = make_factorial_items(4, 3), np.tile([-2.0, -0.7, 0.7, 2.0], 3)
    learner, listener = Learner(space), make_listener(truth)
    for turn in range(60):
        trial = learner.ask(among=space.ids[4 * (turn % 2) :][:4])
        learner.tell(trial, listener.answer(trial))
    assert compute_correlation(learner.scores().mean[8:], truth[8:]) > 0.9
    assert learner.report()["shares"]["condition"] > 0.6


@pytest.mark.parametrize("space", [Items(make_ids(300)), make_factorial_items(10, 30)])
def test_selection_covers_large_item_sets(space):
    truth = np.random.default_rng(0).normal(0, 1.5, 300)
    trials = run_trials(Learner(space), make_listener(truth), 60)
    assert len({item for trial in trials for item in trial}) > 100


def test_settled_is_calibrated():
    predicted_accuracy, actual_accuracy = [], []
    for seed in range(30):
        truth = np.random.default_rng(seed).normal(0, 1.5, 10)
        learner = Learner(Items(make_ids(10)))
        assert learner.settled() == pytest.approx(0.5)
        tell_random_trials(learner, make_listener(truth, seed=100 + seed), 50)
        mean, upper = learner.scores().mean, np.triu_indices(10, 1)
        predicted_accuracy.append(learner.settled())
        actual_accuracy.append(np.mean(((mean[:, None] > mean) == (truth[:, None] > truth))[upper]))
    assert np.mean(predicted_accuracy) == pytest.approx(np.mean(actual_accuracy), abs=0.03)
