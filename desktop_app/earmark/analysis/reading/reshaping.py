"""Conversion of wide sheets, batches, lists and count matrices to one answer to a row."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np
lazy import pandas as pd

from earmark.analysis.reading.headers import is_numeric_column, match_pattern
from earmark.errors import EarmarkError
from earmark.storage.tables.columns import MAX_CELLS, CategoricalColumn
from earmark.storage.tables.table import Table

_TOTAL_LABELS = ("total", "sum")
_EMPTY_DIAGONAL = re.compile(r"0([.,]0*)?(e[+-]?0+)?|[-x–—]?|n/?a|nan", re.IGNORECASE)
_LIST = re.compile(r"\[.*\]", re.DOTALL)


@dataclass(frozen=True)
class LongTable:
    """A table with one answer to a row. Each row keeps the line number of its source."""

    table: Table
    columns: dict[str, str]  # role -> header
    scale: str | None = None  # a value of --scale, if the format implies one
    notes: list[str] = field(default_factory=list)


def _to_frame(table: Table, headers: Sequence[str]) -> pd.DataFrame:
    cells = np.empty((len(table), len(headers)), object)
    for index, header in enumerate(headers):
        cells[:, index] = table.get_strings(header)
    return pd.DataFrame(cells, columns=list(headers), dtype=object)


def _join_rows(
    source: Table, stacked: pd.DataFrame, consumed: Sequence[str], columns: Mapping[str, str]
) -> LongTable:
    """Join `stacked`, whose columns are roles and whose index is source rows, to other columns."""
    consumed_headers = set(consumed)
    kept = source.select_columns(h for h in source.columns if h not in consumed_headers)
    if len(stacked) * len(kept.columns) > MAX_CELLS:
        raise EarmarkError(
            f"{source.path}: with one answer to a row, the table exceeds the limit of "
            f"{MAX_CELLS:,} cells. Remove unneeded columns."
        )
    names = {str(role): kept.make_unique_name(str(role)) for role in stacked.columns}
    table = kept.select_rows(stacked.index.to_numpy(np.intp)).assign_columns(
        {
            name: CategoricalColumn.from_strings(stacked[role].tolist())
            for role, name in names.items()
        }
    )
    return LongTable(table, {**columns, **names})


def _stack_cells(table: Table, headers: Sequence[str], header_role: str) -> pd.DataFrame:
    """Return the non-empty cells under `headers`, row by row, in a column called `rating`."""
    cells = cast("pd.Series[str]", _to_frame(table, headers).stack())
    filled = cells.loc[cells != ""].rename("rating")
    stacked = filled.rename_axis([None, header_role or "header"]).reset_index(1)
    return stacked if header_role else stacked[["rating"]]


def stack_wide_table(
    table: Table, headers: Sequence[str], header_role: str, columns: Mapping[str, str]
) -> LongTable:
    """Stack the ratings under `headers`. The headers themselves get `header_role`, if any."""
    return _join_rows(table, _stack_cells(table, headers, header_role), headers, columns)


def match_batch_patterns(table: Table, patterns: Mapping[str, str]) -> dict[str, list[str]]:
    """Return each role's headers, one for each trial: a `*` that all `patterns` have in common."""
    matches = {role: match_pattern(table.columns, pattern) for role, pattern in patterns.items()}
    keys = [
        key
        for key in next(iter(matches.values()), ())
        if all(key in headers for headers in matches.values())
    ]
    if not keys:
        raise EarmarkError(
            f"{table.path}: no numbered columns of trials were found. Choose another layout."
        ).add_command_hint(
            "Or write * for the number that a trial's columns share, as in "
            "--column item=Input.audio* --column rating=Answer.score*."
        )
    return {role: [headers[key] for key in keys] for role, headers in matches.items()}


def stack_batch(table: Table, patterns: Mapping[str, str], columns: Mapping[str, str]) -> LongTable:
    headers = match_batch_patterns(table, patterns)
    stacked = pd.DataFrame(
        {role: _to_frame(table, names).to_numpy().ravel() for role, names in headers.items()},
        index=np.repeat(np.arange(len(table)), len(next(iter(headers.values())))),
        dtype=object,
    )
    consumed = [name for names in headers.values() for name in names]
    return _join_rows(table, stacked[(stacked != "").any(axis=1)], consumed, columns)


def is_list_column(cells: CategoricalColumn) -> bool:
    return bool(cells.values) and all(map(_LIST.fullmatch, cells.values))


def explode_lists(table: Table, columns: Mapping[str, str]) -> LongTable:
    """Give a row to each element of cells such as `[41, 32]`, as pandas saves lists."""
    listed = {role: h for role, h in columns.items() if is_list_column(table.get_column(h))}
    if "rating" not in listed:
        raise EarmarkError(
            f"{table.path}: no column holds lists of ratings, such as [4, 5]. Give one the role "
            "rating, or choose another layout."
        ).add_command_hint("Use --column rating=HEADER, or --layout.")
    lists = pd.DataFrame(
        {role: [*map(_split_list, table.get_strings(header))] for role, header in listed.items()}
    )
    is_ragged = lists.map(len).nunique(axis=1).to_numpy() > 1
    if is_ragged.any():
        message = f"the lists in {' and '.join(listed.values())} differ in length. Make them equal."
        raise table.make_error(int(is_ragged.argmax()), message)
    return _join_rows(table, lists.explode([*listed]).dropna(), [*listed.values()], columns)


def _split_list(text: str) -> list[str]:
    elements = text[1:-1].split("," if "," in text else None)
    return [element.strip().strip("'\"") for element in elements]


def find_matrix_labels(table: Table) -> str | None:
    """Return the column of unique row labels, most of which are also headers, or else None."""
    for header in table.columns:
        names = table.get_column(header).values
        items = [name for name in names if name.casefold() not in _TOTAL_LABELS]
        if len(names) == len(table) and sum(item in table for item in items) > max(
            len(items) / 2, 1
        ):
            return header
    return None


def list_count_headers(table: Table) -> list[str]:
    """Return the columns of a matrix without row labels: all, or else those that hold numbers."""
    if len(table) == len(table.columns):
        return list(table.columns)
    return [header for header in table.columns if is_numeric_column(table.get_column(header))]


def is_unlabelled_matrix(table: Table) -> bool:
    """Return whether the numbers of `table` form a square with no counts on its diagonal."""
    if not 1 < len(table) <= len(table.columns):
        return False
    columns = [table.get_column(header) for header in list_count_headers(table)]
    return len(table) == len(columns) and all(
        _EMPTY_DIAGONAL.fullmatch(cells.get_cell(index))
        and is_numeric_column(cells.select_rows(np.arange(len(table)) != index))
        for index, cells in enumerate(columns)
    )


def stack_matrix(table: Table) -> LongTable:
    """Convert a matrix whose cells count wins of the row's item over the column's item."""
    if labels := find_matrix_labels(table):
        names = table.get_strings(labels)
    elif len(names := list_count_headers(table)) != len(table):
        raise EarmarkError(
            f"{table.path}: a matrix of counts must be square, or have the same names on its rows "
            f"as on its columns. This has {len(table):,} rows and {len(table.columns):,} columns."
        )
    rows = [row for row, name in enumerate(names) if name.casefold() not in _TOTAL_LABELS]
    for row in rows:
        if names[row] not in table:
            message = f"no column is called {names[row]!r}. Spell row and column alike."
            raise table.make_error(row, message)
    items = [names[row] for row in rows]
    table = table.select_rows(np.array(rows, np.intp))
    counts = np.zeros((len(items), len(items)))
    for index, item in enumerate(items):
        # The diagonal is not parsed: people fill it with any mark.
        is_other = np.arange(len(items)) != index
        column = table.select_columns([item]).select_rows(is_other)
        counts[is_other, index] = column.parse_numbers(item, allow_missing=True, counts=True)
    winners, losers = np.nonzero(np.nan_to_num(counts))
    item_column = CategoricalColumn(tuple(items), np.arange(len(items)))
    cells = {
        "winner": item_column.select_rows(winners),
        "loser": item_column.select_rows(losers),
        "count": CategoricalColumn.from_strings(map("{:.15g}".format, counts[winners, losers])),
    }
    return LongTable(Table(table.path, cells, table.line_numbers[winners]), {r: r for r in cells})
