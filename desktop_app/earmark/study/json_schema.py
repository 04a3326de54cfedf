"""The study schema as JSON Schema, for text editors, the reference and the designer's forms."""

from functools import cache
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from earmark.study.definition import Study
from earmark.study.phrases import load_translation
from earmark.study.steps import get_step_class, list_step_kinds

type Schema = dict[str, Any]

_NUMBER = {"type": "number"}


class _UntitledFieldGenerator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


@cache
def _get_definitions() -> dict[str, Schema]:
    models = [Study, *map(get_step_class, list_step_kinds())]
    pairs: list[Any] = [(model, "validation") for model in models]
    definitions: dict[str, Schema] = models_json_schema(
        pairs, schema_generator=_UntitledFieldGenerator
    )[1]["$defs"]
    phrases = definitions[Study.__name__]["properties"]["phrases"]
    phrases["propertyNames"] = {"enum": sorted(load_translation("en"))}
    return definitions


def get_study_schema() -> Schema:
    return _get_definitions()[Study.__name__]


def get_step_schema(kind: str) -> Schema:
    return _get_definitions()[get_step_class(kind).__name__]


def resolve_schema(schema: Schema) -> Schema:
    """Return a field's schema with its `$ref` resolved and its null alternative removed."""
    if "anyOf" in schema:
        options = [option for option in schema["anyOf"] if option.get("type") != "null"]
        if len(options) == 1:
            return resolve_schema(options[0] | {k: v for k, v in schema.items() if k != "anyOf"})
    if "$ref" in schema:
        overrides = {key: value for key, value in schema.items() if key != "$ref"}
        return _get_definitions()[schema["$ref"].rpartition("/")[2]] | overrides
    return schema | {"enum": [schema["const"]]} if "const" in schema else schema


def get_variants(schema: Schema) -> dict[str, Schema]:
    """Return the schema of each `kind` in a discriminated union, such as the processors."""
    mapping = schema.get("discriminator", {}).get("mapping", {})
    return {kind: resolve_schema({"$ref": reference}) for kind, reference in mapping.items()}


def get_description(schema: Schema) -> str:
    return " ".join(schema.get("description", "").split())


def to_document_value(value: Any) -> Any:
    """Return a default as a `Document` holds it: scalars as strings, and no None values."""
    if isinstance(value, dict):
        return {key: to_document_value(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [to_document_value(item) for item in value]
    if isinstance(value, int | float):
        return str(value).lower().removesuffix(".0")
    return value


def expand_shorthand(schema: Schema, value: Any) -> Any:
    """Return the full form of a value that may be written in shorthand."""
    if isinstance(value, str) and get_variants(schema):
        return {"kind": value}
    if isinstance(value, list) and get_variants(schema):
        return {"kind": "series", "processors": value}
    if schema.get("type") == "array" and isinstance(value, str | dict):
        return [value]
    match schema.get("title"), value:
        case "Source" | "HeadphoneFiles", str():
            return {"file": value}
        case "Range", str():
            return {"values": [value]}
        case "Range", [low, high]:
            return {"low": low, "high": high}
    return value


def to_shorthand(schema: Schema, value: Any) -> Any:
    """Return the shorthand form of a value: the inverse of `expand_shorthand`."""
    if _is_source_list(schema) and isinstance(value, list) and len(value) == 1:
        return value[0] if isinstance(value[0], str) else value
    match schema.get("title"), value:
        case "Source" | "HeadphoneFiles", {"file": file, **rest} if not rest:
            return file
        case "Range", {"values": [only], **rest} if not rest:
            return only
        case "Range", {"low": low, "high": high, **rest} if not rest:
            return [low, high]
    return value


def _is_source_list(schema: Schema) -> bool:
    return resolve_schema(schema.get("items", {})).get("title") == "Source"


def build_published_schema() -> Schema:
    """Return the schema for text editors, which also accepts the shorthand forms."""
    definitions: Schema = {
        name: _convert_model(definition) for name, definition in _get_definitions().items()
    }
    study = definitions.pop(Study.__name__)
    references = {kind: f"#/$defs/{get_step_class(kind).__name__}" for kind in list_step_kinds()}
    definitions["Step"] = _make_kind_union(references)
    range_schema = definitions["Range"]
    range_schema["anyOf"] = [{"required": range_schema.pop("required")}, {"required": ["values"]}]
    bounds = {"type": "array", "items": _NUMBER, "minItems": 2, "maxItems": 2}
    definitions["Range"] = {"anyOf": [_NUMBER, bounds, range_schema]}
    schema = {"$schema": GenerateJsonSchema.schema_dialect, **study, "$defs": definitions}
    published: Schema = _allow_shorthands(schema)
    return published


def _allow_shorthands(node: Any) -> Any:
    """Replace each `shorthand` keyword under `node` with a conditional that accepts both forms."""
    if isinstance(node, list):
        return list(map(_allow_shorthands, node))
    if not isinstance(node, dict):
        return node
    schema = {key: _allow_shorthands(value) for key, value in node.items()}
    if (shorthand := schema.pop("shorthand", None)) is None:
        return schema
    # The keywords of an array or an object do not apply to a value of another type.
    full_type = schema.pop("type")
    return schema | {"if": {"type": full_type}, "else": shorthand}


def _make_kind_union(references: dict[str, str]) -> Schema:
    # With if/then an editor reports the invalid key; with `oneOf` it reports every other kind.
    return {
        "type": "object",
        "required": ["kind"],
        "properties": {"kind": {"enum": list(references)}},
        "allOf": [
            {
                "if": {"properties": {"kind": {"const": kind}}, "required": ["kind"]},
                "then": {"$ref": reference},
            }
            for kind, reference in references.items()
        ],
    }


def _convert_model(model: Schema) -> Schema:
    fields = {key: _convert_field(field) for key, field in model["properties"].items()}
    return model | {"description": get_description(model), "properties": fields}


def _convert_field(schema: Schema) -> Schema:
    """Convert one field's schema. Text fields accept any scalar, such as `007` or `off`."""
    resolved = resolve_schema(schema)
    metadata = {"description": get_description(schema)} if get_description(schema) else {}
    metadata |= {} if schema.get("default") is None else {"default": schema["default"]}
    if get_variants(resolved):
        mapping = resolved["discriminator"]["mapping"]
        single = {
            "if": {"type": "string"},
            "then": {"enum": list(mapping)},
            "else": _make_kind_union(mapping),
        }
        if "series" not in mapping:
            return metadata | single
        series = {"$ref": "#/$defs/Series/properties/processors"}
        return metadata | {"if": {"type": "array"}, "then": series, "else": single}
    if get_variants(resolved.get("items", {})):
        return metadata | {"type": "array", "items": _convert_field(resolved["items"])}
    for option in schema.get("anyOf", [schema]):
        if "$ref" in option:
            return metadata | {"$ref": option["$ref"]}
    constraints = {
        key: value
        for key, value in resolved.items()
        if key not in ("default", "description", "const")
    }
    return metadata | _relax_string_types(constraints)


def _relax_string_types(schema: Schema) -> Schema:
    relaxed = dict(schema)
    if schema.get("type") == "string" and "enum" not in schema:
        relaxed["type"] = ["string", "number", "boolean"] + ["null"] * ("minLength" not in schema)
    for key in ("items", "additionalProperties", "shorthand"):
        if isinstance(schema.get(key), dict):
            relaxed[key] = _relax_string_types(schema[key])
    return relaxed
