"""The search page: keeps the ranked list, the suggestions and the map in sync with the marks."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from earmark.library.search import Mark, Search, SearchRound
from earmark.library.session_predictions import Predictions
from earmark.model.arrays import Floats, Ints
from earmark.ui.jobs import Job
from earmark.ui.library.library_map import LibraryMap
from earmark.ui.library.preview_player import PreviewPlayer
from earmark.ui.library.suggestion_panel import SuggestionPanel
from earmark.ui.library.track_list import TrackList
from earmark.ui.widgets import Button, Card, ElidedLabel, make_column, make_row

_RANKED_BY_MARKS = "Ranked by your marks"


class SearchPage(QWidget):
    marks_changed = Signal()
    failed = Signal(str)

    def __init__(self, search: Search, positions: Floats, preview_player: PreviewPlayer) -> None:
        super().__init__()
        self.search, self._positions, self._preview_player = search, positions, preview_player
        self._predictions: dict[str, Floats] = {}
        self._round: SearchRound | None = None
        self._dismissed: set[int] = set()
        self._played: set[int] = set()
        self._current_result: int | None = None  # index of the track playing from the result list
        self._is_busy = self._is_stale = False
        self._needs_suggestions = True

        self.track_list = TrackList(search.library, search.marks)
        self.suggestion_panel = SuggestionPanel(search, preview_player)
        self.library_map = LibraryMap(search.library, search.marks)
        self.filter_edit = QLineEdit(placeholderText="Find a track, artist or genre")
        self.filter_edit.setClearButtonEnabled(True)
        self.ranking_combo = QComboBox()
        self.play_button = Button("Play the results", self._play_or_stop)
        # Wide enough for either text, so that the Skip button does not move.
        self.play_button.setMinimumWidth(self.play_button.sizeHint().width() + 8)
        self.skip_button = Button("Skip", self._skip_track)
        self.skip_button.setToolTip("Play the next result. A skip counts as a weak no.")
        self._status_label = ElidedLabel("", "muted")
        transport = make_row(self.play_button, self.skip_button, self._status_label, None)
        layout = make_row(spacing=12)
        filter_row = make_row(self.filter_edit, self.ranking_combo)
        layout.addWidget(Card(make_column(filter_row, self.track_list, transport)), 5)
        right_column = make_column(self.suggestion_panel, spacing=12)
        right_column.addWidget(self.library_map, 1)
        layout.addLayout(right_column, 4)
        self.setLayout(layout)
        self.ranking_combo.hide()
        self.track_list.set_ranking(self.track_list.track_model.order, None)
        self.library_map.set_positions(positions)

        self.filter_edit.textChanged.connect(self.track_list.track_model.set_filter)
        self.ranking_combo.activated.connect(self._show_ranking)
        self.track_list.track_clicked.connect(self._play_result)
        self.track_list.marked.connect(self.toggle_mark)
        self.library_map.track_clicked.connect(self._toggle_preview)
        self.suggestion_panel.marked.connect(self.toggle_mark)
        self.suggestion_panel.dismissed.connect(self._dismiss_suggestions)
        preview_player.changed.connect(self._show_playing)
        preview_player.finished.connect(self._on_playback_finished)
        self._show_playing()
        self._start_round()

    @property
    def is_up_to_date(self) -> bool:
        """Whether the displayed ranking reflects the current marks."""
        return not self._is_busy

    def get_results(self, count: int) -> list[int]:
        """Return the top `count` tracks not marked no or skipped; empty before any ranking."""
        if self.track_list.track_model.scores is None:
            return []
        best = self.track_list.track_model.order[: count + len(self.search.marks)].tolist()
        return [track for track in best if self.search.marks.get(track, "yes") == "yes"][:count]

    def toggle_mark(self, track: int, mark: Mark) -> None:
        """Set the mark of `track`, or clear it if the track already has `mark`."""
        if self.search.marks.pop(track, None) != mark:
            self.search.marks[track] = mark
        if mark != "skipped":
            self.ranking_combo.setCurrentIndex(0)
        # Suggestions made before the first positive example are stale.
        is_first_example = list(self.search.marks.values()) == ["yes"]
        self._needs_suggestions |= is_first_example or self.suggestion_panel.is_complete
        self.suggestion_panel.show_marks()
        self.marks_changed.emit()
        self._start_round()

    def show_predictions(self, predictions: Predictions) -> None:
        self._predictions = dict(sorted(predictions.scores.items()))
        self.ranking_combo.clear()
        self.ranking_combo.addItems(
            [_RANKED_BY_MARKS, *(f"Ranked by {name}" for name in self._predictions)]
        )
        self.ranking_combo.setCurrentIndex(1)
        self.ranking_combo.show()
        self._show_ranking()

    def _dismiss_suggestions(self) -> None:
        self._dismissed.update(self.suggestion_panel.tracks)
        self._needs_suggestions = True
        self._start_round()

    def _start_round(self) -> None:
        self._is_stale = self._is_busy
        if not self._is_busy:
            self._is_busy, dismissed = True, self._dismissed.copy()
            Job(
                self,
                lambda _: self.search.run_round(dismissed=dismissed),
                self._on_round_finished,
                self._on_round_failed,
            )

    def _on_round_finished(self, result: SearchRound) -> None:
        self._is_busy = False
        if self._is_stale:
            self._start_round()
            return
        self._round = result
        if self._needs_suggestions:
            self._needs_suggestions = False
            self.suggestion_panel.show_tracks(result.suggestions)
        self._show_ranking()

    def _on_round_failed(self, message: str) -> None:
        self._is_busy = False
        self.failed.emit(message)

    def _show_ranking(self) -> None:
        order: Ints = np.arange(len(self._positions))
        scores, positions, axes = None, self._positions, None
        if (selected_index := self.ranking_combo.currentIndex()) > 0:
            names = list(self._predictions)
            scores = self._predictions[names[selected_index - 1]]
            order = np.argsort(-scores)
            if len(names) > 1:  # alphabetical order puts arousal on y and valence on x
                y_index, x_index = sorted((selected_index - 1, 1 if selected_index == 1 else 0))
                axes = names[x_index], names[y_index]
                positions = np.column_stack([self._predictions[name] for name in axes])
        elif self._round and self.search.marks:
            order, scores = self._round.order, self._round.scores
        self.track_list.set_ranking(order, scores)
        self.library_map.set_positions(positions, axes)
        unmarked = [
            track for track in self.suggestion_panel.tracks if track not in self.search.marks
        ]
        self.library_map.highlight_tracks(order[:0] if scores is None else order, unmarked)

    def _toggle_preview(self, track: int) -> None:
        self._preview_player.toggle_track(self.search.library, track)

    def _play_result(self, track: int) -> None:
        self._current_result = track
        self._played.add(track)
        self._toggle_preview(track)

    def _play_or_stop(self) -> None:
        if self._preview_player.current_path:
            self._preview_player.stop_playback()
        else:
            self._play_next()

    def _on_playback_finished(self) -> None:
        if self._current_result is not None:
            self._play_next()

    def _skip_track(self) -> None:
        if self._current_result is not None and self._current_result not in self.search.marks:
            self.toggle_mark(self._current_result, "skipped")
        self._play_next()

    def _play_next(self) -> None:
        """Play the top result that is neither marked nor played, in the current order."""
        excluded = self._played | self.search.marks.keys()
        track = next(
            (int(t) for t in self.track_list.track_model.visible_tracks if t not in excluded), None
        )
        if track is None:
            self._played.clear()
            self._preview_player.stop_playback()
        else:
            self._play_result(track)

    def _show_playing(self) -> None:
        playing, library = self._preview_player.current_path, self.search.library
        if (
            playing
            and self._current_result is not None
            and library.get_path(self._current_result) != playing
        ):
            self._current_result = None
        from_results = bool(playing) and self._current_result is not None
        self.play_button.setText("Stop" if playing else "Play the results")
        self.skip_button.setEnabled(from_results)
        self._status_label.setText(
            f"Playing {self._preview_player.current_name}" if playing else ""
        )
        self.track_list.show_playing(playing)
