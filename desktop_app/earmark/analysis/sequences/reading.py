"""Streams from a table of symbols, with or without times."""

import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
lazy import pandas as pd
lazy from pandas.tseries.api import guess_datetime_format

from earmark.analysis.data.columns import find_columns, group_rows, reject_partly_empty_column
from earmark.analysis.sequences.entropy import GAP
from earmark.analysis.sequences.streams import Stream
from earmark.errors import EarmarkError
from earmark.model.arrays import Floats, Ints
from earmark.storage.tables.columns import CategoricalColumn
from earmark.storage.tables.numbers import is_number
from earmark.storage.tables.table import Table, read_table

_COLUMN_ALIASES = {
    "sequence": ("sequence", "subject", "person", "user"),
    "stream": ("stream", "sensor"),
    "symbol": ("symbol", "state", "key", "item", "track", "value"),
    "position": ("position",),
    "time": ("time", "timestamp", "datetime", "date"),
}
_CLOCK = re.compile(r"\d\d?:\d\d")
_MAX_TIMESTAMP = 1e11  # in the year 5138; a larger time since 1970 is in a smaller unit


def read_streams(
    path: Path,
    *,
    names: Mapping[str, str] | None = None,
    symbols: Sequence[str] = (),
    signals: Sequence[str] = (),
    gap: str | None = None,
) -> list[Stream]:
    """Read one stream for each sequence and each sensor, or each column of `symbols`, `signals`.

    `names` maps this reader's column names to the file's. The symbol `gap` marks missing data.
    """
    aliases = [
        *(name for group in _COLUMN_ALIASES.values() for name in group),
        *(names or {}).values(),
    ]
    table = read_table(path, expected_columns=[*aliases, *symbols, *signals])
    columns = find_columns(table, _COLUMN_ALIASES, names or {})
    if not symbols and not signals:
        symbols = [_find_symbol_column(table, columns)]
        if not columns and symbols[0] in table.get_column(symbols[0]).values:
            table, symbols = _restore_first_row(table), ["symbol"]
    if not len(table):
        raise EarmarkError(f"{path}: there are no rows under the header. Add one for each symbol.")
    for role in {"sequence", "stream"} & columns.keys():
        reject_partly_empty_column(table, columns[role])
    blank = CategoricalColumn(("",), np.zeros(len(table), np.intp))
    sequences, sensors = (
        table.get_column(columns[key]) if key in columns else blank
        for key in ("sequence", "stream")
    )
    groups = group_rows(sequences.codes * len(sensors.values) + sensors.codes)
    times = None
    if "time" in columns:
        times = _parse_seconds(table, columns["time"], groups)
    elif "position" in columns:
        times = table.parse_numbers(columns["position"])
    streams = []
    for column in [*symbols, *signals]:
        signal = table.parse_numbers(column, allow_missing=True) if column in signals else None
        cells = table.get_column(column) if signal is None else blank
        if signal is None and cells.values == ("",):
            raise EarmarkError(f"{path}: the column {column!r} is empty. Fill in its symbols.")
        is_gap = cells.match_value(gap) if gap is not None else np.zeros(len(table), bool)
        codes = np.where(is_gap if signal is None else np.isnan(signal), GAP, cells.codes)
        empty_symbol = cells.values.index("") if "" in cells.values else len(cells.values)
        for rows in groups:
            sensor = sensors.values[sensors.codes[rows[0]]]
            has_several_columns = len(symbols) + len(signals) > 1
            streams.append(
                Stream(
                    sequence=sequences.values[sequences.codes[rows[0]]] or path.stem,
                    name=f"{sensor} {column}".strip()
                    if has_several_columns or not sensor
                    else sensor,
                    times=np.arange(len(rows), dtype=float) if times is None else times[rows],
                    has_timestamps="time" in columns,
                    symbols=codes[rows],
                    empty_symbol=empty_symbol,
                    signal=None if signal is None else signal[rows],
                )
            )
    return streams


def _find_symbol_column(table: Table, columns: Mapping[str, str]) -> str:
    if "symbol" in columns:
        return columns["symbol"]
    others = [name for name in table.columns if name not in columns.values()]
    if len(others) != 1:
        raise EarmarkError(
            f"{table.path}: there is no column 'symbol'; the header has "
            f"{', '.join(table.columns[:12])}. Say which to use with --symbol."
        )
    return others[0]


def _restore_first_row(table: Table) -> Table:
    """Move the header into the data, for a headerless list of symbols."""
    (first,) = table.columns
    cells = CategoricalColumn.from_strings([first, *table.get_strings(first)])
    return Table(
        table.path, {"symbol": cells}, np.insert(table.line_numbers, 0, table.line_numbers[0] - 1)
    )


def _parse_seconds(table: Table, column: str, streams: Sequence[Ints]) -> Floats:
    cells = table.get_column(column)
    if is_number(cells.values[0]):
        seconds = table.parse_numbers(column)
        while np.abs(seconds).max() > _MAX_TIMESTAMP:
            seconds = seconds / 1000
        return seconds
    if not _CLOCK.match(cells.values[0]):
        return _parse_datetimes(table, column, cells)
    if day := table.find_column("date"):
        # A workbook writes midnight after a plain date.
        days = (text.removesuffix(" 00:00:00") for text in table.get_strings(day))
        datetimes = map("{} {}".format, days, cells.to_strings(), strict=True)
        return _parse_datetimes(table, column, CategoricalColumn.from_strings(datetimes))
    seconds = _parse_datetimes(table, column, cells)
    for rows in streams:
        if (decreases := np.diff(seconds[rows]) < 0).any():
            raise table.make_error(
                rows[decreases.argmax() + 1],
                f"{column} goes back, so this may be another day. Add a column `date`.",
            )
    return seconds


def _parse_datetimes(table: Table, column: str, cells: CategoricalColumn) -> Floats:
    """Return Unix seconds from `cells`, which must share one unambiguous date format."""
    first = cells.values[0]
    with warnings.catch_warnings(action="ignore"):  # pandas warns when it overrides `dayfirst`
        formats = {guess_datetime_format(first, dayfirst=order) for order in (False, True)}
    if first[:4].isdigit():
        formats = {"ISO8601", guess_datetime_format(first)}
    candidates = [
        pd.to_datetime(pd.Series(cells.values), format=date_format, errors="coerce", utc=True)
        for date_format in sorted(filter(None, formats)) or ["%H:%M:%S", "%H:%M"]
    ]
    candidates.sort(key=lambda candidate: candidate.isna().sum())
    best = candidates[0]
    is_invalid, cause = best.isna().to_numpy(), "is not a time, or is spelled unlike the others"
    if not is_invalid.any() and len(candidates) > 1 and candidates[1].notna().all():
        is_invalid = (best != candidates[1]).to_numpy()
        cause = "may have the day or the month first"
    if is_invalid.any():
        row = int(np.argmax(is_invalid[cells.codes]))
        raise table.make_error(
            row,
            f"{column} {cells.values[cells.codes[row]]!r} {cause}. "
            "Write times like 2024-03-01 14:30:00, or in seconds.",
        )
    seconds = (best - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return np.asarray(seconds, dtype=float)[cells.codes]
