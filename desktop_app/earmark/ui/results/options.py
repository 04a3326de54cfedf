"""The controls for the options of an analysis."""

import math
from collections.abc import Iterable
from pathlib import Path

from platformdirs import user_documents_path
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QMenu, QWidget

from earmark.analysis.settings import FitSettings, Unit
from earmark.analysis.wording import format_count
from earmark.errors import EarmarkError
from earmark.ui import dialogs
from earmark.ui.results.document_page import make_option
from earmark.ui.widgets import Button, make_row, parse_number_field
lazy from earmark.analysis.results import Results

TABLE_FILTER = "Tables (*.csv *.tsv *.txt *.xlsx)"
_UNIT_LABELS: dict[Unit, str] = {"probit": "Probit", "jod": "JOD", "logit": "Logit"}


class FeaturesButton(Button):
    """Chooses a table of stimulus features or, if there is one, removes it."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__("Features…", self._toggle_file)
        self.path: Path | None = None
        self.setMaximumWidth(170)
        self.setToolTip("A table of features or objective metrics, with one row per stimulus.")

    def set_path(self, path: Path | None) -> None:
        self.path = path
        self.setText(f"✕ {path.name}" if path else "Features…")
        self.changed.emit()

    def _toggle_file(self) -> None:
        if self.path:
            self.set_path(None)
        else:
            start_directory = user_documents_path()
            dialogs.choose_file(self, "Features", start_directory, TABLE_FILTER, self.set_path)


class AnalysisOptions(QWidget):
    """A row of the options that apply to the last results."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.exclusion_box = QCheckBox()
        self.group_menu = QMenu(self)
        self._group_button = Button("")
        self._group_button.setMenu(self.group_menu)
        self._group_button.setMaximumWidth(170)
        self.factors_edit = QLineEdit(placeholderText="None")
        self.factors_edit.setFixedWidth(120)
        self.margin_edit = QLineEdit(placeholderText="None")
        self.margin_edit.setFixedWidth(56)
        self.unit_combo = QComboBox()
        self.unit_combo.addItems(list(_UNIT_LABELS.values()))
        self.features_button = FeaturesButton()
        self._group_option = make_option(
            "Compare by", self._group_button, "The subjects' groups and covariates."
        )
        self._unit_option = make_option(
            "Unit", self.unit_combo, "The unit of scores from comparisons and rankings."
        )
        self._score_options = (
            make_option(
                "Equivalence margin",
                self.margin_edit,
                "The largest difference that does not matter, in the unit of the scores.",
            ),
            make_option(
                "Factors",
                self.factors_edit,
                "Names for the parts of conditions such as opus_32: codec, bit rate.",
            ),
            self.features_button,
        )
        options = self.exclusion_box, self._group_option, self._unit_option, *self._score_options
        self.setLayout(make_row(*options, spacing=14))
        for option in options:
            option.hide()
        self.exclusion_box.clicked.connect(self.changed)
        self.group_menu.triggered.connect(self.changed)
        self.unit_combo.activated.connect(self.changed)
        self.features_button.changed.connect(self.changed)
        self.factors_edit.editingFinished.connect(self.changed)
        self.margin_edit.editingFinished.connect(self.changed)

    def parse_settings(self) -> FitSettings:
        margin = parse_number_field(self.margin_edit, math.ulp(0), 1e12)
        if margin is None and (text := self.margin_edit.text().strip()):
            raise EarmarkError(f"The equivalence margin must be a number above 0, got {text!r}.")
        return FitSettings(
            unit=list(_UNIT_LABELS)[self.unit_combo.currentIndex()],
            groups=tuple(a.data() for a in self.group_menu.actions() if a.isChecked()),
            factors=tuple(filter(None, map(str.strip, self.factors_edit.text().split(",")))),
            margin=margin,
            exclude_flagged=self.exclusion_box.isChecked(),
        )

    def show_applicable(self, results: Results) -> None:
        flagged_count = len(results.screening.flagged_subjects)
        self.exclusion_box.setText(f"Exclude {format_count(flagged_count, 'flagged subject')}")
        self.exclusion_box.setVisible(flagged_count > 0)
        attributes = results.dataset.subject_attributes if results.questions else {}
        self._list_groups(attributes, results.settings.groups)
        self._group_option.setVisible(bool(attributes))
        self._unit_option.setVisible(any(not q.is_rated for q in results.dataset.questions))
        for option in self._score_options:
            option.setVisible(bool(results.questions))

    def _list_groups(self, names: Iterable[str], selected: tuple[str, ...]) -> None:
        self._group_button.setText(f"{', '.join(selected) or 'Nothing'}  ▾")
        self.group_menu.clear()
        for name in names:
            action = self.group_menu.addAction(name.replace("&", "&&"))
            action.setData(name)
            action.setCheckable(True)
            action.setChecked(name in selected)
