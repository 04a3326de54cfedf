"""Reading of xlsx workbooks."""

import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path

lazy import openpyxl

from earmark.errors import EarmarkError
from earmark.storage.name_matching import NameMatcher
from earmark.storage.tables.header import (
    HEADER_SEARCH_ROWS,
    MAX_MEGABYTES,
    Row,
    Sheet,
    count_expected_names,
    split_header,
)
from earmark.storage.tables.numbers import is_number

MAX_COMPRESSION_RATIO = 100  # real sheets compress far less: each cell stores its address
_MAX_ROWS = 1_048_576  # limit of the xlsx format


@contextmanager
def open_workbook(path: Path, expected_keys: set[str], name: str | None) -> Iterator[Sheet]:
    """Open the sheet called `name` or, if it is None, the one most likely to hold the data."""
    try:
        with zipfile.ZipFile(path) as archive:
            uncompressed_size = sum(member.file_size for member in archive.infolist())
        max_size = min(
            max(MAX_COMPRESSION_RATIO * path.stat().st_size, 2**22), MAX_MEGABYTES * 2**20
        )
        if uncompressed_size > max_size:
            raise EarmarkError(
                f"{path}: the uncompressed workbook exceeds the limit of {MAX_MEGABYTES} MB, or of "
                f"{MAX_COMPRESSION_RATIO} times its size. Save the sheet as CSV."
            )
        with (
            warnings.catch_warnings(action="ignore"),  # about styles and charts, which are unused
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook,
        ):
            sheets = []
            for worksheet in workbook.worksheets:
                worksheet.reset_dimensions()  # some programs write incorrect dimensions
                rows = _iter_nonempty_rows(worksheet.iter_rows(values_only=True))
                if first := next(rows, None):
                    sheet = split_header(path, chain([first], rows), expected_keys)
                    sheets.append(sheet._replace(name=worksheet.title))
            if not sheets:
                split_header(path, iter(()), expected_keys)  # raises the error for an empty table
            selected = _select_sheet(path, sheets, expected_keys, name)
            yield selected._replace(workbook_sheets=tuple(sheet.name for sheet in sheets))
    except (OSError, zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or "this is not a readable xlsx workbook"
        raise EarmarkError(
            f"{path}: {cause}. Check the path, or save it again without a password."
        ) from error


def _select_sheet(
    path: Path, sheets: Sequence[Sheet], expected_keys: set[str], name: str | None
) -> Sheet:
    names = [sheet.name for sheet in sheets]
    if name is not None:
        if (match := NameMatcher(names).find_name(name)) is None:
            raise EarmarkError(
                f"{path}: there is no sheet {name!r} with data. Use one of {', '.join(names[:12])}."
            )
        return sheets[names.index(match)]
    heads = [list(islice(sheet.rows, HEADER_SEARCH_ROWS)) for sheet in sheets]

    def rank_sheet(index: int) -> tuple[int, bool, int, int]:
        cells = [cell for row, _ in heads[index] for cell in row if cell]
        match_count = count_expected_names(sheets[index].header, expected_keys)
        is_numeric = 2 * sum(map(is_number, cells)) > len(cells)
        # One expected name is weak evidence: a cover sheet or a code book can have it too.
        if match_count > 1:
            return match_count, True, 0, 0
        return 0, is_numeric, match_count, len(cells)

    best = max(range(len(sheets)), key=rank_sheet)
    return sheets[best]._replace(rows=chain(heads[best], sheets[best].rows))


def _iter_nonempty_rows(rows: Iterable[Sequence[object]]) -> Iterator[tuple[Row, int]]:
    """Yield the non-empty rows, trimmed of trailing empty cells, with their line numbers.

    A cell with only formatting pads its sheet, by up to a million rows and 16,384 columns.
    """
    for line, row in enumerate(rows, 1):
        if line > _MAX_ROWS:
            raise ValueError("a row lies beyond the end of the sheet")
        if remaining_count := len(row) - row.count(None):
            cells = []
            for cell in row:
                cells.append(_format_cell(cell))
                if not (remaining_count := remaining_count - (cell is not None)):
                    break
            if any(map(str.strip, cells)):
                yield cells, line


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return "" if cell is None else str(cell)
