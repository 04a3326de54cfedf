"""Editors for lists and mappings, with one row per entry."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QCompleter, QLineEdit, QWidget

from earmark.study.issues import ValidationIssue
from earmark.study.json_schema import Schema, resolve_schema, to_document_value, to_shorthand
from earmark.study.yaml.document import normalize_keys
from earmark.ui.designer.editors import Editor, TextEditor
from earmark.ui.widgets import Button, Card, ElidedLabel, make_column, make_row, replace_widget

EditorFactory = Callable[[str, Schema, Any], Editor]

_INITIAL_ROW_LIMIT = 8
_NAME_WIDTH = 140
_MAX_KEYS_WITHOUT_CARD = 5


def make_tool_button(symbol: str, tooltip: str, on_click: Callable[[], object]) -> Button:
    button = Button(symbol, on_click, "quiet")
    button.setAccessibleName(tooltip)
    button.setToolTip(tooltip)
    return button


class _CollapsibleEntry(Card):
    """An entry with many keys, which shows a one-line summary until it is expanded."""

    def __init__(self, editor: Editor, value: Any, *buttons: Button) -> None:
        self._editor, self._summary = editor, ElidedLabel()
        self.toggle_button = make_tool_button("▸", "Show or hide its keys", lambda: None)
        top = make_row(self.toggle_button, self._summary, None, *buttons, spacing=4)
        super().__init__(make_column(top, editor), 8)
        editor.setContentsMargins(8, 0, 8, 6)
        editor.hide()
        editor.changed.connect(self._update_summary)
        editor.error_shown.connect(lambda: self.toggle_button.setChecked(True))
        self.toggle_button.setCheckable(True)
        self.toggle_button.toggled.connect(self._set_expanded)
        self.toggle_button.setChecked(value is None)
        self._update_summary(value)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.position().y() < self.toggle_button.geometry().bottom():
            self.toggle_button.toggle()

    def _set_expanded(self, expanded: bool) -> None:
        self.toggle_button.setText("▾" if expanded else "▸")
        self._editor.setVisible(expanded)

    def _update_summary(self, value: Any) -> None:
        texts = [item for item in normalize_keys(value).values() if isinstance(item, str)]
        self._summary.setText(" · ".join(texts[:3]))


class _RowsEditor(Editor):
    """`entries` holds a [name, value] pair per row. Lists ignore the name."""

    help_position = "above"

    def __init__(
        self,
        name: str,
        item_schema: Schema,
        entries: list[list[Any]],
        editor_factory: EditorFactory,
    ) -> None:
        super().__init__()
        self._name = name
        self._item_schema = item_schema
        self._entries = entries
        self._editor_factory = editor_factory
        self._row_limit = _INITIAL_ROW_LIMIT
        self.editors: list[Editor] = []
        self._rows = QWidget()
        self._more_button = Button("", self._show_more, "quiet")
        self.add_button = make_tool_button("+ Add", f"Add to {name}", self._add_entry)
        self._layout = make_column(
            self._rows, make_row(self.add_button, self._more_button, None), spacing=4
        )
        self.setLayout(self._layout)
        self.setFocusProxy(self.add_button)
        self._rebuild_rows()

    def get_value(self) -> Any:
        raise NotImplementedError

    def create_row_prefix(self, entry: list[Any], editor: Editor) -> list[QWidget]:
        return []

    def emit_value(self) -> None:
        self.changed.emit(self.get_value() or None)

    def _rebuild_rows(self) -> None:
        rows, self.editors = QWidget(), []
        self._focus_targets: list[QWidget] = []  # the first input of each row
        layout = make_column(spacing=6)
        rows.setLayout(layout)
        for index, entry in enumerate(self._entries[: self._row_limit]):
            name = f"{self._name} {index + 1}"
            editor = self._editor_factory(name, self._item_schema, entry[1])
            editor.changed.connect(partial(self._set_entry, entry))
            if isinstance(editor, TextEditor) and index == len(self._entries) - 1:
                editor.line_edit.returnPressed.connect(self._add_entry)
            prefix = self.create_row_prefix(entry, editor)
            self.editors.append(editor)
            self._focus_targets.append((*prefix, editor)[0])
            up = make_tool_button("↑", f"Move {name} up", partial(self._move_up, index))
            up.setEnabled(index > 0)
            remove = make_tool_button("✕", f"Remove {name}", partial(self._remove_entry, index))
            key_count = len(resolve_schema(self._item_schema).get("properties", ()))
            if key_count > _MAX_KEYS_WITHOUT_CARD:
                layout.addWidget(_CollapsibleEntry(editor, entry[1], up, remove))
            else:
                entry_row = make_row(*prefix, spacing=6)
                entry_row.addWidget(editor, 1)
                entry_row.addLayout(make_row(up, remove, spacing=0))
                layout.addLayout(entry_row)
        self._rows = replace_widget(self._layout, self._rows, rows)
        rows.setVisible(bool(self._entries))
        self._more_button.setText(f"Show more ({len(self._entries)} in total)")
        self._more_button.setVisible(len(self._entries) > self._row_limit)

    def _set_entry(self, entry: list[Any], value: Any) -> None:
        entry[1] = value
        self.emit_value()

    def _show_more(self) -> None:
        self._row_limit *= 4
        self._rebuild_rows()

    def _add_entry(self) -> None:
        index = len(self._entries)
        if self._more_button.isVisible():
            index = min(index, self._row_limit)
        self._entries.insert(index, ["", None])
        self._row_limit = max(self._row_limit, index + 1)
        self._rebuild_rows()
        self._focus_targets[index].setFocus()

    def _move_up(self, index: int) -> None:
        self._entries.insert(index - 1, self._entries.pop(index))
        self._rebuild_rows()
        self.emit_value()

    def _remove_entry(self, index: int) -> None:
        del self._entries[index]
        self._rebuild_rows()
        self.emit_value()


class ListEditor(_RowsEditor):
    def __init__(
        self, name: str, schema: Schema, value: Any, editor_factory: EditorFactory
    ) -> None:
        self._schema = schema
        values = (
            value if isinstance(value, list) else to_document_value(schema.get("default", [None]))
        )
        super().__init__(
            name, schema["items"], [["", item] for item in values or ()], editor_factory
        )

    def get_value(self) -> Any:
        return to_shorthand(
            self._schema, [value for _, value in self._entries if value is not None]
        )

    def show_errors(self, errors: Sequence[ValidationIssue]) -> Sequence[ValidationIssue]:
        filled = [e for e, (_, value) in zip(self.editors, self._entries, strict=False) if value]
        remaining = [
            error
            for error in errors
            if not (error.key_path and error.key_path[0] in range(len(filled)))
        ]
        for index, editor in enumerate(filled):
            entry_errors = [
                ValidationIssue(error.key_path[1:], error.message)
                for error in errors
                if error.key_path[:1] == (index,)
            ]
            remaining += editor.show_errors(entry_errors)
            if entry_errors:
                editor.error_shown.emit()
        return remaining


class MappingEditor(_RowsEditor):
    def __init__(
        self, name: str, schema: Schema, value: Any, editor_factory: EditorFactory
    ) -> None:
        self._known_names = schema.get("propertyNames", {}).get("enum", [])
        values = (
            value if isinstance(value, dict) else to_document_value(schema.get("default")) or {}
        )
        entries = [list(pair) for pair in values.items()]
        super().__init__(name, schema["additionalProperties"], entries, editor_factory)

    def get_value(self) -> Any:
        mapping: dict[str, Any] = {}
        for name, value in self._entries:
            if name or value:  # number a duplicate name, so that no row is lost
                mapping[f"{name} {len(mapping) + 1}" if name in mapping else name] = value or ""
        return mapping

    def create_row_prefix(self, entry: list[Any], editor: Editor) -> list[QWidget]:
        if type(editor) is TextEditor:
            # Only a wording may be empty.
            is_value = "minLength" in self._item_schema
            editor.line_edit.setPlaceholderText("Value" if is_value else "Wording")
        name_field = QLineEdit(entry[0], placeholderText="Name")
        name_field.setAccessibleName(f"Name in {self._name}")
        name_field.setFixedWidth(_NAME_WIDTH)
        if self._known_names:
            name_field.setCompleter(
                QCompleter(self._known_names, name_field, filterMode=Qt.MatchFlag.MatchContains)
            )

        def set_name(name: str) -> None:
            entry[0] = name.strip()
            self.emit_value()

        name_field.textChanged.connect(set_name)
        return [name_field]
