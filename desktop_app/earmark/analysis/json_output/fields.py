"""Selection of attributes as JSON keys, so that a new attribute is never published by accident."""

from typing import Any

type JsonObject = dict[str, Any]

INTERVAL_KEYS = "mean", "low", "high"


def select_fields(value: object, /, *names: str, **renamed: str) -> JsonObject:
    """Return the attributes `names` under their own keys, and each of `renamed` as key=name."""
    keys = {name: name for name in names} | renamed
    return {key: getattr(value, name) for key, name in keys.items()}
