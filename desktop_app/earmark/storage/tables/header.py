"""Detection of the header row among a table's first rows."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from statistics import multimode
from typing import NamedTuple

from earmark.errors import EarmarkError

MAX_MEGABYTES = 500
MAX_COLUMNS = 20_000
HEADER_SEARCH_ROWS = 60  # number of leading rows searched for the header

Row = Sequence[str]


class Sheet(NamedTuple):
    header: Row
    header_line: int
    rows: Iterator[tuple[Row, int]]  # (cells, starting line number) of each row below the header
    name: str = ""  # empty unless the file is a workbook
    workbook_sheets: tuple[str, ...] = ()  # names of all the workbook's non-empty sheets


def normalize_column_name(name: str) -> str:
    return re.sub(r"[\s_]+", "_", name.strip()).casefold()


def count_expected_names(row: Row, expected_keys: set[str]) -> int:
    return len(expected_keys.intersection(map(normalize_column_name, row))) if expected_keys else 0


def find_header_index(rows: Sequence[Row], expected_keys: set[str]) -> int:
    """Return the index of the row with the most `expected_keys`, or of the first full-width row."""
    widths = [max((i + 1 for i, cell in enumerate(row) if cell.strip()), default=0) for row in rows]
    modal_width = max(multimode(filter(None, widths)), default=0)
    match_counts = [count_expected_names(row, expected_keys) for row in rows]
    is_wide = [width >= modal_width or width >= max(3, modal_width - 1) for width in widths]
    first_wide = next(
        (i for i, row in enumerate(rows) if is_wide[i] and row and not row[0].startswith("# ")), 0
    )
    best = max(range(len(rows)), key=lambda i: (match_counts[i], is_wide[i]), default=0)
    if not rows or not match_counts[best]:
        return first_wide
    # A single match is weak evidence: it may be a caption above the table, or a data cell.
    is_data = (
        best > first_wide
        and modal_width > 1
        and normalize_column_name(rows[best][0]) not in expected_keys
    )
    is_caption = best < first_wide and widths[best] > 1
    return first_wide if match_counts[best] == 1 and (is_data or is_caption) else best


def split_header(path: Path, rows: Iterator[tuple[Row, int]], expected_keys: set[str]) -> Sheet:
    head = list(islice(rows, HEADER_SEARCH_ROWS))
    if not any(cell.strip() for row, _ in head for cell in row):
        raise EarmarkError(f"{path}: the table is empty. Start it with a row of column names.")
    index = find_header_index([row for row, _ in head], expected_keys)
    return Sheet(*head[index], chain(head[index + 1 :], rows))
