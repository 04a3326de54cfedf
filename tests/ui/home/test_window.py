from earmark.storage.directories import get_sessions_directory
from earmark.ui import dialogs
from earmark.ui.home.window import HomeWindow
from earmark.ui.widgets import Button


def test_chosen_sessions_directory_is_remembered(qtbot, tmp_path, monkeypatch, wait_until):
    shared_directory = tmp_path / "shared ø"
    monkeypatch.delenv("EARMARK_SESSIONS", raising=False)
    monkeypatch.setenv("EARMARK_SETTINGS", str(tmp_path / "settings"))
    monkeypatch.setattr(dialogs, "choose_directory", lambda *args: args[-1](shared_directory))
    home = HomeWindow(tmp_path / "sessions")
    qtbot.addWidget(home)
    home.show()
    wait_until(lambda: home.overview)
    next(button for button in home.findChildren(Button) if button.text() == "Change…").click()
    assert home.sessions_directory == get_sessions_directory() == shared_directory
