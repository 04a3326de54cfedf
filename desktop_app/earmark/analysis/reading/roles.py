"""Inference of each column's role in a table with one answer to a row."""

from collections.abc import Mapping

import numpy as np

from earmark.analysis.data.columns import find_columns
from earmark.analysis.reading.headers import (
    CONDITION_WORDS,
    ROLE_WORDS,
    find_headers,
    is_metadata_header,
    is_numeric_column,
)
from earmark.analysis.reading.layout import BOOLEAN_WORDS, COLUMN_ALIASES, group_by_columns
from earmark.analysis.reading.reshaping import is_list_column
from earmark.analysis.reading.scales import has_mushra_names
from earmark.analysis.wording import format_list
from earmark.errors import EarmarkError
from earmark.storage.tables.table import Table

_COMMON_ROLES = {"subject", "question", "programme", "seconds", "status", "count", "visit"}
_ANSWER_KINDS: tuple[tuple[set[str], set[str]], ...] = (
    ({"a", "b", "winner"}, {"slider"}),
    ({"a", "b", "slider"}, set()),
    ({"a", "b", "a_chosen"}, {"slider"}),
    ({"winner", "loser"}, {"slider"}),
    ({"item", "rating"}, {"trial"}),
    ({"item", "rank"}, {"ranking", "trial"}),
)
"""The required and the optional roles of each kind of answer, except detections."""
_NON_SUBJECT_WORDS = [w for role in ("item", "programme", "question") for w in ROLE_WORDS[role]]
_DETECTION_ROLES = {"correct", "a", "b", "item", "form"}
_MAX_INFERRED_QUESTIONS = 12  # a column `task` or `test` with more values holds trial ids


def has_answer_roles(columns: Mapping[str, str]) -> bool:
    return "correct" in columns or any(required <= columns.keys() for required, _ in _ANSWER_KINDS)


def list_unused_columns(table: Table, columns: Mapping[str, str]) -> list[str]:
    used = set(columns.values())
    return [header for header in table.columns if header not in used]


def find_roles(table: Table, overrides: Mapping[str, str]) -> dict[str, str]:
    """Return the header for each role: from `overrides`, `COLUMN_ALIASES`, then `ROLE_WORDS`."""
    columns = find_columns(table, COLUMN_ALIASES, overrides)

    def assign_role(role: str, candidates: list[str]) -> None:
        if candidates and role not in columns and role not in overrides:
            columns[role] = candidates[0]

    def find_candidates(role: str) -> list[str]:
        return find_headers(list_unused_columns(table, columns), ROLE_WORDS[role])

    assign_role("subject", find_candidates("subject"))
    if not has_answer_roles(columns):
        if all(role in columns or find_candidates(role) for role in ("a", "b")):
            for role in ("a", "b", "correct", "winner"):
                assign_role(role, [] if "correct" in columns else find_candidates(role))
        elif "loser" in columns or find_candidates("loser"):
            for role in ("winner", "loser"):
                assign_role(role, find_candidates(role))
    if not has_answer_roles(columns):
        assign_role("item", find_candidates("item"))
        numeric = [h for h in find_candidates("rating") if is_numeric_column(table.get_column(h))]
        assign_role("rating", [] if "rank" in columns else numeric)
    if not has_answer_roles(columns) and "item" in columns and "a" not in columns:
        flags = filter(None, [columns.get("winner"), *find_candidates("winner")])
        assign_role("rank", [header for header in flags if _is_boolean(table, header)])
    questions = [h for h in find_candidates("question") if _is_question(table, h)]
    if not has_answer_roles(columns):  # in a wide table, `test` may be a condition
        questions = [h for h in questions if not is_numeric_column(table.get_column(h))]
    assign_role("question", questions)
    if {"item", "rank"} <= columns.keys() and "trial" not in columns:
        assign_role("ranking", find_candidates("ranking"))
    if {"item", "rating"} <= columns.keys():
        _prefer_mushra_conditions(table, columns, overrides)
        assign_role("programme", _find_programme_candidates(table, columns))
    return _drop_unused_roles(columns)


def _is_boolean(table: Table, header: str) -> bool:
    return {value.casefold() for value in table.get_column(header).values} <= {*BOOLEAN_WORDS, ""}


def _is_question(table: Table, header: str) -> bool:
    """Return whether `header` splits the rows into a few experiments or criteria."""
    cells = table.get_column(header)
    is_few = 1 < len(cells.values) <= min(_MAX_INFERRED_QUESTIONS, len(table) / 2)
    return is_few and "" not in cells.values


def _count_groups(table: Table, *headers: str | None) -> int:
    return len(np.unique(group_by_columns(table, [header for header in headers if header])))


def _is_crossed(table: Table, header: str, item_header: str) -> bool:
    """Return whether the items recur across the values of `header`, and those across the items."""
    largest_count = max(_count_groups(table, header), _count_groups(table, item_header))
    return _count_groups(table, header, item_header) > largest_count


def _find_crossed_conditions(table: Table, columns: Mapping[str, str]) -> list[str]:
    headers = find_headers(list_unused_columns(table, columns), ROLE_WORDS["item"])
    return [header for header in headers if _is_crossed(table, header, columns["item"])]


def _prefer_mushra_conditions(
    table: Table, columns: dict[str, str], overrides: Mapping[str, str]
) -> None:
    """BS.1534 calls the programme an item; the column with the reference has the conditions."""
    if "item" in overrides or has_mushra_names(table.get_column(columns["item"]).values):
        return
    for header in _find_crossed_conditions(table, columns):
        if has_mushra_names(table.get_column(header).values):
            if "programme" not in overrides:
                columns.setdefault("programme", columns["item"])
            columns["item"] = header
            return


def _find_programme_candidates(table: Table, columns: Mapping[str, str]) -> list[str]:
    page_headers = (columns.get(role) for role in ("subject", "question", "trial"))
    # A multi-stimulus test has one trial for each programme. Otherwise `trial` is a row counter.
    if "trial" in columns and _count_groups(table, *page_headers) < len(table):
        return [columns["trial"]]
    return find_programme_headers(table, columns)


def find_programme_headers(table: Table, columns: Mapping[str, str]) -> list[str]:
    """Return the unused columns that are named like programmes, and crossed with any items."""
    return [
        header
        for header in find_headers(list_unused_columns(table, columns), ROLE_WORDS["programme"])
        if "" not in table.get_column(header).values
        and ("item" not in columns or _is_crossed(table, header, columns["item"]))
    ]


def _drop_unused_roles(columns: dict[str, str]) -> dict[str, str]:
    kinds = [needed | optional for needed, optional in _ANSWER_KINDS if needed <= columns.keys()]
    if not has_answer_roles(columns):
        return columns
    used = _COMMON_ROLES.union(*(kinds or [_DETECTION_ROLES]))
    return {role: header for role, header in columns.items() if role in used}


def describe_pooled_columns(
    table: Table, columns: Mapping[str, str], overrides: Mapping[str, str]
) -> list[str]:
    """Return a note on each unused column that may hold the conditions or the questions."""
    advice = {}
    is_inferred = "rating" in columns and "item" not in overrides
    if is_inferred and not find_headers([columns["item"]], CONDITION_WORDS):
        for header in find_headers(_find_crossed_conditions(table, columns), CONDITION_WORDS)[:1]:
            advice[header] = (
                f"conditions, give it the role item, and {columns['item']} the role programme"
            )
    if "question" not in {*columns, *overrides}:
        for header in find_headers(list_unused_columns(table, columns), ROLE_WORDS["question"]):
            if 1 < len(table.get_column(header).values) < len(table) / 2:
                advice[header] = "questions, give it the role question"
    return [
        f"The scores are pooled over {header}, which is not used. If it names the {text}."
        for header, text in advice.items()
    ]


def reject_ambiguous_subject(table: Table, columns: Mapping[str, str]) -> None:
    """Raise if an unused column could identify the subjects, since that changes the intervals."""
    unused = list_unused_columns(table, columns)
    if subject := columns.get("subject"):
        rivals = [
            header
            for header in find_headers(unused, ROLE_WORDS["subject"])
            if _is_crossed(table, header, subject) and _could_be_subject(table, header, columns)
        ]
        candidates = [subject, *rivals] if rivals else []
    else:
        known = set(find_headers(unused, _NON_SUBJECT_WORDS))
        candidates = [
            header
            for header in unused
            if header not in known
            and not is_metadata_header(header)
            and _could_be_subject(table, header, columns)
        ]
    if candidates:
        counted = (f"{h} ({len(table.get_column(h).values):,} values)" for h in candidates)
        raise EarmarkError(
            f"{table.path}: {format_list(counted, 6)} could identify the subjects, which changes "
            "the intervals. Give one column the role subject, or state that none has it."
        ).add_command_hint(
            f"Use --column subject={candidates[0]}, or --column subject= for independent answers."
        )


def _could_be_subject(table: Table, header: str, columns: Mapping[str, str]) -> bool:
    """Return whether `header` groups the rows, other than by the stimuli or by the answer."""
    cells = table.get_column(header)
    if is_list_column(cells):  # in the layout `lists`, perhaps one id for each rating
        return "," in cells.values[0]
    if not 1 < len(cells.values) < 0.8 * len(table) or cells.match_value("").mean() > 0.2:
        return False
    if is_numeric_column(cells) and any(not v.isdecimal() for v in cells.values if v):
        return False
    roles = ("question", "programme", "a", "b", "winner", "loser", "item", "rating")
    others = (columns[role] for role in roles if role in columns)
    if any(_count_groups(table, header, other) == _count_groups(table, other) for other in others):
        return False
    # A file name belongs to one item, where a subject hears several.
    item = columns.get("item")
    return not item or _count_groups(table, item) == 1 or _is_crossed(table, header, item)
