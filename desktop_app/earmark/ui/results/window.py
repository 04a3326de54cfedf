"""The window that analyses a table, or the sessions in a directory."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QTabWidget, QWidget

from earmark.analysis.wording import format_count
from earmark.ui.jobs import run_job
from earmark.ui.results.pages import ComparePage, ResultsPage
from earmark.ui.widgets import ElidedLabel, make_column, resize_within_screen
lazy from earmark.analysis.data.dataset import Dataset
lazy from earmark.analysis.reading.source import read_source


def open_results(parent: QWidget, source: Path) -> None:
    run_job(
        parent,
        "Reading",
        lambda progress: read_source(source, progress=progress),
        lambda dataset: ResultsWindow(parent, dataset).show(),
    )


def describe_counts(dataset: Dataset) -> str:
    items = {item for question in dataset.questions for item in question.items}
    items |= {item for test in dataset.detections for item in test.items.split(" / ")}
    answer_count = sum(question.answer_count for question in dataset.questions)
    answer_count += sum(test.counts.trial_count for test in dataset.detections)
    is_named = dataset.subjects != ("",)
    counts = [
        format_count(len(dataset.subjects), "subject") if is_named else "No subjects",
    ]
    if items:  # searches, thresholds and adjustments have none
        counts += [format_count(len(items), "condition"), format_count(answer_count, "answer")]
    if len(dataset.questions) > 1:
        counts.append(format_count(len(dataset.questions), "question"))
    return " · ".join(counts)


class ResultsWindow(QWidget):
    def __init__(self, parent: QWidget, dataset: Dataset) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"Results: {dataset.title}")
        resize_within_screen(self, 1240, 760)
        self.results_page = ResultsPage(lambda _: dataset)
        self.compare_page = ComparePage(lambda _: dataset)
        self.tabs = QTabWidget()
        for title, page in (("Results", self.results_page), ("Compare models", self.compare_page)):
            page.set_input(dataset.title, dataset)
            page.setContentsMargins(0, 12, 0, 0)
            self.tabs.addTab(page, title)
        heading = make_column(
            ElidedLabel(dataset.title, "title"),
            ElidedLabel(describe_counts(dataset), "muted"),
            spacing=2,
        )
        layout = make_column(heading, self.tabs, spacing=10)
        layout.setContentsMargins(22, 16, 22, 14)
        self.setLayout(layout)
        QShortcut(QKeySequence(QKeySequence.StandardKey.Close), self, self.close)
