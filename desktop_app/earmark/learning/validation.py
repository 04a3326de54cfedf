"""Argument validation for the public API."""

from collections.abc import Iterable, KeysView, Mapping, Set
from numbers import Integral, Real
from typing import Any, TypeGuard, get_args

from earmark.errors import EarmarkError


def check_name(argument: str, value: object, names: Any) -> None:
    """Raise `EarmarkError` unless `value` is a member of the `Literal` type `names`."""
    valid = get_args(names)
    if not isinstance(value, str) or value not in valid:
        raise EarmarkError(f"{argument} must be one of {', '.join(valid)}, got {value!r}.")


def check_seed(seed: object) -> None:
    if not (is_integer(seed) and seed >= 0):
        raise EarmarkError(f"seed must be an integer >= 0, got {seed!r}.")


def is_integer(value: object) -> TypeGuard[int]:
    return isinstance(value, int | Integral) and not isinstance(value, bool)


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, float) or (isinstance(value, Real) and not isinstance(value, bool))


def to_list(value: object, argument: str) -> list[Any]:
    """Convert an ordered collection to a list; reject a string, set, dict or DataFrame."""
    if isinstance(value, list | tuple | KeysView):
        return list(value)
    if (
        isinstance(value, str | bytes | Mapping | Set)
        or hasattr(value, "columns")
        or not isinstance(value, Iterable)
        or getattr(value, "ndim", 1) == 0
    ):
        raise EarmarkError(f"{argument} must be a list or a tuple, got {value!r}.")
    return list(value.tolist() if hasattr(value, "tolist") else value)
