"""Reading of feature tables: one row per item, and numeric columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.errors import EarmarkError
from earmark.storage.name_matching import FileNameMatcher, has_audio_extension
from earmark.storage.tables.numbers import is_number
from earmark.storage.tables.table import Table, read_table

_ID_HEADER = re.compile(r"(id|no|nr|number|index|stimulus|track|song|column 1)\.?$", re.IGNORECASE)
_NUMBER_WITH_UNIT = re.compile(r"[(+−-]?\d+(?:[.,]\d+)*(\)|-| ?%| ?[A-Za-z]{1,4})")


@dataclass(frozen=True, eq=False)
class FeatureTable:
    path: Path
    rows: dict[str, int]  # item id -> row index
    groups: dict[str, NDArray[np.float64]]
    names: dict[str, list[str]]  # group name -> column names
    id_column: str = "item"
    other_ids: Sequence[Sequence[str]] = ()  # other text columns with a distinct value in each row

    def match_item_names(self, items: Iterable[str]) -> FeatureTable:
        """Rename the rows that match exactly one of `items`: `7` to `007`, `wind.wav` to `wind`.

        If no id matches, another column that does, such as one of file names, gives the ids.
        """
        matcher = FileNameMatcher(items)
        candidates = [self.rows, *({n: row for row, n in enumerate(ids)} for ids in self.other_ids)]
        rows = next((c for c in candidates if any(map(matcher.find_name, c))), self.rows)
        matches = {name: matcher.find_name(name) or name for name in rows}
        match_counts = Counter(matches.values())
        renamed = {matches[n] if match_counts[matches[n]] == 1 else n: i for n, i in rows.items()}
        return replace(self, rows=renamed)


def read_features(path: Path, id_header: str | None = None) -> FeatureTable:
    """Read a feature table, skipping columns that contain no number, such as comments.

    Columns that share a prefix (`timbre.1`, `timbre.2`) form a group; those without a dot form the
    group `features`. The ids are under `id_header` if there is such a column.
    """
    id_headers = [*filter(None, [id_header]), "item"]
    table = read_table(path, expected_columns=id_headers)
    labels = [column for column in table.columns if _is_label_column(table, column)]
    id_column = table.find_column(*id_headers) or _select_id_column(table, labels)
    rows: dict[str, int] = {}
    for row, item in enumerate(table.get_strings(id_column)):
        if not item:
            raise table.make_error(row, f"{id_column} is empty. Fill it in, or delete the row.")
        if rows.setdefault(item, row) != row:
            raise table.make_error(row, f"duplicate item {item!r}. Delete one of its rows.")
    names: dict[str, list[str]] = {}
    for column in table.columns:
        if column != id_column and _is_numeric_column(table.get_column(column).values):
            group = column.partition(".")[0] if "." in column else "features"
            names.setdefault(group, []).append(column)
    if not names:
        raise EarmarkError(
            f"{path}: there is no numeric column besides {id_column!r}. Add feature columns."
        )
    groups = {
        g: np.column_stack([*map(table.parse_numbers, columns)]) for g, columns in names.items()
    }
    other_ids = [table.get_strings(column) for column in labels if column != id_column]
    return FeatureTable(path, rows, groups, names, id_column, other_ids)


def _is_label_column(table: Table, column: str) -> bool:
    values = table.get_column(column).values
    return len(values) == len(table) and all(values) and not _is_numeric_column(values)


def _select_id_column(table: Table, labels: Sequence[str]) -> str:
    """Return the first column, unless it holds measurements and another holds labels."""
    first, values = table.columns[0], table.get_column(table.columns[0]).values
    if not (labels and any(map(is_number, values))):
        return first
    if len(values) < len(table) or not all(v.isdecimal() or not is_number(v) for v in values):
        return labels[0]
    # Distinct integers may be either, so they are ids unless only a file name looks like one.
    files = [label for label in labels if has_audio_extension(table.get_column(label).values[0])]
    return files[0] if files and not _ID_HEADER.search(first) else first


def _is_numeric_column(cells: Sequence[str]) -> bool:
    """Return True also for `120 bpm` or `(3.5)`, so that such a column raises an error."""
    if any(map(is_number, cells)):
        return True
    units = {match and match[1] for match in map(_NUMBER_WITH_UNIT.fullmatch, filter(None, cells))}
    return len(units) == 1 and None not in units
