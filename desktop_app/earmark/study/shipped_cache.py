"""Rebuilds the demos' bundled cache in a checkout: `python -m earmark.study.shipped_cache`."""

import os
import shutil
import tempfile
from pathlib import Path

from earmark.sound.features import extract_features
from earmark.sound.files import AUDIO_SUFFIXES
from earmark.sound.inspection import inspect_files
from earmark.storage.directories import get_resources_directory
from earmark.study.stimuli.processing import CACHE_KIND
from earmark.study.templates.studies import list_templates
from earmark.study.validation.validator import validate_study


def list_demo_files() -> list[Path]:
    paths = (get_resources_directory() / "audio").rglob("*")
    return sorted(path for path in paths if path.suffix in AUDIO_SUFFIXES)


def rebuild_cache(output_directory: Path) -> None:
    shutil.rmtree(output_directory, ignore_errors=True)
    with tempfile.TemporaryDirectory() as os.environ["EARMARK_CACHE"]:
        cache_directory = Path(os.environ["EARMARK_CACHE"])
        inspect_files(list_demo_files())
        extract_features(list_demo_files())
        shutil.copytree(
            cache_directory, output_directory, ignore=shutil.ignore_patterns("checksums")
        )
        for template in list_templates():
            if template.path:
                validate_study(template.path)
        shutil.copytree(cache_directory / CACHE_KIND, output_directory / CACHE_KIND)


if __name__ == "__main__":
    rebuild_cache(get_resources_directory() / "cache")
