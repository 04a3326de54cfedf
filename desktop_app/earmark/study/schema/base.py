"""The base model of the study schema: strict about keys, tolerant of case and number formats."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Annotated, Any, Literal, get_args, get_origin
from unicodedata import normalize

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    StringConstraints,
    model_validator,
)
from pydantic_core import CoreSchema

from earmark.study.yaml.document import normalize_key

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
FilePath = Annotated[Text, Field(json_schema_extra={"format": "path"})]
"""Text that names a file. The designer offers a file dialog for it."""


@dataclass(frozen=True, kw_only=True)
class Shorthand(BeforeValidator):
    """A validator that expands a short form, and declares that form in the JSON Schema.

    `schema` describes the form. None stands for one item of the annotated list.
    """

    schema: dict[str, Any] | None = None

    def __get_pydantic_json_schema__(
        self, core_schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        full_schema = handler(core_schema)
        return full_schema | {"shorthand": self.schema or full_schema["items"]}


ACCEPT_SCALAR = Shorthand(lambda value: [value] if isinstance(value, str | int | dict) else value)
"""Annotates a list field, so that a single value is read as a list of one."""


@dataclass(frozen=True)
class UnknownKey:
    """Replaces an unknown key's value, to pass the valid keys to the error message."""

    known: tuple[str, ...]


def suggest_alternative(word: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest match in `known`, or else lists all of them."""
    choices = sorted(known)
    if matches := get_close_matches(normalize_key(word), choices, n=1):
        return f"Did you mean {matches[0]!r}?"
    return f"Use one of: {', '.join(choices)}."


class SchemaModel(BaseModel):
    """Field docstrings are user documentation: the reference and the designer show them."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _normalize_input(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        normalized: dict[str, Any] = {}
        for raw_key, value in data.items():
            key = normalize_key(str(raw_key))
            if key in normalized:
                raise ValueError(f"{raw_key!r} is given twice. Delete one of them.")
            if key not in cls.model_fields:
                normalized[raw_key] = UnknownKey(tuple(cls.model_fields))
            elif value is not None:
                normalized[key] = _normalize_value(
                    value, list(_flatten_annotation(cls.model_fields[key].annotation))
                )
        return normalized


class FileModel(SchemaModel):
    """A model with a `file` field, for which plain text is shorthand."""

    model_config = ConfigDict(json_schema_extra={"shorthand": {"type": "string"}})

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, data: Any) -> Any:
        return {"file": data} if isinstance(data, str) else data


def _normalize_value(value: Any, allowed: list[Any]) -> Any:
    """Convert a scalar, or each one in a list, to the spelling that `allowed` accepts."""
    if isinstance(value, list):
        return [_normalize_value(item, allowed) for item in value]
    if not isinstance(value, str):
        return value
    word = normalize_key(value)
    if "off" in allowed and word in ("false", "no", "none"):
        return "off"
    for option in allowed:
        if isinstance(option, str) and normalize_key(option) == word:
            return option
    if float in allowed:
        value = re.sub(r"^[−–](?=\d)", "-", value)  # Unicode minus sign or en dash
    # A comma before exactly three digits may be a thousands separator, so it is not converted.
    if float in allowed and re.fullmatch(r"[+-]?(0,\d+|\d+,(\d{1,2}|\d{4,}))", value):
        return value.replace(",", ".")
    return normalize("NFC", value)  # stimulus ids are NFC too


def _flatten_annotation(annotation: Any) -> Iterator[Any]:
    """Yield every type and literal value that `annotation` allows."""
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    else:
        yield annotation
        for argument in get_args(annotation):
            yield from _flatten_annotation(argument)
