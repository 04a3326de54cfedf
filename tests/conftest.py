import os
from pathlib import Path
from textwrap import dedent

import pytest
from hypothesis import settings
lazy import numpy as np
lazy import soundfile

import earmark.ui  # noqa: F401 (it sets how PySide loads, which pytest-qt is about to import)
lazy from earmark.study.validation.validator import validate_study

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    os.environ["EARMARK_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _private_directories(tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_SETTINGS", str(tmp_path / "settings"))
    monkeypatch.setenv("EARMARK_SESSIONS", str(tmp_path / "sessions"))


@pytest.fixture(scope="session")
def shared_data():
    directory = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the public data sets are not beside this checkout, in ../shared/data")
    return directory


@pytest.fixture
def write_noise_study(tmp_path):
    """Return a function that writes a study of some steps, on two short noises."""

    def write_study(steps, top="", seconds=0.5, rate=48_000):
        (tmp_path / "audio").mkdir(exist_ok=True)
        for seed, name in enumerate(("rain", "wind")):
            noise = 0.05 * np.random.default_rng(seed).standard_normal((round(seconds * rate), 2))
            soundfile.write(tmp_path / "audio" / f"{name}.wav", noise, rate)
        text = f"title: Personal\nstimuli: audio\n{top}\nsteps:\n{dedent(steps)}"
        (tmp_path / "study.yaml").write_text(text, encoding="utf-8")
        return tmp_path / "study.yaml"

    return write_study


@pytest.fixture
def make_noise_study(write_noise_study):
    return lambda *arguments, **options: validate_study(write_noise_study(*arguments, **options))
