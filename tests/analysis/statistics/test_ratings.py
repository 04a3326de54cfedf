import numpy as np
import pytest
from scipy import stats

from earmark.analysis.data.answers import Question, Ratings, RatingScale
from earmark.analysis.reading.source import read_source
from earmark.analysis.report.document import Plot
from earmark.analysis.report.questions import iter_question_parts
from earmark.analysis.results import analyse_dataset
from earmark.analysis.statistics.ratings import estimate_mean_ratings


def test_ratings_match_t_intervals_and_paired_t_tests():
    rng = np.random.default_rng(3)
    values = rng.normal(50, 10, (9, 1)) + rng.normal([0, 3], 3, (9, 2))
    subject, item = np.indices(values.shape).reshape(2, -1)
    ratings = Ratings(subject=subject, programme=0 * item, item=item, value=values.ravel())
    fit = estimate_mean_ratings(
        Question(name="", items=("x", "y"), ratings=ratings, scale=RatingScale(""))
    )
    assert fit.margin == pytest.approx(stats.t.ppf(0.975, 8) * stats.sem(values))
    assert fit.compute_differences()[0].p == pytest.approx(stats.ttest_rel(*values.T).pvalue)


def test_difference_variance_is_floored_by_rounding(run_json, write_table):
    path = write_table("subject,item,rating\nA,x,5\nA,y,4\nB,x,3\nB,y,2\n")
    (difference,) = run_json("fit", path)["questions"]["preference"]["differences"]
    # Four ratings, each rounded to a whole point, give the difference a variance of 1 / 12.
    assert difference["p"] == pytest.approx(2 * stats.t.sf(12**0.5, 1))


def test_single_rating_variance_is_floored_by_rounding(run_json, write_table):
    score = run_json("fit", write_table("item,rating\nx,5\n"))["questions"]["preference"]["scores"][
        "x"
    ]
    assert score["high"] - 5 == pytest.approx(stats.t.ppf(0.975, 1) / 12**0.5)


def test_single_subject_intervals_are_clipped_and_captioned(write_table):
    path = write_table("item,rating\nreference,100\nreference,90\nx,10\nx,40\n")
    (result,) = analyse_dataset(read_source(path)).questions
    assert result.group_fit.estimate.interval.ravel() == pytest.approx(
        [31.47, 0, 100, 100], abs=0.01
    )
    assert result.group_fit.estimate.compute_differences()[0].high == 100
    plot = next(part for part in iter_question_parts(result) if isinstance(part, Plot))
    assert "over single ratings" in plot.caption
