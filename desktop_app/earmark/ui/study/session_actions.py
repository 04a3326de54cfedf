"""The dialogs that annotate sessions, undo annotations and withdraw a subject."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import cast

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from earmark.analysis.wording import format_count, format_list
from earmark.session.log.annotations import SessionAnnotationKind
from earmark.session.store.annotating import annotate_sessions, undo_annotation
from earmark.session.store.declarations import DeclarationKind, declare_same, list_declarable_names
from earmark.session.store.table import SessionRow
from earmark.ui import dialogs
from earmark.ui.jobs import run_job
from earmark.ui.study.declaration_dialog import DeclarationDialog
from earmark.ui.widgets import Button, Label, make_row
lazy from earmark.session.identity.matching import Separation
lazy from earmark.session.store.withdrawal import Withdrawal, plan_withdrawal, withdraw_subject


@dataclass(frozen=True)
class Prompt:
    """The text of an annotation's dialog. `{subjects}` in `title` names the selection."""

    title: str
    explanation: str
    field_name: str  # "" if the annotation has no text
    confirm_label: str


PROMPTS: dict[SessionAnnotationKind, Prompt] = {
    "exclude_session": Prompt(
        "Exclude the selected sessions of {subjects}",
        "Their answers stay on disk, and leave the results. The methods text reports the reason.",
        "Reason",
        "Exclude",
    ),
    "exclude_subject": Prompt(
        "Exclude {subjects}",
        "Every visit stays on disk, and leaves the results. The methods text reports the reason.",
        "Reason",
        "Exclude",
    ),
    "note": Prompt(
        "Add a note on {subjects}", "A note does not change the results.", "Note", "Add"
    ),
    "group": Prompt(
        "Assign {subjects} to a group", "The group applies to every visit.", "Group", "Assign"
    ),
    "correct_id": Prompt(
        "Correct the ID {subjects}",
        "If another subject has the new ID, the selected sessions become that subject's visits.",
        "Correct ID",
        "Correct",
    ),
    "same_subject": Prompt(
        "Are {subjects} one person?",
        "Their sessions become the visits of one subject.",
        "",
        "They are one person",
    ),
}


class AnnotationDialog(dialogs.Dialog):
    """Stays open until `save` succeeds, so that an error does not lose the typed text."""

    def __init__(
        self,
        parent: QWidget,
        prompt: Prompt,
        subjects: str,
        suggestions: Sequence[str],
        save: Callable[[str], object],
    ) -> None:
        super().__init__(parent, prompt.title.format(subjects=subjects))
        self._save = save
        self.body.addWidget(Label(prompt.explanation, "muted"))
        control: QWidget
        if suggestions:
            control = menu = QComboBox(editable=True)
            menu.addItems(suggestions)
            self.field = cast(QLineEdit, menu.lineEdit())
        else:
            control = self.field = QLineEdit(placeholderText=prompt.field_name)
        control.setAccessibleName(prompt.field_name)
        self.body.addWidget(control)
        control.setVisible(bool(prompt.field_name))
        self.error_label = Label("", "error")
        self.error_label.hide()
        self.confirm_button = Button(prompt.confirm_label, self._save_text, "primary")
        self.confirm_button.setDefault(True)
        self.body.addWidget(self.error_label)
        self.body.addLayout(make_row(None, Button("Cancel", self.reject), self.confirm_button))
        control.setFocus()

    def _save_text(self) -> None:
        text = self.field.text()
        self.confirm_button.setEnabled(False)  # a double click must not annotate twice
        run_job(
            self, "Saving", lambda _: self._save(text), lambda _: self.accept(), self._show_error
        )

    def _show_error(self, error_message: str) -> None:
        self.confirm_button.setEnabled(True)
        self.error_label.show_text(error_message)


class SessionActions(QObject):
    changed = Signal()

    def __init__(self, parent: QWidget, sessions_directory: Path) -> None:
        super().__init__(parent)
        self._parent, self._directory = parent, sessions_directory

    def annotate_rows(
        self, kind: SessionAnnotationKind, rows: Sequence[SessionRow], groups: Sequence[str] = ()
    ) -> None:
        session_ids = [row.session for row in rows]

        def save_annotation(text: str = "") -> None:
            annotate_sessions(self._directory, kind, session_ids, text)

        if kind not in PROMPTS:
            self._apply_change("Saving", save_annotation)
            return
        subjects = format_list(dict.fromkeys(row.subject for row in rows), max_count=4)
        suggestions = groups if kind == "group" else ()
        dialog = AnnotationDialog(
            self._parent, PROMPTS[kind], subjects, suggestions, save_annotation
        )
        if kind in ("correct_id", "group"):
            values = {row.group if kind == "group" else row.subject for row in rows}
            dialog.field.setText(values.pop() if len(values) == 1 else "")
            dialog.field.selectAll()
        dialog.accepted.connect(self.changed)
        dialog.open()

    def undo_annotation(self, annotation_id: str) -> None:
        self._apply_change("Undoing", lambda: undo_annotation(self._directory, annotation_id))

    def declare_same(self, separation: Separation, study_id: str) -> None:
        def save_declarations() -> None:
            # Last pair first: a declaration renames its second name, and any that follow it.
            for first, second in reversed(list(pairwise(separation.names))):
                declare_same(self._directory, separation.kind, first, second, study_id)

        names = format_list(map(repr, separation.names))
        dialogs.ask_confirmation(
            self._parent,
            f"Are these one {separation.kind}?",
            f"{separation.note}\n\nIf they are the same, {names} are pooled in every result.",
            "They are the same",
            lambda: self._apply_change("Saving", save_declarations),
        )

    def choose_declaration(self, study_id: str) -> None:
        def open_dialog(names: dict[DeclarationKind, list[str]]) -> None:
            declare = partial(declare_same, self._directory, study_id=study_id)
            dialog = DeclarationDialog(self._parent, names, declare)
            dialog.accepted.connect(self.changed)
            dialog.open()

        run_job(
            self._parent,
            "Reading the sessions",
            lambda _: list_declarable_names(self._directory, study_id),
            open_dialog,
        )

    def withdraw_subject(self, row: SessionRow) -> None:
        def confirm_deletion(withdrawal: Withdrawal) -> None:
            files = withdrawal.files
            dialogs.ask_confirmation(
                self._parent,
                f"Delete the data of {row.subject}?",
                f"This deletes {format_count(len(files), 'file')}, and cannot be undone. To keep "
                "the data but leave it out of the results, exclude the subject instead.\n\n"
                + "\n".join(path.name for path in files),
                "Delete permanently",
                lambda: self._apply_change("Deleting", lambda: withdraw_subject(withdrawal)),
            )

        run_job(
            self._parent,
            "Finding the files",
            lambda _: plan_withdrawal(self._directory, row.subject, row.study_id),
            confirm_deletion,
        )

    def _apply_change(self, title: str, change: Callable[[], object]) -> None:
        run_job(self._parent, title, lambda _: change(), lambda _: self.changed.emit())
