import numpy as np
import pyloudnorm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.errors import EarmarkError
from earmark.sound.decibels import convert_from_db, convert_to_db
from earmark.sound.files import Audio, resample_audio, write_audio
from earmark.sound.inspection import FileInfo, inspect_files
from earmark.sound.levels import plan_levels
from earmark.sound.routing import count_required_outputs, route_channels
from earmark.sound.signals import CALIBRATION_DBFS, make_calibration_noise, make_test_tone
from tests.sound.signals import make_noise, make_sine


@pytest.fixture
def inspect_sounds(tmp_path):
    def write_and_inspect(**sounds):
        for name, audio in sounds.items():
            write_audio(tmp_path / f"{name}.wav", audio)
        return dict(
            zip(sounds, inspect_files([tmp_path / f"{n}.wav" for n in sounds]), strict=True)
        )

    return write_and_inspect


def make_file_info(loudness=-23.0, peak=0.3, channels=2, frames=48_000, rate=48_000):
    return FileInfo(
        checksum="",
        frame_count=frames,
        rate=rate,
        channel_count=channels,
        true_peak=peak,
        sample_peak=peak * 0.9,
        loudness_lufs=loudness,
    )


@pytest.mark.parametrize("routing", [None, [2, 1]])
def test_mono_and_stereo_match_as_routed(inspect_sounds, music, routing):
    sounds = {"mono": make_noise(1, channels=1), "stereo": music}
    levels = plan_levels(inspect_sounds(**sounds), mode="match", channels=2, routing=routing)
    for name, audio in sounds.items():
        routed = route_channels(audio.samples, 2, routing) * convert_from_db(levels.gains_db[name])
        loudness = pyloudnorm.Meter(48_000, "DeMan").integrated_loudness(routed)
        assert loudness == pytest.approx(-23, abs=0.02)
    assert levels.notes == []


def test_mono_in_one_ear_is_not_counted_twice():
    levels = plan_levels({"a": make_file_info(channels=1)}, mode="match", channels=2, routing=[2])
    assert levels.gains_db == {"a": 0}


def test_plan_levels_attenuates_all_files_to_prevent_clipping():
    levels = plan_levels(
        {"click": make_file_info(-33, peak=1), "song": make_file_info(-13)},
        mode="match",
        channels=2,
    )
    assert levels.attenuation_db == pytest.approx(11, abs=0.11)
    assert levels.gains_db["click"] - levels.gains_db["song"] == pytest.approx(20)
    assert levels.notes == ["All stimuli are lowered by 11.1 dB so that click does not clip."]


def test_plan_levels_caps_the_gain_and_skips_silence():
    infos = {"faint": make_file_info(-60, peak=0.01), "silence": make_file_info(-np.inf, peak=0)}
    levels = plan_levels(infos, mode="match", channels=2)
    assert levels.gains_db == {"faint": 20, "silence": 0}
    assert "17.0 dB below it: faint" in levels.notes[0]


def test_common_mode_preserves_level_differences():
    levels = plan_levels(
        {"a": make_file_info(-13), "b": make_file_info(-30)}, mode="common", channels=2
    )
    assert levels.gains_db == {"a": -10, "b": -10}


def test_off_mode_attenuates_only_if_resampling_would_clip(inspect_sounds):
    tone = Audio(np.sign(make_sine(12_000, 0.5, phase=np.pi / 4).samples), 48_000)
    infos = inspect_sounds(tone=tone)
    assert plan_levels(infos, mode="off", channels=2).gains_db == {"tone": 0}
    gain_db = plan_levels(infos, mode="off", channels=2, rate=44_100).gains_db["tone"]
    peak = np.abs(resample_audio(tone, 44_100).samples).max()
    assert peak * convert_from_db(gain_db) < 1 < peak


def test_plan_levels_reports_only_the_short_file():
    infos = {"blip": make_file_info(frames=4800), "film": make_file_info(channels=6)}
    (short,) = plan_levels(infos, mode="match", channels=6).notes
    assert "400 ms" in short
    assert short.endswith("blip.")


@given(
    files=st.lists(st.tuples(st.floats(-80, 0), st.floats(1e-4, 4)), min_size=1, max_size=5),
    mode=st.sampled_from(["match", "common", "off"]),
)
def test_plan_levels_keeps_peaks_below_full_scale(files, mode):
    infos = {str(index): make_file_info(*file) for index, file in enumerate(files)}
    levels = plan_levels(infos, mode=mode, channels=2, rate=44_100)
    assert all(convert_to_db(infos[name].true_peak) + levels.gains_db[name] < 0 for name in infos)


@pytest.mark.parametrize(
    ("channels", "routing", "cause"),
    [
        (6, None, "6 channels, but only 2"),
        (2, [1], "Add outputs"),
        (2, [1, 1], "twice"),
        (2, [0, 1], "from 1 to 2"),
        (1, [3], "from 1 to 2"),
    ],
)
def test_plan_levels_rejects_an_invalid_routing(channels, routing, cause):
    with pytest.raises(EarmarkError, match=f"film: .*{cause}"):
        plan_levels(
            {"film": make_file_info(channels=channels)}, mode="off", channels=2, routing=routing
        )


def test_route_channels_maps_channels_to_outputs():
    assert route_channels(np.float32([[7]]), 4).tolist() == [[7, 7, 0, 0]]
    assert route_channels(np.float32([[7]]), 1).tolist() == [[7]]
    assert route_channels(np.float32([[7]]), 4, [4, 3]).tolist() == [[0, 0, 7, 7]]
    assert route_channels(np.float32([[1, 2]]), 4, [4, 1]).tolist() == [[2, 0, 0, 1]]
    assert [
        count_required_outputs(1),
        count_required_outputs(6),
        count_required_outputs(2, [3, 4]),
    ] == [2, 6, 4]


def test_tone_fades_in_to_minus_30_dbfs():
    tone = np.abs(make_test_tone(44_100).samples)
    assert convert_to_db(tone.max()) == pytest.approx(-30, abs=0.01)
    assert convert_to_db(tone[:4410].max()) < -50


def test_calibration_noise_has_its_stated_level():
    samples = make_calibration_noise(44_100).samples
    assert convert_to_db(np.sqrt(np.mean(samples**2))) == pytest.approx(CALIBRATION_DBFS, abs=0.01)
    assert convert_to_db(np.abs(samples).max()) < -10
