"""Translation of a lab's own answer codes, and removal of rows without an answer."""

import re
from collections.abc import Mapping

import numpy as np

from earmark.analysis.reading.headers import ROLE_WORDS, make_header_key
from earmark.analysis.reading.layout import BOOLEAN_WORDS, RoleTable
from earmark.analysis.wording import format_skipped_rows
from earmark.errors import EarmarkError
from earmark.storage.name_matching import normalize_name
from earmark.storage.tables.columns import CategoricalColumn
from earmark.storage.tables.numbers import is_missing, is_number

_CHOICE_ROLES = ("winner", "slider", "a_chosen", "correct")
_ANSWER_ROLES = (*_CHOICE_ROLES, "rating", "rank")
_ROLES_BY_MEANING = {
    **dict.fromkeys(("a", "b", "tie"), ("winner",)),
    **dict.fromkeys(("yes", "no"), ("a_chosen", "correct", "rank")),
    "missing": _ANSWER_ROLES,
}
_TIE_KEYS = {"both", "neither", "similar", "equally", "nopref", "neutral", "nodiff", "tied"}
_TIE_ABBREVIATIONS = {"s", "t", "e", "eq", "np", ""}  # "" is the key of =
_NO_ANSWER_WORDS = {"undecided", "unknown", "undefined", "skip", "skipped", "{}"}
_ACR_WORDS = {"bad": "1", "poor": "2", "fair": "3", "good": "4", "excellent": "5"}
_LABELLED_NUMBER = re.compile(r"(-?\d+) ?[-:=.)]? +\(?[^\W\d]\D*|[^\W\d]\D*\((-?\d+)\)")


def apply_codes(
    rows: RoleTable, overrides: Mapping[str, str], notes: list[str]
) -> tuple[RoleTable, dict[str, str]]:
    """Return `rows` in Earmark's own notation, and the meaning of each code that was replaced."""
    explicit = {normalize_name(text): meaning.casefold() for text, meaning in overrides.items()}
    for text, meaning in explicit.items():
        if meaning not in _ROLES_BY_MEANING and not is_number(meaning):
            raise EarmarkError(
                f"The answer code {meaning}={text}: {meaning!r} must be a, b, tie, yes, no, "
                "missing or the number that a rating's label stands for."
            )
    applied: dict[str, str] = {}
    for role in (role for role in _ANSWER_ROLES if role in rows):
        given = {
            value: explicit[key]
            for value in rows.get_column(role).values
            if (key := normalize_name(value)) in explicit
            and role in _ROLES_BY_MEANING.get(explicit[key], ("rating", "slider"))
        }
        codes = _infer_codes(rows, role, given) | given
        if codes:
            rows = rows.replace_column(role, _translate_column(rows, role, codes))
            applied |= {text: code for text, code in codes.items() if text.casefold() != code}
    return _drop_unanswered_rows(rows, notes), applied


def _infer_codes(rows: RoleTable, role: str, given: Mapping[str, str]) -> dict[str, str]:
    values = [value for value in rows.get_column(role).values if value and value not in given]
    if role == "winner":
        return _infer_winner_codes(rows, values) if "a" in rows else {}
    if role == "rank":
        return _infer_pick_codes(rows, values)
    codes = {v: "missing" for v in values if v.casefold() in _NO_ANSWER_WORDS}
    if role != "rating":
        return codes | {value: "missing" for value in values if is_missing(value)}
    labels = [value for value in values if value not in codes and not is_missing(value)]
    if len(labels) > 2 and all(label.casefold() in _ACR_WORDS for label in labels):
        return codes | {label: _ACR_WORDS[label.casefold()] for label in labels}
    matches = [_LABELLED_NUMBER.fullmatch(label) for label in labels if not is_number(label)]
    # The same word after several numbers is a unit, not a label.
    if all(matches) and len({re.sub(r"[\d-]", "", m[0]) for m in matches if m}) == len(matches) > 1:
        return codes | {match[0]: match[1] or match[2] for match in matches if match}
    return codes


def _infer_winner_codes(rows: RoleTable, values: list[str]) -> dict[str, str]:
    ids = {normalize_name(name) for role in "ab" for name in rows.get_column(role).values}
    unknown = [value for value in values if normalize_name(value) not in ids]
    codes = {
        value: "missing"
        for value in unknown
        if is_missing(value) or value.casefold() in _NO_ANSWER_WORDS
    }
    codes |= {value: "tie" for value in unknown if make_header_key(value) in _TIE_KEYS}
    # A word such as `b` denotes a side only if no winner is named by id, and no item is `a`.
    if len(unknown) < len(values) or not ids.isdisjoint({"a", "b", "left", "right"}):
        return codes
    if {value for value in unknown if value not in codes} == {"1", "2"}:
        return codes | {"1": "a", "2": "b"}
    for side, letter in (("a", "l"), ("b", "r")):
        keys = {*ROLE_WORDS[side], letter, make_header_key(rows.columns[side])}
        codes |= {value: side for value in unknown if make_header_key(value) in keys}
    if {"a", "b"} & set(codes.values()):
        abbreviated = (value for value in unknown if make_header_key(value) in _TIE_ABBREVIATIONS)
        codes = {value: "tie" for value in abbreviated if value.isalpha() or value == "="} | codes
    return codes


def _infer_pick_codes(rows: RoleTable, values: list[str]) -> dict[str, str]:
    words = {value: value.casefold() for value in values}
    if not all(word in BOOLEAN_WORDS for word in words.values()):
        return {}
    if all(map(is_number, values)):
        # 0 and 1 in equal numbers, under the header `rank`, are the ranks of two items.
        ranks = rows.parse_numbers("rank", allow_missing=True)
        is_ranked = make_header_key(rows.columns["rank"]) == "rank" and np.mean(ranks == 0) <= 0.5
        if is_ranked or not (ranks == 0).any():
            return {}
    return {value: "yes" if BOOLEAN_WORDS[word] else "no" for value, word in words.items()}


def _translate_column(rows: RoleTable, role: str, codes: Mapping[str, str]) -> CategoricalColumn:
    cells = rows.get_column(role)
    texts = {"missing": "", "yes": "1", "no": "" if role == "rank" else "0"}
    translated = cells.rename_categories(
        texts.get(codes[value], codes[value]) if value in codes else value for value in cells.values
    )
    if role != "winner" or "a" not in rows:
        return translated
    winners = np.array(translated.to_strings(), object)
    for side in "ab":
        is_side = np.array([codes.get(value) == side for value in cells.values])[cells.codes]
        winners[is_side] = np.array(rows.get_column(side).to_strings(), object)[is_side]
    return CategoricalColumn.from_strings(winners)


def _drop_unanswered_rows(rows: RoleTable, notes: list[str]) -> RoleTable:
    is_rejected = np.array(
        [v.casefold() == "rejected" for v in rows.get_column("status").values], bool
    )
    masks = {"the assignment was rejected": is_rejected[rows.get_column("status").codes]}
    if any(role in rows for role in _CHOICE_ROLES):
        has_answer = [rows.find_nonempty(role) for role in (*_ANSWER_ROLES, "loser")]
        if "rating" in rows or "rank" in rows:
            has_answer.append(rows.find_nonempty("item"))
        masks["there is no answer"] = ~np.any(has_answer, axis=0)
    is_dropped = np.zeros(len(rows), bool)
    for reason, mask in masks.items():
        notes += format_skipped_rows(rows.table.line_numbers[mask & ~is_dropped], reason)
        is_dropped |= mask
    return rows.select_rows(~is_dropped)
