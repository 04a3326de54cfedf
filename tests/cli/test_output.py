import io
import sys

from earmark.cli import output
from tests.virtual_card import wait_until


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_show_progress_displays_bar_without_progress_calls(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(output, "_PROGRESS_DELAY_SECONDS", 0)
    with output.show_progress("Measuring"):
        assert wait_until(lambda: "Measuring" in terminal.getvalue())
