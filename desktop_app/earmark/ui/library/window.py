"""The music library window: search and topics pages, and the export of their results."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import get_args

from platformdirs import user_documents_path, user_music_path
from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QComboBox, QMenu, QStackedWidget, QTabBar, QWidget

from earmark.analysis.wording import format_count
from earmark.errors import EarmarkError
from earmark.library.index import Library, index_directory
from earmark.library.methods import SearchMethod
from earmark.library.projection import project_tracks
from earmark.library.search import Search
from earmark.library.search_files import (
    get_autosave_path,
    load_autosaved_search,
    resume_search,
    save_search,
    write_playlist,
)
from earmark.library.session_predictions import Predictions, predict_from_sessions
from earmark.model.arrays import Floats
from earmark.progress import Progress
from earmark.ui import dialogs
from earmark.ui.jobs import run_job
from earmark.ui.library.output_button import OutputButton
from earmark.ui.library.preview_player import AUDIO_FILTER, PreviewPlayer
from earmark.ui.library.search_page import SearchPage
from earmark.ui.library.study_dialog import StudyDialog
from earmark.ui.library.topics_page import TopicsPage
from earmark.ui.settings import add_recent_study
from earmark.ui.widgets import (
    Button,
    ElidedLabel,
    Label,
    make_column,
    make_row,
    resize_within_screen,
    wrap_layout,
)

_RESULT_COUNT = 50  # in a playlist, or as candidates for a study
_MAX_LISTED_ERRORS = 500
_METHODS: tuple[SearchMethod, ...] = get_args(SearchMethod)
_WELCOME = (
    "Choose a folder of music to search by example, find topics, or create a study.\n"
    "The folder is never modified."
)

SearchFactory = Callable[[Progress], tuple[Search, list[str]]]
"""Creates a search on a worker thread, and returns it with warnings for the user."""


class LibraryWindow(QWidget):
    """`open_study` opens a newly created study; if it is None, the study's directory is shown."""

    def __init__(self, sessions: Path, open_study: Callable[[Path], object] | None = None) -> None:
        super().__init__()
        self.setWindowTitle("Music library")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        resize_within_screen(self, 1120, 760)
        self._sessions_directory, self._open_study = sessions, open_study
        self._library: Library | None = None
        self.search_page: SearchPage | None = None
        self.topics_page: TopicsPage | None = None
        self.preview_player = PreviewPlayer(self)
        self.output_button = OutputButton(self.preview_player)
        self._title_label = ElidedLabel("Music library", "title")
        self._count_label = ElidedLabel("", "muted")
        self._skipped_button = Button("", self._list_skipped, "quiet")
        self.notice = Label("", "note")
        self.tabs = QTabBar(drawBase=False)
        self._pages = QStackedWidget()
        self.method_combo = QComboBox()
        self.tabs.addTab("Search")
        self.tabs.addTab("Topics")
        self.method_combo.addItems(["Gaussian process", *(f"SVM, {name}" for name in _METHODS[1:])])
        self.method_combo.setToolTip(
            "The ranking model. The Gaussian process needs the fewest marks."
        )
        menu_button = self._build_menu_button()
        playlist_button = Button("Playlist…", self._choose_playlist_path)
        self._search_tools = wrap_layout(make_row(self.method_combo, menu_button, playlist_button))
        study_button = Button("Create a study…", self.open_study_dialog)
        self._toolbar = wrap_layout(make_row(self.tabs, None, self._search_tools, study_button))
        self._change_button = Button("Change folder…", self.choose_directory)
        choose = make_row(None, Button("Choose a folder…", self.choose_directory, "primary"), None)
        welcome = make_column(
            None, Label(_WELCOME, "muted", centred=True), choose, None, spacing=16
        )
        self._pages.addWidget(wrap_layout(welcome))
        heading = make_row(
            self._title_label,
            self._count_label,
            self._skipped_button,
            None,
            self.output_button,
            self._change_button,
            spacing=12,
        )
        layout = make_column(heading, self._toolbar, self.notice, spacing=10)
        layout.addWidget(self._pages, 1)
        layout.setContentsMargins(18, 14, 18, 18)
        self.setLayout(layout)
        for widget in (
            self._toolbar,
            self._skipped_button,
            self.output_button,
            self._change_button,
            self.notice,
        ):
            widget.hide()
        self.tabs.currentChanged.connect(self._show_tab)
        self.tabs.currentChanged.connect(self.notice.hide)
        self.method_combo.activated.connect(lambda: self._restart_search(keep_marks=True))
        self.preview_player.failed.connect(self.notice.show_text)

    def choose_directory(self) -> None:
        dialogs.choose_directory(self, "Music folder", user_music_path(), self.open_directory)

    def open_directory(self, directory: Path) -> None:
        """Index `directory` and resume its autosaved search."""

        def on_indexed(library: Library) -> None:
            self._set_library(library)
            self._start_search(partial(load_autosaved_search, library), autosave=False)

        run_job(self, "Indexing", partial(index_directory, directory), on_indexed)

    def open_search(self, path: Path) -> None:
        assert self._library
        self._start_search(partial(resume_search, self._library, path))

    def add_example(self, path: Path) -> None:
        assert self.search_page
        previous = self.search_page.search

        def create_search(progress: Progress) -> tuple[Search, list[str]]:
            library, (index,) = previous.library.include_files([path])
            return Search(library, previous.method, {**previous.marks, index: "yes"}, progress), []

        self._start_search(create_search)

    def rank_by_sessions(self, source: Path) -> None:
        page = self.search_page
        assert page

        def on_finished(predictions: Predictions) -> None:
            page.show_predictions(predictions)
            caveat = "These scores are rough predictions from audio features."
            self.notice.show_text(" ".join([caveat, *predictions.notes]))

        work = partial(predict_from_sessions, page.search.library, source)
        run_job(self, "Ranking by the session", work, on_finished)

    def open_study_dialog(self) -> StudyDialog | None:
        def on_finished(study: Path) -> None:
            add_recent_study(study)
            action_label = "Show the folder"
            on_accept = partial(dialogs.open_in_desktop, study.parent)
            if self._open_study:
                action_label = "Open it"
                on_accept = partial(self._close_and_open_study, self._open_study, study)
            dialogs.ask_confirmation(
                self, "The study is ready", str(study), action_label, on_accept, "Close"
            )

        if not (self.search_page and self._library):
            return None
        internal_results = [
            track
            for track in self.search_page.get_results(_RESULT_COUNT)
            if track < len(self._library.tracks)
        ]
        dialog = StudyDialog(self, self._library, internal_results, on_finished)
        dialog.open()
        return dialog

    def write_playlist(self, path: Path) -> None:
        assert self.search_page
        tracks = self.search_page.get_results(_RESULT_COUNT)
        write = partial(write_playlist, self.search_page.search.library, tracks, path)
        self._write_and_notify(write, f"Wrote the top {len(tracks)} tracks to {path}.")

    def closeEvent(self, event: QCloseEvent) -> None:
        self.preview_player.stop_playback()
        super().closeEvent(event)

    def _close_and_open_study(self, open_study: Callable[[Path], object], study: Path) -> None:
        self.close()
        open_study(study)

    def _build_menu_button(self) -> Button:
        button = Button("Search ▾")
        menu, documents = QMenu(button), user_documents_path()
        choose = partial(dialogs.choose_file, self)
        for text, action in {
            "Clear marks…": partial(
                dialogs.ask_confirmation,
                self,
                "Clear marks?",
                "This cannot be undone.",
                "Clear",
                self._restart_search,
            ),
            "Open…": partial(choose, "Open a search", documents, "*.json", self.open_search),
            "Save as…": partial(
                dialogs.choose_save_path,
                self,
                "Save the search",
                documents / "search.json",
                self._save_search,
            ),
            "Add an external example…": partial(
                choose, "Example track", user_music_path(), AUDIO_FILTER, self.add_example
            ),
            "Rank by a session…": partial(
                choose, "Session log", self._sessions_directory, "*.jsonl", self.rank_by_sessions
            ),
            "Rank by a study's panel…": partial(
                dialogs.choose_directory,
                self,
                "Sessions folder",
                self._sessions_directory,
                self.rank_by_sessions,
            ),
        }.items():
            menu.addAction(text).triggered.connect(lambda _=False, action=action: action())
        button.setMenu(menu)
        return button

    def _set_library(self, library: Library) -> None:
        self._library = library
        self._replace_page(self.search_page, None)
        self.search_page = None
        self.topics_page = self._replace_page(
            self.topics_page, TopicsPage(library, self.preview_player)
        )
        self._title_label.setText(library.directory.name or str(library.directory))
        self._count_label.setText(format_count(len(library.tracks), "track"))
        self._skipped_button.setText(f"{len(library.skipped):,} skipped")
        self._skipped_button.setVisible(bool(library.skipped))
        self._toolbar.hide()
        self._pages.setCurrentIndex(0)

    def _restart_search(self, *, keep_marks: bool = False) -> None:
        assert self._library
        library, marks = self._library, None
        if keep_marks and self.search_page:
            library, marks = self.search_page.search.library, self.search_page.search.marks.copy()
        method = _METHODS[self.method_combo.currentIndex()]
        self._start_search(lambda progress: (Search(library, method, marks, progress), []))

    def _start_search(self, create_search: SearchFactory, *, autosave: bool = True) -> None:
        def prepare_search(progress: Progress) -> tuple[Search, list[str], Floats]:
            search, notes = create_search(progress)
            return search, notes, project_tracks(search.library)

        def on_finished(result: tuple[Search, list[str], Floats]) -> None:
            search, notes, positions = result
            self.preview_player.stop_playback()
            self.search_page = page = self._replace_page(
                self.search_page, SearchPage(search, positions, self.preview_player)
            )
            page.marks_changed.connect(self._save_autosave_file)
            page.failed.connect(self.notice.show_text)
            self.notice.show_text(" ".join(notes[:5]))
            self.method_combo.setCurrentIndex(_METHODS.index(search.method))
            for widget in (self._toolbar, self.output_button, self._change_button):
                widget.show()
            self._show_tab()
            if autosave:
                self._save_autosave_file()

        if self.search_page:  # show the current method until the new search is ready
            self.method_combo.setCurrentIndex(_METHODS.index(self.search_page.search.method))
        run_job(self, "Preparing the search", prepare_search, on_finished)

    def _replace_page[Page: QWidget | None](self, old: QWidget | None, new: Page) -> Page:
        if old:
            self._pages.removeWidget(old)
            old.deleteLater()
        if isinstance(new, QWidget):
            self._pages.addWidget(new)
        return new

    def _show_tab(self) -> None:
        if page := self.topics_page if self.tabs.currentIndex() else self.search_page:
            self._pages.setCurrentWidget(page)
        self._search_tools.setVisible(self.tabs.currentIndex() == 0)

    def _save_autosave_file(self) -> None:
        assert self.search_page
        search = self.search_page.search
        self._write_and_notify(
            partial(save_search, search, get_autosave_path(search.library.directory))
        )

    def _save_search(self, path: Path) -> None:
        assert self.search_page
        self._write_and_notify(
            partial(save_search, self.search_page.search, path), f"Saved the search as {path}."
        )

    def _write_and_notify(self, write: Callable[[], None], success_message: str = "") -> None:
        try:
            write()
        except EarmarkError as error:
            self.notice.show_text(str(error))
        else:
            if success_message:
                self.notice.show_text(success_message)

    def _choose_playlist_path(self) -> None:
        if not (self.search_page and self.search_page.get_results(_RESULT_COUNT)):
            self.notice.show_text("There are no results for a playlist yet. Mark an example first.")
            return
        suggested = user_documents_path() / "results.m3u"
        dialogs.choose_save_path(self, "Export a playlist", suggested, self.write_playlist)

    def _list_skipped(self) -> None:
        assert self._library
        prefix = f"{self._library.directory}{os.sep}"
        errors = (
            error.removeprefix(prefix) for error in self._library.skipped[:_MAX_LISTED_ERRORS]
        )
        dialogs.show_message(self, "Skipped files", "\n\n".join(errors))
