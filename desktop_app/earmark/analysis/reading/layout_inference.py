"""Inference of a table's layout, and of the columns that hold its answers."""

from collections.abc import Mapping, Sequence
from typing import cast

from earmark.analysis.data.table_reading import TableReading
from earmark.analysis.reading.headers import (
    CONDITION_WORDS,
    ROLE_WORDS,
    find_headers,
    group_numbered_headers,
    is_condition_header,
    is_metadata_header,
    is_numeric_column,
    make_header_key,
    match_pattern,
    split_words,
)
from earmark.analysis.reading.layout import COLUMN_ALIASES, group_by_columns
from earmark.analysis.reading.options import WIDE_LAYOUT_ROLES, TableOptions
from earmark.analysis.reading.reshaping import (
    find_matrix_labels,
    is_list_column,
    is_unlabelled_matrix,
    list_count_headers,
    match_batch_patterns,
)
from earmark.analysis.reading.roles import (
    find_programme_headers,
    find_roles,
    has_answer_roles,
    list_unused_columns,
)
from earmark.analysis.reading.scales import find_reference_names, has_mushra_names
from earmark.analysis.reading.webmushra import find_result_format
from earmark.errors import EarmarkError
from earmark.storage.tables.table import Table

_WIDE_ROLES = ("subject", "question", "programme", "item", "status")
_SUBJECT_STEMS = {"l", "s", "p", "u", "sub", *ROLE_WORDS["subject"]}
_VOTE_STEMS = {"v", "r", *ROLE_WORDS["rating"]}
_ANSWER_ALIASES = [
    name
    for role in ("winner", "slider", "a_chosen", "rating", "rank", "correct")
    for name in COLUMN_ALIASES[role]
]


def infer_layout(table: Table, overrides: Mapping[str, str], options: TableOptions) -> TableReading:
    """Return the layout and the roles. The roles are incomplete if no answers were found."""
    layout: str | None = options.layout
    patterns = {role: name for role, name in overrides.items() if "*" in name and name not in table}
    if layout == "batch" or (patterns and not layout):
        return _infer_batch(table, overrides, patterns or _find_batch_patterns(table))
    if layout == "webmushra" or (not layout and find_result_format(table)):
        return TableReading(layout="webmushra")
    if layout == "matrix" or not (layout or options.rating_columns or overrides):
        is_matrix = not table.find_column(*_ANSWER_ALIASES) and (
            find_matrix_labels(table) or is_unlabelled_matrix(table)
        )
        if layout or is_matrix:
            return _describe_matrix(table)
    columns = find_roles(table, overrides)
    if not (layout or options.rating_columns):
        ratings = find_headers(table.columns, ROLE_WORDS["rating"])
        if listed := [name for name in ratings if is_list_column(table.get_column(name))]:
            layout, columns = "lists", find_roles(table, {"rating": listed[0], **overrides})
        elif _has_definite_answers(table, columns, overrides):
            layout = "long"
        elif patterns := _find_batch_patterns(table):
            return _infer_batch(table, overrides, patterns)
    if layout not in ("long", "lists") and (
        wide := _infer_wide(table, columns, overrides, options)
    ):
        return wide
    unused = tuple(list_unused_columns(table, columns))
    return TableReading(layout=layout or "long", columns=columns, unused_columns=unused)


def _has_definite_answers(
    table: Table, columns: Mapping[str, str], overrides: Mapping[str, str]
) -> bool:
    """Return False also for a column such as `MOS`, which may summarise the columns of votes."""
    if not has_answer_roles(columns):
        return False
    is_named = "rating" in overrides or table.find_column(*COLUMN_ALIASES["rating"])
    unused = list_unused_columns(table, columns)
    return bool("rating" not in columns or is_named or not _find_vote_columns(unused))


def _describe_matrix(table: Table) -> TableReading:
    labels = find_matrix_labels(table)
    names = table.get_column(labels).values if labels else list_count_headers(table)
    used = {labels, *map(table.find_column, names)}
    return TableReading(
        layout="matrix",
        columns={"item": labels} if labels else {},
        unused_columns=tuple(header for header in table.columns if header not in used),
    )


def _find_batch_patterns(table: Table) -> dict[str, str]:
    """Return a header pattern for each role, if numbered columns hold both stimuli and answers."""
    groups = group_numbered_headers(table.columns)
    patterns: dict[str, str] = {}

    def rank_pattern(pattern: str) -> tuple[bool, int]:
        # A task that shuffles its clips returns them as answers, in the order that was presented.
        # Longer names, such as n_plays_q*, are a trial's metadata.
        return not pattern.casefold().startswith("answer."), len(split_words(pattern))

    for pattern in sorted(groups, key=rank_pattern):
        words = split_words(pattern)
        is_numeric = is_numeric_column(table.get_column(groups[pattern][0]))
        keys = {*words[-1:], make_header_key(pattern)}
        if is_numeric and not keys.isdisjoint([*ROLE_WORDS["rating"], "q"]):
            patterns.setdefault("rating", pattern)
        for role in ("a", "b", "winner", "item"):
            if not keys.isdisjoint(ROLE_WORDS[role]):
                patterns.setdefault(role, pattern)
                break
    for roles in (("a", "b", "winner"), ("item", "rating")):
        if all(role in patterns for role in roles):
            return {role: patterns[role] for role in roles}
    return {}


def _infer_batch(
    table: Table, overrides: Mapping[str, str], patterns: Mapping[str, str]
) -> TableReading:
    stacked = {name for names in match_batch_patterns(table, patterns).values() for name in names}
    others = table.select_columns(header for header in table.columns if header not in stacked)
    inferred = find_roles(others, {**overrides, **dict.fromkeys(patterns, "")})
    columns = {r: name for r, name in inferred.items() if r in _WIDE_ROLES or r in overrides}
    columns |= _find_programme(others, columns, overrides) if "rating" in patterns else {}
    unused = tuple(list_unused_columns(others, columns))
    return TableReading(layout="batch", columns={**columns, **patterns}, unused_columns=unused)


def _find_vote_columns(headers: Sequence[str]) -> tuple[str, list[str]] | None:
    """Return the layout and the headers of numbered columns such as `L1` or `vote_1`."""
    groups = group_numbered_headers(headers)
    for pattern in sorted(groups, key=lambda name: -len(groups[name])):
        stem = "".join(split_words(pattern)).removesuffix("id")
        if stem in _SUBJECT_STEMS or stem in _VOTE_STEMS:
            return "by-vote" if stem in _VOTE_STEMS else "by-subject", groups[pattern]
    return None


def _infer_wide(
    table: Table, inferred: Mapping[str, str], overrides: Mapping[str, str], options: TableOptions
) -> TableReading | None:
    chosen = _match_rating_columns(table, options.rating_columns)
    # Headers such as `a` or `score` are no longer roles, but conditions or questions.
    columns = {r: h for r, h in inferred.items() if r in _WIDE_ROLES and h not in set(chosen)}
    if "trial" in inferred and "programme" not in {*columns, *overrides}:
        columns["programme"] = inferred["trial"]
    columns |= _find_programme(table, columns, overrides)
    unused = list_unused_columns(table, columns)
    numeric = chosen or [
        header
        for header in unused
        if is_numeric_column(table.get_column(header))
        and is_condition_header(header)
        and not _is_row_label(table, header)
    ]
    votes = _find_vote_columns(numeric)
    labels = [
        header
        for header in list_unused_columns(table, {**columns, **{h: h for h in numeric}})
        if len(table.get_column(header).values) == len(table)
        and "" not in table.get_column(header).values
        and not is_metadata_header(header)
    ]
    layout = options.layout or _select_wide_layout(table, columns, numeric, votes, labels)
    if not layout or not (options.layout or chosen or len(numeric) > 1):
        return None
    if votes and layout == votes[0] and not chosen:
        numeric = votes[1]
    header_role = WIDE_LAYOUT_ROLES[layout]
    if layout == "by-item" and "item" in columns and "programme" not in {*columns, *overrides}:
        columns["programme"] = columns["item"]
    columns.pop(header_role, None)
    label_role = "subject" if layout == "by-item" else "item"
    if label_role not in {*columns, *overrides}:
        if labels:
            columns[label_role] = labels[0]
        elif label_role == "item" and "programme" in columns:
            columns["item"] = columns.pop("programme")
    stacked = set(numeric)
    return TableReading(
        layout=layout,
        columns=columns,
        rating_columns=tuple(numeric),
        unused_columns=tuple(h for h in list_unused_columns(table, columns) if h not in stacked),
    )


def _find_programme(
    table: Table, columns: Mapping[str, str], overrides: Mapping[str, str]
) -> dict[str, str]:
    if "programme" in columns or "programme" in overrides:
        return {}
    headers = find_programme_headers(table, columns)
    return {"programme": headers[0]} if headers else {}


def _is_row_label(table: Table, header: str) -> bool:
    """Return whether a numeric column is an id: by its name, or as a first column that counts."""
    values = table.get_column(header).values
    counters = [tuple(map(str, range(start, start + len(table)))) for start in (0, 1)]
    is_counter = header == table.columns[0] and len(table) > 2 and values in counters
    return is_counter or split_words(header)[-1:] in (["id"], ["no"], ["nr"], ["number"])


def _select_wide_layout(
    table: Table,
    columns: Mapping[str, str],
    numeric: Sequence[str],
    votes: tuple[str, list[str]] | None,
    labels: Sequence[str],
) -> str | None:
    """Return the layout that the headers and the row labels leave no doubt about, or else None."""
    if has_mushra_names(numeric) or find_reference_names(numeric):
        return "by-item"
    if "subject" in columns:
        if "item" in columns and not find_headers([columns["item"]], ["file", "clip", "sample"]):
            is_rating = [not set(split_words(h)).isdisjoint(ROLE_WORDS["rating"]) for h in numeric]
            return "by-question" if all(is_rating) else None
        key = group_by_columns(table, list(columns.values()))
        return "by-item" if "item" not in columns and len(set(key.tolist())) == len(key) else None
    if votes and (labels or columns.keys() & {"item", "programme"}):
        return votes[0]
    if "item" in columns:
        is_condition = find_headers([columns["item"]], CONDITION_WORDS)
        return "by-subject" if is_condition and all(map(str.isdecimal, numeric)) else None
    names = table.get_column(labels[0]).values if labels else ()
    if (rows := _find_vote_columns(names)) and rows[0] == "by-subject":
        return "by-item"
    return "by-subject" if has_mushra_names(names) else None


def _match_rating_columns(table: Table, names: Sequence[str]) -> list[str]:
    headers: list[str] = []
    for name in names:
        if "*" not in name or name in table:
            table.get_column(name)
            headers.append(cast(str, table.find_column(name)))
        elif matches := match_pattern(table.columns, name):
            headers += matches.values()
        else:
            raise EarmarkError(
                f"{table.path}: --ratings {name} matches no column; the header has "
                f"{', '.join(table.columns[:12])}."
            )
    return list(dict.fromkeys(headers))
