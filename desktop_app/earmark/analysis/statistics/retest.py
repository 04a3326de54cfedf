"""Test-retest reliability between each subject's first two visits."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from earmark.analysis.data.answers import Question
from earmark.analysis.statistics.individual import estimate_subject_scores
from earmark.analysis.statistics.response_bias import has_presented_sides
from earmark.model.arrays import Floats

_MIN_VALUES = 3


@dataclass(frozen=True)
class Retest:
    icc: float | None  # of one subject's score for one item
    group_correlation: float | None  # between the two visits' mean scores
    correlations: dict[str, float | None]  # between each subject's two visits


def compute_correlations(first: Floats, second: Floats) -> list[float | None]:
    """Return each row's Pearson's r where neither is NaN; None for too few or constant values."""
    is_shared = ~np.isnan(first + second)
    counts = is_shared.sum(axis=1, keepdims=True)
    values = np.where(is_shared, [first, second], 0)
    x, y = is_shared * (values - values.sum(axis=2, keepdims=True) / np.maximum(counts, 1))
    norms = np.linalg.norm([x, y], axis=2)
    is_defined = (counts[:, 0] >= _MIN_VALUES) & (norms.min(axis=0) > 1e-9)
    r = np.clip(np.vecdot(x, y) / np.maximum(norms.prod(axis=0), 1e-300), -1, 1)
    return [value if ok else None for value, ok in zip(r.tolist(), is_defined, strict=True)]


def compute_intraclass_correlation(values: Floats) -> float | None:
    """Return ICC(2,1) of Shrout and Fleiss (1979), for `values` of shape (targets, occasions)."""
    if len(values) < _MIN_VALUES or np.ptp(values) < 1e-9:
        return None
    n, k = values.shape
    targets, occasions = k * values.mean(axis=1).var(ddof=1), n * values.mean(axis=0).var(ddof=1)
    total = values.var() * values.size
    error = (total - (n - 1) * targets - (k - 1) * occasions) / ((n - 1) * (k - 1))
    return float((targets - error) / (targets + (k - 1) * error + k * (occasions - error) / n))


def compute_retest(first: Question, second: Question, subjects: Collection[str]) -> Retest | None:
    """`first` and `second` hold one question's answers on each visit, matched by name."""
    visits = [
        {question.subjects[code]: subset for code, subset in question.split_by_subject().items()}
        for question in (first, second)
    ]
    subjects = sorted(visits[0].keys() & visits[1].keys() & set(subjects))
    items = sorted(set(first.items) & set(second.items))
    if not (items and subjects):
        return None
    sided = has_presented_sides(first)

    def fit_scores(question: Question) -> list[float]:
        fitted = estimate_subject_scores(question, sided=sided)
        return [fitted[item].mean if item in fitted else np.nan for item in items]

    # Shape (subjects, items, visits).
    scores = np.dstack([[fit_scores(visit[name]) for name in subjects] for visit in visits])
    is_shared = ~np.isnan(scores).any(axis=2)
    means = np.ma.masked_array(scores, np.dstack([~is_shared] * 2)).mean(axis=0).filled(np.nan)
    return Retest(
        compute_intraclass_correlation(scores[is_shared]),
        compute_correlations(*means.T[:, None])[0],
        dict(zip(subjects, compute_correlations(*np.moveaxis(scores, 2, 0)), strict=True)),
    )
