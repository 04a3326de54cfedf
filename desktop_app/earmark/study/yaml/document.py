"""A size-limited YAML file as plain data, with the line number of every value."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError
from earmark.storage.files import read_text
from earmark.study.yaml.nodes import (
    MAX_DEPTH,
    MAX_VALUES,
    Node,
    compose_tree,
    make_depth_error,
    make_size_error,
)

MAX_MEGABYTES = 1
# Lines without a key at the top of the file, such as a title and its underline.
_HEADING = re.compile(r"(?:[ \t]*(?:#.*)?\n|[\w=*][^:\n]*\n|-{4,} *\n)*+")

KeyPath = tuple[str | int, ...]  # mapping keys and list indices


def normalize_key(key: str) -> str:
    """Return `key` in the schema's spelling: `Listen at least` becomes `listen_at_least`."""
    return "_".join(key.casefold().replace("-", " ").split())


def normalize_keys(data: Any) -> dict[str, Any]:
    """Return `data` with normalised keys, or an empty dict if it is not a mapping."""
    items = data.items() if isinstance(data, dict) else ()
    return {normalize_key(key): value for key, value in items}


@dataclass(frozen=True)
class Document:
    """Every scalar stays a string, so that the schema decides what `007` and `off` mean."""

    path: Path
    data: Any
    line_numbers: dict[KeyPath, int]
    root: Node | None
    heading: str  # ignored lines above the YAML

    def get_line_number(self, key_path: KeyPath) -> int | None:
        """Return the line number of `key_path`, or of its nearest existing ancestor."""
        prefix = tuple(normalize_key(part) if isinstance(part, str) else part for part in key_path)
        while prefix and prefix not in self.line_numbers:
            prefix = prefix[:-1]
        return self.line_numbers[prefix] if prefix else None

    def format_location(self, key_path: KeyPath) -> str:
        line = self.get_line_number(key_path)
        return f"{self.path}, line {line}" if line else str(self.path)


def read_document(path: Path) -> Document:
    return parse_document(read_yaml_text(path), path)


def read_yaml_text(path: Path) -> str:
    return read_text(path, limit_mb=MAX_MEGABYTES)


def parse_document(text: str, path: Path) -> Document:
    heading = match[0] if (match := _HEADING.match(text)) else ""
    # Replace the heading with spaces, so that offsets and line numbers are preserved.
    root = compose_tree(re.sub(".", " ", heading) + text[len(heading) :], path)
    reader = _Reader(path)
    return Document(path, root and reader.read_node(root, ()), reader.line_numbers, root, heading)


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._value_count = self._character_count = 0
        self.line_numbers: dict[KeyPath, int] = {}

    def read_node(self, node: Node, key_path: KeyPath, depth: int = 0) -> Any:
        self._value_count += 1
        if self._value_count > MAX_VALUES:
            raise make_size_error(self._path)
        if depth > MAX_DEPTH:
            raise make_depth_error(self._path)
        self.line_numbers.setdefault(key_path, node.line)
        node = node.resolved
        if node.collection_type is list:
            return [
                self.read_node(item, (*key_path, index), depth + 1)
                for index, item in enumerate(node.children)
            ]
        if node.collection_type is dict:
            return self._read_mapping(node, key_path, depth)
        return self._read_scalar(node)

    def _read_scalar(self, node: Node) -> str | None:
        self._character_count += len(node.text or "")
        if self._character_count > MAX_MEGABYTES * 2**20:
            raise EarmarkError(
                f"{self._path}: the file has over {MAX_MEGABYTES} MB of text after expanding "
                "aliases. Split it into several studies."
            )
        return node.text

    def _read_mapping(self, node: Node, key_path: KeyPath, depth: int) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        explicit: dict[str, Any] = {}
        for key_node, value_node in zip(node.children[::2], node.children[1::2], strict=True):
            key, line = self._read_scalar(key_node.resolved), key_node.line
            if key is None:
                raise EarmarkError(
                    f"{self._path}, line {line}: a key must be plain text. "
                    "Put quotes around a value that starts with { or [."
                )
            merged = value_node.children if value_node.collection_type is list else [value_node]
            if key == "<<" and all(source.resolved.collection_type is dict for source in merged):
                for source in reversed(merged):  # earlier mappings take precedence
                    inherited |= self.read_node(source, key_path, depth + 1)
            elif key in explicit:
                raise EarmarkError(
                    f"{self._path}, line {line}: {key!r} is given twice. Delete one of them."
                )
            else:
                child_path = (*key_path, normalize_key(key))
                self.line_numbers[child_path] = line
                explicit[key] = self.read_node(value_node, child_path, depth + 1)
        return inherited | explicit
