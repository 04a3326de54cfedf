"""The designer's editing area: the outline and the page that it selects."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from earmark.analysis.planning.formats import FormatEstimate, compare_formats
from earmark.analysis.wording import format_count
from earmark.errors import EarmarkError
from earmark.study.editor.applicability import StudyFacts
from earmark.study.editor.chain_summary import describe_chain
from earmark.study.editor.draft import Draft, replace_nested_value
from earmark.study.editor.summary import DraftSummary
from earmark.study.issues import ValidationIssue
from earmark.study.yaml.document import KeyPath
from earmark.ui import dialogs
from earmark.ui.designer import formatting
from earmark.ui.designer.audio_import import add_audio, choose_audio_files
from earmark.ui.designer.audio_page import AudioPage
from earmark.ui.designer.chain_diagram import ChainDiagram
from earmark.ui.designer.formats import FormatNotice, apply_format
from earmark.ui.designer.notices import IssueList
from earmark.ui.designer.outline import ROW_HEIGHT, AddStepDialog, Outline, OutlineEntry
from earmark.ui.designer.pages import FormPage, YamlPage, create_step_page, create_study_page
from earmark.ui.widgets import (
    Button,
    Card,
    Label,
    make_column,
    make_row,
    replace_widget,
    wrap_layout,
)

PageId = str | int
"""One of `_FIXED_PAGES`, or a step index."""

_FIXED_PAGES = ("study", "audio", "yaml")
_SIDEBAR_WIDTH = 250
# The best way for a new step, where a key's default keeps the procedure of released studies.
_NEW_STEP_KEYS = {"odd": {"model": {"selector": "embedding"}}}


def get_page_id(key_path: KeyPath) -> PageId:
    if len(key_path) > 1 and key_path[0] == "steps" and isinstance(key_path[1], int):
        return key_path[1]
    return "audio" if key_path[:1] == ("stimuli",) else "study"


class DraftEditor(QWidget):
    changed = Signal()

    def __init__(self, draft: Draft, notices: Sequence[QWidget]) -> None:
        super().__init__()
        self._draft = draft
        self.setProperty("study_directory", str(draft.path.resolve().parent))
        self._summary: DraftSummary | None = None
        self._has_programmes = False  # from the last summary
        self._steps: list[Any] = []  # from the last version that could be parsed
        # Buffered, because rewriting a long study on every keystroke would delay typing.
        self._pending_edit: tuple[KeyPath, Any, bool] | None = None
        self.page_id: PageId = "study"
        self.page = FormPage((), "", "")
        self.fixed_pages, self.steps = Outline("Parts"), Outline("Steps", movable=True)
        self.fixed_pages.setFixedHeight(len(_FIXED_PAGES) * ROW_HEIGHT + 2)
        self.fixed_pages.entry_selected.connect(lambda index: self.open_page(_FIXED_PAGES[index]))
        self.steps.entry_selected.connect(self.open_page)
        self.steps.moved.connect(self.move_step, Qt.ConnectionType.QueuedConnection)
        for keys, action in (("Delete", self.remove_step), ("Ctrl+D", self.duplicate_step)):
            shortcut = QShortcut(QKeySequence(keys), self.steps, action)
            shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
        self.add_button = Button(
            "+ Add a step", lambda: AddStepDialog(self, self.add_step).open(), "quiet"
        )
        self.format_notice = FormatNotice(self.use_format)
        self.chain_diagram = ChainDiagram()
        self.issue_list = IssueList()
        self.issue_list.key_selected.connect(self.focus_key)
        heading = make_row(Label("Steps", "muted"), None, self.add_button)
        heading.setContentsMargins(11, 6, 0, 0)
        sidebar = Card(make_column(self.fixed_pages, heading, self.steps, spacing=4), 6)
        sidebar.setFixedWidth(_SIDEBAR_WIDTH)
        self._main = make_column(*notices, self.page, self.format_notice, self.issue_list)
        self._main.setStretchFactor(self.page, 1)
        self.setLayout(make_row(sidebar, wrap_layout(self._main), spacing=12))
        self.reload_page()

    def open_page(self, page_id: PageId) -> None:
        self.flush_edit()
        self.page.release_resources()
        try:
            page = self._create_page(page_id)
        except EarmarkError:  # forms are unavailable until the YAML can be parsed
            page_id, page = "yaml", self._create_page("yaml")
        old_page, is_same_page = self.page, page_id == self.page_id
        self.page, self.page_id = page, page_id
        page.edited.connect(self._on_value_edited)
        page.body.addWidget(self.chain_diagram)  # before the old page, its parent, is deleted
        replace_widget(self._main, old_page, page).show()
        self._update_views()
        if is_same_page:
            for heading in old_page.section_buttons.keys() & page.section_buttons.keys():
                page.section_buttons[heading].setChecked(
                    old_page.section_buttons[heading].isChecked()
                )
            bar, position = page.verticalScrollBar(), old_page.verticalScrollBar().value()
            once = Qt.ConnectionType.SingleShotConnection
            bar.rangeChanged.connect(lambda: bar.setValue(position), once)

    def reload_page(self, page_id: PageId | None = None) -> None:
        """Reload the page after the draft was changed from outside it."""
        self._read_steps()
        page_id = self.page_id if page_id is None else page_id
        if isinstance(page_id, int):
            page_id = min(page_id, len(self._steps) - 1) if self._steps else "study"
        self._summary = None
        self.open_page(page_id)
        self.changed.emit()

    def flush_edit(self) -> None:
        """Apply the pending edit to the draft. Call this before reading or changing the draft."""
        if self._pending_edit:
            (key_path, value, is_default), self._pending_edit = self._pending_edit, None
            try:
                self._draft.set_value(key_path, value, is_default=is_default)
            except EarmarkError as error:
                self.reload_page()
                dialogs.show_message(self, "The change was not applied", str(error))

    def show_summary(self, summary: DraftSummary) -> None:
        self._summary = summary
        self._has_programmes = any(stimulus.programme for stimulus, _ in summary.audio)
        self.issue_list.show_issues(
            summary.issues, summary.validated_study.notes if summary.validated_study else ()
        )
        self._update_views()

    def focus_key(self, key_path: KeyPath) -> None:
        if not isinstance(self.page, YamlPage):
            self.open_page(get_page_id(key_path))
            self.page.focus_key(key_path)
        elif self._is_parsable:
            self.page.go_to_line(self._draft.document.get_line_number(key_path) or 1)

    def add_step(self, kind: str) -> None:
        index = self.page_id + 1 if isinstance(self.page_id, int) else len(self._steps)
        step = {"kind": kind, **_NEW_STEP_KEYS.get(kind, {})}
        self._modify_steps(index, lambda steps: steps.insert(index, step))

    def duplicate_step(self) -> None:
        self.flush_edit()
        if isinstance(index := self.page_id, int):
            # Step names are unique, so the copy has none.
            copy = replace_nested_value(self._draft.get_value("steps", index), ("name",), None)
            self._modify_steps(index + 1, lambda steps: steps.insert(index + 1, copy))

    def use_format(self, estimate: FormatEstimate) -> None:
        self.flush_edit()
        if self._is_parsable and isinstance(index := self.page_id, int):
            step = apply_format(self._draft.get_value("steps", index), estimate)
            self._replace_data(
                index, replace_nested_value(self._draft.get_value(), ("steps", index), step)
            )

    def remove_step(self) -> None:
        if isinstance(index := self.page_id, int):
            self._modify_steps(index, lambda steps: steps.pop(index))

    def move_step(self, start: int, end: int) -> None:
        self._modify_steps(end, lambda steps: steps.insert(end, steps.pop(start)))

    def add_audio(self, paths: Sequence[Path]) -> None:
        self.flush_edit()
        if not self._is_parsable:
            return
        has_step_stimuli = isinstance(self.page_id, int) and self._draft.get_value(
            "steps", self.page_id, "stimuli"
        )
        owner_path, next_page_id = (
            (("steps", self.page_id), self.page_id) if has_step_stimuli else ((), "audio")
        )
        add_audio(self, self._draft, owner_path, paths, partial(self._replace_data, next_page_id))

    def use_suggested_grid(self) -> None:
        self.flush_edit()
        if self._is_parsable and self._summary and (sources := self._summary.suggested_grid):
            data = replace_nested_value(self._draft.get_value(), ("stimuli",), sources)
            self._replace_data("audio", data)

    @property
    def has_pending_edit(self) -> bool:
        return self._pending_edit is not None

    @property
    def title(self) -> str:
        return " ".join(str(self._get_study_value("title") or "").split())

    @property
    def _is_parsable(self) -> bool:
        try:
            return self._draft.document is not None
        except EarmarkError:
            return False

    def _get_study_value(self, key: str) -> Any:
        return self._draft.get_value(key) if self._is_parsable else None

    def _create_page(self, page_id: PageId) -> FormPage:
        if page_id == "yaml":
            text_page = YamlPage(self._draft.text)
            text_page.text_edited.connect(self._on_yaml_edited)
            return text_page
        data, directory = self._draft.get_value(), self._draft.path.parent
        if isinstance(page_id, int):
            return create_step_page(page_id, data, *self._make_step_buttons(page_id))
        if page_id == "study":
            return create_study_page(data)
        return AudioPage(
            data,
            lambda: choose_audio_files(self, directory, self.add_audio),
            lambda: dialogs.choose_directory(
                self, "Add audio", directory, lambda p: self.add_audio([p])
            ),
        )

    def _make_step_buttons(self, index: int) -> list[Button]:
        up = Button("↑ Earlier", lambda: self.move_step(index, index - 1), "quiet")
        down = Button("↓ Later", lambda: self.move_step(index, index + 1), "quiet")
        up.setEnabled(index > 0)
        down.setEnabled(index < len(self._steps) - 1)
        copy = Button("Duplicate", self.duplicate_step, "quiet")
        return [up, down, copy, Button("Remove", self.remove_step, "quiet")]

    def _modify_steps(self, next_page_id: int, change: Callable[[list[Any]], object]) -> None:
        self.flush_edit()
        if self._is_parsable:
            self._read_steps()
            steps = list(self._steps)
            change(steps)
            self._replace_data(
                next_page_id, replace_nested_value(self._draft.get_value(), ("steps",), steps)
            )
        else:
            self._update_views()

    def _replace_data(self, next_page_id: PageId, data: Any) -> None:
        try:
            self._draft.set_data(data)
        except EarmarkError as error:
            next_page_id = self.page_id
            dialogs.show_message(self, "The change was not applied", str(error))
        self.reload_page(next_page_id)

    def _on_value_edited(self, key_path: KeyPath, value: Any, is_default: bool) -> None:
        if self._pending_edit and self._pending_edit[0] != key_path:
            self.flush_edit()
        self._pending_edit = key_path, value, is_default
        self.changed.emit()

    def _on_yaml_edited(self, text: str) -> None:
        self._draft.edit_text(text)
        self.changed.emit()

    def _read_steps(self) -> None:
        if self._is_parsable:
            steps = self._draft.get_value("steps")
            self._steps = steps if isinstance(steps, list) else []

    def _collect_facts(self) -> StudyFacts:
        return StudyFacts(
            has_groups=bool(self._get_study_value("groups")),
            has_processor=bool(self._get_study_value("processor")),
            has_programmes=self._has_programmes,
            has_mushra="mushra" in map(formatting.get_step_kind, self._steps),
        )

    def _update_views(self) -> None:
        self._read_steps()
        errors_by_page: dict[PageId, list[ValidationIssue]] = defaultdict(list)
        for error in self._summary.issues if self._summary else ():
            errors_by_page[get_page_id(error.key_path) if self._is_parsable else "yaml"].append(
                error
            )
        self._update_outline(errors_by_page)
        self._update_page(errors_by_page[self.page_id])

    def _update_outline(self, errors_by_page: Mapping[PageId, Sequence[ValidationIssue]]) -> None:
        self.add_button.setEnabled(self._is_parsable)
        summary, current = self._summary, self.page_id
        estimates = dict(enumerate(summary.step_estimates if summary else ()))

        def make_entry(page_id: PageId, title: str, detail: str) -> OutlineEntry:
            count = len(errors_by_page.get(page_id, ()))
            return OutlineEntry(
                title, format_count(count, "error") if count else detail, bool(count)
            )

        paths = {stimulus.path for stimulus, _ in summary.audio} if summary else ()
        files = format_count(len(paths), "file") if paths else "Files and their levels"
        parts = [
            make_entry("study", "Study", "Title, language, level"),
            make_entry("audio", "Audio", files),
            make_entry("yaml", "YAML", self._draft.path.name),
        ]
        steps = [
            make_entry(
                index,
                formatting.format_step_title(index, step),
                formatting.format_step_detail(step, estimates.get(index)),
            )
            for index, step in enumerate(self._steps)
        ]
        self.fixed_pages.show_entries(
            parts, None if isinstance(current, int) else _FIXED_PAGES.index(current)
        )
        self.steps.show_entries(steps, current if isinstance(current, int) else None)

    def _update_page(self, errors: Sequence[ValidationIssue]) -> None:
        summary, current = self._summary, self.page_id
        comparison, chain_stages = None, []
        validated = summary.validated_study if summary else None
        # After an edit to the YAML, the summary may be of a study with fewer steps.
        if validated and isinstance(current, int) and current < len(validated.step_resources):
            step, resources = validated.study.steps[current], validated.step_resources[current]
            comparison = compare_formats(step, resources)
            chain_stages = describe_chain(validated, current)
        self.chain_diagram.show_stages(chain_stages)
        self.format_notice.show_comparison(comparison)
        self.page.set_facts(self._collect_facts())
        self.page.show_errors(errors)
        if summary and isinstance(self.page, AudioPage):
            self.page.show_audio(summary.audio)
