"""Validation of one parameter range of a `Box`."""

import math
from typing import NamedTuple

import numpy as np

from earmark.errors import EarmarkError
from earmark.learning.validation import is_number, to_list
from earmark.model.arrays import Floats

_MAX_LEVELS = 100_000


class Range(NamedTuple):
    """`levels` holds every value allowed, in order, or is None for a continuous range."""

    low: float
    high: float
    levels: Floats | None


def parse_range(name: str, bounds: object, step: object, values: object, log: bool) -> Range:
    ends = to_list(bounds, f"The range of {name!r}")
    if len(ends) != 2 or not all(is_number(end) and abs(end) < 1e100 for end in ends):
        raise EarmarkError(
            f"The range of {name!r} must be two finite numbers, such as (-12, 12), got {bounds!r}."
        )
    low, high = map(float, ends)
    if low >= high:
        raise EarmarkError(
            f"The range of {name!r}, {bounds!r}, is empty. Put the lower end first, or leave out "
            "a parameter that does not vary."
        )
    if high - low < 1e-6 * abs(high) + 1e-100:
        raise EarmarkError(
            f"The range of {name!r}, {bounds!r}, is too narrow for its size. Widen it, or give "
            "the parameter as an offset from its middle."
        )
    if log and low <= 0:
        raise EarmarkError(
            f"The range of {name!r} is logarithmic and must be above 0, got {bounds!r}."
        )
    if step is not None and values is not None:
        raise EarmarkError(f"{name!r} has both a step and values. Pass only one of them.")
    if values is not None:
        return Range(low, high, _parse_levels(name, values, low, high))
    return Range(low, high, None if step is None else _make_stepped_levels(name, step, low, high))


def _make_stepped_levels(name: str, step: object, low: float, high: float) -> Floats:
    width = (high - low) * (1 + 1e-9)
    if not (is_number(step) and width / _MAX_LEVELS < step <= width):
        raise EarmarkError(
            f"The step of {name!r} must fit into its range between 1 and {_MAX_LEVELS} times, "
            f"got {step!r}. Omit it for a continuous range."
        )
    levels = low + float(step) * np.arange(math.floor(width / step) + 1)
    return np.clip(round_to_scale(levels, high - low, 12), low, high)


def _parse_levels(name: str, values: object, low: float, high: float) -> Floats:
    levels = to_list(values, f"The values of {name!r}")
    if not all(is_number(level) and low <= level <= high for level in levels):
        raise EarmarkError(
            f"The values of {name!r} must be numbers from {low:g} to {high:g}, got {values!r}."
        )
    if len(set(levels)) < 2:
        raise EarmarkError(
            f"The values of {name!r} must include two or more that differ, got {values!r}."
        )
    return np.unique(np.array(levels, dtype=float))


def round_to_scale(values: Floats, magnitude: Floats | float, digits: int) -> Floats:
    """Round to the decimals that `magnitude` has at `digits` significant digits."""
    decimals = digits - np.ceil(np.log10(magnitude))
    up, down = 10.0 ** np.maximum(decimals, 0), 10.0 ** np.maximum(-decimals, 0)
    result: Floats = np.round(values * up / down) * down / up + 0.0
    return result
