import time

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from earmark.session.trial import PlaybackOptions


def present_comparison(driver, clips=2, seconds=5.0, **playback):
    options = {"answer": "choice"}
    driver.present_page(
        "compare", clips, seconds=seconds, options=options, playback=PlaybackOptions(**playback)
    )
    return driver.booth.page_widget.transport


@pytest.mark.parametrize(("keep_position", "position"), [(False, 0.0), (True, 2.0)])
def test_switch_honours_keep_position_and_logs_events(driver, keep_position, position):
    present_comparison(driver, keep_position=keep_position)
    driver.listen_to("1", 2.0)
    driver.listen_to("2", 1.0)
    driver.press_keys("Space")
    assert driver.logged_events == [
        ("shown", {}),
        ("play", {"pad": 0, "position": 0.0}),
        ("switch", {"pad": 1, "position": position}),
        ("stop", {"pad": 1, "position": position + 1}),
    ]


@pytest.mark.parametrize("key", ["0", "R"])
def test_open_reference_has_dedicated_keys_and_no_minimum_listening_time(driver, key):
    transport = present_comparison(driver, 3, reference=True, listen_at_least=1)
    driver.press_keys("3")
    assert driver.player.clip is None
    driver.press_keys(key)
    assert driver.player.clip is driver.clips[2]
    assert transport.get_unheard_pads() == [0, 1]


def test_replay_limit_never_blocks_unheard_pad(driver):
    transport = present_comparison(driver, replays=1, listen_at_least=1)
    for seconds in (0.3, 0.3, 0.3, 1.0):
        driver.listen_to("1", 1.0)
        driver.listen_to("2", seconds)
        driver.press_keys("Space")
    assert transport.play_counts == [2, 4]
    assert not transport.can_play(1)


def test_pad_double_click_counts_as_one_play(driver):
    transport = present_comparison(driver, replays=1)
    driver.press_keys("1", "1")
    assert transport.play_counts == [1, 0]


def test_dragged_region_loops_every_pad_with_minimum_duration(driver):
    present_comparison(driver, loop=True, waveform=True, keep_position=True)
    QApplication.processEvents()
    driver.press_keys("1")
    assert driver.player.loop == (0.0, 5.0)
    waveform, left = driver.booth.page_widget.waveform, Qt.MouseButton.LeftButton
    start, end = (QPoint(round(proportion * waveform.width()), 5) for proportion in (0.44, 0.4))
    QTest.mousePress(waveform, left, pos=start)
    QTest.mouseMove(waveform, end)
    QTest.mouseRelease(waveform, left, pos=end)
    driver.press_keys("2")
    assert driver.player.loop == pytest.approx((2.0, 2.5), abs=0.01)
    QTest.mouseClick(waveform, left)
    assert driver.player.loop == (0.0, 5.0)


def test_keys_set_and_clear_loop_region(driver):
    present_comparison(driver, waveform=True)
    driver.listen_to("1", 1.0)
    driver.press_keys("I")
    driver.advance_time(2.0)
    driver.press_keys("O")
    assert driver.player.loop == (1.0, 3.0)
    driver.press_keys("L")
    assert driver.player.loop is None


def test_fixed_order_autoplays_with_gap_and_enforces_replay_limit(driver, qtbot):
    transport = present_comparison(driver, seconds=0.05, fixed_order=True, gap=0.2, replays=1)
    starts = []
    transport.started.connect(lambda pad: starts.append((pad, time.monotonic())))

    def wait_for_sequence_end():
        qtbot.waitUntil(lambda: driver.advance_time(1) or transport._queue is None, timeout=20_000)

    driver.press_keys("2", "Left", "Return")
    assert (driver.player.clip, driver.answers) == (None, [])
    wait_for_sequence_end()
    for _ in range(2):
        driver.press_keys("R")
        wait_for_sequence_end()
    assert [pad for pad, _ in starts] == [0, 1, 0, 1]
    assert starts[1][1] - starts[0][1] >= 0.24
    driver.press_keys("Return")
    assert driver.responses == [0]


def test_interrupted_fixed_order_does_not_count_as_heard(driver, qtbot):
    transport = present_comparison(driver, fixed_order=True, replays=0)
    qtbot.waitUntil(lambda: transport.playing_index == 0)
    driver.press_keys("Space", "Left", "Return")
    assert driver.answers == []
    assert transport.can_play_in_order()


def test_switch_near_clip_end_restarts_playback(driver):
    transport = present_comparison(driver, seconds=1.5, keep_position=True, listen_at_least=1)
    driver.listen_to("1", 1.3)
    driver.listen_to("2", 2.0)
    assert transport.heard_seconds == pytest.approx([1.3, 1.5])
    assert transport.get_unheard_pads() == []


def test_repeated_audio_counts_once(driver):
    transport = present_comparison(driver, listen_at_least=1)
    for _ in range(6):
        driver.listen_to("1", 0.2)
        driver.press_keys("Space")
    assert transport.heard_seconds[0] == pytest.approx(1.2)
    assert transport.get_heard_fraction(0) == pytest.approx(0.2, abs=0.01)


def test_loop_counts_once_and_disjoint_regions_accumulate(driver):
    transport = present_comparison(driver, waveform=True, listen_at_least=1)
    transport.set_region((1.0, 1.6))
    driver.listen_to("1", 5.0)
    assert transport.get_heard_fraction(0) == pytest.approx(0.6, abs=0.01)
    transport.set_region((3.0, 3.5))
    driver.advance_time(0.3)
    assert transport.get_heard_fraction(0) == pytest.approx(0.9, abs=0.01)


def test_distinct_audio_accumulates_across_pause(driver):
    transport = present_comparison(driver, listen_at_least=1)
    for seconds in (0.6, 0.7):
        driver.listen_to("1", seconds)
        transport.detach_player()
        transport.attach_player(driver.player, driver.clips)
    assert transport.get_heard_fraction(0) == pytest.approx(0.7, abs=0.01)
