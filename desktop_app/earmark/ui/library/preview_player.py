"""Playback of one track preview at a time, outside any session."""

import threading
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from earmark.errors import EarmarkError
from earmark.library.index import Library
from earmark.library.preview import load_preview
from earmark.session.calibration_store import limit_gain_to_ceiling
from earmark.sound.files import AUDIO_SUFFIXES
from earmark.sound.player import Clip, Player, find_device, get_open_players
from earmark.ui import settings
from earmark.ui.jobs import Job

AUDIO_FILTER = f"Audio ({' '.join(f'*{suffix}' for suffix in sorted(AUDIO_SUFFIXES))})"
"""Name filter for dialogs that select audio files."""

_DEVICE_IN_USE_MESSAGE = (
    "Another window is using the sound output, and a subject could hear this. Close it first."
)


class PreviewPlayer(QObject):
    """`current_path` is the file that is playing or loading, or None.

    The device is open only during playback, and is released as soon as another player opens, since
    a session may need it.
    """

    changed = Signal()
    finished = Signal()  # playback reached the end of the clip
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.current_path: Path | None = None
        self.current_name = ""
        self._player: Player | None = None
        self._clip: Clip | None = None
        self._load_job: Job | None = None
        self._open_lock = threading.Lock()
        self._poll_timer = QTimer(self, interval=50)
        self._poll_timer.timeout.connect(self._poll_status)

    def toggle_track(self, library: Library, track: int) -> None:
        self.toggle_file(library.get_path(track), library.tracks[track].name)

    def toggle_file(self, path: Path, name: str) -> None:
        if path == self.current_path:
            self.stop_playback()
            return
        self._stop_clip()
        self.current_path, self.current_name = path, name
        label = settings.get_audition_device()
        self._load_job = Job(
            self, lambda _: self._load_clip(path, label), self._play_clip, self._report_error
        )
        self.changed.emit()

    def stop_playback(self) -> None:
        self._stop_clip()
        self._release_device()
        self.changed.emit()

    def _stop_clip(self) -> None:
        self.current_path = None
        self._poll_timer.stop()
        if self._load_job:
            self._load_job.cancel()
        if player := self._player:
            player.stop()

    def _release_device(self) -> None:
        player, self._player = self._player, None
        if player:
            player.close()

    def _load_clip(self, path: Path, label: str) -> tuple[Player, Clip]:
        with self._open_lock:
            if get_open_players() - {self._player}:
                raise EarmarkError(_DEVICE_IN_USE_MESSAGE)
            if (player := self._player) is None:
                device = find_device(label)
                player = Player(device, rate=device.default_rate, channels=min(device.channels, 2))
                self._player = player
            if not self.current_path:  # `stop_playback` was called while the device was opening
                self._release_device()
        audio, gain_db = load_preview(path, player.rate, player.channels)
        return player, player.clip(audio, limit_gain_to_ceiling(player.device, audio, gain_db))

    def _play_clip(self, loaded: tuple[Player, Clip]) -> None:
        player, self._clip = loaded
        player.play(self._clip, tag=1)
        self._poll_timer.start()

    def _poll_status(self) -> None:
        player = self._player
        if player is None or get_open_players() - {player}:
            self.stop_playback()
        elif message := player.status().fault:
            self._report_error(message)
        elif player.status().tag is None:
            self._stop_clip()
            self.finished.emit()
            if not self.current_path:  # no slot started another track
                self.stop_playback()

    def _report_error(self, message: str) -> None:
        self.stop_playback()
        self.failed.emit(message)
