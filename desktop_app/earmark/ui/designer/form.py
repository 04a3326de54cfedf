"""Forms generated from a JSON schema, and the editors for nested values."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from earmark.study.editor.applicability import StudyFacts, find_inapplicable_keys
from earmark.study.editor.draft import get_nested_value, replace_nested_value
from earmark.study.issues import ValidationIssue
from earmark.study.json_schema import (
    Schema,
    expand_shorthand,
    get_description,
    get_variants,
    resolve_schema,
    to_document_value,
    to_shorthand,
)
from earmark.study.yaml.document import normalize_key, normalize_keys
from earmark.ui.designer import editors
from earmark.ui.designer.editors import Editor
from earmark.ui.designer.formatting import (
    format_error,
    format_field_help,
    format_form_text,
    format_key,
    format_label,
)
from earmark.ui.designer.lists import ListEditor, MappingEditor
from earmark.ui.widgets import (
    ElidedLabel,
    Label,
    escape_tooltip,
    make_column,
    make_row,
    quote_code_spans,
    replace_widget,
)

_LABEL_WIDTH, _LABEL_HEIGHT = 148, 29
_MAX_INLINE_KEYS = 5


def create_editor(name: str, raw_schema: Schema, value: Any) -> Editor:
    schema = resolve_schema(raw_schema)
    items = resolve_schema(schema.get("items", {}))
    value = expand_shorthand(schema, value)
    if get_variants(schema):
        return VariantEditor(name, schema, value)
    if "properties" in schema:
        return GroupEditor(name, schema, value)
    if "additionalProperties" in schema:
        return MappingEditor(name, schema, value, create_editor)
    if items and "enum" not in items and items.get("type") not in ("integer", "number"):
        return ListEditor(name, schema, value, create_editor)
    return _select_scalar_editor(schema, items)(name, schema, value)


def _select_scalar_editor(schema: Schema, items: Schema) -> Callable[[str, Schema, Any], Editor]:
    kind = schema.get("type")
    if items:
        return editors.MultiChoiceEditor if "enum" in items else editors.NumberListEditor
    if "enum" in schema or (kind == "boolean" and schema.get("default") is None):
        return editors.ChoiceEditor
    if "contentMediaType" in schema:
        return editors.MultilineEditor
    if schema.get("format") == "path":
        return editors.PathEditor
    if kind in ("integer", "number"):
        return editors.NumberEditor
    if kind == "boolean":
        return editors.BooleanEditor
    return editors.TextEditor if schema else editors.UnknownKeyEditor


def is_default(schema: Schema, value: Any) -> bool:
    resolved_schema = resolve_schema(schema)
    default = to_document_value(resolved_schema.get("default"))
    if isinstance(value, str) and resolved_schema.get("type") == "number" and "." in value:
        value = value.rstrip("0").rstrip(".")
    return default is not None and expand_shorthand(resolved_schema, value) == default


class Field(QWidget):
    """One form row: a key's label, editor, help text and validation errors."""

    def __init__(self, key: str, schema: Schema, value: Any, help_text: str) -> None:
        super().__init__()
        self.editor = create_editor(format_label(key), schema, value)
        self.error_label = Label("", "error")
        self.error_label.hide()
        name, hint = Label(format_label(key)), Label(help_text, "small")
        name.setFixedWidth(_LABEL_WIDTH)
        name.setMinimumHeight(_LABEL_HEIGHT)
        self.editor.setAccessibleDescription(hint.text())
        if self.editor.help_position == "beside":
            editor_row = make_row(self.editor, hint, spacing=10)
            editor_row.setStretch(1, 1)
            body = make_column(editor_row, self.error_label, spacing=4)
        elif self.editor.help_position == "above" and hint.text():
            hint.setMinimumHeight(_LABEL_HEIGHT)
            body = make_column(hint, self.editor, self.error_label, spacing=4)
        else:
            body = make_column(
                self.editor, *[hint] * bool(hint.text()), self.error_label, spacing=4
            )
        layout = make_row(name, body, spacing=10)
        layout.setAlignment(name, Qt.AlignmentFlag.AlignTop)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def show_errors(self, errors: Sequence[ValidationIssue]) -> None:
        self.error_label.show_text(
            "\n".join(format_error(error) for error in self.editor.show_errors(errors))
        )


class Form(QWidget):
    edited = Signal(str, object, bool)  # key, value, whether the value is the default

    def __init__(self, object_schema: Schema, keys: Iterable[str], data: Any) -> None:
        super().__init__()
        self.fields: dict[str, Field] = {}
        for key in keys:
            schema = object_schema["properties"].get(key, {})
            value, help_text = get_nested_value(data, (key,)), format_field_help(object_schema, key)
            self.fields[key] = field = Field(key, schema, value, help_text)
            field.editor.changed.connect(
                lambda value, k=key, s=schema: self.edited.emit(k, value, is_default(s, value))
            )
        self.setLayout(make_column(*self.fields.values(), spacing=12))

    def hide_fields(self, keys: Collection[str]) -> None:
        """Hide the fields of `keys`, except the one being edited, and show all others."""
        focused = self.window().focusWidget()
        for key, field in self.fields.items():
            field.setHidden(key in keys and not (focused and field.isAncestorOf(focused)))

    def show_errors(self, errors: Sequence[ValidationIssue]) -> list[ValidationIssue]:
        errors_by_key = [
            (normalize_key(str(error.key_path[0])) if error.key_path else "", error)
            for error in errors
        ]
        for key, field in self.fields.items():
            field.show_errors(
                [
                    ValidationIssue(error.key_path[1:], error.message)
                    for error_key, error in errors_by_key
                    if error_key == key
                ]
            )
        return [error for key, error in errors_by_key if key not in self.fields]


def list_keys(object_schema: Schema, data: Any) -> list[str]:
    """Return the schema's keys, followed by any unknown keys in `data`."""
    return [key for key in {**object_schema["properties"], **normalize_keys(data)} if key != "kind"]


class GroupEditor(Editor):
    """Edits an object: inline if it has a few short keys, otherwise as a nested form."""

    help_position = "above"

    def __init__(self, name: str, schema: Schema, value: Any) -> None:
        super().__init__()
        self._schema = schema
        self._value = (
            value if isinstance(value, dict) else to_document_value(schema.get("default", {}))
        )
        self._form: Form | None = None
        keys = {key: resolve_schema(key_schema) for key, key_schema in schema["properties"].items()}
        path_count = sum(key_schema.get("format") == "path" for key_schema in keys.values())
        has_menu = any("enum" in key_schema for key_schema in keys.values())
        if len(keys) <= _MAX_INLINE_KEYS and path_count <= 1 and not has_menu:
            self._build_inline_layout(name, keys)
        else:
            self._form = Form(schema, list_keys(schema, value), self._value)
            self._form.edited.connect(self._set_value)
            self.setLayout(make_column(self._form))
            self.setFocusProxy(next(iter(self._form.fields.values())).editor)
            self._hide_inapplicable_fields()

    def show_errors(self, errors: Sequence[ValidationIssue]) -> Sequence[ValidationIssue]:
        return self._form.show_errors(errors) if self._form else errors

    def _build_inline_layout(self, name: str, keys: dict[str, Schema]) -> None:
        layout = make_row(spacing=6)
        all_text = all(key_schema.get("type") == "string" for key_schema in keys.values())
        for key, schema in keys.items():
            editor = create_editor(f"{name}, {key}", schema, get_nested_value(self._value, (key,)))
            editor.setToolTip(
                escape_tooltip(format_form_text(get_description(schema)) or format_key(key))
            )
            editor.changed.connect(lambda value, key=key: self._set_value(key, value, False))
            if all_text and isinstance(editor, editors.TextEditor):
                editor.line_edit.setPlaceholderText(format_key(key))
                layout.addWidget(editor, 3 if key in self._schema.get("required", ()) else 1)
            else:
                layout.addLayout(
                    make_column(ElidedLabel(format_label(key), "small"), editor, spacing=1), 1
                )
            self.setFocusProxy(self.focusProxy() or editor)
        self.setLayout(layout)

    def _set_value(self, key: str, value: Any, matches_default: bool) -> None:
        self._value = replace_nested_value(self._value, (key,), None if matches_default else value)
        self._hide_inapplicable_fields()
        self.changed.emit(to_shorthand(self._schema, self._value) or None)

    def _hide_inapplicable_fields(self) -> None:
        if self._form:
            self._form.hide_fields(find_inapplicable_keys(self._schema, self._value, StudyFacts()))


class VariantEditor(Editor):
    """Edits a tagged union, such as a processor: its `kind` and the keys of that kind."""

    help_position = "above"

    def __init__(self, name: str, schema: Schema, value: Any) -> None:
        super().__init__()
        self._name, self._variants = name, get_variants(schema)
        kind = get_nested_value(value, ("kind",))
        # A value is restored if its kind is selected again.
        self._values_by_kind = {normalize_key(str(kind)): value}
        self._schema = schema
        # A default of None adds a menu entry that unsets the value.
        menu_schema = {"enum": list(self._variants), "default": schema.get("default", "")}
        menu = editors.ChoiceEditor(name, menu_schema | {"unset_label": "None"}, kind)
        menu.changed.connect(self._on_kind_selected)
        self._description = Label("", "muted")
        self._group: Editor = Editor()
        self._layout = make_column(menu, self._description, self._group)
        self.setLayout(self._layout)
        self.setFocusProxy(menu)
        self._description.hide()
        self._show_variant(normalize_key(str(kind)))

    def show_errors(self, errors: Sequence[ValidationIssue]) -> Sequence[ValidationIssue]:
        # A series is edited as a list, even if it is written with a `processors` key.
        return self._group.show_errors(
            [
                ValidationIssue(error.key_path[1:], error.message)
                if error.key_path[:1] == ("processors",)
                else error
                for error in errors
            ]
        )

    def _on_kind_selected(self, kind: str | None) -> None:
        self._show_variant(kind or "")
        self.changed.emit(kind and self._values_by_kind[kind])

    def _show_variant(self, kind: str) -> None:
        schema = self._variants.get(kind)
        value = self._values_by_kind.setdefault(kind, {"kind": kind})
        if schema and kind == "series":
            stages = get_nested_value(value, ("processors",))
            group = create_editor(self._name, schema["properties"]["processors"], stages)
        else:
            group = GroupEditor(self._name, schema, value) if schema else Editor()
        group.changed.connect(
            lambda value: self._values_by_kind.update({kind: expand_shorthand(self._schema, value)})
        )
        group.changed.connect(self.changed)
        self._description.show_text(quote_code_spans(get_description(schema or {})))
        self._group = replace_widget(self._layout, self._group, group)
