"""The ranked track table. Only visible rows are read, so its cost does not grow with its length."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QTableView

from earmark.library.index import Library
from earmark.library.search import Mark
from earmark.model.arrays import Bools, Floats, Ints
from earmark.ui import theme
from earmark.ui.widgets import ModelIndex, escape_tooltip

RANK, TRACK, ARTIST, GENRE, SCORE, YES, NO = range(7)
_HEADINGS = ("", "Track", "Artist", "Genre", "Score", "Yes", "No")
_MARK_BY_COLUMN: dict[int, Mark] = {YES: "yes", NO: "no"}
_COLUMN_BY_KEY = {
    Qt.Key.Key_Y: YES,
    Qt.Key.Key_N: NO,
    Qt.Key.Key_Space: TRACK,
    Qt.Key.Key_Return: TRACK,
}
_DISPLAY = int(Qt.ItemDataRole.DisplayRole)
_ALIGNMENT, _TOOLTIP = int(Qt.ItemDataRole.TextAlignmentRole), int(Qt.ItemDataRole.ToolTipRole)
_LEFT = int(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
_RIGHT = int(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
_CENTRE = int(Qt.AlignmentFlag.AlignCenter)
_ALIGNMENTS = (_RIGHT, _LEFT, _LEFT, _LEFT, _RIGHT, _CENTRE, _CENTRE)
_WIDTH_PROPORTIONS = {ARTIST: 0.23, GENRE: 0.15}


class TrackModel(QAbstractTableModel):
    def __init__(self, library: Library, marks: Mapping[int, Mark], parent: QTableView) -> None:
        super().__init__(parent)
        self.library, self.marks = library, marks
        self.playing_path: Path | None = None
        self.scores: Floats | None = None
        self.order: Ints = np.arange(len(library.tracks))
        self.visible_tracks = self.order
        self._filter_mask: Bools = np.ones(len(self.order), bool)

    def set_ranking(self, order: Ints, scores: Floats | None) -> None:
        self.beginResetModel()
        self.order, self.scores = order, scores
        self.visible_tracks = order[self._filter_mask[order]]
        self.endResetModel()

    def set_filter(self, text: str) -> None:
        self._filter_mask[:] = True
        for word in text.casefold().split():
            self._filter_mask &= [word in search_text for search_text in self._search_texts]
        self.set_ranking(self.order, self.scores)

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.visible_tracks)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(_HEADINGS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return None
        return {_DISPLAY: _HEADINGS[section], _ALIGNMENT: _ALIGNMENTS[section]}.get(role)

    def data(self, index: ModelIndex, role: int = _DISPLAY) -> Any:
        if role == _DISPLAY:
            return self.get_cell_text(index.row(), index.column())
        if role == _TOOLTIP:
            return escape_tooltip(self.library.tracks[self.visible_tracks[index.row()]].file)
        return None

    @cached_property
    def _search_texts(self) -> list[str]:
        return [f"{t.file} {t.title} {t.artist} {t.genre}".casefold() for t in self.library.tracks]

    def get_cell_text(self, row: int, column: int) -> str:
        track = int(self.visible_tracks[row])
        if column == RANK:
            is_playing = self.playing_path and self.library.get_path(track) == self.playing_path
            return "▶ " if is_playing else f"{row + 1} "
        if column == SCORE:
            return "" if self.scores is None else f"{self.scores[track]:+z.2f}".replace("-", "−")
        if column in _MARK_BY_COLUMN:
            return "✓" if column == YES else "(✕)" if self.marks.get(track) == "skipped" else "✕"
        metadata = self.library.tracks[track]
        if column == TRACK:
            return metadata.name
        return metadata.artist if column == ARTIST else metadata.genre


class _TrackDelegate(QStyledItemDelegate):
    """Paints a cell in one call. Qt's default makes seven Python calls, which slows scrolling."""

    def __init__(self, tracks: TrackModel) -> None:
        super().__init__(tracks)
        self._model = tracks
        self.palette = theme.get_colours()

    def paint(self, painter: QPainter, option: Any, index: ModelIndex) -> None:
        row, column, palette = index.row(), index.column(), self.palette
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, theme.apply_alpha(palette.accent, 0.14))
        colour = QColor(palette.text if column == TRACK else palette.muted)
        if column in _MARK_BY_COLUMN:
            mark = self._model.marks.get(int(self._model.visible_tracks[row]))
            if mark and (mark == "yes") == (column == YES):
                colour = QColor(palette.success if column == YES else palette.error)
                painter.fillRect(
                    option.rect.adjusted(6, 3, -6, -3), theme.apply_alpha(colour, 0.15)
                )
            else:
                colour.setAlphaF(0.45)
        text_rect = option.rect.adjusted(3, 0, -3, 0)
        text = self._model.get_cell_text(row, column)
        painter.setPen(colour)
        elided = option.fontMetrics.elidedText(text, Qt.TextElideMode.ElideRight, text_rect.width())
        painter.drawText(text_rect, _ALIGNMENTS[column], elided)


class TrackList(QTableView):
    """A click or Space plays a track. Y, N or a click in the Yes or No column marks it."""

    track_clicked = Signal(int)
    marked = Signal(int, str)

    def __init__(self, library: Library, marks: Mapping[int, Mark]) -> None:
        super().__init__()
        self.track_model = TrackModel(library, marks, self)
        self.setModel(self.track_model)
        self._delegate = _TrackDelegate(self.track_model)
        self.setItemDelegate(self._delegate)
        self.setAccessibleName("Tracks")
        apply_table_style(self)
        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setSectionResizeMode(TRACK, QHeaderView.ResizeMode.Stretch)
        digit_count = len(str(len(library.tracks)))
        widths = {RANK: 14 + 9 * digit_count, SCORE: 54, YES: 42, NO: 42}
        for column, width in widths.items():
            header.resizeSection(column, width)
        self.setColumnHidden(ARTIST, not any(track.artist for track in library.tracks))
        self.setColumnHidden(GENRE, not any(track.genre for track in library.tracks))
        self.clicked.connect(self._on_clicked)

    def set_ranking(self, order: Ints, scores: Floats | None) -> None:
        row = self.currentIndex().row()
        self.track_model.set_ranking(order, scores)
        self.setColumnHidden(SCORE, scores is None)
        if row >= 0 and self.hasFocus():  # keep the keyboard selection on the same row
            self.selectRow(row)

    def show_playing(self, path: Path | None) -> None:
        self.track_model.playing_path = path
        self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        self._delegate.palette = theme.get_colours()
        super().paintEvent(event)
        if not len(self.track_model.visible_tracks):
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(self._delegate.palette.muted))
                painter.drawText(self.viewport().rect(), _CENTRE, "No track matches.")

    def resizeEvent(self, event: QResizeEvent) -> None:
        for column, proportion in _WIDTH_PROPORTIONS.items():
            self.setColumnWidth(column, round(proportion * self.width()))
        super().resizeEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _COLUMN_BY_KEY and self.currentIndex().isValid():
            self._on_clicked(
                self.currentIndex().siblingAtColumn(_COLUMN_BY_KEY[Qt.Key(event.key())])
            )
        else:
            super().keyPressEvent(event)

    def _on_clicked(self, index: QModelIndex) -> None:
        track = int(self.track_model.visible_tracks[index.row()])
        if mark := _MARK_BY_COLUMN.get(index.column()):
            self.marked.emit(track, mark)
        else:
            self.track_clicked.emit(track)


def apply_table_style(table: QTableView) -> None:
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setTabKeyNavigation(False)
    table.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
    table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
    table.horizontalHeader().setHighlightSections(False)
    table.verticalHeader().hide()
    table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    table.verticalHeader().setDefaultSectionSize(2 * theme.DEFAULT_FONT_PX)
    table.setStyleSheet(
        "QTableView { selection-background-color: rgba(128, 150, 175, 40); outline: 0;"
        " selection-color: palette(text); }"
    )
