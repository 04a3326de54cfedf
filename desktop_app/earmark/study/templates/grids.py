"""Infers a grid of programmes and conditions from the file names in a directory."""

import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter

from earmark.study.steps.base.reference import REFERENCE
from earmark.study.stimuli.sources import (
    Source,
    Sources,
    find_stimuli,
    group_by_programme,
    iter_audio_files,
    make_stimulus_id,
)

_REFERENCE_NAMES = (REFERENCE, "ref", "original", "orig", "clean", "source")
_SEPARATORS = ("/", "_", "-", " ", ".")
# Names such as `01` or `track 2` number unrelated items, rather than name a treatment.
_NUMBERED_ITEM = re.compile(r"(?:track|song|clip|excerpt|item|sample|take)?[\W_]*\d+", re.I)
_SOURCES_ADAPTER: TypeAdapter[list[Source]] = TypeAdapter(Sources)

type RawSources = str | list[dict[str, str]]


def find_grid(directory: Path, prefix: str) -> tuple[RawSources, str] | None:
    """Return the `stimuli` and `reference` values for `directory`, or None if it has no grid.

    `prefix` is the directory's path as written in the study. If no condition is named like a
    reference, the default name is returned, and validation then asks for it.
    """
    names = {make_stimulus_id(path, directory): path for path in iter_audio_files(directory)}
    fallback = None
    for pattern in _iter_patterns():
        stimuli, issues = find_stimuli([Source(file=pattern)], directory)
        groups = [
            {stimulus.name for stimulus in group} for group in group_by_programme(stimuli).values()
        ]
        if issues or len(stimuli) < len(names) or min(map(len, groups)) < 2:
            continue
        shared = set.intersection(*groups)
        for candidate in _REFERENCE_NAMES:
            if matches := [name for name in shared if name.casefold() == candidate]:
                return f"{prefix}/{pattern}", matches[0]
        if pattern == "{programme}/{condition}" and len(groups) > 1 and len(shared) > 1:
            fallback = f"{prefix}/{pattern}", REFERENCE
    return _list_sources(names, directory, prefix) or fallback


def find_comparison_grid(directory: Path, prefix: str) -> tuple[RawSources, str] | None:
    """Return `find_grid`'s result for a study that needs no reference, or None if it is doubtful.

    A false grid would stop trials from comparing files of different programmes. So there must be
    several programmes, and either a reference, or the same named conditions in every programme.
    """
    if grid := find_grid(directory, "."):
        stimuli, _ = find_stimuli(_SOURCES_ADAPTER.validate_python(grid[0]), directory)
        has_reference = any(stimulus.name == grid[1] for stimulus in stimuli)
        if has_reference and len(group_by_programme(stimuli)) > 1:
            return find_grid(directory, prefix)
    file_count = sum(1 for _ in iter_audio_files(directory))
    for separator in _SEPARATORS:
        pattern = f"{{programme}}{separator}{{condition}}"
        stimuli, issues = find_stimuli([Source(file=pattern)], directory)
        conditions = {stimulus.condition for stimulus in stimuli}
        programme_count = len(group_by_programme(stimuli))
        if (
            not issues
            and len(stimuli) == file_count == programme_count * len(conditions)
            and min(programme_count, len(conditions)) > 1
            and not all(map(_NUMBERED_ITEM.fullmatch, conditions))
        ):
            return f"{prefix}/{pattern}", REFERENCE
    return None


def list_conditions(sources: RawSources, directory: Path) -> list[str]:
    stimuli, _ = find_stimuli(_SOURCES_ADAPTER.validate_python(sources), directory)
    return list(dict.fromkeys(stimulus.condition for stimulus in stimuli))


def _iter_patterns() -> Iterator[str]:
    yield "{condition}"
    for separator in _SEPARATORS:
        yield f"{{programme}}{separator}{{condition}}"
        yield f"{{condition}}{separator}{{programme}}"


def _list_sources(
    names: dict[str, Path], directory: Path, prefix: str
) -> tuple[RawSources, str] | None:
    """List each file explicitly, for names such as `song_1/song_1_ref` that fit no pattern."""
    reference_regex = re.compile(
        rf"(.*)(?<![^\W_])(?:{'|'.join(_REFERENCE_NAMES)})(?![^\W_])(.*)", re.I
    )
    affixes = [match.groups() for name in names if (match := reference_regex.fullmatch(name))]
    affixes.sort(key=lambda pair: -len("".join(pair)))
    sources = []
    for name, path in names.items():
        for before, after in affixes:
            condition = name[len(before) : len(name) - len(after)]
            if condition and name == before + condition + after:
                break
        else:
            return None
        sources.append(
            {
                "file": f"{prefix}/{path.relative_to(directory).as_posix()}",
                "programme": (before + after).strip("".join(_SEPARATORS)) or directory.name,
                "condition": REFERENCE if condition.casefold() in _REFERENCE_NAMES else condition,
            }
        )
    return (sources, REFERENCE) if len(sources) > len(affixes) else None
