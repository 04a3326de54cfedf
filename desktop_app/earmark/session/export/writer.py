"""Exports sessions to an output directory, as CSV tables and take-home files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path

from earmark.progress import Progress
from earmark.session.export.previous import (
    POOLING_NOTES_FILE,
    TAKE_HOME_DIRECTORY,
    delete_exported_files,
    find_exported_files,
    record_checksums,
)
from earmark.session.export.rows import Cells
from earmark.session.export.tables import DESIGN_COLUMNS, REQUIRED_COLUMNS, Tables, build_tables
from earmark.session.log.record import SessionRecord
from earmark.session.store.collection import load_sessions
from earmark.storage.files import write_atomically
from earmark.storage.tables.table import write_table
lazy from earmark.session.export.registry import STEP_EXPORTERS
lazy from earmark.session.export.webmushra import list_webmushra_files, write_webmushra_files

# The only spellings that Excel, R and pandas all read as booleans.
_BOOLEANS = {True: "TRUE", False: "FALSE"}


@dataclass(frozen=True)
class ExportResult:
    """The outcome of an export. The field names are the keys of `earmark export --json`."""

    files: list[Path]
    sessions: int
    notes: list[str]
    has_mushra: bool  # whether a `mushra.csv` could be written
    webmushra_files: list[str]  # names of the webMUSHRA result files that could be written


def write_export(
    source: Path,
    output_directory: Path,
    progress: Progress | None = None,
    *,
    webmushra: bool = False,
    study_id: str | None = None,
    build_all_tables: Callable[[Sequence[SessionRecord]], Tables] = build_tables,
) -> ExportResult:
    """Export the sessions under `source`. With `webmushra`, also write its result files.

    With `build_all_tables`, the analysis layer adds its own tables.
    """
    collection = load_sessions(source, progress, study_id=study_id)
    records, previous_files = collection.records, find_exported_files(output_directory)
    files = write_webmushra_files(records, output_directory) if webmushra else []
    record_checksums(files, output_directory)
    tables = build_all_tables(records)
    if collection.exclusions:
        tables["exclusions"] = [asdict(exclusion) for exclusion in collection.exclusions]
    # Deleting precedes writing, so that a failed export never mixes new tables with old ones.
    delete_exported_files(previous_files.difference(files), output_directory)
    for name, rows in tables.items():
        files.append(output_directory / f"{name}.csv")
        _write_rows(files[-1], REQUIRED_COLUMNS.get(name, ()), rows)
    if collection.pooling_notes:
        files.append(output_directory / POOLING_NOTES_FILE)
        write_atomically(
            files[-1], "\n".join([*collection.pooling_notes, ""]).encode("utf-8-sig", "replace")
        )
    take_home_directory = output_directory / TAKE_HOME_DIRECTORY
    notes = list(dict.fromkeys(_write_step_files(records, take_home_directory, progress)))
    exported_paths = {*files, *(take_home_directory / record.path.stem for record in records)}
    other_paths = {*output_directory.glob("*.csv"), *take_home_directory.glob("*")} - exported_paths
    if names := sorted(path.relative_to(output_directory).as_posix() for path in other_paths):
        notes.append(f"Existing files that this export did not write: {', '.join(names)}.")
    files += [take_home_directory] * take_home_directory.exists()
    available = list_webmushra_files(records)
    notes = collection.notes + notes
    return ExportResult(files, len(records), notes, "mushra.csv" in available, available)


def _write_rows(path: Path, required_columns: Sequence[str], rows: Sequence[Cells]) -> None:
    design_columns = DESIGN_COLUMNS if required_columns else ()
    names = dict.fromkeys(chain(required_columns, *rows, design_columns))
    columns = sorted(names, key=DESIGN_COLUMNS.__contains__)
    lines = (map(row.get, columns) for row in rows)
    write_table(
        path, columns, ([_BOOLEANS[c] if type(c) is bool else c for c in cells] for cells in lines)
    )


def _write_step_files(
    records: Sequence[SessionRecord], output_directory: Path, progress: Progress | None
) -> Iterator[str]:
    for done, record in enumerate(records, 1):
        for index, step in enumerate(record.study.steps):
            if write_files := STEP_EXPORTERS[step.kind].write_files:
                yield from write_files(record, index, output_directory / record.path.stem)
                if progress:
                    progress(done, len(records))
