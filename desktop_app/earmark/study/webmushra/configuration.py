"""Parses a configuration as leniently as webMUSHRA does, and reports its unused keys."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError
from earmark.study.yaml.document import Document, parse_document, read_yaml_text
from earmark.study.yaml.nodes import is_null

_KEY_LINE = re.compile(r"""([ -]*+)([^\s:#'"{\[][^:]*+):(?:[ \t]+(.*))?""")
_COMMENT = re.compile(r"(?:^|\s)#.*")
_MULTILINE_KEYS = ("content", "popupcontent")  # their values may span several lines
_FALSE_VALUES = ("false", "no", "off", "0", "")


def read_configuration(path: Path) -> Document:
    """Parse valid YAML as it is, and anything else as leniently as webMUSHRA does."""
    text = read_yaml_text(path)
    with suppress(EarmarkError):
        return parse_document(text, path)
    return parse_document(to_strict_yaml(text), path)


def iter_strings(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif data:
        for child in data.values() if isinstance(data, dict) else data:
            yield from iter_strings(child)


def to_strict_yaml(text: str) -> str:
    """Quote plain scalars, which webMUSHRA allows to contain `: `. Line numbers are preserved."""
    lines = [line.rstrip() for line in text.split("\n")]
    index = 0
    while index < len(lines):
        match, start, index = _KEY_LINE.fullmatch(lines[index]), index, index + 1
        if not match:
            continue
        indent, key, value = match[1], match[2].strip(), match[3] or ""
        name = key.casefold()
        has_indicator = value.startswith(tuple("|>'\"[{&*!")) and not _is_plain_text(name, value)
        is_block = name in _MULTILINE_KEYS or (has_indicator and not value.startswith("&"))
        is_plain = not has_indicator and bool(_COMMENT.sub("", value).strip())
        while index < len(lines) and not lines[index][: len(indent) + 1].strip():
            if not (is_block or (is_plain and not _KEY_LINE.fullmatch(lines[index]))):
                break
            index += 1
        parts = [_COMMENT.sub("", line).strip() for line in (value, *lines[start + 1 : index])]
        plain = " ".join(filter(None, parts))
        if not (has_indicator or is_null(plain) or plain.startswith(("'", '"'))):
            quoted = json.dumps(plain, ensure_ascii=False)
            lines[start:index] = [f"{indent}{key}: {quoted}", *[""] * (index - start - 1)]
    return "\n".join(lines)


def _is_plain_text(key: str, value: str) -> bool:
    """Return whether a value such as `[1 of 8] Listen` or `*Note*: ...` is text, not syntax."""
    return key in (*_MULTILINE_KEYS, "name", "label") and (
        value.startswith(("[", "{")) or (value.startswith("*") and " " in value)
    )


class ImportNotes:
    """Import notes: each message once, with the pages that it applies to."""

    def __init__(self) -> None:
        self._pages: dict[str, dict[str, None]] = {}

    def add_note(self, message: str, page: str = "") -> None:
        self._pages.setdefault(message, {})[page] = None

    def __iter__(self) -> Iterator[str]:
        for message, pages in self._pages.items():
            names = ", ".join(filter(None, pages))
            line = f"Page{'s' * (len(pages) > 1)} {names}: {message}" if names else message
            yield "".join(char if char.isprintable() else " " for char in line)


class MappingReader:
    """Reads a mapping of the configuration by case-insensitive key, and tracks unread keys."""

    def __init__(self, data: Any, notes: ImportNotes, page: str = "") -> None:
        self._unread = dict(data) if isinstance(data, dict) else {}
        self._raw_keys = {key.casefold(): key for key in self._unread}
        self._notes, self.page_id = notes, page

    def pop_value(self, key: str, expected_type: type = object) -> Any:
        raw_key = key if key in self._unread else self._raw_keys.get(key.casefold())
        if isinstance(self._unread.get(raw_key), expected_type):
            return self._unread.pop(raw_key, None)
        return None

    def has_value(self, key: str) -> bool:
        return bool(self._unread.get(self._raw_keys.get(key.casefold())))

    def pop_text(self, key: str) -> str:
        return str(self.pop_value(key, str) or "").strip()

    def pop_flag(self, key: str, default: bool = False) -> bool:
        value = self.pop_text(key)
        return value.casefold() not in _FALSE_VALUES if value else default

    def pop_list(self, key: str) -> list[Any]:
        return list(self.pop_value(key, list) or ())

    def create_child(self, data: Any) -> MappingReader:
        return MappingReader(data, self._notes, self.page_id)

    def add_note(self, message: str) -> None:
        self._notes.add_note(message, self.page_id)

    def report_unread_keys(self) -> None:
        for key, value in self._unread.items():
            if value and str(value).casefold() not in _FALSE_VALUES:
                self.add_note(f"`{key}` is not carried over.")
