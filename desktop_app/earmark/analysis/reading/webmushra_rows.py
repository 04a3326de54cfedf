"""The columns of webMUSHRA's result files, and the alignment of shifted rows with them.

webMUSHRA writes the header once and then appends. Rows shift when the questionnaire changes, and
in lss.csv when pages differ in their number of scales.
"""

import re
from itertools import zip_longest

from earmark.storage.tables.columns import CategoricalColumn
from earmark.storage.tables.numbers import is_number
from earmark.storage.tables.table import Table

RESULT_FORMATS = {
    "mushra": {"item": "rating_stimulus", "rating": "rating_score"},
    "bs1116": {
        "item": "rating_non_reference",
        "rating": "rating_non_reference_score",
        "reference_rating": "rating_reference_score",
    },
    "paired": {"a": "choice_reference", "b": "choice_non_reference", "correct": "choice_answer"},
    "likert": {"item": "stimuli", "rating": "stimuli_rating"},
    "likert scales": {"item": "stimuli", "rating": "stimuli_rating1"},
}
"""The columns that identify each format, besides `trial_id`. lms.csv and lss.csv are alike."""

SCALE_HEADER = re.compile(r"stimuli[ _]rating\d*", re.IGNORECASE)
_RESULT_HEADER = re.compile(
    r"(rating|choice).(stimulus|score|time|comment|answer|(non.)?reference(.score)?)"
    r"|stimuli(.rating\d*)?",
    re.IGNORECASE,
)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_PAIRED_ANSWERS = ("correct", "incorrect", "undecided", "unknown")
_MAX_SHIFT = 100

type Cells = tuple[str, ...]


def is_reordered(table: Table) -> bool:
    """Return whether an answer's column precedes `trial_id`, so that the file has been edited."""
    trial_index = table.columns.index(table.find_column("trial_id") or "")
    return any(map(_RESULT_HEADER.fullmatch, table.columns[:trial_index]))


def list_questionnaire_headers(table: Table) -> list[str]:
    trial_header = table.find_column("trial_id") or ""
    end = None if is_reordered(table) else table.columns.index(trial_header)
    return [h for h in table.columns[:end] if h != trial_header and not _RESULT_HEADER.fullmatch(h)]


def align_rows(table: Table, format_name: str) -> Table:
    """Return `table` with the cells of each row under the right headers."""
    if is_reordered(table):
        return table
    aligner = _RowAligner(table, format_name)
    headers = {h: i for i, h in enumerate(table.columns) if not re.fullmatch(r"column \d+", h)}
    rows = zip(*map(table.get_strings, table.columns), strict=True)
    # Most files have no shifted row, so only those rows are held in memory.
    shifted = {
        index: aligned for index, row in enumerate(rows) if (aligned := aligner.align_row(row))
    }
    columns = {header: table.get_column(header) for header in headers}
    for header, position in headers.items() if shifted else ():
        cells = table.get_strings(header)
        for index, (aligned_cells, _) in shifted.items():
            cells[index] = aligned_cells[position]
        columns[header] = CategoricalColumn.from_strings(cells)
    extra_ratings = (shifted[index][1] if index in shifted else () for index in range(len(table)))
    extra_scales = zip_longest(*extra_ratings, fillvalue="") if shifted else ()
    for number, ratings in enumerate(extra_scales, aligner.scale_count + 1):
        columns[f"stimuli_rating{number}"] = CategoricalColumn.from_strings(ratings)
    return Table(table.path, columns, table.line_numbers)


class _RowAligner:
    """Finds each row's shift from the cells whose content is predictable."""

    def __init__(self, table: Table, format_name: str) -> None:
        def find_index(header: str) -> int:
            name = table.find_column(header)
            return table.columns.index(name) if name else -1

        self.scale_count = sum(bool(SCALE_HEADER.fullmatch(header)) for header in table.columns)
        self._format_name = format_name
        self._trial_index, self._time_index = find_index("trial_id"), find_index("rating_time")
        self._has_uuid = find_index("session_uuid") == self._trial_index - 1 >= 0
        columns = RESULT_FORMATS[format_name]
        self._key_index = find_index(columns.get("item") or columns["correct"])
        min_shift = min(1 - self._trial_index, 1 - self.scale_count)
        shifts = range(min_shift, len(table.columns) - self._key_index)
        self._shifts = sorted({0, *shifts}, key=abs)[:_MAX_SHIFT]

    def align_row(self, row: Cells) -> tuple[Cells, Cells] | None:
        """Return a shifted row's aligned cells, and its ratings of scales that the header lacks."""
        if not (shift := self._find_shift(row)):
            return None
        end, padding = self._key_index, ("",) * len(row)
        ratings = row[self._trial_index + 1 : end + shift]
        if (
            self.scale_count
            and ratings
            and not is_number(row[self._trial_index])
            and all(not cell or is_number(cell) for cell in ratings)
        ):
            head = (row[: end + shift] + padding)[:end]
            return head + row[end + shift :] + padding, row[end : end + shift]
        # The names of this row's questionnaire answers are lost, so they share one cell.
        start = self._trial_index + shift
        uuid = row[start - 1] if _UUID.fullmatch(row[start - 1]) else ""
        head = (row[0], "|".join(row[1:start]), *padding)[: self._trial_index - self._has_uuid]
        return head + (uuid,) * self._has_uuid + row[start:] + padding, ()

    def _find_shift(self, row: Cells) -> int:
        for shift in self._shifts if self._has_uuid else ():
            if _UUID.fullmatch(row[self._trial_index - 1 + shift]):
                if self.scale_count:
                    break
                return shift
        return next((shift for shift in self._shifts if self._has_answer_at(row, shift)), 0)

    def _has_answer_at(self, row: Cells, shift: int) -> bool:
        index = self._key_index + shift
        if self._format_name == "paired":
            return row[index].casefold() in _PAIRED_ANSWERS
        if self._format_name == "bs1116":
            return row[index - 1].casefold() == "reference"
        # A stimulus's name is followed by numbers up to the time, and then by no other number.
        number_count = self._time_index - self._key_index
        cells = (*row[index : index + number_count + 2], "", "", "")[: number_count + 2]
        expected = [False, *[True] * number_count, False]
        return 0 < number_count <= 2 and bool(cells[0]) and [*map(is_number, cells)] == expected
