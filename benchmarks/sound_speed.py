"""Time to render a setting, inspect files and compute features, beside the usual libraries."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyloudnorm
import soundfile
from scipy.signal import sosfilt

from earmark.sound.files import Audio, read
from earmark.sound.inspection import inspect_files
from earmark.sound.player import Player, apply_realtime_settings, find_device
from earmark.sound.processors.compressor import Compressor
from earmark.sound.processors.equaliser import Equaliser
from earmark.study.shipped_cache import list_demo_files
from tests.sound.meters import make_renderer
from tests.virtual_card import VirtualCard

EARMARK = """
from earmark.sound.features import extract_features
extract_features(paths, "frame_statistics")
"""
LIBROSA = """
import librosa
for path in paths:
    y, _ = librosa.load(path)
    spectrum = abs(librosa.stft(y, n_fft=512, hop_length=256))
    mel = librosa.feature.melspectrogram(S=spectrum**2, n_mels=40)
    librosa.feature.mfcc(S=librosa.power_to_db(mel), n_mfcc=30)
    librosa.feature.spectral_rolloff(S=spectrum)
    librosa.feature.zero_crossing_rate(y, frame_length=512, hop_length=256)
"""


def measure_seconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def print_row(label, earmark_seconds, peer_seconds=None, name=""):
    comparison = (
        f"{peer_seconds * 1000:8.0f} ms {peer_seconds / earmark_seconds:6.1f}x  {name}"
        if peer_seconds
        else ""
    )
    print(f"{label:52} {earmark_seconds * 1000:7.0f} ms {comparison}", flush=True)


def benchmark_rendering(player, audio):
    def render_with_scipy(setting):
        sections = Equaliser()._build_sections(setting, audio.rate)
        filtered = sosfilt(sections, audio.samples, axis=0)
        loudness = pyloudnorm.Meter(audio.rate).integrated_loudness(filtered)
        return pyloudnorm.normalize.loudness(filtered, loudness, -40).astype(np.float32)

    def prepare_clip(renderer, setting):
        rendering = renderer.render_setting(setting)
        return player.clip(rendering.audio, rendering.gain_db)

    peer_seconds = statistics.median(
        measure_seconds(render_with_scipy, s) for s in Equaliser().list_extreme_settings()[1:6]
    )
    for processor in (Equaliser(), Compressor()):
        for weighting in ("a", "bs1770"):
            renderer = make_renderer(processor, audio, -10, weighting=weighting)
            times = [
                measure_seconds(prepare_clip, renderer, s)
                for s in processor.list_extreme_settings()[1:9] * 2
            ]
            label = f"{processor.kind}, {weighting}:"
            comparison = (
                (peer_seconds, "sosfilt and pyloudnorm") if processor.kind == "equaliser" else ()
            )
            print_row(
                f"{label} 30 s setting to clip, median", statistics.median(times), *comparison
            )
            print_row(f"{label} the slowest, first included", max(times))


def benchmark_inspection(directory, audio):
    paths = [directory / f"{index}.wav" for index in range(500)]
    for index, path in enumerate(paths):
        soundfile.write(path, audio.samples[index * 2000 :][: 2 * audio.rate], audio.rate)
        os.utime(path, (1e9, 1e9))

    def inspect_with_pyloudnorm():
        for path in paths:
            samples, rate = soundfile.read(path)
            pyloudnorm.Meter(rate).integrated_loudness(samples)

    peer_seconds = measure_seconds(inspect_with_pyloudnorm)
    print_row(
        "inspect 500 files of 2 s",
        measure_seconds(inspect_files, paths),
        peer_seconds,
        "pyloudnorm, no true peak",
    )
    print_row("inspect them again", measure_seconds(inspect_files, paths), peer_seconds, "the same")


def benchmark_features():
    def run_script(script):
        paths = "import earmark.study.shipped_cache as cache; paths = cache.list_demo_files()[:10]"
        subprocess.run([sys.executable, "-c", paths + script], check=True)

    run_script(LIBROSA)  # fills numba's cache
    peer_seconds = measure_seconds(run_script, LIBROSA)
    print_row(
        "features of 10 files of 12 s, in a new process",
        measure_seconds(run_script, EARMARK),
        peer_seconds,
        "librosa",
    )


def main():
    apply_realtime_settings()
    music = np.vstack([read(path, 48_000).samples for path in list_demo_files()[:3]])
    audio = Audio(music[: 30 * 48_000], 48_000)
    with tempfile.TemporaryDirectory() as directory:
        os.environ["EARMARK_CACHE"] = directory
        with VirtualCard(), Player(find_device("booth"), rate=48_000, channels=2) as player:
            benchmark_rendering(player, audio)
        benchmark_inspection(Path(directory), audio)
        benchmark_features()


if __name__ == "__main__":
    main()
