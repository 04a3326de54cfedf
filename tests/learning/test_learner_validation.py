import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from earmark import Items, Learner
from earmark.errors import EarmarkError

ABC = Items(["a", "b", "c"])
COLUMN = pd.DataFrame({"tempo": [90, 120]})


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([[]], {}, "no items"),
        (["abc"], {}, "must be a list"),
        ([{"a", "b"}], {}, "must be a list"),
        ([["a", "b", "a"]], {}, "'a' is listed more than once"),
        ([[["a"], ["b"]]], {}, "strings or numbers"),
        ([["a", "b"], np.ones((3, 2))], {}, r"shape \(3, 2\), for 2 items"),
        ([["a", "b"], [[1, 2], [3, np.nan]]], {}, "nan for item 'b', in column 1"),
        ([["a", "b"], [["loud"], ["soft"]]], {}, "other than numbers"),
        ([["a", "b"]], {"programmes": ["x"]}, "1 programmes for 2 items"),
        ([["a", "b"]], {"programmes": ["x", np.nan]}, "nan for item 'b'"),
        ([["a", "b"]], {"conditions": [["x"], ["y"]]}, "conditions must be names"),
        ([COLUMN], {}, "must be a list"),
        ([["a", "b"], COLUMN.set_axis(["B", "a"])], {}, "no row for the item 'b'"),
        ([["1", "2"], COLUMN.set_axis([2, 1])], {}, "no row for the item '1'"),
        ([["a"], COLUMN.set_axis(["a", "a"])], {}, "several rows for 'a'"),
        ([[1, 0], COLUMN], {}, "those numbers in another order"),
    ],
)
def test_items_rejects_invalid_arguments(arguments, options, message):
    with pytest.raises(EarmarkError, match=message):
        Items(*arguments, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"answer": "slider"}, "answer must be one of choice, degree.*got 'slider'"),
        ({"goal": "win"}, "goal must be one of"),
        ({"selector": "../ranking"}, "selector must be one of"),
        ({"kernel": "se"}, "needs features"),
        ({"kernel": "ppk"}, "mixtures"),
        ({"likelihood": "beta"}, "must be probit or logit for choice answers"),
        ({"inference": "exact"}, "'exact' requires ratings"),
        ({"inference": "ep", "answer": "ranking"}, "use laplace"),
        ({"inference": "pseudo_fixed"}, "among features"),
        ({"answer": "graded"}, "categories=5"),
        ({"chance": 0.5}, "only to label answers"),
        ({"seed": -1}, "seed"),
        ({"panel": ["someone"]}, "list of Learners"),
        ({"panel": {"subjects": 2}}, "pool"),
    ],
)
def test_learner_rejects_invalid_options(options, message):
    with pytest.raises(EarmarkError, match=message):
        Learner(ABC, **options)


@pytest.mark.parametrize(
    ("kind", "trial", "response"),
    [
        ("choice", ["a", "z"], 0),
        ("choice", "ab", 0),
        ("choice", ["a"], 0),
        ("choice", ["a", "b"], 2),
        ("choice", ["a", "b"], -1),
        ("choice", ["a", "b"], "a"),
        ("choice", ["a", "b"], 0.5),
        ("choice", ["a", "b"], True),
        ("choice", ["a", "b", "c"], None),
        ("degree", ["a", "b"], 1.2),
        ("degree", ["a", "b"], float("nan")),
        ("degree", ["a", "b", "c"], 0.5),
        ("graded", ["a", "b"], 5),
        ("rating", ["a", "b"], [0.5]),
        ("rating", ["a", "b"], [0.5, 70]),
        ("rating", ["a"], [[0.5], []]),
        ("rating", [], []),
        ("label", ["a", "b"], [True, "no"]),
        ("ranking", ["a", "b", "c"], [0, 0, 1]),
        ("ranking", ["a", "b", "c"], []),
        ("ranking", ["a", "b", "c"], 1),
        ("odd", ["a", "b"], 1),
    ],
)
def test_tell_rejects_invalid_response_without_side_effects(kind, trial, response):
    learner = Learner(ABC, answer=kind, categories=5)
    before = learner.ask()
    with pytest.raises(EarmarkError):
        learner.tell(trial, response)
    assert learner.ask() == before
    assert learner.report()["answers"] == 0


def test_learner_accepts_numpy_values():
    learner = Learner(Items(np.arange(3)), seed=np.int64(1))
    learner.tell(np.array([0, 2]), np.int64(1))
    learner.tell([1], np.float32(0.5), answer="rating")
    learner.tell([0, 2], np.array([False, True]), answer="label")
    assert learner.best() == 2


@pytest.mark.parametrize("weights", [[[1, 1]], [[1, -1, 0]], 0])
def test_contrast_sd_rejects_non_contrast_weights(weights):
    assert Learner(ABC).contrast_sd(["a", "b"], [1, -1]) == pytest.approx(1.5 * 2**0.5)
    with pytest.raises(EarmarkError, match="must be contrasts of 2"):
        Learner(ABC).contrast_sd(["a", "b"], weights)


def test_retract_rejects_stale_handle():
    learner = Learner(ABC)
    learner.retract(handle := learner.tell(["a", "b"], 0))
    for stale in (handle, None):
        with pytest.raises(EarmarkError, match="No answer has the handle"):
            learner.retract(stale)


@pytest.mark.parametrize("options", [{"size": 4}, {"size": 1}, {"among": ["a"]}, {"among": []}])
def test_ask_rejects_infeasible_trial(options):
    with pytest.raises(EarmarkError, match="stimuli"):
        Learner(ABC).ask(**options)


@pytest.mark.parametrize(
    "state", [None, {}, {"asking": True, "fitted_to": [2, 2], "values": {"spread": -1}}]
)
def test_restore_rejects_invalid_state(state):
    with pytest.raises(EarmarkError, match="state"):
        Learner(ABC).restore(state)


def test_single_item_can_be_rated():
    learner = Learner(Items(["only"]), answer="rating")
    for _ in range(5):
        learner.tell(learner.ask(), [0.7])
    assert (learner.scores().mean, learner.settled(), learner.best()) == (0, 1, "only")


def test_learner_does_not_import_heavy_modules():
    code = """
import sys, earmark, earmark.learning.names
assert "numpy" not in sys.modules
learner = earmark.Learner(earmark.Items(range(5)))
for _ in range(5):
    learner.tell(learner.ask(), 0)
heavy = {"PySide6", "sounddevice", "pandas", "scipy.optimize", "scipy.stats", "scipy.sparse"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
