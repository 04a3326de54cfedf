"""A study being edited. The YAML text is the only state: forms read from it and patch it."""

import json
import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError
from earmark.storage.directories import get_settings_directory
from earmark.storage.files import write_atomically
from earmark.study.validation.loading import get_study_file
from earmark.study.yaml.document import (
    Document,
    KeyPath,
    normalize_key,
    parse_document,
    read_yaml_text,
)
from earmark.study.yaml.patcher import patch_yaml

_TEXT_EDIT = ("",)  # the key path recorded for direct edits of the text


def get_nested_value(data: Any, key_path: KeyPath) -> Any:
    for part in key_path:
        if isinstance(part, int):
            data = data[part] if isinstance(data, list) and part < len(data) else None
        else:
            data = data.get(_find_raw_key(data, part)) if isinstance(data, dict) else None
    return data


def replace_nested_value(data: Any, key_path: KeyPath, value: Any) -> Any:
    """Return a copy of `data` with `value` at `key_path`, sharing all unchanged parts.

    A `value` of None deletes the entry.
    """
    if not key_path:
        return value
    part = key_path[0]
    child = replace_nested_value(get_nested_value(data, (part,)), key_path[1:], value)
    if isinstance(part, int):
        return [*data[:part], *([] if child is None else [child]), *data[part + 1 :]]
    mapping = dict(data) if isinstance(data, dict) else {}
    key = _find_raw_key(mapping, part)
    if child is None:
        mapping.pop(key, None)
        return mapping
    is_new, mapping[key] = key not in mapping, child
    if is_new and (steps_key := _find_raw_key(mapping, "steps")) in mapping:
        mapping[steps_key] = mapping.pop(steps_key)  # keep `steps` last in the file
    return mapping


def _find_raw_key(mapping: dict[str, Any], key: str) -> str:
    return next(
        (raw_key for raw_key in mapping if normalize_key(raw_key) == normalize_key(key)), key
    )


class Draft:
    """A study's text with undo history. Consecutive edits of one key path are one undo step."""

    def __init__(self, path: Path) -> None:
        self.path = get_study_file(path).resolve()
        self.saved_text = self.text = read_yaml_text(self.path)
        self._redo_stack: list[str] = []
        self._undo_stack: list[str] = []
        self._last_key_path: KeyPath | None = None
        self._document_cache: dict[str, Document] = {}
        self.was_recovered = False
        name = sha256(bytes(self.path)).hexdigest()
        self._recovery_path = get_settings_directory() / "unsaved" / f"{name}.json"
        with suppress(OSError, ValueError):
            saved, text = json.loads(self._recovery_path.read_bytes())
            if text != self.text:
                self.replace_text(text)
                self.saved_text, self.was_recovered = saved, True  # detects later changes on disk

    @property
    def document(self) -> Document:
        """The parsed text. Raises `EarmarkError` if it is invalid YAML or not a mapping."""
        return self._parse_text(self.text)

    @property
    def is_modified(self) -> bool:
        return self.text != self.saved_text

    @property
    def can_undo(self) -> bool:
        return bool(self._undo_stack)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo_stack)

    def get_value(self, *key_path: str | int) -> Any:
        return get_nested_value(self.document.data, key_path)

    def set_value(self, key_path: KeyPath, value: Any, *, is_default: bool = False) -> None:
        """Set `value` at `key_path`. A default is omitted, unless that would delete a comment."""
        # Start before this undo step, so a briefly emptied field keeps its line and comment.
        text = self._undo_stack[-1] if key_path == self._last_key_path else self.text
        document = self._parse_text(text)
        line = document.line_numbers.get(key_path)
        if is_default and not (line and " #" in text.splitlines()[line - 1]):
            value = None
        self._apply_data(text, replace_nested_value(document.data, key_path, value), key_path)

    def set_data(self, data: Any) -> None:
        """Replace all data in one undo step. Steps from `get_value` keep their comments."""
        self._apply_data(self.text, data, None)

    def edit_text(self, text: str) -> None:
        self._push_text(text, _TEXT_EDIT)

    def replace_text(self, text: str) -> None:
        self._push_text(text, None)

    def undo(self) -> None:
        self._move_history(self._undo_stack, self._redo_stack)

    def redo(self) -> None:
        self._move_history(self._redo_stack, self._undo_stack)

    def read_external_change(self) -> str | None:
        """Return the file's text if another program has changed it, otherwise None."""
        text = read_yaml_text(self.path) if self.path.exists() else self.saved_text
        return None if text == self.saved_text else text

    def accept_external_change(self, text: str) -> None:
        self.replace_text(text)
        self.saved_text = text

    def save(self) -> Path | None:
        """Write the file. If it changed on disk, back up that version and return its path."""
        if self.path.exists() and not os.access(self.path, os.W_OK):
            raise EarmarkError(f"{self.path} is read-only. Allow writing to it, and save again.")
        disk_bytes = self.path.read_bytes() if self.path.exists() else b""
        backup_path = None
        if self.read_external_change() not in (None, self.text):
            digest = sha256(disk_bytes).hexdigest()[:6]
            backup_path = self.path.with_stem(f"{self.path.stem} (other version {digest})")
            write_atomically(backup_path, disk_bytes)
        newline = "\r\n" if b"\r" in disk_bytes else "\n"
        write_atomically(self.path, self.text.replace("\n", newline).encode())
        self.saved_text, self._last_key_path = self.text, None
        self.update_recovery_file()
        return backup_path

    def update_recovery_file(self) -> None:
        """Write unsaved changes to the file from which the next `Draft` recovers after a crash."""
        if self.is_modified:
            write_atomically(self._recovery_path, json.dumps([self.saved_text, self.text]).encode())
        else:
            self._recovery_path.unlink(missing_ok=True)

    def _parse_text(self, text: str) -> Document:
        document = self._document_cache.get(text) or parse_document(text, self.path)
        if not isinstance(document.data, dict | None):
            raise EarmarkError(f"{self.path}: this is not a study file. Start it with 'title:'.")
        self._cache_document(text, document)
        return document

    def _cache_document(self, text: str, document: Document) -> None:
        needed = (self.text, *self._undo_stack[-1:])
        self._document_cache = {
            key: self._document_cache[key] for key in needed if key in self._document_cache
        }
        self._document_cache[text] = document

    def _apply_data(self, text: str, data: Any, key_path: KeyPath | None) -> None:
        text, document = patch_yaml(text, self._parse_text(text), data)
        self._push_text(text, key_path)
        self._cache_document(text, document)

    def _push_text(self, text: str, key_path: KeyPath | None) -> None:
        if text == self.text:
            return
        if key_path is None or key_path != self._last_key_path:
            self._undo_stack.append(self.text)
        self.text, self._last_key_path, self._redo_stack = text, key_path, []

    def _move_history(self, source: list[str], target: list[str]) -> None:
        if source:
            target.append(self.text)
            self.text, self._last_key_path = source.pop(), None
