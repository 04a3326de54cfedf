"""The topics page: each topic's tags and typical tracks, and suggested tags for untagged tracks."""

from pathlib import Path

from platformdirs import user_documents_path
from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QGridLayout, QHeaderView, QSpinBox, QTableView, QWidget

from earmark.library.index import Library
from earmark.library.topics.library_topics import (
    LibraryTopics,
    fit_library_topics,
    get_default_topic_count,
    read_corpus,
)
from earmark.progress import Progress
from earmark.ui import dialogs, theme
from earmark.ui.jobs import run_job
from earmark.ui.library.preview_player import PreviewPlayer
from earmark.ui.library.track_button import TrackButton
from earmark.ui.library.track_list import apply_table_style
from earmark.ui.widgets import (
    Button,
    Card,
    ElidedLabel,
    Label,
    make_column,
    make_row,
    make_scroll_area,
    wrap_layout,
)

_MAX_TOPICS = 128
_MIN_CARD_WIDTH = 260  # pixels
_CARDS_STRETCH = 3  # the suggestions panel has stretch 1
_INTRODUCTION = (
    "A topic is a kind of sound that recurs in the library, with the tags and lyrics that go with "
    "it. Each track is a mixture of topics.\n\nTags and lyrics come from the files, and from a "
    "table with the columns file, tags and lyrics if you choose one."
)

Suggestions = dict[int, dict[str, float]]


class TopicsPage(QWidget):
    def __init__(self, library: Library, preview_player: PreviewPlayer) -> None:
        super().__init__()
        self._library, self._preview_player = library, preview_player
        self.result: LibraryTopics | None = None
        self._table_path: Path | None = None
        self._untagged: list[int] = []
        self.count_spin = QSpinBox(minimum=2, maximum=_MAX_TOPICS, suffix=" topics")
        self.count_spin.setValue(get_default_topic_count(library))
        self._export_button = Button("Export as features…", self._choose_export)
        self._export_button.setEnabled(False)
        self._status_label = ElidedLabel("", "muted")
        self._cards = make_scroll_area(
            wrap_layout(make_column(None, Label(_INTRODUCTION, "muted", centred=True), None))
        )
        self.suggestions = QTableView()
        self._suggestion_model = QStandardItemModel(self)
        self.suggestions.setModel(self._suggestion_model)
        apply_table_style(self.suggestions)
        self.suggestions.setWordWrap(True)
        self.suggestions.verticalHeader().setDefaultSectionSize(7 * theme.DEFAULT_FONT_PX // 2)
        self.suggestions.horizontalHeader().hide()
        self.suggestions.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.suggestions.clicked.connect(self._toggle_preview)
        hint = Label("Click a track to play it.", "muted")
        self._suggestion_card = Card(
            make_column(Label("Suggested tags", "heading"), hint, self.suggestions)
        )
        self._suggestion_card.hide()
        toolbar = make_row(
            Button("Find topics", lambda: self.find_topics(self._table_path), "primary"),
            self.count_spin,
            Button("Tags from a table…", self._choose_table),
            self._status_label,
            None,
            self._export_button,
        )
        body = make_row(spacing=12)
        body.addWidget(self._cards, _CARDS_STRETCH)
        body.addWidget(self._suggestion_card, 1)
        self.setLayout(make_column(toolbar, body, spacing=12))

    def find_topics(self, table: Path | None) -> None:
        library, count = self._library, self.count_spin.value()

        def compute_topics(progress: Progress) -> tuple[LibraryTopics, Suggestions]:
            corpus = read_corpus(library, table, progress=progress)
            topics = fit_library_topics(library, corpus, count, progress=progress)
            return topics, topics.suggest_tags(2)

        def on_finished(result: tuple[LibraryTopics, Suggestions]) -> None:
            self._table_path = table
            self._show_topics(*result)

        run_job(self, "Finding topics", compute_topics, on_finished)

    def _show_topics(self, topics: LibraryTopics, suggestions: Suggestions) -> None:
        self.result = topics
        self._export_button.setEnabled(True)
        notes = []
        if topics.alignment:
            notes.append(
                f"Tags best aligned with the audio: {', '.join(list(topics.alignment)[:3])}."
            )
        if topics.corpus.unmatched:
            notes.append(f"Table rows that match no track: {len(topics.corpus.unmatched)}.")
        self._status_label.setText(" ".join(notes))
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 4, 0)
        grid.setSpacing(12)
        available_width = self.width() * _CARDS_STRETCH // (_CARDS_STRETCH + bool(suggestions))
        column_count = max(available_width // _MIN_CARD_WIDTH, 1)
        for number, (topic, proportion) in enumerate(topics.sort_topics()):
            card = self._build_card(topics, topic, number + 1, proportion)
            grid.addWidget(card, *divmod(number, column_count))
            grid.setColumnStretch(number % column_count, 1)
        grid.setRowStretch(grid.rowCount(), 1)
        self._cards.setWidget(wrap_layout(grid))

        self._untagged = list(suggestions)
        self._suggestion_model.clear()
        for track, tags in suggestions.items():
            text = "\n".join(f"{probability:.0%} {tag}" for tag, probability in tags.items())
            self._suggestion_model.appendRow(
                [QStandardItem(self._library.tracks[track].name), QStandardItem(text)]
            )
        self._suggestion_card.setVisible(bool(suggestions))

    def _build_card(
        self, topics: LibraryTopics, topic: int, number: int, proportion: float
    ) -> Card:
        title = ElidedLabel(f"Topic {number}", "heading")
        heading = make_row(title, None, ElidedLabel(f"{proportion:.0%}", "muted"))
        layout = make_column(heading, spacing=2)
        for modality, role in (("tags", "good"), ("lyrics", "muted")):
            if words := topics.get_top_words(topic, modality):
                layout.addWidget(Label(", ".join(word[:40] for word in words), role))
        layout.addSpacing(4)
        for track in topics.get_typical_tracks(topic):
            layout.addWidget(TrackButton(self._library, track, self._preview_player))
        layout.addStretch(1)
        return Card(layout)

    def _toggle_preview(self, index: QModelIndex) -> None:
        self._preview_player.toggle_track(self._library, self._untagged[index.row()])

    def _choose_table(self) -> None:
        file_filter = "Tables (*.csv *.tsv *.txt *.xlsx)"
        dialogs.choose_file(
            self, "Tags or lyrics", self._library.directory, file_filter, self.find_topics
        )

    def _choose_export(self) -> None:
        def export_mixtures(path: Path) -> None:
            topics = self.result
            assert topics
            message = f"Wrote {path.name}. Use it as a study's features table."
            run_job(
                self,
                "Exporting",
                lambda _: topics.write_mixtures(path),
                lambda _: self._status_label.setText(message),
            )

        dialogs.choose_save_path(
            self, "Export as features", user_documents_path() / "topics.csv", export_mixtures
        )
