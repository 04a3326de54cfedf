"""From a slider's move to the change in the recording, and the largest step in the waveform.

Usage: python -m benchmarks.personal_adjust [MOVES]. The booth is a real window, and the slider
sets the gain of a 500 Hz tone.
"""

import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
from scipy.signal import hilbert

from benchmarks.listening import print_header, print_row
from benchmarks.personal_turn import RATE, wait_seconds
from benchmarks.windows_turn import PaintMonitor
from earmark.ui.app import create_application
from earmark.ui.console.window import ConsoleWindow
from tests.end_to_end.desktop import Screen
from tests.studies import write_tone
from tests.virtual_card import VirtualCard

FREQUENCY_HZ = 500
STUDY = """
title: Level
stimuli: tone.wav
steps:
  - {kind: adjust, processor: {kind: gain, gain_db: [-12, 0]}, excerpt_seconds: 20, positions: 5}
"""


def measure_moves(directory, move_count):
    """Return each move's latency in ms, and the largest step relative to the loudest tone's."""
    write_tone(directory / "tone.wav", FREQUENCY_HZ, seconds=20)
    (directory / "study.yaml").write_text(STUDY)
    with VirtualCard(RATE) as card:
        app = create_application()
        console, monitor = ConsoleWindow(directory / "sessions"), PaintMonitor(interval=25)
        with mock.patch("earmark.ui.console.window.is_demo"):  # for the windows side by side
            console.open_study(directory / "study.yaml", subject="S01")
            monitor.wait_until(
                lambda: console.controller and console.controller.booth.accepts_input
            )
        page_widget = console.controller.booth.page_widget
        slider, move_frames = page_widget.view.slider, []
        slider.set_proportion(0)
        page_widget.transport.play_pad(0)
        wait_seconds(monitor, 1)
        for index in range(move_count):
            move_frames.append(card.frames())
            slider.set_proportion(1 - index % 2)
            wait_seconds(monitor, 0.3)
        samples = card.read_recording()[:, 0]
        console.close()
        app.quit()
    envelope = np.abs(hilbert(samples))
    windows = envelope[np.add.outer(move_frames, np.arange(RATE // 4))]
    latencies = (np.abs(windows / windows[:, :1] - 1) > 0.1).argmax(axis=1) / RATE
    moving = samples[move_frames[0] : move_frames[-1]]
    tone_step = np.abs(moving).max() * 2 * np.pi * FREQUENCY_HZ / RATE
    return 1000 * latencies, np.abs(np.diff(moving)).max() / tone_step


def main(move_count="40"):
    with tempfile.TemporaryDirectory() as name, Screen(1920, 1080):
        os.environ.update(EARMARK_SETTINGS=name)
        # In a separate process, which exits before the X server does.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            latencies, step = pool.submit(measure_moves, Path(name), int(move_count)).result()
    print_header("median, ms", "95%", "worst", "largest step / the tone's")
    print_row(*(f"{ms:.0f}" for ms in np.percentile(latencies, [50, 95, 100])), f"{step:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
