"""Inference of the rating scale and the hidden reference."""

import re
from collections.abc import Iterable

import numpy as np

from earmark.analysis.data.answers import DIFFERENCE_SCALE, MUSHRA_SCALE, RatingScale
from earmark.analysis.reading.layout import RoleTable
from earmark.analysis.wording import format_list
from earmark.errors import EarmarkError
from earmark.storage.name_matching import NameMatcher

UNKNOWN_SCALE = RatingScale("points of the rating scale")
_NAMED_SCALES = {"mushra": MUSHRA_SCALE, "difference": DIFFERENCE_SCALE, "none": UNKNOWN_SCALE}
_HIDDEN_NAMES = ("hiddenreference", "hiddenref")
_REFERENCE_NAMES = (
    *_HIDDEN_NAMES,
    *("reference", "ref", "original", "orig", "clean", "source", "groundtruth", "gt", "hr"),
)
_RANGE = re.compile(r"(-?\d+(?:\.\d+)?) ?(?:\.\.|-|–|:|,|to) ?(-?\d+(?:\.\d+)?)")


def _make_name_key(name: str) -> str:
    return re.sub(r"[\W_]|\.(wav|flac)$", "", name.casefold())


def find_reference_names(items: Iterable[str]) -> list[str]:
    """Return the items that are named like a reference, the most explicit name first."""
    matches = [item for item in items if _make_name_key(item) in _REFERENCE_NAMES]
    return sorted(matches, key=lambda item: _REFERENCE_NAMES.index(_make_name_key(item)))


def has_mushra_names(items: Iterable[str]) -> bool:
    keys = map(_make_name_key, items)
    return any("anchor" in key or key in (*_HIDDEN_NAMES, "reference", "ref") for key in keys)


def make_range_scale(low: float, high: float) -> RatingScale:
    return RatingScale(f"points from {low:g} to {high:g}", (low, high))


def parse_scale(text: str) -> RatingScale:
    if scale := _NAMED_SCALES.get(text.strip().casefold()):
        return scale
    if (match := _RANGE.fullmatch(text.strip())) and float(match[1]) < float(match[2]):
        return make_range_scale(float(match[1]), float(match[2]))
    raise EarmarkError(
        f"--scale must be mushra, difference, none or a range such as 1..5, got {text!r}."
    )


def format_scale(scale: RatingScale) -> str:
    """Return the value of `--scale` that gives `scale`."""
    names = (name for name, named in _NAMED_SCALES.items() if named == scale)
    return next(names, "{:g}..{:g}".format(*scale.bounds))


def infer_scale(
    rows: RoleTable, scale: RatingScale | None, reference: str | None
) -> tuple[RatingScale, str]:
    """Return one question's scale and hidden reference. None means that the value is inferred."""
    items = rows.get_column("item").values
    values = rows.parse_numbers("rating", allow_missing=True)
    named = find_reference_names(items)[:1] if reference is None else [reference]
    name = (NameMatcher(items).find_name(named[0]) or "") if named else ""
    if scale is None:
        is_out_of_100 = (values > 10).any() and not ((values < 0) | (values > 100)).any()
        is_mushra = is_out_of_100 and (bool(reference) or _is_mushra_like(rows, name))
        scale = MUSHRA_SCALE if is_mushra else UNKNOWN_SCALE
    low, high = scale.bounds
    rows.require_rows(
        ~((values < low) | (values > high)),
        "rating",
        f"is off the scale from {low:g} to {high:g}. Correct the rating, or the scale.",
    )
    return scale, name if reference or scale == MUSHRA_SCALE else ""


def reject_unknown_reference(rows: RoleTable, reference: str) -> None:
    items = rows.get_column("item").values
    if NameMatcher(items).find_name(reference) is None:
        raise EarmarkError(
            f"{rows.table.path}: the hidden reference {reference!r} is not among the rated items"
            + (f", which are {format_list(items)}." if any(items) else ".")
        )


def _is_mushra_like(rows: RoleTable, reference: str) -> bool:
    """Look for more than a name: any test may have a clean condition that is called `ref`."""
    items, values = rows.get_column("item"), rows.parse_numbers("rating", allow_missing=True)
    if _make_name_key(reference) in _HIDDEN_NAMES:
        return True
    if any("anchor" in _make_name_key(item) for item in items.values) and (values >= 90).any():
        return True
    ratings = values[items.match_value(reference) & ~np.isnan(values)]
    if not (reference and len(ratings)):
        return False
    # MUSHRA's subjects must give 100 to one signal of each trial.
    is_explicit = _make_name_key(reference) == "reference" or "trial" in rows
    return bool(np.mean(ratings >= 99.5) >= 1 / 3 or (is_explicit and np.median(ratings) >= 90))
