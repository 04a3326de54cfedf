"""The level and content of what a session plays, for signals that are hard to measure."""

from contextlib import closing

import numpy as np
import pytest
import soundfile

from earmark.errors import EarmarkError
from earmark.library.preview import load_preview
from earmark.sound.dc_offset import remove_dc_offset
from earmark.sound.decibels import convert_from_db, convert_to_db
from earmark.sound.files import Audio, read, write_audio
from earmark.sound.inspection import inspect_files
from earmark.sound.levels import plan_levels
from earmark.sound.loudness import measure_loudness
from earmark.study.shipped_cache import list_demo_files
from earmark.study.validation.validator import validate_study
from tests.sound.signals import RATE, make_noise, make_sine
from tests.studies import answer_trials, open_session, write_study


def plan_file_levels(directory, samples, mode="match"):
    path = directory / "stimulus.wav"
    write_audio(path, Audio(samples, RATE))
    return plan_levels({"stimulus": inspect_files([path])[0]}, mode=mode, channels=8)


def render_trial(runner):
    return [
        sound.load(RATE).samples * convert_from_db(sound.gain_db) for sound in runner.get_sounds()
    ]


@pytest.mark.parametrize("floor_peak", [0, 1e-4])
@pytest.mark.parametrize("silence_seconds", [0.4, 0.5, 0.51, 2.0])
def test_pip_has_the_same_gain_at_either_end_of_a_file(tmp_path, silence_seconds, floor_peak):
    pip = make_sine(1000, 0.08, peak=0.1).samples
    silence = make_noise(silence_seconds, 1, peak=floor_peak).samples
    first, last = (
        plan_file_levels(tmp_path, np.vstack(parts)) for parts in ([pip, silence], [silence, pip])
    )
    # -23 LUFS for the tone, -7 dB for 80 of 400 ms and +3 dB for two ears need a gain of 4 dB.
    assert first.gains_db["stimulus"] == pytest.approx(4, abs=0.1)
    assert last.gains_db["stimulus"] == pytest.approx(4, abs=0.1)
    assert last.notes == []


@pytest.mark.parametrize("mode", ["match", "common"])
def test_unmeasurable_file_gets_no_gain(tmp_path, mode):
    samples = make_noise(1, 6, peak=1e-5).samples
    samples[:, 3:4] = make_sine(60, 1, peak=0.1).samples  # only the LFE has a signal
    levels = plan_file_levels(tmp_path, samples, mode)
    assert levels.gains_db == {"stimulus": 0}
    (note,) = levels.notes
    assert note.startswith("Loudness cannot be measured")
    assert load_preview(tmp_path / "stimulus.wav", RATE, 6)[1] == 0


@pytest.mark.parametrize(
    ("channel_count", "expected_lufs"),
    [(4, -24.89), (5, -22.49), (6, -20.92), (7, -18.47), (8, -16.40)],
)
def test_surround_loudness_agrees_with_ffmpeg(channel_count, expected_lufs):
    """The values are from FFmpeg's ebur128 filter, for quad, 5.0, 5.1, 6.1 and 7.1."""
    tones = [
        make_sine(300 + 200 * i, 2, peak=0.02 + 0.01 * i).samples for i in range(channel_count)
    ]
    assert measure_loudness(Audio(np.hstack(tones), RATE)) == pytest.approx(expected_lufs, abs=0.02)


@pytest.mark.parametrize(
    "step",
    [
        "{kind: compare, trials: 1}",
        "{kind: mushra, reference: a, training: false, loudness: match}",
        "{kind: threshold, processor: gain}",
    ],
)
def test_dc_offset_is_reported_and_not_amplified(tmp_path, step):
    text = f"title: DC\nfeatures: none\nstimuli: audio\nsteps: [{step}]"
    study_path = write_study(tmp_path, text, [])
    for name, frequency_hz in (("a", 400), ("b", 600)):
        samples = make_sine(frequency_hz, 1, peak=0.014).samples + np.float32(0.05)
        write_audio(tmp_path / "audio" / f"{name}.wav", Audio(samples, RATE))
    study = validate_study(study_path)
    assert any("DC offset of up to 0.05 of full scale is removed" in note for note in study.notes)
    with closing(open_session(study, tmp_path / "sessions")) as runner:
        runner.advance_to_trial()
        for samples in render_trial(runner):
            assert abs(samples.mean()) < 1e-4
            assert convert_to_db(samples.std()) > -33


def test_loudness_off_plays_a_16_bit_file_unmodified_despite_its_offset(tmp_path):
    text = "title: DC\nfeatures: none\nloudness: off\nstimuli: audio\nsteps: [{kind: compare}]"
    study_path = write_study(tmp_path, text, "ab")
    for path in (tmp_path / "audio").iterdir():
        soundfile.write(path, make_noise(0.5).samples + 0.05, RATE, "PCM_16")
    study = validate_study(study_path)
    assert any("DC offset" in note and "is kept" in note for note in study.notes)
    with closing(open_session(study, tmp_path / "sessions")) as runner:
        runner.advance_to_trial()
        np.testing.assert_array_equal(render_trial(runner)[0], read(path).samples)


@pytest.mark.parametrize(
    ("peak", "offset", "mode", "is_reported"),
    [
        (0.9, 0.05, "match", True),
        (0.9, -0.05, "common", True),
        (0.01, 0.005, "match", True),
        (0.5, 0.005, "match", False),
        (0.5, 0.005, "off", True),
        (0.5, 0.0005, "off", False),
    ],
)
def test_dc_offset_is_reported_if_large_or_played(tmp_path, peak, offset, mode, is_reported):
    samples = make_sine(400, 1, peak=peak).samples + np.float32(offset)
    notes = plan_file_levels(tmp_path, samples, mode).notes
    assert any("DC offset" in note for note in notes) == is_reported
    remove_dc_offset(Audio(samples, RATE))
    assert abs(samples.mean()) < 1e-5


def test_demo_audio_has_no_dc_offset_note():
    paths = list_demo_files()
    infos = dict(zip(map(str, paths), inspect_files(paths), strict=True))
    assert not any("DC" in note for note in plan_levels(infos, mode="match", channels=2).notes)


def test_file_of_only_dc_is_rejected_as_silent(tmp_path):
    study_path = write_study(tmp_path)
    write_audio(tmp_path / "audio" / "dc.wav", Audio(np.full((RATE, 1), 0.05, np.float32), RATE))
    with pytest.raises(EarmarkError, match=r"dc.wav.*silent"):
        validate_study(study_path)


def test_dc_removal_leaves_padding_silent():
    tone = make_sine(400, 0.3, peak=0.01).samples
    padding = ((RATE, RATE), (0, 0))
    audio = Audio(np.pad(tone + np.float32(0.05), padding), RATE)
    assert remove_dc_offset(audio) == pytest.approx(0.05, abs=1e-4)
    np.testing.assert_allclose(audio.samples, np.pad(tone, padding), atol=1e-4)


def test_clicks_low_tones_and_noise_have_no_dc_offset():
    clicks = np.zeros((RATE // 10, 1), np.float32)
    clicks[:5] = clicks[2400:2405] = 0.8
    signals = [Audio(clicks, RATE), Audio(clicks[:2000], RATE), make_sine(25, 0.1), make_noise(0.2)]
    assert not any(map(remove_dc_offset, signals))


def test_noise_is_new_in_each_trial_and_session_and_repeats_on_resume(tmp_path):
    step = "{kind: threshold, processor: noise, practice: 3}"  # practice repeats one setting
    study = validate_study(write_study(tmp_path, f"title: N\nstimuli: audio\nsteps: [{step}]", "a"))

    def extract_noise(runner):
        trial = runner.advance_to_trial()
        intervals, index = render_trial(runner), trial.detail["pad"]
        return (intervals[index] - intervals[index - 1]).ravel(), runner.get_sounds()[index].key

    with closing(open_session(study, tmp_path / "sessions")) as runner:
        first, first_key = extract_noise(runner)
        answer_trials(runner, 1)
        second, second_key = extract_noise(runner)
    with closing(open_session(study, tmp_path / "sessions")) as runner:
        resumed, _ = extract_noise(runner)
    with closing(open_session(study, tmp_path / "sessions", "S02", seed=6)) as runner:
        other_session, _ = extract_noise(runner)
    assert first_key != second_key
    np.testing.assert_array_equal(resumed, second)
    assert np.abs(np.corrcoef(first, [second, other_session])[0, 1:]).max() < 0.05
