"""Serialises data as readable YAML. Every scalar is a string, as in a `Document`."""

import re
import sys
from collections.abc import Iterator
from typing import Any

import yaml

from earmark.study.yaml.nodes import is_null

_NON_PRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029]")  # written escaped
_MAX_INLINE_LENGTH = 60  # characters in a flow-style list


def dump_block_yaml(data: Any) -> str:
    """Return a list or a mapping in block style, without a trailing newline."""
    return _emit_events(_iter_collection_events(data, inline=False))


def dump_flow_yaml(data: Any) -> str:
    """Return any value in flow style."""
    return _emit_events(_iter_collection_events([data], inline=True))[1:-1]


class _Emitter(yaml.BaseDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def check_simple_key(self) -> bool:
        return True  # otherwise an empty or long key gets a separate line


def _emit_events(events: Iterator[yaml.Event]) -> str:
    opening = yaml.StreamStartEvent(), yaml.DocumentStartEvent()
    stream = *opening, *events, yaml.DocumentEndEvent(), yaml.StreamEndEvent()
    text: str = yaml.emit(stream, Dumper=_Emitter, width=sys.maxsize, allow_unicode=True)
    return text.rstrip("\n")


def _iter_collection_events(data: Any, *, inline: bool) -> Iterator[yaml.Event]:
    if isinstance(data, dict):
        yield yaml.MappingStartEvent(None, None, True, flow_style=inline)
        for key, value in data.items():
            yield _make_scalar_event(key)
            yield from _iter_value_events(value, inline=inline)
        yield yaml.MappingEndEvent()
    else:
        yield yaml.SequenceStartEvent(None, None, True, flow_style=inline)
        for value in data:
            yield from _iter_value_events(value, inline=inline)
        yield yaml.SequenceEndEvent()


def _iter_value_events(data: Any, *, inline: bool) -> Iterator[yaml.Event]:
    if data is None:
        yield yaml.ScalarEvent(None, None, (True, True), "null" if inline else "")
    elif isinstance(data, str):
        yield _make_scalar_event(data)
    else:
        is_string_list = isinstance(data, list) and all(isinstance(item, str) for item in data)
        is_short = is_string_list and len(", ".join(data)) < _MAX_INLINE_LENGTH
        yield from _iter_collection_events(data, inline=inline or is_short)


def _make_scalar_event(text: str) -> yaml.ScalarEvent:
    """Choose a scalar's style. The emitter itself quotes YAML's indicator characters."""
    style: str | None
    if _NON_PRINTABLE.search(text):
        style = '"'
    elif "\n" in text:
        # Leading or trailing white space in a block scalar would depend on the adjacent lines.
        style = "|" if text.strip() == text.removesuffix("\n") != "" else '"'
    else:
        style = "'" if is_null(text) else None
    return yaml.ScalarEvent(None, None, (True, True), text, style=style)
