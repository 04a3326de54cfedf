"""Features, mixtures and inducing points."""

import numpy as np
import pandas as pd
import pytest

from earmark import Items, Learner
from earmark.errors import EarmarkError
from earmark.learning.fitting import strategy
from earmark.learning.scores import compute_centred_variance
from tests.learning.simulation import (
    compute_correlation,
    make_ids,
    make_listener,
    run_trials,
    tell_random_trials,
)

FEATURES = np.random.default_rng(0).normal(size=(40, 3))
TRUTH = 2 * FEATURES[:, 1]
IDS = make_ids(40)


def fit_first_30_items(space, **options):
    learner = Learner(space, **options)
    listener = make_listener(TRUTH)
    rng = np.random.default_rng(1)
    for _ in range(200):
        trial = [IDS[index] for index in rng.choice(30, 2, replace=False)]
        learner.tell(trial, listener.answer(trial))
    return learner


@pytest.mark.parametrize(
    "options",
    [
        {},
        *({"kernel": name} for name in ("se", "ard", "mahalanobis", "linear")),
        {"inference": "pseudo_fixed"},
        {"inference": "pseudo_optimised"},
    ],
)
def test_features_predict_unobserved_items(options):
    learner = fit_first_30_items(Items(IDS, FEATURES), **options)
    assert compute_correlation(learner.scores(IDS[30:]).mean, TRUTH[30:]) > 0.9


def test_mixtures_predict_unobserved_items():
    mixtures = [([0.5, 0.5], [[x], [x + 1]], [[1.0], [2.0]]) for x in FEATURES[:, 1]]
    learner = fit_first_30_items(Items(IDS, mixtures=mixtures), kernel="ppk")
    assert compute_correlation(learner.scores().mean[30:], TRUTH[30:]) > 0.85


def test_periodic_kernel_extrapolates():
    x = np.linspace(0, 4 * np.pi, 40)
    learner = Learner(Items(IDS, x), kernel="periodic", answer="rating", likelihood="normal")
    learner.tell(IDS[:30], 0.5 + 0.3 * np.sin(x[:30]))
    assert compute_correlation(learner.scores().mean[30:], np.sin(x[30:])) > 0.9


def test_independent_kernel_ignores_features():
    with_features = fit_first_30_items(Items(IDS, FEATURES), kernel="independent")
    assert np.array_equal(with_features.scores().mean, fit_first_30_items(Items(IDS)).scores().mean)


def test_report_identifies_relevant_group_and_feature():
    table = pd.DataFrame(FEATURES, index=IDS, columns=["tempo", "brightness", "length"])
    noise = np.random.default_rng(5).normal(size=(40, 4))
    shuffled = table.sample(frac=1, random_state=0)
    report = fit_first_30_items(Items(IDS, {"timbre": shuffled, "noise": noise})).report()
    assert report["shares"]["timbre"] > 0.8
    assert report["relevance"]["timbre"]["brightness"] > 0.7


def test_irrelevant_features_get_small_variance_share():
    shares = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        learner = Learner(Items(IDS, rng.normal(size=(40, 20))))
        tell_random_trials(learner, make_listener(rng.normal(0, 1.5, 40), seed=seed + 50), 60)
        shares.append(learner.report()["shares"]["features"])
    assert np.mean(shares) < 0.3  # the MAP shares average 0.47


def test_scores_are_invariant_to_feature_scale_and_constant_columns():
    rescaled_features = np.column_stack(
        [FEATURES * [1e-200, 1e200, 3] + [0, 0, 1000], np.full(40, 0.1)]
    )
    plain, scaled = (
        fit_first_30_items(Items(IDS, x)).scores().mean for x in (FEATURES, rescaled_features)
    )
    assert scaled == pytest.approx(plain, abs=1e-2)
    assert not Items(IDS, np.ones((40, 2))).groups


@pytest.mark.parametrize(
    ("ids", "features"),
    [
        ("ab", {"b": [2, 3], "a": [1, 7]}),
        ("ab", pd.DataFrame([[0, 0], [2, 3], [1, 7]], index=list("cba"))),
        ("ab", pd.DataFrame([[1, 7], [2, 3]], index=[8, 3])),
        ([1, 2], pd.DataFrame([[1, 7], [2, 3]])),
        ([1, 0], pd.DataFrame([[2, 3], [1, 7]]).loc[[1, 0]]),
        ("ab", [[-1e308, 7], [1e308, 3]]),
    ],
)
def test_feature_rows_align_with_ids(ids, features):
    rows = Items(list(ids), features).table[:, Items.coordinates]
    assert rows == pytest.approx(np.array([[-1, 1], [1, -1]]) / 2**0.5)


def test_items_with_identical_features_can_have_different_scores():
    learner = Learner(Items(make_ids(4), [[0.0], [0.0], [1.0], [1.0]]))
    run_trials(learner, make_listener([2, -2, 2, -2]), 40)
    mean = learner.scores().mean
    assert min(mean[0], mean[2]) > max(mean[1], mean[3]) + 1


def test_exceeding_dense_limit_uses_inducing_points_or_raises(monkeypatch):
    monkeypatch.setattr(strategy, "MAX_DENSE_POINTS", 20)
    monkeypatch.setitem(strategy._INDUCING_POINT_COUNTS, None, 10)
    learner = fit_first_30_items(Items(IDS, FEATURES))
    assert len(learner._get_posterior().points) <= 10
    assert compute_correlation(learner.scores().mean, TRUTH) > 0.9
    with pytest.raises(EarmarkError, match="cover 30 items, and without features"):
        fit_first_30_items(Items(IDS)).scores()


def test_centred_variance_of_700_items_matches_dense_formula():
    rng = np.random.default_rng(0)
    learner = Learner(Items(make_ids(700), rng.normal(size=(700, 2))))
    tell_random_trials(learner, make_listener(rng.normal(size=700)), 20)
    posterior, points = learner._get_posterior(), learner.space.table
    covariance = posterior.predict_covariance(points, points)
    expected = covariance.diagonal() - 2 * covariance.mean(axis=1) + covariance.mean()
    assert compute_centred_variance(posterior, points, points) == pytest.approx(expected, rel=0.06)


@pytest.mark.parametrize("answer", ["choice", "rating"])
def test_initial_trials_vary_with_seed(answer):
    first_trials = []
    for seed in range(8):
        learner = Learner(Items(IDS, FEATURES), answer=answer, seed=seed)
        listener, trials = make_listener(TRUTH), []
        for _ in range(6):
            trials.append(learner.ask())
            learner.tell(trials[-1], listener.answer(trials[-1]) if answer == "choice" else [0.5])
        presented = [item for trial in trials for item in trial]
        assert len(set(presented)) == len(presented)
        first_trials.append(frozenset(trials[0]))
    assert len(set(first_trials)) >= 6
