"""Indexing of a music directory into tracks with features. The directory is never written to."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from earmark.errors import EarmarkError
from earmark.library.metadata import format_tag_field, read_tags
from earmark.library.track_features import extract_track_features, read_analysis_signal
from earmark.progress import Progress
from earmark.sound import cache
from earmark.sound.batch import map_files, unwrap_results
from earmark.sound.cache import Arrays
from earmark.sound.files import SUPPORTED_FORMATS_TEXT, Samples
from earmark.study.stimuli.sources import iter_audio_files

MAX_TRACKS = 250_000
_TRACK_KIND, _DIRECTORY_KIND = "library-track-2", "library-folder-2"


class Track(NamedTuple):
    file: str  # relative to the library's directory; absolute for an external example
    checksum: str
    seconds: float
    title: str
    artist: str
    genre: str

    @property
    def name(self) -> str:
        return self.title or Path(self.file).stem


@dataclass(frozen=True, eq=False)
class Library:
    directory: Path
    tracks: Sequence[Track]
    features: Samples  # shape (tracks, features)
    skipped: Sequence[str] = ()  # an error message for each file that could not be indexed

    def get_path(self, track_index: int) -> Path:
        return self.directory / self.tracks[track_index].file

    def map_tracks(
        self, kind: str, compute: Callable[[Path], Arrays], progress: Progress | None = None
    ) -> list[Arrays]:
        """Return `compute(path)` for every track, cached under `kind`."""
        paths = [self.directory / track.file for track in self.tracks]
        results = map_files(kind, paths, compute, progress)
        return [arrays for _, arrays in unwrap_results(results)]

    def include_files(
        self, paths: Sequence[Path], progress: Progress | None = None
    ) -> tuple[Library, list[int]]:
        """Return the library extended with any of `paths` that it lacks, and each path's index."""
        tracks, rows, indices = list(self.tracks), [self.features], []
        by_file = {track.file: index for index, track in enumerate(tracks)}
        by_checksum = {track.checksum: index for index, track in enumerate(tracks)}
        analysed = unwrap_results(_analyse_files(paths, progress))
        for path, (track, row) in zip(paths, analysed, strict=True):
            path = path.parent.resolve() / path.name
            is_inside = path.is_relative_to(self.directory)
            file = path.relative_to(self.directory).as_posix() if is_inside else str(path)
            indices.append(by_file.get(file, by_checksum.get(track.checksum, len(tracks))))
            if indices[-1] == len(tracks):
                by_checksum[track.checksum] = len(tracks)
                tracks.append(track._replace(file=file))
                rows.append(row[None])
        return replace(self, tracks=tracks, features=np.vstack(rows)), indices

    @cached_property
    def ids(self) -> list[str]:
        """Relative paths, with the extension only where two would otherwise be equal."""
        names = [normalize("NFC", track.file) for track in self.tracks]
        stems = [name.rpartition(".")[0] for name in names]
        stem_counts = Counter(stems)
        return [
            stem if stem_counts[stem] == 1 else name
            for stem, name in zip(stems, names, strict=True)
        ]


def index_directory(directory: Path, progress: Progress | None = None) -> Library:
    """Extract the features of every new or modified audio file under `directory`.

    Each result is cached by content immediately, so an interrupted run resumes. The complete
    listing is cached too, because opening one entry per track is too slow for 100,000 tracks.
    """
    directory = directory.resolve()
    signatures = _scan_signatures(directory)
    key = hash_directory_path(directory)
    entries = _load_cached_entries(key, signatures)
    new_files = [file for file in signatures if file not in entries]
    skipped = []
    for file, result in zip(
        new_files, _analyse_files([directory / file for file in new_files], progress), strict=True
    ):
        if isinstance(result, EarmarkError):
            skipped.append(str(result))
        else:
            entries[file] = result[0]._replace(file=file), result[1]
    if not entries:
        raise EarmarkError(f"{directory}: no audio file can be indexed. First error: {skipped[0]}")
    tracks, rows = zip(*(entries[file] for file in signatures if file in entries), strict=True)
    features = np.array(rows)
    if len(new_files) > len(skipped):
        listing = encode_json([(signatures[track.file], track) for track in tracks])
        cache.save_arrays(_DIRECTORY_KIND, key, {"tracks": listing, "features": features})
    return Library(directory, tracks, features, skipped)


def hash_directory_path(directory: Path) -> str:
    return hashlib.sha256(os.fsencode(directory)).hexdigest()


def encode_json(value: object) -> NDArray[np.uint8]:
    """Encode `value` as JSON in a byte array, since the cache stores only arrays."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def decode_json(array: NDArray[np.uint8]) -> Any:
    return json.loads(array.tobytes())


def _scan_signatures(directory: Path) -> dict[str, str]:
    """Return each audio file's relative path and its size and timestamps, to detect changes."""
    if not directory.is_dir():
        raise EarmarkError(f"{directory}: not a directory. Give the directory of the music.")
    signatures = {}
    prefix_length = len(str(directory / "_")) - 1
    for path in islice(iter_audio_files(directory), MAX_TRACKS + 1):
        try:
            stat = path.stat()
            signature = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        except OSError:
            signature = ""  # the error is reported when the file is decoded
        signatures[str(path)[prefix_length:].replace(os.sep, "/")] = signature
    if not signatures:
        raise EarmarkError(
            f"{directory}: no audio files. Choose a directory of {SUPPORTED_FORMATS_TEXT}."
        )
    if len(signatures) > MAX_TRACKS:
        raise EarmarkError(f"{directory}: over {MAX_TRACKS:,} tracks. Choose a subdirectory.")
    return signatures


def _load_cached_entries(key: str, signatures: dict[str, str]) -> dict[str, tuple[Track, Samples]]:
    if (cached := cache.load_arrays(_DIRECTORY_KIND, key)) is None:
        return {}
    return {
        fields[0]: (Track(*fields), row)
        for (signature, fields), row in zip(
            decode_json(cached["tracks"]), cached["features"], strict=True
        )
        if signatures.get(fields[0]) == signature
    }


def _analyse_files(
    paths: Sequence[Path], progress: Progress | None
) -> list[tuple[Track, Samples] | EarmarkError]:
    results = map_files(_TRACK_KIND, paths, _analyse_file, progress)
    return [
        result
        if isinstance(result, EarmarkError)
        else (Track(path.name, result[0], *decode_json(result[1]["about"])), result[1]["features"])
        for path, result in zip(paths, results, strict=True)
    ]


def _analyse_file(path: Path) -> Arrays:
    signal, seconds = read_analysis_signal(path)
    tags = read_tags(path)
    metadata = [seconds, *(format_tag_field(tags, field) for field in ("title", "artist", "genre"))]
    return {"features": extract_track_features(signal), "about": encode_json(metadata)}
