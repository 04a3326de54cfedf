"""Background jobs: slow tasks that run off the GUI thread."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QCoreApplication, QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.ui.dialogs import Dialog, show_message
from earmark.ui.widgets import Button, ProgressBar, make_row

_DIALOG_DELAY_MS = 300  # a faster job shows no dialog
_PROGRESS_INTERVAL_SECONDS = 0.03


class JobCancelled(BaseException):
    """Raised by `progress` in a cancelled task. Bypasses `except Exception` handlers."""


class Job(QObject):
    """Runs `task(progress)` on a thread, then calls `on_success` or `on_error` on the GUI thread.

    Neither is called after the job is cancelled or `owner` is deleted. A result that arrives later
    is passed to `on_discard`, which can release its resources. `task` must not call Qt.
    """

    progressed = Signal(int, int)
    finished = Signal()
    _returned = Signal()

    def __init__[Result](
        self,
        owner: QObject,
        task: Callable[[Progress], Result],
        on_success: Callable[[Result], object],
        on_error: Callable[[str], object],
        *,
        on_discard: Callable[[Result], object] = lambda _: None,
    ) -> None:
        # Parented to the application, so that the worker thread never holds the last reference.
        super().__init__(QCoreApplication.instance())
        self._owner = owner
        self._on_success = on_success
        self._on_error = on_error
        self._on_discard = on_discard
        self._cancelled = False
        self._last_report_time = 0.0
        self._result: Any = None
        self._error_message: str | None = None
        self._returned.connect(self._deliver_result, Qt.ConnectionType.QueuedConnection)
        self._thread = threading.Thread(target=self._run_task, args=(task,), daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        self._cancelled = True

    def _report_progress(self, done: int, total: int) -> None:
        if self._cancelled or not isValid(self._owner):
            raise JobCancelled
        if time.monotonic() - self._last_report_time > _PROGRESS_INTERVAL_SECONDS:
            self._last_report_time = time.monotonic()
            self.progressed.emit(done, total)

    def _run_task(self, task: Callable[[Progress], object]) -> None:
        try:
            self._result = task(self._report_progress)
        except JobCancelled:
            self._cancelled = True
        except EarmarkError as error:
            self._error_message = str(error)
        except Exception as error:
            logging.getLogger(__name__).exception("A background job failed")
            self._error_message = f"Internal error in Earmark: {error!r}."
        if isValid(self):
            self._returned.emit()

    def _deliver_result(self) -> None:
        self._thread.join()
        self.deleteLater()
        self.finished.emit()
        if self._cancelled or not isValid(self._owner):
            if self._result is not None:
                self._on_discard(self._result)
        elif self._error_message is None:
            self._on_success(self._result)
        else:
            self._on_error(self._error_message)


def run_job[Result](
    parent: QWidget,
    title: str,
    task: Callable[[Progress], Result],
    on_success: Callable[[Result], object],
    on_error: Callable[[str], object] | None = None,
) -> Job:
    """Run a `Job` with a cancellable progress dialog. By default an error is shown in a dialog."""
    job = Job(
        parent,
        task,
        on_success,
        on_error or (lambda error_message: show_message(parent, f"{title} failed", error_message)),
    )
    dialog = Dialog(parent, title)
    bar = ProgressBar()
    bar.set_progress(0, 0)
    dialog.body.addWidget(bar)
    dialog.body.addLayout(make_row(None, Button("Cancel", dialog.reject)))
    delay_timer = QTimer(dialog, singleShot=True)
    delay_timer.timeout.connect(dialog.open)
    delay_timer.start(_DIALOG_DELAY_MS)
    job.progressed.connect(bar.set_progress, Qt.ConnectionType.QueuedConnection)
    job.finished.connect(delay_timer.stop)
    job.finished.connect(dialog.accept)
    dialog.rejected.connect(job.cancel)
    return job
