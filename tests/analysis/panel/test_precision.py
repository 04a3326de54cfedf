from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from earmark.analysis.panel.precision import PrecisionCurve
from earmark.analysis.panel.result import iter_panel_results
from earmark.analysis.reading.source import read_source
from earmark.analysis.statistics.estimate import Estimate


def make_curve(sd, subject_count):
    """Return the curve of a one-sample mean whose sample SD is `sd`."""
    covariance, dof = np.array([[sd**2 / subject_count]]), np.array([subject_count - 1.0])
    return PrecisionCurve(Estimate(("a",), np.zeros(1), covariance, dof), subject_count)


def write_choices(path: Path, subject_count, rng):
    """Write Bradley-Terry choices with heavy-tailed tastes, neither of which the model assumes."""
    lines = ["subject,a,b,winner"]
    for subject in range(subject_count):
        scores = np.linspace(-1, 1, 6) + 0.6 * rng.standard_t(5, 6)
        for _ in range(30):
            a, b = rng.choice(6, 2, replace=False)
            winner = a if scores[a] - scores[b] > rng.logistic(scale=0.8) else b
            lines.append(f"s{subject:03},i{a},i{b},i{winner}")
    path.write_text("\n".join(lines))
    return path


def test_required_subjects_match_the_t_interval():
    required = make_curve(sd=12, subject_count=6).count_required_subjects(5)
    half_widths = [stats.t.ppf(0.975, n - 1) * 12 / np.sqrt(n) for n in (required - 1, required)]
    assert half_widths[0] > 5 >= half_widths[1]


def test_reached_and_unreachable_targets():
    curve = make_curve(sd=1, subject_count=10)
    assert curve.count_required_subjects(2) == 10
    assert curve.count_required_subjects(1e-4) is None


def test_small_panels_predict_the_precision_of_a_large_one(tmp_path):
    rng = np.random.default_rng(0)

    def fit_panel(subject_count):
        dataset = read_source(write_choices(tmp_path / "choices.csv", subject_count, rng))
        return next(iter_panel_results(dataset)).scores[0]

    predictions = [fit_panel(10).precision_curve.predict_half_width(80) for _ in range(6)]
    assert np.mean(predictions) == pytest.approx(fit_panel(80).half_widths[80], rel=0.2)
