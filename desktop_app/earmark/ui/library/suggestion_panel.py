"""The panel of suggested tracks to play and mark in the current round."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal

from earmark.library.search import Mark, Search
from earmark.ui.library.preview_player import PreviewPlayer
from earmark.ui.library.track_button import TrackButton
from earmark.ui.widgets import (
    Button,
    Card,
    Label,
    make_column,
    make_row,
    replace_widget,
    wrap_layout,
)

_BUTTON_MARKS: tuple[Mark, Mark] = ("yes", "no")


class SuggestionPanel(Card):
    marked = Signal(int, str)
    dismissed = Signal()

    def __init__(self, search: Search, preview_player: PreviewPlayer) -> None:
        self._search, self._preview_player = search, preview_player
        self.tracks: Sequence[int] = ()
        self.buttons: dict[tuple[int, Mark], Button] = {}
        self._hint_label = Label("", "muted")
        self._rows = wrap_layout(make_column())
        self._dismiss_button = Button("Suggest others", role="quiet")
        heading = make_row(
            Label("Are these relevant?", "heading", wrap=False), None, self._dismiss_button
        )
        self._body = make_column(heading, self._hint_label, self._rows)
        super().__init__(self._body)
        self._dismiss_button.clicked.connect(self.dismissed)

    @property
    def is_complete(self) -> bool:
        return all(track in self._search.marks for track in self.tracks)

    def show_tracks(self, tracks: Sequence[int]) -> None:
        self.tracks, self.buttons = tracks, {}
        rows = make_column(spacing=4)
        for track in tracks:
            track_row = make_row(
                TrackButton(self._search.library, track, self._preview_player), spacing=4
            )
            for mark in _BUTTON_MARKS:
                button = Button(mark.capitalize(), partial(self.marked.emit, track, mark))
                button.setCheckable(True)
                track_row.addWidget(button)
                self.buttons[track, mark] = button
            rows.addLayout(track_row)
        self._rows = replace_widget(self._body, self._rows, wrap_layout(rows))
        self.show_marks()

    def show_marks(self) -> None:
        marks = self._search.marks
        for (track, mark), button in self.buttons.items():
            button.setChecked(marks.get(track) == mark)
        yes_count = sum(mark == "yes" for mark in marks.values())
        if not marks:
            self._hint_label.setText("Mark an example in the list, or start with these.")
        else:
            status = "These are the most informative." if self.tracks else "Every track is marked."
            self._hint_label.setText(
                f"{yes_count} yes and {len(marks) - yes_count} no so far. {status}"
            )
