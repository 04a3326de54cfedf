import numpy as np
import pytest

from earmark import Box, Items, Learner
from earmark.errors import EarmarkError

RANGES = dict.fromkeys(("bass", "middle", "treble"), (-12, 12))


def to_array(settings):
    return np.array([list(setting.values()) for setting in settings])


def test_line_is_ordered_and_within_the_ranges():
    line = to_array(Learner(Box(RANGES), answer="line", goal="best").ask())
    steps = np.diff(line, axis=0)
    assert line.shape == (21, 3)
    assert np.abs(line).max() <= 12
    assert ((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)).all()
    assert np.ptp(line, axis=0).max() > 12


def test_line_search_finds_the_ideal_setting():
    ideal, rng = np.array([7, -5, 3]), np.random.default_rng(1)
    learner = Learner(Box(RANGES), answer="line", goal="best", seed=3)
    for _ in range(12):
        line = learner.ask()
        scores = -np.square(to_array(line) - ideal).sum(axis=1) / 20
        learner.tell(line, int((scores + rng.standard_normal(len(line))).argmax()))
    assert np.abs(to_array([learner.best()]) - ideal).max() < 2.5


def test_line_on_a_coarse_grid_has_distinct_settings():
    learner = Learner(Box({"on": (0, 1)}, steps={"on": 1}), answer="line", goal="best")
    for _ in range(6):
        line = learner.ask()
        learner.tell(line, line.index({"on": 1}))
    assert learner.best() == {"on": 1}


def test_line_requires_a_box():
    with pytest.raises(EarmarkError, match="requires a Box"):
        Learner(Items(["a", "b"]), answer="line", goal="best")


def test_band_prior_treats_smooth_changes_as_smaller_than_alternating_ones():
    ranges = dict.fromkeys("abcd", (-12, 12))
    smooth, alternating = (
        dict(zip(ranges, gains, strict=True)) for gains in ([6, 6, 6, 6], [6, -6, 6, -6])
    )
    differences = [
        -np.diff(Learner(Box(ranges, bands=bands)).scores([smooth, alternating]).mean)[0]
        for bands in (None, False)
    ]
    assert differences[0] > 1
    assert differences[1] == pytest.approx(0, abs=1e-9)
