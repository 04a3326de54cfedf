"""The booth window: shows one page or notice at a time, and emits each answer exactly once."""

import math
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QLayout, QStackedLayout, QWidget

from earmark.session.trial import Page
from earmark.session.updates import TrialPresented
from earmark.sound.player import Player
from earmark.study.phrases import Phrases
from earmark.ui import theme
from earmark.ui.booth.keys import (
    KeyMap,
    format_console_shortcut,
    is_console_shortcut,
    normalise_key,
)
from earmark.ui.booth.notice import NoticePage
from earmark.ui.booth.step_view import StepView
from earmark.ui.booth.transport import EventLogger, Transport
from earmark.ui.booth.trial_page import DEFAULT_HEIGHT_EMS, TrialPageWidget
from earmark.ui.widgets import Label, ProgressBar, make_column, make_row, wrap_layout

FEEDBACK_MS = 900
_DEBOUNCE_SECONDS = 0.5  # a second Enter or click within this time is ignored
_MIN_ASPECT_RATIO, _MAX_ASPECT_RATIO = 34 / 32, 50 / 32  # of a page


class BoothWindow(QWidget):
    answered = Signal(int, object, object)  # trial number, response, playback metrics
    undo_requested = Signal(int)  # the number of the trial on screen
    subject_paused = Signal(bool)  # False when the subject continues
    console_requested = Signal()
    closed = Signal()

    def __init__(
        self,
        phrases: Phrases,
        log_event: EventLogger,
        views: Mapping[str, type[StepView]],
        keys: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__()
        self.setWindowTitle("Listening test")
        self.page_widget: TrialPageWidget | None = None
        self.accepts_input = False
        self.awaits_subject = False  # if True, an autoplaying first page must be started by a key
        self._phrases, self._log_event, self._views = phrases, log_event, views
        self._key_map = KeyMap(keys or {})
        self._reopen_page: Callable[[], None] = lambda: None
        self._last_key: int | None = None
        self._height_ems = DEFAULT_HEIGHT_EMS
        self._announced_trial_number = 0
        self._confirmed_at = -math.inf
        self._em, self._question_index, self._style = theme.DEFAULT_FONT_PX, 0, ""
        self._after_feedback: Callable[[], None] = lambda: None
        self._feedback_timer = QTimer(self, singleShot=True, interval=FEEDBACK_MS)
        self._feedback_timer.timeout.connect(self._end_feedback)

        self.notice = NoticePage(phrases("booth.carry_on"))
        self.notice.button.clicked.connect(self.confirm_page)
        self.message = Label("", "note", centred=True)
        self.message.setAccessibleDescription(phrases("booth.message"))
        self.progress_label = Label("", "small", wrap=False)
        self._progress_bar = ProgressBar()
        self._stack = QStackedLayout()
        self._stack.addWidget(self.notice)
        self._progress = wrap_layout(make_row(self._progress_bar, self.progress_label))
        layout = make_column(self._progress, self.message, self._stack)
        # A large font must not raise the window's minimum size.
        layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(layout)
        self.setMinimumSize(420, 420)
        self.message.hide()
        self._show_notice(phrases("booth.waiting"))

    def present_page(self, presented: TrialPresented, player: Player) -> None:
        self._show_feedback(presented.feedback, lambda: self._show_page(presented, player))

    def show_waiting(self, *, needs_experimenter: bool) -> None:
        detail = self._phrases("booth.fault_detail") if needs_experimenter else ""
        self._show_notice(self._phrases("booth.waiting"), below=detail)

    def show_paused(self, *, is_error: bool, show_shortcut: bool) -> None:
        translate = self._phrases
        detail = translate("booth.fault_detail" if is_error else "booth.paused_detail")
        self._show_notice(
            translate("booth.paused"),
            below=detail,
            footer=self._format_shortcut_hint(show_shortcut),
        )

    def show_finished(
        self, *, completed: bool, was_correct: bool | None, show_shortcut: bool
    ) -> None:
        def show_thanks() -> None:
            translate = self._phrases
            detail = translate("booth.finished_detail" if completed else "booth.stopped_detail")
            self._show_notice(
                translate("booth.finished"),
                below=detail,
                footer=self._format_shortcut_hint(show_shortcut),
            )

        if completed:
            self._progress_bar.set_progress(1, 1)
        self.progress_label.show_text("")
        self._show_feedback(was_correct, show_thanks)

    def hide_window(self) -> None:
        """Hide the window and keep its page. On macOS, hide() would leave a black full screen."""
        self.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self.close()
        self.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, True)

    def poll_transport(self) -> None:
        if self.page_widget:
            self.page_widget.transport.poll_player()

    def confirm_page(self) -> None:
        """Submit the answer if it is valid, or dismiss an announcement."""
        if self.accepts_input and (widget := self.page_widget):
            self.poll_transport()
            is_valid = not widget.get_validation_message()
            is_intended = widget.has_input or not self._is_debouncing()
            if is_valid and is_intended and not widget.view.advance_question():
                self._submit_answer(widget.view.get_response())
        elif self.notice.on_continue and not self._is_debouncing():
            self._confirmed_at = time.monotonic()
            self.notice.on_continue()

    def _is_debouncing(self) -> bool:
        return time.monotonic() - self._confirmed_at < _DEBOUNCE_SECONDS

    def _confirm_choice(self) -> None:
        if self.accepts_input and not self._is_debouncing():
            self.confirm_page()

    def _request_undo(self) -> None:
        if self.accepts_input and self.page_widget:
            self._close_page()
            self.undo_requested.emit(self.page_widget.page.trial_number)

    def _pause_for_subject(self) -> None:
        def continue_trial() -> None:
            self._log_event("subject_continue")
            self.subject_paused.emit(False)
            self._reopen_page()

        if self.accepts_input:
            self._show_notice(
                self._phrases("booth.paused"),
                below=self._phrases("booth.ready"),
                on_continue=continue_trial,
            )
            self._log_event("subject_pause")
            self.subject_paused.emit(True)

    def _format_shortcut_hint(self, is_needed: bool) -> str:
        return self._phrases("booth.way_back", keys=format_console_shortcut()) if is_needed else ""

    def _show_feedback(self, was_correct: bool | None, callback: Callable[[], None]) -> None:
        if was_correct is None:
            self._feedback_timer.stop()
            callback()
            return
        symbol, phrase_key, tone = ("✓", "right", "good") if was_correct else ("✗", "wrong", "bad")
        self._show_notice(f"{symbol} {self._phrases(f'booth.{phrase_key}')}", tone=tone)
        self._after_feedback = callback
        self._feedback_timer.start()

    def _end_feedback(self) -> None:
        self._after_feedback()

    def _show_page(self, presented: TrialPresented, player: Player) -> None:
        page = presented.page
        self._close_page()
        if page.question_index != self._question_index:
            self._question_index = page.question_index
            self._apply_style()
        is_held, self.awaits_subject = self.awaits_subject and page.playback.autoplay, False
        needs_notice = page.is_new_question or page.follows_practice or is_held
        if needs_notice and self._announced_trial_number != page.trial_number:

            def continue_to_page() -> None:
                self._announced_trial_number = page.trial_number
                self._show_page(presented, player)

            self._show_announcement(page, continue_to_page)
        else:
            self._open_page(presented, player)
        self._show_progress(page)

    def _show_announcement(self, page: Page, on_continue: Callable[[], None]) -> None:
        translate = self._phrases
        text, detail = translate("booth.practice_over"), translate("booth.practice_over_detail")
        if page.is_new_question:
            self._show_notice(
                page.wording,
                above=translate("booth.new_questions" if page.wordings else "booth.new_question"),
                below=detail if page.follows_practice else "",
                tone="accent",
                on_continue=on_continue,
            )
        elif page.follows_practice:
            self._show_notice(text, below=detail, on_continue=on_continue)
        else:
            self._show_notice(translate("booth.ready"), on_continue=on_continue)

    def _open_page(self, presented: TrialPresented, player: Player) -> None:
        page = presented.page
        if not self.page_widget or self.page_widget.page.trial_number != page.trial_number:
            self._replace_page(presented)
        assert self.page_widget
        self._reopen_page = partial(self._open_page, presented, player)
        player.set_volume_db(page.volume_db)
        self._stack.setCurrentWidget(self.page_widget)
        self.notice.on_continue, self.accepts_input = None, True
        self.page_widget.start_clock()
        self._log_event("shown")
        self.page_widget.transport.attach_player(player, presented.clips)

    def _replace_page(self, presented: TrialPresented) -> None:
        page, old = presented.page, self.page_widget
        transport = Transport(page.playback, presented.clips, self._log_event)
        self.page_widget = TrialPageWidget(
            page, self._views[page.kind], transport, self._phrases, self._key_map
        )
        self.page_widget.answered.connect(self._submit_answer)
        self.page_widget.confirm_button.clicked.connect(self.confirm_page)
        self.page_widget.undo_button.clicked.connect(self._request_undo)
        self.page_widget.pause_button.clicked.connect(self._pause_for_subject)
        if not page.needs_confirmation:
            self.page_widget.view.chosen.connect(self._confirm_choice)
        if self.page_widget.height_ems != self._height_ems:
            self._height_ems = self.page_widget.height_ems
            self._apply_scale()
        self.setFocus()
        self._stack.addWidget(self.page_widget)
        self._apply_spacing()
        self._stack.setCurrentWidget(self.page_widget)
        if old:
            self._stack.removeWidget(old)
            old.deleteLater()

    def _show_progress(self, page: Page) -> None:
        self._progress_bar.set_progress(page.completed_count, max(1, page.total_count))
        number = min(page.completed_count + 1, page.total_count)
        count = self._phrases("booth.progress", number=number, total=page.total_count)
        practice = self._phrases("booth.practice")
        self.progress_label.show_text(
            practice if page.is_practice else "" if page.is_form else count
        )

    def _show_notice(self, text: str, **options: Any) -> None:
        self._feedback_timer.stop()
        self._close_page()
        self.notice.show_text(text, **options)
        self._stack.setCurrentWidget(self.notice)

    def _close_page(self) -> float:
        """Stop playback and input, and return the time in seconds that the page was open."""
        if not (self.accepts_input and self.page_widget):
            return 0.0
        self.accepts_input = False
        self.page_widget.transport.detach_player()
        return self.page_widget.stop_clock()

    def _submit_answer(self, value: Any) -> None:
        if self.accepts_input and self.page_widget:
            playback_metrics = self.page_widget.transport.get_playback_metrics(self._close_page())
            self._confirmed_at = time.monotonic()
            self.message.show_text("")
            self.answered.emit(self.page_widget.page.trial_number, value, playback_metrics)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = self._key_map.translate_key(normalise_key(event))
        is_same_key, self._last_key = key == self._last_key, key
        if is_console_shortcut(event):
            self.console_requested.emit()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if not event.isAutoRepeat():
                self.confirm_page()
        elif self.accepts_input and (widget := self.page_widget):
            # Without confirmation, a bounce of the answering key would answer the next trial.
            if widget.page.needs_confirmation or not (is_same_key and self._is_debouncing()):
                widget.handle_key(key, is_repeat=event.isAutoRepeat())
        elif self._key_map.is_mapped(normalise_key(event)) and not event.isAutoRepeat():
            self.confirm_page()  # dismisses a notice: a button box may have no key for Confirm

    def focusNextPrevChild(self, is_forward: bool) -> bool:
        """On a page with audio, Tab is an ordinary key; on a form it moves the focus."""
        if self.page_widget and self.page_widget.transport.clips:
            return False
        return super().focusNextPrevChild(is_forward)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._apply_scale()

    def _apply_scale(self) -> None:
        height = min(self.height(), self.width() / _MIN_ASPECT_RATIO)
        self._em = max(theme.DEFAULT_FONT_PX, int(height / self._height_ems))
        max_width = round(_MAX_ASPECT_RATIO * self._height_ems * self._em)
        margin = max(round(1.5 * self._em), (self.width() - max_width) // 2)
        self.setContentsMargins(margin, self._em, margin, self._em)
        self._progress.setFixedHeight(round(1.1 * self._em))  # with or without a count
        self._apply_style()
        self._apply_spacing()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.StyleChange):
            self._apply_style()

    def closeEvent(self, event: QCloseEvent) -> None:
        # False when called by hide_window.
        if self.testAttribute(Qt.WidgetAttribute.WA_QuitOnClose):
            self._close_page()
            self.closed.emit()

    def _apply_style(self) -> None:
        colours = theme.get_colours()
        accent = colours.get_series_colour(self._question_index)
        style = theme.build_style_sheet(colours, self._em, accent)
        if style != self._style:
            self._style = style
            self.setProperty("accent", accent)
            self.setStyleSheet(style)

    def _apply_spacing(self) -> None:
        for layout in self.findChildren(QLayout):
            layout.setSpacing(round(0.65 * self._em))
