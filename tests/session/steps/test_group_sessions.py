"""`goal: group` in sessions: each subject continues from the earlier ones."""

import pytest

from earmark.errors import EarmarkError
from tests.studies import MINIMAL_STUDY, make_study, read_logged_events, run_session

STUDY = MINIMAL_STUDY + "        goal: group\n"


def test_group_goal_pools_the_earlier_subjects_comparisons(tmp_path):
    study = make_study(tmp_path, STUDY)
    *_, log = (run_session(study, tmp_path / "s", name) for name in ("S01", "S02", "S03"))
    (start,), (end,) = (read_logged_events(log, name) for name in ("start", "end"))
    assert start["value"]["subjects"] == 2
    assert max(start["value"]["sd"]) < start["value"]["spread"]
    assert "sites" in end["summaries"]["0"]["preference"]["own"]
    assert not read_logged_events(log, "fault")


def test_group_goal_without_a_panel_is_rejected(tmp_path):
    with pytest.raises(EarmarkError, match="Delete `panel: false`"):
        make_study(tmp_path, STUDY + "        panel: false\n")
