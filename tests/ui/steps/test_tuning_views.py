from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from earmark.session.trial import PlaybackOptions

LEFT_BUTTON = Qt.MouseButton.LeftButton


def present_board(driver, placed):
    playback = PlaybackOptions(listen_at_least=1, keep_position=True)
    driver.present_page("board", len(placed) + 1, options={"placed": placed}, playback=playback)
    QTest.qWait(1)
    return driver.view.board


def test_board_responds_to_keys_and_requires_only_new_ball(driver):
    present_board(driver, [0.8, 0.2])
    driver.press_keys("Right", "Right", "Return")
    assert driver.responses == []
    driver.advance_time(1)
    driver.press_keys("Up")
    assert driver.view.transport.playing_index == 0
    driver.press_keys("Left", "2", "Right", "Return")
    assert driver.responses == [[0.78, 0.22, 0.54]]


def test_board_plays_on_click_and_rates_on_drag(driver):
    board = present_board(driver, [0.25])
    old, new = (centre.toPoint() for centre in board.compute_layout()[0])
    QTest.mousePress(board, LEFT_BUTTON, pos=old)
    QTest.mouseMove(board, old + QPoint(2, 1))
    QTest.mouseRelease(board, LEFT_BUTTON, pos=old)
    assert (driver.view.transport.playing_index, board.ratings) == (0, [0.25, None])
    QTest.mousePress(board, LEFT_BUTTON, pos=new)
    QTest.mouseMove(board, QPoint(board.width() + 50, 200))
    QTest.mouseRelease(board, LEFT_BUTTON, pos=new)
    assert (driver.view.transport.playing_index, board.ratings) == (1, [0.25, 1.0])


def test_board_keeps_balls_with_equal_ratings_clickable(driver):
    board = present_board(driver, [1.0] * 49)
    centres, _ = board.compute_layout()
    for ball, centre in enumerate(centres):
        assert board.rect().contains(centre.toPoint())
        QTest.mouseClick(board, LEFT_BUTTON, pos=centre.toPoint())
        assert board.selected == ball


def test_tune_requires_touched_slider(driver):
    driver.present_page("tune", 1)
    driver.press_keys("Return")
    driver.press_keys("Left", "Return")
    assert driver.responses == [0.48]


def test_threshold_digit_selects_interval_in_fixed_order(driver):
    driver.present_page("threshold", 3, playback=PlaybackOptions(fixed_order=True))
    driver.press_keys("3")
    assert driver.view.get_response() == 2
