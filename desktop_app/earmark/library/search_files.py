"""Saved-search files (JSON) and playlists (M3U)."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from earmark.errors import EarmarkError
from earmark.library.index import Library, hash_directory_path
from earmark.library.methods import SearchMethod
from earmark.library.search import Mark, Search
from earmark.progress import Progress
from earmark.storage.directories import get_settings_directory
from earmark.storage.files import read_text, write_atomically


class SavedMark(BaseModel):
    file: str
    checksum: str
    mark: Mark


class SavedSearch(BaseModel):
    earmark_search: Literal[1]  # format version
    directory: Path = Field(alias="folder")
    method: SearchMethod
    marks: list[SavedMark]


def save_search(search: Search, path: Path) -> None:
    _check_suffix(path, ".json")
    tracks = search.library.tracks
    saved = {
        "earmark_search": 1,
        "folder": str(search.library.directory),
        "method": search.method,
        "marks": [
            {"file": tracks[track].file, "checksum": tracks[track].checksum, "mark": mark}
            for track, mark in search.marks.items()
        ],
    }
    write_atomically(path, json.dumps(saved, indent=1).encode())


def get_autosave_path(directory: Path) -> Path:
    """Return the path at which the window autosaves the search of `directory`."""
    return get_settings_directory() / "searches" / f"{hash_directory_path(directory)}.json"


def load_autosaved_search(
    library: Library, progress: Progress | None = None
) -> tuple[Search, list[str]]:
    """Return the library's autosaved search, or else a new one, and any warnings."""
    path = get_autosave_path(library.directory)
    try:
        return resume_search(library, path, progress)
    except EarmarkError as error:
        return Search(library), [str(error)] if path.exists() else []


def resume_search(
    library: Library, path: Path, progress: Progress | None = None
) -> tuple[Search, list[str]]:
    library, method, marks, notes = read_search(library, path)
    return Search(library, method, marks, progress), notes


def _parse_saved_search(path: Path) -> SavedSearch:
    try:
        return SavedSearch.model_validate(json.loads(read_text(path, limit_mb=50)))
    except (json.JSONDecodeError, RecursionError, ValidationError) as error:
        raise EarmarkError(
            f"{path}: this is not a saved search, or it is damaged. Choose a file that Earmark's "
            "library window or `earmark search --save` wrote."
        ) from error


def read_search(
    library: Library, path: Path
) -> tuple[Library, SearchMethod, dict[int, Mark], list[str]]:
    """Return the library extended with external examples, the method, the marks and warnings.

    A moved track is identified by its checksum, and a retagged one by its path.
    """
    saved = _parse_saved_search(path)
    external_paths = [Path(entry.file) for entry in saved.marks if Path(entry.file).is_absolute()]
    library, _ = library.include_files([file for file in external_paths if file.is_file()])
    by_file = {track.file: index for index, track in enumerate(library.tracks)}
    by_checksum = {track.checksum: index for index, track in enumerate(library.tracks)}
    marks, missing = {}, []
    for entry in saved.marks:
        track = by_file.get(entry.file)
        if track is None or library.tracks[track].checksum != entry.checksum:
            track = by_checksum.get(entry.checksum, track)
        if track is None:
            missing.append(entry.file)
        else:
            marks[track] = entry.mark
    if missing and not marks:
        raise EarmarkError(
            f"{path}: none of its marked tracks is in {library.directory}. "
            f"Open it with its original directory, {saved.directory}."
        )
    notes = [f"{file} is missing, so its mark is ignored." for file in missing]
    return library, saved.method, marks, notes


def write_playlist(library: Library, tracks: Iterable[int], path: Path) -> None:
    """Write an extended M3U playlist in UTF-8, with absolute paths."""
    _check_suffix(path, ".m3u", ".m3u8")
    lines = ["#EXTM3U"]
    for index in tracks:
        track, file = library.tracks[index], library.get_path(index)
        name = " ".join(" - ".join(filter(None, (track.artist, track.name))).split())
        lines.append(f"#EXTINF:{round(track.seconds)},{name}")
        lines.append(str(file) if str(file).isprintable() else file.as_uri())
    write_atomically(path, "\n".join([*lines, ""]).encode(errors="replace"))


def _check_suffix(path: Path, *suffixes: str) -> None:
    """Reject other suffixes, so that a mistyped path cannot overwrite a track."""
    if path.suffix.lower() not in suffixes:
        raise EarmarkError(
            f"{path} was not written. Its name must end with {' or '.join(suffixes)}."
        )
