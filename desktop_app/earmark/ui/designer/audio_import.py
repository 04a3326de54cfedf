"""Adds dropped or selected audio files to a draft."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QFileDialog, QWidget

from earmark.sound.files import AUDIO_SUFFIXES, SUPPORTED_FORMATS_TEXT
from earmark.storage.name_matching import format_relative_path
from earmark.study.editor.draft import Draft, get_nested_value, replace_nested_value
from earmark.study.json_schema import (
    expand_shorthand,
    get_study_schema,
    resolve_schema,
    to_shorthand,
)
from earmark.study.steps import get_step_class, list_step_kinds
from earmark.study.steps.base.reference import REFERENCE, ReferenceStep
from earmark.study.templates.grids import find_comparison_grid, find_grid
from earmark.study.yaml.document import KeyPath
from earmark.ui import dialogs
from earmark.ui.designer.formatting import get_step_kind
from earmark.ui.jobs import run_job
from earmark.ui.library.preview_player import AUDIO_FILTER


def choose_audio_files(
    parent: QWidget, start_directory: Path, callback: Callable[[list[Path]], object]
) -> None:
    dialog = QFileDialog(parent, "Add audio", str(start_directory), AUDIO_FILTER)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
    dialog.filesSelected.connect(lambda names: callback([Path(name) for name in names]))
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()


def add_audio(
    parent: QWidget,
    draft: Draft,
    owner_path: KeyPath,
    paths: Sequence[Path],
    callback: Callable[[Any], object],
) -> None:
    """Add `paths` to the stimuli of the study or step at `owner_path`; call back with the data."""
    paths = [
        source for source in paths if source.is_dir() or source.suffix.lower() in AUDIO_SUFFIXES
    ]
    if not paths:
        dialogs.show_message(
            parent, "Unsupported audio format", f"Use folders, or {SUPPORTED_FORMATS_TEXT} files."
        )
        return
    schema = resolve_schema(get_study_schema()["properties"]["stimuli"])
    relative_paths = [format_relative_path(source.resolve(), draft.path.parent) for source in paths]
    existing_sources = expand_shorthand(schema, draft.get_value(*owner_path, "stimuli")) or []

    def ask_append_or_replace(grid: tuple[Any, str] | None) -> None:
        new_sources = expand_shorthand(schema, grid[0]) if grid else relative_paths

        def apply_sources(kept: list[Any]) -> None:
            # Stimuli with and without conditions cannot be mixed.
            added = relative_paths if kept and not needs_grid else new_sources
            sources = [*kept, *(source for source in added if source not in kept)]
            data = replace_nested_value(
                draft.get_value(), (*owner_path, "stimuli"), to_shorthand(schema, sources)
            )
            if not (kept or owner_path):
                data = replace_nested_value(data, ("exclude_conditions",), None)
            for key_path in _find_reference_keys(draft, owner_path):
                if grid and not kept and grid[1] != (get_nested_value(data, key_path) or REFERENCE):
                    data = replace_nested_value(data, key_path, grid[1])
            callback(data)

        if not existing_sources:
            apply_sources([])
            return
        dialogs.ask_choice(
            parent,
            f"{'This step' if owner_path else 'The study'} already has audio",
            "Add the new audio to it, or replace it? No file is moved or deleted.",
            {
                "Add to it": lambda: apply_sources(existing_sources),
                "Replace it": lambda: apply_sources([]),
            },
        )

    needs_grid = _find_reference_keys(draft, owner_path) or "{condition}" in str(existing_sources)
    search = find_grid if needs_grid else find_comparison_grid
    if len(paths) == 1 and paths[0].is_dir():
        run_job(
            parent,
            "Scanning the audio",
            lambda _: search(paths[0], relative_paths[0]),
            ask_append_or_replace,
        )
    else:
        ask_append_or_replace(None)


def _find_reference_keys(draft: Draft, owner_path: KeyPath) -> list[KeyPath]:
    """Return the key path of `reference` in each step that uses the stimuli at `owner_path`."""
    steps = draft.get_value("steps")
    return [
        ("steps", index, "reference")
        for index, step in enumerate(steps if isinstance(steps, list) else ())
        if owner_path == (("steps", index) if get_nested_value(step, ("stimuli",)) else ())
        and get_step_kind(step) in list_step_kinds()
        and issubclass(get_step_class(get_step_kind(step)), ReferenceStep)
    ]
