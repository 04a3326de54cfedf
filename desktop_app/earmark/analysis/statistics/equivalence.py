"""Equivalence of conditions within a margin, by two one-sided tests (Schuirmann, 1987)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from earmark.analysis.data.answers import DIFFERENCE_SCALE, Question
from earmark.analysis.statistics.design import cross_codes
from earmark.analysis.statistics.estimate import (
    SIGNIFICANCE_LEVEL,
    Estimate,
    IntervalTest,
    SamplingError,
    collect_tests,
)
from earmark.analysis.statistics.ratings import estimate_mean_ratings
from earmark.model.arrays import Ints

_IMPLICIT_REFERENCE = "the reference"


@dataclass(frozen=True)
class Equivalence:
    """Tests against |difference| >= margin, with the 90% CIs that correspond to `p`."""

    better: str
    worse: str
    difference: float
    has_reference: bool
    test: IntervalTest
    across_programmes: IntervalTest | None


def run_equivalence_tests(
    question: Question, estimate: Estimate, margin: float
) -> list[Equivalence]:
    """Holm's correction treats the pairs with the reference as a family of their own."""
    reference = question.reference
    if question.scale == DIFFERENCE_SCALE and reference not in question.items:
        reference = _IMPLICIT_REFERENCE
        estimate = estimate_mean_ratings(_add_zero_reference(question))
    better, worse = estimate.list_pairs()
    is_reference = np.array([item == reference for item in estimate.items])
    has_reference = is_reference[better] | is_reference[worse]
    return [
        equivalence
        for value in (True, False)
        for rows in [has_reference == value]
        for equivalence in _test_family(estimate, better[rows], worse[rows], margin, value)
    ]


def _test_family(
    estimate: Estimate, better: Ints, worse: Ints, margin: float, has_reference: bool
) -> list[Equivalence]:
    difference = estimate.mean[better] - estimate.mean[worse]

    def run_one_sided_tests(error: SamplingError) -> list[IntervalTest | None]:
        standard_error, dof = error
        half_width = stdtrit(dof, 1 - SIGNIFICANCE_LEVEL) * standard_error
        # `difference` is not negative, so the test at +margin has the larger p-value.
        p = stdtr(dof, (difference - margin) / standard_error)
        return collect_tests(difference - half_width, difference + half_width, p)

    within, across = map(run_one_sided_tests, estimate.compute_sampling_errors(better, worse))
    return [
        Equivalence(estimate.items[i], estimate.items[j], value, has_reference, test, general)
        for i, j, value, test, general in zip(
            better, worse, difference.tolist(), within, across, strict=True
        )
        if test
    ]


def _add_zero_reference(question: Question) -> Question:
    """Add the item from which difference grades are measured, once for each subject's programme."""
    ratings = question.ratings
    units = cross_codes(ratings.subject, ratings.programme)
    rows = ratings.select_rows(np.unique(units, return_index=True)[1])
    zeros = replace(rows, item=np.full(len(rows), len(question.items)), value=np.zeros(len(rows)))
    return replace(
        question,
        items=(*question.items, _IMPLICIT_REFERENCE),
        ratings=ratings.concatenate_rows(zeros),
    )
