"""The child process that owns the stream. It reads commands on stdin and reports on stdout.

It ends with `os._exit`, on an error or when stdin closes: PortAudio's shutdown can block forever
on an unresponsive device.
"""

import gc
import json
import os
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import numpy as np

from earmark.errors import EarmarkError
from earmark.sound.player.background import BACKGROUND_FADE_SECONDS
from earmark.sound.player.devices import Device
from earmark.sound.player.dither import quantize_to_16_bit
from earmark.sound.player.mixer import Block, Cue, Mixer
from earmark.sound.player.processes import Message, reserve_stdout, send_to_parent
from earmark.sound.player.stream import BLOCK_SECONDS, OutputStream
lazy from earmark.sound.player.portaudio_stream import PortAudioStream
lazy from earmark.sound.player.sink_stream import SinkStream

REPORT_INTERVAL_SECONDS = 0.01
# Counted in reports, not seconds, so that an overloaded or suspended machine is not an error.
MAX_STALLED_REPORTS = 100
METER_BLOCK_COUNT = 8


class Engine:
    def __init__(self, stream: OutputStream, label: str, channel_count: int) -> None:
        self._stream, self._label = stream, label
        # Surround clips are routed by loudspeaker position, which can be any of the first eight.
        if channel_count > 2 and stream.speakers:
            channel_count = max(channel_count, min(stream.channel_count, 8))
        self._channel_count = channel_count
        self._mixer = Mixer(stream.rate)
        self._dither_rng = np.random.default_rng(0) if stream.is_16_bit else None
        self._clips: dict[int, Block] = {}
        self._commands: deque[Message] = deque()
        self._peaks = np.zeros((METER_BLOCK_COUNT, channel_count), np.float32)
        self._block_count = self._dropout_count = self._sequence_number = 0
        self._state: Message = {}
        self._last_block_time = self._last_underflow_time = time.monotonic()
        self._is_closing = False

    def run_until_closed(self) -> None:
        """Play and report until stdin closes. Raise EarmarkError if the device fails."""
        stream = self._stream
        speakers = stream.speakers[: self._channel_count]
        send_to_parent(
            {"format": {"rate": stream.rate, "channels": self._channel_count, "speakers": speakers}}
        )
        stream.start_playback(self.render_block)
        threading.Thread(target=self._read_commands, daemon=True).start()
        previous_count = stalled_reports = 0
        while not self._is_closing:
            time.sleep(REPORT_INTERVAL_SECONDS)
            stalled_reports = stalled_reports + 1 if self._block_count == previous_count else 0
            previous_count = self._block_count
            # A wireless device may take seconds to start.
            is_stalled = stalled_reports > MAX_STALLED_REPORTS * (1 if self._is_running() else 5)
            if is_stalled or not stream.is_connected():
                cause = "has stopped responding" if is_stalled else "was disconnected"
                raise EarmarkError(f"{self._label} {cause}. Plug it in again, then resume.")
            if self._is_running():
                send_to_parent({**self._state, "peaks": self._peaks.max(axis=0).tolist()})

    def drain_stream(self) -> None:
        """Stop, and wait until the device has played the fade-out."""
        fade_seconds = 0.02 + BACKGROUND_FADE_SECONDS * self._mixer.background.is_playing
        command = {"sequence_number": self._sequence_number, "samples": None}
        self._commands.extend({**command, "action": action} for action in ("stop", "background"))
        deadline = time.monotonic() + 1 + self._stream.latency
        final_count = self._block_count + (2 * self._stream.latency + fade_seconds) / BLOCK_SECONDS
        while self._block_count < final_count and time.monotonic() < deadline:
            time.sleep(REPORT_INTERVAL_SECONDS)

    def render_block(self, block: Block, has_underflow: bool) -> None:
        """The audio callback. It never blocks, and no other thread uses the mixer."""
        block[:, self._channel_count :] = 0
        block = block[:, : self._channel_count]
        was_playing = self._mixer.tag is not None or self._mixer.background.is_playing
        while self._commands:
            self._apply_command(self._commands.popleft())
        # An underflow during silence is inaudible.
        self._dropout_count += self._detect_dropout(has_underflow) and was_playing
        self._mixer.render_block(block)
        self._peaks[self._block_count % METER_BLOCK_COUNT] = np.abs(block).max(axis=0)
        if self._dither_rng:
            quantize_to_16_bit(block, self._dither_rng)
        self._state = {
            "sequence_number": self._sequence_number,
            "tag": self._mixer.tag,
            "position": self._mixer.position,
            "played": list(self._mixer.played_frame_counts.items()),
            "dropouts": self._dropout_count,
        }
        self._block_count += 1

    def _is_running(self) -> bool:
        """Return whether the device has consumed more than the blocks that prefill its buffer."""
        return self._block_count * BLOCK_SECONDS > self._stream.latency + 2 * BLOCK_SECONDS

    def _detect_dropout(self, has_underflow: bool) -> bool:
        """Return whether a new dropout preceded this block.

        PortAudio flags every block that refills the buffer, or none if the stall was inside a
        callback, so the interval between blocks is checked too. Where underflows are never
        flagged (WASAPI), any interval longer than the buffer counts.
        """
        now, latency = time.monotonic(), self._stream.latency
        interval, self._last_block_time = now - self._last_block_time, now
        if not has_underflow and interval < latency * (2 if self._stream.flags_underflows else 1):
            return False
        since_underflow, self._last_underflow_time = now - self._last_underflow_time, now
        return since_underflow > latency

    def _apply_command(self, command: Message) -> None:
        self._sequence_number = command["sequence_number"]
        match command["action"]:
            case "play":
                self._mixer.play_cue(command["cue"])
            case "stop":
                self._mixer.stop_playback()
            case "background":
                self._mixer.background.set_samples(command["samples"])
            case "loop":
                self._mixer.set_loop(command["loop"])
            case "volume":
                self._mixer.set_volume(command["gain"])
            case "reset":
                self._mixer.played_frame_counts.clear()
                self._dropout_count = 0

    def _read_commands(self) -> None:
        try:
            for line in sys.stdin.buffer:
                command = json.loads(line)
                match command["action"]:
                    case "load":
                        arguments = (command["clip_id"], Path(command["path"]))
                        threading.Thread(
                            target=self._load_clip, args=arguments, daemon=True
                        ).start()
                    case "unload":
                        self._clips.pop(command["clip_id"], None)
                    case "play":
                        cue = Cue(
                            self._clips[command["clip_id"]],
                            tag=command["tag"],
                            start=command["start"],
                            keep_position=command["keep_position"],
                            loop=command["loop"],
                        )
                        self._commands.append({**command, "cue": cue})
                    case "background":
                        samples = self._clips.get(command["clip_id"])
                        self._commands.append({**command, "samples": samples})
                    case _:
                        self._commands.append(command)
        finally:
            self._is_closing = True

    def _load_clip(self, clip_id: int, path: Path) -> None:
        """Read a clip into memory, so that the audio callback never waits for a disk."""
        try:
            self._clips[clip_id] = np.fromfile(path, np.float32).reshape(-1, self._channel_count)
        except (OSError, MemoryError) as error:
            _exit_process(
                f"The player could not load a sound ({error!r}). Close other programs, and resume."
            )
        with suppress(OSError):  # the parent has exited
            send_to_parent({"loaded": clip_id})


def _exit_process(error_message: str | None = None) -> NoReturn:
    with suppress(OSError):
        if error_message:
            send_to_parent({"error": error_message})
    os._exit(0)


def _run_engine(request: Message) -> NoReturn:
    reserve_stdout()
    if sys.platform != "win32":
        with suppress(PermissionError):
            os.nice(-15)
    sys.setswitchinterval(0.0005)
    device = Device.parse_fields(request["device"])
    stream_type = SinkStream if device.sink_id else PortAudioStream
    try:
        stream = stream_type(device, request["rate"], request["channels"], request["latency"])
        engine = Engine(stream, device.label, request["channels"])
        gc.freeze()  # a collection that skips the imported modules is too short to cause a dropout
        with suppress(OSError):  # the parent has exited
            engine.run_until_closed()
        engine.drain_stream()
    except EarmarkError as error:
        _exit_process(str(error))
    _exit_process()


if __name__ == "__main__":
    _run_engine(json.loads(sys.argv[1]))
