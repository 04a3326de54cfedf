"""Entry point for reading a source: session logs, an export directory or a single table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain
from pathlib import Path

import numpy as np

from earmark.analysis.data.dataset import Dataset, Responses
from earmark.analysis.reading.layout import REQUIRED_EXPORT_COLUMNS
from earmark.analysis.reading.options import TableOptions
from earmark.analysis.reading.result_tables import (
    RESULT_TABLE_COLUMNS,
    read_responses,
    read_result_rows,
)
from earmark.analysis.reading.subjects import (
    SubjectNames,
    find_shared_ids,
    read_exclusions,
    read_subject_attributes,
    rename_subjects,
)
from earmark.analysis.reading.table import build_dataset_from_table
from earmark.analysis.reading.table_file import read_table_file, reject_table_options
from earmark.analysis.wording import format_list
from earmark.errors import EarmarkError
from earmark.progress import Progress, ignore_progress
from earmark.storage.files import read_text
from earmark.storage.tables.columns import CategoricalColumn
from earmark.storage.tables.table import Table, normalize_text, read_table
lazy from earmark.session.export.previous import POOLING_NOTES_FILE
lazy from earmark.session.export.tables import Tables, build_tables
lazy from earmark.session.log.record import SessionRecord
lazy from earmark.session.store.collection import load_sessions
lazy from earmark.session.store.exclusions import describe_exclusions

_ANSWER_TABLES = ("answers", "ratings", "rankings", "detections")
_OTHER_TRIAL_TABLES = (
    "setting_pairs",
    "setting_ratings",
    "setting_lines",
    "adjustments",
    "tournament_trials",
    "threshold_trials",
    "triads",
)
_ALL_TABLES = tuple(dict.fromkeys((*_ANSWER_TABLES, *RESULT_TABLE_COLUMNS, *_OTHER_TRIAL_TABLES)))
_SUBJECT_TABLES = ("subjects", "questionnaires")


def read_source(
    source: Path,
    *,
    columns: Mapping[str, str] | None = None,
    table_options: TableOptions | None = None,
    exclude: Sequence[str] = (),
    progress: Progress = ignore_progress,
    study_id: str | None = None,
) -> Dataset:
    """`columns` maps Earmark's column names to the file's. `exclude` names subjects.

    `study_id` selects one study's sessions.
    """
    if source.is_dir() or source.suffix == ".jsonl":
        reject_table_options(source, table_options)
    if (source / "answers.csv").is_file() and not any(source.rglob("*.jsonl")):
        dataset = _read_export(source, columns or {})
    elif source.is_dir() or source.suffix == ".jsonl":
        dataset = _read_sessions(source, progress, study_id)
    else:
        dataset = read_table_file(source, columns or {}, table_options or TableOptions())
    if exclude:
        dataset = dataset.exclude_subjects(exclude)
    if not (dataset.questions or dataset.detections or dataset.result_tables):
        advice = "Name sessions, an export's whole directory, or a table with answers in it."
        message = " ".join([*dataset.notes, advice])
        raise EarmarkError(f"{source}: there are no answers to analyse. {message}")
    return dataset


def _read_export(directory: Path, columns: Mapping[str, str]) -> Dataset:
    expected_columns = dict.fromkeys((*_ALL_TABLES, *_SUBJECT_TABLES), REQUIRED_EXPORT_COLUMNS)
    expected_columns |= {"exclusions": ("study", "subject", "session", "kind")}
    tables = {
        name: read_table(path, expected_columns=names)
        for name, names in expected_columns.items()
        if (path := directory / f"{name}.csv").is_file()
    }
    exclusions = read_exclusions(tables)
    tables.pop("exclusions", None)
    dataset = _build_panel_dataset(directory, tables, columns, ())
    notes = describe_exclusions(exclusions)
    if (path := directory / POOLING_NOTES_FILE).is_file():
        notes += filter(None, read_text(path, limit_mb=10).splitlines())
    return replace(dataset, exclusions=exclusions, notes=[*dataset.notes, *notes])


def _read_sessions(source: Path, progress: Progress, study_id: str | None) -> Dataset:
    collection = load_sessions(source, progress, study_id=study_id)
    dataset = build_dataset_from_records(source, collection.records)
    notes = list(dict.fromkeys([*collection.notes, *dataset.notes]))
    return replace(dataset, exclusions=collection.exclusions, notes=notes)


def build_dataset_from_records(
    source: Path, records: Sequence[SessionRecord], *, include_results: bool = True
) -> Dataset:
    """Convert through the export's rows, so that sessions and their export give equal results."""
    names = _ALL_TABLES if include_results else (*_ANSWER_TABLES, *_OTHER_TRIAL_TABLES)
    exported_rows = build_tables(records, only=(*names, *_SUBJECT_TABLES))
    return build_dataset_from_export_rows(source, exported_rows, records)


def build_dataset_from_export_rows(
    source: Path, exported_rows: Tables, records: Sequence[SessionRecord] = ()
) -> Dataset:
    tables = {
        name: _build_table(source, exported_rows[name])
        for name in (*_ALL_TABLES, *_SUBJECT_TABLES)
        if name in exported_rows
    }
    return _build_panel_dataset(source, tables, {}, records)


def _build_panel_dataset(
    source: Path,
    tables: Mapping[str, Table],
    columns: Mapping[str, str],
    records: Sequence[SessionRecord],
) -> Dataset:
    names = find_shared_ids([tables["subjects"]] if "subjects" in tables else tables.values())
    tables = {name: rename_subjects(table, names) for name, table in tables.items()}
    trial_tables = {name: table for name, table in tables.items() if name not in _SUBJECT_TABLES}
    return replace(
        _build_dataset(source, trial_tables, columns),
        subject_attributes=read_subject_attributes(tables),
        records=[_rename_record_subject(record, names) for record in records],
    )


def _rename_record_subject(record: SessionRecord, names: SubjectNames) -> SessionRecord:
    header = record.header
    name = names.get((normalize_text(header.title), normalize_text(header.subject)))
    return replace(record, header=header.model_copy(update={"subject": name})) if name else record


def _build_dataset(
    source: Path, source_tables: Mapping[str, Table], columns: Mapping[str, str]
) -> Dataset:
    nonempty = {name: table for name, table in source_tables.items() if len(table)}
    answers = [nonempty[name] for name in _ANSWER_TABLES if name in nonempty]
    answers = answers or [source_tables["answers"]]
    dataset = build_dataset_from_table(
        answers[0] if len(answers) == 1 else _concatenate_tables(source, answers), columns
    )
    result_tables = {name: nonempty[name] for name in RESULT_TABLE_COLUMNS if name in nonempty}
    if not (result_tables or nonempty.keys() & _OTHER_TRIAL_TABLES):
        return replace(dataset, source=source)
    combined = _concatenate_tables(source, list(nonempty.values()))
    studies = combined.get_column("study").values
    subjects = tuple(dict.fromkeys((*dataset.subjects, *combined.get_column("subject").values)))
    responses = (
        read_responses(nonempty[name], subjects) for name in _OTHER_TRIAL_TABLES if name in nonempty
    )
    return replace(
        dataset,
        source=source,
        title=format_list(studies),
        subjects=subjects,
        responses=reduce(Responses.concatenate_rows, responses, dataset.responses),
        is_simulated={cell.casefold() for cell in combined.get_column("simulated").values}
        == {"true"},
        result_tables={
            name: read_result_rows(name, table, several_studies=len(studies) > 1)
            for name, table in result_tables.items()
        },
    )


def _concatenate_tables(source: Path, source_tables: Sequence[Table]) -> Table:
    names = dict.fromkeys(name for table in source_tables for name in table.columns)
    cells = {
        name: CategoricalColumn.from_strings(
            cell
            for table in source_tables
            for cell in (table.get_strings(name) if name in table else [""] * len(table))
        )
        for name in names
    }
    return Table(source, cells, np.concatenate([table.line_numbers for table in source_tables]))


def _build_table(source: Path, rows: Sequence[Mapping[str, object]]) -> Table:
    names = dict.fromkeys(chain(REQUIRED_EXPORT_COLUMNS, ["subject"], *rows))
    names.pop("finished", None)  # the collection's notes already list unfinished sessions
    cells = {name: _build_column([row.get(name) for row in rows]) for name in names}
    return Table(source, cells, np.arange(len(rows)) + 2)


def _build_column(cells: list[object]) -> CategoricalColumn:
    coded = CategoricalColumn.from_strings(["" if cell is None else str(cell) for cell in cells])
    return coded.rename_categories(map(normalize_text, coded.values))
