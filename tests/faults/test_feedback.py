"""Undoing an answer after the subject has seen feedback on it."""

from contextlib import closing
from itertools import pairwise

import pytest

from earmark.ui.console.window import ConsoleWindow
from tests.faults.all_step_kinds import answer_deterministically
from tests.faults.harness import DEVICE
from tests.studies import make_grid_study, open_session

FEEDBACK_STEPS = [
    "kind: abx",
    "kind: abx, training: false, feedback: true, form: two_interval",
    "kind: bs1116, training: false, feedback: true",
    "kind: threshold, processor: noise, easiest: high, intervals: 2",
    "kind: sides",
]


def collect_presentations(tmp_path, step, *, repeat_count):
    """Answer the first trial, then undo it and the preceding page, `repeat_count` times."""
    validated_study = make_grid_study(
        tmp_path, f"{{kind: rest}}, {{{step}}}", ["reference", "aac"], ["jazz"]
    )
    presentations = []
    for _ in range(repeat_count):
        with closing(
            open_session(validated_study, tmp_path / "sessions")
        ) as runner:  # as after a kill
            answer_deterministically(runner)
            trial = runner.advance_to_trial()
            presentations.append(repr((trial.stimuli, trial.detail)))
            answer_deterministically(runner)
            runner.undo_answer()
            runner.advance_to_trial()
            is_rerandomized = runner.build_page().is_rerandomized
            runner.undo_answer()
    return presentations, is_rerandomized


@pytest.mark.parametrize("step", FEEDBACK_STEPS)
def test_undo_after_feedback_rerandomizes_the_trial(tmp_path, step):
    presentations, is_rerandomized = collect_presentations(tmp_path, step, repeat_count=16)
    assert is_rerandomized
    assert len(set(presentations)) == 2
    # Always swapping would reveal the correct answer, as would never swapping.
    assert {before == after for before, after in pairwise(presentations)} == {True, False}


def test_undo_without_feedback_repeats_the_trial(tmp_path):
    presentations, is_rerandomized = collect_presentations(
        tmp_path, "kind: abx, training: false", repeat_count=10
    )
    assert (len(set(presentations)), is_rerandomized) == (1, False)


def test_booth_announces_rerandomized_trial(tmp_path, mute_player, monkeypatch, qtbot):
    validated_study = make_grid_study(tmp_path, "{kind: rest}, {kind: abx}")
    with closing(open_session(validated_study, tmp_path / "sessions")) as runner:
        answer_deterministically(runner)
        answer_deterministically(runner)
    monkeypatch.setattr("earmark.ui.console.devices.list_devices", lambda refresh: [DEVICE])
    console = ConsoleWindow(tmp_path / "sessions", DEVICE)
    console.open_study(validated_study.path, subject="S01", validated_study=validated_study)
    qtbot.waitUntil(
        lambda: bool(console.session_page and console.session_page.snapshot), timeout=60_000
    )
    assert [console.session_page.answers.topLevelItem(row).text(0) for row in (0, 1)] == ["1", ""]
    console.session_page.undo_button.click()
    qtbot.waitUntil(
        lambda: "trial is new" in console.controller.booth.message.text(), timeout=60_000
    )
