import pytest

from earmark.analysis.planning.formats import compare_formats
from tests.studies import make_grid_study


def compare_step(directory, step, conditions="abcde", programmes=("jazz",)):
    study = make_grid_study(directory, f"{{{step}}}", conditions, programmes)
    return compare_formats(study.study.steps[0], study.step_resources[0])


def test_minutes_count_each_presentation_once_for_joint_questions(tmp_path):
    comparison = compare_step(tmp_path, "kind: compare, questions: {a: A, b: B, c: C}")
    by_title = {estimate.title: estimate for estimate in comparison.estimates}
    blocks = by_title["Forced choice of two"]
    together = by_title["Forced choice of two, questions together"]
    # The tones last 0.5 s, and a choice takes 2 s.
    assert 60 * blocks.minutes == pytest.approx(3 * blocks.trial_count * (2 * 0.5 + 2))
    assert 60 * together.minutes == pytest.approx(together.trial_count * (2 * 0.5 + 3 * 2))
    assert together.trial_count > blocks.trial_count
    assert [estimate for estimate in comparison.estimates if estimate.is_current] == [blocks]
    assert comparison.estimates[0].title.lower() in comparison.describe_recommendation()


@pytest.mark.parametrize(
    ("step", "conditions"), [("kind: odd", "abcde"), ("kind: compare", "abc"), ("kind: rest", "a")]
)
def test_no_comparison_without_enough_items_to_score(tmp_path, step, conditions):
    assert compare_step(tmp_path, step, conditions) is None
