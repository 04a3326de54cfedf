"""Lookup of names and paths that ignores letter case, whitespace and Unicode normalization."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath
from unicodedata import normalize

_AUDIO_EXTENSION = re.compile(
    r"\.(wav|flac|ogg|oga|opus|mp3|m4a|aac|aiff?|caf|w64)$", re.IGNORECASE
)
_MAX_PATH_DEPTH = 32


class NameMatcher:
    """Matches a query to a known name: exactly, or else uniquely after normalization.

    Leading zeros are ignored too, because a spreadsheet saves `007` as `7`.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        self._names_by_key: dict[str, list[str]] = {}
        for name in self._names:
            self._names_by_key.setdefault(_make_match_key(name), []).append(name)

    def find_name(self, query: str) -> str | None:
        if query in self._names:
            return query
        matches = self._names_by_key.get(_make_match_key(query), [])
        return matches[0] if len(matches) == 1 else None


class FileNameMatcher:
    """Matches like `NameMatcher`, and then as file names: `audio/wind.wav` matches `wind`.

    The extension is ignored, and one path may have leading directories that the other lacks.
    """

    def __init__(self, names: Iterable[str]) -> None:
        unique_names = list(dict.fromkeys(names))
        self._matcher = NameMatcher(unique_names)
        self._names_by_path: dict[tuple[str, ...], list[str]] = {}
        self._names_by_suffix: dict[tuple[str, ...], list[str]] = {}
        for name in unique_names:
            parts = _split_path(name)
            self._names_by_path.setdefault(parts, []).append(name)
            for start in range(1, len(parts)):
                self._names_by_suffix.setdefault(parts[start:], []).append(name)

    def find_name(self, query: str) -> str | None:
        if (name := self._matcher.find_name(query)) is not None:
            return name
        parts = _split_path(query)
        candidates = [self._names_by_path.get(parts[start:]) for start in range(len(parts))]
        candidates.insert(1, self._names_by_suffix.get(parts))
        matches = next(filter(None, candidates), [])
        if len(matches) > 1:
            extension = PurePath(query).suffix.casefold()
            matches = [name for name in matches if PurePath(name).suffix.casefold() == extension]
        return matches[0] if len(matches) == 1 else None


def has_audio_extension(name: str) -> bool:
    return bool(_AUDIO_EXTENSION.search(name))


def _split_path(name: str) -> tuple[str, ...]:
    parts = re.split(r"[/\\]+", _AUDIO_EXTENSION.sub("", name))
    return tuple(_make_match_key(part) for part in parts[-_MAX_PATH_DEPTH:] if part != ".")


def normalize_name(name: str) -> str:
    """Return `name` in NFKC form, case-folded and with whitespace collapsed."""
    return " ".join(normalize("NFKC", name).casefold().split())


def _make_match_key(name: str) -> str:
    name = normalize_name(name)
    return name.lstrip("0") or "0" if name.isdecimal() else name


def resolve_path(directory: Path, path_text: str | Path) -> Path:
    """Resolve `path_text` in `directory` as Windows or macOS would, so that studies are portable.

    Both ignore letter case, and macOS also Unicode normalization. A path with no unique match is
    returned unchanged. A leading `~` is the home directory.
    """
    path = directory / os.path.expanduser(str(path_text).replace("\\", "/"))  # noqa: PTH111 - never raises
    if os.path.lexists(path):
        return path
    resolved = Path(path.anchor)
    for part in path.relative_to(resolved).parts:
        if os.path.lexists(resolved / part):
            resolved /= part
        elif len(matches := _find_matching_entries(resolved, part)) == 1:
            resolved = matches[0]
        else:
            return path
    return resolved


def _find_matching_entries(directory: Path, name: str) -> list[Path]:
    try:
        return [
            entry
            for entry in directory.iterdir()
            if normalize_name(entry.name) == normalize_name(name)
        ]
    except OSError:
        return []


def format_relative_path(path: Path, directory: Path) -> str:
    """Return `path` as a POSIX path relative to `directory`: the inverse of `resolve_path`."""
    with suppress(ValueError):  # raised for a path on another drive
        path = Path(os.path.relpath(path, directory))
    return path.as_posix()
