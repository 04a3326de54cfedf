"""Launch to first trial, key press to sound, and memory, of the real `earmark run`.

Usage: python -m benchmarks.windows_start [LAUNCHES]. The peer for the launch is the least that a
program with live plots must do: import PySide6, pyqtgraph and scipy, and show one plot.
"""

import os
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import psutil
import soundfile

from benchmarks.listening import print_header, print_row
from earmark.study.templates.studies import list_templates
from tests.end_to_end.desktop import App, Screen
from tests.virtual_card import VirtualCard

PRESS_COUNT = 60
PEER = """
import time, pyqtgraph, scipy.linalg, scipy.special
app = pyqtgraph.mkQApp(); plot = pyqtgraph.plot([1, 2]); app.processEvents()
print(time.time(), flush=True)
"""


def time_launch(study, sessions, subject):
    """Return the seconds to the first trial, and the resident MB once the plots are up."""
    started_at = time.time()
    with App(study, sessions, subject) as app:
        shown = datetime.fromisoformat(app.wait_for("shown")["time"]).timestamp()
        time.sleep(1.5)
        process = psutil.Process(app.process.pid)
        resident = sum(member.memory_info().rss for member in (process, *process.children()))
    return shown - started_at, resident / 1e6


def time_peer_launch():
    started_at = time.time()
    return float(subprocess.check_output([sys.executable, "-c", PEER])) - started_at


def measure_key_latencies(directory, screen, card):
    """Return the ms from each key leaving xdotool to its sound's first sample in the recording."""
    (directory / "audio").mkdir()
    for name, level in (("a", 0.1), ("b", 0.2)):
        tone = level * np.cos(np.arange(card.rate) / 8)
        soundfile.write(directory / "audio" / f"{name}.wav", tone, card.rate)
    study = directory / "study.yaml"
    study.write_text("title: Keys\nstimuli: audio\nsteps: [{kind: compare, trials: 1}]\n")
    start_frames, rng = [], np.random.default_rng(0)
    with App(study, directory / "sessions") as app:
        app.wait_for("shown")
        time.sleep(0.5)
        for press in range(PRESS_COUNT):
            start_frames.append(card.frames())
            screen.press_keys("12"[press % 2])
            time.sleep(0.06)
            screen.press_keys("space")
            time.sleep(rng.uniform(0.1, 0.13))
    is_nonzero = card.read_recording().any(axis=1)
    return (
        np.array([is_nonzero[start_frame:].argmax() for start_frame in start_frames])
        / card.rate
        * 1000
    )


def main(launch_count=5):
    demo = next(template.path for template in list_templates() if template.name == "emotion")
    with tempfile.TemporaryDirectory() as name, Screen() as screen, VirtualCard() as card:
        directory = Path(name)
        os.environ.update(EARMARK_SETTINGS=name, EARMARK_CACHE=name)
        first, *later = [
            time_launch(demo, directory / "demo", f"S{n}") for n in range(launch_count + 1)
        ]
        peer = np.median([time_peer_launch() for _ in range(3)])
        latencies = measure_key_latencies(directory, screen, card)
    seconds, resident = np.array(later).T
    print_header("measure", "median", "worst")
    print_row("launch to first trial, empty cache", f"{first[0]:.2f} s", "")
    print_row("launch to first trial", f"{np.median(seconds):.2f} s", f"{seconds.max():.2f} s")
    print_row("an empty pyqtgraph window", f"{peer:.2f} s", "")
    print_row(
        "resident, with the player", f"{np.median(resident):.0f} MB", f"{resident.max():.0f} MB"
    )
    print_row("key press to sound", f"{np.median(latencies):.0f} ms", f"{latencies.max():.0f} ms")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
