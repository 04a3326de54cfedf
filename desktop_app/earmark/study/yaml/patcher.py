"""Patches YAML text to hold new data, preserving all other formatting and comments.

Every scalar is a string, as in a `Document`. A round trip through ruamel.yaml would re-indent the
file and leave comments behind when a step moves, so only the changed spans are rewritten.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import eq, is_
from typing import Any

from earmark.errors import EarmarkError
from earmark.study.yaml.document import Document, parse_document
from earmark.study.yaml.nodes import Node
from earmark.study.yaml.writer import dump_block_yaml, dump_flow_yaml

_NON_CONTENT = re.compile(r"(?:\s|#.*|[&!]\S*)+")
_COMMENT_LINE = re.compile(r"\n+( *)#.*")


def patch_yaml(text: str, document: Document, data: Any) -> tuple[str, Document]:
    """Return `text`, the source of `document`, patched to hold `data`, and the new document.

    A list entry keeps its comments if it is the same object as in `document.data`.
    """
    root, patcher = document.root, _Patcher(text)
    if root and document.data and data:
        if root.is_flow:
            start, end, body = root.start, root.end, patcher.patch_flow(root, document.data, data)
        else:
            start, end, body = patcher.patch_block(root, document.data, data, root.start)
        text = text[:start] + body + text[end:]
    else:
        text = "" if document.data else text
        text = f"{text.rstrip()}\n{dump_block_yaml(data)}\n".lstrip()
    with suppress(EarmarkError):
        if (changed := parse_document(text, document.path)).data == data:
            return text, changed
    raise EarmarkError(
        "This value cannot be changed in a form, probably because other parts of the file refer "
        "to it through an anchor (&). Change it in the YAML."
    )


def _find_next_dash(text: str, position: int) -> int:
    filler = _NON_CONTENT.match(text, position)
    return filler.end() if filler else position


@dataclass(frozen=True)
class _Entry:
    prefix: str  # preceding comments and indentation
    start: int  # offset of the key or dash
    end: int  # offset after the trailing comments
    key: Node | None
    value: Node


class _Patcher:
    def __init__(self, text: str) -> None:
        self._text = text

    def patch_block(self, node: Node, old: Any, new: Any, offset: int) -> tuple[int, int, str]:
        """Return the start and end offsets of a block collection's span, and its replacement."""
        entries = list(self._iter_entries(node, isinstance(old, dict), offset))
        indent = "\n" + " " * self._get_column(entries[0].start)
        if isinstance(old, dict):
            old, new = self._drop_inherited_keys(entries, old, new)
        old_items, new_items = (
            list(data.items()) if isinstance(data, dict) else data for data in (old, new)
        )
        sources = _match_items(list(old), list(new))
        body, next_index = "", 0
        for item, source in zip(new_items, sources, strict=True):
            if source is None:
                addition = dict([item]) if isinstance(new, dict) else [item]
                body += indent + dump_block_yaml(addition).replace("\n", indent)
                continue
            if isinstance(new, dict):  # comments above a deleted key stay
                deleted = (entries[i] for i in range(next_index, source) if i not in sources)
                body += "".join(entry.prefix.rstrip() for entry in deleted)
                next_index = source + 1
            entry = entries[source]
            body += (entry.prefix or indent) + self._patch_entry(
                entry, old_items[source], item, indent
            )
        if isinstance(new, dict):
            body += "".join(
                entries[i].prefix.rstrip()
                for i in range(next_index, len(entries))
                if i not in sources
            )
        return offset, entries[-1].end, body if entries[0].prefix else body.lstrip()

    def patch_flow(self, node: Node, old: Any, new: Any) -> str:
        """Return the patched text of a flow collection, or of a value inside one."""
        text, is_mapping = self._text, isinstance(old, dict)
        values = node.children[1::2] if is_mapping else node.children
        if old == new:
            return text[node.start : node.end]
        if not (values and new and type(old) is type(new) and len(values) == len(old)):
            return dump_flow_yaml(new)
        starts = [part.start for part in (node.children[::2] if is_mapping else values)]
        old_items, new_items = (
            list(data.items() if is_mapping else enumerate(data)) for data in (old, new)
        )
        items = []
        for (key, new_value), source in zip(
            new_items, _match_items(list(old), list(new)), strict=True
        ):
            if (
                source is None
                or (is_mapping and old_items[source][0] != key)
                or old_items[source][1] is None
            ):
                items.append(
                    dump_flow_yaml({key: new_value})[1:-1]
                    if is_mapping
                    else dump_flow_yaml(new_value)
                )
            else:
                value = values[source]
                before = text[starts[source] : value.start]
                items.append(before + self.patch_flow(value, old_items[source][1], new_value))
        gaps = [text[value.end : start] for value, start in zip(values, starts[1:], strict=False)]
        gaps = [", " if gap == "," else gap for gap in gaps]  # [1,2, 3] would be ambiguous
        extra_comments = [gap.replace(",", "", 1) for gap in gaps[len(items) - 1 :] if "#" in gap]
        gaps = [*(gaps + [", "] * len(items))[: len(items) - 1], "".join(extra_comments)]
        body = "".join(item + gap for item, gap in zip(items, gaps, strict=True))
        return text[node.start : starts[0]] + body + text[values[-1].end : node.end]

    def _drop_inherited_keys(self, entries: list[_Entry], old: Any, new: Any) -> tuple[Any, Any]:
        """Return `old` and `new` without the unchanged keys that a `<<` merge key supplies."""
        keys = [self._text[entry.key.start : entry.key.end] for entry in entries if entry.key]
        if "<<" not in keys:
            return old, new
        explicit = {key: new.get(key) for key in keys if key in new or key == "<<"}
        changed = {key: value for key, value in new.items() if old.get(key) != value}
        return {key: old.get(key) for key in keys}, explicit | changed

    def _iter_entries(self, node: Node, is_mapping: bool, position: int) -> Iterator[_Entry]:
        values = node.children[1::2] if is_mapping else node.children
        for index, value in enumerate(values):
            key = node.children[2 * index] if is_mapping else None
            start = key.start if key else _find_next_dash(self._text, position)
            end = self._find_line_end(value.end)
            while (line := _COMMENT_LINE.match(self._text, end)) and (
                len(line[1]) > self._get_column(start)
            ):
                end = line.end()
            yield _Entry(self._text[position:start], start, end, key, value)
            position = end

    def _patch_entry(self, entry: _Entry, old: Any, new: Any, indent: str) -> str:
        text, value = self._text, entry.value
        if old == new:
            return text[entry.start : entry.end]
        (old_key, old_value), (key, new_value) = (old, new) if entry.key else (("", old), ("", new))
        if (
            value.children
            and not value.is_flow
            and new_value
            and type(old_value) is type(new_value)
            and key == old_key
        ):
            first = value.children[0].start if isinstance(old_value, dict) else value.start
            offset = min(first, self._find_line_end(entry.start))
            start, end, body = self.patch_block(value, old_value, new_value, offset)
            return text[entry.start : start] + body + text[end : entry.end]
        if value.is_flow and old_value and key == old_key and type(old_value) is type(new_value):
            inner = self.patch_flow(value, old_value, new_value)
            return text[entry.start : value.start] + inner + text[value.end : entry.end]
        first_line, *other_lines = dump_block_yaml(
            {key: new_value} if entry.key else [new_value]
        ).split("\n")
        if entry.key and key == old_key:
            raw_key = text[entry.start : entry.key.end]
            first_line = raw_key + first_line.removeprefix(dump_block_yaml({key: None})[:-1])
        line_end = self._find_line_end(value.end)
        if comment := text[value.end : line_end].strip():
            column = self._get_column(text.index("#", value.end)) - self._get_column(entry.start)
            first_line = f"{first_line:{max(column - 2, 0)}}  {comment}"
        below = text[line_end : entry.end]
        if other_lines:  # comments would be parsed as part of a block scalar
            below = re.sub(r"\n *#", lambda _: indent + "#", below)
        return first_line + "".join(indent + line if line else "\n" for line in other_lines) + below

    def _find_line_end(self, position: int) -> int:
        end = self._text.find("\n", position)
        return len(self._text) if end < 0 else end

    def _get_column(self, position: int) -> int:
        return position - self._text.rfind("\n", 0, position) - 1


def _match_items(old: list[Any], new: list[Any]) -> list[int | None]:
    """Return each new item's index in `old`: by identity, then equality, then any unused one."""
    unused = dict(enumerate(old))
    indices: list[int | None] = [None] * len(new)
    for matches in (is_, eq, None):
        for index, item in enumerate(new):
            if indices[index] is None:
                source = next((i for i in unused if not matches or matches(unused[i], item)), None)
                if source is not None:
                    indices[index] = source
                    del unused[source]
    return indices
