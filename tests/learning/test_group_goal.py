"""The goal "group": each subject's trials aim at the scores that the panel shares."""

import json

import numpy as np
import pytest

from earmark import Box, Items, Learner
from earmark.errors import EarmarkError
from earmark.learning.panel import pool
from tests.learning.simulation import compute_correlation, make_ids, make_listener, run_trials


@pytest.mark.parametrize("kind", ["choice", "best_worst", "rating"])
def test_later_subjects_hear_the_items_that_earlier_ones_did_not(kind):
    truth, summaries, heard = np.linspace(-5, 5, 24), [], set()
    for seed in range(5):
        panel = json.loads(json.dumps(pool(summaries)))
        learner = Learner(Items(make_ids(24)), answer=kind, goal="group", panel=panel, seed=seed)
        size = 4 if kind == "best_worst" else 2
        heard.update(*run_trials(learner, make_listener(truth, seed=seed), 12 // size, kind, size))
        summaries.append(learner.summary())
    panel = pool(summaries)
    assert len(heard) >= 23
    indices = [int(item.split()[1]) for item in panel["ids"]]
    assert compute_correlation(panel["mean"], truth[indices]) > 0.7


def test_pooling_accounts_for_the_opponents():
    # No subject hears more than one pair, so b and c each have one win and one loss.
    summaries = []
    for pair in ("ab", "bc", "cd"):
        learner = Learner(Items(list("abcd")), goal="group")
        learner.tell(list(pair), 0, weight=3)
        learner.tell(list(pair)[::-1], 1, weight=3)
        summaries.append(learner.summary())
    assert (np.diff(pool(summaries)["mean"]) < -0.3).all()


def test_selection_skips_items_that_the_panel_has_measured():
    ids = list("abcdef")
    panel = {
        "subjects": 9,
        "ids": ids,
        "mean": [0, 0, 0, 0, 3, 3.5],
        "sd": [0.02, 0.02, 0.02, 0.02, 0.5, 0.5],
        "spread": 1.5,
        "disagreement": 0.8,
    }
    assert set(Learner(Items(ids), goal="group", panel=panel).ask()) == {"e", "f"}
    assert set(Learner(Items(ids), panel=panel).ask()) < set("abcd")


def test_box_is_rejected():
    with pytest.raises(EarmarkError, match="requires Items"):
        Learner(Box({"bass": (0, 1)}), goal="group")
