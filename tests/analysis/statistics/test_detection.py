import numpy as np
import pytest
from scipy.stats import binomtest, ttest_1samp

from earmark.analysis.statistics.detection import run_blind_checks
from earmark.analysis.statistics.proportions import estimate_group_proportion
from earmark.session.discrimination import DiscriminationCounts


def test_interval_covers_when_a_quarter_of_listeners_hear_the_difference():
    rng = np.random.default_rng(0)
    panels = rng.binomial(16, np.where(rng.random((1000, 12)) < 0.25, 0.95, 0.5))
    groups = [estimate_group_proportion([DiscriminationCounts(k, 16) for k in p]) for p in panels]
    assert 0.92 <= np.mean([group.low <= 0.6125 <= group.high for group in groups]) <= 0.98


def test_blind_check_keeps_its_error_rate_when_recommendations_vary():
    rng = np.random.default_rng(1)
    keys = {"search": "eq", "rival": "unprocessed", "after": "", "trials": 8}
    p_values = [
        run_blind_checks([keys | {"subject": s, "wins": k} for s, k in enumerate(wins)])[0].p_holm
        for wins in rng.binomial(8, rng.beta(1.5, 1.5, (1000, 10)))
    ]
    assert 0.025 <= np.mean(np.array(p_values) < 0.05) <= 0.065


def test_single_subject_gets_the_exact_test():
    result, expected = estimate_group_proportion([DiscriminationCounts(13, 16)]), binomtest(13, 16)
    assert (result.low, result.high) == pytest.approx(expected.proportion_ci())
    assert result.p == pytest.approx(expected.pvalue / 2)


def test_fit_tests_discrimination_over_subjects(run_json, write_table):
    correct_counts = np.array([20, 19, 10, 9, 11, 8, 10, 10])
    rows = "".join(
        f"S{subject},p{trial % 2},ref,codec,{int(trial < count)}\n"
        for subject, count in enumerate(correct_counts)
        for trial in range(20)
    )
    result = run_json("fit", write_table("subject,programme,a,b,correct\n" + rows))
    [overall] = result["overall_detections"]
    assert (overall["subjects"], overall["right"], overall["trials"]) == (8, 97, 160)
    expected = ttest_1samp(correct_counts, 10, alternative="greater").pvalue
    assert overall["p"] == pytest.approx(expected, rel=0.1)  # the pooled binomial test gives 0.004
    assert [row["programme"] for row in result["detections"] if not row["subject"]] == ["p0", "p1"]
