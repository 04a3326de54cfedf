"""Best-worst answers, and the selection of whole sets."""

import numpy as np
import pytest

from earmark import Items, Learner
from earmark.errors import EarmarkError
from earmark.learning.selectors.sets import estimate_set_gains
from earmark.model.likelihoods.discrete import Probit
from tests.learning.simulation import make_ids, make_listener, run_trials


@pytest.mark.parametrize("response", [(1, 1), (0, 4), (0,), (0, 1, 2), 0, None])
def test_invalid_best_worst_response_is_rejected(response):
    with pytest.raises(EarmarkError):
        Learner(Items(range(6)), answer="best_worst").tell([0, 1, 2, 3], response)


def test_best_worst_moves_the_extremes_symmetrically():
    learner = Learner(Items(list("abcd")), answer="best_worst")
    assert len(learner.ask()) == 4
    learner.tell(list("abcd"), (2, 1))
    a, b, c, d = learner.scores().mean
    assert c == pytest.approx(-b)
    assert c > 0.5
    assert [a, d] == pytest.approx([0, 0], abs=1e-6)


def test_set_gain_of_a_pair_is_the_probit_gain():
    gains = estimate_set_gains(np.array([[0.0, 1.5]]), np.array([[[1, 0.2], [0.2, 2]]]), "ranking")
    assert gains[0, 0, 0] == pytest.approx(Probit().estimate_gain(np.array(1.5), np.array(2.6)))


@pytest.mark.parametrize("kind", ["ranking", "best_worst"])
def test_set_gain_approximates_the_sampled_variance_reduction(kind):
    rng, mean, sd = np.random.default_rng(0), np.array([0, 0.3, 1, 2]), np.array([1, 0.5, 1.2, 0.8])
    scores = rng.normal(mean, sd, (40_000, 4))
    order = np.argsort(-scores - rng.normal(size=scores.shape))
    revealed = order[:, {"ranking": [0, 1, 2], "best_worst": [0, 3]}[kind]]
    _, outcomes = np.unique(revealed, axis=0, return_inverse=True)
    means = [np.bincount(outcomes, column) / np.bincount(outcomes) for column in scores.T]
    expected = np.var(np.array(means)[:, outcomes], axis=1).sum()
    covariance = np.diag(sd**2)
    gain = estimate_set_gains(mean[None], covariance[None], kind)[0]
    assert np.trace(covariance @ gain @ covariance) == pytest.approx(expected, rel=0.25)


@pytest.mark.parametrize("kind", ["ranking", "best_worst"])
def test_sets_stay_within_a_programme_and_cover_unheard_items_first(kind):
    learner = Learner(Items(range(16), programmes=[0] * 8 + [1] * 8), answer=kind)
    heard = set()
    for _ in range(4):
        learner.tell(trial := learner.ask(), (0, 3))
        assert len({item // 8 for item in trial}) == 1
        heard.update(trial)
    assert len(heard) >= 14


def test_active_triplets_cover_the_items_and_do_not_repeat():
    learner = Learner(Items(make_ids(12), programmes=[0] * 6 + [1] * 6), answer="odd")
    trials = run_trials(learner, make_listener(np.arange(12.0)), 24, "odd")
    assert len(set().union(*trials[:4])) == 12
    assert not set(map(frozenset, trials[16:])) & set(map(frozenset, trials[:16]))
    assert all(len({item in make_ids(6) for item in trial}) == 1 for trial in trials)
