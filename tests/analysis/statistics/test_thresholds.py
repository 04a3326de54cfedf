import numpy as np
import pytest
from scipy import stats

from earmark.analysis.statistics.means import estimate_censored_mean
from earmark.analysis.statistics.thresholds import analyse_thresholds
from earmark.learning.threshold import PsiMarginalProcedure


def test_uncensored_interval_is_students():
    values = np.random.default_rng(0).normal(0.2, 0.3, 7)
    result = estimate_censored_mean(values, np.zeros(7))
    expected = (
        values.mean(),
        values.std(ddof=1),
        *stats.ttest_1samp(values, 0).confidence_interval(),
    )
    assert (result.mean, result.sd, result.low, result.high) == pytest.approx(expected, abs=1e-3)


def test_censored_mean_matches_scipy():
    values = np.random.default_rng(1).normal(0.6, 0.9, 40).clip(-1, 1)
    sides = np.trunc(values)
    data = stats.CensoredData(values[sides == 0], left=values[sides < 0], right=values[sides > 0])
    expected, _ = stats.norm.fit(data)
    assert estimate_censored_mean(values, sides).mean == pytest.approx(expected, abs=1e-3)
    assert estimate_censored_mean(np.ones(3), np.ones(3)) is None


@pytest.mark.parametrize("direction", [1, -1])
def test_group_threshold_respects_log_scale_and_censoring(direction):
    def to_value(level):
        return 100.0 ** (0.5 + direction * (level - 0.5))

    rng, procedure = np.random.default_rng(2), PsiMarginalProcedure(np.linspace(0, 1, 21), 1 / 3)
    truths = 0.8 + 0.3 * stats.norm.ppf((np.arange(12) + 0.5) / 12)
    rows, trials = [], []
    for subject, truth in enumerate(truths):
        keys, answers = {"subject": subject, "session": subject, "step": "1"}, []
        for _ in range(50):
            level = procedure.select_level(answers)
            p_correct = 1 / 3 + 2 / 3 * stats.norm.cdf(level, truth, 0.06)
            answers.append((level, rng.random() < p_correct))
            cells = {"value": to_value(level), "correct": str(answers[-1][1]), "intervals": 3}
            trials.append(keys | cells)
        level = procedure.estimate_threshold(answers).level
        cells = {"parameter": "gap", "scale": "log", "range_from": 1, "range_to": 100}
        cells["threshold"] = to_value(level) if level <= 1 else None
        cells["note"] = "not heard at the easiest value" * (level > 1)
        rows.append(keys | cells | {"share_right": 0.667})
    [group] = analyse_thresholds(rows, trials)
    assert (group.subject_count, group.censored_count) == (12, 3)
    # Dropping the censored subjects would be out by a factor of 1.8.
    assert group.mean == pytest.approx(to_value(0.8), rel=0.2)
    assert group.low < to_value(0.8) < group.high
    function = group.functions[3]
    values, proportions = function.curve
    assert function.trial_counts.sum() == 50
    assert np.interp(2 / 3, proportions, values) == pytest.approx(to_value(truths[3]), rel=0.25)
