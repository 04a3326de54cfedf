"""Saves a draft: autosave, external changes to the file, and confirmation before closing."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from earmark.analysis.wording import format_count, format_list
from earmark.errors import EarmarkError
from earmark.session.store.catalogue import SessionEntry
from earmark.session.store.history import find_study_sessions
from earmark.session.store.rewording import Rewording, declare_rewordings, find_rewordings
from earmark.study.definition import Study
from earmark.study.editor.draft import Draft
from earmark.study.steps.base.text import TextStep
from earmark.study.validation.loading import load_study, parse_study
from earmark.ui import dialogs
from earmark.ui.designer.notices import NoticeBar
from earmark.ui.jobs import Job

_FILE_POLL_MS = 1000
_SESSIONS_WARNING = (
    "Results keep a changed question or audio file apart from the earlier one, and an unfinished "
    "session may be unable to resume."
)
_REWORDING_QUESTION = (
    "If the meaning is the same, as after correcting a typo, earlier and later answers are pooled. "
    "Otherwise they get separate results."
)


class SaveController(QObject):
    flush_requested = Signal()  # pending edits must be applied to the draft
    saved = Signal()
    reloaded = Signal()

    def __init__(self, window: QWidget, draft: Draft, sessions_directory: Path) -> None:
        super().__init__(window)
        self._window, self._draft, self._sessions_directory = window, draft, sessions_directory
        self._has_warned = False
        self.notice = NoticeBar()
        self.conflict_notice = NoticeBar("Load that version", self._reload_file)
        self._sessions_notice = NoticeBar()
        self.notices = [self._sessions_notice, self.notice, self.conflict_notice]
        if draft.was_recovered:
            self.notice.show_text("Unsaved changes were recovered. Undo restores the saved file.")
        Job(self, lambda _: self._find_sessions(), self._show_sessions, self.notice.show_text)
        poll_timer = QTimer(self, interval=_FILE_POLL_MS)
        poll_timer.timeout.connect(self.check_file_changed)
        poll_timer.start()

    def save_draft(self, callback: Callable[[], object] = lambda: None) -> None:
        self.flush_requested.emit()
        if not self._draft.is_modified:
            callback()
            return
        save = partial(self._write_draft, callback)
        if not (sessions := self._find_sessions()):
            save()
        elif rewordings := self._find_rewordings(sessions[0]):
            self._ask_about_rewordings(sessions, rewordings, save)
        elif self._has_warned or self._is_edit_harmless(sessions):
            save()
        else:
            dialogs.ask_confirmation(
                self._window,
                f"This study already has {format_count(len(sessions), 'session')}",
                _SESSIONS_WARNING,
                "Save anyway",
                lambda: self._save_despite_sessions(callback),
            )

    def confirm_close(self, close: Callable[[], object]) -> None:
        def discard_changes() -> None:
            self._draft.replace_text(self._draft.saved_text)
            close()

        choices = {"Discard them": discard_changes, "Save": lambda: self.save_draft(close)}
        dialogs.ask_choice(self._window, "Save the changes?", str(self._draft.path), choices)

    def write_autosave(self) -> None:
        self.flush_requested.emit()
        with suppress(EarmarkError):  # autosave is best effort; an explicit save reports its errors
            self._draft.update_recovery_file()

    def check_file_changed(self) -> None:
        with suppress(EarmarkError):  # for example, while another program is writing the file
            if changed := self._draft.read_external_change() is not None:
                self.flush_requested.emit()
            if changed and not self._draft.is_modified:
                self._reload_file()
            else:
                conflict_message = (
                    "Another program has changed the file. Saving keeps that version as a copy."
                )
                self.conflict_notice.show_text(conflict_message if changed else "")

    def _reload_file(self) -> None:
        self.flush_requested.emit()
        with suppress(EarmarkError):
            if (text := self._draft.read_external_change()) is not None:
                self._draft.accept_external_change(text)
                self.reloaded.emit()
            self.conflict_notice.show_text("")

    def _find_sessions(self) -> list[SessionEntry]:
        """Return the real sessions that are in the results, newest first."""
        try:
            entries = find_study_sessions(self._draft.path, self._sessions_directory)
        except EarmarkError:  # the saved file is invalid
            return []
        return [entry for entry in entries if entry.mode == "real" and not entry.exclusion]

    def _show_sessions(self, sessions: Sequence[SessionEntry]) -> None:
        if sessions:
            self._sessions_notice.show_text(
                f"This study has {format_count(len(sessions), 'session')}. Change it with care."
            )

    def _parse_versions(self) -> tuple[Study, Study]:
        return load_study(self._draft.path), parse_study(self._draft.document)

    def _find_rewordings(self, session: SessionEntry) -> list[Rewording]:
        with suppress(EarmarkError):  # an invalid draft can be saved too
            return find_rewordings(session, *self._parse_versions())
        return []

    def _is_edit_harmless(self, sessions: Sequence[SessionEntry]) -> bool:
        """Return whether the edit affects neither the results nor resuming `sessions`."""
        with suppress(EarmarkError):
            ignores_text = all(session.ending for session in sessions)
            before, after = (
                (
                    study.model_dump(exclude={"title", "description", "steps"}),
                    [s for s in study.steps if not (ignores_text and isinstance(s, TextStep))],
                )
                for study in self._parse_versions()
            )
            return before == after
        return False

    def _ask_about_rewordings(
        self,
        sessions: Sequence[SessionEntry],
        rewordings: Sequence[Rewording],
        save: Callable[[], object],
    ) -> None:
        def declare_and_save() -> None:
            try:
                declare_rewordings(self._sessions_directory, sessions, rewordings)
            except EarmarkError as error:
                dialogs.show_message(self._window, "The study was not saved", str(error))
            else:
                save()

        paragraphs = [
            f"Before: {item.before.describe_content()}\nNow: {item.after.describe_content()}"
            for item in rewordings
        ]
        paragraphs.append(_REWORDING_QUESTION)
        if unfinished := [session.subject for session in sessions if not session.ending]:
            paragraphs.append(f"{format_list(unfinished, max_count=4)} will be unable to resume.")
        dialogs.ask_choice(
            self._window,
            f"You have reworded {format_list(item.after.name for item in rewordings)}",
            "\n\n".join(paragraphs),
            {"Keep them apart": save, "Same meaning": declare_and_save},
        )

    def _save_despite_sessions(self, callback: Callable[[], object]) -> None:
        self._has_warned = True
        self._write_draft(callback)

    def _write_draft(self, callback: Callable[[], object]) -> None:
        try:
            backup_path = self._draft.save()
        except EarmarkError as error:
            dialogs.show_message(self._window, "The study was not saved", str(error))
            return
        self.notice.show_text("")
        self.conflict_notice.show_text("")
        self.saved.emit()
        if backup_path:
            text = (
                f"Another program had changed the file. That version is kept as {backup_path.name}."
            )
            dialogs.show_message(self._window, "Saved", text).finished.connect(lambda: callback())
        else:
            callback()
