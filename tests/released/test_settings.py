"""The files that the release wrote to the settings directory are still found and read."""

import hashlib
import os
import shutil
from dataclasses import replace

import pytest

from earmark.library.index import index_directory
from earmark.library.search_files import load_autosaved_search
from earmark.session.calibration_store import load_calibration
from earmark.ui import settings
from tests.faults.harness import DEVICE
from tests.released.comparison import SNAPSHOT_DIRECTORY
from tests.released.inputs import run_command, write_music, write_sawtooth

PROCESSOR_CODE = b"def process(samples, rate, width):\n    return samples.clip(-width, width)\n"
PROCESSOR_STUDY = """
title: Custom
stimuli: a.wav
steps: [{kind: tune, processor: {kind: python, file: width.py, ranges: {width: [0.01, 1]}}}]
"""


@pytest.fixture
def settings_directory(tmp_path, monkeypatch):
    directory = shutil.copytree(SNAPSHOT_DIRECTORY / "settings", tmp_path / "released")
    monkeypatch.setenv("EARMARK_SETTINGS", str(directory))
    return directory


def test_released_calibration_is_read(settings_directory):
    calibration = load_calibration(replace(DEVICE, label="Booth (ALSA)"))
    assert (calibration.reading_db_spl, calibration.ceiling_db_spl) == (72.5, 95)


def test_released_window_settings_are_read(settings_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.yaml").touch()
    assert settings.get_saved_device() == "Booth (ALSA)"
    assert settings.get_audition_device() == "Desk (ALSA)"
    assert [path.name for path in settings.get_recent_studies()] == ["study.yaml"]


def test_released_code_approval_is_honoured(settings_directory, tmp_path):
    write_sawtooth(tmp_path / "a.wav", 60)
    (tmp_path / "study.yaml").write_text(PROCESSOR_STUDY)
    (tmp_path / "width.py").write_bytes(PROCESSOR_CODE)
    run_command("check", tmp_path, exit_code=2)

    approval_path = settings_directory / "allowed code" / hashlib.sha256(PROCESSOR_CODE).hexdigest()
    approval_path.parent.mkdir()
    approval_path.write_bytes(bytes(tmp_path / "width.py"))
    run_command("check", tmp_path)


def test_released_autosaved_search_is_resumed(settings_directory, tmp_path):
    music = write_music(tmp_path / "music").resolve()
    name = f"{hashlib.sha256(os.fsencode(music)).hexdigest()}.json"
    (settings_directory / "searches").mkdir()
    shutil.copy(SNAPSHOT_DIRECTORY / "saved_search.json", settings_directory / "searches" / name)
    search, warnings = load_autosaved_search(index_directory(music))
    assert (search.marks, warnings) == ({0: "yes", 1: "yes", 7: "no"}, [])
