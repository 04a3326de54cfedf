"""Detection of a table's footer: trailing notes, and summary rows such as totals or means."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.errors import EarmarkError
from earmark.storage.tables.columns import CategoricalColumn
from earmark.storage.tables.numbers import (
    NotANumberError,
    infer_decimal_mark,
    is_number,
    parse_numbers,
)

_MAX_FOOTER_ROWS = 60
_NOTE_PREFIX = re.compile(r"# |(notes?|sources?):", re.IGNORECASE)
_SENTENCE = re.compile(r"^[#*]|:|\s\S+\s")
_STATISTICS: dict[str, Callable[[NDArray[np.float64]], Any]] = {
    "(grand )?totals?|sum|summe|gesamt|somme|suma|i alt|合计|总计": np.sum,
    "mean|average|avg|mittelwert|durchschnitt|moyenne|media|promedio|gennemsnit|平均值?": np.mean,
    "median|médiane|mediana": np.median,
    "sd|std|stdev|standard deviation": lambda x: [x.std(), x.std(ddof=int(len(x) > 1))],
    "min|minimum": np.min,
    "max|maximum": np.max,
}


def strip_footer(
    path: Path,
    columns: Sequence[CategoricalColumn],
    rows: NDArray[np.intp],
    lines: NDArray[np.intp],
) -> NDArray[np.intp]:
    """Return `rows`, the indices of the non-empty rows, without those of the footer."""
    end, summaries = len(rows), []
    # If data rows can have a single cell, such as a symbol, a lone sentence may be data.
    is_multi_cell = all(
        sum(bool(column.get_cell(row)) for column in columns) > 1 for row in rows[:1]
    )
    while len(columns) > 1 and end > max(1, len(rows) - _MAX_FOOTER_ROWS):
        row = rows[end - 1]
        (label_column, label), *summary_cells = [
            (column, cell) for column in columns if (cell := column.get_cell(row))
        ]
        if np.any(label_column.codes[rows[: end - 1]] == label_column.codes[row]):
            break
        if _find_statistic(label) and all(is_number(cell) for _, cell in summary_cells):
            summaries.append((end - 1, label, summary_cells))
        elif not (
            _NOTE_PREFIX.match(label)
            or (is_multi_cell and not summary_cells and _SENTENCE.search(label))
        ):
            break
        end -= 1
    for index, label, summary_cells in reversed(summaries):
        if all(
            _is_summary_of(label, cell, column.select_rows(rows[:end]))
            for column, cell in summary_cells
        ):
            continue
        if _find_statistic(label) not in (np.min, np.max):  # "min" and "max" can be item names
            raise EarmarkError(
                f"{path}, line {lines[rows[index]]}: {label!r} looks like a summary row, but its "
                "values do not match the rows above. Delete the row or, if it is data, move it up."
            )
        end = index + 1
    return rows[:end]


def _find_statistic(label: str) -> Callable[[NDArray[np.float64]], Any] | None:
    word = label.casefold().rstrip(":. ")
    return next(
        (function for pattern, function in _STATISTICS.items() if re.fullmatch(pattern, word)), None
    )


def _is_summary_of(label: str, summary_cell: str, column: CategoricalColumn) -> bool:
    """Return whether `summary_cell` can be the statistic named `label` of `column`."""
    texts, statistic = [*column.values, summary_cell], _find_statistic(label)
    assert statistic
    try:
        numbers = parse_numbers(texts, infer_decimal_mark(texts), allow_missing=True, counts=False)
    except NotANumberError:  # the summary of a text column can only be a count
        return True
    values = numbers[column.codes]
    values = values[~np.isnan(values)]
    if not len(values):
        return True
    # Both the summary and the cells may have been rounded for display.
    decimal_count = len(re.split("[.,]", summary_cell + ".")[1])
    tolerance = 0.5 * 10.0**-decimal_count + 0.01 * np.abs(values).max()
    return bool(np.isclose(statistic(values), numbers[-1], rtol=0.01, atol=tolerance).any())
