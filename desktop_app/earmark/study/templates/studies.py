"""Study templates: run directly as demos, or copied to start a new study."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.sound.files import SUPPORTED_FORMATS_TEXT
from earmark.storage.directories import get_resources_directory
from earmark.storage.files import write_atomically
from earmark.storage.name_matching import format_relative_path
from earmark.study.schema.base import suggest_alternative
from earmark.study.stimuli.sources import iter_audio_files
from earmark.study.templates.grids import find_comparison_grid, find_grid, list_conditions
from earmark.study.templates.impairments import (
    DEMO_PROGRAMMES,
    TEMPLATE_IMPAIRMENTS,
    name_programmes,
    write_conditions,
)
from earmark.study.validation.loading import STUDY_FILE
from earmark.study.yaml.document import parse_document, read_document, read_yaml_text
from earmark.study.yaml.patcher import patch_yaml


@dataclass(frozen=True, kw_only=True)
class Template:
    name: str
    title: str
    description: str
    path: Path | None  # None if it needs generated audio before it can run


def _get_template_directory() -> Path:
    return get_resources_directory().resolve() / "studies"


def list_templates() -> list[Template]:
    entries = []
    for path in sorted(_get_template_directory().glob("*.yaml")):
        data = read_document(path).data
        entries.append(
            Template(
                name=path.stem,
                title=data["title"],
                description=data["description"],
                path=None if path.stem in TEMPLATE_IMPAIRMENTS else path,
            )
        )
    return entries


def is_demo(path: Path) -> bool:
    return path.resolve().parent == _get_template_directory()


def create_study(
    template: str,
    directory: Path,
    audio: Path | None = None,
    progress: Progress | None = None,
    *,
    title: str = "",
) -> Path:
    """Write `directory/study.yaml` for the files in `audio`, or for a copy of the demo audio.

    The default `title` is the template's, followed by the name of `directory`.
    """
    names = [path.stem for path in _get_template_directory().glob("*.yaml")]
    if (name := template.casefold()) not in names:
        raise EarmarkError(
            f"There is no template called {template!r}. {suggest_alternative(template, names)}"
        )
    target = directory / STUDY_FILE
    if target.exists():
        raise EarmarkError(
            f"{target} exists already and was not changed. Choose another directory."
        )
    text = read_yaml_text(_get_template_directory() / f"{name}.yaml")
    document = parse_document(text, target)
    study = deepcopy(document.data)
    if audio is not None and not next(iter_audio_files(audio), None):
        raise EarmarkError(
            f"{audio}: this is not a directory with audio files. Choose one that contains "
            f"{SUPPORTED_FORMATS_TEXT} files."
        )
    if name in TEMPLATE_IMPAIRMENTS:
        _set_stimulus_grid(study, name, directory, audio, progress)
    elif audio is None:
        with _create_audio_directory(directory / "audio", with_credits=True) as destination:
            sources = study["stimuli"]
            for source in [sources] if isinstance(sources, str) else sources:
                path = _get_template_directory() / source
                for file in path.iterdir() if path.is_dir() else [path]:
                    shutil.copyfile(file, destination / file.name)
        study["stimuli"] = "audio"
    else:
        study = _set_comparison_stimuli(study, directory.resolve(), audio.resolve())
    study["title"] = title.strip() or f"{study['title']} ({directory.resolve().name})"
    del study["description"]
    write_atomically(target, patch_yaml(text, document, study)[0].encode())
    return target


def _set_comparison_stimuli(study: Any, directory: Path, audio: Path) -> Any:
    """Return `study` with the files in `audio` as its stimuli, as a grid if they form one."""
    prefix = format_relative_path(audio, directory)
    if not (grid := find_comparison_grid(audio, prefix)):
        return study | {"stimuli": prefix}
    sources, reference = grid
    keys: dict[str, Any] = {"stimuli": sources}
    conditions = list_conditions(sources, directory)
    # A search applies its own processor, so it starts from the unimpaired files.
    if reference in conditions and any(step["kind"] == "tune" for step in study["steps"]):
        keys["exclude_conditions"] = [name for name in conditions if name != reference]
    steps = study.pop("steps")
    return study | keys | {"steps": steps}


def _set_stimulus_grid(
    study: Any, template: str, directory: Path, audio: Path | None, progress: Progress | None
) -> None:
    """Set `stimuli` to the grid in `audio`, or generate a grid of impaired conditions."""
    if audio is None:
        originals = {
            name: get_resources_directory() / "audio/music" / f"{name}.ogg"
            for name in DEMO_PROGRAMMES
        }
    elif grid := find_grid(
        audio.resolve(), format_relative_path(audio.resolve(), directory.resolve())
    ):
        study["stimuli"], study["steps"][-1]["reference"] = grid
        return
    else:
        originals = name_programmes(audio)
    # The user's files may already be in the study's `audio` directory.
    with _create_audio_directory(
        directory / ("audio" if audio is None else "versions"), with_credits=audio is None
    ) as destination:
        study["stimuli"] = f"{destination.name}/{{programme}}/{{condition}}"
        write_conditions(originals, TEMPLATE_IMPAIRMENTS[template], destination, progress)


@contextmanager
def _create_audio_directory(destination: Path, *, with_credits: bool) -> Iterator[Path]:
    """Yield a new directory for the study's audio, and remove it if an exception occurs."""
    if destination.exists():
        raise EarmarkError(
            f"{destination} exists already. Choose it as the study's audio, or use another "
            "directory."
        )
    try:
        destination.mkdir(parents=True)
        try:
            yield destination
            if with_credits:
                credits_file = get_resources_directory() / "audio" / "CREDITS.csv"
                shutil.copyfile(credits_file, destination / credits_file.name)
        except BaseException:
            shutil.rmtree(destination, ignore_errors=True)
            raise
    except OSError as error:
        raise EarmarkError(
            f"{destination}: cannot be written ({error.strerror}). Choose another directory."
        ) from error
