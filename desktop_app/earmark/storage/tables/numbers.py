"""Parsing of localized numbers: 1234.5, 1234,5, 1,234.5, 1.234,5 and 1 234,5."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_DECIMAL_MARKS = (".", ",")
_PATTERN_BY_MARK = {
    mark: re.compile(
        rf"[+-]?(\d*|[1-9]\d{{0,2}}([{group}\s'’]\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


class NotANumberError(ValueError):
    def __init__(self, text: str, message: str) -> None:
        super().__init__(f"{text[:60]!r} {message}" if text else message)
        self.text = text


def parse_numbers(
    texts: Sequence[str], table_mark: str | None, *, allow_missing: bool, counts: bool
) -> NDArray[np.float64]:
    """Parse one column. The decimal mark of 1,234 comes from `texts`, else from `table_mark`."""
    with suppress(ValueError):
        numbers, joined = np.array(texts, dtype=float), "".join(texts)
        is_ambiguous = "." in joined and (table_mark == "," or (counts and not table_mark))
        if np.isfinite(numbers).all() and "_" not in joined and not is_ambiguous:
            return numbers

    get_mark = cache(lambda: infer_decimal_mark(texts) or table_mark)

    def parse_cell(text: str) -> float:
        if allow_missing and is_missing(text):
            return math.nan
        candidates = _parse_finite_candidates(text)
        if len(set(candidates.values())) == 1:
            return candidates.popitem()[1]
        if known_mark := get_mark():
            return candidates[known_mark]
        if "." in text and not counts:
            return candidates["."]
        small, large = sorted(candidates.values(), key=abs)
        remedy = (
            "with no thousands separator, and not with exactly three decimals"
            if "." in text
            else "with a decimal point and no thousands separator"
        )
        raise NotANumberError(text, f"may mean {small:g} or {large:g}. Write it {remedy}.")

    return np.array([parse_cell(text) for text in texts], dtype=float)


def infer_decimal_mark(texts: Iterable[str]) -> str | None:
    """Return the decimal mark required by the unambiguous `texts`, or None if there is not one."""
    marks = {
        next(iter(candidates))
        for candidates in map(_parse_candidates, texts)
        if len(candidates) == 1
    }
    return marks.pop() if len(marks) == 1 else None


def _parse_candidates(text: str) -> dict[str, float]:
    """Return the value of `text` under each decimal mark for which it is valid."""
    text = text.replace("−", "-")
    candidates = {}
    for mark in _DECIMAL_MARKS:
        if _PATTERN_BY_MARK[mark].fullmatch(text):
            try:
                candidates[mark] = float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(",", "."))
            except ValueError:
                continue
    return candidates


def _parse_finite_candidates(text: str) -> dict[str, float]:
    if not text:
        raise NotANumberError(text, "is empty. Fill in a number, or delete the row.")
    candidates = _parse_candidates(text)
    if not candidates or not all(map(math.isfinite, candidates.values())):
        raise NotANumberError(text, "is not a finite number. Write it like -3.5, with no unit.")
    return candidates


def is_missing(text: str) -> bool:
    return text.casefold() in _MISSING


@lru_cache(maxsize=4096)  # the columns of a wide table repeat the same few ratings
def is_number(text: str) -> bool:
    return bool(_parse_candidates(text))
