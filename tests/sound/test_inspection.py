import gc
import os
import shutil
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyloudnorm
import pytest

from earmark.errors import EarmarkError
from earmark.sound import batch, cache, inspection, loudness
from earmark.sound.checksums import compute_checksum
from earmark.sound.features import extraction
from earmark.sound.files import Audio, write_audio
from earmark.sound.inspection import inspect_files
from earmark.sound.loudness import build_k_weighting, measure_loudness, measure_true_peak
from earmark.storage.directories import get_resources_directory
from earmark.study.shipped_cache import list_demo_files
from tests.sound.signals import make_noise, make_sine


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def wav_path(tmp_path):
    write_audio(tmp_path / "a.wav", make_noise(0.5))
    os.utime(tmp_path / "a.wav", (1e9, 1e9))
    return tmp_path / "a.wav"


def test_k_weighting_has_the_coefficients_of_bs1770():
    published = [
        [1.53512485958697, -2.69169618940638, 1.19839281085285, 1, -1.69065929318241, 0.73248077],
        [1, -2, 1, 1, -1.99004745483398, 0.99007225036621],
    ]
    np.testing.assert_allclose(build_k_weighting(48_000), published, atol=1e-7)


@pytest.mark.parametrize("rate", [44_100, 48_000, 96_000])
@pytest.mark.parametrize("seconds", [0.1, 2])
def test_full_scale_997_hz_tone_reads_minus_3_01(rate, seconds):
    tone = make_sine(997, seconds, rate=rate, peak=1)
    assert measure_loudness(tone) == pytest.approx(-3.01, abs=0.03)


@pytest.mark.parametrize("channels", [1, 2, 5])
def test_loudness_agrees_with_pyloudnorm_across_the_gates(music, channels):
    parts = [music.samples, music.samples / 30, music.samples * 0, music.samples / 2]
    samples = np.concatenate(parts)[:, np.arange(channels) % 2]
    expected = pyloudnorm.Meter(48_000, "DeMan").integrated_loudness(samples.astype(float))
    assert measure_loudness(Audio(samples, 48_000)) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("seconds", [2.4, 2.47, 2.51])
def test_loudness_does_not_depend_on_the_chunk_size(monkeypatch, seconds):
    audio = make_sine(40, seconds)
    audio.samples[:-4000] /= 3  # makes the incomplete last block count
    expected = measure_loudness(audio)
    monkeypatch.setattr(loudness, "_HOPS_PER_CHUNK", 8)
    assert measure_loudness(audio) == pytest.approx(expected, abs=1e-4)


def test_long_files_are_measured_one_at_a_time_without_copies(tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "_SAMPLE_BUDGET", 1000)
    monkeypatch.setattr(loudness, "_HOPS_PER_CHUNK", 8)
    paths, audio = [tmp_path / "a.wav", tmp_path / "b.wav"], make_noise(40)
    for path in paths:
        audio.samples[:] += 0.01
        write_audio(path, audio)
    inspect_files([list_demo_files()[0]])
    tracemalloc.start()
    infos = inspect_files(paths)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [info.dc_offset for info in infos] == pytest.approx([0.01, 0.02], abs=1e-3)
    assert peak_bytes < 1.6 * audio.samples.nbytes


def test_true_peak_detects_an_intersample_peak():
    tone = make_sine(12_000, 1, peak=1, phase=np.pi / 4).samples * np.hanning(48_000)[:, None]
    assert np.abs(tone).max() < 0.71
    assert measure_true_peak(Audio(tone.astype(np.float32), 48_000)) == pytest.approx(1, abs=0.01)


def test_inspect_files_returns_errors_in_input_order(tmp_path, wav_path):
    write_audio(tmp_path / "silent.wav", make_noise(0.5, peak=0))
    (tmp_path / "bad.wav").write_text("no")
    calls = []
    good, missing, silent, bad = inspect_files(
        [wav_path, tmp_path / "missing.wav", tmp_path / "silent.wav", tmp_path / "bad.wav"],
        lambda *call: calls.append(call),
    )
    assert (good.seconds, good.rate, good.channel_count, good.is_silent) == (0.5, 48_000, 2, False)
    assert silent.is_silent
    assert isinstance(missing, EarmarkError)
    assert isinstance(bad, EarmarkError)
    assert calls == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_inspect_files_uses_the_cache_for_a_copy(tmp_path, wav_path, monkeypatch):
    first = inspect_files([wav_path])
    monkeypatch.setattr(batch, "open_audio", None)
    assert inspect_files([shutil.copyfile(wav_path, tmp_path / "b.wav")]) == first


def test_inspect_files_detects_a_change_with_equal_size_and_mtime(tmp_path, wav_path):
    (before,) = inspect_files([wav_path])
    write_audio(tmp_path / "b.wav", make_noise(0.5, peak=0.125))
    wav_path.write_bytes((tmp_path / "b.wav").read_bytes())
    os.utime(wav_path, (1e9, 1e9))
    (after,) = inspect_files([wav_path])
    assert after.checksum != before.checksum
    assert after.loudness_lufs == pytest.approx(before.loudness_lufs - 6.02, abs=0.01)


@pytest.mark.parametrize("corrupt", [lambda b: b"", lambda b: b[:-3], lambda b: b[:-1] + b"?"])
def test_inspect_files_ignores_a_corrupt_cache(wav_path, cache_directory, corrupt):
    first = inspect_files([wav_path])
    entries = list(cache_directory.glob("*/*"))
    assert len(entries) == 2
    for entry in entries:
        entry.write_bytes(corrupt(entry.read_bytes()))
    assert inspect_files([wav_path]) == first


def test_inspect_files_tolerates_an_unwritable_cache(wav_path, cache_directory):
    cache_directory.write_text("a file is in the way")
    assert inspect_files([wav_path])[0].frame_count == 24_000


def test_progress_can_cancel_before_every_file_is_hashed(wav_path, monkeypatch):
    hashed = []

    def compute_checksum_slowly(path):
        hashed.append(path)
        time.sleep(0.01)
        return "0"

    def raise_interrupt(completed_count, total):
        raise KeyboardInterrupt

    monkeypatch.setattr(batch, "compute_checksum", compute_checksum_slowly)
    with pytest.raises(KeyboardInterrupt):
        inspect_files([wav_path] * 500, raise_interrupt)
    assert len(hashed) < 500


@pytest.mark.parametrize(
    ("namespace", "measure"),
    [
        (inspection.CACHE_NAMESPACE, inspection.measure_file),
        (extraction.get_cache_namespace("default"), extraction.compute_file_features),
    ],
)
def test_shipped_cache_is_current(namespace, measure):
    """If not, run `python -m earmark.study.shipped_cache`."""
    shipped = {entry.name for entry in (get_resources_directory() / "cache" / namespace).iterdir()}
    assert shipped == {compute_checksum(path) for path in list_demo_files()}
    for path in list_demo_files():
        stored = cache.load_arrays(namespace, compute_checksum(path))
        for name, array in measure(path).items():
            np.testing.assert_allclose(stored[name], array, rtol=0.02, atol=0.01)


def test_cached_demo_files_load_without_slow_imports():
    script = """
import sys
from earmark.sound import features, inspection, levels, player
from earmark.study import shipped_cache
inspection.inspect_files(shipped_cache.list_demo_files())
features.extract_features(shipped_cache.list_demo_files())
slow_modules = {"scipy", "pyloudnorm", "librosa", "sklearn", "sounddevice", "av"}
print(*slow_modules & sys.modules.keys(), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b""


def test_load_arrays_is_thread_safe_during_garbage_collection():
    cache.save_arrays("threads", "key", {"a": np.arange(6).reshape(2, 3)})

    def load_at_depth(depth):  # the race needs threads with different stack depths
        return (
            load_at_depth(depth - 1)
            if depth
            else int(cache.load_arrays("threads", "key")["a"].sum())
        )

    threshold = gc.get_threshold()
    gc.callbacks.append(lambda *_: time.sleep(0))
    gc.set_threshold(5, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(load_at_depth, list(range(7)) * 200)) == {15}
    finally:
        gc.callbacks.pop()
        gc.set_threshold(*threshold)
