"""The designer's pages: the study's keys, a step's keys, and the YAML source."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QFontDatabase, QResizeEvent, QTextCursor
from PySide6.QtWidgets import QLayout, QPlainTextEdit, QScrollArea, QWidget

from earmark.study.editor.applicability import StudyFacts, find_inapplicable_keys
from earmark.study.editor.draft import get_nested_value, replace_nested_value
from earmark.study.issues import ValidationIssue
from earmark.study.json_schema import Schema, get_description, get_step_schema, get_study_schema
from earmark.study.schema.chain import ConditionsMixin
from earmark.study.steps import get_step_class, list_step_kinds
from earmark.study.steps.base.reference import ReferenceStep
from earmark.study.steps.base.step import ListeningStep, Step
from earmark.study.yaml.document import KeyPath, normalize_key, normalize_keys
from earmark.ui.designer.editors import get_raw_text
from earmark.ui.designer.form import Form, list_keys
from earmark.ui.designer.formatting import (
    format_error,
    format_label,
    format_step_kind,
    get_step_kind,
    list_texts,
)
from earmark.ui.widgets import (
    Button,
    Card,
    Label,
    make_column,
    make_row,
    quote_code_spans,
    wrap_layout,
)

_MAX_WIDTH, _MARGIN = 1000, 16
_PRIMARY_STUDY_KEYS = ("title", "description", "groups", "language", "loudness", "level")
_PRIMARY_STEP_KEYS = (
    "heading",
    "text",
    "questions",
    "ask",
    "processor",
    "answer",
    "trials",
    "rounds",
    "programmes_per_subject",
    "training",
)
_CHAIN_KEYS = ("processor", "conditions", "background")
_STUDY_KEY_GROUPS = {
    "Playback chain": ("level_db_spl", *_CHAIN_KEYS, "headphone_filter", "routing"),
    "Booth controls": ("subject_undo", "subject_pause", "keys"),
    "Breaks": ("break_every_trials", "break_every_minutes", "break_minutes"),
}
_KEY_GROUPS = {
    "Order, visits and groups": tuple(Step.model_fields),
    "Audio": ("stimuli", "loudness", "stimuli_per_subject"),
    "Playback chain": _CHAIN_KEYS,
    "Playback": tuple(ListeningStep.model_fields),
}
_YAML_DESCRIPTION = "The file as it will be saved. Editing a form changes only the affected lines."


class FormPage(QScrollArea):
    """Edits the mapping at `key_path`. The first group of keys is expanded, the rest collapsed."""

    edited = Signal(object, object, bool)  # key path, value, whether the value is the default

    def __init__(self, key_path: KeyPath, title: str, description: str, *buttons: QWidget) -> None:
        super().__init__(widgetResizable=True)
        self.key_path = key_path
        self.forms: list[Form] = []
        self.section_buttons: dict[str, Button] = {}
        self._section_button_by_key: dict[str, Button] = {}
        self._key_lists: dict[Form, Label] = {}  # the summary beside each section's heading
        self._schema: Schema = {"properties": {}}
        self._data: Any = None
        self._facts = StudyFacts()
        self.error_label = Label("", "error")
        self.error_label.hide()
        top = make_row(Label(title, "title", wrap=False), None, *buttons, spacing=2)
        self.body = make_column(
            make_column(top, Label(description, "muted"), spacing=2), self.error_label, spacing=12
        )
        self.body.setContentsMargins(8, 2, _MARGIN, 0)
        self.setWidget(wrap_layout(self.body))

    def resizeEvent(self, event: QResizeEvent) -> None:
        # With setMaximumWidth, Qt would compute wrapped text's height for the full width.
        self.body.setContentsMargins(8, 2, max(_MARGIN, self.width() - _MAX_WIDTH), 0)
        super().resizeEvent(event)

    def add_forms(self, schema: Schema, groups: Mapping[str, Sequence[str]], data: Any) -> None:
        self._schema, self._data = schema, data
        for heading, keys in groups.items():
            if keys:
                form = Form(schema, keys, data)
                form.edited.connect(self._on_edited)
                self.forms.append(form)
                card = Card(make_column(form), 16)
                self.body.addLayout(
                    self._make_section(heading, form, card) if heading else make_column(card)
                )

    def set_facts(self, facts: StudyFacts) -> None:
        self._facts = facts
        self._hide_inapplicable_fields()

    def show_errors(self, errors: Sequence[ValidationIssue]) -> None:
        depth = len(self.key_path)
        remaining = [ValidationIssue(error.key_path[depth:], error.message) for error in errors]
        for error in remaining:
            self._expand_section(error.key_path)
        for form in self.forms:
            remaining = form.show_errors(remaining)
        self.error_label.show_text("\n".join(map(format_error, remaining)))

    def release_resources(self) -> None:
        """Release anything that the page holds, such as an audio device."""

    def focus_key(self, key_path: KeyPath) -> None:
        key = self._expand_section(key_path[len(self.key_path) :])
        for form in self.forms:
            if field := form.fields.get(key):
                field.editor.setFocus()
                self.ensureWidgetVisible(field)

    def _expand_section(self, key_path: KeyPath) -> str:
        key = normalize_key(str(key_path[0])) if key_path else ""
        if key in self._section_button_by_key:
            self._section_button_by_key[key].setChecked(True)
        return key

    def _make_section(self, heading: str, form: Form, card: Card) -> QLayout:
        button = Button(f"▸  {heading}", role="quiet")
        button.setAccessibleName(heading)
        button.setCheckable(True)
        self._key_lists[form] = key_list = Label("", "small")

        def set_expanded(expanded: bool) -> None:
            button.setText(f"{'▾' if expanded else '▸'}  {heading}")
            card.setVisible(expanded)

        def reveal_card() -> None:
            if card.isVisible():
                self.ensureWidgetVisible(card, 0, 0)
                self.ensureWidgetVisible(button, 0, 0)

        card.hide()
        button.toggled.connect(set_expanded)
        # The card has its size only after the next layout pass.
        button.clicked.connect(lambda: QTimer.singleShot(50, card, reveal_card))
        self.section_buttons[heading] = button
        self._section_button_by_key |= dict.fromkeys(form.fields, button)
        top = make_row(button, key_list)
        top.setStretch(1, 1)
        return make_column(top, card, spacing=6)

    def _hide_inapplicable_fields(self) -> None:
        hidden_keys = find_inapplicable_keys(self._schema, self._data, self._facts)
        for form in self.forms:
            form.hide_fields(hidden_keys)
        for form, key_list in self._key_lists.items():
            labels = (format_label(key) for key in form.fields if key not in hidden_keys)
            key_list.setText(", ".join(label.partition(" (")[0] for label in labels))

    def _on_edited(self, key: str, value: Any, is_default: bool) -> None:
        self._data = replace_nested_value(self._data, (key,), None if is_default else value)
        self._hide_inapplicable_fields()
        self.edited.emit((*self.key_path, key), value, is_default)


def create_study_page(data: Any) -> FormPage:
    schema = get_study_schema()
    page = FormPage((), "Study", "Settings that apply to all steps.")
    keys = [key for key in list_keys(schema, data) if key not in ("stimuli", "steps")]
    primary_keys = [
        key for key in dict.fromkeys((*_PRIMARY_STUDY_KEYS, *normalize_keys(data))) if key in keys
    ]
    groups: dict[str, list[str]] = {name: [] for name in ("", *_STUDY_KEY_GROUPS, "More")}
    for key in dict.fromkeys((*primary_keys, *keys)):
        names = (name for name, group in _STUDY_KEY_GROUPS.items() if key in group)
        # The audio page edits `exclude_conditions` too.
        is_primary = key in primary_keys and key != "exclude_conditions"
        groups[next(names, "" if is_primary else "More")].append(key)
    page.add_forms(schema, groups, data)
    for heading, group in _STUDY_KEY_GROUPS.items():
        page.section_buttons[heading].setChecked(not normalize_keys(data).keys().isdisjoint(group))
    page.body.addStretch(1)
    return page


def create_step_page(index: int, study_data: Any, *buttons: QWidget) -> FormPage:
    data = get_nested_value(study_data, ("steps", index))
    kind = get_step_kind(data)
    schema = get_step_schema(kind) if kind in list_step_kinds() else {}
    title = f"{index + 1}. {format_step_kind(kind)}"
    page = FormPage(("steps", index), title, quote_code_spans(get_description(schema)), *buttons)
    if schema:
        # Offer the study's groups, and any unknown one that the step names, as check boxes.
        owners = (get_nested_value(owner, ("groups",)) for owner in (study_data, data))
        if group_names := [name for owner in owners for name in list_texts(owner)]:
            choices = {"items": {"enum": group_names}, "verbatim": True}
            field = {"groups": schema["properties"]["groups"] | choices}
            schema = schema | {"properties": schema["properties"] | field}
        page.add_forms(schema, _group_step_keys(kind, schema, data), data)
    page.body.addStretch(1)
    return page


def _group_step_keys(kind: str, schema: Schema, data: Any) -> dict[str, list[str]]:
    """Group a step's keys. Common, kind-specific and explicitly set keys come first."""
    keys = list_keys(schema, data)
    base_keys = {key for group in _KEY_GROUPS.values() for key in group} - {"conditions"}
    kind_keys = [key for key in get_step_class(kind).__annotations__ if key not in base_keys]
    reference_keys = ["reference"] if issubclass(get_step_class(kind), ReferenceStep) else []
    # A step that varies its processor by trial shows it first; for the others it is optional.
    is_optional = issubclass(get_step_class(kind), ConditionsMixin)
    candidates = (
        *(key for key in _PRIMARY_STEP_KEYS if not (key == "processor" and is_optional)),
        *reference_keys,
        *schema.get("required", ()),
        *kind_keys,
        *normalize_keys(data),
    )
    primary_keys = [key for key in dict.fromkeys(candidates) if key in keys]
    groups: dict[str, list[str]] = {"": primary_keys}
    groups |= {name: [] for name in ("More", *reversed(_KEY_GROUPS))}
    for key in keys:
        if key not in primary_keys:
            group_names = (name for name, group in _KEY_GROUPS.items() if key in group)
            groups[next(group_names, "More")].append(key)
    return groups


class YamlPage(FormPage):
    text_edited = Signal(str)

    def __init__(self, text: str) -> None:
        super().__init__((), "YAML", _YAML_DESCRIPTION)
        self.text = QPlainTextEdit(text, tabChangesFocus=True)
        self.text.setAccessibleName("The study's YAML")
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.text.textChanged.connect(lambda: self.text_edited.emit(get_raw_text(self.text)))
        self.body.addWidget(self.text, 1)

    def go_to_line(self, line: int) -> None:
        self.text.setTextCursor(QTextCursor(self.text.document().findBlockByNumber(line - 1)))
        self.text.setFocus()
