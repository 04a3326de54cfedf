"""Loading of a user's answer table, with or without a header, and resolution of column names."""

from collections.abc import Mapping
from pathlib import Path

from earmark.analysis.reading.headers import ROLE_WORDS, find_headers, is_numeric_column
from earmark.analysis.reading.layout import COLUMN_ALIASES
from earmark.analysis.reading.options import TableOptions
from earmark.analysis.reading.webmushra_rows import RESULT_FORMATS
from earmark.errors import EarmarkError
from earmark.storage.tables.columns import CategoricalColumn
from earmark.storage.tables.numbers import is_missing, is_number
from earmark.storage.tables.table import Table, read_table

_WEBMUSHRA_HEADERS = [header for columns in RESULT_FORMATS.values() for header in columns.values()]
_KNOWN_HEADERS = [
    *(name for names in COLUMN_ALIASES.values() for name in names),
    *(word + suffix for word in ROLE_WORDS["subject"] for suffix in ("", "id", "_id")),
    *_WEBMUSHRA_HEADERS,
]


def load_table(
    path: Path, overrides: Mapping[str, str], options: TableOptions
) -> tuple[Table, bool]:
    """Return the table, and whether it has a header. Without one, columns are `column 1`…"""
    names = [name for name in (*overrides.values(), *options.rating_columns) if name]
    if options.has_header is False or (
        options.has_header is None and names and all(map(str.isdecimal, names))
    ):
        table = read_table(path, sheet_name=options.sheet, has_header=False)
        if options.has_header is False or not _starts_with_header(table):
            return table, False
    expected = [*_KNOWN_HEADERS, *(name for name in names if not name.isdecimal())]
    table = read_table(
        path, expected_columns=expected, ragged_markers=_WEBMUSHRA_HEADERS, sheet_name=options.sheet
    )
    return table, True


def _starts_with_header(table: Table) -> bool:
    """Return whether the first row has known names or text above numbers, and none of it recurs."""
    columns = [table.get_column(header) for header in table.columns]
    first_cells = [cells.get_cell(0) for cells in columns]
    below = [cells.select_rows(table.line_numbers > table.line_numbers[0]) for cells in columns]
    if any(
        cell and not (is_number(cell) or is_missing(cell)) and is_numeric_column(cells)
        for cell, cells in zip(first_cells, below, strict=True)
    ):
        return True
    words = [word for words in ROLE_WORDS.values() for word in words]
    is_numbered = first_cells == [str(number + 1) for number in range(len(columns))]
    values = {value for cells in below for value in cells.values}
    return bool(is_numbered or find_headers(first_cells, words)) and values.isdisjoint(first_cells)


def resolve_position(table: Table, name: str) -> str:
    """Return `name` or, if it is a number and no header, the header at that 1-based position."""
    if name in table or not name.isdecimal():
        return name
    if f"column {name}" in table:
        return f"column {name}"
    if not 1 <= int(name) <= len(table.columns):
        raise EarmarkError(
            f"{table.path}: there is no column {name}. Use a number from 1 to {len(table.columns)}."
        )
    return table.columns[int(name) - 1]


def split_joined_header(table: Table, name: str) -> list[str]:
    """Return the headers that `name` denotes: itself, or the parts of `codec+bitrate`."""
    return [name] if name in table else [part.strip() for part in name.split("+")]


def join_columns(table: Table, overrides: Mapping[str, str]) -> Table:
    """Add a column for each override such as `codec+bitrate`, whose cells join those columns'."""
    joined = {}
    for name in overrides.values():
        if len(headers := split_joined_header(table, name)) > 1:
            parts = map(table.get_strings, headers)
            cells = (" ".join(filter(None, row)) for row in zip(*parts, strict=True))
            joined[name] = CategoricalColumn.from_strings(cells)
    return table.assign_columns(joined) if joined else table
