"""The documented Python names keep their import paths, parameters, keys and seeded trials."""

import dataclasses
import inspect
import json
from annotationlib import Format
from pkgutil import resolve_name

import numpy as np
import pytest

from earmark import Box, Items, Learner
from tests.released.comparison import assert_includes, list_key_paths, load_snapshot

IDS = list("abcdefg")
FEATURES = np.sin(np.arange(1, 22).reshape(7, 3) ** 2)
# A ranking is selected as a whole set, and a rating's noise is no longer that of a choice.
RESELECTED_CASES = ("ranking", "box_rating", "likelihood_student")


def make_space(name):
    match name:
        case "items":
            return Items(IDS)
        case "features":
            return Items(IDS, {"timbre": FEATURES[:, :2], "rhythm": FEATURES[:, 2:]})
        case "grid":
            return Items(IDS[:6], conditions=list("xyzxyz"), programmes=list("pppqqq"))
        case "box":
            return Box({"bass": (-12, 12), "treble": (-12, 12)}, steps={"bass": 3, "treble": 3})


def list_learner_keys(learner):
    results = {"state": learner.state(), "report": learner.report(), "summary": learner.summary()}
    return list_key_paths(json.loads(json.dumps(results)))


def describe_parameters(name):
    """Return `[name, is_positional, is_required]` for each parameter of a dotted name."""
    parameters = inspect.signature(
        resolve_name(name), annotation_format=Format.STRING
    ).parameters.values()
    return [[p.name, p.kind != p.KEYWORD_ONLY, p.default is p.empty] for p in parameters]


@pytest.mark.parametrize(("name", "expected"), load_snapshot("signatures").items())
def test_callable_accepts_released_arguments(name, expected):
    actual = describe_parameters(name)
    positional = [parameter for parameter, is_positional, _ in expected if is_positional]
    assert [p for p, is_positional, _ in actual if is_positional][: len(positional)] == positional
    assert {p for p, _, _ in expected} <= {p for p, _, _ in actual}
    assert {p for p, _, required in actual if required} <= {
        p for p, _, required in expected if required
    }


@pytest.mark.parametrize(("name", "expected"), load_snapshot("fields").items())
def test_dataclass_keeps_released_fields(name, expected):
    assert set(expected) <= {field.name for field in dataclasses.fields(resolve_name(name))}


def test_invalid_argument_raises_documented_error():
    with pytest.raises(resolve_name("earmark.errors:EarmarkError")):
        Learner(Items(IDS), seed=-1)


@pytest.mark.parametrize("name", load_snapshot("learners"))
def test_learner_seed_gives_released_trials_and_keys(name):
    case = load_snapshot("learners")[name]
    options = case["options"]
    if options.get("answer") == "degree":
        options = options | {"likelihood": "beta"}  # the released default
    if options.get("answer") == "odd":
        options = options | {"selector": "random"}  # the released default
    learner = Learner(make_space(case["space"]), seed=3, **options)
    for index, (trial, response) in enumerate(case["history"]):
        actual = learner.ask()
        if name not in RESELECTED_CASES:
            assert_includes(actual, trial, f"{name}, trial {index}")
        learner.tell(trial, response)
    assert set(case["keys"]) - list_learner_keys(learner) == set(), name
    scores = learner.scores(case["history"][0][0])
    assert scores.mean.shape == scores.sd.shape == (len(case["history"][0][0]),)
