"""The group model on simulated panels. benchmarks/group_calibration.py has many more."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from earmark.analysis.reading.source import read_source
from earmark.analysis.settings import FitSettings
from earmark.analysis.statistics.group import fit_group
from earmark.analysis.statistics.predictors import Factor, Predictors
from tests.analysis.panels import Design, simulate_table


@pytest.fixture
def read_question(tmp_path):
    def read_question(table):
        table.to_csv(tmp_path / "answers.csv", index=False)
        return read_source(tmp_path / "answers.csv").questions[0]

    return read_question


def compute_slope(fit, truth):
    true_scores = np.array([truth[item] for item in fit.estimate.items])
    return np.polyfit(true_scores, fit.estimate.mean, 1)[0]


def test_adaptive_grid_is_unbiased_and_independent_of_the_source(read_question):
    design = Design("choice", "filter", subject_count=60, programme_count=4)
    table, truth = simulate_table(np.random.default_rng(2), design, 1.5)
    question = read_question(table)
    fit = fit_group(question, FitSettings())
    assert compute_slope(fit, truth) == pytest.approx(1, abs=0.1)
    assert fit.subject_spread.sd == pytest.approx(1 / np.hypot(1, 0.5), abs=0.2)
    from_sessions = fit_group(replace(question, is_adaptive=True), FitSettings())
    assert from_sessions.differences == fit.differences


def test_adaptive_ratings_are_not_compressed(read_question):
    rng, design = np.random.default_rng(1), Design("rating", "filter", 100, trial_count=24)
    panels = [simulate_table(rng, design, 2) for _ in range(4)]
    slopes = [compute_slope(fit_group(read_question(t), FitSettings()), x) for t, x in panels]
    assert np.mean(slopes) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("deflection", [0.05, 0.45])
def test_sliders_of_constant_deflection_equal_the_choices(read_question, deflection):
    design = Design("choice", subject_count=8, trial_count=30, spread=0.5)
    table, _ = simulate_table(np.random.default_rng(2), design)
    sliders = table.assign(slider=0.5 + np.where(table.winner == table.b, deflection, -deflection))
    expected, actual = (
        fit_group(read_question(answers), FitSettings()).estimate.mean
        for answers in (table, sliders.drop(columns="winner"))
    )
    assert actual == pytest.approx(expected, abs=0.15)


def test_timid_and_bold_sliders_give_the_same_scores(read_question):
    design = Design("degree", subject_count=8, trial_count=30, spread=0.5)
    timid, bold = (
        fit_group(read_question(simulate_table(np.random.default_rng(3), d)[0]), FitSettings())
        for d in (replace(design, median_gain=0.2), replace(design, median_gain=2))
    )
    assert timid.estimate.mean == pytest.approx(bold.estimate.mean, abs=0.1)
    assert bold.parameters["slider_gain"] / timid.parameters["slider_gain"] == pytest.approx(
        10, 0.2
    )


def test_grades_do_not_depend_on_how_boldly_each_subject_uses_them(read_question):
    design = Design("graded", subject_count=20, trial_count=40, spread=0)
    timid, bold = (
        simulate_table(np.random.default_rng(3), replace(design, median_gain=gain), 0.5)
        for gain in (0.5, 3)
    )
    # The timid subjects hear c0 to c3, and the bold ones c2 to c5.
    table = pd.concat(
        rows.assign(subject=rows.subject + omitted[0])[~rows[["a", "b"]].isin(omitted).any(axis=1)]
        for rows, omitted in ((timid[0], ["c4", "c5"]), (bold[0], ["c0", "c1"]))
    )
    question = read_question(table)
    assert question.category_count == 7
    estimate = fit_group(question, FitSettings()).estimate
    expected = [timid[1][item] for item in estimate.items]
    assert estimate.mean == pytest.approx(expected, rel=0.15, abs=0.2)


def test_sparse_comparisons_are_not_shrunk(read_question):
    rng, design = np.random.default_rng(6), Design("choice", "fixed", 30, 1, 120, 30, 0.5)
    panels = [simulate_table(rng, design) for _ in range(2)]
    slopes = [compute_slope(fit_group(read_question(t), FitSettings()), x) for t, x in panels]
    assert np.mean(slopes) == pytest.approx(1, abs=0.1)  # the posterior mean's is 0.75


@pytest.mark.parametrize("answer", ["ranking", "best_worst"])
def test_sets_are_in_the_unit_of_pairs(read_question, answer):
    design = Design(answer, subject_count=60, trial_count=30, spread=0)
    table, truth = simulate_table(np.random.default_rng(7), design)
    estimate = fit_group(read_question(table), FitSettings()).estimate
    assert estimate.mean == pytest.approx([truth[item] for item in estimate.items], abs=0.12)


def test_identical_stimuli_show_no_spread_and_no_difference(read_question):
    rng, design = np.random.default_rng(4), Design("choice", spread=0)
    fits = [
        fit_group(read_question(simulate_table(rng, design, 0)[0]), FitSettings())
        for _ in range(10)
    ]
    assert sum(fit.subject_spread.sd > 0 for fit in fits) <= 1
    assert sum(fit.anova[0].p < 0.05 for fit in fits) <= 2
    assert all(0.1 < fit.subject_spread.high < 0.9 for fit in fits)


def test_comparisons_detect_groups_with_different_preferences(read_question):
    rng = np.random.default_rng(5)
    halves = [simulate_table(rng, Design("choice", subject_count=8, spread=0.5))[0] for _ in "xy"]
    table = pd.concat([halves[0], halves[1].assign(subject="t" + halves[1].subject)])
    question = read_question(table)
    factors = [
        Factor("panel", {name: name[0] for name in question.subjects}),
        Factor("parity", {name: str(int(name[-1]) % 2) for name in question.subjects}),
    ]
    anova = fit_group(question, FitSettings(), Predictors(factors)).anova
    p = {row.effect: row.p for row in anova}
    assert list(p) == ["condition", "condition:panel", "condition:parity"]
    assert p["condition:panel"] < 0.001 < p["condition:parity"]
