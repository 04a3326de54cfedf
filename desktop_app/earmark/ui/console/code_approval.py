"""Shows a study's custom Python code, and asks for approval to run it."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from earmark.errors import EarmarkError
from earmark.study.code_approval import CODE_WARNING, ProcessorCode
from earmark.study.validation.unapproved_code import load_unapproved_code
from earmark.ui import dialogs
from earmark.ui.jobs import Job
from earmark.ui.widgets import Button, ElidedLabel, Label, make_row


class CodeApprovalDialog(dialogs.Dialog):
    def __init__(
        self, parent: QWidget, code: ProcessorCode, on_approved: Callable[[], object]
    ) -> None:
        super().__init__(parent, "Run this study's code?")
        self._code, self._on_approved = code, on_approved
        self.text = QPlainTextEdit(code.text, readOnly=True)
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.text.setAccessibleName("The code")
        self._error_label = Label("", "error")
        self._error_label.hide()
        self.allow_button = Button("Allow it", self._approve_code, "primary")
        for widget in (
            Label(CODE_WARNING),
            ElidedLabel(str(code.path), "small"),
            self.text,
            self._error_label,
        ):
            self.body.addWidget(widget)
        self.body.addLayout(make_row(None, Button("Do not run it", self.reject), self.allow_button))
        self.resize(720, 520)

    def _approve_code(self) -> None:
        try:
            self._code.save_approval()
        except EarmarkError as error:
            self._error_label.show_text(str(error))
        else:
            self.accept()
            self._on_approved()


def request_code_approval(
    parent: QWidget, study_path: Path, on_approved: Callable[[], object]
) -> None:
    """If the study has unapproved code, show it, and call `on_approved` after approval."""

    def show_dialog(unapproved: list[ProcessorCode]) -> None:
        if unapproved:
            CodeApprovalDialog(parent, unapproved[0], on_approved).open()

    # Errors are ignored here, because the console already shows them.
    Job(parent, lambda _: load_unapproved_code(study_path), show_dialog, lambda _: None)
