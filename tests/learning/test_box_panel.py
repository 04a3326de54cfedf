import json

import numpy as np
import pytest

from earmark import Box, Items, Learner
from earmark.errors import EarmarkError
from earmark.learning.box_panel import pool_settings
from earmark.learning.listeners import SimulatedListener

BOX = Box({"bass": (-12, 12), "treble": (-12, 12)})
MILD, STEEP = [20, 20, 25, 25, 30, 30], [20, 25, 45, 65, 80, 90]


def run_search(treble, seed, trial_count=12, panel=None):
    learner = Learner(BOX, answer="degree", goal="best", seed=seed, panel=panel)
    listener = SimulatedListener(
        lambda s: -(s["bass"] ** 2 + (s["treble"] - treble) ** 2) / 30, seed=seed
    )
    for _ in range(trial_count):
        learner.tell(trial := learner.ask(), listener.answer(trial, "degree"))
    return learner


def predict_initial_treble(panel):
    return Learner(BOX, goal="best", panel=json.loads(json.dumps(panel))).best()["treble"]


@pytest.fixture(scope="module")
def learners():
    return [run_search(treble, seed) for seed, treble in enumerate([7, 8, 6, -6, -7, -5])]


@pytest.fixture(scope="module")
def summaries(learners):
    return json.loads(json.dumps([learner.summary() for learner in learners]))


def test_prior_follows_subjects_with_similar_audiograms(summaries):
    audiograms = [np.add(shape, shift) for shape in (STEEP, MILD) for shift in (-5, 0, 5)]

    def predict_treble(audiogram):
        return predict_initial_treble(
            pool_settings(BOX, summaries, audiograms=audiograms, audiogram=audiogram)
        )

    assert predict_treble(STEEP) > 4
    assert predict_treble([20, None, 45, float("nan"), 80, 90]) > 3
    assert predict_treble(MILD) < -3
    assert abs(predict_treble(None)) < 2


def test_pooled_summary_contains_only_prediction(summaries):
    pooled = pool_settings(BOX, summaries, audiograms=[STEEP] * 6, audiogram=MILD)
    assert set(pooled) == {"subjects", "landmarks", "mean", "steepness", "own_share"}
    assert pooled["landmarks"] == BOX.compute_signature()
    assert len(pooled["mean"]) == len(BOX.landmarks())


def test_summary_is_independent_of_panel(learners):
    without_panel = Learner(BOX, goal="best")
    with_panel = Learner(BOX, goal="best", panel=learners[:3])
    for learner in (without_panel, with_panel):
        learner.tell(({"bass": 5, "treble": -5}, {"bass": -5, "treble": 5}), 0)
    assert with_panel.best() != without_panel.best()
    assert with_panel.summary() == without_panel.summary()


def test_opposed_listener_overrides_panel_prior(learners):
    opposed = run_search(-7, 9, panel=learners[:3])
    assert opposed.best()["treble"] == pytest.approx(-7, abs=3)
    assert opposed.report()["follows_panel"] < -0.3
    assert run_search(7, 9, panel=learners[:3]).report()["follows_panel"] > 0.5


def test_landmark_sounds_affect_prediction(summaries):
    sounds = np.tanh(3 * BOX.landmarks())
    pooled = pool_settings(BOX, summaries[:3], sounds=sounds)
    assert predict_initial_treble(pooled) > 4
    assert pooled["mean"] != pool_settings(BOX, summaries[:3])["mean"]


@pytest.mark.parametrize("kernel", ["se", "mahalanobis"])
def test_other_kernels_accept_panel(learners, kernel):
    assert Learner(BOX, goal="best", kernel=kernel, panel=learners[:3]).best()["treble"] > 4


def test_empty_and_incompatible_summaries_are_excluded(summaries):
    other = Learner(Box({"bass": (-6, 6), "treble": (-12, 12)}), goal="best")
    other.tell(other.ask(), 0)
    unusable = [Learner(BOX).summary(), other.summary()]
    assert predict_initial_treble(pool_settings(BOX, unusable)) == 0
    assert pool_settings(BOX, unusable + summaries[:2])["subjects"] == 2
    with pytest.raises(EarmarkError, match="other ranges"):
        Learner(BOX, panel=[other])
    with pytest.raises(EarmarkError, match="other ranges"):
        Learner(other.space, panel=pool_settings(BOX, summaries[:1]))
    with pytest.raises(EarmarkError, match="another kind of space"):
        Learner(Items(["a", "b"]), panel=pool_settings(BOX, summaries[:1]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"audiograms": [MILD]}, "1 audiograms for 2"),
        ({"audiograms": [MILD, MILD[:3]]}, "same number of thresholds"),
        ({"audiogram": ["deaf"]}, "same number of thresholds"),
        ({"sounds": [[1.0]]}, "landmarks"),
    ],
)
def test_pool_settings_rejects_invalid_input(summaries, options, message):
    with pytest.raises(EarmarkError, match=message):
        pool_settings(BOX, summaries[:2], **options)
