"""The post-screening of ITU-R BS.1116: a one-sided t test of each subject's difference grades."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import nctdtrit, stdtr

from earmark.analysis.data.answers import DIFFERENCE_SCALE, Question
from earmark.analysis.data.columns import group_rows
from earmark.model.arrays import Floats

_ALPHA = 0.05
_MIN_GRADES = 3
_DEFAULT_EFFECT_SIZE = 1.0  # of an attentive subject's grades, where there is no panel
# An attentive subject's t statistic is taken to exceed this quantile of its noncentral
# distribution, at this fraction of the panel's median effect size.
_ATTENTIVE_QUANTILE, _ATTENTIVE_EFFECT_RATIO = 0.04, 0.85


@dataclass(frozen=True)
class DifferenceGradeTest:
    mean: float
    grade_count: int
    p: float  # for a mean below zero
    is_below_panel: bool  # if not, a failure may be due to few trials or inaudible impairments

    @property
    def is_passed(self) -> bool:
        return self.p < _ALPHA


def run_difference_grade_tests(question: Question) -> dict[int, DifferenceGradeTest]:
    """Return the tests by subject code; empty unless `question` has difference grades."""
    if question.scale != DIFFERENCE_SCALE:
        return {}
    ratings = question.ratings
    grades = {
        int(ratings.subject[rows[0]]): ratings.value[rows]
        for rows in group_rows(ratings.subject)
        if len(rows) >= _MIN_GRADES
    }
    effect_sizes = np.array([-g.mean() / max(g.std(ddof=1), 1e-9) for g in grades.values()])
    tests = {}
    for index, (subject, values) in enumerate(grades.items()):
        count, t = len(values), effect_sizes[index] * math.sqrt(len(values))
        is_below_panel = t < _compute_attentive_bound(np.delete(effect_sizes, index), count)
        tests[subject] = DifferenceGradeTest(
            float(values.mean()), count, float(stdtr(count - 1, -t)), bool(is_below_panel)
        )
    return tests


def _compute_attentive_bound(other_effect_sizes: Floats, grade_count: int) -> float:
    """Return the least t statistic that is consistent with being as sensitive as the others."""
    effect_size = np.median(other_effect_sizes) if len(other_effect_sizes) else _DEFAULT_EFFECT_SIZE
    dof, typical_t = grade_count - 1, effect_size * math.sqrt(grade_count)
    if stdtr(dof, -typical_t) >= _ALPHA:
        return -math.inf
    noncentrality = min(_ATTENTIVE_EFFECT_RATIO * typical_t, 30)
    return float(nctdtrit(dof, noncentrality, _ATTENTIVE_QUANTILE))
