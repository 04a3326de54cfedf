"""The learner recovers the true scores, on one scale, from every answer kind."""

import json
import math

import numpy as np
import pytest
from scipy.stats import norm

from earmark import Items, Learner
from tests.learning.simulation import (
    compute_correlation,
    make_ids,
    make_listener,
    run_trials,
    tell_random_trials,
)

TRUTH = np.linspace(-2, 2, 8)
IDS = make_ids(8)


@pytest.mark.parametrize(
    ("kind", "size", "response_options", "options"),
    [
        ("choice", 2, {}, {}),
        ("choice", 2, {}, {"likelihood": "logit"}),
        ("choice", 2, {}, {"inference": "laplace"}),
        ("choice", 2, {"ties": True}, {}),
        ("choice", 2, {"ties": True}, {"likelihood": "logit"}),
        ("choice", 4, {}, {}),
        ("degree", 2, {}, {}),
        ("degree", 2, {}, {"inference": "laplace"}),
        ("best_worst", 4, {}, {}),
        ("graded", 2, {"categories": 7}, {"categories": 7}),
        ("graded", 2, {"categories": 4}, {"categories": 4}),
        ("ranking", 4, {}, {}),
        ("category", 1, {"categories": 5}, {"categories": 5}),
        ("label", 2, {}, {}),
        ("label", 2, {}, {"likelihood": "logit"}),
        *(
            ("rating", 1, {}, {"likelihood": name})
            for name in ("beta", "warped", "truncated", "normal", "student")
        ),
    ],
)
def test_random_trials_recover_true_scores(kind, size, response_options, options):
    learner = Learner(Items(IDS), answer=kind, **options)
    listener = make_listener(TRUTH, precision=10 if kind == "rating" else None)
    tell_random_trials(learner, listener, 700, kind, size, **response_options)
    mean = learner.scores().mean
    assert compute_correlation(mean, TRUTH) > 0.97
    # The listener's noise is Normal, which the logistic likelihoods only approximate.
    assert mean @ TRUTH / (TRUTH @ TRUTH) == pytest.approx(1, abs=0.35)


@pytest.mark.parametrize(
    "kind", ["choice", "degree", "graded", "ranking", "rating", "category", "label"]
)
def test_adaptive_trials_recover_true_order(kind):
    learner = Learner(Items(IDS), answer=kind, categories=5)
    run_trials(learner, make_listener(2 * TRUTH), 40, kind, categories=5)
    assert compute_correlation(learner.scores().mean, TRUTH) > 0.8
    assert learner.best() in IDS[4:]
    json.dumps([learner.report(), learner.summary(), learner.state()], allow_nan=False)


def test_mixed_answer_kinds_update_one_model():
    learner = Learner(Items(["a", "b", "c", "d", "e"]))
    for _ in range(5):
        learner.tell(("a", "b"), 0)
        learner.tell(("c", "b"), 0.9, answer="degree")
        learner.tell(("c", "d"), [0.7, 0.3], answer="rating")
        learner.tell(("e", "d", "a"), [2, 1], answer="ranking")
    assert (np.diff(learner.scores().mean) < 0).all()


@pytest.mark.parametrize("deflection", [0.05, 0.25, 0.5])
@pytest.mark.parametrize("is_proportional", [True, False])
def test_slider_scale_is_anchored_by_the_sides_chosen(deflection, is_proportional):
    rng, truth = np.random.default_rng(0), np.array([0, 1.0, 2.0, 3.15])
    learner = Learner(Items(range(4)), answer="degree")
    for _ in range(300):
        pair = rng.choice(4, 2, replace=False)
        percept = np.diff(truth[pair] + rng.normal(size=2)).item()
        size = abs(percept) / 2 if is_proportional else 1
        learner.tell(pair, np.clip(0.5 + np.sign(percept) * deflection * size, 0, 1))
    assert np.ptp(learner.scores().mean) == pytest.approx(3.15, rel=0.2)


def test_neutral_score_is_at_the_middle_of_the_rating_scale():
    learner = Learner(Items(list("abc")))
    learner.tell(list("abc"), [0.5, 0.7, 0.9], answer="rating", weight=20)
    assert learner.report()["neutral_score"] == pytest.approx(learner.scores().mean[0], abs=0.15)


def test_report_separates_bias_and_lapses_from_scores():
    learner = Learner(Items(IDS), answer="degree", likelihood="beta")
    tell_random_trials(
        learner, make_listener(TRUTH, precision=25, lapse=0.1, bias=0.6), 1200, "degree"
    )
    report = learner.report()
    assert report["side_bias"] == pytest.approx(0.6, abs=0.08)
    assert report["lapse_rate"] == pytest.approx(0.1, abs=0.04)
    assert report["slider_precision"] == pytest.approx(25, rel=0.2)
    assert report["spread"] == pytest.approx(TRUTH.std(), rel=0.1)
    assert learner.scores().mean == pytest.approx(TRUTH, abs=0.15)
    expected = norm.cdf((TRUTH[5] - TRUTH[4]) / math.sqrt(2))
    assert learner.probability(IDS[5], IDS[4]) == pytest.approx(expected, abs=0.05)
    assert learner.probability(IDS[5], IDS[4]) + learner.probability(
        IDS[4], IDS[5]
    ) == pytest.approx(1)


def test_chance_corrects_labels_for_guessing():
    rng, ids = np.random.default_rng(0), ["inaudible", "threshold", "clear"]
    learner = Learner(Items(ids), answer="label", chance=0.5)
    for _ in range(300):
        learner.tell(ids, rng.random(3) < [0.5, 0.75, 0.97])
    # With chance=0, these rates would give scores 0.67 and 1.2 apart.
    assert (np.diff(learner.scores().mean) > [1.0, 1.3]).all()


def test_score_increases_with_answer_weight():
    winner_scores = []
    for weight in (0.3, 1, 3):
        learner = Learner(Items(IDS))
        learner.tell(IDS[:2], 0, weight=weight)
        winner_scores.append(learner.scores().mean[0])
    assert 0 < winner_scores[0] < winner_scores[1] < winner_scores[2]


def test_odd_one_out_reports_embedding_and_feature_relevance():
    features = np.column_stack([np.random.default_rng(0).normal(size=8), TRUTH])
    learner = Learner(Items(IDS, features), answer="odd")
    run_trials(learner, make_listener(2 * TRUTH), 80, "odd")
    report = learner.report()
    assert report["relevance"]["features"]["1"] > 0.8
    coordinates = np.array([report["map"][item] for item in IDS])
    assert np.linalg.norm(coordinates[0] - coordinates[7]) > 2 * np.linalg.norm(
        coordinates[0] - coordinates[1]
    )


@pytest.mark.parametrize("inference", ["ep", "laplace"])
@pytest.mark.parametrize(("kind", "response"), [("choice", 0), ("degree", 1.0), ("choice", None)])
def test_constant_response_gives_no_preference(kind, response, inference):
    learner = Learner(Items(IDS), answer=kind, inference=inference)
    for _ in range(60):
        learner.tell(learner.ask(), response)
    scores = learner.scores()
    assert (np.abs(scores.mean) < 2 * scores.sd).all()
    assert learner.settled() < 0.8
    if response is not None:
        assert learner.report()["side_bias"] * (response - 0.5) > 0.2


def test_intransitive_choices_give_zero_scores():
    learner = Learner(Items(IDS[:3]))
    for _ in range(200):
        for pair in [(0, 1), (1, 2), (2, 0)]:
            learner.tell([IDS[index] for index in pair], 0)
            learner.tell([IDS[index] for index in pair[::-1]], 1)
    assert learner.scores().mean == pytest.approx(0, abs=0.01)


def test_endpoint_slider_responses_recover_order():
    learner, listener = Learner(Items(IDS), answer="degree"), make_listener(TRUTH)
    for _ in range(80):
        trial = learner.ask()
        learner.tell(trial, float(listener.answer(trial)))
    scores = learner.scores()
    assert compute_correlation(scores.mean, TRUTH) > 0.8
    assert np.abs(scores.mean).max() < 10


@pytest.mark.parametrize("repeats", [1, 30, 3000])
def test_unanimous_choices_give_finite_ordered_scores(repeats):
    learner = Learner(Items(["a", "b", "c"]))
    for _ in range(repeats):
        for trial, response in [("ab", 0), ("ba", 1), ("bc", 0), ("cb", 1)]:
            learner.tell(list(trial), response)
    scores = learner.scores()
    assert 20 > scores.mean[0] > scores.mean[1] > scores.mean[2]
    assert (scores.sd < 10).all()


@pytest.mark.parametrize("spread", [0.3, 1.0])
@pytest.mark.parametrize("ties", [False, True])
def test_winner_first_order_is_not_fitted_as_side_bias(spread, ties):
    presented, winner_first = Learner(Items(IDS)), Learner(Items(IDS))
    listener, rng = make_listener(spread * TRUTH), np.random.default_rng(0)
    for _ in range(400):
        trial = rng.choice(IDS, 2, replace=False).tolist()
        response = listener.answer(trial, ties=ties)
        presented.tell(trial, response)
        winner_first.tell(trial[::-1] if response else trial, None if response is None else 0)
    assert winner_first.scores().mean == pytest.approx(presented.scores().mean, abs=0.05)
