"""The dialog that creates a study from excerpts of the library or of the search results."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from platformdirs import user_documents_path
from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from earmark.library.excerpts import MAX_EXCERPTS, MAX_SECONDS, write_excerpt_study
from earmark.library.index import Library
from earmark.ui import dialogs
from earmark.ui.jobs import run_job
from earmark.ui.widgets import Button, Label, make_row

_TEMPLATES = {"emotion": "Arousal and valence", "preference": "Preference"}


class StudyDialog(dialogs.Dialog):
    """`results` is empty if nothing is ranked. `on_created` is called with the study's path."""

    def __init__(
        self,
        parent: QWidget,
        library: Library,
        results: list[int],
        on_created: Callable[[Path], object],
    ) -> None:
        super().__init__(parent, "Create a study")
        self._library, self._results, self._on_created = library, results, on_created
        max_count = min(MAX_EXCERPTS, len(library.tracks))
        self.count_spin = QSpinBox(minimum=2, maximum=max(max_count, 2), value=20)
        self.duration_spin = QSpinBox(minimum=1, maximum=MAX_SECONDS, value=15, suffix=" s")
        self.source_combo, self.template_combo = QComboBox(), QComboBox()
        self.source_combo.addItem("The whole library")
        if results:
            self.source_combo.addItem(f"The top {len(results)} results")
        self.template_combo.addItems(list(_TEMPLATES.values()))
        default_directory = str(user_documents_path() / f"{library.directory.name} study")
        self.directory_edit = QLineEdit(default_directory, placeholderText=default_directory)
        self.directory_edit.setMinimumWidth(280)
        self._error_label = Label("", "error")
        form = QFormLayout()
        form.addRow("Excerpts", self.count_spin)
        form.addRow("Duration", self.duration_spin)
        form.addRow("Select from", self.source_combo)
        form.addRow("Template", self.template_combo)
        form.addRow(
            "Folder", make_row(self.directory_edit, Button("Choose…", self._choose_directory))
        )
        description = "Earmark selects dissimilar tracks, and a stationary excerpt of each."
        self.body.addWidget(Label(description, "muted"))
        self.body.addLayout(form)
        self.body.addWidget(self._error_label)
        buttons = Button("Cancel", self.reject), Button("Create", self.create_study, "primary")
        self.body.addLayout(make_row(None, *buttons))
        self._error_label.hide()

    def create_study(self) -> None:
        directory = Path(
            self.directory_edit.text().strip() or self.directory_edit.placeholderText()
        ).expanduser()
        write = partial(
            write_excerpt_study,
            self._library,
            user_documents_path() / directory,
            count=self.count_spin.value(),
            seconds=self.duration_spin.value(),
            among=self._results if self.source_combo.currentIndex() else None,
            template=list(_TEMPLATES)[self.template_combo.currentIndex()],
        )

        def on_finished(study_path: Path) -> None:
            self.accept()
            self._on_created(study_path)

        run_job(
            self,
            "Cutting excerpts",
            lambda p: write(progress=p),
            on_finished,
            self._error_label.show_text,
        )

    def _choose_directory(self) -> None:
        dialogs.choose_directory(
            self,
            "Study folder",
            user_documents_path(),
            lambda p: self.directory_edit.setText(str(p)),
        )
