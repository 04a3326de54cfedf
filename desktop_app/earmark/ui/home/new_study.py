"""The dialog that creates a study from a template and a directory of audio."""

import os
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_documents_path
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QLayout, QLineEdit, QListWidget, QWidget

from earmark.session.naming import to_safe_filename
from earmark.study.templates.studies import Template, create_study
from earmark.study.validation.loading import STUDY_FILE
from earmark.ui import dialogs
from earmark.ui.jobs import run_job
from earmark.ui.widgets import Button, Card, Label, make_column, make_row

_LIST_WIDTH, _ROW_HEIGHT = 200, 29


class NewStudyDialog(dialogs.Dialog):
    created = Signal(Path)

    def __init__(self, parent: QWidget, templates: Sequence[Template]) -> None:
        super().__init__(parent, "New study")
        self.setMinimumWidth(720)
        self._templates = templates
        self.template = QListWidget()
        self.template.setProperty("role", "contents")
        self.template.setAccessibleName("Template")
        self.template.addItems([template.title for template in templates])
        self.template.setCurrentRow([template.name for template in templates].index("preference"))
        self.audio = QLineEdit(placeholderText="Leave empty to use the demo audio")
        self.name = QLineEdit(maxLength=80)
        self.name.setAccessibleName("Name")
        self.location = QLineEdit(str(user_documents_path() / "Earmark" / "studies"))
        self._heading, self._description = Label("", "section"), Label("", "muted")
        self.error_label = Label("", "error")
        self.create_button = Button("Create", self._create_study, "primary")
        self.create_button.setDefault(True)
        self._build_layout()
        self.template.setFocus()
        self.template.currentRowChanged.connect(self._update_labels)
        self.audio.textChanged.connect(self._update_labels)
        self._update_labels()

    def _build_layout(self) -> None:
        form = QFormLayout(horizontalSpacing=14, verticalSpacing=10)
        form.addRow("Audio folder", self._add_browse_button(self.audio, "The folder of your audio"))
        form.addRow("Name", self.name)
        form.addRow("Location", self._add_browse_button(self.location, "Location of the study"))
        templates = Card(make_column(self.template), 6)
        templates.setFixedSize(_LIST_WIDTH, _ROW_HEIGHT * len(self._templates) + 16)
        details = make_column(self._heading, self._description, None, form)
        self.body.addLayout(make_row(templates, details, spacing=20))
        self.body.addWidget(self.error_label)
        self.body.addLayout(make_row(None, Button("Cancel", self.reject), self.create_button))
        self.error_label.hide()

    def _add_browse_button(self, field: QLineEdit, title: str) -> QLayout:
        def browse_directory() -> None:
            start = _parse_path(field) or Path.home()
            dialogs.choose_directory(self, title, start, lambda path: field.setText(str(path)))

        field.setAccessibleName(title)
        return make_row(field, Button("Choose…", browse_directory))

    def _update_labels(self) -> None:
        template, audio = self._templates[self.template.currentRow()], _parse_path(self.audio)
        self._heading.setText(template.title)
        self._description.setText(template.description)
        self.name.setPlaceholderText(audio.name if audio and audio.name else "My study")

    def _create_study(self) -> None:
        location, audio = _parse_path(self.location), _parse_path(self.audio)
        if not location:
            self.error_label.show_text("Enter a location for the study.")
            return
        template = self._templates[self.template.currentRow()].name
        title = self.name.text().strip() or self.name.placeholderText()
        directory = location / to_safe_filename(title)
        if (directory / STUDY_FILE).exists():
            self.error_label.show_text(f"{location} already has “{title}”. Enter another name.")
            self.name.setFocus()
            return
        self.create_button.setEnabled(False)  # a double click must not create it twice
        job = run_job(
            self,
            "Creating the study",
            lambda progress: create_study(template, directory, audio, progress, title=title),
            self._on_created,
            self.error_label.show_text,
        )
        job.finished.connect(self._enable_create_button)

    def _enable_create_button(self) -> None:
        self.create_button.setEnabled(True)

    def _on_created(self, study: Path) -> None:
        self.accept()
        self.created.emit(study)


def _parse_path(field: QLineEdit) -> Path | None:
    text = field.text().strip().strip('"')  # Windows's "Copy as path" adds quotes
    return Path(os.path.expanduser(text)) if text else None  # noqa: PTH111 - never raises
