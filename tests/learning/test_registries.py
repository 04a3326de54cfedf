from typing import get_args

from earmark.learning.goals import GOALS
from earmark.learning.names import GoalName, SelectorName
from earmark.learning.selectors.registry import SELECTORS


def test_every_goal_name_is_registered():
    assert set(GOALS) == set(get_args(GoalName))


def test_every_selector_name_has_a_distinct_selector():
    assert set(SELECTORS) == set(get_args(SelectorName))
    assert len(set(SELECTORS.values())) == len(SELECTORS)
