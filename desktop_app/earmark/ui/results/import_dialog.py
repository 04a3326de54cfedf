"""The dialog that shows how a table is read, and lets the user change it before the fit."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QHBoxLayout, QLineEdit, QWidget

from earmark.analysis.reading.options import LAYOUT_DESCRIPTIONS, TableOptions
from earmark.progress import Progress
from earmark.ui import dialogs
from earmark.ui.jobs import Job
from earmark.ui.results.table_preview import RATING_COLUMN, TablePreview
from earmark.ui.results.window import ResultsWindow, describe_counts
from earmark.ui.widgets import Button, Label, make_row, resize_within_screen, set_role
lazy from earmark.analysis.reading.table_file import TableInspection, inspect_table
lazy from earmark.analysis.reading.table_loading import load_table, split_joined_header

_SCALE_LABELS = {
    "none": "No known limits",
    "mushra": "MUSHRA",
    "difference": "Difference grades (BS.1116)",
    **{
        f"{low}..{high}": f"{low} to {high}"
        for low, high in ((1, 5), (1, 7), (1, 9), (0, 10), (0, 100), (-3, 3))
    },
}
_JOINABLE_ROLES = ("item", "a", "b")  # such as a codec and a bit rate
_MAX_LISTED_ITEMS = 200


class ImportDialog(dialogs.Dialog):
    def __init__(self, parent: QWidget, path: Path) -> None:
        super().__init__(parent, f"Analyse {path.name}")
        self._parent, self._path = parent, path
        self._columns: dict[str, str] = {}  # the user's overrides; all else is inferred
        self._options = TableOptions()
        self._inspection: TableInspection | None = None
        self._job: Job | None = None
        self.preview = TablePreview()
        self.preview.role_selected.connect(self._set_role)
        self.counts_label, self.message_label = Label("", "heading", wrap=False), Label()
        self.analyse_button = Button("Analyse", self._open_results, "primary")
        self.body.addLayout(self._build_controls())
        self.body.addWidget(self.preview, 1)
        self.body.addWidget(self.message_label)
        self.body.addLayout(
            make_row(self.counts_label, None, Button("Cancel", self.reject), self.analyse_button)
        )
        self.message_label.hide()
        self.header_box.setChecked(True)
        resize_within_screen(self, 1000, 640)
        self._start_reading(reload=True)

    def _build_controls(self) -> QHBoxLayout:
        self.sheet_combo, self.layout_combo = QComboBox(), QComboBox()
        self.scale_combo, self.reference_combo = QComboBox(), QComboBox()
        self.header_box = QCheckBox("The first row names the columns")
        self.no_subject_box = QCheckBox("No column identifies the subjects")
        self.codes_edit = QLineEdit(placeholderText="Such as a=1, b=2, tie=0, or 5=Excellent")
        for name, description in LAYOUT_DESCRIPTIONS.items():
            self.layout_combo.addItem(description[0].upper() + description[1:], name)
        for name, label in _SCALE_LABELS.items():
            self.scale_combo.addItem(label, name)
        self.sheet_combo.activated.connect(
            lambda: self._restart(TableOptions(sheet=self.sheet_combo.currentText()))
        )
        self.header_box.clicked.connect(
            lambda checked: self._restart(
                TableOptions(sheet=self._options.sheet, has_header=checked)
            )
        )
        self.layout_combo.activated.connect(self._set_layout)
        self.scale_combo.activated.connect(
            lambda: self._set_options(scale=self.scale_combo.currentData())
        )
        self.reference_combo.activated.connect(
            lambda: self._set_options(reference=self.reference_combo.currentData())
        )
        self.codes_edit.editingFinished.connect(self._set_codes)
        self.no_subject_box.clicked.connect(self._set_no_subject)
        self._structure_form, answer_form = QFormLayout(), QFormLayout()
        self._structure_form.addRow("Sheet", self.sheet_combo)
        self._structure_form.addRow("Layout", self.layout_combo)
        self._structure_form.addRow("", self.header_box)
        self._structure_form.addRow("", self.no_subject_box)
        self._structure_form.setRowVisible(self.sheet_combo, False)
        answer_form.addRow("Scale", self.scale_combo)
        answer_form.addRow("Hidden reference", self.reference_combo)
        answer_form.addRow("Answer codes", self.codes_edit)
        for form in (self._structure_form, answer_form):
            form.setSpacing(8)
        row = make_row(self._structure_form, answer_form, spacing=28)
        for index in range(row.count()):
            row.setStretch(index, 1)
        return row

    def _restart(self, options: TableOptions) -> None:
        self._columns, self._options = {}, options
        self.codes_edit.clear()
        self._start_reading(reload=True)

    def _set_options(self, **changes: Any) -> None:
        self._options = replace(self._options, **changes)
        self._start_reading()

    def _set_layout(self) -> None:
        self._columns = {}
        self._set_options(layout=self.layout_combo.currentData(), rating_columns=(), reference=None)

    def _set_codes(self) -> None:
        assignments = (text.partition("=") for text in self.codes_edit.text().split(","))
        codes = {
            text.strip(): meaning.strip() for meaning, _, text in assignments if meaning.strip()
        }
        if codes != self._options.codes:
            self._set_options(codes=codes)

    def _set_no_subject(self, is_checked: bool) -> None:
        self._columns.pop("subject", None)
        self._columns |= {"subject": ""} if is_checked else {}
        self._start_reading()

    def _set_role(self, header: str, role: str) -> None:
        if not self._inspection:
            return
        reading = self._inspection.reading
        others = {}  # by role, the columns that keep it
        for old_role, name in reading.columns.items():
            headers = split_joined_header(self._inspection.table, name)
            others[old_role] = [other for other in headers if other != header]
            if header in headers:
                self._columns[old_role] = "+".join(others[old_role])
        rating_columns = [name for name in reading.rating_columns if name != header]
        if role == RATING_COLUMN:
            rating_columns.append(header)
        elif role:
            joined = others.get(role, []) if role in _JOINABLE_ROLES else []
            self._columns[role] = "+".join([*joined, header])
        # The layout is fixed, so that a change of one role never changes the others'.
        self._set_options(layout=reading.layout, rating_columns=tuple(rating_columns))

    def _start_reading(self, *, reload: bool = False) -> None:
        path, columns, options = self._path, dict(self._columns), self._options
        if reload:
            self._inspection = None
        last = self._inspection

        def read_table(progress: Progress) -> TableInspection:
            loaded = (
                (last.table, last.reading.has_header) if last else load_table(path, {}, options)
            )
            return inspect_table(*loaded, columns, options)

        if self._job:
            self._job.cancel()
        self.analyse_button.setEnabled(False)
        self.counts_label.setText("Reading…")
        self._job = Job(self, read_table, self._show_inspection, self._show_error)

    def _show_inspection(self, inspection: TableInspection) -> None:
        self._inspection, self._job = inspection, None
        table, reading, dataset = inspection.table, inspection.reading, inspection.dataset
        self.preview.show_table(table, reading)
        self.sheet_combo.clear()
        self.sheet_combo.addItems(list(table.workbook_sheets))
        self.sheet_combo.setCurrentText(table.sheet_name)
        self._structure_form.setRowVisible(self.sheet_combo, len(table.workbook_sheets) > 1)
        self.layout_combo.setCurrentIndex(self.layout_combo.findData(reading.layout))
        self.header_box.setChecked(reading.has_header)
        self.no_subject_box.setChecked(
            dataset.subjects == ("",) if dataset else self._columns.get("subject") == ""
        )
        if dataset is None:
            self._show_error(str(inspection.error))
            return
        self.reference_combo.clear()
        self.reference_combo.addItem("None", "")
        items = dict.fromkeys(item for q in dataset.questions if q.is_rated for item in q.items)
        for item in list(items)[:_MAX_LISTED_ITEMS]:
            self.reference_combo.addItem(item, item)
        for combo, value in (
            (self.scale_combo, reading.scale),
            (self.reference_combo, reading.reference),
        ):
            combo.setCurrentIndex(combo.findData(value))
            combo.setEnabled(bool(reading.scale))
        codes = ", ".join(f"{meaning}={text}" for text, meaning in reading.codes.items())
        notes = [f"Answer codes: {codes}."] * bool(codes) + dataset.notes[:3]
        set_role(self.message_label, "note")
        self.message_label.show_text(" ".join(notes))
        self.counts_label.setText(describe_counts(dataset))
        self.analyse_button.setEnabled(bool(dataset.questions or dataset.detections))

    def _show_error(self, message: str) -> None:
        self._job = None
        set_role(self.message_label, "error")
        self.message_label.show_text(message.replace(str(self._path), self._path.name))
        self.counts_label.setText("")

    def _open_results(self) -> None:
        if self._inspection and self._inspection.dataset:
            ResultsWindow(self._parent, self._inspection.dataset).show()
            self.accept()
