"""The application's end of the pipes to one engine process."""

import json
import subprocess
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError
from earmark.sound.player.processes import Message, encode_message, start_child
lazy from earmark.sound.files import Samples

_EXIT_TIMEOUT_SECONDS = 2.0


class EngineConnection:
    """Sends commands and samples. `handle_report` is called with `condition` held."""

    def __init__(self, request: Message, handle_report: Callable[[Message], None]) -> None:
        self.condition = threading.Condition()  # guards the pipe, and is notified of each report
        self.sequence_number = 0  # of the last command sent
        self.is_open = True
        # Appended to by finalizers, which can run anywhere, even inside `send_command`.
        self.unused_clip_ids: deque[int] = deque()
        self._loaded_clip_ids: set[int] = set()
        self._label, self._handle_report = request["device"]["label"], handle_report
        self._process = start_child("engine", request)
        self.pid = self._process.pid

    def start_reader(self) -> None:
        threading.Thread(target=self._read_reports, name="player reports", daemon=True).start()

    def send_command(self, action: str, **arguments: Any) -> bool:
        """Send a command without waiting for it. Return False if the connection is closed."""
        assert self._process.stdin
        with self.condition:
            if not self.is_open:
                return False
            self.sequence_number += 1
            messages = [{"action": action, "sequence_number": self.sequence_number, **arguments}]
            while action == "load" and self.unused_clip_ids:
                messages.insert(0, {"action": "unload", "clip_id": self.unused_clip_ids.popleft()})
            with suppress(OSError):  # `_read_reports` reports why the engine has exited
                self._process.stdin.write(b"".join(map(encode_message, messages)))
                self._process.stdin.flush()
            return True

    def upload_clip(self, clip_id: int, blocks: Iterable[Samples]) -> None:
        """Transfer `blocks` by a temporary file: in the pipe, commands would queue behind them."""
        try:
            with tempfile.TemporaryDirectory(
                prefix="earmark-", ignore_cleanup_errors=True
            ) as directory:
                path = Path(directory, "clip")
                with path.open("wb") as stream:
                    stream.writelines(block.ravel().data for block in blocks)
                with self.condition:
                    self.send_command("load", clip_id=clip_id, path=str(path))
                    self.condition.wait_for(
                        lambda: clip_id in self._loaded_clip_ids or not self.is_open
                    )
                    self._loaded_clip_ids.discard(clip_id)
        except OSError as error:
            raise EarmarkError(
                f"A sound cannot be written to the temporary directory ({error.strerror}). "
                "Free some disk space."
            ) from error

    def close(self, *, kill: bool) -> None:
        """End the engine: at once with `kill`, or else after its fade-out, in the background."""
        assert self._process.stdin
        with self.condition:
            self.is_open = False
            if kill:
                self._process.kill()
            else:
                timer = threading.Timer(_EXIT_TIMEOUT_SECONDS, self._process.kill)
                timer.daemon = True
                timer.start()
            with suppress(OSError):
                self._process.stdin.close()
            self.condition.notify_all()

    def _read_reports(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                with suppress(ValueError):  # a kill may truncate the last line
                    self._dispatch_report(json.loads(line))
        self._dispatch_report(
            {"error": f"The player for {self._label} has crashed. Resume to start it again."}
        )
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)

    def _dispatch_report(self, report: Message) -> None:
        with self.condition:
            if "loaded" in report:
                self._loaded_clip_ids.add(report["loaded"])
            elif self.is_open:
                self._handle_report(report)
            self.condition.notify_all()
