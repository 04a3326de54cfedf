"""The study window."""

from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QCloseEvent, QHideEvent, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QTabWidget, QWidget

from earmark.analysis.wording import format_count
from earmark.progress import Progress
from earmark.study.templates.studies import is_demo
from earmark.ui.jobs import Job
from earmark.ui.results.pages import ComparePage, ResultsPage
from earmark.ui.study.panel_monitor import PanelMonitor
from earmark.ui.study.panel_page import PanelPage
from earmark.ui.study.plan_page import PlanPage
from earmark.ui.study.sessions_page import SessionsPage
from earmark.ui.study.state import StudyState, load_study_state
from earmark.ui.widgets import (
    Button,
    ElidedLabel,
    Label,
    escape_tooltip,
    make_column,
    make_row,
    resize_within_screen,
)
lazy from earmark.analysis.data.dataset import Dataset
lazy from earmark.analysis.panel.result import PanelResult
lazy from earmark.analysis.reading.source import read_source
lazy from earmark.ui.results.export import export_sessions

# The directory is polled, because network drives do not report changes.
_POLL_INTERVAL_MS = 2000
_NO_ANSWERS = "The panel's scores appear here after the first session, and follow every later one."
_NOTHING_TO_ANALYSE = "There are no answers to analyse yet."


class StudyWindow(QWidget):
    """Shows the study in `study_file`, or else the sessions that have `study_id`."""

    closed = Signal()
    design_requested = Signal(Path)
    run_requested = Signal(Path, object)  # the study file, and the subject to resume or None

    def __init__(
        self, study_file: Path | None, sessions_directory: Path, study_id: str = ""
    ) -> None:
        super().__init__()
        resize_within_screen(self, 1240, 760)
        self.study_file, self._sessions_directory = study_file, sessions_directory
        self._study_id = study_id
        self.state: StudyState | None = None
        self._load_job: Job | None = None
        self._title, self.summary = ElidedLabel("", "title"), ElidedLabel("Loading…", "muted")
        self._title.setToolTip(escape_tooltip(str(study_file or sessions_directory)))
        self.error_label = Label("", "error")
        self.export_button = Button("Export…", self._export_sessions)
        self.design_button = Button("Design…", lambda: self.design_requested.emit(study_file))
        self.run_button = Button("Run…", self._run_study, "primary")
        self.sessions_page, self.panel_page = SessionsPage(sessions_directory), PanelPage()
        self.results_page = ResultsPage(self._read_dataset)
        self.plan_page = PlanPage(study_file)
        self.compare_page = ComparePage(self._read_dataset)
        self._document_pages = self.results_page, self.plan_page, self.compare_page
        self.tabs = QTabWidget()
        self._build_layout()
        self._poll_timer = QTimer(self, singleShot=True, interval=_POLL_INTERVAL_MS)
        self._poll_timer.timeout.connect(self.reload_state)
        self._monitor = PanelMonitor(self, sessions_directory)
        self._monitor.updated.connect(self._show_panel_result)
        self._monitor.failed.connect(self.panel_page.show_message)
        self.sessions_page.session_actions.changed.connect(self.reload_state)
        self.sessions_page.resume_requested.connect(self._run_study)
        QShortcut(QKeySequence(QKeySequence.StandardKey.Close), self, self.close)

    def _build_layout(self) -> None:
        for title, page in (
            ("Sessions", self.sessions_page),
            ("Panel so far", self.panel_page),
            ("Results", self.results_page),
            ("Plan", self.plan_page),
            ("Compare models", self.compare_page),
        ):
            page.setContentsMargins(0, 12, 0, 0)
            self.tabs.addTab(page, title)
        heading = make_column(self._title, self.summary, spacing=2)
        top = make_row(heading, self.export_button, self.design_button, self.run_button)
        top.setStretch(0, 1)
        layout = make_column(top, self.error_label, self.tabs, spacing=10)
        layout.setContentsMargins(22, 16, 22, 14)
        self.setLayout(layout)
        self.error_label.hide()
        self.export_button.setEnabled(False)
        self.run_button.setEnabled(self.study_file is not None)
        self.design_button.setVisible(bool(self.study_file and not is_demo(self.study_file)))

    def reload_state(self) -> None:
        self._cancel_loading()
        arguments = self.study_file, self._study_id, self._sessions_directory
        self._load_job = Job(
            self, lambda _: load_study_state(*arguments), self._show_state, self._show_load_error
        )

    def showEvent(self, event: QShowEvent) -> None:
        self.setFocus()  # so that no button looks pressed
        self.reload_state()

    def hideEvent(self, event: QHideEvent) -> None:
        """Stop all background work: the console hides this window while a session runs."""
        if not event.spontaneous():
            self._cancel_loading()
            self._monitor.stop()
            for page in self._document_pages:
                page.stop_task()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.closed.emit()

    def _cancel_loading(self) -> None:
        self._poll_timer.stop()
        if self._load_job:
            self._load_job.cancel()

    def _show_load_error(self, error_message: str) -> None:
        self.state = None
        self.error_label.show_text(error_message)
        self._poll_timer.start()

    def _show_state(self, state: StudyState) -> None:
        self._poll_timer.start()
        if state.has_answers:
            if self._monitor.request_result(state.study_id, state.results_key):
                self._show_pending_result()
        else:
            self._monitor.stop()
            self.panel_page.show_message(_NO_ANSWERS)
        if state == self.state:
            return
        self.state, self._study_id = state, state.study_id
        self.setWindowTitle(f"{state.title} – Earmark")
        self._title.setText(state.title)
        self.summary.setText(
            _summarize_sessions(state) + " · the study file has moved" * (not self.study_file)
        )
        self.error_label.show_text(state.error_message)
        self.export_button.setEnabled(bool(state.reported_rows))
        self.sessions_page.show_state(state)
        for page in (self.results_page, self.compare_page):
            page.set_input(
                state.title, state.results_key, "" if state.has_answers else _NOTHING_TO_ANALYSE
            )
        if state.study:
            self.plan_page.set_input(state.title, state.study.model_dump_json())
        else:
            self.plan_page.set_input(state.title, None, "Planning needs a valid study file.")

    def _show_pending_result(self) -> None:
        if self.panel_page.result is None:
            self.panel_page.show_message("Computing the panel's result…")
        elif self.panel_page.view:
            self.panel_page.view.summary.setText("Updating…")

    def _show_panel_result(self, result: PanelResult) -> None:
        self.panel_page.show_result(self._study_id, result)
        if result.is_complete:
            mode = "simulated" if result.is_simulated else "real"
            self.sessions_page.model.set_screening(result.screening, mode)

    def _read_dataset(self, progress: Progress) -> Dataset:
        return read_source(self._sessions_directory, study_id=self._study_id, progress=progress)

    def _run_study(self, subject: str | None = None) -> None:
        self.run_requested.emit(self.study_file, subject)

    def _export_sessions(self) -> None:
        if self.state:
            export_sessions(self, self._sessions_directory, self.state.title, self.state.study_id)


def _summarize_sessions(state: StudyState) -> str:
    rows, reported = state.table.rows, state.reported_rows
    if not rows:
        return "No sessions yet"
    is_simulated = all(row.mode == "simulated" for row in rows)
    subject_count = len({row.subject for row in reported})
    parts = [
        format_count(subject_count, "simulated subject" if is_simulated else "subject"),
        format_count(len(reported), "session"),
    ]
    counts = {
        "running": sum(row.is_running for row in rows),
        "unfinished": sum(row.status == "unfinished" and not row.is_running for row in reported),
        "more left out": len(rows) - len(reported),
    }
    return " · ".join([*parts, *(f"{count:,} {name}" for name, count in counts.items() if count)])
