"""The console window: sets up a session, positions the booth, and monitors the session."""

from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QGuiApplication
from PySide6.QtWidgets import QStackedWidget

from earmark.session.startup import SessionRequest
from earmark.session.store.changes import validate_study_and_sessions
from earmark.session.updates import SessionOpened, SessionUpdate, StartFailed
from earmark.sound.player import Device
from earmark.study.templates.studies import is_demo
from earmark.study.validation.validated_study import ValidatedStudy
from earmark.ui import dialogs, settings
from earmark.ui.console.code_approval import request_code_approval
from earmark.ui.console.keyboard import KeyForwarder
from earmark.ui.console.screens import position_windows
from earmark.ui.console.session_page import SessionPage
from earmark.ui.console.setup_page import SetupPage
from earmark.ui.jobs import run_job
from earmark.ui.session_controller import SessionController
from earmark.ui.widgets import resize_within_screen


class ConsoleWindow(QStackedWidget):
    closed = Signal()
    start_failed = Signal(str)  # the error that prevented the first session from starting

    def __init__(self, sessions_directory: Path, device: Device | None = None) -> None:
        super().__init__()
        self.setWindowTitle("Earmark console")
        resize_within_screen(self, 1180, 760)
        self._sessions_directory, self._has_run = sessions_directory, False
        self.controller: SessionController | None = None
        self.session_page: SessionPage | None = None
        self.setup_page = SetupPage(sessions_directory, device)
        self.setup_page.study_selected.connect(self.open_study)
        self.setup_page.requested.connect(self._start_session)
        self.setup_page.needs_attention.connect(self.show)
        self.addWidget(self.setup_page)
        app = QGuiApplication.instance()
        assert isinstance(app, QGuiApplication)
        app.screenRemoved.connect(self._on_screens_changed)

    def open_study(
        self,
        path: Path,
        *,
        subject: str | None = None,
        group: str = "",
        validated_study: ValidatedStudy | None = None,
    ) -> None:
        """Validate the study unless `validated_study` is given. With `subject`, start or resume."""

        def show_study(validated: ValidatedStudy) -> None:
            if not is_demo(path):
                settings.add_recent_study(path)
            self.setup_page.show_study(validated, subject, group)

        def show_error(error_message: str) -> None:
            self.setup_page.show_error(error_message)
            request_code_approval(
                self, path, lambda: self.open_study(path, subject=subject, group=group)
            )

        self.setup_page.show_unvalidated(path)
        # Wayland reports a window's screen only some time after the window is shown.
        if not (validated_study and subject) or len(QGuiApplication.screens()) > 1:
            self.show()
        if validated_study:
            show_study(validated_study)
        else:
            run_job(
                self,
                "Checking the study",
                lambda progress: validate_study_and_sessions(
                    path, self._sessions_directory, progress
                ),
                show_study,
                show_error,
            )

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.controller and self.controller.worker.has_unsaved_answers:
            event.ignore()
            self._confirm_data_loss()
            return
        self._close_session()
        self.setup_page.devices.release_device()
        self.closed.emit()

    def _confirm_data_loss(self) -> None:
        def quit_anyway() -> None:
            self._close_session()
            self.close()

        self._show_console()
        dialogs.ask_confirmation(
            self,
            "Some answers are not saved yet",
            "No disk could be written. Free some space or reconnect the folder, then resume.",
            "Quit and lose them",
            quit_anyway,
            cancel_label="Go back",
        )

    def _start_session(self, request: SessionRequest) -> None:
        validated_study, device = self.setup_page.validated_study, self.setup_page.devices.device
        if self.controller or not (validated_study and device):
            return
        self.controller = controller = SessionController(validated_study, request, device, self)
        controller.updated.connect(self._on_update)
        controller.booth.closed.connect(self._on_booth_closed)
        controller.booth.console_requested.connect(self._show_console)
        self.session_page = SessionPage(controller)
        self.session_page.booth_requested.connect(self._position_windows)
        self.session_page.next_subject_requested.connect(self._prepare_next_subject)
        self.setCurrentIndex(self.addWidget(self.session_page))
        KeyForwarder(self, controller.booth, self.session_page.has_keyboard)
        self.windowHandle().screenChanged.connect(
            self._on_screens_changed, Qt.ConnectionType.UniqueConnection
        )
        was_visible = self.isVisible()
        self._position_windows()
        # With one screen, the subject has yet to take the experimenter's seat.
        controller.booth.awaits_subject = was_visible and controller.console_hidden

    def _position_windows(self) -> None:
        if controller := self.controller:
            is_preview = controller.request.mode == "preview"
            side_by_side = is_preview or is_demo(controller.validated_study.path)
            console_hidden = position_windows(self, controller.booth, side_by_side=side_by_side)
            controller.record_placement(console_hidden=console_hidden)

    def _on_screens_changed(self) -> None:
        """Reposition the windows, so that the console never stays on the subject's screen."""

        def reposition_windows() -> None:
            if self.controller and self.controller.booth.isVisible():
                self._position_windows()

        QTimer.singleShot(0, self, reposition_windows)

    def _on_update(self, update: SessionUpdate) -> None:
        assert self.controller
        if isinstance(update, StartFailed):
            self.setup_page.show_error(
                update.message, offer_new_visit=self.setup_page.cannot_resume
            )
            self._close_session()
            if not self._has_run:
                self.start_failed.emit(update.message)
        elif isinstance(update, SessionOpened):
            self._has_run = True
            if not self.controller.device.is_alias:
                settings.save_device(self.controller.device.label)

    def _show_console(self) -> None:
        if (controller := self.controller) and self.isHidden():
            if not controller.paused:
                controller.pause_session()
            controller.booth.hide_window()  # first, or macOS may make the console full screen too
            self.show()
        self.raise_()
        self.activateWindow()

    def _on_booth_closed(self) -> None:
        if self.controller and self.isHidden():  # the booth was the only window, so quit
            self.close()
        elif self.controller:
            self.controller.pause_session("The booth's window was closed. Resume opens it again.")

    def _prepare_next_subject(self) -> None:
        self._close_session()
        self.setup_page.group.select_group("")  # the next subject's group must be a choice
        self.setup_page.suggest_subject()

    def _close_session(self) -> None:
        controller, session_page = self.controller, self.session_page
        self.controller = self.session_page = None
        if controller and session_page:
            self.removeWidget(session_page)
            session_page.deleteLater()
            controller.close()
            controller.deleteLater()
