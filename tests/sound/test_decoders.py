"""Formats that FFmpeg decodes. The files are encoded by PyAV, so no ffmpeg program is needed."""

import struct

import av
import numpy as np
import pytest
import soundfile

from earmark.errors import EarmarkError
from earmark.sound.files import read
from earmark.study.validation.validator import validate_study
from tests.sound.signals import RATE, make_sine
from tests.studies import write_study

FORMATS = [
    ("aac.m4a", "aac", {}),
    ("alac.m4a", "alac", {}),
    ("aac.mp4", "aac", {}),
    ("adts.aac", "aac", {}),
    ("raw.ac3", "ac3", {}),
    ("raw.eac3", "eac3", {}),
    ("opus.webm", "libopus", {}),
    ("aac.mka", "aac", {}),
    ("pcm.caf", "pcm_s16be", {}),
    ("pcm.w64", "pcm_s24le", {}),
    ("lossless.wv", "wavpack", {}),
    ("headerless.mp3", "libmp3lame", {"write_xing": "0"}),
    ("xing.mp3", "libmp3lame", {}),
]


def encode_file(path, samples, codec, options=None, layout="stereo"):
    with av.open(path, "w", container_options=options or {}) as container:
        codec_options = {"abr": "1", "b": "160k"} if codec == "libmp3lame" else {}
        stream = container.add_stream(codec, RATE, codec_options, layout=layout)
        interleaved = samples.astype(np.float32).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(interleaved, "flt", layout)
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.fixture(scope="module")
def chirp():
    """Three seconds in stereo, starting with silence so that the first MP3 frame is atypical."""
    times = np.arange(3 * RATE) / RATE
    signal = 0.3 * np.sin(2 * np.pi * (200 + 300 * times) * times) * np.clip(times - 0.1, 0, 1)
    return np.column_stack([signal, -signal / 2])


@pytest.mark.parametrize(("name", "codec", "options"), FORMATS)
def test_decoded_audio_is_aligned_with_the_source(tmp_path, chirp, name, codec, options):
    path = encode_file(tmp_path / name, chirp, codec, options)
    samples = read(path).samples
    assert 0 <= len(samples) - len(chirp) <= (0 if path.suffix in (".m4a", ".mp4") else 1536)
    # A misalignment of one sample would give an error above 0.02.
    assert np.std(samples[: len(chirp)] - chirp) < 0.009
    excerpt = read(path, start=2, seconds=0.5).samples
    tolerance = 48 if path.suffix in (".webm", ".mka") else 0  # timestamps are in milliseconds
    errors = [
        np.std(excerpt - chirp[2 * RATE + shift :][: RATE // 2])
        for shift in range(-tolerance, tolerance + 1)
    ]
    assert min(errors) < 0.009


def test_flac_without_a_length_is_decoded_exactly(tmp_path, chirp):
    path = tmp_path / "streamed.flac"
    soundfile.write(path, chirp, RATE, "PCM_24")
    expected = read(path).samples
    data = bytearray(path.read_bytes())
    data[22:26] = bytes(4)  # STREAMINFO's total sample count
    path.write_bytes(data)
    np.testing.assert_array_equal(read(path).samples, expected)
    np.testing.assert_array_equal(read(path, start=2, seconds=1).samples, expected[2 * RATE :])


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("index_last.m4a", "aac", {}),
        ("index_first.m4a", "aac", {"movflags": "faststart"}),
        ("opus.webm", "libopus", {}),
        ("pcm.caf", "pcm_s16be", {}),
        ("pcm.w64", "pcm_s16le", {}),
    ],
)
def test_truncated_file_is_rejected(tmp_path, chirp, name, codec, options):
    path = encode_file(tmp_path / name, chirp, codec, options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(EarmarkError, match=f"{name}.*again"):
        read(path)


@pytest.mark.parametrize(("layout", "channel_count"), [("5.1", 6), ("7.1", 8), ("quad", 4)])
@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.m4a", "aac"), ("a.webm", "libopus"), ("a.opus", "libopus"), ("a.flac", "flac")],
)
def test_surround_is_decoded_in_wav_order(tmp_path, name, codec, layout, channel_count):
    levels = 0.7 ** np.arange(1, channel_count + 1)
    path = encode_file(
        tmp_path / name, make_sine(60, 0.5, peak=1).samples * levels, codec, {}, layout
    )
    assert read(path).samples.std(axis=0) * 2**0.5 == pytest.approx(levels, rel=0.12)


def test_caf_channel_layout_is_converted_to_wav_order(tmp_path):
    path, levels = tmp_path / "a.caf", 0.7 ** np.arange(1, 7)
    stored = make_sine(60, 0.5, peak=1).samples * levels[[2, 0, 1, 4, 5, 3]]
    data = encode_file(path, stored, "pcm_s16be", {}, "5.1").read_bytes()
    tag_offset = data.index(b"chan") + 12
    mpeg_5_1_d = struct.pack(">I", 124 << 16 | 6)  # C L R Ls Rs LFE
    path.write_bytes(data[:tag_offset] + mpeg_5_1_d + data[tag_offset + 4 :])
    assert read(path).samples.std(axis=0) * 2**0.5 == pytest.approx(levels, rel=0.01)


def test_check_reads_or_names_every_condition(tmp_path, chirp):
    text = """
        title: Codecs
        features: none
        stimuli: audio/{condition}
        steps: [{kind: compare, trials: 4}]
    """
    study_path = write_study(tmp_path, text, ["original"])
    for index, (name, codec, options) in enumerate(FORMATS):
        encode_file(tmp_path / "audio" / f"{index}{name}", chirp[:RATE], codec, options)
    for name in ("codec.xyz", "no_extension", "README.txt", ".DS_Store"):
        (tmp_path / "audio" / name).write_bytes(b"data")
    study = validate_study(study_path)
    assert len(study.step_resources[0].stimuli) == len(FORMATS) + 1
    assert "format: audio/codec.xyz, audio/no_extension. Convert" in study.notes[0]
