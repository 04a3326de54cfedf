"""The console, with the real worker and player on a virtual card."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox

from earmark.session.calibration_store import load_calibration
from earmark.sound.player import Device
from earmark.storage.tables.table import read_table
from earmark.ui import dialogs, settings
from earmark.ui.console import devices
from earmark.ui.console.calibration import CalibrationDialog
from earmark.ui.console.window import ConsoleWindow
from earmark.ui.home.new_study import NewStudyDialog
from earmark.ui.home.window import HomeWindow
from earmark.ui.widgets import Button, Label, Tile, resize_within_screen
from tests.studies import make_study, read_logged_events, run_session, write_tone

STUDY = """
    title: Tones
    stimuli: audio
    steps:
      - {kind: compare, trials: 3, listen_at_least: 0}
"""


@pytest.fixture
def validated_study(tmp_path):
    return make_study(tmp_path / "study", STUDY)


@pytest.fixture
def console(card, tmp_path):
    return ConsoleWindow(tmp_path / "sessions")


@pytest.fixture
def running_console(console, validated_study, wait_until):
    console.open_study(validated_study.path, subject="S01", validated_study=validated_study)
    wait_until(lambda: console.controller and console.controller.booth.accepts_input)
    return console


@pytest.fixture
def visible_console(console, validated_study, wait_until, monkeypatch):
    """A running session with both the console and the booth visible."""
    monkeypatch.setattr("earmark.ui.console.window.is_demo", lambda path: True)
    console.open_study(validated_study.path, subject="S01", validated_study=validated_study)
    wait_until(lambda: console.controller and console.controller.booth.accepts_input)
    return console


def press_keys(window, *keys):
    for key in keys:
        QTest.keyClick(window.windowHandle(), Qt.Key[f"Key_{key}"])


def answer_trial(console, wait_until):
    controller = console.controller
    number = controller.booth.page_widget.page.trial_number
    press_keys(controller.booth, "Left", "Return")
    wait_until(lambda: controller.ended or controller.booth.page_widget.page.trial_number > number)


def click_button(parent, text):
    [button] = [b for b in parent.findChildren(Button) if b.text() == text and b.isVisible()]
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)


def read_events(tmp_path, name=None):
    [log] = tmp_path.glob("sessions/*/*.jsonl")
    return read_logged_events(log, name)


def make_device(name, *, alias=False, default=False):
    fields = {"host_api": "ALSA", "channels": 2, "default_rate": 48000}
    return Device(name=name, label=name, is_alias=alias, is_default=default, **fields)


DEFAULT, PULSE = make_device("default", alias=True, default=True), make_device("pulse", alias=True)
SPEAKERS, PHONES = make_device("speakers"), make_device("phones")


@pytest.mark.parametrize(
    ("available", "requested", "expected"),
    [
        ([], "", None),
        ([PULSE, DEFAULT], "", DEFAULT),
        ([DEFAULT, PHONES], "", PHONES),
        ([DEFAULT, SPEAKERS, PHONES], "", None),
        ([DEFAULT, SPEAKERS, PHONES], "phones", PHONES),
        ([DEFAULT, SPEAKERS], "phones", None),
        ([DEFAULT, PULSE], "phones", None),
    ],
)
def test_select_initial_device_returns_only_unambiguous_choice(available, requested, expected):
    assert devices.select_initial_device(available, requested) == expected


def test_console_without_device_shows_advice_and_disables_start(
    validated_study, tmp_path, wait_until, monkeypatch
):
    monkeypatch.setattr(devices, "list_devices", lambda refresh: [])
    console = ConsoleWindow(tmp_path / "sessions")
    console.open_study(validated_study.path, subject="S01", validated_study=validated_study)
    wait_until(console.isVisible)
    assert "Plug in headphones" in console.setup_page.devices.advice.text()
    assert not console.setup_page.start_button.isEnabled()


def test_tone_has_safe_level_and_updates_meter(console, card, wait_until):
    picker, start_frame = console.setup_page.devices, card.frames()
    wait_until(picker.tone_button.isEnabled)
    picker.tone_button.click()
    wait_until(lambda: max(picker.meter.levels_db, default=-99) > -33)
    picker.release_device()
    assert 0.02 < abs(card.read_recording(start_frame)).max() < 0.032


def test_tone_follows_study_routing(console, card, tmp_path, wait_until):
    validated_study = make_study(
        tmp_path / "routed", STUDY.replace("steps:", "routing: [2]\n    steps:")
    )
    console.open_study(validated_study.path, validated_study=validated_study)
    picker, start_frame = console.setup_page.devices, card.frames()
    wait_until(picker.tone_button.isEnabled)
    picker.tone_button.click()
    wait_until(lambda: max(picker.meter.levels_db, default=-99) > -40)
    picker.release_device()
    left, right = abs(card.read_recording(start_frame)).max(axis=0)
    assert left == 0 < right


def test_calibration_noise_ramps_up_and_stops_with_dialog(
    console, validated_study, card, wait_until
):
    console.open_study(validated_study.path, validated_study=validated_study)
    wait_until(console.setup_page.calibrate_button.isEnabled)
    click_button(console, "Calibrate…")
    dialog, peaks = console.findChild(CalibrationDialog), []
    dialog.noise.peaks_measured.connect(lambda values: peaks.append(max(values)))
    click_button(dialog, "Play noise")
    wait_until(lambda: max(peaks, default=0) > 0.1)  # twice the noise's RMS
    assert next(peak for peak in peaks if peak) < 0.02
    dialog.reject()
    wait_until(lambda: not card.read_recording(card.frames(), wait=0.1).any())


def test_invalid_study_shows_error_and_disables_start(console, validated_study, wait_until):
    validated_study.path.write_text(validated_study.path.read_text().replace("trials", "trails"))
    console.open_study(validated_study.path)
    wait_until(console.setup_page.error_label.isVisible)
    assert "trials" in console.setup_page.error_label.text()
    assert not console.setup_page.start_button.isEnabled()


def test_console_shortcut_pauses_and_shows_console_on_single_screen(running_console, wait_until):
    booth = running_console.controller.booth
    assert (running_console.isVisible(), booth.isFullScreen()) == (False, True)
    assert settings.get_saved_device() == running_console.setup_page.devices.device.label
    QTest.keyClick(booth.windowHandle(), Qt.Key.Key_E, Qt.KeyboardModifier.ControlModifier)
    assert (running_console.isVisible(), booth.isVisible(), booth.accepts_input) == (
        True,
        False,
        False,
    )
    wait_until(running_console.session_page.resume_button.isVisible)
    click_button(running_console, "Resume")
    wait_until(lambda: booth.accepts_input)
    assert (running_console.isVisible(), booth.isVisible()) == (False, True)


def test_booth_exposes_no_stimulus_name(console, tmp_path, wait_until):
    validated_study = make_study(tmp_path / "named", STUDY, names=["secret_one", "secret_two"])
    console.open_study(validated_study.path, subject="S01", validated_study=validated_study)
    wait_until(lambda: console.controller and console.controller.booth.accepts_input)
    booth = console.controller.booth
    names = ("text", "windowTitle", "toolTip", "accessibleName", "accessibleDescription")
    texts = {
        str(child.property(name))
        for child in [booth, *booth.findChildren(object)]
        for name in names
    }
    assert {"Listening test", "Sound 1"} <= texts
    assert not [text for text in texts if "secret" in text or "Tones" in text]


def test_console_and_dialog_forward_keys_to_booth(visible_console, wait_until, tmp_path):
    visible_console.session_page.pause_button.setFocus()
    press_keys(visible_console, "1", "Space", "Right", "Return")
    wait_until(lambda: visible_console.controller.booth.page_widget.page.trial_number == 2)
    click_button(visible_console, "End…")
    dialog = visible_console.findChild(dialogs.Dialog)
    dialog.activateWindow()
    wait_until(dialog.isActiveWindow)
    press_keys(dialog, "Tab", "Space", "Left", "Return")
    wait_until(lambda: visible_console.controller.booth.page_widget.page.trial_number == 3)
    assert dialog.isVisible()
    assert [event["value"] for event in read_events(tmp_path, "answer")] == [1, 0]
    assert read_events(tmp_path, "pause") == []
    click_button(dialog, "End the session")
    wait_until(lambda: visible_console.controller.ended)
    assert read_events(tmp_path)[-1]["how"] == "stopped"


def test_console_popup_forwards_keys_to_booth(visible_console, wait_until):
    menu = QComboBox(visible_console)
    menu.addItems(["one", "two"])
    menu.show()
    QTest.mouseClick(
        visible_console.windowHandle(), Qt.MouseButton.LeftButton, pos=menu.rect().center()
    )
    wait_until(QApplication.activePopupWidget)
    QApplication.processEvents()
    press_keys(QApplication.activePopupWidget(), "Down", "Right", "Return")
    assert menu.currentIndex() == 0
    wait_until(lambda: visible_console.controller.booth.page_widget.page.trial_number == 2)


def test_message_typed_during_pause_appears_in_booth(visible_console, wait_until, tmp_path):
    visible_console.activateWindow()
    wait_until(visible_console.isActiveWindow)
    click_button(visible_console, "Message…")
    press_keys(visible_console, "1", "Space", "M", "Return")
    click_button(visible_console, "Send")
    assert visible_console.controller.booth.message.text() == "1 m"
    wait_until(lambda: read_events(tmp_path, "message"))
    assert read_events(tmp_path, "play") == []


def test_undo_repeats_trial_and_updates_plots(visible_console, wait_until, tmp_path):
    session_page = visible_console.session_page
    answer_trial(visible_console, wait_until)
    wait_until(lambda: session_page.undo_button.isEnabled() and session_page.plots.groups)
    click_button(visible_console, "Undo")
    wait_until(lambda: session_page.answers.topLevelItem(0).text(3).startswith("undone"))
    first, _, again = read_events(tmp_path, "trial")
    assert again["stimuli"] == first["stimuli"]
    [charts] = session_page.plots.groups.values()
    wait_until(lambda: len(charts.ranking.labelled_indices) == 5)


def test_undo_double_click_undoes_one_answer(visible_console, wait_until, tmp_path):
    for _ in range(2):
        answer_trial(visible_console, wait_until)
    button = visible_console.session_page.undo_button
    position = button.mapTo(visible_console, button.rect().center())
    QTest.mouseDClick(visible_console.windowHandle(), Qt.MouseButton.LeftButton, pos=position)
    visible_console.close()  # flushes the pending log events
    assert len(read_events(tmp_path, "take_back")) == 1


def test_closing_booth_pauses_and_resume_reopens_it(visible_console, wait_until):
    booth = visible_console.controller.booth
    press_keys(booth, "1", "Right")
    booth.close()
    assert visible_console.controller.player.status().tag is None
    wait_until(lambda: "window was closed" in visible_console.session_page.banner.text())
    click_button(visible_console, "Resume")
    wait_until(lambda: booth.accepts_input)
    assert (booth.isVisible(), booth.page_widget.view.get_response()) == (True, 1)


def test_undo_works_after_session_end(running_console, wait_until, tmp_path):
    booth = running_console.controller.booth
    for _ in range(3):
        answer_trial(running_console, wait_until)
    assert booth.notice.text.text() == "Thank you"
    QTest.keyClick(booth.windowHandle(), Qt.Key.Key_E, Qt.KeyboardModifier.ControlModifier)
    click_button(running_console, "Undo")
    wait_until(running_console.session_page.resume_button.isVisible)
    click_button(running_console, "Resume")
    wait_until(lambda: booth.accepts_input)
    answer_trial(running_console, wait_until)
    QTest.keyClick(booth.windowHandle(), Qt.Key.Key_E, Qt.KeyboardModifier.ControlModifier)
    click_button(running_console, "Next subject")
    wait_until(lambda: running_console.setup_page.subject.text() == "S02")
    assert (len(read_events(tmp_path, "answer")), len(read_events(tmp_path, "take_back"))) == (4, 1)


def test_repeat_visit_requires_confirmation(console, validated_study, tmp_path, wait_until):
    run_session(validated_study, tmp_path / "sessions")
    console.open_study(validated_study.path, subject="s01", validated_study=validated_study)
    wait_until(lambda: console.findChild(dialogs.Dialog))
    assert console.controller is None
    click_button(console.findChild(dialogs.Dialog), "Start a repeat visit")
    wait_until(lambda: console.controller.booth.accepts_input)
    assert len(list(tmp_path.glob("sessions/*/*.jsonl"))) == 2


def test_changed_audio_blocks_resume_and_offers_new_visit(
    console, validated_study, tmp_path, wait_until
):
    run_session(validated_study, tmp_path / "sessions", count=1)
    write_tone(validated_study.path.parent / "audio" / "a.wav", 999)
    console.open_study(validated_study.path, subject="S01")
    wait_until(console.setup_page.new_visit_button.isVisible)
    assert "changed" in console.setup_page.error_label.text()
    console.setup_page.new_visit_button.click()
    wait_until(lambda: console.controller.booth.accepts_input)
    assert console.controller.booth.page_widget.page.completed_count == 0


def test_home_window_creates_runs_resumes_and_exports_study(
    card, tmp_path, wait_until, monkeypatch
):
    for index in range(3):
        write_tone(tmp_path / "my audio" / f"{index}.wav", 300 + 200 * index, seconds=0.1)
    home = HomeWindow(tmp_path / "sessions")
    home.show()
    wait_until(lambda: home.overview)
    assert "Emotion in music" in [tile.accessibleName() for tile in home.findChildren(Tile)]
    click_button(home, "New study…")
    form = home.findChild(NewStudyDialog)
    form.location.setText(str(tmp_path))
    form.audio.setText(str(tmp_path / "nowhere"))
    click_button(form, "Create")
    wait_until(form.error_label.isVisible)
    form.audio.setText(f'"{tmp_path / "my audio"}"')
    click_button(form, "Create")
    wait_until(lambda: home.designer and home.designer.run_button.isEnabled())
    assert home.designer.draft.get_value("title") == "my audio"
    click_button(home.designer, "Run…")
    wait_until(lambda: home.console and home.console.setup_page.start_button.isEnabled())
    click_button(home.console, "Start")
    wait_until(lambda: home.console.controller and home.console.controller.booth.notice.on_continue)
    booth = home.console.controller.booth
    assert booth.page_widget is None  # autoplay waits until the subject has the only screen
    press_keys(booth, "Return")
    for pad in range(2):
        press_keys(booth, pad + 1)
        wait_until(lambda pad=pad: pad not in booth.page_widget.transport.get_unheard_pads())
    answer_trial(home.console, wait_until)
    booth.close()

    wait_until(lambda: home.study_window.isVisible() and home.study_window.state)
    home.study_window.close()
    wait_until(lambda: home.isVisible() and home.overview.unfinished)
    QApplication.processEvents()
    click_button(home, "Resume")
    wait_until(lambda: home.console.controller and home.console.controller.booth.notice.on_continue)
    press_keys(home.console.controller.booth, "Return")
    assert home.console.controller.booth.page_widget.page.completed_count == 1
    home.console.controller.booth.close()

    monkeypatch.setattr(dialogs, "choose_directory", lambda *args: args[-1](tmp_path / "out"))
    click_button(home, "Open")
    window = home.study_window
    wait_until(window.export_button.isEnabled)
    click_button(window, "Export…")
    wait_until(lambda: "Exported" in [label.text() for label in window.findChildren(Label)])
    window.close()
    [answers] = tmp_path.glob("out/*/answers.csv")
    assert read_table(answers).get_strings("subject") == ["S01"]


def test_console_dialogs_receive_keys_after_session_end(visible_console, wait_until):
    visible_console.controller.worker.end_session()
    wait_until(lambda: visible_console.controller.ended)
    dialog = dialogs.show_message(visible_console, "Exported", "answers.csv")
    dialog.activateWindow()
    wait_until(dialog.isActiveWindow)
    closed = []
    dialog.rejected.connect(lambda: closed.append(True))
    press_keys(dialog, "Escape")
    assert closed


def test_setup_page_shows_console_shortcut(console, validated_study, wait_until):
    console.open_study(validated_study.path, validated_study=validated_study)
    wait_until(console.setup_page.placement.isVisible)
    assert "Ctrl+E" in console.setup_page.placement.text()


def test_calibration_accepts_decimal_comma_and_rejects_out_of_range_reading(
    console, validated_study, wait_until
):
    console.open_study(validated_study.path, validated_study=validated_study)
    wait_until(console.setup_page.calibrate_button.isEnabled)
    click_button(console, "Calibrate…")
    dialog, output = console.findChild(CalibrationDialog), console.setup_page.devices.device
    QTest.keyClicks(dialog.reading, "725\r")
    assert (dialog.isVisible(), load_calibration(output)) == (True, None)
    dialog.reading.clear()
    QTest.keyClicks(dialog.reading, "72,5\r")
    saved = load_calibration(output)
    assert (saved.reading_db_spl, saved.ceiling_db_spl) == (72.5, 100)
    assert "ceiling 100 dB SPL" in console.setup_page.levels.text()


def test_resize_within_screen_reserves_title_bar_height(console):
    resize_within_screen(console, 10_000, 10_000)
    assert console.height() <= console.screen().availableSize().height() - 30
