import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import ndcg_score

from earmark.analysis.evaluation.metrics import (
    compute_errors,
    compute_ndcg_at_k,
    compute_precision_at_k,
    run_mcnemar_test,
    run_sign_test,
)


def test_metrics_match_scipy_and_scikit_learn():
    first, second = np.array([1.0] * 9 + [0] * 2 + [1] * 5), np.array([0.0] * 9 + [1] * 7)
    assert run_mcnemar_test(first, second) == pytest.approx(stats.binomtest(2, 11).pvalue)
    assert run_sign_test(first - second) == pytest.approx(
        stats.binomtest(9, 11, alternative="greater").pvalue
    )
    assert compute_errors(np.array([0.9, 0.5, 0.2])).tolist() == [0, 0.5, 1]
    scores, relevance = np.array([0.9, 0.1, 0.5, 0.7]), np.array([1.0, 2, 3, 0])
    assert compute_ndcg_at_k(3, scores, relevance) == pytest.approx(
        ndcg_score([2**relevance - 1], [scores], k=3)
    )
    assert compute_precision_at_k(2, scores, relevance) == 0.5
