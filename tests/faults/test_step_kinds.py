"""Fault tolerance of every step kind. A new kind fails until `all_step_kinds.STEPS` has it."""

import errno
import subprocess
import sys
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pandas as pd
import pytest
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from earmark.session.export.previous import find_exported_files
from earmark.session.export.writer import write_export
from earmark.session.log.jsonl import LogWriteError
from earmark.session.log.record import read_record
from earmark.session.runner import SessionRunner
from earmark.session.store.table import build_session_table
from earmark.session.trial import PlaybackMetrics
from earmark.session.updates import TrialPresented
from earmark.study.steps import list_step_kinds
from tests.faults.all_step_kinds import (
    answer_deterministically,
    find_step_indices,
    isolate_step_kind,
    read_deterministic_events,
)
from tests.studies import open_session, read_logged_events
from tests.ui.fakes import BoothDriver, make_clip

parametrize_step_kinds = pytest.mark.parametrize("kind", list_step_kinds())


def run_session_with_undos(validated_study, sessions_directory, run_action):
    """Undo the first answer as the subject, and later the last three as the experimenter.

    `run_action(runner, action)` calls `action(runner)`, and returns the runner to continue with.
    Return the session's record.
    """
    runner = open_session(validated_study, sessions_directory)

    def run_actions(*actions):
        nonlocal runner
        for action in actions:
            runner = run_action(runner, action)

    def answer_remaining_trials():
        while not runner.ending:
            run_actions(answer_deterministically)

    run_actions(answer_deterministically, SessionRunner.advance_to_trial)
    run_actions(undo_for_subject if runner.build_page().can_undo else SessionRunner.undo_answer)
    answer_remaining_trials()
    undone_answers = read_record(runner.log.path).answers[-3:]
    run_actions(*[SessionRunner.undo_answer] * len(undone_answers), SessionRunner.advance_to_trial)
    if not runner.build_page().is_rerandomized:
        assert replace(runner.trial, number=0) == replace(undone_answers[0].trial, number=0)
    answer_remaining_trials()
    runner.close()
    record = read_record(runner.log.path)
    assert (record.ending, len(record.undone_trial_numbers)) == (
        "finished",
        1 + len(undone_answers),
    )
    assert read_logged_events(record.path, "fault") == []
    return record


def undo_for_subject(runner):
    runner.undo_for_subject(runner.trial.number)


def run_uninterrupted(runner, action):
    action(runner)
    return runner


def run_and_restart(runner, action):
    action(runner)
    if runner.ending:
        return runner
    runner.close()
    return open_session(runner.validated_study, runner.log.path.parents[1])


def run_with_write_errors(runner, action):
    """Fail the first attempt at every line with ENOSPC once it is in the file, and retry."""
    failed_events = set()

    def sync_file(descriptor):
        event = read_logged_events(runner.log.path)[-1]
        key = event["event"], event.get("trial"), event.get("step"), event.get("name")
        if key not in failed_events:
            failed_events.add(key)
            raise OSError(errno.ENOSPC, "No space left on device")

    with mock.patch("earmark.session.log.jsonl._sync_file", sync_file):
        while True:
            with suppress(LogWriteError):
                return run_uninterrupted(runner, action)


@parametrize_step_kinds
def test_restarts_and_write_errors_change_no_trial_or_answer(all_kinds_study, tmp_path, kind):
    validated_study = isolate_step_kind(all_kinds_study, kind)
    expected, *interrupted = (
        run_session_with_undos(validated_study, tmp_path / run_action.__name__, run_action)
        for run_action in (run_uninterrupted, run_and_restart, run_with_write_errors)
    )
    for actual in interrupted:
        assert read_deterministic_events(actual.path) == read_deterministic_events(expected.path)
        assert [a.value for a in actual.answers] == [a.value for a in expected.answers]


def test_sigkill_in_every_step_loses_no_answer_and_changes_no_trial():
    command = [sys.executable, "-m", "benchmarks.soak_kills", "1"]
    table = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert all(f"| {kind} |" in table for kind in list_step_kinds())


class CompleteSession(NamedTuple):
    directory: Path
    pages: dict  # by step index: the last page, and the number of its sounds


@pytest.fixture(scope="module")
def complete_session(all_kinds_study, tmp_path_factory):
    session = CompleteSession(tmp_path_factory.mktemp("complete"), {})
    with closing(open_session(all_kinds_study, session.directory)) as runner:
        while trial := runner.advance_to_trial():
            runner.log_answer(-trial.number, None, PlaybackMetrics())  # ends any break
            page = replace(runner.build_page(), is_new_question=False)
            session.pages[trial.step_index] = page, len(runner.get_sounds())
            answer_deterministically(runner)
    return session


def test_unfinished_session_has_a_trial_count_for_every_step_kind(all_kinds_study, tmp_path):
    with closing(open_session(all_kinds_study, tmp_path)) as runner:
        [row] = build_session_table(tmp_path).rows
        assert row.trial_count == runner.build_snapshot().total_count


def test_export_has_each_comment_and_can_be_replaced(complete_session, tmp_path):
    write_export(complete_session.directory, tmp_path, webmushra=True)
    exported_files = {path for path in tmp_path.rglob("[!.]*") if path.is_file()}
    assert find_exported_files(tmp_path) == exported_files
    rows = pd.concat(pd.read_csv(tmp_path / f"{name}.csv") for name in ("answers", "ratings"))
    commented = rows.dropna(subset="comment")
    assert set(commented.kind) == {"compare", "mushra"}
    assert list(commented.comment) == [f"Trial {number},\n“hiss”" for number in commented.trial]


def show_page(driver, page, sound_count):
    driver.booth.present_page(
        TrialPresented(page, tuple(make_clip() for _ in range(sound_count)), None), driver.player
    )


# The experimenter enters an audiogram in a dialog, so it has no booth page.
@pytest.mark.parametrize("kind", sorted({*list_step_kinds()} - {"audiogram"}))
def test_booth_hides_stimulus_names_and_ignores_key_repeat_and_double_click(
    all_kinds_study, complete_session, kind
):
    for step_index in find_step_indices(all_kinds_study, kind):
        page, sound_count = complete_session.pages[step_index]
        driver = BoothDriver()
        driver.present_page("rest", trial_number=0, options={"seconds": 0})
        driver.press_keys("Return")
        assert driver.responses == [None]
        show_page(driver, page, sound_count)
        driver.booth._confirmed_at = float("inf")  # keeps the debounce interval active
        QTest.mouseDClick(driver.booth.page_widget.confirm_button, Qt.MouseButton.LeftButton)
        driver.press_keys("Return")
        driver.booth._confirmed_at = -float("inf")
        for key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space, Qt.Key.Key_1):
            for event_type in (QEvent.Type.KeyRelease, QEvent.Type.KeyPress) * 3:
                repeat_event = QKeyEvent(event_type, key, Qt.KeyboardModifier.NoModifier, "", True)
                QApplication.sendEvent(driver.booth.focusWidget() or driver.booth, repeat_event)
        assert driver.responses == [None]
        widgets = [driver.booth, *driver.booth.findChildren(QObject)]
        property_names = (
            "text",
            "windowTitle",
            "toolTip",
            "accessibleName",
            "accessibleDescription",
        )
        visible_text = repr(
            [page, *(widget.property(name) for widget in widgets for name in property_names)]
        )
        assert "secret" not in visible_text.lower()
        assert "anchor" not in visible_text.lower()
