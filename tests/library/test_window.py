import numpy as np
import pytest
from PySide6.QtCore import Qt

from earmark.sound.player import Player, find_device, get_open_players
from earmark.ui import settings
from earmark.ui.library.track_button import TrackButton
from earmark.ui.library.track_list import NO, TRACK, YES
from earmark.ui.library.window import LibraryWindow
from tests.virtual_card import VirtualCard

TIMEOUT_MS = 60_000


@pytest.fixture
def open_window(qtbot, music_directory, tmp_path):
    windows = []

    def create_window():
        windows.append(window := LibraryWindow(tmp_path))
        window.show()
        window.open_directory(music_directory)
        wait_for_ranking(qtbot, window)
        return window

    yield create_window
    for window in windows:
        window.close()


def wait_for_ranking(qtbot, window):
    qtbot.waitUntil(
        lambda: bool(window.search_page and window.search_page.is_up_to_date), timeout=TIMEOUT_MS
    )


def click_cell(qtbot, window, row, column):
    view = window.search_page.track_list
    position = view.visualRect(view.model().index(row, column)).center()
    qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=position)
    wait_for_ranking(qtbot, window)


def test_marks_rank_list_and_are_autosaved(qtbot, open_window, library, get_families, tmp_path):
    window = open_window()
    page = window.search_page
    qtbot.keyClicks(page.filter_edit, "HISS 3")
    click_cell(qtbot, window, 0, YES)
    page.filter_edit.clear()
    assert get_families(library, page.track_list.track_model.visible_tracks[:8]) == ["hiss"] * 8
    suggested = page.suggestion_panel.tracks
    for track, family in zip(suggested, get_families(library, suggested), strict=True):
        page.suggestion_panel.buttons[track, "yes" if family == "hiss" else "no"].click()
    wait_for_ranking(qtbot, window)
    assert (len(page.search.marks), len(set(page.suggestion_panel.tracks) - set(suggested))) == (
        7,
        6,
    )
    click_cell(qtbot, window, 0, NO)
    window.write_playlist(tmp_path / "best.m3u")
    no_count = list(page.search.marks.values()).count("no")
    assert (tmp_path / "best.m3u").read_text().count("#EXTINF") == 24 - no_count
    assert open_window().search_page.search.marks == page.search.marks


def test_preview_plays_on_click_marks_skip_and_reports_device_loss(qtbot, open_window, library):
    with VirtualCard() as card:
        window = open_window()
        click_cell(qtbot, window, 8, TRACK)
        qtbot.waitUntil(
            lambda: np.abs(card.read_recording()).max(initial=0) > 0.02, timeout=TIMEOUT_MS
        )
        window.search_page.skip_button.click()
        wait_for_ranking(qtbot, window)
        assert window.search_page.search.marks == {8: "skipped"}
        assert window.preview_player.current_path not in (None, library.get_path(8))
        with qtbot.waitSignal(window.preview_player.failed, timeout=TIMEOUT_MS):
            card.kill()
        assert (window.preview_player.current_path, get_open_players()) == (None, set())


def test_preview_uses_selected_device_and_is_blocked_during_session(qtbot, open_window):
    settings.save_device("Booth headphones (ALSA)")
    with VirtualCard() as card:
        window = open_window()
        with qtbot.waitSignal(window.preview_player.failed, timeout=TIMEOUT_MS):
            click_cell(qtbot, window, 8, TRACK)
        assert "Booth headphones" in window.notice.text()
        assert not card.read_recording().any()

        window.output_button.click()
        qtbot.waitUntil(lambda: bool(window.output_button.choices.actions()), timeout=TIMEOUT_MS)
        window.output_button.choices.close()
        next(
            action for action in window.output_button.choices.actions() if "booth" in action.text()
        ).trigger()
        click_cell(qtbot, window, 8, TRACK)
        qtbot.waitUntil(lambda: bool(card.read_recording().any()), timeout=TIMEOUT_MS)
        assert [player.device.name for player in get_open_players()] == ["booth"]
        assert settings.get_saved_device() == "Booth headphones (ALSA)"

        with Player(find_device("booth"), rate=48_000, channels=2) as session:
            qtbot.waitUntil(lambda: get_open_players() == {session}, timeout=1000)
            with qtbot.waitSignal(window.preview_player.failed, timeout=TIMEOUT_MS):
                click_cell(qtbot, window, 8, TRACK)
        assert "a subject could hear" in window.notice.text()


def test_topics_page_shows_tracks_and_suggests_tags(qtbot, open_window):
    topics = open_window().topics_page
    topics.count_spin.setValue(3)
    topics.find_topics(None)
    qtbot.waitUntil(lambda: topics.result is not None, timeout=TIMEOUT_MS)
    assert len(topics.findChildren(TrackButton)) == 15
    rows = topics.suggestions.model()
    assert (rows.rowCount(), rows.item(0, 0).text()) == (9, "bells5")
    assert rows.item(0, 1).text().splitlines()[0].endswith("% bells")


def test_study_dialog_writes_study(qtbot, open_window, tmp_path):
    dialog = open_window().open_study_dialog()
    dialog.count_spin.setValue(4)
    dialog.directory_edit.setText(str(tmp_path / "study"))
    with qtbot.waitSignal(dialog.accepted, timeout=TIMEOUT_MS):
        dialog.create_study()
    assert len(list(tmp_path.glob("study/audio/*.flac"))) == 4
