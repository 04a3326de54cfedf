import threading

import pytest

from earmark import Learner
from earmark.session.log.record import read_record
from earmark.session.runner import SessionRunner
from earmark.session.steps.compare import CompareLogic
from earmark.session.updates import SessionEnded, SessionPaused, TrialPresented
from tests.faults.harness import TIMEOUT_SECONDS
from tests.studies import read_logged_events


def raise_error(*arguments):
    raise FloatingPointError("singular")


@pytest.mark.parametrize(
    "method",
    [
        "is_valid_response",
        "apply_answer",
        "describe_answer",
        "select_trial",
        "get_sounds",
        "build_page",
    ],
)
def test_exception_pauses_and_resume_reloads_the_log(start_worker, monkeypatch, method):
    harness = start_worker()
    harness.answer_trials(0)
    with monkeypatch.context() as patched:
        patched.setattr(CompareLogic, method, raise_error)
        harness.submit_answer(1)
        assert (
            "FloatingPointError: singular" in harness.wait_for_update(SessionPaused).error_message
        )
    harness.resume_session()
    if method == "is_valid_response":  # the booth still holds the page, and its answer
        harness.answer_trials(1)
    harness.answer_trials(0, "Aarhus")
    assert harness.read_saved_responses() == [0, 1, 0, "Aarhus"]


@pytest.mark.parametrize(
    ("owner", "method", "replacement"),
    [
        (Learner, "tell", raise_error),
        (CompareLogic, "get_plot_data", raise_error),
        (CompareLogic, "build_summary", raise_error),
        (CompareLogic, "build_summary", lambda logic: float("nan")),
    ],
)
def test_persistent_exception_blocks_neither_resume_nor_end(
    start_worker, monkeypatch, owner, method, replacement
):
    monkeypatch.setattr(owner, method, replacement)
    harness = start_worker()
    harness.answer_trials(0, 1)
    harness.close_worker()
    harness = start_worker()
    harness.worker.undo_answer()
    harness.wait_for_update(TrialPresented)
    harness.worker.end_session()
    assert harness.wait_for_update(SessionEnded).ending == "stopped"
    assert harness.read_saved_responses() == [0]
    assert read_logged_events(harness.log, "fault")


def test_ended_session_stays_ended_after_reload(start_worker, monkeypatch):
    harness = start_worker()
    harness.worker.pause_session()
    harness.wait_for_update(SessionPaused)
    with monkeypatch.context() as patched:
        patched.setattr(SessionRunner, "build_snapshot", raise_error)
        harness.worker.end_session()
        harness.wait_for_update(SessionEnded)
        harness.wait_for_update(SessionPaused)
    harness.worker.resume_session()
    assert (
        harness.wait_for_update(SessionEnded).ending == read_record(harness.log).ending == "stopped"
    )


def test_queued_answer_is_saved_after_windows_close(start_worker, monkeypatch):
    prefetch_started, windows_closed = threading.Event(), threading.Event()
    monkeypatch.setattr(
        SessionRunner,
        "prepare_next_trial",
        lambda runner: (prefetch_started.set(), windows_closed.wait(TIMEOUT_SECONDS)),
    )
    harness = start_worker()
    assert prefetch_started.wait(TIMEOUT_SECONDS)
    harness.worker.pause_session()
    harness.submit_answer(1)
    harness.worker.close()
    monkeypatch.setattr(
        harness.worker, "_deliver", raise_error
    )  # as a deleted window's signal does
    windows_closed.set()
    harness.close_worker()
    assert harness.read_saved_responses() == [1]
