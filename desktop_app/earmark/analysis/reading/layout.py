"""Assignment of an answer table's columns to roles."""

from collections.abc import Collection, Iterable, Mapping
from copy import copy

import numpy as np

from earmark.analysis.data.columns import find_columns, reject_partly_empty_column
from earmark.model.arrays import Bools, Floats, Ints
from earmark.storage.tables.columns import CategoricalColumn
from earmark.storage.tables.table import Table

COLUMN_ALIASES = {
    "subject": ("subject", "listener", "participant", "observer", "assessor", "session_uuid"),
    "question": ("question", "attribute"),
    "programme": ("programme", "program", "scene"),
    "a": ("a", "condition_1", "condition_a", "stimulus_a"),
    "b": ("b", "condition_2", "condition_b", "stimulus_b"),
    "winner": ("winner", "chosen", "preferred"),
    "loser": ("loser",),
    "a_chosen": ("a_chosen", "is_a_selected"),
    "slider": ("slider",),
    "count": ("count",),
    "item": ("item", "condition", "stimulus", "rating_stimulus"),
    "rating": ("rating", "rating_score", "score"),
    "rank": ("rank",),
    "ranking": ("ranking",),
    "trial": ("trial", "trial_id"),
    "visit": ("visit",),
    "correct": ("correct",),
    "seconds": ("response_time", "seconds"),
    "status": ("assignmentstatus",),
    "form": (),
}
"""The column names that are recognised for each role."""

BOOLEAN_WORDS = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "wahr", "vrai", "correct"), True),
    **dict.fromkeys(("0", "0.0", "false", "no", "falsch", "faux", "incorrect", "wrong"), False),
}
REQUIRED_EXPORT_COLUMNS = ("study", "session", "simulated", "kind")
EXPORT_COLUMNS = (*REQUIRED_EXPORT_COLUMNS, "finished", "form", "grade", "scale_from", "scale_to")
"""Read only in Earmark's own exports, since other tools may use these names otherwise."""


def group_by_columns(table: Table, headers: Iterable[str]) -> Ints:
    """Return a code for each row's combination of values under `headers`."""
    key = np.zeros(len(table), np.intp)
    for cells in map(table.get_column, headers):
        if len(cells.values) > 1:
            key = np.unique_inverse(key * len(cells.values) + cells.codes).inverse_indices
    return key


class RoleTable:
    """A table's columns by role. A role without a column reads as empty cells."""

    def __init__(self, table: Table, names: Mapping[str, str]) -> None:
        self.table = table
        self.columns = find_columns(table, COLUMN_ALIASES, names)
        self.is_export = all(name in table for name in REQUIRED_EXPORT_COLUMNS)
        if self.is_export:
            self.columns |= {name: name for name in EXPORT_COLUMNS if name in table}

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __len__(self) -> int:
        return len(self.table)

    def get_column(self, role: str) -> CategoricalColumn:
        if role in self:
            return self.table.get_column(self.columns[role])
        return CategoricalColumn(("",), np.zeros(len(self), np.intp))

    def get_cell(self, role: str, row: int) -> str:
        cells = self.get_column(role)
        return cells.values[int(cells.codes[row])]

    def find_nonempty(self, role: str) -> Bools:
        return ~self.get_column(role).match_value("")

    def parse_numbers(self, role: str, *, allow_missing: bool = False) -> Floats:
        if role not in self:
            return np.full(len(self), np.nan)
        return self.table.parse_numbers(self.columns[role], allow_missing=allow_missing)

    def parse_booleans(self, role: str) -> Bools:
        """Parse a column of `BOOLEAN_WORDS`, in any letter case."""
        cells = self.get_column(role)
        words = [value.casefold() for value in cells.values]
        self.require_rows(
            np.isin(words, list(BOOLEAN_WORDS))[cells.codes],
            role,
            "is neither yes nor no. Write 1 or 0, or give the answer codes.",
            "Use --code yes=Y --code no=N.",
        )
        return np.array([BOOLEAN_WORDS[word] for word in words], bool)[cells.codes]

    def group_by_roles(self, *roles: str) -> Ints:
        """Return a code for each row's combination of values in `roles`."""
        return group_by_columns(self.table, [self.columns[role] for role in roles if role in self])

    def select_rows(self, rows: Bools | Ints) -> RoleTable:
        selects_all = len(rows) == len(self) and (rows.dtype != bool or rows.all())
        return self if selects_all else self._replace_table(self.table.select_rows(rows))

    def rename_values(self, roles: Collection[str], names: Mapping[str, str]) -> RoleTable:
        cells = {column: self.table.get_column(column) for column in self.table.columns}
        for column in (self.columns[role] for role in roles if role in self):
            cells[column] = cells[column].rename_categories(
                names.get(n, n) for n in cells[column].values
            )
        return self._replace_table(Table(self.table.path, cells, self.table.line_numbers))

    def replace_column(self, role: str, cells: CategoricalColumn) -> RoleTable:
        return self._replace_table(self.table.assign_columns({self.columns[role]: cells}))

    def _replace_table(self, table: Table) -> RoleTable:
        result = copy(self)
        result.table = table
        return result

    def reject_partly_empty_column(self, role: str) -> None:
        if role in self:
            reject_partly_empty_column(self.table, self.columns[role])

    def require_rows(
        self, is_valid: Bools, role: str, cause_and_fix: str, command_hint: str = ""
    ) -> None:
        """Raise for the first row where `is_valid` is false, quoting its cell."""
        if not is_valid.all():
            row = int(np.argmin(is_valid))
            name, cell = self.columns.get(role, role), self.get_cell(role, row)
            if not cell:
                raise self.table.make_error(row, f"{name} is empty. Fill it in, or delete the row.")
            error = self.table.make_error(row, f"{name} {cell!r} {cause_and_fix}")
            raise error.add_command_hint(command_hint) if command_hint else error


class NameEncoder:
    """Assigns integer codes to names in order of first occurrence."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}

    def encode_column(self, cells: CategoricalColumn) -> Ints:
        codes = [self._codes.setdefault(value, len(self._codes)) for value in cells.values]
        return np.array(codes, np.intp)[cells.codes]

    def get_names(self) -> tuple[str, ...]:
        return tuple(self._codes)
