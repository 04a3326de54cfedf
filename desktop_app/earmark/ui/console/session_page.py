"""The console during a session: controls, plots and answers."""

from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QSplitter, QWidget

from earmark.session.plot_data import SessionSnapshot
from earmark.session.updates import (
    SessionEnded,
    SessionOpened,
    SessionPaused,
    SessionUpdate,
    TrialPresented,
)
from earmark.ui import dialogs
from earmark.ui.console.answer_table import AnswerTable
from earmark.ui.console.meter import LevelMeter
from earmark.ui.console.plot_area import PlotArea
from earmark.ui.results.export import export_sessions
from earmark.ui.results.screening import ScreeningLabel
from earmark.ui.session_controller import SessionController
from earmark.ui.widgets import (
    Button,
    Card,
    ElidedLabel,
    Label,
    ProgressBar,
    make_column,
    make_row,
    set_role,
    wrap_layout,
)
lazy from earmark.ui.results.window import open_results

_SCREENING_DELAY_MS = 300  # lets the new trial and its plots be painted first


class _SingleClickButton(Button):
    """Ignores a double click's second click, which would undo twice, or pause and then resume."""

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        event.accept()


class SessionPage(QWidget):
    booth_requested = Signal()  # the booth must be shown again, which may hide the console
    next_subject_requested = Signal()

    def __init__(self, controller: SessionController) -> None:
        super().__init__()
        self._controller = controller
        self._log_path: Path | None = None
        self.snapshot: SessionSnapshot | None = None
        self._state = "Starting"
        self.status, self.banner = ElidedLabel("", "muted"), Label("", "note")
        self._error_label, self.flags = Label("", "bad"), ScreeningLabel()
        self._progress_bar, self.meter = ProgressBar(), LevelMeter()
        self.meter.setFixedWidth(170)
        self.pause_button = _SingleClickButton("Pause", controller.pause_session)
        self.resume_button = _SingleClickButton("Resume", self._resume_session, "primary")
        self.undo_button = _SingleClickButton("Undo", self._undo_answer)
        self.undo_button.setToolTip("Repeat the last trial. The undone answer stays in the log.")
        self.message_button = Button("Message…", self._compose_message)
        self.end_button = Button("End…", self._confirm_end)
        self.export_button = Button("Export…", self._export_sessions)
        self.results_button = Button("Results", self._show_results)
        self.next_button = _SingleClickButton(
            "Next subject", self.next_subject_requested.emit, "primary"
        )
        self.message = QLineEdit(placeholderText="Type a line, then click Send", maxLength=300)
        self.message.setAccessibleName("Message for the booth")
        self.send_button = Button("Send", self._send_message)
        self._composer = wrap_layout(make_row(self.message, self.send_button))
        self.plots, self.answers = PlotArea(), AnswerTable()
        self._build_layout()
        controller.updated.connect(self._on_update)
        controller.booth.subject_paused.connect(self._show_subject_pause)
        meter_timer = QTimer(self, interval=50)
        meter_timer.timeout.connect(self._update_meter)
        meter_timer.start()
        self._update_controls()

    def _build_layout(self) -> None:
        controller = self._controller
        title = ElidedLabel(
            f"{controller.validated_study.study.title} · {controller.request.subject}", "heading"
        )
        controls = make_row(
            make_column(title, self.status, spacing=2),
            None,
            self.undo_button,
            self.message_button,
            self.export_button,
            self.results_button,
            self.end_button,
            self.pause_button,
            self.resume_button,
            self.next_button,
            spacing=6,
        )
        splitter = QSplitter(Qt.Orientation.Vertical, handleWidth=8, childrenCollapsible=False)
        splitter.addWidget(self.plots)
        splitter.addWidget(Card(make_column(self.answers), 5))
        splitter.setSizes([8000, 2000])
        footer = make_row(self.meter, None, ElidedLabel(controller.device.label, "small"))
        notices = self.banner, self._error_label, self.flags, self._composer
        layout = make_column(controls, self._progress_bar, *notices, splitter, footer)
        layout.setStretchFactor(splitter, 1)
        layout.setContentsMargins(12, 10, 12, 8)
        self.setLayout(layout)
        for button in self.findChildren(Button):
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for notice in notices:
            notice.hide()

    def has_keyboard(self) -> bool:
        """Return whether keys go to the console: booth hidden, session ended, or typing paused."""
        controller = self._controller
        typing = controller.paused and isinstance(QApplication.focusWidget(), QLineEdit)
        typing |= controller.audiogram_dialog is not None
        return typing or controller.ended or controller.booth.isHidden()

    def _on_update(self, update: SessionUpdate) -> None:
        match update:
            case SessionOpened():
                self._log_path = update.log_path
                self.meter.full_scale_db_spl = update.full_scale_db_spl
            case SessionSnapshot():
                self.snapshot = update
                self._progress_bar.set_progress(update.completed_count, max(1, update.total_count))
                self._error_label.show_text(update.errors[-1] if update.errors else "")
                self.plots.show_snapshot(update)
                self.answers.show_rows(update.answer_rows)
            case TrialPresented():
                self._state = "Running"
                self.banner.hide()
                self._composer.hide()
                QTimer.singleShot(_SCREENING_DELAY_MS, self, self._screen_subject)
            case SessionPaused():
                self._state = "Paused"
                set_role(self.banner, "error")
                self.banner.show_text(update.error_message or "")
            case SessionEnded():
                self._state = str(update.ending).capitalize()
                set_role(self.banner, "note")
                self.banner.show_text(
                    f"The session has ended. It is saved as {self._log_path.name}."
                    if self._log_path
                    else ""
                )
        self._update_controls()

    def _show_subject_pause(self, is_paused: bool) -> None:
        set_role(self.banner, "note")
        self.banner.show_text("The subject has paused, and continues when ready." * is_paused)

    def _update_controls(self) -> None:
        controller, snapshot = self._controller, self.snapshot
        parts = [self._state]
        if snapshot:
            parts.append(f"{snapshot.completed_count} of {snapshot.total_count} answered")
            if dropouts := sum(row.answer.metrics.dropout_count for row in snapshot.answer_rows):
                parts.append(f"dropouts: {dropouts}")
        self.status.setText(" · ".join(parts))
        answering = not controller.paused and not controller.ended
        self.window().setProperty("subject_has_keys", answering)
        self.pause_button.setVisible(answering)
        self.resume_button.setVisible(controller.paused)
        self.end_button.setVisible(not controller.ended)
        self.next_button.setVisible(controller.ended)
        for button in (self.export_button, self.results_button):
            button.setVisible(controller.ended and controller.request.mode == "real")
        self.undo_button.setEnabled(bool(snapshot and snapshot.can_undo))

    def _screen_subject(self) -> None:
        if self._log_path and self.snapshot:
            self.flags.screen_if_due(self._log_path, len(self.snapshot.answer_rows))

    def _update_meter(self) -> None:
        if self.isVisible() and self._controller.player:
            self.meter.show_peaks(self._controller.player.status().peaks)

    def _resume_session(self) -> None:
        self.booth_requested.emit()
        self._controller.worker.resume_session()

    def _undo_answer(self) -> None:
        self._controller.worker.undo_answer()
        if self._controller.booth.isHidden():  # nothing may play until Resume shows the booth
            self._controller.worker.pause_session()

    def _compose_message(self) -> None:
        # Pause, because typing and answering share one keyboard.
        self._controller.pause_session()
        self._composer.show()
        self.message.setFocus()

    def _send_message(self) -> None:
        self._controller.send_message(self.message.text().strip())
        self.message.clear()
        self._composer.hide()

    def _confirm_end(self) -> None:
        dialogs.ask_confirmation(
            self,
            "End this session permanently?",
            "The answers so far are kept, but it cannot be resumed. "
            "To continue another day, close the console instead.",
            "End the session",
            self._controller.worker.end_session,
        )

    def _export_sessions(self) -> None:
        if self._log_path:
            export_sessions(self, self._log_path.parent)

    def _show_results(self) -> None:
        if self._log_path:
            open_results(self, self._log_path.parent)
