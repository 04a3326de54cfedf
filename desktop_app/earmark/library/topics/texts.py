"""Tokenization of tags and lyrics, from the files' metadata or from a table."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

import numpy as np
from scipy.sparse import csr_array

from earmark.errors import EarmarkError
from earmark.library.index import Library
from earmark.storage.name_matching import normalize_name
from earmark.storage.tables.table import Table, read_table

TAG_FIELDS = ("tags", "tag", "genre", "mood", "style", "label")
_TRACK_COLUMNS = ("file", "item", "path", "track", "filename", "id")
_TRUE_STRINGS = {"true", "yes", "x"}
_FALSE_STRINGS = {"", "false", "no", "-", "na", "n/a"}
_WORD = re.compile(r"[぀-ヿ一-鿿]|[^\W\d_぀-ヿ一-鿿]+(?:'[^\W\d_]+)?")  # Chinese has no spaces


@dataclass(frozen=True)
class TrackTexts:
    """The tags and lyrics tokens of one track."""

    tags: list[str] = field(default_factory=list)
    lyrics: list[str] = field(default_factory=list)


def _normalize_word(text: str) -> str:
    # Words are displayed, so avoid `casefold`, which turns Straße into strasse.
    return " ".join(normalize("NFKC", text).lower().split())


def split_tags(values: Iterable[str]) -> list[str]:
    parts = (part for value in values for part in re.split(r"[;,|/\n\0]", value))
    return list(dict.fromkeys(filter(None, map(_normalize_word, parts))))


def split_lyrics(text: str) -> list[str]:
    # Square brackets hold time stamps, and headings such as [Chorus].
    return _WORD.findall(_normalize_word(re.sub(r"\[[^\[\]\n]*\]", " ", text)).replace("’", "'"))


def count_words(
    tracks: Sequence[Sequence[str]], limit: int, stop_words: frozenset[str] = frozenset()
) -> tuple[list[str], csr_array]:
    """Return the `limit` words used by the most tracks, and counts of shape (tracks, words)."""
    track_counts = Counter(
        word for words in tracks for word in dict.fromkeys(words) if word not in stop_words
    )
    index = {word: i for i, (word, _) in enumerate(track_counts.most_common(limit))}
    rows = [np.array([index[w] for w in words if w in index], np.int32) for words in tracks]
    columns, starts = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    counts = csr_array((np.ones_like(columns), columns, starts), (len(rows), len(index)))
    counts.sum_duplicates()
    return list(index), counts


def read_texts(
    path: Path, library: Library, tag_columns: Sequence[str] = ()
) -> tuple[list[TrackTexts], list[str]]:
    """Return each track's words in a table, and the table's names that match no track."""
    table = read_table(
        path, expected_columns=(*_TRACK_COLUMNS, *TAG_FIELDS, "lyrics", *tag_columns)
    )
    id_column = table.find_column(*_TRACK_COLUMNS) or table.columns[0]
    matcher, names = _TrackMatcher(library), table.get_strings(id_column)
    matches = [matcher.find_tracks(name) for name in names]
    for row, tracks in enumerate(matches):
        if len(tracks) > 1:
            first, second = (library.tracks[track].file for track in tracks[:2])
            raise table.make_error(
                row, f"{names[row]!r} may be {first} or {second}. Give its path."
            )
    unmatched = [name for name, tracks in zip(names, matches, strict=True) if name and not tracks]

    table = table.select_rows(np.flatnonzero(list(map(len, matches))))
    lyrics = table.get_strings("lyrics") if "lyrics" in table else [""] * len(table)
    tags = _read_row_tags(table, tag_columns or _find_tag_columns(table, id_column))
    texts = [TrackTexts() for _ in library.tracks]
    for row, (track,) in enumerate(filter(None, matches)):
        texts[track].tags.extend(tags[row])
        texts[track].lyrics.extend(split_lyrics(lyrics[row]))
    if not any(text.tags or text.lyrics for text in texts):
        raise EarmarkError(
            f"{path}: no row gives tags or lyrics to a track of {library.directory}. Name tracks "
            f"in a column 'file', like {library.tracks[0].file!r}, beside 'tags' or 'lyrics'."
        )
    return texts, unmatched


def _find_tag_columns(table: Table, id_column: str) -> list[str]:
    """Return the known and the boolean tag columns, or else the columns with repeated values."""
    others = [
        name for name in table.columns if name not in (id_column, table.find_column("lyrics"))
    ]
    known_columns = {table.find_column(name, f"{name}s") for name in TAG_FIELDS}
    columns = [name for name in others if name in known_columns or _is_boolean_column(table, name)]
    if columns or "lyrics" in table:
        return columns
    return [
        n for n in others if len(others) == 1 or len(table.get_column(n).values) <= len(table) / 2
    ]


def _parse_boolean(cell: str) -> bool | None:
    """Parse `cell` as a boolean, or return None if it is not one."""
    try:
        return {1.0: True, 0.0: False}.get(float(cell.replace(",", ".")))
    except ValueError:
        word = cell.casefold()
        return True if word in _TRUE_STRINGS else False if word in _FALSE_STRINGS else None


def _is_boolean_column(table: Table, column: str) -> bool:
    cells = table.get_column(column)
    booleans = [_parse_boolean(value) for value in cells.values]
    if True not in booleans or None not in booleans:
        return True in booleans
    is_invalid = np.array([boolean is None for boolean in booleans])[cells.codes]
    if False in booleans and is_invalid[~cells.match_value("")].mean() < 0.5:
        row = int(is_invalid.argmax())
        invalid_value = cells.get_cell(row)
        raise table.make_error(row, f"{column} must be 1 or 0, got {invalid_value!r}.")
    return False


def _read_row_tags(table: Table, columns: Sequence[str]) -> list[list[str]]:
    rows: list[list[str]] = [[] for _ in range(len(table))]
    for column in columns:
        cells = table.get_column(column)
        if _is_boolean_column(table, column):
            tags_by_code = [
                [_normalize_word(column)] * bool(_parse_boolean(value)) for value in cells.values
            ]
        else:
            tags_by_code = [split_tags([value]) for value in cells.values]
        for tags, code in zip(rows, cells.codes.tolist(), strict=True):
            tags.extend(tags_by_code[code])
    return rows


class _TrackMatcher:
    """Matches tracks by path or file name, with or without the extension, ignoring letter case."""

    def __init__(self, library: Library) -> None:
        self._by_path: dict[str, list[int]] = {}
        self._by_name: dict[str, list[int]] = {}
        for index, track in enumerate(library.tracks):
            path = normalize_name(track.file)
            for variant in (path, path.rpartition(".")[0]):
                self._by_path.setdefault(variant, []).append(index)
                self._by_name.setdefault(variant.rpartition("/")[2], []).append(index)

    def find_tracks(self, query: str) -> list[int]:
        parts = normalize_name(query).replace("\\", "/").split("/")
        # A path may start above the library's directory, so also try each of its suffixes.
        suffixes = ("/".join(parts[start:]) for start in range(len(parts)))
        name_matches = self._by_name.get(parts[0], []) if len(parts) == 1 else []
        return next(filter(None, map(self._by_path.get, suffixes)), name_matches)
