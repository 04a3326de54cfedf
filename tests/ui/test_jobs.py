import threading

import pytest
from PySide6.QtWidgets import QProgressBar, QWidget

from earmark.errors import EarmarkError
from earmark.ui.dialogs import Dialog
from earmark.ui.jobs import Job, run_job

TIMEOUT_MS = 30_000


def test_job_runs_on_worker_thread_and_calls_back_on_gui_thread(qtbot):
    owner, threads = QWidget(), []
    get_thread = threading.current_thread
    run_job(
        owner,
        "Work",
        lambda _: get_thread(),
        lambda worker_thread: threads.append((worker_thread, get_thread())),
    )
    qtbot.waitUntil(lambda: bool(threads), timeout=TIMEOUT_MS)
    assert threads[0][0] is not threads[0][1] is threading.main_thread()
    qtbot.waitUntil(lambda: owner.findChild(Dialog) is None, timeout=TIMEOUT_MS)


def test_slow_job_shows_progress_and_can_be_cancelled(qtbot):
    def run_until_cancelled(progress):
        while True:
            progress(3, 10)
            threading.Event().wait(0.005)

    owner, results = QWidget(), []
    job = run_job(owner, "Work", run_until_cancelled, results.append, results.append)
    dialog = owner.findChild(Dialog)
    bar = dialog.findChild(QProgressBar)
    qtbot.waitUntil(lambda: dialog.isVisible() and bar.value() == 3, timeout=TIMEOUT_MS)
    with qtbot.waitSignal(job.finished, timeout=TIMEOUT_MS):
        dialog.reject()
    assert results == []


def test_cancelled_job_passes_result_to_on_discard(qtbot):
    owner, released = QWidget(), []
    Job(owner, lambda _: "a player", pytest.fail, pytest.fail, on_discard=released.append).cancel()
    qtbot.waitUntil(lambda: released == ["a player"], timeout=TIMEOUT_MS)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (EarmarkError("Invalid value."), "Invalid value."),
        (KeyError(1), "Internal error in Earmark"),
    ],
)
def test_job_passes_error_message_to_on_error(qtbot, error, message):
    def raise_error(progress):
        raise error

    owner, error_messages = QWidget(), []
    Job(owner, raise_error, pytest.fail, error_messages.append)
    qtbot.waitUntil(lambda: bool(error_messages), timeout=TIMEOUT_MS)
    assert error_messages[0].startswith(message)
