import time

import numpy as np
import pytest
import soundfile

from earmark.errors import EarmarkError
from earmark.sound import files
from earmark.sound.envelope import compute_peak_envelope
from earmark.sound.files import Audio, read, write_audio
from tests.sound.signals import make_noise, make_sine


@pytest.mark.parametrize(
    ("name", "container", "subtype"),
    [
        ("a.wav", "WAV", "PCM_16"),
        ("a.WAV", "WAVEX", "PCM_24"),
        ("a.flac", "FLAC", "PCM_24"),
        ("a.aiff", "AIFF", "PCM_16"),
        ("a.ogg", "OGG", "VORBIS"),
        ("a.opus", "OGG", "OPUS"),
        ("a.mp3", "MP3", "MPEG_LAYER_III"),
        ("søndag 音楽.wav", "FLAC", "PCM_16"),
    ],
)
def test_read_round_trips_every_format(tmp_path, name, container, subtype):
    tone = make_sine(440, 0.5, channels=2)
    soundfile.write(tmp_path / name, tone.samples, tone.rate, subtype, format=container)
    audio = read(tmp_path / name)
    assert (audio.rate, audio.samples.shape, audio.samples.dtype) == (48_000, (24_000, 2), "f4")
    assert np.std(audio.samples - tone.samples) < 0.02


def test_resampling_keeps_pitch_level_and_time(tmp_path):
    write_audio(tmp_path / "a.wav", make_sine(1000, 1, rate=44_100))
    np.testing.assert_allclose(
        read(tmp_path / "a.wav", 48_000).samples[500:-500],
        make_sine(1000, 1).samples[500:-500],
        atol=1e-4,
    )


def test_read_clamps_an_excerpt_to_the_file(tmp_path):
    audio = make_noise(1)
    write_audio(tmp_path / "a.wav", audio)
    excerpt = read(tmp_path / "a.wav", start=0.9, seconds=0.25)
    np.testing.assert_array_equal(excerpt.samples, audio.samples[-12_000:])
    assert read(tmp_path / "a.wav", start=5, seconds=30).frame_count == audio.frame_count


def make_noise_with_nan():
    audio = make_noise(1)
    audio.samples[24_000, 1] = np.nan
    return audio


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"these are my notes" * 9, "cannot be decoded"),
        (b"\0\0\0\x20ftypM4A \0\0\0\0", "cannot be decoded"),
        (make_noise(0), "holds no samples"),
        (make_noise(0.01, channels=9), "9 channels"),
        (make_noise(0.1, rate=4000), "4000 Hz"),
        (make_noise_with_nan(), "at 0.500 s: a sample is NaN"),
    ],
)
def test_read_rejects_an_invalid_file_with_name_and_cause(tmp_path, content, cause):
    path = tmp_path / "bad.wav"
    if isinstance(content, Audio):
        write_audio(path, content)
    elif content is not None:
        path.write_bytes(content)
    with pytest.raises(EarmarkError, match=f"bad.wav.*{cause}"):
        read(path)


@pytest.mark.parametrize("name", ["a.flac", "a.ogg", "a.wav", "a.rf64", "a.aiff", "a.mp3"])
def test_read_rejects_a_truncated_file(tmp_path, name):
    path = tmp_path / name
    soundfile.write(path, make_noise(2).samples, 48_000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(EarmarkError, match="again"):
        read(path)


def test_read_rejects_an_mp3_longer_than_its_header(tmp_path):
    path = tmp_path / "a.mp3"
    soundfile.write(path, make_noise(1).samples, 48_000)
    file_bytes = path.read_bytes()
    path.write_bytes(file_bytes + b"APETAGEX" + np.random.default_rng(0).bytes(50_000))
    assert read(path).seconds == 1
    path.write_bytes(file_bytes * 2)
    with pytest.raises(EarmarkError, match="not as long as its header says"):
        read(path)


def test_read_converts_ogg_surround_to_wav_order(tmp_path):
    left, right, centre, lfe, left_rear, right_rear = levels = 0.5 ** np.arange(1, 7)
    stored = make_sine(60, 0.5, peak=1).samples[:, :1] * [
        left,
        centre,
        right,
        left_rear,
        right_rear,
        lfe,
    ]
    soundfile.write(tmp_path / "a.ogg", stored, 48_000)
    assert read(tmp_path / "a.ogg").samples.std(axis=0) * 2**0.5 == pytest.approx(levels, rel=0.3)


def test_read_accepts_a_wav_with_unknown_chunk_sizes(tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, make_noise(1).samples, 48_000)
    data = bytearray(path.read_bytes())
    data[4:8] = data[40:44] = b"\xff" * 4
    path.write_bytes(data)
    assert read(path).seconds == 1


def test_length_limit_applies_to_the_excerpt_only(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_SAMPLES", 48_000)
    write_audio(tmp_path / "long.wav", make_noise(1))
    with pytest.raises(EarmarkError, match="Cut an excerpt"):
        read(tmp_path / "long.wav")
    assert read(tmp_path / "long.wav", seconds=0.5).seconds == 0.5


def test_write_audio_is_lossless_and_deterministic(tmp_path):
    audio = make_noise(0.1, peak=2)
    write_audio(tmp_path / "a.wav", audio)
    time.sleep(1)
    write_audio(tmp_path / "b.wav", audio)
    np.testing.assert_array_equal(read(tmp_path / "a.wav").samples, audio.samples)
    assert (tmp_path / "a.wav").read_bytes() == (tmp_path / "b.wav").read_bytes()


def test_write_audio_rejects_clipping_in_flac(tmp_path):
    with pytest.raises(EarmarkError, match="would clip"):
        write_audio(tmp_path / "a.flac", make_noise(0.1, peak=2))


def test_peak_envelope_preserves_the_index_of_a_single_peak():
    samples = np.zeros((1001, 2), np.float32)
    samples[750, 1] = -0.5
    assert compute_peak_envelope(samples, 10) == (0,) * 7 + (0.5, 0, 0)
    assert len(compute_peak_envelope(samples[:3], 10)) == 10
