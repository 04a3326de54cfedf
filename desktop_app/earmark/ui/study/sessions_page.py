"""The table of a study's sessions, with its actions and its history of annotations."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QItemSelectionModel, QPoint, QSortFilterProxyModel, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import QLayout, QMenu, QTableView, QWidget

from earmark.session.log.annotations import SessionAnnotationKind
from earmark.session.store.table import AnnotationRow, SessionRow
from earmark.ui import dialogs
from earmark.ui.study.session_actions import SessionActions
from earmark.ui.study.session_model import COLUMN_INDICES, COLUMNS, SORT_ROLE, SessionModel
from earmark.ui.study.state import StudyState
from earmark.ui.widgets import (
    Button,
    Card,
    ElidedLabel,
    Label,
    make_column,
    make_row,
    make_scroll_area,
    replace_widget,
    wrap_layout,
)

type _Rows = Sequence[SessionRow]

_MAX_NOTES = 2  # shown above the table; a dialog lists all
_MAX_FITTED_WIDTH = 170  # pixels, for the columns of user-supplied names
_ANNOTATION_LABELS: dict[SessionAnnotationKind, str] = {
    "pilot": "Mark as pilot",
    "correct_id": "Correct ID…",
    "group": "Assign group…",
    "note": "Add note…",
    "exclude_subject": "Exclude subject…",
    "exclude_session": "Exclude session…",
    "same_subject": "Same person…",
    "dismiss": "Dismiss as abandoned",
}
_BUTTON_COUNT = 6  # the first actions have buttons, and the others are under More


def _count_subjects(rows: _Rows) -> int:
    return len({row.subject for row in rows})


def _is_interrupted(row: SessionRow) -> bool:
    return row.status == "unfinished" and not (row.is_running or row.exclusion)


def _can_annotate(kind: SessionAnnotationKind, rows: _Rows) -> bool:
    match kind:
        case "pilot" | "exclude_session":
            return not any(row.exclusion for row in rows)
        case "dismiss":
            return all(map(_is_interrupted, rows))
        case "correct_id":
            return _count_subjects(rows) == 1
        case "same_subject":
            return _count_subjects(rows) > 1
    return True


class SessionsPage(QWidget):
    resume_requested = Signal(str)  # the subject

    def __init__(self, sessions_directory: Path) -> None:
        super().__init__()
        self._state: StudyState | None = None
        self.session_actions = SessionActions(self, sessions_directory)
        self.model = SessionModel(self)
        self._proxy = QSortFilterProxyModel(self, sortRole=SORT_ROLE)
        self._proxy.setSourceModel(self.model)
        self.table = self._create_table()
        self._menu = QMenu(self)
        self._conditions: dict[QAction, Callable[[_Rows], bool]] = {}
        self._build_menu()
        actions = self._menu.actions()
        self._buttons = {
            item: Button(item.text(), item.trigger) for item in actions[:_BUTTON_COUNT]
        }
        self._more_button = Button("More ▾")
        self._more_button.setMenu(more_menu := QMenu(self))
        more_menu.addActions(actions[_BUTTON_COUNT:])
        for button in (*self._buttons.values(), self._more_button):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the focus in the table
        self._pool_button = Button("Pool results…", self._choose_declaration, "quiet")
        self._hint = ElidedLabel("Select a session first.", "muted")
        self._notes = QWidget()
        self._last_change = ElidedLabel("", "muted")
        self.undo_button = Button("Undo", self._undo_last_annotation, "quiet")
        self._history_button = Button("History…", self._show_history, "quiet")
        self._empty_label = Label("", "muted", centred=True)
        self._layout = make_column(
            self._notes,
            make_row(
                *self._buttons.values(), self._more_button, self._hint, None, self._pool_button
            ),
            Card(make_column(self.table, self._empty_label), 8),
            make_row(self._last_change, self.undo_button, None, self._history_button),
            spacing=10,
        )
        self._layout.setStretch(2, 1)
        self.setLayout(self._layout)
        QShortcut(QKeySequence(QKeySequence.StandardKey.Undo), self, self._undo_last_annotation)
        self.session_actions.changed.connect(self.table.setFocus)
        self._show_last_change()
        self._update_actions()

    def show_state(self, state: StudyState) -> None:
        previous, self._state = self._state, state
        table = state.table
        selected_ids = {row.session for row in self.get_selected_rows()}
        scroll_position = self.table.verticalScrollBar().value()
        self.model.set_rows(table.rows[::-1])
        if not self.table.selectionModel().hasSelection():
            self.select_sessions(selected_ids)
        self.table.verticalScrollBar().setValue(scroll_position)
        self.table.setColumnHidden(COLUMN_INDICES["Group"], not state.list_groups())
        self.table.setColumnHidden(COLUMN_INDICES["Booth"], not any(r.booth for r in table.rows))
        for index in map(COLUMN_INDICES.__getitem__, ("Subject", "Group", "Booth")):
            width = max(self.table.sizeHintForColumn(index) + 12, COLUMNS[index].width)
            self.table.setColumnWidth(index, min(width, _MAX_FITTED_WIDTH))
        self.table.setVisible(bool(table.rows))
        self._empty_label.show_text(
            ""
            if table.rows
            else "No sessions yet. They appear here as soon as any booth starts one."
        )
        notices = table.notes, table.separated
        if not previous or (previous.table.notes, previous.table.separated) != notices:
            self._notes = replace_widget(self._layout, self._notes, self._build_notes(state))
            self._notes.setVisible(any(notices))
        self._show_last_change()
        self._update_actions()

    def get_selected_rows(self) -> list[SessionRow]:
        indices = self.table.selectionModel().selectedRows()
        return [self.model.rows[self._proxy.mapToSource(index).row()] for index in indices]

    def select_sessions(self, session_ids: set[str]) -> None:
        flags = QItemSelectionModel.SelectionFlag
        for row_index, row in enumerate(self.model.rows):
            if row.session in session_ids:
                index = self._proxy.mapFromSource(self.model.index(row_index, 0))
                self.table.selectionModel().select(index, flags.Select | flags.Rows)

    def _create_table(self) -> QTableView:
        table = QTableView(showGrid=False, wordWrap=False)
        table.setModel(self._proxy)
        table.setAccessibleName("Sessions")
        table.setTabKeyNavigation(False)
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(28)
        header = table.horizontalHeader()
        header.setHighlightSections(False)
        header.setStretchLastSection(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)  # newest first, as in the model
        table.setSortingEnabled(True)
        for index, column in enumerate(COLUMNS):
            table.setColumnWidth(index, column.width)
        table.selectionModel().selectionChanged.connect(self._update_actions)
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        table.customContextMenuRequested.connect(self._show_context_menu)
        return table

    def _build_menu(self) -> None:
        actions = self.session_actions
        self._add_action(
            "Resume", lambda rows: self.resume_requested.emit(rows[0].subject), self._can_resume
        )
        for kind, label in _ANNOTATION_LABELS.items():
            self._add_action(
                label, partial(self._annotate_rows, kind), partial(_can_annotate, kind)
            )
        self._menu.addSeparator()
        self._add_action(
            "Show the folder",
            lambda rows: dialogs.open_in_desktop(rows[0].path.parent),
            lambda rows: len(rows) == 1,
        )
        self._add_action(
            "Withdraw subject…",
            lambda rows: actions.withdraw_subject(rows[0]),
            lambda rows: _count_subjects(rows) == 1 and not any(row.is_running for row in rows),
        )

    def _add_action(
        self, label: str, run: Callable[[_Rows], object], condition: Callable[[_Rows], bool]
    ) -> None:
        action = self._menu.addAction(label)
        action.triggered.connect(lambda: run(self.get_selected_rows()))
        self._conditions[action] = condition

    def _can_resume(self, rows: _Rows) -> bool:
        if not (self._state and self._state.study and len(rows) == 1):
            return False
        visits = [row for row in self._state.table.rows if row.subject == rows[0].subject]
        return rows[0] == visits[-1] and rows[0].mode == "real" and _is_interrupted(rows[0])

    def _annotate_rows(self, kind: SessionAnnotationKind, rows: _Rows) -> None:
        assert self._state
        self.session_actions.annotate_rows(kind, rows, self._state.list_groups())

    def _choose_declaration(self) -> None:
        assert self._state
        self.session_actions.choose_declaration(self._state.study_id)

    def _update_actions(self) -> None:
        rows = self.get_selected_rows()
        for action, condition in self._conditions.items():
            action.setEnabled(bool(rows) and condition(rows))
        for action, button in self._buttons.items():
            button.setEnabled(action.isEnabled())
        self._more_button.setEnabled(bool(rows))
        self._pool_button.setVisible(bool(self.model.rows))
        self._hint.setVisible(bool(self.model.rows) and not rows)

    def _show_context_menu(self, position: QPoint) -> None:
        if self.get_selected_rows():
            self._menu.popup(self.table.viewport().mapToGlobal(position))

    def _build_notes(self, state: StudyState, max_count: int | None = _MAX_NOTES) -> QWidget:
        """Return one row per note. One about things that are kept apart offers to pool them."""
        separations = {separation.note: separation for separation in state.table.separated}
        notes = list(dict.fromkeys([*separations, *state.table.notes]))
        layout = make_column(spacing=6)
        for note in notes[:max_count]:
            row = make_row(Label(note, "note" if note in separations else "muted"))
            row.setStretch(0, 1)
            if separation := separations.get(note):
                declare = partial(self.session_actions.declare_same, separation, state.study_id)
                row.addWidget(Button("They are the same…", declare))
            layout.addLayout(row)
        if max_count and len(notes) > max_count:
            show_all = partial(self._show_all_notes, state)
            layout.addLayout(make_row(Button(f"Show all {len(notes)}", show_all, "quiet"), None))
        return wrap_layout(layout)

    def _show_all_notes(self, state: StudyState) -> None:
        self._open_list_dialog("Notes", make_column(self._build_notes(state, None), None))

    def _open_list_dialog(self, title: str, entries: QLayout) -> None:
        """Show `entries` until one of their actions changes the sessions."""
        dialog = dialogs.Dialog(self, title)
        dialog.resize(760, 440)
        dialog.body.addWidget(make_scroll_area(wrap_layout(entries)), 1)
        dialog.body.addLayout(make_row(None, Button("Close", dialog.reject)))
        self.session_actions.changed.connect(dialog.accept)
        dialog.open()

    def _list_annotations(self) -> list[AnnotationRow]:
        """Return the annotations, newest first, without the records of undoing them."""
        annotations = self._state.table.annotations if self._state else []
        return [item for item in reversed(annotations) if item.kind != "undo"]

    def _find_last_annotation(self) -> AnnotationRow | None:
        return next((item for item in self._list_annotations() if not item.is_undone), None)

    def _show_last_change(self) -> None:
        last = self._find_last_annotation()
        self._last_change.show_text(" ".join(last.description.split()) if last else "")
        self.undo_button.setVisible(bool(last and _can_undo(last)))
        self._history_button.setVisible(bool(self._list_annotations()))

    def _undo_last_annotation(self) -> None:
        # After a withdrawal, Undo must not silently cancel an earlier annotation instead.
        if (last := self._find_last_annotation()) and _can_undo(last):
            self.session_actions.undo_annotation(last.id)

    def _show_history(self) -> None:
        def make_entry(annotation: AnnotationRow) -> QLayout:
            origin = f"{annotation.time.astimezone():%Y-%m-%d %H:%M} · {annotation.booth}"
            description = Label(annotation.description, "muted" if annotation.is_undone else "")
            button = Button("Undone" if annotation.is_undone else "Undo", role="quiet")
            button.setEnabled(_can_undo(annotation))
            button.clicked.connect(lambda: self.session_actions.undo_annotation(annotation.id))
            layout = make_row(make_column(description, Label(origin, "small"), spacing=0), button)
            layout.setStretch(0, 1)
            return layout

        entries = make_column(*map(make_entry, self._list_annotations()), None, spacing=12)
        self._open_list_dialog("History of annotations", entries)


def _can_undo(annotation: AnnotationRow) -> bool:
    return not annotation.is_undone and annotation.kind != "withdraw"
