"""Finds a study's audio files from a directory, a pattern, a grid of conditions or a list."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated
from unicodedata import normalize

from pydantic import Field

from earmark.sound.files import AUDIO_SUFFIXES, SUPPORTED_FORMATS_TEXT
from earmark.storage.name_matching import format_relative_path, resolve_path
from earmark.study.issues import ValidationIssue
from earmark.study.schema.base import ACCEPT_SCALAR, FileModel, Text
from earmark.study.stimuli.patterns import WILDCARD, FilePattern
lazy from earmark.study.stimuli.processor_setting import ProcessorSetting

MAX_STIMULI = 20_000
_MAX_LISTED_FILE_COUNT = 10
# Files that commonly accompany stimuli. `check` names every other file that it skips.
_NON_AUDIO_SUFFIXES = frozenset(
    {".txt", ".md", ".pdf", ".html", ".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".yaml", ".yml"}
    | {".png", ".jpg", ".jpeg", ".svg", ".py", ".pyc", ".ini", ".db", ".personal", ".lock"}
)


class Source(FileModel):
    """One entry of `stimuli`. Plain text is shorthand for `file: TEXT`."""

    file: Text
    """A file, a directory or a pattern, relative to the study. In a pattern, `*` matches any text,
    and `{programme}` and `{condition}` mark the parts of the path that form a grid."""
    condition: str = ""
    """The condition (the system or treatment under test), if the pattern does not give it."""
    programme: str = ""
    """The programme (the source material), if the pattern does not give it."""


Sources = Annotated[list[Source], ACCEPT_SCALAR, Field(min_length=1)]


@dataclass(frozen=True, kw_only=True)
class Stimulus:
    id: str
    path: Path
    condition: str = ""
    programme: str = ""
    processing: ProcessorSetting | None = None
    anchor_hz: int | None = None  # the cutoff of a generated MUSHRA anchor

    @property
    def name(self) -> str:
        """The stimulus's name in the results."""
        return self.condition or self.id


def iter_audio_files(directory: Path, suffixes: Collection[str] = AUDIO_SUFFIXES) -> Iterator[Path]:
    return (path for path in _walk_files(directory) if path.suffix.lower() in suffixes)


def _walk_files(directory: Path) -> Iterator[Path]:
    """Yield the files under `directory`, without hidden files such as macOS's `._song.wav`."""
    for parent, subdirectories, names in os.walk(directory, followlinks=True):
        subdirectories[:] = sorted(
            name for name in subdirectories if _should_search(Path(parent, name))
        )
        for name in sorted(names):
            if name[0] != ".":
                yield Path(parent, name)


def _should_search(directory: Path) -> bool:
    if directory.name.startswith((".", "__MACOSX")):
        return False
    # A symbolic link to an ancestor directory would cause infinite recursion.
    return not (
        directory.is_symlink() and directory.resolve() in map(Path.resolve, directory.parents)
    )


def make_stimulus_id(path: Path, root: Path) -> str:
    # macOS may store file names in NFD; ids must not depend on the normalisation form.
    return normalize("NFC", path.relative_to(root).with_suffix("").as_posix())


def find_stimuli(
    sources: Sequence[Source], directory: Path, suffixes: Collection[str] = AUDIO_SUFFIXES
) -> tuple[list[Stimulus], list[ValidationIssue]]:
    """Return the stimuli found, and the issues, whose key paths are indices into `sources`.

    A directory or a pattern matches only files with one of `suffixes`.
    """
    find_files = partial(iter_audio_files, suffixes=suffixes)
    issues: list[ValidationIssue] = []
    roots: list[Path] = []
    cells: dict[tuple[Path, str, str], None] = {}
    for index, source in enumerate(sources):
        try:
            root, matches = _match_files(source.file, directory, find_files)
        except ValueError as error:
            issues.append(ValidationIssue((index,), str(error)))
            continue
        roots.append(root)
        for path, grid in matches:
            condition = source.condition or grid.get("condition", "")
            cells[path, condition, source.programme or grid.get("programme", "")] = None
    if len(cells) > MAX_STIMULI:
        message = f"there are over {MAX_STIMULI:,} audio files. Choose a smaller directory."
        return [], [*issues, ValidationIssue((), message)]
    root = Path(os.path.commonpath(roots or [directory]))
    stimuli = [
        Stimulus(
            id=make_stimulus_id(path, root), path=path, condition=condition, programme=programme
        )
        for path, condition, programme in cells
    ]
    # One file may fill several cells of a grid, and each cell needs a unique id.
    id_counts = Counter(stimulus.id for stimulus in stimuli)
    stimuli = [
        replace(stimulus, id=f"{stimulus.id} ({stimulus.programme}/{stimulus.condition})")
        if stimulus.condition and id_counts[stimulus.id] > 1
        else stimulus
        for stimulus in stimuli
    ]
    issues += [ValidationIssue((), message) for message in find_name_conflicts(stimuli)]
    return stimuli, issues


def describe_skipped_files(
    sources: Sequence[Source], directory: Path, stimuli: Sequence[Stimulus]
) -> Iterator[str]:
    """Yield a note that names the files which match `sources` but have no audio extension."""
    skipped_paths = []
    for source in sources:
        with suppress(ValueError):  # `find_stimuli` reports it
            _, matches = _match_files(source.file, directory, _find_unrecognised_files)
            skipped_paths += [path for path, _ in matches]
    if paths := sorted(set(skipped_paths) - {stimulus.path for stimulus in stimuli}):
        names = [format_relative_path(path, directory) for path in paths[:_MAX_LISTED_FILE_COUNT]]
        if len(paths) > len(names):
            names.append(f"and {len(paths) - len(names):,} more")
        yield (
            f"Skipped, because the extension is not that of a supported audio format: "
            f"{', '.join(names)}. Convert any that are stimuli to WAV or FLAC."
        )


def _find_unrecognised_files(directory: Path) -> Iterator[Path]:
    known_suffixes = AUDIO_SUFFIXES | _NON_AUDIO_SUFFIXES
    return (path for path in _walk_files(directory) if path.suffix.lower() not in known_suffixes)


def _match_files(
    raw_path: str, directory: Path, find_files: Callable[[Path], Iterator[Path]] = iter_audio_files
) -> tuple[Path, list[tuple[Path, dict[str, str]]]]:
    text = raw_path.replace("\\", "/")
    full_path = _make_absolute(directory, text)
    if os.path.isfile(full_path):  # noqa: PTH113 - unlike Path.is_file, it accepts any string
        return full_path.parent, [(full_path, {})]
    if os.path.isdir(full_path):  # noqa: PTH112
        root, pattern = full_path, FilePattern("**/*")
    elif wildcard := WILDCARD.search(text):
        start = text.rfind("/", 0, wildcard.start()) + 1
        root, pattern = _make_absolute(directory, text[:start]), FilePattern(text[start:])
    else:
        raise ValueError(f"{full_path} does not exist. Check the spelling of the path.")
    matches = []
    for path in find_files(root):
        name = make_stimulus_id(path, root)
        if match := pattern.match_name(name) or pattern.match_name(name + path.suffix):
            matches.append((path, match.groupdict()))
        if len(matches) > MAX_STIMULI:
            break
    if not matches:
        raise ValueError(
            f"no audio files match {full_path}. Put {SUPPORTED_FORMATS_TEXT} files there."
        )
    return root, matches


def _make_absolute(directory: Path, text: str) -> Path:
    # Symbolic links are not resolved, so that an id derives from the path as written.
    return Path(os.path.abspath(resolve_path(directory, text)))  # noqa: PTH100


def find_name_conflicts(stimuli: Sequence[Stimulus]) -> Iterator[str]:
    first_by_key: dict[object, Stimulus] = {}
    for stimulus in stimuli:
        if stimulus.name.strip().casefold() == "tie":
            yield f"{stimulus.path} would read as a tie in the results. Rename it."
        other = first_by_key.setdefault(stimulus.id, stimulus)
        if other is stimulus:
            other = first_by_key.setdefault((stimulus.programme, stimulus.name), stimulus)
        if other is not stimulus:
            yield (
                f"{other.path} and {stimulus.path} would both be called {stimulus.name!r} "
                "in the results. Rename or remove one."
            )
    for part in ("condition", "programme"):
        if len(Counter(bool(getattr(stimulus, part)) for stimulus in stimuli)) > 1:
            yield f"only some stimuli have a {part}. Give one to all of them, or to none."


def group_by_programme(stimuli: Sequence[Stimulus]) -> dict[str, list[Stimulus]]:
    """Group stimuli by programme. Stimuli without a programme form one group, with the key ''."""
    groups: dict[str, list[Stimulus]] = {}
    for stimulus in stimuli:
        groups.setdefault(stimulus.programme, []).append(stimulus)
    return groups
