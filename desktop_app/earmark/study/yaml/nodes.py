"""Parses YAML into a node tree that records each node's position in the text."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import yaml

from earmark.errors import EarmarkError

MAX_DEPTH = 20
MAX_VALUES = 50_000  # counted after expanding aliases
_NO_BREAK_SPACE = re.compile(r"^[ -]*+(?:[\w ]++:)?\xa0", re.MULTILINE)
_FIXES = {  # keyed by a substring of the parser's error message
    "while parsing a quoted": "Write / for \\ in a path, or put it in single quotes.",
    "mapping values": "Put a space after each key's colon, line up the keys of one step, and put "
    "quotes around text that holds ': '.",
    "cannot start any token": "Indent with spaces, not tabs, and put quotes around text that "
    "starts with a special character.",
}
_DEFAULT_FIX = (
    "Line up the keys of one step, and put quotes around text that starts with *, [ or {."
)


@dataclass
class Node:
    start: int
    end: int
    line: int  # 1-based
    text: str | None = None  # a scalar's value; None if it is null
    collection_type: type | None = None  # a collection's type: list or dict
    is_flow: bool = False  # flow style, in [] or {}
    children: list[Node] = field(default_factory=list)  # a mapping alternates keys and values
    alias_of: Node | None = None

    @property
    def resolved(self) -> Node:
        return self.alias_of or self


def compose_tree(text: str, path: Path) -> Node | None:
    """Like `yaml.compose`, which enforces no size limits and drops the positions of aliases."""
    try:
        return _build_tree(text, path)
    except yaml.YAMLError as error:
        raise _make_syntax_error(path, text, error) from error


def _build_tree(text: str, path: Path) -> Node | None:
    stream = Node(0, 0, 1)
    stack, node_count = [stream], 0
    anchored: dict[str | None, Node] = {}
    for event in yaml.parse(text, yaml.CBaseLoader):
        assert event.start_mark
        assert event.end_mark
        start, end, line = event.start_mark.index, event.end_mark.index, event.start_mark.line + 1
        if isinstance(event, yaml.CollectionEndEvent):
            closed = stack.pop()
            closed.end = end if closed.is_flow else closed.children[-1].end
            if closed.is_flow:
                _check_commas(closed, text, path)
        elif isinstance(event, yaml.NodeEvent):
            node = Node(start, start + len(text[start:end].rstrip(" \t\n")), line)
            stack[-1].children.append(node)
            if isinstance(event, yaml.AliasEvent):
                if event.anchor not in anchored:
                    raise EarmarkError(
                        f"{path}, line {line}: the anchor &{event.anchor} is not defined above. "
                        "Put quotes around text that starts with *."
                    )
                node.alias_of = anchored[event.anchor]
            else:
                anchored[event.anchor] = node
            if isinstance(event, yaml.CollectionStartEvent):
                node.collection_type = dict if isinstance(event, yaml.MappingStartEvent) else list
                node.is_flow = bool(event.flow_style)
                stack.append(node)
            elif isinstance(event, yaml.ScalarEvent):
                node.text = event.value if event.style or not is_null(event.value) else None
            if len(stack) > MAX_DEPTH + 1:
                raise make_depth_error(path)
            if (node_count := node_count + 1) > 2 * MAX_VALUES:  # a value may have a key
                raise make_size_error(path)
    if len(stream.children) > 1:
        raise EarmarkError(
            f"{path}, line {stream.children[1].line}: a second document begins. "
            "Delete the --- above it."
        )
    return stream.children[0] if stream.children else None


def _check_commas(collection: Node, text: str, path: Path) -> None:
    """Reject a flow collection in which a comma splits a sentence or a decimal number."""
    children = collection.children
    if collection.collection_type is dict:
        entries = zip(children[1::2], children[2::2], children[3::2], strict=False)
        splits = [
            (a, b) for a, b, value in entries if a.text and ":" not in text[b.end : value.start]
        ]
    else:
        gaps = [(a, b, text[a.end - 1 : b.start + 1]) for a, b in pairwise(children)]
        has_spaces = any(", " in gap for *_, gap in gaps)  # unlike [1,2,3]
        splits = [(a, b) for a, b, gap in gaps if has_spaces and re.fullmatch(r"\d,\d", gap)]
    if splits:
        before, after = splits[0]
        raise EarmarkError(
            f"{path}, line {before.line}: the comma splits {text[before.start : after.end]!r} in "
            "two. Put quotes around text, a point in a decimal, or a space after the comma "
            "between two numbers."
        )


def is_null(unquoted: str) -> bool:
    return unquoted in ("", "~", "null")


def _make_syntax_error(path: Path, text: str, error: yaml.YAMLError) -> EarmarkError:
    def make_error(line: int, cause: str, fix: str) -> EarmarkError:
        return EarmarkError(f"{path}, line {line}: this is not valid YAML ({cause}). {fix}")

    if isinstance(error, yaml.reader.ReaderError):
        line = text.encode().count(b"\n", 0, error.position) + 1
        return make_error(line, "it contains a control character", "Save it as plain UTF-8 text.")
    assert isinstance(error, yaml.MarkedYAMLError)
    if "nesting depth" in str(error.problem):  # the parser looks ahead, and has its own limit
        return make_depth_error(path)
    mark = error.problem_mark
    assert mark
    # The parser detects these errors on a later line, and would report that line.
    if space := _NO_BREAK_SPACE.search(text, 0, mark.index + 1):
        line = text.count("\n", 0, space.end()) + 1
        return make_error(line, "it has a no-break space", "Type this line's spaces again.")
    if error.context_mark and error.context == "while scanning a quoted scalar":
        return make_error(error.context_mark.line + 1, "a quote is never closed", "Close it.")
    if error.context_mark and error.context == "while scanning a simple key":
        fix = "Write it as 'key: value', or put # before it to make it a comment."
        return make_error(error.context_mark.line + 1, "this line has no key", fix)
    fix = next((fix for substring, fix in _FIXES.items() if substring in str(error)), _DEFAULT_FIX)
    return make_error(mark.line + 1, str(error.problem), fix)


def make_size_error(path: Path) -> EarmarkError:
    return EarmarkError(
        f"{path}: there are more than {MAX_VALUES:,} values after expanding aliases. Replace long "
        "lists of files with a directory or a pattern."
    )


def make_depth_error(path: Path) -> EarmarkError:
    return EarmarkError(
        f"{path}: values are nested more than {MAX_DEPTH} deep. Check the brackets and aliases."
    )
