"""Closing windows with unsaved answers, and two consoles that share a sessions directory."""

from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from earmark.session.log.record import read_record
from earmark.ui import dialogs
from earmark.ui.console.window import ConsoleWindow
from earmark.ui.results.export import export_sessions
from earmark.ui.widgets import Button, Label
from tests.faults.harness import DEVICE, TIMEOUT_SECONDS, simulate_full_disk
from tests.studies import make_grid_study, read_logged_events, run_session


@pytest.fixture
def wait_until(qtbot):
    return lambda condition: qtbot.waitUntil(
        lambda: bool(condition()), timeout=1000 * TIMEOUT_SECONDS
    )


@pytest.fixture
def console(sessions_directory, mute_player, monkeypatch, qapp):
    monkeypatch.setattr("earmark.ui.console.devices.list_devices", lambda refresh: [DEVICE])
    return ConsoleWindow(sessions_directory, DEVICE)


@pytest.fixture
def log(console, validated_study, sessions_directory, wait_until):
    console.open_study(validated_study.path, subject="S01", validated_study=validated_study)
    wait_until(lambda: console.controller and console.controller.booth.accepts_input)
    [log] = sessions_directory.glob("*/*.jsonl")
    wait_until(lambda: read_logged_events(log, "shown"))
    return log


def press_keys(booth, *keys):
    for key in keys:
        QTest.keyClick(booth.windowHandle(), Qt.Key[f"Key_{key}"])


def click_button(console, text):
    [button] = [b for b in console.findChildren(Button) if b.text() == text and b.isVisible()]
    button.click()


def read_responses(log):
    return [answer.value for answer in read_record(log).answers]


@pytest.mark.parametrize(("keys", "expected"), [(["Right"], []), (["Right", "Return"], [1])])
def test_closing_the_booth_saves_only_confirmed_answers(console, log, start_worker, keys, expected):
    worker = console.controller.worker
    press_keys(console.controller.booth, *keys)
    console.controller.booth.close()
    assert worker.wait_until_closed(TIMEOUT_SECONDS)
    assert read_responses(log) == expected
    assert start_worker().page.trial_number == len(expected) + 1


@pytest.mark.parametrize("cancel_close", [True, False])
def test_closing_with_unsaved_answer_asks_for_confirmation(console, log, wait_until, cancel_close):
    with simulate_full_disk(log):
        press_keys(console.controller.booth, "Right", "Return")
        wait_until(lambda: console.controller.paused)
        console.controller.booth.close()
        assert console.findChild(dialogs.Dialog).isVisible()
        click_button(console, "Go back" if cancel_close else "Quit and lose them")
        assert console.isVisible() == cancel_close
    if cancel_close:
        click_button(console, "Resume")
        wait_until(lambda: console.controller.booth.accepts_input)
        assert read_responses(log) == [1]
        assert console.close()


def test_suggested_subject_id_used_by_another_booth_is_not_resumed(
    console, validated_study, sessions_directory, wait_until
):
    console.open_study(validated_study.path, validated_study=validated_study)
    wait_until(console.setup_page.start_button.isEnabled)
    run_session(validated_study, sessions_directory, console.setup_page.subject.text(), count=1)
    click_button(console, "Start")
    wait_until(lambda: console.setup_page.subject.text() == "S02")
    assert console.controller is None
    assert "S01 has been used" in console.setup_page.error_label.text()


def test_dropouts_are_logged_and_displayed(console, log, wait_until):
    player = console.controller.player
    player.current_status = replace(player.current_status, dropouts=2)
    press_keys(console.controller.booth, "Right", "Return")
    wait_until(lambda: "dropouts: 2" in console.session_page.status.text())
    assert read_logged_events(log, "answer")[0]["dropouts"] == 2


def test_export_writes_mushra_csv_on_request(console, tmp_path, wait_until, monkeypatch):
    log = run_session(make_grid_study(tmp_path, "{kind: mushra}"), tmp_path / "sessions")
    monkeypatch.setattr(
        dialogs, "choose_directory", lambda *arguments: arguments[-1](tmp_path / "out")
    )
    console.show()
    export_sessions(console, log.parent)
    wait_until(
        lambda: "Add mushra.csv" in [button.text() for button in console.findChildren(Button)]
    )
    csv_path = tmp_path / "out" / "Grid" / "mushra.csv"
    assert not csv_path.exists()
    click_button(console, "Add mushra.csv")
    wait_until(lambda: any("mushra.csv, " in label.text() for label in console.findChildren(Label)))
    assert len(csv_path.read_text().splitlines()) == 1 + 2 * 6
