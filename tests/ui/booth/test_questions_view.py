import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from earmark.session.trial import PlaybackOptions
from earmark.ui import theme
from earmark.ui.booth.pads import Pad
from tests.ui.booth.test_fast_booth import ACR
from tests.ui.booth.test_window import LEFT_BUTTON, present_comparison, send_auto_repeat

WORDINGS = ("Livelier?", "Happier?")


@pytest.mark.parametrize(
    ("kind", "clip_count", "options", "keys", "expected"),
    [
        ("compare", 2, {"answer": "choice"}, "Left Right", [0, 1]),
        ("compare", 2, {"answer": "degree"}, "Left Return Return Right Right", [0.45, 0.6]),
        ("rate", 1, ACR, "P 5 1", [[4], [0]]),
        ("rank", 2, {}, "1 Down 2 Down Return Down 1 Down", [[0, 1], [1, 0]]),
        ("best_worst", 3, {}, "1 Up 3 Down Up 2 Down", [[0, 2], [2, 1]]),
        (
            "mushra",
            2,
            {"require_100": False},
            "1 Home 2 End Tab Home 1 Up",
            [[100, 0], [51, 100]],
        ),
    ],
)
def test_keys_answer_each_question_in_turn(driver, kind, clip_count, options, keys, expected):
    driver.present_page(kind, clip_count, wordings=WORDINGS, options=options)
    driver.press_keys("Return", *keys.split())
    assert driver.responses == []
    assert sum(pad.isVisible() for pad in driver.view.findChildren(Pad)) == clip_count
    driver.press_keys("Return")
    assert driver.responses == [expected]


def test_questions_have_own_colours_and_take_clicks_in_any_order(driver):
    present_comparison(driver, wordings=WORDINGS, listen_at_least=0, needs_confirmation=False)
    first, second = driver.view.views
    assert [theme.get_accent(view).name() for view in (first, second)] == [*theme.LIGHT.series[:2]]
    QTest.mouseClick(second.input.buttons[0], LEFT_BUTTON)
    assert (driver.responses, driver.view.active_index) == ([], 0)
    QTest.mouseClick(first.input.buttons[1], LEFT_BUTTON)
    assert driver.responses == [[1, 0]]


def test_held_key_answers_only_one_question(driver):
    present_comparison(driver, wordings=WORDINGS)
    driver.press_keys("Left")
    send_auto_repeat(driver, Qt.Key.Key_Left)
    assert driver.view.get_response() == [0, None]


def test_many_questions_are_shown_one_at_a_time(driver):
    present_comparison(driver, wordings=tuple("abcdefgh"), listen_at_least=0)
    driver.press_keys("Left", "Right")
    assert [view.isVisible() for view in driver.view.views] == [i == 2 for i in range(8)]


def test_comment_box_takes_keys_until_it_is_left(driver):
    present_comparison(driver, has_comment_box=True, can_undo=True, listen_at_least=0)
    driver.booth.activateWindow()
    QTest.qWaitForWindowActive(driver.booth)
    driver.press_keys("C", "1", "Space", "2", "3", "Backspace", "Left", "Escape", "Right", "Return")
    assert (driver.booth.page_widget.comment_box.text(), driver.responses) == ("1 2", [1])
    assert driver.player.clip is None


def test_best_worst_never_marks_one_stimulus_as_both(driver):
    driver.present_page("best_worst", 3, playback=PlaybackOptions(fixed_order=True))
    driver.press_keys("2", "2")
    assert driver.view.get_response() == [None, 1]
    driver.press_keys("3")
    assert driver.view.get_response() == [2, 1]
