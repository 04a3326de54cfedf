"""The designer's audio page: stimulus sources, excluded conditions, measurements and playback."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QHeaderView, QTableView, QTabWidget

from earmark.analysis.wording import format_count
from earmark.study.editor.draft import get_nested_value
from earmark.study.editor.summary import InspectedStimulus
from earmark.study.json_schema import get_study_schema
from earmark.ui import dialogs
from earmark.ui.designer.audio_tables import (
    FILE_COLUMN_WIDTHS,
    AudioModel,
    FileListModel,
    GridModel,
)
from earmark.ui.designer.formatting import list_texts
from earmark.ui.designer.pages import FormPage
from earmark.ui.library.output_button import OutputButton
from earmark.ui.library.preview_player import PreviewPlayer
from earmark.ui.widgets import Button, Card, Label, make_column, make_row

_DESCRIPTION = (
    "Drop files or folders on this window. Click ▶ to listen at a safe level, and untick what the "
    "study should leave out."
)


class AudioPage(FormPage):
    def __init__(
        self, data: Any, add_files: Callable[[], object], add_directory: Callable[[], object]
    ) -> None:
        buttons = (
            Button("Add files…", add_files, "quiet"),
            Button("Add a folder…", add_directory, "quiet"),
        )
        super().__init__((), "Audio", _DESCRIPTION, *buttons)
        self.add_forms(get_study_schema(), {"": ["stimuli"]}, data)
        self.player = player = PreviewPlayer(self)
        player.failed.connect(
            lambda error_message: dialogs.show_message(self, "Playback failed", error_message)
        )
        player.changed.connect(self._update_tables)
        # Both models read this list, so it is modified in place.
        self._excluded_names = list_texts(get_nested_value(data, ("exclude_conditions",)))
        self._file_model = FileListModel(player, self._excluded_names, self)
        self._grid_model = GridModel(player, self._excluded_names, self)
        self.table = self._create_table("Audio files", self._file_model)
        for section, width in enumerate(FILE_COLUMN_WIDTHS.values()):
            self.table.setColumnWidth(section, width)
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.horizontalHeader().setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        self.grid = self._create_table("Grid of conditions and programmes", self._grid_model)
        self.grid.horizontalHeader().setMinimumSectionSize(84)
        self.grid.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self._tabs = QTabWidget(tabBarAutoHide=True)
        self._tabs.addTab(self.table, "Files")
        self._counts = Label("", "muted", wrap=False)
        footer = make_row(OutputButton(player), None, self._counts)
        self.body.addWidget(Card(make_column(self._tabs, footer, spacing=2), 8), 1)

    def show_audio(self, audio: Sequence[InspectedStimulus]) -> None:
        self._file_model.set_audio(audio)
        self._grid_model.set_audio(audio)
        for field in ("programme", "condition"):
            used = any(getattr(stimulus, field) for stimulus, _ in audio)
            column = list(FILE_COLUMN_WIDTHS).index(field.capitalize())
            self.table.setColumnHidden(column, not used)
        is_grid_shown = self._tabs.indexOf(self.grid) == 0
        if self._grid_model.conditions and not is_grid_shown:
            self._tabs.setCurrentIndex(self._tabs.insertTab(0, self.grid, "Grid"))
        elif is_grid_shown and not self._grid_model.conditions:
            self._tabs.removeTab(0)
        self._update_tables()

    def release_resources(self) -> None:
        self.player.stop_playback()

    def _create_table(self, name: str, model: AudioModel) -> QTableView:
        table = QTableView(self, showGrid=False, wordWrap=False)
        table.hide()
        table.setTabKeyNavigation(False)
        table.setModel(model)
        table.setAccessibleName(name)
        table.setMinimumHeight(220)
        table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(26)
        table.horizontalHeader().setHighlightSections(False)
        table.clicked.connect(lambda index: self._toggle_playback(model, index))
        space = QShortcut(
            QKeySequence("Space"), table, lambda: self._activate_cell(model, table.currentIndex())
        )
        space.setContext(Qt.ShortcutContext.WidgetShortcut)
        model.toggled.connect(self._toggle_exclusion)
        return table

    def _activate_cell(self, model: AudioModel, index: QModelIndex) -> None:
        if index.column() == model.check_column:
            self._toggle_exclusion(model.get_name(index.row()))
        else:
            self._toggle_playback(model, index)

    def _toggle_playback(self, model: AudioModel, index: QModelIndex) -> None:
        is_playable = index.isValid() and index.column() != model.check_column
        if is_playable and (entry := model.get_stimulus(index)):
            self.player.toggle_file(entry[0].path, entry[0].name)

    def _toggle_exclusion(self, name: str) -> None:
        if name in self._excluded_names:
            self._excluded_names.remove(name)
        else:
            self._excluded_names.append(name)
        self._update_tables()
        self.edited.emit(("exclude_conditions",), list(self._excluded_names) or None, False)

    def _update_tables(self) -> None:
        self.table.viewport().update()
        self.grid.viewport().update()
        conditions, programmes = self._grid_model.conditions, self._grid_model.programmes
        included_count = sum(name not in self._excluded_names for name in conditions)
        self._counts.show_text(
            f"{included_count} of {format_count(len(conditions), 'condition')} × "
            f"{format_count(len(programmes), 'programme')}"
            if conditions
            else ""
        )
