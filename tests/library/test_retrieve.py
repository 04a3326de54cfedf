import numpy as np
import pytest
from scipy.stats import norm, rankdata

from earmark import Items, Learner
from earmark.learning.spaces.retrieval_kernel import RetrievalKernel, compute_normal_scores


def make_learner(features, **options):
    return Learner(
        Items(range(len(features)), features, **options), answer="label", goal="retrieve"
    )


def test_normal_scores_are_quantiles_of_mid_ranks():
    x = np.array([[5.0], [1e9], [5.0], [-3.0], [0.0]])
    expected = norm.ppf((rankdata(x) - 0.5) / 5)
    assert compute_normal_scores(x)[:, 0] == pytest.approx(expected - expected.mean())


def test_retrieval_kernel_is_positive_semidefinite_and_fast_path_agrees():
    kernel = RetrievalKernel(np.random.default_rng(0).lognormal(size=(5100, 4)))
    points = np.arange(5100.0)[:, None]
    covariance = kernel.compute_covariance({}, points[:80], points[:80])
    assert np.linalg.eigvalsh(covariance).min() > -1e-9
    assert kernel.compute_variance({}, points[:80]) == pytest.approx(covariance.diagonal())
    assert kernel.compute_covariance({}, points, points[:80])[:80] == pytest.approx(
        covariance, abs=1e-6
    )
    assert kernel.compute_covariance({}, points[::-1], points[:80])[:-81:-1] == pytest.approx(
        covariance, abs=1e-6
    )


def test_active_selection_has_higher_precision_than_random():
    precisions = {True: [], False: []}
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(700, 8))
        relevant = x[:, 0] + x[:, 1] > 1.9
        for active in precisions:
            learner = make_learner(x)
            learner.tell([int(relevant.argmax())], [True])
            for _ in range(4):
                trial = learner.ask(6, among=range(350)) if active else rng.choice(350, 6).tolist()
                for item in trial:
                    learner.tell([item], [bool(relevant[item])])
            precisions[active].append(relevant[350:][np.argsort(-learner.scores().mean[350:])[:20]])
    assert np.mean(precisions[True]) > np.mean(precisions[False]) + 0.1


@pytest.mark.parametrize("features", [np.arange(12.0) ** 2, np.arange(12) % 2, np.zeros(12)])
def test_ask_repeats_no_item_until_all_are_labelled(features):
    learner, asked = make_learner(features), []
    for _ in range(3):
        trial = learner.ask(4)
        learner.tell(trial, [item < 5 for item in trial])
        asked += trial
    assert sorted(asked) == list(range(12))
    assert len(set(learner.ask(4))) == 4


def test_ask_batch_avoids_near_duplicates_and_stays_in_one_programme():
    rng = np.random.default_rng(0)
    x = np.repeat(rng.normal(size=(300, 5)), 2, axis=0) + 1e-3 * rng.normal(size=(600, 5))
    learner = make_learner(x, programmes=np.arange(600) // 300)
    learner.tell([0], [True])
    trial = np.array(learner.ask(6))
    assert len(set(trial // 2)) >= 5
    assert len(set(trial // 300)) == 1
