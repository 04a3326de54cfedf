"""A private X server with simulated input, and `earmark run` as a subprocess on it."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.virtual_card import wait_until

TIMEOUT_SECONDS = 60.0


class Screen:
    """Xvfb with no window manager. Inside `with`, this process and its children use it."""

    def __init__(self, width=1280, height=720):
        self._size = f"{width}x{height}x24"

    def __enter__(self):
        if missing := [name for name in ("Xvfb", "xdotool", "setpriv") if not shutil.which(name)]:
            import pytest

            pytest.skip(f"real windows need {', '.join(missing)}")
        command = f"setpriv --pdeathsig KILL Xvfb -displayfd 1 -noreset -screen 0 {self._size}"
        self._server = subprocess.Popen(
            command.split(), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        display = f":{self._server.stdout.readline().strip()}"
        self._previous_environment = {
            name: os.environ.get(name) for name in ("DISPLAY", "QT_QPA_PLATFORM")
        }
        os.environ.update(DISPLAY=display, QT_QPA_PLATFORM="xcb")
        self._keyboard = subprocess.Popen(["xdotool", "-"], stdin=subprocess.PIPE, text=True)
        return self

    def __exit__(self, *exc_info):
        self._keyboard.communicate()
        self._server.terminate()
        self._server.communicate()
        for name, value in self._previous_environment.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value

    def run_xdotool(self, command):
        self._keyboard.stdin.write(command + "\n")
        self._keyboard.stdin.flush()

    def press_keys(self, *keys):
        self.run_xdotool(f"key --delay 0 {' '.join(keys)}")

    def find_windows(self, title, *chained_command):
        """Return the ids of visible windows with `title`, or the output of `chained_command`."""
        command = ["xdotool", "search", "--onlyvisible", "--name", f"^{title}$", *chained_command]
        return subprocess.run(command, capture_output=True, text=True).stdout.split()

    def get_geometry(self, title):
        """Wait for the window with this title, and return its x, y, width and height."""
        lines = wait_until(
            lambda: self.find_windows(title, "getwindowgeometry", "--shell"), TIMEOUT_SECONDS
        )
        return tuple(int(line.partition("=")[2]) for line in lines[1:5])

    def click_at(self, x, y):
        self.run_xdotool(f"mousemove {x} {y} click 1")


class App:
    """`earmark run STUDY --subject ID`, observed through its session log."""

    def __init__(self, study, sessions: Path, subject="S01", *options, setup="pass"):
        self._sessions, self._subject = sessions, subject
        self._initial_event_count = len(self.read_events())
        arguments = ["run", study, "--subject", subject, "--sessions", sessions, *options]
        program = f"{setup}; from earmark.cli import main; main()"
        self.process = subprocess.Popen([sys.executable, "-c", program, *map(str, arguments)])

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def read_events(self, name=None):
        logs = sorted(self._sessions.glob(f"*/{self._subject}-*.jsonl"))
        lines = logs[-1].read_bytes().split(b"\n")[:-1] if logs else []
        return [event for event in map(json.loads, lines) if name in (None, event["event"])]

    def wait_for(self, name, **fields):
        """Wait for this process to log an event with `name` and `fields`, and return it."""

        def find_event():
            assert self.process.poll() is None, "the application has quit"
            new_events = self.read_events()[self._initial_event_count :]
            return next(
                (e for e in new_events if e["event"] == name and fields.items() <= e.items()), None
            )

        return wait_until(find_event, TIMEOUT_SECONDS)

    def retry_until_event(self, action, name, interval_seconds=0.05, **fields):
        """Call `action` repeatedly until the log has an event with `name` and `fields`."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not any(fields.items() <= event.items() for event in self.read_events(name)):
            assert time.monotonic() < deadline, f"timed out waiting for event {name} {fields}"
            action()
            time.sleep(interval_seconds)
