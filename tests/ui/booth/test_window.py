import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel

from earmark.session.trial import PlaybackOptions
from earmark.study.phrases import Phrases
from earmark.ui import theme
from earmark.ui.booth.pads import Pad

LEFT_BUTTON = Qt.MouseButton.LeftButton


def present_comparison(driver, answer="choice", ties=False, listen_at_least=1.0, **page):
    options = {"answer": answer, "ties": ties}
    page = {
        "wording": "Which?",
        "playback": PlaybackOptions(listen_at_least=listen_at_least),
        **page,
    }
    driver.present_page("compare", 2, options=options, **page)


def send_auto_repeat(driver, key):
    event = QKeyEvent(QEvent.Type.KeyPress, key, Qt.KeyboardModifier.NoModifier, "", True)
    QApplication.sendEvent(driver.booth, event)


def test_booth_rejects_answer_until_minimum_listening_time(driver):
    present_comparison(driver)
    driver.press_keys("Left", "Return", "1", "2", "Return")
    driver.listen_to("1", 1.2)
    driver.listen_to("2", 0.6)
    driver.press_keys("Space", "Return")
    driver.advance_time(5)
    driver.press_keys("Return")
    assert driver.answers == []
    assert driver.booth.page_widget.hint.text() == "Listen to 2 a little longer."
    driver.listen_to("2", 1.0)
    driver.press_keys("Return")
    [(number, value, metrics)] = driver.answers
    assert (number, value, metrics.played_seconds) == (1, 0, (1.2, 1.6))
    assert driver.player.status().tag is None


def test_clip_shorter_than_minimum_listening_time_counts_when_played_fully(driver):
    present_comparison(driver, listen_at_least=3.0, seconds=0.2)
    driver.listen_to("1")
    driver.listen_to("2")
    driver.press_keys("Right", "Enter")
    assert driver.responses == [1]


@pytest.mark.parametrize(("key", "value"), [("Left", 0), ("Right", 1), ("Down", None)])
def test_compare_arrow_keys_select_sides_when_ties_are_allowed(driver, key, value):
    present_comparison(driver, ties=True, listen_at_least=0)
    driver.press_keys("Return", key, "Return")
    assert driver.responses == [value]


def test_untouched_slider_blocks_answer(driver):
    present_comparison(driver, "degree", listen_at_least=0)
    driver.press_keys("Return")
    assert (driver.answers, driver.view.input.proportion) == ([], None)
    driver.press_keys("Right", "Right", "Right", "Left", "Return")
    assert driver.responses == [0.6]


def test_down_key_centres_slider(driver):
    present_comparison(driver, "degree", listen_at_least=0)
    driver.press_keys("Down", "Return")
    assert driver.responses == [0.5]


def test_mouse_click_at_slider_centre_submits_answer(driver):
    present_comparison(driver, "degree")
    QApplication.processEvents()
    for pad in driver.view.findChildren(Pad):
        QTest.mouseClick(pad, LEFT_BUTTON)
        driver.advance_time(1)
    QTest.mouseClick(driver.view.input, LEFT_BUTTON)
    QTest.mouseClick(driver.booth.page_widget.confirm_button, LEFT_BUTTON)
    assert driver.responses == [0.5]


def test_slider_clamps_click_beyond_its_end(driver):
    present_comparison(driver, "degree", listen_at_least=0)
    QTest.mouseClick(driver.view.input, LEFT_BUTTON, pos=QPoint(1, 1))
    assert driver.view.input.proportion == 0


def test_space_stops_playback_when_button_has_focus(driver):
    present_comparison(driver, listen_at_least=0)
    driver.press_keys("1", "Left")
    driver.booth.page_widget.confirm_button.setFocus()
    driver.press_keys("Space")
    assert (driver.player.status().tag, driver.answers) == (None, [])


def test_auto_repeat_and_double_press_submit_one_answer(driver):
    present_comparison(driver, listen_at_least=0)
    driver.press_keys("1")
    send_auto_repeat(driver, Qt.Key.Key_2)
    driver.press_keys("Left")
    send_auto_repeat(driver, Qt.Key.Key_Return)
    assert driver.answers == []
    driver.press_keys("Return", "Return", "Right", "Return")
    assert [(value, metrics.play_counts) for _, value, metrics in driver.answers] == [(0, (1, 0))]


def test_new_question_notice_ignores_double_press(driver, qtbot):
    present_comparison(driver, listen_at_least=0)
    driver.press_keys("Left", "Return")
    present_comparison(
        driver,
        listen_at_least=0,
        trial_number=2,
        question_index=1,
        is_new_question=True,
        wording="Happier?",
    )
    driver.press_keys("Return", "1")
    assert driver.booth.notice.isVisible()
    assert (driver.booth.notice.text.text(), driver.player.status().tag) == ("Happier?", None)
    assert theme.get_accent(driver.booth).name() == theme.LIGHT.series[1]
    qtbot.waitUntil(lambda: driver.press_keys("Return") or driver.booth.accepts_input)
    driver.booth.show_paused(is_error=False, show_shortcut=False)
    present_comparison(
        driver, listen_at_least=0, trial_number=2, question_index=1, is_new_question=True
    )
    assert driver.booth.accepts_input


def test_pause_stops_playback_and_preserves_metrics_and_input(driver):
    present_comparison(driver, "degree")
    driver.listen_to("1")
    driver.listen_to("2", 0.5)
    driver.press_keys("Left")
    driver.booth.show_paused(is_error=True, show_shortcut=False)
    driver.press_keys("1", "Left", "Return")
    assert (driver.player.status().tag, driver.answers) == (None, [])
    present_comparison(driver, "degree")
    driver.listen_to("2", 1.0)
    driver.press_keys("Return")
    [(_, value, metrics)] = driver.answers
    assert (value, metrics.played_seconds, metrics.play_counts) == (0.45, (1.0, 1.5), (1, 2))


def test_feedback_precedes_next_trial(driver, qtbot):
    present_comparison(driver, feedback=False)
    assert (driver.booth.notice.text.text(), driver.booth.accepts_input) == ("✗ Not correct", False)
    qtbot.waitUntil(lambda: driver.booth.accepts_input)


def test_pause_during_feedback_keeps_input_disabled(driver, qtbot):
    driver.booth._feedback_timer.setInterval(1)
    present_comparison(driver, feedback=True)
    driver.booth.show_paused(is_error=False, show_shortcut=False)
    qtbot.wait(30)
    assert (driver.booth.notice.text.text(), driver.booth.accepts_input) == ("Paused", False)


def test_booth_labels_use_plain_text(driver):
    present_comparison(driver, wording="<b>Which</b> is <img src='x'>?")
    formats = {label.textFormat() for label in driver.booth.findChildren(QLabel)}
    assert formats == {Qt.TextFormat.PlainText}


def test_booth_scales_with_window_size(driver):
    present_comparison(driver)
    sizes = []
    for width, height in ((1280, 720), (3840, 2160), (1280, 720)):
        driver.booth.resize(width, height)
        QApplication.processEvents()
        sizes.append(driver.view.findChild(Pad).height())
    assert sizes[1] == pytest.approx(3 * sizes[0], rel=0.05)
    assert sizes[2] == sizes[0]


def test_phrase_override_substitutes_only_named_placeholders():
    phrases = Phrases(overrides={"booth.progress": "$number/$total {x} costs $5"})
    assert phrases("booth.progress", number=2, total=9) == "2/9 {x} costs $5"
    assert phrases("booth.confirm") == "Confirm"
