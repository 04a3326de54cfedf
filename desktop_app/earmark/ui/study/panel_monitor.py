"""Keeps the panel's result up to date, one child process at a time."""

from collections.abc import Hashable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from earmark.analysis.panel.process import PanelProcess
from earmark.ui.jobs import Job
lazy from earmark.analysis.panel.result import PanelResult


class PanelMonitor(QObject):
    updated = Signal(object)  # a `PanelResult`
    failed = Signal(str)

    def __init__(self, parent: QObject, sessions_directory: Path) -> None:
        super().__init__(parent)
        self._sessions_directory = sessions_directory
        self._key: Hashable = None  # of the finished or running computation
        self._running: tuple[PanelProcess, Job] | None = None

    def request_result(self, study_id: str, key: Hashable) -> bool:
        """Start computing the result and return True, unless `key` is that of the last request."""
        if key == self._key:
            return False
        self.stop()
        self._key = key
        self._receive_next(PanelProcess(self._sessions_directory, study_id))
        return True

    def stop(self) -> None:
        """End any computation. The next request then starts a new one."""
        if self._running:
            process, job = self._running
            job.cancel()
            process.kill()
        self._running = self._key = None

    def _receive_next(self, process: PanelProcess) -> None:
        def forward_result(result: PanelResult) -> None:
            self._running = None
            if not result.is_complete:
                self._receive_next(process)
            self.updated.emit(result)

        def forward_error(error_message: str) -> None:
            self._running = None
            self.failed.emit(error_message)

        def release_process(result: PanelResult) -> None:
            if not result.is_complete:
                process.close()

        job = Job(
            self,
            lambda _: process.receive_result(),
            forward_result,
            forward_error,
            on_discard=release_process,
        )
        self._running = process, job
