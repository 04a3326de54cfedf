"""The home window."""

from functools import partial
from pathlib import Path

from platformdirs import user_documents_path
from PySide6.QtCore import QSize
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QLayout, QWidget

from earmark.analysis.wording import format_count
from earmark.errors import EarmarkError
from earmark.session.store.catalogue import SessionEntry
from earmark.storage.directories import save_sessions_directory
from earmark.study.templates.studies import is_demo
from earmark.ui import dialogs, settings
from earmark.ui.console.window import ConsoleWindow
from earmark.ui.home.new_study import NewStudyDialog
from earmark.ui.home.overview import Overview, StudyListing, load_overview
from earmark.ui.jobs import Job
from earmark.ui.tools import TOOLS
from earmark.ui.widgets import (
    Button,
    Card,
    ElidedLabel,
    Label,
    LayoutItem,
    Tile,
    make_column,
    make_row,
    make_scroll_area,
    make_tile_grid,
    resize_within_screen,
    wrap_layout,
)
lazy from earmark.study.editor.draft import Draft
lazy from earmark.ui.designer.window import DesignerWindow
lazy from earmark.ui.study.window import StudyWindow

_MAX_LISTED = 5  # entries per list, until "Show all" is clicked


def _make_list_entry(title: str, detail: str, *buttons: Button) -> QLayout:
    layout = make_row(
        make_column(ElidedLabel(title, "heading"), ElidedLabel(detail, "muted"), spacing=2),
        *buttons,
    )
    layout.setStretch(0, 1)
    return layout


class HomeWindow(QWidget):
    def __init__(self, sessions_directory: Path) -> None:
        super().__init__()
        self.setWindowTitle("Earmark")
        resize_within_screen(self, 940, 780)
        self.sessions_directory = sessions_directory
        self.console: ConsoleWindow | None = None
        self.designer: QWidget | None = None
        self.study_window: StudyWindow | None = None
        self.overview: Overview | None = None
        self._show_all = False
        logo = Label(wrap=False)
        logo.setPixmap(QApplication.windowIcon().pixmap(QSize(46, 46), self.devicePixelRatio()))
        name = (
            ElidedLabel("Earmark", "title"),
            ElidedLabel("Listening tests that learn while they ask", "muted"),
        )
        self.new_button = Button("New study…", self._create_study, "primary")
        self.new_button.setEnabled(False)
        open_button = Button("Open a study…", self._choose_study)
        header = make_row(
            logo, make_column(*name, spacing=0), None, open_button, self.new_button, spacing=12
        )
        header.setContentsMargins(28, 20, 28, 10)
        self._body = make_scroll_area(QWidget())
        self.setLayout(make_column(header, self._body))

    def open_study(self, path: Path | None, study_id: str = "") -> None:
        """Open the study window for `path`, and hide this window until it closes."""
        if self.study_window:
            return
        if path and not is_demo(path):
            settings.add_recent_study(path)
        self.study_window = StudyWindow(path, self.sessions_directory, study_id)
        self.study_window.closed.connect(self._on_study_window_closed)
        self.study_window.design_requested.connect(self.edit_study)
        self.study_window.run_requested.connect(self.run_study)
        self.study_window.show()
        self.hide()

    def run_study(self, path: Path, subject: str | None = None) -> None:
        """Open the console for `path`. No other window stays open to take the subject's keys."""
        if self.console:
            return
        self.console = ConsoleWindow(self.sessions_directory)
        self.console.closed.connect(self._on_console_closed)
        self.console.open_study(path, subject=subject)
        (self.study_window or self).hide()

    def edit_study(self, path: Path) -> None:
        """Open the designer for `path`. Closing it shows the study window."""
        try:
            self.designer = designer = DesignerWindow(Draft(path), self.sessions_directory)
        except EarmarkError as error:
            parent = self.study_window or self
            dialogs.show_message(parent, "The study cannot be opened", str(error))
            return
        designer.closed.connect(partial(self._on_designer_closed, path))
        designer.run_requested.connect(self.run_study)
        settings.add_recent_study(path)
        designer.show()
        (self.study_window or self).hide()

    def _on_designer_closed(self, path: Path) -> None:
        if self.designer:
            self.designer.deleteLater()
            self.designer = None
        self.open_study(path)
        (self.study_window or self).show()

    def _on_study_window_closed(self) -> None:
        if self.study_window:
            self.study_window.deleteLater()
            self.study_window = None
        self.show()

    def reload_overview(self) -> None:
        recent = settings.get_recent_studies()
        Job(
            self,
            lambda _: load_overview(self.sessions_directory, recent),
            self._show_overview,
            self._show_error,
        )

    def showEvent(self, event: QShowEvent) -> None:
        self.setFocus()  # so that no button looks pressed
        self.reload_overview()

    def _on_console_closed(self) -> None:
        if self.console:
            self.console.deleteLater()
            self.console = None
        (self.study_window or self).show()

    def _show_error(self, error_message: str) -> None:
        self._set_body([Label(error_message, "error")])

    def _show_overview(self, overview: Overview) -> None:
        self.overview = overview
        self.new_button.setEnabled(True)
        demos = [
            Tile(demo.title, demo.description, partial(self.run_study, demo.path))
            for demo in overview.templates
            if demo.path
        ]
        tool_tiles = [
            Tile(tool.title, tool.description, partial(tool.run, self, self.sessions_directory))
            for tool in TOOLS
        ]
        limit = None if self._show_all else _MAX_LISTED
        unfinished = [
            self._make_unfinished_entry(overview, item) for item in overview.unfinished[:limit]
        ]
        studies = [self._make_study_entry(item) for item in overview.studies[:limit]]
        sections: list[LayoutItem] = []
        if unfinished:
            sections.append(
                self._make_section("Unfinished sessions", unfinished, len(overview.unfinished))
            )
        if studies:
            sections.append(self._make_section("Studies", studies, len(overview.studies)))
        sections.append(make_column(Label("Try a demo", "section"), make_tile_grid(demos)))
        sections.append(make_column(Label("Tools", "section"), make_tile_grid(tool_tiles)))
        self._set_body(sections)

    def _set_body(self, sections: list[LayoutItem]) -> None:
        change_button = Button("Change…", self._choose_sessions_directory, "quiet")
        change_button.setToolTip("Booths can share one folder. Earlier sessions are not moved.")
        location = ElidedLabel(f"Sessions are saved in {self.sessions_directory}", "small")
        footer = make_row(location, change_button, None)
        layout = make_column(*sections, None, footer, spacing=22)
        layout.setContentsMargins(28, 6, 28, 14)
        if old_body := self._body.takeWidget():
            old_body.setParent(self)
            old_body.deleteLater()  # the caller may be one of its buttons
        self._body.setWidget(wrap_layout(layout))

    def _make_section(self, title: str, entries: list[QLayout], count: int) -> QLayout:
        more = (
            [Button(f"Show all {count}", self._expand_lists, "quiet")]
            if count > len(entries)
            else []
        )
        return make_column(
            make_row(ElidedLabel(title, "section"), None, *more),
            Card(make_column(*entries, spacing=14)),
        )

    def _expand_lists(self) -> None:
        self._show_all = True
        self.reload_overview()

    def _make_unfinished_entry(self, overview: Overview, session: SessionEntry) -> QLayout:
        file = overview.get_study_file(session)
        resume = Button("Resume", partial(self.run_study, file, session.subject))
        resume.setAccessibleName(f"Resume {session.subject}, {session.title}")
        started = f"{session.started.astimezone():%d %b %Y, %H:%M}"
        detail = f"{format_count(session.answer_count, 'answer')}, started {started}"
        return _make_list_entry(f"{session.subject} · {session.title}", detail, resume)

    def _make_study_entry(self, study: StudyListing) -> QLayout:
        simulated = sum(session.mode != "real" for session in study.sessions)
        details = [format_count(len(study.sessions) - simulated, "session")]
        details += [f"{simulated} simulated"] if simulated else []
        if study.file:
            details.append("demo" if is_demo(study.file) else str(study.file))
        else:
            details.append("its study file has moved")
        button = Button("Open", partial(self.open_study, study.file, study.study_id))
        button.setAccessibleName(f"Open {study.title}")
        buttons = [button]
        if study.file:
            buttons.append(Button("Run…", partial(self.run_study, study.file)))
            buttons[-1].setAccessibleName(f"Run {study.title}")
        return _make_list_entry(study.title, " · ".join(details), *buttons)

    def _choose_sessions_directory(self) -> None:
        def use_directory(directory: Path) -> None:
            self.sessions_directory = directory
            self.reload_overview()
            try:
                save_sessions_directory(directory)
            except EarmarkError as error:
                dialogs.show_message(self, "The folder applies until Earmark quits", str(error))

        dialogs.choose_directory(self, "Save sessions in", self.sessions_directory, use_directory)

    def _choose_study(self) -> None:
        start = next((path.parent for path in settings.get_recent_studies()), user_documents_path())
        dialogs.choose_file(self, "Open a study", start, dialogs.STUDY_FILTER, self.open_study)

    def _create_study(self) -> None:
        assert self.overview
        dialog = NewStudyDialog(self, self.overview.templates)
        dialog.created.connect(self.edit_study)
        dialog.open()
