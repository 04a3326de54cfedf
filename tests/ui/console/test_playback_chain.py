"""The background, the calibration of each ear and the audiogram, in the console."""

import numpy as np
import pytest
from PySide6.QtTest import QTest

from earmark.session.calibration import Calibration
from earmark.session.calibration_store import load_calibration, save_calibration
from earmark.session.steps.audiogram import read_audiogram
from earmark.sound.files import write_audio
from earmark.ui.console.calibration import CalibrationDialog
from earmark.ui.console.window import ConsoleWindow
from tests.sound.signals import make_noise
from tests.studies import make_study
from tests.ui.console.test_window import answer_trial, click_button, press_keys


@pytest.fixture
def console(card, tmp_path):
    return ConsoleWindow(tmp_path / "sessions")


def open_study(console, directory, text, subject=None):
    study = make_study(directory, f"title: Chain\nstimuli: audio\nfeatures: none\n{text}", "ab")
    console.open_study(study.path, subject=subject, validated_study=study)


def test_background_spans_trials_and_stops_in_a_pause(console, card, tmp_path, wait_until):
    def is_audible():
        return card.read_recording(card.frames(), wait=0.05).any()

    write_audio(tmp_path / "babble.wav", make_noise(1))
    steps = "steps: [{kind: compare, trials: 3, listen_at_least: 0}]"
    open_study(console, tmp_path, f"background: {{file: babble.wav, snr_db: 5}}\n{steps}", "S01")
    wait_until(lambda: console.controller and console.controller.booth.accepts_input)
    wait_until(is_audible)
    commands = []
    console.controller.player.set_background = commands.append
    answer_trial(console, wait_until)
    assert commands == []
    del console.controller.player.set_background
    console.controller.pause_session()
    wait_until(lambda: not is_audible())
    console.controller.worker.resume_session()
    wait_until(is_audible)


def test_calibration_filters_the_noise_and_stores_each_ear(console, tmp_path, wait_until):
    (tmp_path / "eq.txt").write_text("Channel: R\nPreamp: -20 dB")
    open_study(
        console, tmp_path, "headphone_filter: eq.txt\nlevel_db_spl: 60\nsteps: [{kind: level}]"
    )
    wait_until(console.setup_page.calibrate_button.isEnabled)
    assert "needs it for 60 dB SPL" in console.setup_page.levels.text()
    wait_until(console.setup_page.start_button.isEnabled)
    click_button(console, "Start")
    dialog, peaks = console.findChild(CalibrationDialog), [(0, 0)]
    dialog.noise.peaks_measured.connect(peaks.append)
    click_button(dialog, "Play noise")
    wait_until(lambda: peaks[-1][0])
    assert peaks[-1][1] == pytest.approx(peaks[-1][0] / 10, rel=0.01)
    dialog.reading.setText("80")
    dialog.right_reading.setText("61,5")
    dialog.weighting.setCurrentText("A")
    QTest.keyClicks(dialog.coupler, "IEC 60318-4\r")
    saved = load_calibration(console.setup_page.devices.device)
    assert saved.unfiltered_readings_db_spl == pytest.approx((80, 81.5))
    assert (saved.weighting, saved.coupler) == ("A", "IEC 60318-4")


def test_ceiling_can_be_corrected_without_new_readings(console, tmp_path, wait_until):
    open_study(console, tmp_path, "level_db_spl: 70\nsteps: [{kind: level}]")
    wait_until(console.setup_page.calibrate_button.isEnabled)
    device = console.setup_page.devices.device
    previous = Calibration(reading_db_spl=80, ceiling_db_spl=100, date="2026-05-01")
    save_calibration(device, previous)
    click_button(console, "Calibrate…")
    dialog = console.findChild(CalibrationDialog)
    for ceiling, is_sufficient in (("70", False), ("90", True)):
        dialog.ceiling.setText(ceiling)
        click_button(dialog, "Save")
        assert dialog.isHidden() == is_sufficient
    assert load_calibration(device) == previous.model_copy(update={"ceiling_db_spl": 90})


@pytest.mark.parametrize("is_console_visible", [True, False])
def test_experimenter_enters_the_audiogram(
    console, tmp_path, wait_until, monkeypatch, is_console_visible
):
    monkeypatch.setattr("earmark.ui.console.window.is_demo", lambda path: is_console_visible)
    open_study(console, tmp_path, "steps: [{kind: audiogram}]", "S01")
    wait_until(lambda: console.controller and console.controller.audiogram_dialog)
    controller = console.controller
    click_button(controller.audiogram_dialog, "Pause")
    assert controller.paused
    controller.worker.resume_session()
    wait_until(lambda: controller.audiogram_dialog)
    dialog = controller.audiogram_dialog
    assert dialog.parent() is (console if is_console_visible else controller.booth)
    assert not controller.booth.accepts_input
    first, second, *_, last = dialog.fields.values()
    wait_until(first.hasFocus)
    press_keys(dialog, "1", "2", "Comma", "5", "Return")
    assert dialog.focusWidget() is second
    QTest.keyClicks(last, "300")
    click_button(dialog, "Save and continue")
    assert "Left ear, 8000 Hz" in dialog.error_label.text()
    last.setText("-5")
    last.setFocus()
    press_keys(dialog, "Return")
    wait_until(lambda: controller.ended)
    (log,) = tmp_path.glob("sessions/*/*.jsonl")
    np.testing.assert_array_equal(read_audiogram(log), [12.5, *[np.nan] * 10, -5])
