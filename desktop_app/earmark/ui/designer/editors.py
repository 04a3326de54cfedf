"""Editors for scalar values. Values stay text, as typed; study validation reports any errors."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, get_args

from pydantic import TypeAdapter, ValidationError
from PySide6.QtCore import QLocale, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QPlainTextEdit, QWidget

from earmark.storage.name_matching import format_relative_path, resolve_path
from earmark.study.issues import ValidationIssue
from earmark.study.json_schema import Schema, to_document_value
from earmark.study.phrases import Language
from earmark.study.yaml.document import normalize_key
from earmark.ui import dialogs
from earmark.ui.designer.formatting import format_key
from earmark.ui.widgets import Button, LayoutItem, make_row

_NUMBER_WIDTH, _MENU_WIDTH, _MULTILINE_HEIGHT = 110, 220, 210
_BOOL_ADAPTER = TypeAdapter(bool)


class Editor(QWidget):
    """Edits one key, given its schema and value. `changed` emits the value, or None if unset."""

    changed = Signal(object)
    error_shown = Signal()  # emitted by a list entry that has a validation error
    help_position: ClassVar[Literal["above", "beside", "below"]] = "below"

    def show_errors(self, errors: Sequence[ValidationIssue]) -> Sequence[ValidationIssue]:
        """Show the errors that belong to nested fields, and return the remaining ones."""
        return errors

    def set_control(self, name: str, control: QWidget, *others: LayoutItem) -> None:
        control.setAccessibleName(name)
        self.setFocusProxy(control)
        self.setLayout(make_row(control, *others))


class ComboBox(QComboBox):
    def __init__(self) -> None:
        super().__init__(placeholderText="Choose")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the page must not change the value


def _get_value_or_default(schema: Schema, value: Any) -> Any:
    return to_document_value(schema.get("default")) if value is None else value


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


class TextEditor(Editor):
    def __init__(self, name: str, schema: Schema, value: Any, *buttons: Button) -> None:
        super().__init__()
        default = _as_text(to_document_value(schema.get("default")))
        self.line_edit = QLineEdit(
            _as_text(_get_value_or_default(schema, value)), placeholderText=default
        )
        self.line_edit.setCursorPosition(0)
        self.line_edit.textEdited.connect(
            lambda text: self.changed.emit(self.parse_text(text) or None)
        )
        self.set_control(name, self.line_edit, *buttons)

    def parse_text(self, text: str) -> Any:
        return text.strip()


class PathEditor(TextEditor):
    """Edits the path of a file, relative to the `study_directory` property of an ancestor."""

    def __init__(self, name: str, schema: Schema, value: Any) -> None:
        self.choose_button = Button("Choose…", self._choose_file)
        self.choose_button.setAccessibleName(f"Choose {name}")
        super().__init__(name, schema, value, self.choose_button)

    def parse_text(self, text: str) -> Any:
        return text.strip().strip('"')  # Windows's "Copy as path" adds quotes

    def _choose_file(self) -> None:
        ancestor: QWidget | None = self
        while ancestor and not ancestor.property("study_directory"):
            ancestor = ancestor.parentWidget()
        directory = Path(ancestor.property("study_directory") if ancestor else "")

        def set_path(path: Path) -> None:
            self.line_edit.setText(format_relative_path(path.resolve(), directory))
            self.changed.emit(self.line_edit.text())

        current_path = resolve_path(directory, self.parse_text(self.line_edit.text()))
        start_directory = current_path.parent if current_path.is_file() else directory
        dialogs.choose_file(self, self.line_edit.accessibleName(), start_directory, "", set_path)


class NumberEditor(TextEditor):
    help_position = "beside"

    def __init__(self, name: str, schema: Schema, value: Any) -> None:
        super().__init__(name, schema, value)
        self.setMaximumWidth(_NUMBER_WIDTH)


class NumberListEditor(TextEditor):
    def __init__(self, name: str, schema: Schema, value: Any) -> None:
        values = _get_value_or_default(schema, value)
        super().__init__(name, {}, ", ".join(map(_as_text, values)) if values else None)
        self.line_edit.setPlaceholderText(", ".join(to_document_value(schema.get("default")) or []))
        self._is_integer = schema["items"]["type"] == "integer"

    def parse_text(self, text: str) -> Any:
        # The comma in `0,5` may be a decimal comma: leave it unsplit, so validation reports it.
        return list(filter(None, re.split(r"[\s;,]" if self._is_integer else r",?\s|;|,$", text)))


def get_raw_text(box: QPlainTextEdit) -> str:
    # `toPlainText` would convert no-break spaces to ordinary spaces.
    return box.document().toRawText().replace("\u2029", "\n").replace("\u2028", "\n")


class MultilineEditor(Editor):
    def __init__(self, name: str, schema: Schema, value: Any) -> None:
        super().__init__()
        self.text = QPlainTextEdit(_as_text(value), tabChangesFocus=True)
        self.text.setFixedHeight(_MULTILINE_HEIGHT)
        self.text.textChanged.connect(lambda: self.changed.emit(get_raw_text(self.text) or None))
        self.set_control(name, self.text)


def _format_boolean(value: Any) -> str | None:
    try:
        return str(_BOOL_ADAPTER.validate_python(value)).lower()
    except ValidationError:
        return None


class BooleanEditor(Editor):
    help_position = "beside"

    def __init__(self, name: str, schema: Schema, value: Any) -> None:
        super().__init__()
        self.check_box = QCheckBox()
        self.check_box.setChecked(_format_boolean(_get_value_or_default(schema, value)) == "true")
        self.check_box.toggled.connect(lambda on: self.changed.emit(_format_boolean(on)))
        self.set_control(name, self.check_box)
        self.setFixedSize(self.check_box.sizeHint().width(), ComboBox().sizeHint().height())


def _get_language_name(code: str) -> str:
    return QLocale.languageToString(QLocale(code).language())


class ChoiceEditor(Editor):
    """Edits an enum, or an optional boolean whose unset state differs from both values."""

    def __init__(self, name: str, schema: Schema, value: Any) -> None:
        super().__init__()
        labels: dict[str | None, str] = {}
        if schema.get("default", "") is None:
            labels[None] = schema.get("unset_label", "Default")
        if "enum" in schema:
            is_language = schema["enum"] == list(get_args(Language))
            labels |= {
                option: _get_language_name(option) if is_language else format_key(option)
                for option in schema["enum"]
            }
        else:
            labels |= {"true": "Yes", "false": "No"}
            value = _format_boolean(value)
        text = _as_text(_get_value_or_default(schema, value))
        selected = normalize_key(text) or None
        if selected:
            labels.setdefault(selected, text)  # keep an invalid value; its error is shown below
        self.menu = ComboBox()
        self.menu.addItems(list(labels.values()))
        self.menu.setCurrentIndex(list(labels).index(selected) if selected in labels else -1)
        self.menu.currentIndexChanged.connect(lambda index: self.changed.emit(list(labels)[index]))
        self.set_control(name, self.menu)
        self.setMaximumWidth(_MENU_WIDTH)


class MultiChoiceEditor(Editor):
    def __init__(self, name: str, schema: Schema, value: Any) -> None:
        super().__init__()
        # The options are the schema's own words, unless the user's text is marked as `verbatim`.
        self._boxes = {
            option: QCheckBox(
                option.replace("&", "&&") if schema.get("verbatim") else format_key(option)
            )
            for option in schema["items"]["enum"]
        }
        for option, box in self._boxes.items():
            box.setChecked(option in (_get_value_or_default(schema, value) or ()))
            box.setMinimumHeight(ComboBox().sizeHint().height())
            box.toggled.connect(self._emit_value)
        self.set_control(name, *self._boxes.values(), None)

    def _emit_value(self) -> None:
        self.changed.emit([option for option, box in self._boxes.items() if box.isChecked()])


class UnknownKeyEditor(Editor):
    """Offers to remove a key that is not in the schema."""

    def __init__(self, name: str, schema: Schema, value: Any) -> None:
        super().__init__()
        button = Button("Remove this key", lambda: self.changed.emit(None))
        self.changed.connect(lambda: button.setEnabled(False))
        self.set_control(f"Remove {name}", button, None)
