import numpy as np
import pytest

from earmark.analysis.statistics.estimate import adjust_holm
from earmark.analysis.statistics.scaling import fit_group_scores
from tests.analysis.simulated import make_question


def test_adjust_holm_matches_known_values():
    assert adjust_holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx(
        [0.03, 0.06, 0.06, 0.02]
    )


def test_differences_skip_pairs_across_components():
    rows = [
        (first + 3 * part, (first + 1) % 3 + 3 * part, 1) for part in (0, 1) for first in (0, 1)
    ]
    differences = fit_group_scores(make_question([rows * 30], 6)).estimate.compute_differences()
    assert len(differences) == 6
    assert all((d.better < "i3") == (d.worse < "i3") for d in differences)
