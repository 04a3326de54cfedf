"""Dictionary-encoded text columns, which store each distinct value once."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, islice, zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.errors import EarmarkError
from earmark.storage.tables.header import Sheet

MAX_CELLS = 100_000_000
_BATCH_ROW_COUNT = 500  # small, so that the garbage collector never traverses many rows


@dataclass(frozen=True)
class CategoricalColumn:
    """A text column whose row i is `values[codes[i]]`. `values` are in first-seen order."""

    values: tuple[str, ...]
    codes: NDArray[np.intp]

    @classmethod
    def from_strings(cls, cells: Iterable[str]) -> CategoricalColumn:
        code_by_value: dict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(code_by_value.__getitem__, cells), np.intp)
        return cls(tuple(code_by_value), codes)

    def rename_categories(self, values: Iterable[str]) -> CategoricalColumn:
        """Replace each category with its entry in `values`, merging those that become equal."""
        merged = CategoricalColumn.from_strings(values)
        return CategoricalColumn(merged.values, merged.codes[self.codes])

    def select_rows(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> CategoricalColumn:
        codes = self.codes[rows]
        is_used = np.bincount(codes, minlength=len(self.values)) > 0
        values = tuple(self.values[code] for code in np.flatnonzero(is_used))
        return CategoricalColumn(values, (np.cumsum(is_used) - 1)[codes])

    def match_value(self, value: str) -> NDArray[np.bool_]:
        code = self.values.index(value) if value in self.values else -1
        return np.equal(self.codes, code)

    def get_cell(self, row: int) -> str:
        return self.values[int(self.codes[row])]

    def to_strings(self) -> list[str]:
        cells: list[str] = np.array(self.values, dtype=object)[self.codes].tolist()
        return cells


def read_columns(path: Path, sheet: Sheet) -> tuple[list[CategoricalColumn], NDArray[np.intp]]:
    """Return the columns, with short rows padded, and the line number of each row."""
    code_maps: list[dict[str, int]] = []
    column_chunks: list[list[NDArray[np.int32]]] = []
    lines: list[int] = []
    while batch := list(islice(sheet.rows, _BATCH_ROW_COUNT)):
        rows = [row for row, _ in batch]
        lines += [line for _, line in batch]
        width = max(len(sheet.header), len(code_maps), max(map(len, rows)))
        if len(lines) * width > MAX_CELLS:
            raise EarmarkError(
                f"{path}: the table exceeds the limit of {MAX_CELLS:,} cells. "
                "Check that it is the right file, or remove unneeded rows and columns."
            )
        for _ in range(len(code_maps), width):
            code_maps.append(defaultdict(count().__next__))
            previous_row_count = len(lines) - len(rows)
            empty_code = code_maps[-1][""] if previous_row_count else 0
            column_chunks.append([np.full(previous_row_count, empty_code, np.int32)])
        rows[0] = [*rows[0], *[""] * (width - len(rows[0]))]
        for code_map, chunks, cells in zip(
            code_maps, column_chunks, zip_longest(*rows, fillvalue=""), strict=True
        ):
            chunks.append(np.fromiter(map(code_map.__getitem__, cells), np.int32, len(rows)))
    columns = [
        CategoricalColumn(tuple(code_map), np.concatenate(chunks, dtype=np.intp))
        for code_map, chunks in zip(code_maps, column_chunks, strict=True)
    ]
    columns = columns or [CategoricalColumn.from_strings([]) for _ in sheet.header]
    return columns, np.array(lines, np.intp)
