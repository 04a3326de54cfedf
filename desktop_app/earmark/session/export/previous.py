"""Finds and deletes the files of an earlier export, which may hold a withdrawn subject's data.

A file is deleted only if both its name and its content are an export's.
"""

import csv
from collections.abc import Collection, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.storage.tables.table import write_table

TAKE_HOME_DIRECTORY = "take_home"
POOLING_NOTES_FILE = "pooling_notes.txt"
SESSION_TABLES = (
    *("answers", "scores", "subjects", "predictions", "questionnaires", "setup", "audiograms"),
    *("ratings", "rankings", "triads", "likeness", "detections", "detection_tests"),
    *("settings", "setting_pairs", "setting_ratings", "setting_lines", "curves", "adjustments"),
    *("tournaments", "tournament_trials", "thresholds", "threshold_trials"),
)
_COLUMNS_BY_TABLE = dict.fromkeys(SESSION_TABLES, ("study", "subject", "session", "simulated")) | {
    "exclusions": ("study", "subject", "session", "kind", "reason"),
    "panel_scores": ("question", "item", "mean", "low95", "high95"),
}
# webMUSHRA's own results have the same names and columns as the exported ones.
_CHECKSUM_FILE = ".webmushra_checksums"
_TAKE_HOME_SUFFIXES = (".json", ".txt", ".flac")


def find_exported_files(directory: Path) -> set[Path]:
    files = set(directory.glob(POOLING_NOTES_FILE))
    for name, columns in _COLUMNS_BY_TABLE.items():
        path = directory / f"{name}.csv"
        header = next(_iter_rows(path), [])
        if set(columns).issubset(header):
            files.add(path)
    checksums = _read_column(directory / _CHECKSUM_FILE, "sha256")
    for name in _read_column(directory / _CHECKSUM_FILE, "file"):
        path = directory / Path(name).name
        if path.is_file() and _hash_file(path) in checksums:
            files.add(path)
    # Release 0.1.0 recorded no checksum.
    mushra_sessions = _read_column(directory / "mushra.csv", "session_uuid")
    if mushra_sessions and mushra_sessions <= _read_column(directory / "subjects.csv", "session"):
        files.add(directory / "mushra.csv")
    for session_directory in directory.glob(f"{TAKE_HOME_DIRECTORY}/*/"):
        paths = [path for path in session_directory.iterdir() if path.is_file()]
        if any(path.suffix == ".json" and b'"setting":' in path.read_bytes() for path in paths):
            files.update(path for path in paths if path.suffix in _TAKE_HOME_SUFFIXES)
    return files


def record_checksums(paths: Collection[Path], directory: Path) -> None:
    """Record the exported files whose content does not show that they are an export's."""
    if paths:
        rows = [(path.name, _hash_file(path)) for path in paths]
        write_table(directory / _CHECKSUM_FILE, ("file", "sha256"), rows)


def delete_exported_files(paths: Collection[Path], directory: Path) -> None:
    """Delete `paths`, and the subdirectories of `directory` that this leaves empty."""
    for path in sorted(paths):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise EarmarkError(
                f"{path}: cannot be replaced ({error.strerror}). "
                "Close it in other programs, or choose another directory."
            ) from error
        for parent in path.relative_to(directory).parents[:-1]:
            with suppress(OSError):
                (directory / parent).rmdir()


def _hash_file(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()


def _iter_rows(path: Path) -> Iterator[list[str]]:
    """Yield the rows of a table, also one that a spreadsheet has saved with semicolons."""
    with suppress(OSError, csv.Error), path.open(encoding="utf-8-sig", errors="replace") as file:
        first_line = file.readline()
        file.seek(0)
        yield from csv.reader(file, delimiter=max(",;\t", key=first_line.count))


def _read_column(path: Path, column: str) -> set[str]:
    header, *rows = list(_iter_rows(path)) or [[]]
    return {dict(zip(header, row, strict=False)).get(column, "") for row in rows} - {""}
