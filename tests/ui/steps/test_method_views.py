import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from earmark.session.trial import PlaybackOptions

BUTTON = Qt.MouseButton.LeftButton
WITH_REFERENCE = PlaybackOptions(listen_at_least=1, reference=True, loop=True, waveform=True)


def present_step(driver, kind, clip_count, playback=None, **options):
    driver.present_page(
        kind, clip_count, wording="?", playback=playback or PlaybackOptions(), options=options
    )
    QApplication.processEvents()


def click_slider(slider, proportion):
    QTest.mouseClick(slider, BUTTON, pos=slider.to_point(proportion).toPoint())
    QApplication.processEvents()


def test_mushra_requires_all_stimuli_played_and_rated(driver):
    present_step(driver, "mushra", 13, WITH_REFERENCE, require_100=False)
    for keys in (["Home"], ["End", "Up"], ["PageUp", "Down"], *[["PageDown"]] * 8, []):
        driver.listen_to("Right")
        driver.press_keys(*keys, "Return")
    assert (driver.responses, driver.booth.page_widget.hint.text()) == (
        [],
        "Rate sound 12 while it plays.",
    )
    driver.press_keys("Up", "Return")
    assert driver.responses == [[100, 1, 59, *[40] * 8, 51]]


def test_mushra_moves_only_playing_slider(driver):
    present_step(driver, "mushra", 4, WITH_REFERENCE, require_100=False)
    first, second, _ = driver.view.slider_group.sliders
    driver.press_keys("1", "Home")
    click_slider(second, 0.2)
    assert (second.proportion, driver.view.transport.playing_index) == (None, 1)
    click_slider(second, 0.2)
    for key in ("R", "Space"):
        driver.press_keys(key, "Up")
        assert (first.proportion, second.proportion, driver.view.transport.playing_index) == (
            1,
            0.2,
            1,
        )


def test_mushra_enforces_require_100(driver):
    present_step(driver, "mushra", 3, PlaybackOptions(reference=True), require_100=True)
    driver.press_keys("1", "Up", "2", "Up", "Return", "Home", "Return")
    assert driver.responses == [[51, 100]]


def test_bs1116_keeps_exactly_one_grade_at_five(driver):
    present_step(driver, "bs1116", 3, PlaybackOptions(reference=True))
    driver.press_keys("1", "Up", "Return", "End", "2", "PageDown", "Down", "Return")
    assert driver.responses == [[5.0, 3.9]]


@pytest.mark.parametrize(
    ("undecided", "keys", "values"),
    [
        (None, ["Right"], [1]),
        (None, ["Down"], []),
        ("Pass", ["Down"], [None]),
        ("?", ["Left"], [0]),
    ],
)
def test_abx_plays_by_letter_and_answers_by_arrow(driver, undecided, keys, values):
    present_step(driver, "abx", 3, PlaybackOptions(listen_at_least=1), undecided=undecided)
    for pad, letter in enumerate("ABX"):
        driver.press_keys(*keys, "Return")
        driver.listen_to(letter)
        assert (driver.player.clip, driver.responses) == (driver.clips[pad], [])
    driver.press_keys("Return")
    assert driver.responses == values


@pytest.mark.parametrize(
    ("clip_count", "ends", "keys", "value"),
    [
        (1, None, ["Right", "Left"], [1]),
        (1, (0, 100), ["Left"], [0.48]),
        (2, None, ["1", "End", "Return", "2", "Up"], [0, 2]),
        (2, (1, 5), ["Right", "PageUp", "Return", "Right", "End"], [0.6, 0]),
    ],
)
def test_rate_requires_rating_for_every_stimulus(driver, clip_count, ends, keys, value):
    present_step(driver, "rate", clip_count, labels=["<b>a", "b", "c"], phrases=[], ends=ends)
    driver.press_keys("Return", *keys, "Return")
    assert driver.responses == [value]


def test_rate_wraps_long_category_labels(driver):
    labels = ["Neither agree nor disagree with this", "😀 & 完全不同意也不反对这一说法的内容"] * 4
    present_step(driver, "rate", 1, labels=labels, phrases=[], ends=None)
    for button, label in zip(driver.view.input.buttons, labels, strict=True):
        text = button.text().replace("&&", "&")
        assert "".join(text.split()) == "".join(label.split())
        assert max(map(button.fontMetrics().horizontalAdvance, text.splitlines())) < button.width()


@pytest.mark.parametrize(
    ("grades", "keys", "grade"),
    [
        ([-3, -2, -1, 0, 1, 2, 3], ["Left", "Left"], -2),
        ([-3, -2, -1, 0, 1, 2, 3], ["Right", "Down"], 0),
        ([-2, -1, 1, 2], ["Down", "Right", "Right", "Right"], 2),
    ],
)
def test_grade_arrow_keys_start_from_centre(driver, grades, keys, grade):
    present_step(driver, "grade", 2, grades=grades, labels=None)
    driver.press_keys("Return", *keys, "Return")
    assert driver.responses == [grades.index(grade)]


@pytest.mark.parametrize("kind", ["pick", "odd"])
def test_down_key_selects_last_played_stimulus(driver, kind):
    present_step(driver, kind, 4, PlaybackOptions(reference=True))
    driver.press_keys("Down", "Return", "2", "R", "Down", "Return")
    assert driver.responses == [1]


@pytest.mark.parametrize("fixed", [False, True])
def test_rank_starts_empty_and_responds_to_keys(driver, fixed):
    present_step(driver, "rank", 4, PlaybackOptions(fixed_order=fixed))
    driver.press_keys("Return", "3", "Down", "1", "Down", "4", "Right", "Return")
    assert (driver.view.get_response(), driver.responses) == ([2, 0, None, 3], [])
    driver.press_keys("2", "Left", "Right", "4", "Up")
    assert driver.view.get_response() == [2, 1, 0, None]


def test_rank_drag_shifts_pads_and_click_fills_slot(driver):
    present_step(driver, "rank", 3)
    board = driver.view.board

    def drag_pad(index, cell):
        pad = board.pads[index]
        QTest.mousePress(pad, BUTTON)
        QTest.mouseMove(pad, pad.mapFromParent(cell.center() + QPoint(9, 9)))
        QTest.mouseRelease(pad, BUTTON)

    drag_pad(0, board.get_cell_rect(0))
    drag_pad(2, board.get_cell_rect(0))
    assert (board.slots, driver.view.transport.playing_index) == ([2, 0, None], 2)
    drag_pad(0, board.get_cell_rect(1, in_tray=True))
    QTest.mouseClick(board, BUTTON, pos=board.get_cell_rect(2).center())
    drag_pad(1, board.get_cell_rect(1))
    driver.press_keys("Return")
    assert driver.responses == [[2, 1, 0]]
    assert [board.pads[pad].geometry() for pad in (2, 1, 0)] == list(
        map(board.get_cell_rect, range(3))
    )
