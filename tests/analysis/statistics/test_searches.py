import numpy as np
import pytest
from scipy.special import ndtr

from earmark import Box, Learner
from earmark.analysis.statistics.searches import analyse_searches

RANGES = {"bass": (-12, 12, "linear"), "release": (10, 1000, "log")}


def make_tables(table, trials, names):
    keys = {"search": "s", "question": "q"}
    settings = [
        keys
        | {"subject": 0, "parameter": name}
        | dict(zip(("range_from", "range_to", "scale"), RANGES[name], strict=True))
        for name in names
    ]
    return {"settings": settings, table: [keys | trial for trial in trials]}


def test_group_ideal_is_not_shrunk_like_individual_optima():
    rng, trials, optima = np.random.default_rng(0), [], []
    for subject, ideal in enumerate(7.7 + np.linspace(-3, 3, 16)):
        learner = Learner(Box({"bass": (-12, 12)}), goal="best", seed=subject)
        for _ in range(10):
            trial = learner.ask()
            a, b = (setting["bass"] for setting in trial)
            chosen = int(((a - ideal) ** 2 - (b - ideal) ** 2) / 100 > rng.normal(0, 2**0.5))
            learner.tell(trial, chosen)
            cells = {"a[bass]": a, "b[bass]": b, "chosen": "ab"[chosen], "slider": None}
            trials.append({"subject": subject} | cells)
        optima.append(learner.best()["bass"])
    [setting] = analyse_searches(make_tables("setting_pairs", trials, ["bass"]))[0].settings
    assert abs(setting.mean - 7.7) < 7.7 - np.mean(optima)
    assert 4 < setting.low < 7.7 < setting.high


@pytest.mark.parametrize("table", ["setting_pairs", "setting_ratings", "setting_lines"])
def test_group_ideal_is_recovered_from_each_answer_kind(table):
    def build_cells(prefix, point):
        return {f"{prefix}[bass]": 12 * point[0], f"{prefix}[release]": 100 * 10 ** point[1]}

    rng, trials = np.random.default_rng(1), []
    for subject, ideal in enumerate(rng.normal([0.5, -0.3], 0.1, (20, 2))):
        for ends in rng.uniform(-1, 1, (30, 2, 2)):
            line = np.linspace(*ends, 9)
            percepts = 3 - 3 * np.square(line - ideal).sum(axis=1) + rng.normal(size=9)
            cells = build_cells("a", ends[0]) | build_cells("b", ends[1])
            if table == "setting_ratings":
                cells = build_cells("", ends[0]) | {"rating": ndtr(percepts[0] / 2.5)}
            elif table == "setting_lines":
                cells["slider"] = percepts.argmax() / 8
            else:
                cells["slider"] = ndtr((percepts[-1] - percepts[0]) / 2.5)
            trials.append({"subject": subject} | cells)
    bass, release = analyse_searches(make_tables(table, trials, RANGES))[0].settings
    assert (bass.mean, release.mean) == pytest.approx((6, 50), rel=0.2)
    assert 3 < bass.low < 6 < bass.high < 9
    assert 30 < release.low < 50 < release.high < 80
