"""Reading of one user's table, in any layout, as a `Dataset`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from earmark.analysis.data.dataset import Dataset
from earmark.analysis.data.table_reading import TableReading
from earmark.analysis.reading.codes import apply_codes
from earmark.analysis.reading.headers import is_attribute_header
from earmark.analysis.reading.layout import COLUMN_ALIASES, REQUIRED_EXPORT_COLUMNS, RoleTable
from earmark.analysis.reading.layout_inference import infer_layout
from earmark.analysis.reading.options import WIDE_LAYOUT_ROLES, TableOptions
from earmark.analysis.reading.reshaping import (
    LongTable,
    explode_lists,
    stack_batch,
    stack_matrix,
    stack_wide_table,
)
from earmark.analysis.reading.roles import (
    describe_pooled_columns,
    has_answer_roles,
    list_unused_columns,
    reject_ambiguous_subject,
)
from earmark.analysis.reading.scales import format_scale, parse_scale, reject_unknown_reference
from earmark.analysis.reading.subjects import find_shared_ids, rename_subjects
from earmark.analysis.reading.table import build_dataset_from_rows, build_dataset_from_table
from earmark.analysis.reading.table_loading import (
    join_columns,
    load_table,
    resolve_position,
    split_joined_header,
)
from earmark.analysis.reading.webmushra import convert_webmushra
from earmark.errors import EarmarkError
from earmark.storage.tables.columns import CategoricalColumn
from earmark.storage.tables.table import Table


@dataclass(frozen=True)
class TableInspection:
    """As much as could be read of a table: `error` is set if and only if `dataset` is None."""

    table: Table
    reading: TableReading
    dataset: Dataset | None
    error: EarmarkError | None = None


def read_table_file(path: Path, columns: Mapping[str, str], options: TableOptions) -> Dataset:
    inspection = inspect_table(*load_table(path, columns, options), columns, options)
    if inspection.dataset is None:
        raise inspection.error or AssertionError
    return inspection.dataset


def inspect_table(
    source: Table, has_header: bool, columns: Mapping[str, str], options: TableOptions
) -> TableInspection:
    """`columns` maps roles to headers or positions. An empty name leaves the role without one."""
    reading = TableReading(layout=options.layout or "long", unused_columns=source.columns)
    file_facts: dict[str, Any] = {
        "sheet": source.sheet_name,
        "unused_sheets": tuple(s for s in source.workbook_sheets if s != source.sheet_name),
        "has_header": has_header,
    }
    try:
        if all(name in source for name in REQUIRED_EXPORT_COLUMNS):
            reject_table_options(source.path, replace(options, sheet=None))
            table = rename_subjects(source, find_shared_ids([source]))
            return TableInspection(source, reading, build_dataset_from_table(table, columns))
        overrides = {role: resolve_position(source, name) for role, name in columns.items()}
        rating_columns = tuple(resolve_position(source, name) for name in options.rating_columns)
        table = join_columns(source, overrides)
        reading = infer_layout(table, overrides, replace(options, rating_columns=rating_columns))
        long_table = _convert_to_long(table, reading, overrides)
        if reading.layout == "webmushra":
            reading = _describe_webmushra(source, long_table)
        if reading.layout in ("long", "batch", "lists") and "subject" not in overrides:
            reject_ambiguous_subject(long_table.table, long_table.columns)
        dataset, codes = _build_dataset(long_table, options)
    except EarmarkError as error:
        return TableInspection(source, replace(reading, **file_facts), None, error)
    rated = [question for question in dataset.questions if question.scale]
    joined = {part for name in overrides.values() for part in split_joined_header(source, name)}
    reading = replace(
        reading,
        **file_facts,
        unused_columns=tuple(name for name in reading.unused_columns if name not in joined),
        codes=codes,
        scale=", ".join(dict.fromkeys(format_scale(q.scale) for q in rated if q.scale)),
        reference=", ".join(dict.fromkeys(q.reference for q in rated if q.reference)),
    )
    if reading.layout == "long":
        dataset.notes.extend(describe_pooled_columns(table, reading.columns, overrides))
    return TableInspection(source, reading, replace(dataset, reading=reading))


def reject_table_options(source: Path, options: TableOptions | None) -> None:
    if options and options != TableOptions():
        raise EarmarkError(
            f"{source}: Earmark's own sessions and exports state their layout, scale and "
            "reference. Leave out the options that say how to read a table."
        )


def _convert_to_long(
    table: Table, reading: TableReading, overrides: Mapping[str, str]
) -> LongTable:
    columns = reading.columns
    match reading.layout:
        case "webmushra":
            return convert_webmushra(table, overrides)
        case "matrix":
            return stack_matrix(table)
        case "lists":
            return explode_lists(table, columns)
        case "batch":
            patterns = {role: name for role, name in columns.items() if name not in table}
            long_table = stack_batch(table, patterns, columns)
        case "long":
            long_table = LongTable(table, columns)
        case layout:
            if not reading.rating_columns:
                raise EarmarkError(
                    f"{table.path}: no column holds ratings. Choose the columns that do."
                ).add_command_hint("Name them with --ratings.")
            row_role = "subject" if layout == "by-item" else "item"
            if {row_role, "programme"}.isdisjoint([*columns, *overrides]):
                table, columns = _name_rows(table, columns, row_role)
            role = WIDE_LAYOUT_ROLES[layout]
            long_table = stack_wide_table(table, reading.rating_columns, role, columns)
    if not has_answer_roles(long_table.columns):
        raise EarmarkError(
            f"{table.path}: no answers were found under the header "
            f"{', '.join(table.columns[:12])}. Pairs need the columns a, b and winner; ratings "
            "need item and rating; rankings need ranking, rank and item. Give the columns their "
            "roles or, if each condition or subject has a column, choose that layout."
        ).add_command_hint(
            "Use --column winner=choice or, without a header, --column winner=1 --column loser=2; "
            "or --layout by-item or --layout by-subject."
        )
    return long_table


def _name_rows(table: Table, columns: dict[str, str], role: str) -> tuple[Table, dict[str, str]]:
    """Take each row as one subject or item, as `role` says, named after its line."""
    header = table.make_unique_name("line")
    names = CategoricalColumn.from_strings(f"line {line}" for line in table.line_numbers)
    return table.assign_columns({header: names}), {**columns, role: header}


def _describe_webmushra(source: Table, long_table: LongTable) -> TableReading:
    columns = {role: name for role, name in long_table.columns.items() if role != "form"}
    used = {part for name in columns.values() for part in name.split(" − ")}
    stacked = tuple(h for h in source.columns if h not in long_table.table and "rating" in h)
    return TableReading(
        layout="webmushra",
        columns={r: n for r, n in columns.items() if not (stacked and r in ("rating", "question"))},
        rating_columns=stacked,
        unused_columns=tuple(h for h in source.columns if h in long_table.table and h not in used),
    )


def _build_dataset(long_table: LongTable, options: TableOptions) -> tuple[Dataset, dict[str, str]]:
    """Return the dataset, and the meaning of each code that was translated."""
    notes = list(long_table.notes)
    rows = RoleTable(long_table.table, dict.fromkeys(COLUMN_ALIASES, "") | long_table.columns)
    rows, codes = apply_codes(rows, options.codes, notes)
    if options.reference:
        reject_unknown_reference(rows, options.reference)
    scale_name = options.scale or long_table.scale
    scale = parse_scale(scale_name) if scale_name else None
    dataset = build_dataset_from_rows(rows, notes, scale=scale, reference=options.reference)
    return replace(
        dataset,
        subject_attributes=_find_attributes(rows, "subject"),
        item_attributes=_find_attributes(rows, "item"),
    ), codes


def _find_attributes(rows: RoleTable, role: str) -> dict[str, dict[str, str]]:
    """Return the unused columns that vary between, but not within, the values of `role`."""
    if role not in rows:
        return {}
    owners = rows.get_column(role)
    first_rows = np.unique(owners.codes, return_index=True)[1]
    attributes = {}
    for header in list_unused_columns(rows.table, rows.columns):
        cells = rows.table.get_column(header)
        is_informative = len(cells.values) > 1 and is_attribute_header(header)
        if is_informative and np.array_equal(cells.codes, cells.codes[first_rows][owners.codes]):
            attributes[header] = dict(
                zip(owners.values, map(cells.get_cell, first_rows), strict=True)
            )
    return attributes
