import shutil

import numpy as np
import pytest
import soundfile

from earmark.library.index import index_directory

RATE = 22_050
FAMILIES = ("drone", "hiss", "bells")


def synthesize_signal(family, number, seconds=4.0):
    """Return a signal of one of three distinct families; `number` seeds its variation."""
    rng = np.random.default_rng([FAMILIES.index(family), number])
    time = np.arange(round(seconds * RATE)) / RATE
    pitch, pulse = rng.uniform(0.85, 1.15), np.exp(-6 * (time * rng.uniform(1.8, 2.4) % 1))
    if family == "drone":
        signal = sum(np.sin(2 * np.pi * 110 * pitch * k * time) / k**2 for k in range(1, 6))
    elif family == "hiss":
        signal = 0.4 * rng.standard_normal(len(time)) * (0.2 + pulse)
    else:
        signal = pulse * sum(
            np.sin(2 * np.pi * frequency * pitch * time) for frequency in (1500, 2700)
        )
    return 0.2 * signal + 1e-3 * rng.standard_normal(len(time))


@pytest.fixture(scope="session")
def write_track():
    def write_file(path, family, number=99, seconds=4.0, **tags):
        path.parent.mkdir(parents=True, exist_ok=True)
        with soundfile.SoundFile(path, "w", RATE, 1) as file:
            for name, value in tags.items():
                setattr(file, name, value)
            file.write(synthesize_signal(family, number, seconds))
        return path

    return write_file


@pytest.fixture(scope="session")
def music_directory(tmp_path_factory, write_track):
    """Eight tracks of each family, in its own subdirectory. The first five have tags."""
    directory = tmp_path_factory.mktemp("music")
    for family in FAMILIES:
        for number in range(8):
            tags = {"title": f"{family} <b>{number}</b>", "artist": "Åse & Co", "genre": family}
            path = directory / family / f"{family}{number}.flac"
            write_track(path, family, number, **(tags if number < 5 else {}))
    return directory


@pytest.fixture(scope="session")
def library(music_directory):
    return index_directory(music_directory)


@pytest.fixture
def music_copy(music_directory, tmp_path):
    return shutil.copytree(music_directory, tmp_path / "music")


@pytest.fixture(scope="session")
def get_families():
    return lambda library, tracks: [library.tracks[t].file.partition("/")[0] for t in tracks]
