"""The audio page's tables: the list of files, and the grid of conditions and programmes."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QObject, Qt, Signal
from PySide6.QtGui import QColor

from earmark.sound.decibels import convert_to_db
from earmark.study.editor.summary import InspectedStimulus
from earmark.ui import theme
from earmark.ui.library.preview_player import PreviewPlayer
from earmark.ui.widgets import ModelIndex, escape_tooltip

FILE_COLUMN_WIDTHS = {
    "": 30,
    "File": 0,
    "Programme": 132,
    "Condition": 120,
    "Duration": 72,
    "Rate": 74,
    "Channels": 72,
    "Loudness": 90,
    "Peak": 90,
}
_FIRST_NUMERIC_COLUMN = 4
_Role = Qt.ItemDataRole


class AudioModel(QAbstractTableModel):
    """A table in which each row belongs to one condition, which `check_column` can untick."""

    toggled = Signal(str)  # the condition, or the id of a stimulus that has none
    check_column = 0

    def __init__(self, player: PreviewPlayer, excluded_names: list[str], parent: QObject) -> None:
        super().__init__(parent)
        self.audio: Sequence[InspectedStimulus] = ()
        self._player, self._excluded_names = player, excluded_names

    def set_audio(self, audio: Sequence[InspectedStimulus]) -> None:
        if audio != self.audio:
            self.beginResetModel()
            self.audio = audio
            self.index_audio()
            self.endResetModel()

    def index_audio(self) -> None:
        """Rebuild any data derived from `audio`."""

    def get_name(self, row: int) -> str:
        raise NotImplementedError

    def get_stimulus(self, index: ModelIndex) -> InspectedStimulus | None:
        """Return the stimulus that a click on `index` plays."""
        raise NotImplementedError

    def get_text(self, index: ModelIndex) -> str:
        raise NotImplementedError

    def get_icon(self, entry: InspectedStimulus) -> str:
        stimulus, info = entry
        return "!" if info is None else "■" if self._player.current_path == stimulus.path else "▶"

    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        if index.column() == self.check_column:
            return super().flags(index) | Qt.ItemFlag.ItemIsUserCheckable
        return super().flags(index)

    def data(self, index: ModelIndex, role: int = 0) -> Any:
        is_excluded = self.get_name(index.row()) in self._excluded_names
        entry, colours = self.get_stimulus(index), theme.get_colours()
        match role:
            case _Role.DisplayRole:
                return self.get_text(index)
            case _Role.CheckStateRole if index.column() == self.check_column:
                return Qt.CheckState.Unchecked if is_excluded else Qt.CheckState.Checked
            case _Role.ForegroundRole if is_excluded:
                return theme.apply_alpha(colours.muted, 0.55)
            case _Role.ForegroundRole if entry and entry[1] is None:
                return QColor(colours.error)
            case _Role.ForegroundRole if self.get_text(index).startswith(("▶", "■")):
                return QColor(colours.accent)
            case _Role.ToolTipRole if entry:
                return escape_tooltip(str(entry[0].path))
            case _Role.TextAlignmentRole:
                return self.headerData(index.column(), Qt.Orientation.Horizontal, role)
        return None

    def setData(self, index: ModelIndex, value: Any, role: int = 0) -> bool:
        if role == _Role.CheckStateRole:
            self.toggled.emit(self.get_name(index.row()))
        return role == _Role.CheckStateRole


class FileListModel(AudioModel):
    check_column = 1

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.audio)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(FILE_COLUMN_WIDTHS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == _Role.DisplayRole:
            return list(FILE_COLUMN_WIDTHS)[section]
        flag = Qt.AlignmentFlag
        side = flag.AlignRight if section >= _FIRST_NUMERIC_COLUMN else flag.AlignLeft
        return flag.AlignVCenter | side if role == _Role.TextAlignmentRole else None

    def get_name(self, row: int) -> str:
        return self.audio[row][0].name

    def get_stimulus(self, index: ModelIndex) -> InspectedStimulus:
        return self.audio[index.row()]

    def get_text(self, index: ModelIndex) -> str:
        stimulus, info = entry = self.audio[index.row()]
        file = stimulus.id.removesuffix(f" ({stimulus.programme}/{stimulus.condition})")
        cells = [self.get_icon(entry), file, stimulus.programme, stimulus.condition]
        if info is None:
            return [*cells, "Error", "", "", "", ""][index.column()]
        cells += [f"{info.seconds:.1f} s", f"{info.rate / 1000:g} kHz", str(info.channel_count)]
        levels = f"{info.loudness_lufs:.1f} LUFS", f"{convert_to_db(info.true_peak):.1f} dBTP"
        return [*cells, *(level.replace("-", "−") for level in levels)][index.column()]


class GridModel(AudioModel):
    """One row per condition. After the condition's name, there is one column per programme."""

    conditions: Sequence[str] = ()
    programmes: Sequence[str] = ()

    def index_audio(self) -> None:
        self._cells = {
            (stimulus.condition, stimulus.programme): (stimulus, info)
            for stimulus, info in self.audio
            if stimulus.condition and stimulus.programme
        }
        self.conditions = list(dict.fromkeys(condition for condition, _ in self._cells))
        self.programmes = list(dict.fromkeys(programme for _, programme in self._cells))

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.conditions)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.programmes) + 1

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == _Role.DisplayRole:
            return self.programmes[section - 1] if section else "Condition"
        flag = Qt.AlignmentFlag
        alignment = flag.AlignCenter if section else flag.AlignVCenter | flag.AlignLeft
        return alignment if role == _Role.TextAlignmentRole else None

    def get_name(self, row: int) -> str:
        return self.conditions[row]

    def get_stimulus(self, index: ModelIndex) -> InspectedStimulus | None:
        if index.column() == 0:
            return None
        return self._cells.get((self.conditions[index.row()], self.programmes[index.column() - 1]))

    def get_text(self, index: ModelIndex) -> str:
        if index.column() == 0:
            return self.conditions[index.row()]
        if (entry := self.get_stimulus(index)) is None:
            return "missing"
        return f"{self.get_icon(entry)} {entry[1].seconds:.1f} s" if entry[1] else "Error"
