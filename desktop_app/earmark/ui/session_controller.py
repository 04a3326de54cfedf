"""Connects the booth window to a session's worker thread. A console is optional."""

import time

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QScreen
from PySide6.QtWidgets import QWidget

from earmark.session.startup import SessionRequest
from earmark.session.trial import Page, PlaybackMetrics
from earmark.session.updates import (
    SessionEnded,
    SessionOpened,
    SessionPaused,
    SessionUpdate,
    TrialPresented,
)
from earmark.session.worker import SessionWorker
from earmark.sound.player import Clip, Device, Player
from earmark.study.validation.validated_study import ValidatedStudy
from earmark.ui.booth.window import BoothWindow
from earmark.ui.steps import STEP_VIEWS
lazy from earmark.ui.audiogram_dialog import AudiogramDialog

_POLL_INTERVAL_MS = 25
_CLOSE_TIMEOUT_SECONDS = 5.0


class SessionController(QObject):
    """Controls one session, from its start or resumption until `close`."""

    updated = Signal(object)  # each update, after the booth has handled it
    _delivered = Signal(object)

    def __init__(
        self,
        validated_study: ValidatedStudy,
        request: SessionRequest,
        device: Device,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self.validated_study, self.request, self.device = validated_study, request, device
        self.player: Player | None = None
        self.paused = self.ended = False
        self.console_hidden = False  # if True, the booth's notices give the console shortcut
        self.audiogram_dialog: AudiogramDialog | None = None
        self._closed = False
        self._background: Clip | None = None
        self._delivered.connect(self._on_update, Qt.ConnectionType.QueuedConnection)
        self.worker = SessionWorker(validated_study, request, device, self._delivered.emit)
        study = validated_study.study
        self.booth = BoothWindow(study.translate, self.worker.log_event, STEP_VIEWS, study.keys)
        self.booth.undo_requested.connect(self._undo_for_subject)
        self.booth.answered.connect(self._submit_answer)
        self._booth_screen: QScreen | None = None
        self._poll_timer = QTimer(self, interval=_POLL_INTERVAL_MS)
        self._poll_timer.timeout.connect(self._poll_player)
        self._poll_timer.start()
        app = QGuiApplication.instance()
        assert isinstance(app, QGuiApplication)
        app.screenRemoved.connect(self._on_screen_removed)
        app.aboutToQuit.connect(self.close)

    def record_placement(self, *, console_hidden: bool) -> None:
        """Record the booth's screen. Call this after the booth has been positioned."""
        self.console_hidden, self._booth_screen = console_hidden, self.booth.screen()

    def pause_session(self, error_message: str | None = None) -> None:
        if not self.ended:
            # Stop playback immediately, even if the worker is busy.
            self._show_pause(error_message)
            self.worker.pause_session(error_message)

    def send_message(self, text: str) -> None:
        self.booth.message.show_text(text)
        self.worker.log_event("message", text=text)

    def close(self) -> None:
        """Close the booth and the log. An unfinished session can be resumed later."""
        if not self._closed:
            self._closed = True
            self._poll_timer.stop()
            self._close_audiogram_dialog()
            self.booth.close()
            self.booth.deleteLater()
            self.worker.close()
            self.worker.wait_until_closed(_CLOSE_TIMEOUT_SECONDS)

    def _submit_answer(
        self, trial_number: int, value: object, playback_metrics: PlaybackMetrics
    ) -> None:
        assert self.booth.page_widget
        comment = self.booth.page_widget.comment_box.text()
        self.worker.submit_answer(trial_number, value, playback_metrics, comment)

    def _undo_for_subject(self, trial_number: int) -> None:
        self.worker.undo_for_subject(trial_number)

    def _request_audiogram(self, trial_number: int) -> None:
        """Open the form on the console, or over the booth if that has the only screen."""
        console = self.parent()
        window = console if isinstance(console, QWidget) and console.isVisible() else self.booth
        self.booth.show_waiting(needs_experimenter=window is self.booth)
        start_time = time.monotonic()

        def submit_thresholds(thresholds: object) -> None:
            self.audiogram_dialog = None
            metrics = PlaybackMetrics(response_time=time.monotonic() - start_time)
            self.worker.submit_answer(trial_number, thresholds, metrics)
            self.booth.activateWindow()

        dialog = AudiogramDialog(window, self.validated_study.study.translate)
        dialog.submitted.connect(submit_thresholds)
        dialog.rejected.connect(self._cancel_audiogram)
        self.audiogram_dialog = dialog
        dialog.open()
        dialog.activateWindow()
        self.worker.log_event("shown")

    def _cancel_audiogram(self) -> None:
        self.audiogram_dialog = None
        self.pause_session()

    def _close_audiogram_dialog(self) -> None:
        dialog, self.audiogram_dialog = self.audiogram_dialog, None
        if dialog:
            dialog.accept()  # `reject` would pause the session

    def _set_background(self, clip: Clip | None) -> None:
        if self.player and clip is not self._background:
            self._background = clip
            self.player.set_background(clip)

    def _show_pause(self, error_message: str | None) -> None:
        self.paused = True
        self._set_background(None)
        self._close_audiogram_dialog()
        self.booth.show_paused(
            is_error=error_message is not None, show_shortcut=self.console_hidden
        )

    def _show_redraw_notice(self, page: Page) -> None:
        """Tell the subject that an undone trial was redrawn, or they would repeat its feedback."""
        notice = self.validated_study.study.translate("booth.redrawn")
        if self.booth.message.text() in ("", notice):  # do not overwrite the experimenter's message
            self.booth.message.show_text(notice if page.is_rerandomized else "")

    def _on_update(self, update: SessionUpdate) -> None:
        if self._closed:
            return
        match update:
            case SessionOpened():
                self.player = update.player
            case TrialPresented():
                assert self.player
                self.paused = self.ended = False
                self._close_audiogram_dialog()
                if update.background and not self._background:
                    # The booth sets the volume only after any feedback or announcement.
                    self.player.set_volume_db(update.page.volume_db)
                if update.page.kind == "audiogram":
                    self._request_audiogram(update.page.trial_number)
                else:
                    self.booth.present_page(update, self.player)
                self._set_background(update.background)
                self._show_redraw_notice(update.page)
            case SessionPaused():
                self.ended = False
                self._show_pause(update.error_message)
            case SessionEnded():
                self.paused, self.ended = False, True
                self._set_background(None)
                self._close_audiogram_dialog()
                self.booth.show_finished(
                    completed=update.ending == "finished",
                    was_correct=update.feedback,
                    show_shortcut=self.console_hidden,
                )
        self.updated.emit(update)

    def _poll_player(self) -> None:
        # Qt moves the window before it emits screenRemoved.
        self._booth_screen = self.booth.screen()
        if self.player and not self.paused and (error_message := self.player.status().fault):
            self.pause_session(error_message)
        self.booth.poll_transport()

    def _on_screen_removed(self, screen: QScreen) -> None:
        if not self._closed and screen is self._booth_screen:
            if not self.console_hidden:  # the booth must not cover the console
                self.booth.hide_window()
            self.pause_session("The booth's screen was unplugged. Plug it in again, then resume.")
