"""The page that plans a study by simulation."""

from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QSpinBox

from earmark.progress import Progress
from earmark.ui.results.document_page import DocumentPage, make_option
from earmark.ui.widgets import parse_number_field
lazy from earmark.analysis.planning.plan import plan_study
lazy from earmark.analysis.report.document import Document
lazy from earmark.analysis.report.planning import build_plan_document
lazy from earmark.study.validation.validator import validate_study


class PlanPage(DocumentPage):
    introduction = (
        "Sends simulated listeners through this design, to estimate the trials, minutes and "
        "subjects that it needs."
    )
    run_label = "Simulate"
    file_suffix = " plan"

    def __init__(self, study_file: Path | None) -> None:
        self._study_file = study_file
        self.difference = QLineEdit("1")
        self.difference.setFixedWidth(64)
        self.listeners = QSpinBox(minimum=3, maximum=1000)
        self.listeners.setSpecialValueText("Automatic")  # at the minimum
        super().__init__(
            make_option(
                "Difference to detect", self.difference, "In score units, d′ or tenths of a range."
            ),
            make_option("Simulated listeners", self.listeners, "More give steadier estimates."),
        )

    def start_task(self) -> None:
        study_file, count = self._study_file, self.listeners.value()
        listener_count = count if count > self.listeners.minimum() else None
        if (difference := parse_number_field(self.difference, 0.01, 10)) is None:
            self.show_error("The difference must be a number from 0.01 to 10.")
            return

        def build_document(progress: Progress) -> Document:
            assert study_file  # without one, the page is unavailable
            validated_study = validate_study(study_file, progress=progress)
            plan = plan_study(
                validated_study, listeners=listener_count, difference=difference, progress=progress
            )
            return build_plan_document(plan)

        self.run_task(build_document, self.show_document)
