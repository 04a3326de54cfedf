import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark import Box, Learner
from earmark.errors import EarmarkError

GAIN = {"gain": (0, 10)}


@pytest.mark.parametrize(
    ("ranges", "options", "message"),
    [
        ({}, {}, "at least one range"),
        ([(0, 1)], {}, "at least one range"),
        ({"gain": (3, 3)}, {}, "is empty"),
        ({"gain": (3, -3)}, {}, "lower end first"),
        ({"gain": (0, math.inf)}, {}, "two finite numbers"),
        ({"gain": (0, math.nan)}, {}, "two finite numbers"),
        ({"gain": (0, 1, 2)}, {}, "two finite numbers"),
        ({"gain": ("0", "1")}, {}, "two finite numbers"),
        ({"gain": 3}, {}, "list or a tuple"),
        ({"gain": (1e9, 1e9 + 1)}, {}, "too narrow"),
        (dict.fromkeys(range(33), (0, 1)), {}, "at most 32 ranges"),
        (GAIN, {"steps": 3}, "by parameter"),
        (GAIN, {"steps": {"gian": 1}}, "has no range"),
        (GAIN, {"steps": {"gain": 0}}, "must fit into its range"),
        (GAIN, {"steps": {"gain": 11}}, "must fit into its range"),
        (GAIN, {"steps": {"gain": 1e-12}}, "must fit into its range"),
        (GAIN, {"values": {"gain": [1, 1]}}, "two or more"),
        (GAIN, {"values": {"gain": [1, 11]}}, "from 0 to 10"),
        (GAIN, {"steps": {"gain": 1}, "values": {"gain": [1, 2]}}, "only one of them"),
        (GAIN, {"log": ["gain"]}, "above 0"),
        (GAIN, {"log": "gain"}, "list or a tuple"),
    ],
)
def test_box_rejects_invalid_ranges(ranges, options, message):
    with pytest.raises(EarmarkError, match=message):
        Box(ranges, **options)


@pytest.mark.parametrize("setting", [{"gain": 11}, {"gain": math.nan}, {"bass": 1}, {}, 3])
def test_tell_rejects_setting_outside_box(setting):
    with pytest.raises(EarmarkError, match="gain"):
        Learner(Box(GAIN), goal="best").tell(({"gain": 1}, setting), 0)


def test_log_range_midpoint_is_geometric_mean():
    box = Box({"release": (40, 4000)}, log=["release"])
    settings = box.decode_points(np.array([[-1.0], [0.0], [1.0]]))
    assert settings == [{"release": 40}, {"release": 400}, {"release": 4000}]


def test_ask_and_best_return_only_grid_values():
    ratios, ranges = [1, 1.5, 10 / 3, 10], {"ratio": (1, 10), "mix": (0, 1), "gain": (-5, 6)}
    box = Box(ranges, {"mix": 0.1, "gain": 3}, values={"ratio": ratios}, log=["ratio"])
    learner, settings = Learner(box, goal="best"), []
    off_grid = {"ratio": 2, "mix": 0.55, "gain": 0}
    learner.tell((off_grid, {"ratio": 10, "mix": 0, "gain": 6}), 0, weight=20)
    for _ in range(6):
        learner.tell(trial := learner.ask(), 0)
        settings += [*trial, learner.best()]
    for setting in settings + learner.best_draws():
        assert setting["ratio"] in ratios
        assert setting["mix"] in [tenths / 10 for tenths in range(11)]
        assert setting["gain"] in (-5, -2, 1, 4)


@given(low=st.floats(1e-3, 1e4), ratio=st.floats(1.001, 1e4), log=st.booleans())
def test_snapped_points_round_trip(low, ratio, log):
    box = Box({"x": (low, low * ratio)}, log=["x"] * log)
    points = box.snap_points(np.linspace(-1.2, 1.2, 25)[:, None])
    assert np.array_equal(box.encode_stimuli(box.decode_points(points)), points)


def test_two_setting_box_supports_pairs_and_rejects_triples():
    learner = Learner(Box(GAIN, {"gain": 10}), goal="best")
    for _ in range(8):
        trial = learner.ask()
        assert sorted(setting["gain"] for setting in trial) == [0, 10]
        learner.tell(trial, trial.index({"gain": 10}))
    assert learner.best() == {"gain": 10}
    with pytest.raises(EarmarkError, match="at most 2"):
        learner.ask(3)
