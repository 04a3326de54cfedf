"""The playback interface of the application."""

import itertools
import math
import time
import weakref
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from types import MappingProxyType
from typing import Self

from earmark.errors import EarmarkError
from earmark.sound.decibels import convert_from_db
from earmark.sound.player.clip import Clip, validate_samples
from earmark.sound.player.connection import EngineConnection
from earmark.sound.player.devices import Device
from earmark.sound.player.processes import START_TIMEOUT_SECONDS, Message

# The child processes import this package, and start faster without numpy and the decoders.
lazy from earmark.sound.envelope import compute_peak_envelope
lazy from earmark.sound.files import Audio, Samples, resample_audio
lazy from earmark.sound.routing import Routing, route_channels, route_to_speakers

LATENCY_SECONDS = 0.032
MIN_LOOP_SECONDS = 0.02
_REPORT_TIMEOUT_SECONDS = 10.0
_UPLOAD_BLOCK_SIZE = 2**17  # frames; a long clip is never copied whole

type Loop = tuple[float, float] | None

_open_players: set[Player] = set()


def get_open_players() -> set[Player]:
    """Return this process's players that hold a device, or are opening one."""
    return _open_players.copy()


@dataclass(frozen=True, kw_only=True)
class Status:
    tag: int | None = None  # of the clip that is playing
    position: float = 0.0  # seconds into the clip
    played: Mapping[int, float] = field(default_factory=dict)  # seconds sent to the device, by tag
    dropouts: int = 0
    peaks: tuple[float, ...] = ()  # of each output over the last 40 ms, with full scale at 1
    fault: str | None = None  # the error message, once playback has failed


class Player:
    """One long-lived stream on one device, run by a child process.

    The constructor and `clip` block, so call them off the GUI thread. No other method blocks, and
    all are thread-safe. After an error, commands have no effect: open a new player.

    `rate` is the requested sample rate in Hz; the attribute holds the one in use. `channels` is
    the number of outputs needed, `ceiling_dbfs` the highest peak allowed in a clip, and `latency`
    the buffer's length in seconds.
    """

    def __init__(
        self,
        device: Device,
        *,
        rate: int,
        channels: int,
        ceiling_dbfs: float = 0.0,
        latency: float = LATENCY_SECONDS,
    ) -> None:
        self.device, self.rate, self.channels = device, rate, channels
        self.ceiling_dbfs = ceiling_dbfs
        self._output_count = channels  # larger where a surround layout needs further outputs
        self._speakers: list[str] = []
        self._clip_ids: weakref.WeakKeyDictionary[Clip, int] = weakref.WeakKeyDictionary()
        self._id_counter = itertools.count(1)
        self._status = Status(peaks=(0.0,) * channels)
        self._transport_sequence_number = self._reset_sequence_number = 0
        self._last_report_time: float | None = None
        request = {"device": asdict(device), "rate": rate, "channels": channels, "latency": latency}
        engine = self._engine = EngineConnection(request, self._handle_report)
        self.pid = engine.pid
        _open_players.add(self)
        engine.start_reader()
        with engine.condition:
            engine.condition.wait_for(
                lambda: self._last_report_time or not engine.is_open, START_TIMEOUT_SECONDS
            )
            if not self._last_report_time:
                self._close_engine(f"{device.label} does not respond. Plug it in again.")
                raise EarmarkError(self._status.fault)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def clip(self, audio: Audio, gain_db: float = 0.0, routing: Routing = None) -> Clip:
        """Resample, validate, scale and route `audio`, and load it into the engine."""
        samples = resample_audio(audio, self.rate).samples.astype("float32", copy=False)
        validate_samples(samples, gain_db, min(self.ceiling_dbfs, 0.0))
        gain = convert_from_db(gain_db)
        clip = Clip(
            frames=len(samples),
            rate=self.rate,
            channels=self._output_count,
            envelope=tuple(gain * peak for peak in compute_peak_envelope(samples)),
        )
        clip_id = self._clip_ids[clip] = next(self._id_counter)
        weakref.finalize(clip, self._engine.unused_clip_ids.append, clip_id)
        blocks = (
            self._route_samples(samples[start : start + _UPLOAD_BLOCK_SIZE] * gain, routing)
            for start in range(0, len(samples), _UPLOAD_BLOCK_SIZE)
        )
        self._engine.upload_clip(clip_id, blocks)
        return clip

    def play(
        self,
        clip: Clip,
        *,
        tag: int,
        keep_position: bool = False,
        start: float = 0.0,
        loop: Loop = None,
    ) -> None:
        """Fade out the current clip, then play `clip`, which `Status` identifies by `tag`.

        Playback begins at `start` seconds or, with `keep_position`, at the frame that the current
        clip has reached. A position outside `loop` (start, end in seconds) or the clip wraps to
        their start. With `keep_position` and the current `tag`, a clip of equal length is
        cross-faded.
        """
        if clip not in self._clip_ids:
            raise ValueError("clip can be played only by the player that made it")
        with self._engine.condition:
            if self._engine.send_command(
                "play",
                clip_id=self._clip_ids[clip],
                tag=tag,
                start=round(start * self.rate),
                keep_position=keep_position,
                loop=self._convert_loop_to_frames(loop),
            ):
                is_continuing = keep_position and self._status.tag is not None
                position = self._status.position if is_continuing else start
                self._status = replace(self._status, tag=tag, position=position)
                self._transport_sequence_number = self._engine.sequence_number

    def stop(self) -> None:
        with self._engine.condition:
            self._engine.send_command("stop")
            self._status = replace(self._status, tag=None)
            self._transport_sequence_number = self._engine.sequence_number

    def set_background(self, clip: Clip | None) -> None:
        """Loop `clip` beneath all other playback, or fade it out for None.

        It continues if it is already playing. The caller keeps the sum below the ceiling.
        """
        self._engine.send_command("background", clip_id=clip and self._clip_ids[clip])

    def set_loop(self, loop: Loop) -> None:
        """Change the loop of the current clip. Each `play` sets its own."""
        self._engine.send_command("loop", loop=self._convert_loop_to_frames(loop))

    def set_volume_db(self, db: float) -> None:
        """Ramp the master gain to `db` over 50 ms. Values above 0 dB are limited to 0."""
        if math.isnan(db):
            raise ValueError("db must be a number, got NaN")
        self._engine.send_command("volume", gain=convert_from_db(min(db, 0.0)))

    def reset_counts(self) -> None:
        """Reset `Status.played` and `Status.dropouts`."""
        with self._engine.condition:
            self._engine.send_command("reset")
            self._status = replace(self._status, played={}, dropouts=0)
            self._reset_sequence_number = self._engine.sequence_number

    def status(self) -> Status:
        """Return the latest status, which already reflects any play, stop or reset just sent."""
        report_age = time.monotonic() - (self._last_report_time or 0)
        if self._engine.is_open and report_age > _REPORT_TIMEOUT_SECONDS:
            with self._engine.condition:  # after a system suspend, a report is imminent
                if not self._engine.condition.wait(0.04):
                    self._close_engine("The player has stopped responding. Resume to restart it.")
        return self._status

    def close(self) -> None:
        """Fade out and release the device, in the background."""
        self._close_engine(None)

    def _route_samples(self, samples: Samples, routing: Routing) -> Samples:
        if not routing and 2 < samples.shape[1] <= self.channels:
            return route_to_speakers(samples, self._output_count, self._speakers)
        return route_channels(samples, self._output_count, routing or range(1, self.channels + 1))

    def _close_engine(self, error_message: str | None) -> None:
        with self._engine.condition:
            if self._engine.is_open:
                _open_players.discard(self)
                peaks = (0.0,) * self._output_count
                self._status = replace(self._status, tag=None, peaks=peaks, fault=error_message)
                self._engine.close(kill=error_message is not None)

    def _convert_loop_to_frames(self, loop: Loop) -> tuple[int, int] | None:
        if loop is None:
            return None
        start = max(loop[0], 0.0)
        end = min(max(loop[1], start + MIN_LOOP_SECONDS), 1e9)
        return round(start * self.rate), round(end * self.rate)

    def _handle_report(self, report: Message) -> None:
        if "error" in report:
            self._close_engine(report["error"])
        elif stream_format := report.get("format"):
            self.rate, self._speakers = stream_format["rate"], stream_format["speakers"]
            self._output_count = stream_format["channels"]
        else:
            self._update_status(report)

    def _update_status(self, report: Message) -> None:
        self._last_report_time = time.monotonic()
        status = replace(self._status, peaks=tuple(report["peaks"]))
        # A report that predates a command must not revert what `status` has already returned.
        if report["sequence_number"] >= self._transport_sequence_number:
            status = replace(status, tag=report["tag"], position=report["position"] / self.rate)
        if report["sequence_number"] >= self._reset_sequence_number:
            played = {tag: frame_count / self.rate for tag, frame_count in report["played"]}
            status = replace(status, played=MappingProxyType(played), dropouts=report["dropouts"])
        self._status = status
