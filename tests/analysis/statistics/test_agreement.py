import numpy as np
import pytest
from scipy import stats

from earmark.analysis.statistics.agreement import compute_agreement, compute_kendall_tau
from tests.analysis.simulated import simulate_panel


def test_kendall_tau_matches_scipy_with_missing_items_and_ties():
    scores = np.random.default_rng(4).normal(size=(2, 12)).round()
    scores[0, :3] = np.nan
    assert compute_kendall_tau(scores)[0, 1] == pytest.approx(
        stats.kendalltau(*scores[:, 3:]).statistic
    )


def test_clustering_splits_only_opposed_preferences():
    rng = np.random.default_rng(5)
    names, (_, scores) = tuple("abcdefghijkl"), simulate_panel(rng, 12, 10, 0.7)
    assert len(compute_agreement(names, scores).clusters) == 1
    scores[8:] *= -1
    assert compute_agreement(names, scores).clusters == [list("abcdefgh"), list("ijkl")]
