"""Writes the reference and the JSON Schema: `python -m earmark.study.reference docs`."""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from earmark.storage.files import write_atomically
from earmark.study.json_schema import (
    Schema,
    build_published_schema,
    get_description,
    get_step_schema,
    get_study_schema,
    get_variants,
    resolve_schema,
    to_document_value,
)
from earmark.study.phrases import load_translation
from earmark.study.steps import STEP_TITLES, list_step_kinds

_MIN_SHARING_KINDS = 3
_TYPES = {"string": "text", "boolean": "true, false"}
_LIMITS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_INTRODUCTION = """\
# Study reference

Every key of a study file. [Your first study](studies.md) shows them in use. This page and
[study.schema.json](study.schema.json) are generated from the code's docstrings by
`uv run python -m earmark.study.reference docs`.

For completion and validation in an editor that has the YAML language server, start the study with
`# yaml-language-server: $schema=PATH/TO/study.schema.json`. The schema accepts only the spelling on
this page; Earmark also accepts other letter cases and decimal commas."""


def generate_files() -> dict[str, str]:
    schema = build_published_schema()
    # One line per definition keeps the file compact and its diffs readable.
    lines = (
        f"{json.dumps(name)}: {json.dumps(definition)}"
        for name, definition in schema.pop("$defs").items()
    )
    head, body = json.dumps(schema).removesuffix("}"), ",\n".join(lines)
    return {
        "study-reference.md": "\n\n".join(_iter_sections()) + "\n",
        "study.schema.json": f'{head},\n"$defs": {{\n{body}\n}}}}\n',
    }


def _iter_sections() -> Iterator[str]:
    steps = {kind: get_step_schema(kind) for kind in list_step_kinds()}
    rows = {kind: _format_rows(schema) for kind, schema in steps.items()}
    shared_rows = _find_shared_rows(rows)
    yield from (_INTRODUCTION, "## The study", _format_table(_format_rows(get_study_schema())))
    yield "## Keys that steps share"
    yield "A kind with a different default or meaning for one of these keys lists it again."
    groups: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for key, row in shared_rows.items():
        groups[tuple(kind for kind in steps if key in rows[kind])][key] = row
    for owners, shared in sorted(groups.items(), key=lambda group: -len(group[0])):
        names = (
            "every kind" if len(owners) == len(steps) else ", ".join(f"`{kind}`" for kind in owners)
        )
        yield from (f"In {names}:", _format_table(shared))
    yield "## Kinds of step"
    for kind, schema in steps.items():
        specific_rows = {key: row for key, row in rows[kind].items() if shared_rows.get(key) != row}
        yield from _format_section(f"`{kind}`", schema, specific_rows, f"**{STEP_TITLES[kind]}.** ")
    yield "## Parts of keys"
    parts = dict(
        part
        for schema in (get_study_schema(), *steps.values())
        for part in _iter_nested_models(schema)
    )
    for name, schema in sorted(parts.items()):
        yield from _format_section(name, schema, _format_rows(schema))
    yield "## Phrases"
    yield "Override any of these under `phrases`. Each `$word` is a placeholder."
    phrases = (
        f"| `{name}` | {_escape_cell(text)} |" for name, text in load_translation("en").items()
    )
    yield "\n".join(["| name | in English |", "| --- | --- |", *phrases])


def _find_shared_rows(rows: dict[str, dict[str, str]]) -> dict[str, str]:
    """Return the row of each key that at least `_MIN_SHARING_KINDS` step kinds define alike."""
    counts = Counter(pair for step_rows in rows.values() for pair in step_rows.items())
    shared_rows: dict[str, str] = {}
    for (key, row), count in counts.most_common():
        if count >= _MIN_SHARING_KINDS:
            shared_rows.setdefault(key, row)
    return shared_rows


def _format_section(
    heading: str, schema: Schema, rows: dict[str, str], title: str = ""
) -> Iterator[str]:
    yield from filter(
        None, (f"### {heading}", title + get_description(schema), rows and _format_table(rows))
    )


def _iter_nested_models(model: Schema) -> Iterator[tuple[str, Schema]]:
    for key, field in model["properties"].items():
        schema = resolve_schema(field)
        inner = resolve_schema(schema.get("items") or schema.get("additionalProperties") or schema)
        nested = {
            f"{key.capitalize()} `{kind}`": variant
            for kind, variant in get_variants(schema).items()
        }
        if "properties" in inner and key != "steps":
            nested[inner["title"]] = resolve_schema({"$ref": inner["title"]})
        for name, part in nested.items():
            yield name, part
            yield from _iter_nested_models(part)


def _format_rows(model: Schema) -> dict[str, str]:
    rows = {}
    for key, field in model["properties"].items():
        default = (
            "required" if key in model.get("required", ()) else _format_value(field.get("default"))
        )
        cells = (
            _format_type(resolve_schema(field)),
            default and f"`{default}`",
            get_description(field),
        )
        if key != "kind":
            rows[key] = " | ".join(map(_escape_cell, cells)).replace("`required`", "required")
    return rows


def _format_type(schema: Schema) -> str:
    if choices := schema.get("enum") or list(get_variants(schema)):
        return ", ".join(f"`{choice}`" for choice in choices)
    if "properties" in schema:
        title = schema["title"]
        return f"[{title}](#{'kinds-of-step' if title == 'Step' else title.lower()})"
    if "items" in schema:
        return f"list of {_format_type(resolve_schema(schema['items']))}"
    if "additionalProperties" in schema:
        return f"name: {_format_type(resolve_schema(schema['additionalProperties']))}"
    limits = ", ".join(f"{sign} {schema[key]:g}" for key, sign in _LIMITS.items() if key in schema)
    return f"{_TYPES.get(schema['type'], schema['type'])} {limits}".strip()


def _format_value(value: Any) -> str:
    if isinstance(value, dict):
        pairs = [f"{k}: {_format_value(v) or repr(v)}" for k, v in value.items() if v is not None]
        return f"{{{', '.join(pairs)}}}" if pairs else ""
    if isinstance(value, list):
        return f"[{', '.join(map(_format_value, value))}]" if value else ""
    return to_document_value(value) or ""


def _escape_cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def _format_table(rows: dict[str, str]) -> str:
    lines = (f"| `{key}` | {row} |" for key, row in rows.items())
    return "\n".join(
        ["| key | type | default | description |", "| --- | --- | --- | --- |", *lines]
    )


if __name__ == "__main__":
    for file_name, content in generate_files().items():
        write_atomically(Path(sys.argv[1]) / file_name, content.encode())
