"""The pages that analyse answers, in the study window and in the results window."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSpinBox

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.ui.results.document_page import DocumentPage, make_option
from earmark.ui.results.options import AnalysisOptions, FeaturesButton
lazy from earmark.analysis.data.dataset import Dataset
lazy from earmark.analysis.evaluation.comparison import compare_models
lazy from earmark.analysis.evaluation.cross_validation import CrossValidationSettings
lazy from earmark.analysis.report.comparison import build_comparison_document
lazy from earmark.analysis.report.document import Document
lazy from earmark.analysis.report.study import build_report
lazy from earmark.analysis.results import Results, analyse_dataset
lazy from earmark.storage.tables.features import read_features

type DatasetReader = Callable[[Progress], Dataset]
"""Called off the GUI thread."""


class ResultsPage(DocumentPage):
    """Analyses when it is shown, and whenever an option changes."""

    introduction = "The full analysis: scores, tests, figures and a draft of the methods."
    run_label = "Update"

    def __init__(self, read_dataset: DatasetReader) -> None:
        self._read_dataset = read_dataset
        self.options = AnalysisOptions()
        super().__init__(self.options)
        self.options.changed.connect(self.start_task)

    def showEvent(self, event: QShowEvent) -> None:
        if not self.is_current:
            self.start_task()

    def update_controls(self) -> None:
        super().update_controls()
        self.run_button.setVisible(not self.is_current)

    def start_task(self) -> None:
        try:
            settings = self.options.parse_settings()
        except EarmarkError as error:
            self.show_error(str(error))
            return
        read_dataset, features_path = self._read_dataset, self.options.features_button.path
        is_first_run = self.document_view is None

        def analyse_answers(progress: Progress) -> tuple[Results, Document]:
            features = read_features(features_path) if features_path else None
            dataset = read_dataset(progress)
            groups = _list_assigned_groups(dataset) if is_first_run else settings.groups
            results = analyse_dataset(dataset, replace(settings, groups=groups), features, progress)
            return results, build_report(results, progress)

        self.run_task(analyse_answers, lambda analysis: self._show_analysis(*analysis))

    def _show_analysis(self, results: Results, document: Document) -> None:
        self.options.show_applicable(results)
        self.show_document(document)


def _list_assigned_groups(dataset: Dataset) -> tuple[str, ...]:
    """Return the factor `group` if a study's sessions have two groups of at least two subjects."""
    sizes = Counter(dataset.subject_attributes.get("group", {}).values())
    is_comparable = dataset.records and len(sizes) > 1 and min(sizes.values()) > 1
    return ("group",) if is_comparable else ()


class ComparePage(DocumentPage):
    introduction = (
        "Tests by cross-validation which likelihood and kernel predict this panel's answers best. "
        "A table of stimulus features adds the models that use them."
    )
    run_label = "Compare"
    file_suffix = " models"

    def __init__(self, read_dataset: DatasetReader) -> None:
        self._read_dataset = read_dataset
        self.folds = QSpinBox(minimum=2, maximum=100, value=10)
        self.features_button = FeaturesButton()
        super().__init__(
            make_option("Folds", self.folds, "The number of cross-validation folds."),
            self.features_button,
        )

    def start_task(self) -> None:
        read_dataset, features_path = self._read_dataset, self.features_button.path
        fold_count = self.folds.value()

        def build_document(progress: Progress) -> Document:
            dataset = read_dataset(progress)
            features = read_features(features_path) if features_path else None
            settings = CrossValidationSettings(folds=fold_count)
            comparisons = compare_models(dataset, features, settings, progress)
            return build_comparison_document(dataset, comparisons)

        self.run_task(build_document, self.show_document)
