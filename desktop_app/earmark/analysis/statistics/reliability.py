"""Reliability of one question: each subject's performance, test-retest and the fit of Case V."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import fdtrc

from earmark.analysis.data.answers import Question, Ratings
from earmark.analysis.data.columns import group_rows
from earmark.analysis.statistics.case_v import CaseVFit, run_case_v_test
from earmark.analysis.statistics.design import cross_codes
from earmark.analysis.statistics.retest import Retest, compute_correlations, compute_retest
from earmark.model.arrays import Floats, Ints
from earmark.model.group.terms import sum_by_index

_MAX_TESTED_ITEMS = 200


@dataclass(frozen=True)
class DiscriminationTest:
    """The F test of the items in one subject's ratings, after removing programme means."""

    f: float
    p: float


@dataclass(frozen=True, kw_only=True)
class SubjectPerformance:
    score_sd: float  # over items
    panel_correlation: float | None  # with the mean scores of the other subjects
    repeat_sd: float | None = None  # between repeated ratings of one stimulus
    discrimination: DiscriminationTest | None = None


@dataclass(frozen=True, kw_only=True)
class Reliability:
    subjects: dict[str, SubjectPerformance]
    retest: Retest | None
    case_v: CaseVFit | None


def assess_reliability(
    question: Question, subjects: Sequence[str], scores: Floats, visits: Sequence[Question]
) -> Reliability:
    """`scores` has shape (subjects, items), with NaN for items that were not presented.

    `visits` has the answers of the first and the second visit, or is empty.
    """
    totals, counts = np.nansum(scores, axis=0), np.isfinite(scores).sum(axis=0)
    others = np.where(counts > 1, (totals - scores) / np.maximum(counts - 1, 1), np.nan)
    repeat_sds, tests = {}, {}
    if question.is_rated and len(subjects):
        repeat_sds, tests = _compute_repeat_sds(question), _run_discrimination_tests(question)
    performances = {
        name: SubjectPerformance(
            score_sd=sd,
            panel_correlation=correlation,
            repeat_sd=repeat_sds.get(name),
            discrimination=tests.get(name),
        )
        for name, sd, correlation in zip(
            subjects,
            np.nanstd(scores, axis=1).tolist(),
            compute_correlations(scores, others),
            strict=True,
        )
    }
    return Reliability(
        subjects=dict(sorted(performances.items())),
        retest=compute_retest(visits[0], visits[1], subjects) if visits else None,
        case_v=run_case_v_test(question),
    )


def _subtract_group_means(values: Floats, groups: Ints) -> Floats:
    """Centre the rows of `values`, shape (rows, columns), within each of `groups`."""
    indices = cross_codes(groups)
    indicators = sparse.csr_array((np.ones(len(indices)), (indices, np.arange(len(indices)))))
    centred: Floats = values - (indicators @ values / np.bincount(indices)[:, None])[indices]
    return centred


def _compute_repeat_sds(question: Question) -> dict[str, float]:
    """Return the SD between ratings of one stimulus, for each subject who repeated any."""
    ratings = question.ratings
    stimuli = cross_codes(ratings.subject, ratings.programme, ratings.item)
    residuals = _subtract_group_means(ratings.value[:, None], stimuli)
    squares = sum_by_index(ratings.subject, residuals**2, 0)
    dofs = sum_by_index(ratings.subject, 1 - 1 / np.bincount(stimuli)[stimuli], 0)
    return {question.subjects[i]: math.sqrt(squares[i] / dofs[i]) for i in np.flatnonzero(dofs)}


def _run_discrimination_tests(question: Question) -> dict[str, DiscriminationTest | None]:
    ratings = question.ratings
    return {
        question.subjects[ratings.subject[rows[0]]]: _run_discrimination_test(
            ratings.select_rows(rows)
        )
        for rows in group_rows(ratings.subject)
    }


def _run_discrimination_test(ratings: Ratings) -> DiscriminationTest | None:
    items = np.unique(ratings.item)
    if len(items) > min(_MAX_TESTED_ITEMS, len(ratings) - 1):
        return None
    columns = np.column_stack([ratings.value, ratings.item[:, None] == items])
    centred = _subtract_group_means(columns, ratings.programme)
    y, design = centred[:, 0], centred[:, 1:]
    coefficients, _, item_dof, _ = np.linalg.lstsq(design, y, rcond=1e-9)
    error_dof = len(y) - len(np.unique(ratings.programme)) - item_dof
    fitted = design @ coefficients
    error = float(np.square(y - fitted).sum())
    if not (item_dof and error_dof and error > 1e-12):
        return None
    f = float(fitted @ fitted / item_dof / (error / error_dof))
    return DiscriminationTest(f, float(fdtrc(item_dof, error_dof, f)))
