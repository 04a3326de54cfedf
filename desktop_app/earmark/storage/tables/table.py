"""Reading of users' tables (CSV, TSV, xlsx), and writing of CSV and TSV."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import copy
from functools import cached_property, reduce
from itertools import chain, islice, repeat, zip_longest
from pathlib import Path
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from earmark.errors import EarmarkError
from earmark.storage.files import write_atomically
from earmark.storage.tables.columns import CategoricalColumn, read_columns
from earmark.storage.tables.delimited import open_delimited
from earmark.storage.tables.excel import open_workbook
from earmark.storage.tables.footer import strip_footer
from earmark.storage.tables.header import Sheet, normalize_column_name
from earmark.storage.tables.numbers import (
    NotANumberError,
    infer_decimal_mark,
    is_number,
    parse_numbers,
)

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_FORMULA_STARTS = frozenset("'=+-@\t\r")
_TEXT_LITERAL = re.compile(r'="([^"]*)"')  # ="007" makes Excel keep leading zeros
_PLAIN_NUMBER = re.compile(r"-\d+(\.\d+)?")


class Table:
    """Named columns of text. Column lookup ignores letter case, spaces and underscores."""

    def __init__(
        self, path: Path, columns: dict[str, CategoricalColumn], line_numbers: NDArray[np.intp]
    ) -> None:
        self.path = path
        self.columns = tuple(columns)
        self.line_numbers = line_numbers  # 1-based line number of each row
        self.sheet_name = ""
        self.workbook_sheets: tuple[str, ...] = ()
        self._columns_by_name = columns
        self._names_by_key = {normalize_column_name(name): name for name in reversed(self.columns)}
        self._sample_columns = list(islice(columns.values(), 100))

    def __len__(self) -> int:
        return len(self.line_numbers)

    def __contains__(self, column: str) -> bool:
        return normalize_column_name(column) in self._names_by_key

    def find_column(self, *names: str) -> str | None:
        """Return the header's spelling of the first of `names` that is a column, or None."""
        matches = (self._names_by_key[normalize_column_name(n)] for n in names if n in self)
        return next(matches, None)

    def get_column(self, column: str) -> CategoricalColumn:
        name = column if column in self._columns_by_name else self.find_column(column)
        if name is None:
            raise EarmarkError(
                f"{self.path}: there is no column {column!r}; the header has "
                f"{', '.join(self.columns[:12])}. Add the column, or correct its name."
            )
        return self._columns_by_name[name]

    def get_strings(self, column: str) -> list[str]:
        return self.get_column(column).to_strings()

    def parse_numbers(
        self, column: str, *, allow_missing: bool = False, counts: bool = False
    ) -> NDArray[np.float64]:
        """Parse `column` as finite floats; with `allow_missing`, empty cells and `NA` become NaN.

        If the table's decimal mark is unknown, 1.234 is parsed as a decimal, unless the column
        holds `counts`: then it is rejected as ambiguous.
        """
        cells = self.get_column(column)
        try:
            numbers = parse_numbers(
                cells.values, self._decimal_mark, allow_missing=allow_missing, counts=counts
            )
        except NotANumberError as error:
            row = int(np.argmax(cells.match_value(error.text)))
            raise self.make_error(row, f"{column} {error}") from None
        return numbers[cells.codes]

    def select_rows(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> Table:
        """Return the selected `rows`. The subset keeps the full table's decimal mark."""
        subset = copy(self)
        subset._columns_by_name = {
            name: cells.select_rows(rows) for name, cells in self._columns_by_name.items()
        }
        subset.line_numbers = self.line_numbers[rows]
        return subset

    def assign_columns(self, columns: Mapping[str, CategoricalColumn]) -> Table:
        """Return a copy in which `columns` are added, or replace those of the same name."""
        table = Table(self.path, {**self._columns_by_name, **columns}, self.line_numbers)
        table.sheet_name, table.workbook_sheets = self.sheet_name, self.workbook_sheets
        return table

    def select_columns(self, names: Iterable[str]) -> Table:
        return Table(self.path, {name: self.get_column(name) for name in names}, self.line_numbers)

    def make_unique_name(self, name: str) -> str:
        """Return `name`, with primes appended if a column already has it."""
        return self.make_unique_name(f"{name}'") if name in self else name

    def make_error(self, row: int, message: str) -> EarmarkError:
        """Return an error prefixed with the path and the line number of the 0-based `row`."""
        return EarmarkError(f"{self.path}, line {self.line_numbers[row]}: {message}")

    @cached_property
    def _decimal_mark(self) -> str | None:
        return infer_decimal_mark(
            value for cells in self._sample_columns for value in cells.values[:20]
        )


def read_table(
    path: Path,
    *,
    expected_columns: Collection[str] = (),
    ragged_markers: Collection[str] = (),
    skip_repeated_headers: bool = True,
    sheet_name: str | None = None,
    has_header: bool = True,
) -> Table:
    """Read a table. Cells remain text, stripped of surrounding whitespace.

    The header is the row with the most `expected_columns`, or else the first full-width row. Empty
    rows and a footer of notes or totals are skipped, and short rows are padded. An unnamed column
    is called `column N`. Cells beyond the header's width are an error, unless the header contains
    one of `ragged_markers`, columns that identify formats with variable-length rows. With
    `skip_repeated_headers`, rows equal to the header (from concatenated files) are skipped. Unless
    `has_header`, all columns are unnamed.
    """
    with _open_sheet(path, expected_columns, sheet_name, has_header) as sheet:
        if not has_header:
            first_row = (sheet.header, sheet.header_line)
            sheet = sheet._replace(header=[], rows=chain([first_row], sheet.rows))
        columns, lines = read_columns(path, sheet)
    columns = [cells.rename_categories(map(_clean_cell, cells.values)) for cells in columns]
    header = [*map(_clean_cell, sheet.header)]
    skip_mask = _match_rows(columns, [])
    if skip_repeated_headers and sum(map(bool, header)) > 1:
        skip_mask |= _match_rows(columns, header)
    rows = strip_footer(path, columns, np.flatnonzero(~skip_mask), lines)
    if len(rows) < len(lines):
        columns, lines = [cells.select_rows(rows) for cells in columns], lines[rows]
    if _has_unnamed_row_labels(columns, header):
        header.insert(0, "")
    header += [] if has_header else [""] * len(columns)
    is_ragged = any(normalize_column_name(name) in ragged_markers for name in header)
    columns_by_name: dict[str, CategoricalColumn] = {}
    for index, (cells, name) in enumerate(zip_longest(columns, header)):
        if not (name or any(cells.values) or is_ragged):
            continue
        if name is None and not is_ragged:
            raise EarmarkError(
                f"{path}, line {lines[np.argmin(cells.match_value(''))]}: "
                "this row has more cells than "
                f"the header has names ({len(header)}). Name every column, and put double quotes "
                "around values that contain the delimiter."
            )
        if name in columns_by_name:
            error = EarmarkError(
                f"{path}, line {sheet.header_line}: two columns are called {name!r}. Rename one."
            )
            if is_number(name or ""):
                error.add_command_hint("If this row is no header, use --no-header.")
            raise error
        columns_by_name[name or f"column {index + 1}"] = cells
    table = Table(path, columns_by_name, lines)
    table.sheet_name, table.workbook_sheets = sheet.name, sheet.workbook_sheets
    return table


def _has_unnamed_row_labels(columns: Sequence[CategoricalColumn], header: Sequence[str]) -> bool:
    """Return whether the header omits a first column of row labels, as R's `write.table` does."""
    if not header or len(columns) != len(header) + 1 or "" in columns[-1].values:
        return False
    labels, row_count = columns[0].values, len(columns[0].codes)
    is_numbered = row_count > 2 and labels == tuple(map(str, range(1, row_count + 1)))
    return labels == tuple(header) or (is_numbered and not is_number(columns[1].values[0]))


def _match_rows(columns: Sequence[CategoricalColumn], cells: Sequence[str]) -> NDArray[np.bool_]:
    """Return a mask of the rows that equal `cells`, padded with empty strings."""
    masks = (
        column.match_value(cell)
        for column, cell in zip(columns, chain(cells, repeat("")), strict=False)
    )
    return reduce(np.logical_and, masks)


def _open_sheet(
    path: Path, expected_columns: Collection[str], sheet_name: str | None, has_header: bool
) -> AbstractContextManager[Sheet]:
    expected_keys, suffix = set(map(normalize_column_name, expected_columns)), path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise EarmarkError(f"{path}: {suffix} files are not supported. Save it as xlsx or CSV.")
    if suffix in (".xlsx", ".xlsm"):
        return open_workbook(path, expected_keys, sheet_name)
    if sheet_name is not None:
        raise EarmarkError(f"{path}: only an xlsx workbook has sheets. Leave out --sheet.")
    return open_delimited(path, expected_keys, has_header=has_header)


def normalize_text(text: str) -> str:
    """Strip `text`, compose its accents (NFC) and replace no-break spaces with spaces."""
    return normalize("NFC", text.strip()).replace("\N{NO-BREAK SPACE}", " ")


def _clean_cell(cell: str) -> str:
    cell = normalize_text(cell)
    if cell[:1] == "=" and (literal := _TEXT_LITERAL.fullmatch(cell)):
        return literal[1]
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def write_table(
    path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]], *, bom: bool = True
) -> None:
    """Write spreadsheet-compatible CSV, or TSV for a `.tsv` path. None and NaN become empty cells.

    Text that a spreadsheet would evaluate as a formula gets a leading `'`, which `read_table`
    removes.
    """
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
    writer.writerows(map(_format_row, chain([columns], rows)))
    encoding = "utf-8-sig" if bom else "utf-8"
    write_atomically(path, buffer.getvalue().encode(encoding, errors="backslashreplace"))


def escape_formula(text: str) -> str:
    is_formula = _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text


def _format_row(cells: Iterable[object]) -> list[object]:
    # No call is made for most cells. Only NaN differs from itself.
    return [
        (escape_formula(cell) if cell[:1] in _FORMULA_STARTS else cell)
        if isinstance(cell, str)
        else (cell if cell == cell else None)
        for cell in cells
    ]
