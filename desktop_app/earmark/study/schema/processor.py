"""The `processor` field, parsed with the same tolerant spelling as the rest of a study."""

from contextlib import suppress
from functools import cache
from typing import Annotated, Any, get_args, get_origin

from pydantic import (
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from earmark.sound.processors import PROCESSOR_TYPES, AnyProcessor, Processor, Range
from earmark.sound.processors.series import MAX_STAGES, Series
from earmark.study.schema.base import SchemaModel, suggest_alternative
from earmark.study.yaml.document import normalize_key, normalize_keys

_KIND_ALIASES = {"equalizer": "equaliser", "quantizer": "quantiser", "lowpass": "low_pass"}


class _TolerantNumber(SchemaModel):
    value: float


def parse_numbers(data: Any) -> Any:
    """Parse numeric strings recursively. Other strings are left for validation to reject."""
    if isinstance(data, dict):
        return {key: parse_numbers(value) for key, value in data.items()}
    if isinstance(data, list):
        return [parse_numbers(value) for value in data]
    with suppress(ValueError):
        return _TolerantNumber(value=data).value if isinstance(data, str) else data
    return data


class _TolerantRange(SchemaModel, Range):
    @model_validator(mode="before")
    @classmethod
    def _reject_text(cls, value: Any) -> Any:
        if isinstance(parsed := parse_numbers(value), str):
            raise ValueError(
                f"{value!r} is not a range. Write [low, high], or one number for a fixed value."
            )
        return parsed


class _TolerantProcessor(SchemaModel):
    """A mixin that gives a processor class tolerant parsing of keys and ranges."""

    @field_validator("*", mode="before")
    @classmethod
    def _parse_ranges(cls, value: Any, info: ValidationInfo) -> Any:
        annotation = cls.model_fields[info.field_name or ""].annotation
        if info.field_name == "processors":
            return _STAGES.validate_python(value)
        if annotation is Range:
            return _to_base_range(_TolerantRange.model_validate(value))
        if get_origin(annotation) is dict and "Range" in repr(get_args(annotation)):
            ranges = TypeAdapter(dict[Any, _TolerantRange]).validate_python(value)
            return {name: _to_base_range(span) for name, span in ranges.items()}
        if info.field_name == "choices" and isinstance(value, dict):
            return {k: [names] if isinstance(names, str) else names for k, names in value.items()}
        return [value] if get_origin(annotation) is tuple and isinstance(value, str) else value


def _to_base_range(span: Range) -> Range:
    return Range.model_construct(**dict(span))


@cache
def _make_tolerant_class(kind: str) -> type[Processor]:
    bases = _TolerantProcessor, PROCESSOR_TYPES[kind]
    return type(f"Tolerant{kind}", bases, {"__module__": __name__})


def _parse_processor(data: Any) -> Any:
    if isinstance(data, Processor):
        return data
    if isinstance(data, list):
        stages = _STAGES.validate_python(data)
        return stages[0] if len(stages) == 1 else Series(processors=stages)
    if isinstance(data, str):
        data = {"kind": data}
    if not isinstance(raw_kind := normalize_keys(data).get("kind"), str):
        raise ValueError(
            "a processor needs a kind. Start it with a line such as 'kind: equaliser'."
        )
    kind = _KIND_ALIASES.get(normalize_key(raw_kind), normalize_key(raw_kind))
    if kind not in PROCESSOR_TYPES:
        raise ValueError(
            f"there is no processor called {raw_kind!r}. "
            f"{suggest_alternative(kind, PROCESSOR_TYPES)}"
        )
    options = {key: value for key, value in data.items() if normalize_key(key) != "kind"}
    if kind == "python":
        options = _move_categories_to_choices(options)
    return PROCESSOR_TYPES[kind].model_construct(
        **dict(_make_tolerant_class(kind).model_validate(options))
    )


def _move_categories_to_choices(options: dict[str, Any]) -> dict[str, Any]:
    """Accept `mode: [omni, beam]` under `ranges` as well as under `choices`."""
    ranges, choices = options.get("ranges"), options.get("choices") or {}
    if not (isinstance(ranges, dict) and isinstance(choices, dict)):
        return options
    categories = {}
    for name, span in ranges.items():
        values = span.get("values") if isinstance(span, dict) and len(span) == 1 else span
        if isinstance(values, list) and name not in choices and _are_words(values):
            categories[name] = values
    numeric = {name: span for name, span in ranges.items() if name not in categories}
    return (
        {**options, "ranges": numeric, "choices": choices | categories} if categories else options
    )


def _are_words(values: list[Any]) -> bool:
    return bool(values) and all(isinstance(value, str) and value[:1].isalpha() for value in values)


def _parse_stage(data: Any) -> Any:
    if isinstance(data, list) or isinstance(stage := _parse_processor(data), Series):
        raise ValueError("a series cannot contain a series. List all the processors in one.")
    return stage


_STAGES: TypeAdapter[Any] = TypeAdapter(
    Annotated[
        list[Annotated[Any, BeforeValidator(_parse_stage)]],
        Field(min_length=1, max_length=MAX_STAGES),
    ]
)
ProcessorField = Annotated[AnyProcessor, BeforeValidator(_parse_processor)]
