"""Autoplay, answers without confirmation, digit keys, mapped keys, undo and pause."""

import math
from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from earmark.session.trial import PlaybackOptions
from earmark.ui.booth.legend import KeyLegend
from earmark.ui.booth.pads import Pad
from tests.ui.booth.test_window import LEFT_BUTTON, present_comparison, send_auto_repeat
from tests.ui.fakes import BoothDriver

ACR = {"labels": None, "phrases": [f"rate.acr_{n}" for n in range(1, 6)], "ends": None}
MUSHRA_PLAYBACK = PlaybackOptions(reference=True, requires_reference=True, loop=True)


def end_debounce(driver):
    driver.booth._confirmed_at = -math.inf


def fire_sequence_timer(driver, seconds=0.0):
    """Play for `seconds`, then run the transport's timer. Return the playing pad's index."""
    driver.advance_time(seconds)
    transport = driver.view.transport
    assert transport._queue_timer.isActive()
    transport._queue_timer.timeout.emit()
    return transport.playing_index


def test_pair_with_autoplay_and_no_confirmation_takes_one_key(driver):
    playback = PlaybackOptions(listen_at_least=1, autoplay=True, autoplay_seconds=2, loop=True)
    present_comparison(driver, playback=playback, needs_confirmation=False)
    playing = [fire_sequence_timer(driver, seconds) for seconds in (0, 1.5, 0.5, 0, 2)]
    assert playing == [0, 0, None, 1, None]
    driver.press_keys("Right")
    [(_, value, metrics)] = driver.answers
    assert (value, metrics.played_seconds) == (1, (2, 2))


def test_playing_a_pad_cancels_autoplay(driver):
    present_comparison(driver, playback=PlaybackOptions(autoplay=True))
    fire_sequence_timer(driver)
    driver.press_keys("2")
    transport = driver.view.transport
    assert (transport.playing_index, transport._queue_timer.isActive()) == (1, False)
    driver.press_keys("P")
    assert fire_sequence_timer(driver) == 0


def test_early_key_without_confirmation_is_not_submitted_when_listening_ends(driver):
    present_comparison(driver, needs_confirmation=False)
    driver.press_keys("Left")
    driver.listen_to("1")
    driver.listen_to("2")
    assert driver.answers == []
    QTest.mouseClick(driver.view.input.buttons[1], LEFT_BUTTON)
    assert driver.responses == [1]


def test_bounced_or_held_key_does_not_answer_next_trial(driver):
    page = {"listen_at_least": 0, "needs_confirmation": False}
    present_comparison(driver, **page)
    driver.press_keys("Left")
    present_comparison(driver, trial_number=2, **page)
    driver.booth._confirmed_at = math.inf
    driver.press_keys("Left")
    end_debounce(driver)
    send_auto_repeat(driver, Qt.Key.Key_Left)
    assert (driver.responses, driver.view.input.index) == ([0], None)
    driver.press_keys("Left")
    assert driver.responses == [0, 0]


def test_slider_without_confirmation_submits_on_release_but_not_on_arrow_key(driver):
    present_comparison(driver, "degree", listen_at_least=0, needs_confirmation=False)
    driver.press_keys("Right")
    assert driver.responses == []
    QTest.mouseClick(driver.view.input, LEFT_BUTTON, pos=driver.view.input.to_point(1).toPoint())
    assert driver.responses == [1]


@pytest.mark.parametrize(("digit", "expected"), [("3", 2), ("1", 0)])
def test_digit_chooses_category(driver, digit, expected):
    driver.present_page("rate", 1, options=ACR, playback=PlaybackOptions(listen_at_least=1))
    driver.listen_to("P")
    driver.press_keys(digit, "Return")
    assert driver.responses == [[expected]]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("compare", {"answer": "choice", "ties": True}),
        ("threshold", {}),
        ("pick", {}),
        ("abx", {"undecided": None}),
    ],
)
def test_digit_chooses_in_fixed_playback_and_plays_in_free_playback(kind, options):
    for is_fixed in (True, False):
        driver = BoothDriver()
        driver.present_page(
            kind, 2, options=options, playback=PlaybackOptions(fixed_order=is_fixed)
        )
        driver.press_keys("2")
        is_chosen = driver.view.get_validation_message() is None and driver.view.get_response() == 1
        assert (is_chosen, driver.player.clip is not None) == (is_fixed, not is_fixed)
        assert driver.view.findChild(Pad).is_clickable != is_fixed


def test_mapped_keys_replace_standard_keys_and_their_legend():
    driver = BoothDriver(keys={"1": "left", "2": "right", "F5": "confirm", "A": "1"})
    present_comparison(driver, listen_at_least=0)
    legend = driver.booth.findChild(KeyLegend).accessibleName()
    assert legend == "A: play, Space: stop, 1 2: choose, F5: confirm"
    driver.press_keys("A", "2", "F5")
    [(_, value, metrics)] = driver.answers
    assert (value, metrics.play_counts) == (1, (1, 0))


@pytest.mark.parametrize("is_allowed", [True, False])
def test_undo_and_pause_keys_need_permission(driver, is_allowed):
    requests = []
    driver.booth.undo_requested.connect(requests.append)
    present_comparison(driver, trial_number=7, can_undo=is_allowed, can_pause=is_allowed)
    driver.press_keys("1", "Left", "Escape")
    assert (driver.player.status().tag is None) == driver.booth.notice.isVisible() == is_allowed
    driver.press_keys("Return")
    assert (driver.booth.accepts_input, driver.view.input.index) == (True, 0)
    driver.press_keys("Backspace", "Backspace")
    assert requests == [7] * is_allowed


def test_end_of_practice_notice_precedes_first_test_trial(driver):
    present_comparison(driver, follows_practice=True)
    assert (driver.booth.notice.text.text(), driver.booth.accepts_input) == (
        "End of practice",
        False,
    )
    driver.press_keys("Return")
    assert driver.booth.accepts_input


def test_mushra_requires_reference(driver):
    playback = replace(MUSHRA_PLAYBACK, listen_at_least=1)
    driver.present_page("mushra", 3, playback=playback, options={"require_100": False})
    for key in "12":
        driver.listen_to(key)
        driver.press_keys("Home", "Return")
    assert driver.booth.page_widget.hint.text() == "Listen to the reference too."
    driver.listen_to("R")
    driver.press_keys("Return")
    assert driver.responses == [[100, 100]]


def test_sorted_mushra_sliders_keep_their_signals_and_most_of_the_height(driver):
    options = {"require_100": False, "sorting": True}
    playback = replace(MUSHRA_PLAYBACK, waveform=True)
    driver.present_page("mushra", 4, wording="Rate.", playback=playback, options=options)
    driver.press_keys("1", "End", "2", "Up", "3", "Home", "S")
    QApplication.processEvents()
    sliders = driver.view.slider_group.sliders
    assert sorted(sliders, key=lambda slider: slider.x()) == sliders[::-1]
    assert (sliders[0].to_point(0) - sliders[0].to_point(1)).y() > driver.booth.height() / 2
    driver.press_keys("Right")
    assert driver.player.clip is driver.clips[1]
    driver.press_keys("Up", "Return")
    assert driver.responses == [[0, 52, 100]]
