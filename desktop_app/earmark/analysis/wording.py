"""Formatting of lists, counts and item names in user-facing text."""

from collections.abc import Collection, Iterable
from statistics import median

ANCHOR_LABELS = {"anchor35": "Low anchor (3.5 kHz)", "anchor70": "Mid anchor (7 kHz)"}


def format_item(item: str) -> str:
    """Return the display name of `item`: a MUSHRA anchor's ITU term, or else the id itself."""
    return ANCHOR_LABELS.get(item, item)


def format_list(names: Iterable[str], max_count: int = 12) -> str:
    """Return "a, b and c", or "a, b and 5 more"."""
    words = list(names)
    if len(words) > max_count:
        words[max_count - 1 :] = [f"{len(words) - max_count + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def format_count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def format_count_range(counts: Iterable[int], noun: str) -> str:
    """Return "40 trials", or "17 to 39 trials (median 26)"."""
    values = sorted(counts)
    largest = format_count(values[-1], noun)
    if values[0] == values[-1]:
        return largest
    return f"{values[0]:,} to {largest} (median {median(values):g})"


def format_skipped_rows(line_numbers: Collection[int], reason: str) -> list[str]:
    """Return a note on the rows that were left out, or no note if there are none."""
    if not len(line_numbers):
        return []
    count = format_count(len(line_numbers), "row")
    return [f"Left out: {count} where {reason}, the first on line {next(iter(line_numbers))}."]
