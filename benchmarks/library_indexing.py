"""Indexing for search, against a plain loop of librosa.load and librosa.feature.mfcc.

Imports and compilation are excluded on both sides, and Earmark starts from an empty cache.
"""

import os
import tempfile
from pathlib import Path

import librosa
import numpy as np
import soundfile
import soxr

from benchmarks.library_data import DATA_DIRECTORY, read_clocks
from benchmarks.listening import print_header, print_row
from earmark.library.index import Library, index_directory
from earmark.library.track_features import extract_track_features, read_analysis_signal


def run_librosa_loop(paths):
    for path in paths:
        signal, rate = librosa.load(path)
        librosa.feature.mfcc(y=signal, sr=rate, n_mfcc=13)


def measure_time(function):
    start_time = read_clocks()
    function()
    return read_clocks() - start_time


def write_tracks(directory, excerpts):
    """Join excerpts into three-minute stereo files at 44.1 kHz, typical of a collection."""
    directory.mkdir()
    for number, suffix in enumerate(("flac", "mp3", "flac", "mp3")):
        joined = np.concatenate([soundfile.read(path)[0] for path in excerpts[number::8][:12]])
        signal = soxr.resample(joined, 22_050, 44_100) / 2
        with soundfile.SoundFile(directory / f"{number}.{suffix}", "w", 44_100, 2) as file:
            for block in np.array_split(np.column_stack([signal, np.roll(signal, 40)]), 100):
                file.write(block)


def compare_indexing(name, directory):
    paths = sorted(path for path in directory.iterdir() if path.suffix != ".csv")
    duration = sum(soundfile.info(path).duration for path in paths)
    peer = measure_time(lambda: run_librosa_loop(paths))
    ours = measure_time(lambda: index_directory(directory))
    cached = measure_time(lambda: index_directory(directory))
    decoding = measure_time(
        lambda: [len(soundfile.read(path, dtype="float32")[0]) for path in paths]
    )
    times = (f"{seconds[1]:.2f}" for seconds in (peer, decoding, ours, cached))
    print_row(name, *times, *(f"{ratio:.1f}" for ratio in peer / ours), f"{duration / ours[0]:.0f}")


def time_reopening(directory, count=20_000):
    """Time the indexing of an unchanged directory of `count` symlinks to one file."""
    directory.mkdir()
    soundfile.write(directory / "0.wav", np.sin(np.arange(8000)), 8000)
    for number in range(1, count):
        (directory / f"{number}.wav").symlink_to("0.wav")
    Library(directory, [], np.empty((0, 39))).include_files(
        [directory / "0.wav"]
    )  # decodes it, once
    index_directory(directory)
    wall, cpu = measure_time(lambda: index_directory(directory))
    print(f"\nReopening {count:,} unchanged tracks: {wall:.2f} s, of which CPU {cpu:.2f} s")


def main():
    excerpts = sorted((DATA_DIRECTORY / "music_library").glob("*.ogg"))
    run_librosa_loop(excerpts[:1])
    extract_track_features(read_analysis_signal(excerpts[0])[0])
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["EARMARK_CACHE"] = str(Path(temporary_directory, "cache"))
        write_tracks(Path(temporary_directory, "songs"), excerpts)
        print_header(
            "files",
            "librosa, CPU s",
            "decoding alone",
            "Earmark",
            "again",
            "speed-up by the clock",
            "in CPU time",
            "× real time",
        )
        compare_indexing("127 of 15 s, mono Ogg", DATA_DIRECTORY / "music_library")
        compare_indexing("4 of 3 minutes, stereo MP3 and FLAC", Path(temporary_directory, "songs"))
        time_reopening(Path(temporary_directory, "many"))


if __name__ == "__main__":
    main()
