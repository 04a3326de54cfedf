"""Column lookup by role or alias, and grouping of row indices."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from earmark.errors import EarmarkError
from earmark.storage.tables.table import Table


def find_columns(
    table: Table, aliases: Mapping[str, Sequence[str]], overrides: Mapping[str, str]
) -> dict[str, str]:
    """Return the column name for each role: from `overrides`, or else the first alias present."""
    columns = {}
    for role, name in overrides.items():
        if role not in aliases:
            raise EarmarkError(
                f"--column {role}={name}: {role!r} is not a column that Earmark reads. "
                f"Use one of {', '.join(aliases)}."
            )
        if name:
            table.get_column(name)
            columns[role] = table.find_column(name) or name
    for role, names in aliases.items():
        column = table.find_column(*names)
        if role not in overrides and column and column not in columns.values():
            columns[role] = column
    return columns


def reject_partly_empty_column(table: Table, column: str) -> None:
    """Reject an empty cell among filled ones: it may mean "as above" or be an omission."""
    cells = table.get_column(column)
    if "" in cells.values and len(cells.values) > 1:
        row = int(cells.match_value("").argmax())
        raise table.make_error(row, f"{column} is empty. Fill it in, or delete the row.")


def group_rows(codes: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Return the row indices of each distinct code, by ascending code and in row order."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(codes) else []
