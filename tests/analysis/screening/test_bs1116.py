import numpy as np
import pytest
from scipy.stats import ttest_1samp

from earmark.analysis.data.answers import DIFFERENCE_SCALE, Question, Ratings
from earmark.analysis.screening.bs1116 import run_difference_grade_tests


def make_grade_question(grades):
    subject, item = np.indices(grades.shape).reshape(2, -1)
    ratings = Ratings(subject=subject, programme=0 * item, item=item, value=grades.ravel())
    items = tuple(map(str, range(grades.shape[1])))
    return Question(name="quality", items=items, ratings=ratings, scale=DIFFERENCE_SCALE)


def simulate_grades(rng, detection_rates):
    is_detected = rng.random((len(detection_rates), 16)) < np.array(detection_rates)[:, None]
    return np.where(is_detected, -1, 1) * rng.uniform(0.1, 2, is_detected.shape)


def test_coin_toss_fails_the_one_sided_t_test():
    grades = simulate_grades(np.random.default_rng(0), [0.97] * 5 + [0.5])
    tests = run_difference_grade_tests(make_grade_question(grades)).values()
    expected = ttest_1samp(grades, 0, axis=1, alternative="less").pvalue
    assert [test.p for test in tests] == pytest.approx(expected)
    assert [test.is_passed for test in tests] == [True] * 5 + [False]
    assert [*tests][-1].is_below_panel


def test_transparent_conditions_decide_nothing():
    grades = simulate_grades(np.random.default_rng(1), [0.5] * 10)
    tests = run_difference_grade_tests(make_grade_question(grades)).values()
    assert not any(test.is_below_panel for test in tests)


def test_attentive_subjects_who_fail_for_lack_of_trials_are_rarely_flagged():
    grades = np.random.default_rng(2).normal(-0.8, 1, (200, 9))
    tests = run_difference_grade_tests(make_grade_question(grades)).values()
    failed = [test for test in tests if not test.is_passed]
    assert len(failed) > 40
    assert sum(test.is_below_panel for test in failed) <= 10
