from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, stats

from earmark.analysis.reading.source import read_source
from earmark.analysis.statistics.case_v import run_case_v_test
from earmark.analysis.statistics.retest import compute_intraclass_correlation
from tests.analysis.panels import Design, simulate_table
from tests.analysis.simulated import make_question, simulate_choices, simulate_panel

FIRST, SECOND = np.array([*combinations(range(6), 2)]).T


def test_icc_matches_shrout_and_fleiss():
    table = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert compute_intraclass_correlation(np.array(table)) == pytest.approx(0.29, abs=0.005)


def test_ratings_over_two_visits(run_json, write_table):
    ratings = np.random.default_rng(0).normal(0, 5, (4, 5, 2)) + 10 * np.arange(2, 7)[:, None]
    ratings[3] = np.random.default_rng(1).uniform(20, 60, (5, 2))
    rows = "".join(f"S{s},i{i},{v + 1},{x}\n" for (s, i, v), x in np.ndenumerate(ratings))
    result = run_json("fit", write_table("subject,item,visit,rating\n" + rows))
    reliability = result["questions"]["preference"]["reliability"]
    for subject, values in enumerate(ratings):
        performance, anova = reliability["subjects"][f"S{subject}"], stats.f_oneway(*values)
        others = np.delete(ratings, subject, axis=0).mean(axis=(0, 2))
        assert performance["discrimination"] == pytest.approx({"f": anova[0], "p": anova[1]})
        assert performance["repeat_sd"] == pytest.approx(values.var(1, ddof=1).mean() ** 0.5)
        expected = stats.pearsonr(values.mean(axis=1), others)[0]
        assert performance["panel_correlation"] == pytest.approx(expected)
        expected = stats.pearsonr(*values.T)[0]
        assert reliability["retest"]["correlations"][f"S{subject}"] == pytest.approx(expected)
    expected = stats.pearsonr(*ratings.mean(axis=0).T)[0]
    assert reliability["retest"]["group_correlation"] == pytest.approx(expected)


def make_round_robin(choices):
    return make_question([[*zip(FIRST, SECOND, row, strict=True)] for row in choices], 6)


def test_case_v_deviance_matches_direct_maximisation():
    choices = np.random.default_rng(2).integers(2, size=(30, 15))
    wins = choices.sum(axis=0)
    fitted = optimize.minimize(
        lambda x: -stats.binom.logpmf(wins, 30, stats.norm.cdf(x[SECOND] - x[FIRST])).sum(),
        np.zeros(6),
    )
    result = run_case_v_test(make_round_robin(choices))
    expected = 2 * (fitted.fun + stats.binom.logpmf(wins, 30, wins / 30).sum())
    assert (result.deviance, result.degrees_of_freedom) == pytest.approx((expected, 10), abs=0.01)


def test_case_v_accepts_individual_tastes_and_rejects_a_cycle():
    rng, p_values = np.random.default_rng(3), []
    for _ in range(100):
        subjects = simulate_panel(rng, 30, 6, 0.8)[1]
        choices = np.array([simulate_choices(rng, 0.5 * s, FIRST, SECOND) for s in subjects])
        p_values.append(run_case_v_test(make_round_robin(choices)).p)
    assert np.mean(np.array(p_values) < 0.05) <= 0.07
    choices[:25, [0, 1, 5]] = 0, 1, 0  # 0 beats 1, 2 beats 0, and 1 beats 2
    assert run_case_v_test(make_round_robin(choices)).p < 0.001


def test_case_v_is_not_tested_on_unequally_presented_pairs():
    session = [(0, 1, 0), (0, 1, 1)] * 20 + [(1, 2, 0), (0, 2, 1)]
    assert run_case_v_test(make_question([session] * 5, 3)) is None


@pytest.mark.parametrize("spread", [0.5, 2])
def test_case_v_is_not_rejected_because_trials_were_adaptive(tmp_path, spread):
    rng, path, p_values = np.random.default_rng(4), tmp_path / "answers.csv", []
    for _ in range(12):
        design = Design("choice", "filter", subject_count=20, trial_count=30, spread=spread)
        simulate_table(rng, design, 1)[0].to_csv(path, index=False)
        result = run_case_v_test(read_source(path).questions[0])
        p_values.append(result.p if result else 1)
    assert np.sum(np.array(p_values) < 0.05) <= 1
    simulate_table(rng, replace(design, selection="fixed"))[0].to_csv(path, index=False)
    assert run_case_v_test(read_source(path).questions[0])
