from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from earmark.analysis.evaluation.feature_prediction import ALL_FEATURES, evaluate_features
from earmark.storage.tables.features import FeatureTable


def evaluate_columns(x, scores):
    items, names = [*map(str, range(len(x)))], [f"x{i}" for i in range(x.shape[1])]
    table = FeatureTable(Path(), {item: int(item) for item in items}, {"all": x}, {"all": names})
    return {predictor.name: predictor for predictor in evaluate_features(items, scores, table)}


def test_informative_feature_is_found_among_useless_ones():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(20, 5)), np.ones(20), np.arange(20) == 3])
    scores = 50 - 10 * x[:, 2] + rng.normal(0, 5, 20)
    result = evaluate_columns(x, scores)
    assert {name for name, p in result.items() if p.is_predictive} <= {"x2", ALL_FEATURES}
    assert result["x2"].is_predictive
    assert result["x2"].pearson == pytest.approx(stats.pearsonr(x[:, 2], scores)[0])
    assert result["x2"].spearman == pytest.approx(stats.spearmanr(x[:, 2], scores)[0])
    for column in (2, 6):
        expected = cross_val_predict(LinearRegression(), x[:, [column]], scores, cv=LeaveOneOut())
        assert result[f"x{column}"].predictions == pytest.approx(expected)


def test_useless_features_are_rarely_called_predictive():
    rng = np.random.default_rng(1)
    results = [evaluate_columns(rng.normal(size=(8, 10)), rng.normal(size=8)) for _ in range(20)]
    assert sum(any(p.is_predictive for p in result.values()) for result in results) <= 3
