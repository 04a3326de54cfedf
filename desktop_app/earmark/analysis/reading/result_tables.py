"""Export tables without item scores: searches, tournaments, thresholds, adjustments and triads."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from earmark.analysis.data.dataset import Responses
from earmark.errors import EarmarkError
from earmark.storage.tables.table import Table

_BOUNDS = "low90", "high90", "range_from", "range_to"
RESULT_TABLE_COLUMNS = {
    "settings": (("search", "question", "parameter", "scale"), ("best", *_BOUNDS, "settled")),
    "setting_pairs": (("search", "question", "chosen"), ("slider",)),
    "setting_ratings": (("search", "question"), ("rating",)),
    "setting_lines": (("search", "question"), ("slider",)),
    "curves": (("search", "question", "x_name", "y_name"), ("x", "y")),
    "tournaments": (("search", "rival", "after"), ("trials", "wins")),
    "thresholds": (("parameter", "step", "note", "scale"), ("threshold", *_BOUNDS, "share_right")),
    "threshold_trials": (("question", "step", "correct"), ("value", "intervals")),
    "adjustments": (("parameter", "step", "scale"), ("value", "target", "range_from", "range_to")),
    "triads": (("question", "a", "b", "c", "odd"), ()),
}
"""Each table's text and numeric columns. The first text column names what was measured."""


def read_result_rows(name: str, table: Table, *, several_studies: bool) -> list[dict[str, Any]]:
    text_columns, numeric_columns = RESULT_TABLE_COLUMNS[name]
    columns: dict[str, list[Any]] = {
        column: table.get_strings(column)
        for column in ("subject", "session", *text_columns)
        if column != "scale" or column in table
    }
    if "scale" in text_columns:
        columns.setdefault("scale", ["linear"] * len(table))  # exports of 0.1.0 have no such column
    setting_columns = [column for column in table.columns if column.endswith("]")]
    if several_studies:
        study_topics = zip(table.get_strings("study"), columns[text_columns[0]], strict=True)
        columns[text_columns[0]] = [f"{study}: {topic}" for study, topic in study_topics]
    for column in numeric_columns:
        columns[column] = (_read_best_values if column == "best" else _read_numbers)(table, column)
    for column in setting_columns:
        with suppress(EarmarkError):  # no statistic uses a categorical parameter's column
            columns[column] = _read_numbers(table, column)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _read_numbers(table: Table, column: str) -> list[Any]:
    values = table.parse_numbers(column, allow_missing=True)
    return list(np.where(np.isnan(values), np.array(None), values).tolist())


def _read_best_values(table: Table, column: str) -> list[Any]:
    """Return numbers, and a name for each categorical parameter."""
    if "scale" not in table:
        return _read_numbers(table, column)
    is_numeric = ~table.get_column("scale").match_value("categorical")
    values = np.array(table.get_strings(column), object)
    values[is_numeric] = _read_numbers(table.select_rows(is_numeric), column)
    return list(values.tolist())


def read_responses(trials: Table, subjects: Sequence[str]) -> Responses:
    """Return the subject, side and response time of each of `trials`, for screening."""
    subject_column, side = trials.get_column("subject"), np.full(len(trials), np.nan)
    if "chosen" in trials:
        chosen = trials.get_column("chosen")
        side[chosen.match_value("a")], side[chosen.match_value("b")] = 0, 1
    subject_codes = np.array([subjects.index(name) for name in subject_column.values], np.intp)
    return Responses(
        subject=subject_codes[subject_column.codes],
        programme=np.zeros(len(trials), np.intp),
        side=side,
        response_time=trials.parse_numbers("response_time", allow_missing=True),
    )
