"""`JointLearner` selects one trial for several questions."""

import json

import numpy as np
import pytest

from earmark import Box, Items, JointLearner, Learner
from earmark.errors import EarmarkError
from tests.learning.simulation import compute_correlation, make_ids, make_listener

IDS = make_ids(8)
TRUTH = {"arousal": np.linspace(-4, 4, 8), "valence": np.array([2, -3, 4, 0, -1, 3, -4, 1.0])}


def create_joint_learner(*kinds, **options):
    kinds = (kinds * 2)[:2]
    return JointLearner(
        {q: Learner(Items(IDS), answer=k, **options) for q, k in zip(TRUTH, kinds, strict=True)},
        seed=4,
    )


def run_joint_trials(joint, trial_count, *kinds):
    listeners = [make_listener(truth, seed=seed) for seed, truth in enumerate(TRUTH.values())]
    log = []
    for _ in range(trial_count):
        trial = joint.ask()
        responses = [each.answer(trial, k) for each, k in zip(listeners, kinds * 2, strict=False)]
        log.append((trial, dict(zip(TRUTH, responses, strict=True))))
        joint.tell(*log[-1])
    return log


@pytest.mark.parametrize(
    ("kinds", "trial_count"),
    [(["choice"], 24), (["best_worst"], 8), (["ranking"], 6), (["degree", "rating"], 12)],
)
def test_every_question_is_learned(kinds, trial_count):
    joint = create_joint_learner(*kinds)
    run_joint_trials(joint, trial_count, *kinds)
    for question, truth in TRUTH.items():
        assert compute_correlation(joint.learners[question].scores().mean, truth) > 0.8


def test_selection_prefers_the_pair_that_is_uncertain_for_both_questions():
    # Each question has three tied pairs, and only c and d are tied in both.
    levels = {
        "x": {"a": 0, "b": 0, "c": 1, "d": 1, "e": 2, "f": 2},
        "y": {"a": 0, "b": 1, "c": 2, "d": 2, "e": 0, "f": 1},
    }
    learners = {question: Learner(Items(list("abcdef"))) for question in levels}
    for question, level in levels.items():
        for first in level:
            for second in level:
                if level[first] != level[second]:
                    winner = int(level[second] > level[first])
                    learners[question].tell((first, second), winner, weight=3)
    for seed in range(4):
        assert set(JointLearner(learners, seed=seed).ask()) == {"c", "d"}


def test_restored_learner_asks_the_same_trial_after_a_retraction():
    live, resumed = create_joint_learner("choice"), create_joint_learner("choice")
    log = run_joint_trials(live, 9, "choice")
    for entry in log:
        resumed.tell(*entry)
    for joint in live, resumed:
        joint.retract(joint.tell(IDS[:2], {"valence": 0}))
    live.prepare()
    resumed.restore(json.loads(json.dumps(live.state())))
    assert resumed.ask() == live.ask() == live.ask()
    assert [learner.report()["answers"] for learner in live.learners.values()] == [9, 9]
    with pytest.raises(EarmarkError, match="handle 10"):
        live.retract(10)


@pytest.mark.parametrize("responses", [{"arousal": 0, "valence": 5}, {"tension": 0}, {}, [0, 1]])
def test_invalid_responses_change_nothing(responses):
    joint = create_joint_learner("choice")
    trial = joint.ask()
    with pytest.raises(EarmarkError):
        joint.tell(trial, responses)
    assert joint.ask() == trial
    assert joint.learners["arousal"].report()["answers"] == 0


def test_size_and_among_apply_to_learners_with_different_item_orders():
    learners = {"a": Learner(Items(IDS)), "b": Learner(Items(IDS[::-1], np.arange(8.0)[:, None]))}
    assert set(JointLearner(learners).ask(3, among=iter(IDS[2:5]))) == set(IDS[2:5])


def test_searches_take_turns():
    box = Box({"bass": (-12, 12)})
    joint = JointLearner({name: Learner(box, goal="best") for name in "ab"})
    for _ in range(2):
        joint.tell(trial := joint.ask(), {"a": 0, "b": 1})
        assert trial[0] != trial[1]


@pytest.mark.parametrize("other", [Items(IDS[1:]), Items(IDS, programmes=list("ppppqqqq"))])
def test_learners_with_different_stimuli_are_rejected(other):
    with pytest.raises(EarmarkError, match="same stimuli"):
        JointLearner({"a": Learner(Items(IDS)), "b": Learner(other)})
