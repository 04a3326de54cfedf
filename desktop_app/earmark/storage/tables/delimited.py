"""Reading of delimited text files, with delimiter detection."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from statistics import mode

from earmark.errors import EarmarkError
from earmark.storage.files import read_text
from earmark.storage.tables.header import (
    HEADER_SEARCH_ROWS,
    MAX_COLUMNS,
    MAX_MEGABYTES,
    Row,
    Sheet,
    count_expected_names,
    find_header_index,
    split_header,
)

MAX_LINE_CHARACTERS = 1_000_000
_SAMPLE_CHARACTERS = 500_000
# In order of preference on a tie: commas also occur in numbers and titles.
_DELIMITERS = "\t;|, "


@contextmanager
def open_delimited(path: Path, expected_keys: set[str], *, has_header: bool) -> Iterator[Sheet]:
    # Each part of a concatenated file may start with a byte-order mark.
    text = read_text(path, limit_mb=MAX_MEGABYTES).replace("\ufeff", "")
    _check_line_lengths(path, text)
    if "\0" in text:
        raise EarmarkError(f"{path}: this is not a text table. Save it as CSV in UTF-8, or xlsx.")
    if declared := re.match(r'"?sep=(.)"?.*', text, re.IGNORECASE):
        delimiter, text = declared[1], text[declared.end() :]
    else:
        head = text[:_SAMPLE_CHARACTERS].split("\n")[:HEADER_SEARCH_ROWS]
        delimiter = max(
            _DELIMITERS,
            key=lambda candidate: _rank_delimiter(head, candidate, expected_keys, has_header),
        )
    # A BytesIO takes a quarter of the memory of a StringIO.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")
    del text
    with lines:
        yield split_header(path, _iter_rows(path, lines, delimiter), expected_keys)


def _check_line_lengths(path: Path, text: str) -> None:
    start = 0
    while len(text) - start > MAX_LINE_CHARACTERS:
        end = text.rfind("\n", start, start + MAX_LINE_CHARACTERS + 1)
        if end < 0:
            line = text.count("\n", 0, start) + 1
            raise EarmarkError(
                f"{path}, line {line}: this line exceeds the limit of {MAX_LINE_CHARACTERS:,} "
                "characters. Check that it is the right file, with one row per line."
            )
        start = end + 1


def _iter_rows(path: Path, lines: Iterator[str], delimiter: str) -> Iterator[tuple[Row, int]]:
    # The appended empty line is a sentinel: only an unclosed quote stops it being an empty row.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=delimiter, skipinitialspace=True)
    row: Row = []
    start = end = 0
    try:
        for row in reader:
            start, end = end + 1, reader.line_num
            if len(row) > MAX_COLUMNS:
                raise EarmarkError(
                    f"{path}, line {start}: this row exceeds the limit of {MAX_COLUMNS:,} columns. "
                    "Check that it is the right file, or remove unneeded columns."
                )
            yield row, start
    except csv.Error:
        start = end + 1
    else:
        if not row:
            return
    raise EarmarkError(
        f'{path}, line {start}: a quote (") is never closed, or a cell is longer than '
        f"{csv.field_size_limit():,} characters. Close the quote, or shorten the cell."
    )


def _rank_delimiter(
    lines: list[str], delimiter: str, expected_keys: set[str], has_header: bool
) -> tuple[int, bool, bool, int]:
    """Return a sort key that is highest for the delimiter that best splits `lines` into a table."""
    try:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return -1, False, False, 0
    header = rows[find_header_index(rows, expected_keys)] if rows else []
    match_count = count_expected_names(header, expected_keys)
    is_table = len(header) > 1 and sum(len(row) > 1 for row in rows) * 2 >= sum(map(bool, rows))
    if delimiter == " ":  # spaces also occur within cells, so this is the last resort
        return (match_count if match_count > 1 else -has_header), is_table, False, 0
    # Some programs omit the trailing empty cells of every row.
    modal_width = mode([len(row) for row in rows if row] or [0])
    widths = {len(header), modal_width if 1 < modal_width < len(header) else len(header)}
    regular_count = sum(len(row) in widths for row in rows)
    return match_count, is_table, _has_valid_quoting(lines, delimiter), regular_count


def _has_valid_quoting(lines: list[str], delimiter: str) -> bool:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        list(reader)
    except csv.Error:
        return reader.line_num == len(lines)  # the sample may end inside a quoted cell
    return True
