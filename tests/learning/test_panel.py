import json

import numpy as np
import pytest

from earmark import Items, Learner
from earmark.errors import EarmarkError
from earmark.learning.panel import pool
from tests.learning.simulation import (
    compute_correlation,
    make_ids,
    make_listener,
    run_trials,
    tell_random_trials,
)

IDS = make_ids(12)
SHARED_SCORES = np.random.default_rng(0).permutation(np.linspace(-2.5, 2.5, 12))


@pytest.fixture(scope="module")
def panel_learners():
    learners = [Learner(Items(IDS)) for _ in range(6)]
    for seed, learner in enumerate(learners):
        residual = np.random.default_rng(seed).normal(0, 0.6, 12)
        tell_random_trials(learner, make_listener(SHARED_SCORES + residual, seed=seed + 50), 80)
    return learners


def test_prior_mean_follows_panel(panel_learners):
    assert (
        compute_correlation(Learner(Items(IDS), panel=panel_learners).scores().mean, SHARED_SCORES)
        > 0.9
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_panel_slope_is_learned(panel_learners, sign):
    learner = Learner(Items(IDS), panel=panel_learners)
    run_trials(learner, make_listener(sign * SHARED_SCORES), 30)
    assert sign * learner.report()["follows_panel"] > 0.5
    assert compute_correlation(learner.scores().mean, sign * SHARED_SCORES) > 0.85


def test_pooled_summary_is_invariant_to_json_round_trip_and_item_order(panel_learners):
    panel = json.loads(json.dumps(pool([learner.summary() for learner in panel_learners])))
    assert set(panel) == {"subjects", "ids", "mean", "sd", "spread", "disagreement"}
    direct = Learner(Items(IDS), panel=panel_learners).scores().mean
    assert Learner(Items(IDS[::-1]), panel=panel).scores().mean[::-1] == pytest.approx(direct)


def test_item_missing_from_panel_has_largest_sd(panel_learners):
    scores = Learner(Items([*IDS, "new"]), panel=panel_learners).scores()
    near_zero = np.abs(scores.mean).argsort()[:3]
    assert scores.sd[near_zero].max() == scores.sd[-1]


def test_summary_is_independent_of_panel_and_features(panel_learners):
    without_panel = Learner(Items(IDS))
    with_panel = Learner(Items(IDS, SHARED_SCORES), panel=panel_learners)
    for learner in (without_panel, with_panel):
        tell_random_trials(learner, make_listener(-SHARED_SCORES), 10)
    assert with_panel.summary() == without_panel.summary()


@pytest.mark.parametrize("panel", [[], pool([]), [Learner(Items(IDS))]])
def test_empty_panel_equals_no_panel(panel):
    assert Learner(Items(IDS), panel=panel).report() == Learner(Items(IDS)).report()


def test_panel_with_disjoint_items_is_rejected(panel_learners):
    with pytest.raises(EarmarkError, match="none of these items"):
        Learner(Items(["x", "y"]), panel=panel_learners)


def compute_prediction_error(weights, encode_covariates):
    """Return the panel's mean squared error, when subject k has `weights[k]` of an effect.

    The last subject is the new one.
    """
    errors, ids = [], make_ids(20)
    for rng in np.random.default_rng(1).spawn(12):
        shared, effect = rng.normal(size=(2, 20))
        scores = shared + np.outer(weights, effect) + rng.normal(0, 0.7, (len(weights), 20))
        summaries = [
            {"ids": ids, "score": row + rng.normal(0, 0.7, 20), "precision": [2.0] * 20}
            for row in scores[:-1]
        ]
        *covariates, new_covariates = map(encode_covariates, range(len(weights)))
        panel = pool(summaries, covariates=covariates, new_covariates=new_covariates)
        means = dict(zip(panel["ids"], panel["mean"], strict=True))
        errors.append(np.mean((scores[-1] - [means[item] for item in ids]) ** 2))
    return np.mean(errors)


@pytest.mark.parametrize(
    ("weights", "encode_covariates"),
    [
        (np.resize([1, -1], 11), lambda k: {"group": "ab"[k % 2], "booth": "xyz"[k % 3]}),
        (np.linspace(-1.5, 1.5, 11), lambda k: {"age": None if k == 4 else 20 + 5 * k}),
    ],
)
def test_covariates_help_if_informative_and_cost_little_otherwise(weights, encode_covariates):
    def compute_error_ratio(weights):
        baseline = compute_prediction_error(weights, lambda _: {})
        return compute_prediction_error(weights, encode_covariates) / baseline

    assert compute_error_ratio(weights) < 0.6
    assert compute_error_ratio(0 * weights) < 1.06


@pytest.mark.parametrize("value", ["a", 3, None, np.nan])
def test_constant_or_unknown_covariate_has_no_effect(panel_learners, value):
    summaries = [learner.summary() for learner in panel_learners[:2]]
    panel = pool(summaries, covariates=[{"x": value}] * 2, new_covariates={"x": value})
    assert panel == pool(summaries)


@pytest.mark.parametrize(
    ("covariates", "message"),
    [([], "0 covariates for 1"), (["a"], "must be dicts"), ([{"age": np.inf}], "'age' must be")],
)
def test_invalid_covariates_are_rejected(covariates, message):
    with pytest.raises(EarmarkError, match=message):
        pool([{"ids": ["a"], "score": [1], "precision": [1]}], covariates=covariates)
