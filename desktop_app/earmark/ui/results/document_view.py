"""A document's contents and pages, and the buttons that save it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from platformdirs import user_documents_path
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStackedWidget, QWidget

from earmark.analysis.report.document import Document, Section
from earmark.progress import Progress
from earmark.ui import dialogs
from earmark.ui.jobs import run_job
from earmark.ui.results.section import SectionView
from earmark.ui.theme import make_font
from earmark.ui.widgets import Button, Card, make_column, make_row, make_scroll_area
lazy from earmark.analysis.report.writing import write_figures, write_html

_MAX_EXPANDED_ROWS = 12  # with more, only the current section's subsections are listed


class DocumentView(QWidget):
    """One page for each section and subsection. `name` is the stem of the saved files."""

    def __init__(self, document: Document, name: str) -> None:
        super().__init__()
        self._document, self._name = document, name
        self._pages: list[tuple[str, Section]] = []  # each with its section's title
        self._page_views: dict[int, QWidget] = {}
        self.contents, self.pages = QListWidget(), QStackedWidget()
        self.contents.setFixedWidth(190)
        self.contents.setProperty("role", "contents")
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for section in document.sections:
            for index, page in enumerate(section.split_at_headings()):
                item = QListWidgetItem(("    " if index else "") + page.title, self.contents)
                item.setFont(make_font(self.contents, bold=not index))
                self._pages.append((section.title, page))
        self.contents.currentRowChanged.connect(self._show_page)
        report_button = Button("Save report…", self._choose_file)
        figures_button = Button("Save figures…", self._choose_directory)
        sidebar = Card(make_column(self.contents, report_button, figures_button), 8)
        layout = make_row(sidebar, spacing=14)
        layout.addWidget(self.pages, 1)
        self.setLayout(layout)
        self.contents.setCurrentRow(0)

    @property
    def current_page_titles(self) -> tuple[str, str]:
        """The titles of the current page's section, and of the page."""
        section_title, page = self._pages[self.contents.currentRow()]
        return section_title, page.title

    def select_page(self, titles: tuple[str, str]) -> None:
        """Show the page with these `current_page_titles`, if there is one."""
        for row, (section_title, page) in enumerate(self._pages):
            if (section_title, page.title) == titles:
                self.contents.setCurrentRow(row)

    def save_report(self, path: Path) -> None:
        self._save_files(partial(write_html, self._document, path), path, "Open it")

    def save_figures(self, directory: Path) -> None:
        write_files = partial(write_figures, self._document, directory)
        self._save_files(write_files, directory, "Show the folder")

    def _save_files(
        self, write_files: Callable[[Progress], object], path: Path, label: str
    ) -> None:
        def offer_to_open(_: object) -> None:
            open_path = partial(dialogs.open_in_desktop, path)
            dialogs.ask_confirmation(self, "Saved", str(path), label, open_path, "Close")

        run_job(self, "Saving", write_files, offer_to_open)

    def _show_page(self, row: int) -> None:
        current_title, page = self._pages[row]
        if row not in self._page_views:  # built on first use, because figures are slow to render
            self._page_views[row] = make_scroll_area(SectionView(page))
            self.pages.addWidget(self._page_views[row])
        self.pages.setCurrentWidget(self._page_views[row])
        if len(self._pages) > _MAX_EXPANDED_ROWS:
            for index, (section_title, other) in enumerate(self._pages):
                self.contents.setRowHidden(index, section_title not in (current_title, other.title))

    def _choose_file(self) -> None:
        default_path = user_documents_path() / f"{self._name}.html"
        dialogs.choose_save_path(self, "Save the report", default_path, self.save_report)

    def _choose_directory(self) -> None:
        dialogs.choose_directory(
            self,
            "Save the figures in",
            user_documents_path(),
            lambda selected: self.save_figures(selected / f"{self._name} figures"),
        )
