"""Plays a test tone or calibration noise outside a session."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer, Signal

from earmark.sound.player import Clip, Device, Player
from earmark.ui.jobs import Job

_POLL_MS = 40
_RAMP_STEP_DB = 1.0  # per poll


class SignalPlayer(QObject):
    """Opens the device off the GUI thread, and holds it only until playback ends or is stopped."""

    peaks_measured = Signal(object)  # the peak of each channel
    ended = Signal(str)  # an error message, or "" on success

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._open_job: Job | None = None
        self._player: Player | None = None
        self._clip: Clip | None = None  # the player drops a clip that is no longer referenced
        self._volume_db = 0.0
        self._poll_timer = QTimer(self, interval=_POLL_MS)
        self._poll_timer.timeout.connect(self._poll_player)

    @property
    def is_active(self) -> bool:
        return bool(self._open_job or self._player)

    def play_signal(
        self,
        device: Device,
        make_clip: Callable[[Player], Clip],
        *,
        rate: int,
        channels: int,
        loop: bool = False,
        ramp_start_db: float = 0.0,
    ) -> None:
        def open_player(_: object) -> tuple[Player, Clip]:
            player = Player(device, rate=rate, channels=channels)
            try:
                player.set_volume_db(ramp_start_db)
                return player, make_clip(player)
            except BaseException:
                player.close()
                raise

        def start_playback(prepared: tuple[Player, Clip]) -> None:
            player, clip = self._player, self._clip = prepared
            self._open_job, self._volume_db = None, ramp_start_db
            player.play(clip, tag=0, loop=(0.0, clip.seconds) if loop else None)
            self._poll_timer.start()

        self._open_job = Job(
            self,
            open_player,
            start_playback,
            self.stop_signal,
            on_discard=lambda prepared: prepared[0].close(),
        )

    def stop_signal(self, error_message: str = "") -> None:
        if self._open_job:
            self._open_job.cancel()
        if self._player:
            self._player.close()
        self._open_job = self._player = self._clip = None
        self._poll_timer.stop()
        self.ended.emit(error_message)

    def _poll_player(self) -> None:
        assert self._player
        status = self._player.status()
        self.peaks_measured.emit(status.peaks)
        if status.fault or status.tag is None:
            self.stop_signal(status.fault or "")
        elif self._volume_db < 0:
            self._volume_db += _RAMP_STEP_DB
            self._player.set_volume_db(self._volume_db)
