"""The whole playback chain of a session, measured in recordings of the virtual card."""

import json
from contextlib import closing, contextmanager
from functools import partial

import numpy as np
import pytest

from earmark.errors import EarmarkError
from earmark.session import playback
from earmark.session.calibration import Calibration, compute_ear_gains_db, compute_study_levels
from earmark.session.calibration_store import load_calibration, save_calibration
from earmark.session.playback import AudioOutput
from earmark.session.trial import Sound
from earmark.sound.files import Audio, write_audio
from earmark.sound.player import Player, find_device
from earmark.sound.signals import make_calibration_noise
from earmark.study.validation.validator import validate_study
from tests.sound.apo import FREQUENCIES_HZ, PARAMETRIC_EQ, compute_expected_db
from tests.sound.meters import measure_reference_loudness
from tests.sound.signals import RATE, make_impulse, make_noise, make_sine, record_output
from tests.studies import open_session
from tests.virtual_card import SAFE_LATENCY, VirtualCard


@pytest.fixture(scope="module")
def card():
    with VirtualCard() as card:
        yield card


@pytest.fixture
def device(card, monkeypatch):
    monkeypatch.setattr(playback, "Player", partial(Player, latency=SAFE_LATENCY))
    return find_device(card.device)


@pytest.fixture
def make_study(tmp_path):
    (tmp_path / "eq.txt").write_text(PARAMETRIC_EQ)
    write_audio(tmp_path / "babble.wav", make_noise(1, 1, 44_100, seed=7))

    def validate_text(audio, top, step="{kind: level}"):
        write_audio(tmp_path / "audio" / "a.wav", audio)
        (tmp_path / "study.yaml").write_text(f"title: T\nstimuli: audio\n{top}\nsteps: [{step}]")
        return validate_study(tmp_path / "study.yaml")

    return validate_text


@contextmanager
def open_page(study, device):
    """Yield the output, and the clips and the background of the first page."""
    output = AudioOutput(study, device)
    with output.player, closing(open_session(study, study.path.parent / "log")) as runner:
        runner.advance_to_trial()
        yield output, *output.load_page(runner.get_sounds(), study.step_resources[0].background)


def record_first_clip(card, study, device):
    with open_page(study, device) as (output, clips, _):
        return record_output(card, output.player, lambda: output.player.play(clips[0], tag=1))


def test_study_without_a_chain_is_bit_exact(card, device, make_study):
    audio = make_noise(0.3)
    recording = record_first_clip(card, make_study(audio, "loudness: off"), device)
    np.testing.assert_array_equal(recording, audio.samples)


def test_filter_of_each_ear_is_within_a_tenth_of_a_decibel(card, device, make_study, tmp_path):
    write_audio(tmp_path / "right.wav", Audio(np.float32([[0.5], [0.2]]), 96_000))
    top = "loudness: off\nheadphone_filter: {left: eq.txt, right: right.wav}"
    study = make_study(make_impulse(), top)
    recording = record_first_clip(card, study, device)
    waves = np.exp(-2j * np.pi / RATE * np.outer(np.arange(len(recording)), FREQUENCIES_HZ))
    right = 0.5 + 0.2 * np.exp(-2j * np.pi * FREQUENCIES_HZ / 96_000)
    errors_db = 20 * np.log10(np.abs(recording.T @ waves) / 0.1)
    errors_db -= [compute_expected_db(RATE), 20 * np.log10(np.abs(right))]
    assert np.abs(errors_db).max() < 0.1
    assert {"eq.txt", "right.wav"} <= study.checksums.keys()


def test_signal_to_noise_ratio_is_within_two_tenths_of_a_decibel(card, device, make_study):
    study = make_study(make_sine(1000, 0.6, 2), "background: {file: babble.wav, snr_db: -4}")
    with open_page(study, device) as (output, clips, background):
        player = output.player
        signal = record_output(card, player, lambda: player.play(clips[0], tag=1))
        start_frame = card.frames()
        player.set_background(background)
        noise = card.read_recording(start_frame, wait=1.6)[-RATE:]
    snr_db = measure_reference_loudness(signal) - measure_reference_loudness(noise)
    assert snr_db == pytest.approx(-4, abs=0.2)


def test_each_ear_reaches_level_db_spl_through_the_filter(card, device, make_study):
    """The simulated headphones give 110 and 104 dB SPL at an RMS of 1."""
    top = "level_db_spl: 65\nheadphone_filter: eq.txt"
    study = make_study(make_calibration_noise(RATE, 3.0), top)
    with pytest.raises(EarmarkError, match="65 dB SPL, and this output is not calibrated"):
        AudioOutput(study, device)
    readings = {"reading_db_spl": 110 - 26 - 3, "right_reading_db_spl": 104 - 26 - 2}
    save_calibration(
        device, Calibration(**readings, filter_gains_db=(-3, -2), ceiling_db_spl=100, date="")
    )
    recording = record_first_clip(card, study, device)[: 3 * RATE]
    assert 20 * np.log10(recording.std(axis=0)) + [110, 104] == pytest.approx([65, 65], abs=0.1)


def test_level_db_spl_is_that_of_the_unprocessed_excerpt(make_study):
    step = "{kind: tune, processor: {kind: gain, gain_db: [0, 10]}, weighting: off}"
    study = make_study(make_calibration_noise(RATE, 0.5), "level_db_spl: 65", step)
    calibration = Calibration(reading_db_spl=84, ceiling_db_spl=100, date="")
    gain_db = study.step_resources[0].gains_db["a"] + compute_ear_gains_db(study, calibration)[0]
    assert 84 + gain_db == pytest.approx(65, abs=0.2)
    assert compute_study_levels(study, calibration)["peak_db_spl"] > 65 + 10 + 9


def test_side_check_is_quieter_than_level_db_spl_of_quiet_stimuli(make_study, tmp_path):
    audio = make_sine(440, 0.5, peak=0.002)
    study = make_study(audio, "level_db_spl: 50\nloudness: off", "{kind: sides}, {kind: level}")
    with closing(open_session(study, tmp_path / "sessions")) as runner:
        runner.advance_to_trial()
        (tone,) = runner.get_sounds()
    assert 0.0005 < tone.load(RATE).samples.max() * 10 ** (tone.gain_db / 20) < 0.002


@pytest.mark.parametrize(
    ("top", "ceiling_db_spl", "message"),
    [
        ("level_db_spl: 80", 80, "Lower the study's level by .* or raise the ceiling"),
        ("level_db_spl: 100", 130, "would clip at 100 dB SPL"),
        ("background: {file: babble.wav, snr_db: -10}", 80, "above this booth's ceiling"),
        ("headphone_filter: boost.txt", 80, "above this booth's ceiling"),
    ],
)
def test_chain_above_the_ceiling_does_not_start(
    device, make_study, tmp_path, top, ceiling_db_spl, message
):
    (tmp_path / "boost.txt").write_text("Preamp: 10 dB")  # without it, the peak is 73 dB SPL
    save_calibration(device, Calibration(reading_db_spl=70, ceiling_db_spl=ceiling_db_spl, date=""))
    with pytest.raises(EarmarkError, match=message):
        AudioOutput(make_study(make_sine(1000, 0.5), top), device)


def test_every_setting_stays_below_full_scale_with_filter_and_background(
    device, make_study, tmp_path
):
    (tmp_path / "boost.txt").write_text("Filter: ON PK Fc 1000 Hz Gain 24 dB Q 1")
    top = "headphone_filter: boost.txt\nbackground: {file: babble.wav, snr_db: 0}"
    step = "{kind: tune, processor: {kind: equaliser, bands: [1000, 8000]}}"
    study = make_study(make_noise(0.5), top, step)
    assert any("lowered by" in note for note in study.notes)
    with open_page(study, device) as (output, clips, background):
        assert max(max(clip.envelope) for clip in clips) + max(background.envelope) < 0.9
        assert not output.clips.warnings
        unforeseen = Sound(key="loud", load=lambda rate: make_sine(1000, 0.1), skip_cache=True)
        (clip,), _ = output.load_page([unforeseen], study.step_resources[0].background)
    assert max(clip.envelope) + max(background.envelope) == pytest.approx(0.999, abs=0.001)
    assert "below the others" in output.clips.warnings[0]


def test_calibration_stored_by_the_first_release_is_logged_unchanged(device, make_study, tmp_path):
    stored = {"reading_db_spl": 70.0, "ceiling_db_spl": 100.0, "date": "2027-01-01"}
    (tmp_path / "settings").mkdir()
    (tmp_path / "settings" / "calibration.json").write_text(json.dumps({device.key: stored}))
    assert load_calibration(device).full_scale_db_spl == 96
    with open_page(make_study(make_noise(0.5), ""), device) as (output, *_):
        assert output.describe_equipment()["calibration"] == stored
