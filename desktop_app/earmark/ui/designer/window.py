"""The designer's window."""

from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from earmark.analysis.wording import format_count
from earmark.errors import EarmarkError
from earmark.study.editor.draft import Draft
from earmark.study.editor.summary import DraftSummary, summarize_draft
from earmark.study.issues import ValidationIssue
from earmark.ui.console.code_approval import CodeApprovalDialog
from earmark.ui.designer import formatting
from earmark.ui.designer.draft_editor import DraftEditor
from earmark.ui.designer.notices import NoticeBar, ValidationProgress
from earmark.ui.designer.preview import PreviewController
from earmark.ui.designer.saving import SaveController
from earmark.ui.jobs import Job
from earmark.ui.widgets import (
    Button,
    ElidedLabel,
    Label,
    make_column,
    make_row,
    resize_within_screen,
    set_role,
)

_DEBOUNCE_MS = 350  # delay from the last edit to validation
_GRID_MESSAGE = (
    "The audio looks like a grid of programmes and conditions. Without the grid, a trial may "
    "compare different programmes."
)
_Keys = QKeySequence.StandardKey


class DesignerWindow(QWidget):
    closed = Signal()
    run_requested = Signal(Path)

    def __init__(self, draft: Draft, sessions_directory: Path) -> None:
        super().__init__()
        resize_within_screen(self, 1200, 780)
        self.setAcceptDrops(True)
        self.draft, self._sessions_directory = draft, sessions_directory
        self.summary: DraftSummary | None = None  # None while the validation result is stale
        self.preview: PreviewController | None = None
        self._validation_job: Job | None = None
        self.save_controller = SaveController(self, draft, sessions_directory)
        self.code_notice = NoticeBar("Review the code…", self._show_code)
        self._stopped_notice = NoticeBar("Check again", self._validate_draft)
        self._grid_notice = NoticeBar("Use the grid", lambda: self.editor.use_suggested_grid())
        self.progress = ValidationProgress(self._cancel_validation)
        notices = self.code_notice, self._stopped_notice, self._grid_notice
        self.editor: DraftEditor = DraftEditor(draft, [*self.save_controller.notices, *notices])
        self._title, self.status = ElidedLabel("", "section"), Label("", "muted", wrap=False)
        self.undo_button = Button("Undo", self.undo_edit, "quiet")
        self.redo_button = Button("Redo", self.redo_edit, "quiet")
        self.preview_button = Button("Preview…", self._start_preview)
        self.save_button = Button("Save", self.save_controller.save_draft)
        self.run_button = Button(
            "Run…", lambda: self.save_controller.save_draft(self._run_study), "primary"
        )
        self.run_button.setToolTip("Save the study, and open it in the console.")
        self._build_layout()
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._validate_draft)
        self.editor.changed.connect(self._on_draft_changed)
        self.save_controller.flush_requested.connect(self.editor.flush_edit)
        self.save_controller.saved.connect(self._update_controls)
        self.save_controller.reloaded.connect(self.editor.reload_page)
        for key, action in (
            (_Keys.Save, self.save_controller.save_draft),
            (_Keys.Undo, self.undo_edit),
            (_Keys.Redo, self.redo_edit),
            (_Keys.Close, self.close),
            (_Keys.Refresh, self._validate_draft),
        ):
            QShortcut(QKeySequence(key), self).activated.connect(action)
        self.editor.fixed_pages.setFocus()
        self._validate_draft()

    def _build_layout(self) -> None:
        name = make_column(self._title, ElidedLabel(str(self.draft.path), "small"), spacing=0)
        history = make_row(self.undo_button, self.redo_button, spacing=0)
        buttons = self.save_button, self.preview_button, self.run_button
        top = make_row(name, self.status, self.progress, history, *buttons)
        top.setStretch(0, 1)
        top.insertSpacing(3, 12)
        top.setContentsMargins(4, 0, 16, 0)
        layout = make_column(top, self.editor, spacing=12)
        layout.setStretch(1, 1)
        layout.setContentsMargins(14, 12, 0, 14)
        self.setLayout(layout)

    def undo_edit(self) -> None:
        self.editor.flush_edit()
        self.draft.undo()
        self.editor.reload_page()

    def redo_edit(self) -> None:
        self.editor.flush_edit()
        self.draft.redo()
        self.editor.reload_page()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        # After a move action, the source would delete the files.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.editor.add_audio([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        self.save_controller.write_autosave()
        if self.draft.is_modified:
            event.ignore()
            self.save_controller.confirm_close(self.close)
            return
        if self.preview:
            self.preview.close()
        self._debounce_timer.stop()
        self.editor.page.release_resources()
        self.closed.emit()

    def _on_draft_changed(self) -> None:
        self._clear_summary()
        self._debounce_timer.start()

    def _clear_summary(self) -> None:
        self.summary = None
        if self._validation_job:
            self._validation_job.cancel()
        self.progress.stop_tracking()
        self._stopped_notice.show_text("")
        self._update_controls()

    def _validate_draft(self) -> None:
        self.save_controller.write_autosave()
        self._clear_summary()
        try:
            document = self.draft.document
        except EarmarkError as error:
            self._show_failure(str(error).removeprefix(str(self.draft.path)).lstrip(",: "))
            return
        self._validation_job = Job(
            self,
            lambda progress: summarize_draft(document, progress),
            self._show_summary,
            self._show_failure,
        )
        self.progress.track_job(self._validation_job)

    def _cancel_validation(self) -> None:
        self._clear_summary()
        self._stopped_notice.show_text(
            "The check was stopped. The study cannot run until it has been checked."
        )
        self._update_controls()

    def _show_failure(self, error_message: str) -> None:
        errors = [ValidationIssue((), error_message)]
        self._show_summary(
            DraftSummary(
                validated_study=None, issues=errors, audio=[], step_estimates=[], unapproved_code=[]
            )
        )

    def _show_summary(self, summary: DraftSummary) -> None:
        self.summary = summary
        self.progress.stop_tracking()
        self.editor.show_summary(summary)
        approval_message = (
            "This study has custom Python code, which will not run until you allow it."
        )
        self.code_notice.show_text(approval_message if summary.unapproved_code else "")
        self._grid_notice.show_text(_GRID_MESSAGE if summary.suggested_grid else "")
        self._update_controls()

    def _update_controls(self) -> None:
        draft, summary = self.draft, self.summary
        validated_study = summary.validated_study if summary else None
        unsaved = draft.is_modified or self.editor.has_pending_edit
        if summary or not self._title.text():
            self._title.setText(self.editor.title or draft.path.parent.name)
        self.setWindowTitle(f"{'• ' * unsaved}{self._title.text()} – Earmark designer")
        self.undo_button.setEnabled(draft.can_undo or self.editor.has_pending_edit)
        self.redo_button.setEnabled(draft.can_redo)
        self.save_button.setEnabled(unsaved)
        self.preview_button.setEnabled(bool(validated_study) and not self.preview)
        self.run_button.setEnabled(bool(validated_study))
        if validated_study:
            duration = formatting.format_duration(
                validated_study.trial_count, 60 * validated_study.minutes
            )
            has_variants = len(validated_study.session_estimates) > 1
            self.status.setText(f"✓ {'Up to ' * has_variants}{duration}")
        elif summary:
            self.status.setText(format_count(len(summary.issues), "error"))
        else:
            self.status.setText("Checking…" if self._stopped_notice.isHidden() else "Not checked")
        set_role(self.status, "good" if validated_study else "bad" if summary else "muted")

    def _show_code(self) -> None:
        if self.summary and self.summary.unapproved_code:
            CodeApprovalDialog(self, self.summary.unapproved_code[0], self._validate_draft).open()

    def _start_preview(self) -> None:
        if self.summary and self.summary.validated_study:
            self.editor.open_page(self.editor.page_id)  # reopening releases the audio device
            step = self.editor.page_id if isinstance(self.editor.page_id, int) else None
            self.preview = PreviewController(
                self, self.summary.validated_study, step, self._sessions_directory
            )
            self.preview.ended.connect(self._end_preview)
            self._update_controls()

    def _end_preview(self) -> None:
        self.preview = None
        self._update_controls()

    def _run_study(self) -> None:
        if self.close():
            self.run_requested.emit(self.draft.path)
