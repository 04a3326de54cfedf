"""Conversion of webMUSHRA's five result files to one answer to a row."""

from collections.abc import Mapping, Sequence

import numpy as np

from earmark.analysis.data.columns import find_columns
from earmark.analysis.reading.layout import COLUMN_ALIASES
from earmark.analysis.reading.reshaping import LongTable, stack_wide_table
from earmark.analysis.reading.webmushra_rows import RESULT_FORMATS, SCALE_HEADER, align_rows
from earmark.analysis.reading.webmushra_sessions import find_session_column
from earmark.errors import EarmarkError
from earmark.storage.tables.columns import CategoricalColumn
from earmark.storage.tables.table import Table

_MAX_SINGLE_ITEM_PAGES = 2  # with more, a constant stimulus name is taken for a placeholder


def find_result_format(table: Table) -> str | None:
    formats = (
        name
        for name, columns in RESULT_FORMATS.items()
        if all(header in table for header in ("trial_id", *columns.values()))
    )
    return next(formats, None)


def convert_webmushra(source: Table, overrides: Mapping[str, str]) -> LongTable:
    if not (name := find_result_format(source)):
        raise EarmarkError(
            f"{source.path}: the header is not that of webMUSHRA's mushra.csv, bs1116.csv, "
            "paired_comparison.csv, lms.csv or lss.csv. Choose another layout."
        )
    table, scale = align_rows(source, name), None
    columns = {
        role: table.find_column(header) or header
        for role, header in (RESULT_FORMATS[name] | {"programme": "trial_id"}).items()
    }
    if "session_test_id" in table and len(table.get_column("session_test_id").values) > 1:
        columns["question"] = table.find_column("session_test_id") or ""
    notes: list[str] = []
    if "subject" not in overrides:
        table, columns["subject"] = find_session_column(
            table, columns.get("item") or columns["b"], notes
        )
    # Some tests give every stimulus the same name, and a page of its own.
    if "item" in columns and "item" not in overrides:
        item_count, page_count = (
            len(table.get_column(columns[role]).values) for role in ("item", "programme")
        )
        if name.startswith("likert") and item_count == 1 and page_count > _MAX_SINGLE_ITEM_PAGES:
            columns["item"] = columns.pop("programme")
    derived: dict[str, tuple[str, CategoricalColumn]] = {}
    if name == "bs1116":
        headers = columns["rating"], columns.pop("reference_rating")
        grades = np.subtract(*(table.parse_numbers(h, allow_missing=True) for h in headers))
        cells = CategoricalColumn.from_strings(map(str, grades.round(6).tolist()))
        derived["rating"], scale = (" − ".join(headers), cells), "difference"
    elif name == "paired":
        form = CategoricalColumn(("two_interval",), np.zeros(len(table), np.intp))
        derived["form"] = table.make_unique_name("form"), form
    elif name == "mushra" and "reference" in table.get_column(columns["item"]).values:
        ratings = table.parse_numbers(columns["rating"], allow_missing=True)
        scale = "mushra" if (ratings > 10).any() and not (abs(ratings - 50) > 50).any() else None
    table = table.assign_columns(dict(derived.values()))
    columns |= {role: header for role, (header, _) in derived.items()}
    columns = {role: header for role, header in columns.items() if role not in overrides}
    explicit = find_columns(table, dict.fromkeys(COLUMN_ALIASES, ()), overrides)
    columns = {r: h for r, h in columns.items() if h not in explicit.values()} | explicit
    scale_headers = [header for header in table.columns if SCALE_HEADER.fullmatch(header)]
    if len(scale_headers) > 1 and "rating" not in overrides:
        return _stack_scales(table, scale_headers, columns, notes)
    return LongTable(table, columns, scale, notes)


def _stack_scales(
    table: Table, headers: Sequence[str], columns: dict[str, str], notes: list[str]
) -> LongTable:
    """Make each of a Likert page's scales a question."""
    stacked = stack_wide_table(table, headers, "question", columns)
    long_table, roles = stacked.table, stacked.columns
    if test := columns.get("question"):
        names = zip(*map(long_table.get_strings, (test, roles["question"])), strict=True)
        questions = CategoricalColumn.from_strings(map(": ".join, names))
        long_table = long_table.assign_columns({roles["question"]: questions})
    return LongTable(long_table, roles, None, notes)
