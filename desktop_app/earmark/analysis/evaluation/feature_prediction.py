"""How well features or objective metrics predict the group's scores of held-out items."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy.stats import rankdata
lazy from sklearn.linear_model import RidgeCV
lazy from sklearn.model_selection import KFold, cross_val_predict
lazy from sklearn.pipeline import make_pipeline
lazy from sklearn.preprocessing import StandardScaler

from earmark.analysis.statistics.individual import select_feature_rows
from earmark.model.arrays import Floats
from earmark.storage.tables.features import FeatureTable

ALL_FEATURES = "all features together"
MIN_ITEMS = 5
_PERMUTATION_COUNT = 1_999
_FOLDS = 10
_PENALTIES = np.logspace(-2, 4, 13)
_ALPHA = 0.05


@dataclass(frozen=True, eq=False)
class FeaturePrediction:
    """A linear regression of the scores on one feature, or a ridge regression on all of them."""

    name: str
    pearson: float | None  # with the scores; None for all features together
    spearman: float | None
    held_out_r2: float  # 1 - squared error / that of the training mean, on held-out items
    held_out_rmse: float
    p_adjusted: float  # family-wise over all predictors, by permutation
    predictions: Floats  # of each item, from a fit without it

    @property
    def is_predictive(self) -> bool:
        return self.p_adjusted < _ALPHA and self.held_out_r2 > 0


def evaluate_features(
    items: Sequence[str], scores: Floats, features: FeatureTable
) -> list[FeaturePrediction]:
    """Return the predictors by descending held-out R²; none below `MIN_ITEMS` items."""
    x = np.hstack([*select_feature_rows(features, items).values()])
    is_varying = np.ptp(x, axis=0) > 0
    if len(items) < MIN_ITEMS or not is_varying.any() or np.ptp(scores) < 1e-9:
        return []
    names = np.concatenate([*features.names.values()])[is_varying].tolist()
    x, y = _normalize_columns(x[:, is_varying]), scores - scores.mean()
    count, pearson = len(y), x.T @ y / np.linalg.norm(y)
    spearman = _normalize_columns(rankdata(x, axis=0)).T @ _normalize_columns(rankdata(y))
    # Leave-one-out residuals in closed form. A feature that varies only in the held-out item has a
    # leverage of 1, and predicts the training mean.
    leverage, baseline = 1 / count + x**2, y * count / (count - 1)
    residuals = np.where(
        leverage < 1 - 1e-9,
        (y[:, None] - x * (y @ x)) / np.maximum(1 - leverage, 1e-9),
        baseline[:, None],
    )
    rows = list(zip(names, pearson.tolist(), spearman.tolist(), residuals.T, strict=True))
    if len(names) > 1:
        model = make_pipeline(StandardScaler(), RidgeCV(_PENALTIES))
        folds = KFold(min(_FOLDS, count), shuffle=True, random_state=0)
        rows.append((ALL_FEATURES, None, None, y - cross_val_predict(model, x, y, cv=folds)))
    predictors = [
        FeaturePrediction(
            name,
            r,
            rho,
            float(1 - errors @ errors / (baseline @ baseline)),
            float(np.sqrt(np.mean(errors**2))),
            p,
            scores - errors,
        )
        for (name, r, rho, errors), p in zip(rows, _compute_adjusted_p(x, y), strict=True)
    ]
    return sorted(predictors, key=lambda predictor: -predictor.held_out_r2)


def _normalize_columns(values: Floats) -> Floats:
    """Return columns of zero mean and unit norm."""
    scaled = values / np.abs(values).max(axis=0)  # squares of extreme values would overflow
    centred = scaled - scaled.mean(axis=0)
    normalized: Floats = centred / np.linalg.norm(centred, axis=0)
    return normalized


def _compute_adjusted_p(x: Floats, y: Floats) -> list[float]:
    """Return a p-value for each column of `x` and, if there are several, for all together.

    The statistics are each squared correlation and their sum, on a common scale of ranks. Each is
    compared with the permutation distribution of the largest (Westfall and Young, 1993).
    """
    permuted = np.random.default_rng(0).permuted(np.tile(y, (_PERMUTATION_COUNT, 1)), axis=1)
    squares = ((np.vstack([y, permuted]) @ x) ** 2 / (y @ y)).round(12)
    largest, sums = squares.max(axis=1), squares.sum(axis=1).round(12)
    ranks = np.searchsorted(np.sort(largest), [*squares[0]])
    null_ranks = np.searchsorted(np.sort(largest), largest)
    if x.shape[1] > 1:
        sum_ranks = np.searchsorted(np.sort(sums), sums)
        ranks, null_ranks = np.append(ranks, sum_ranks[0]), np.maximum(null_ranks, sum_ranks)
    p: list[float] = (null_ranks >= ranks[:, None]).mean(axis=1).tolist()
    return p
