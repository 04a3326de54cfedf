"""The booth and the console log their events with the released names and keys."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from earmark.session.startup import SessionRequest
from earmark.study.validation.validator import validate_study
from earmark.ui.session_controller import SessionController
from tests.faults.conftest import mute_player  # noqa: F401
from tests.faults.harness import DEVICE
from tests.released.comparison import list_key_paths
from tests.released.test_sessions import LOG_DIRECTORY, find_log, parse_log

TIMEOUT_MS = 60_000
EVENT_NAMES = ("shown", "play", "switch", "loop", "stop", "message", "pause")


def list_window_event_keys(log):
    events = (event for event in parse_log(log) if event["event"] in EVENT_NAMES)
    return {path for event in events for path in list_key_paths(event, event["event"])}


@pytest.mark.usefixtures("mute_player")
def test_window_events_have_released_keys(qtbot, qapp, study_directory, tmp_path):
    study = validate_study(study_directory / "mushra.yaml")
    controller = SessionController(
        study, SessionRequest(subject="S01", sessions_directory=tmp_path), DEVICE, qapp
    )
    try:
        booth = controller.booth
        booth.show()
        qtbot.waitUntil(
            lambda: any(b'"shown"' in log.read_bytes() for log in tmp_path.glob("*/*.jsonl")),
            timeout=TIMEOUT_MS,
        )
        for key in (Qt.Key.Key_1, Qt.Key.Key_2, Qt.Key.Key_L, Qt.Key.Key_Space):
            QTest.keyClick(booth.focusWidget() or booth, key)
        controller.send_message("Hello")
        controller.pause_session()
    finally:
        controller.close()

    expected = list_window_event_keys(find_log(LOG_DIRECTORY / "mushra"))
    assert {path.partition("/")[0] for path in expected} == set(EVENT_NAMES)
    assert expected - list_window_event_keys(find_log(tmp_path / "mushra")) == set()
