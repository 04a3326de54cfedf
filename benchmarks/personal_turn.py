"""From an answer to the next setting being heard, with dropouts and memory, on a 30 s excerpt.

Usage: python -m benchmarks.personal_turn [TRIALS] [PROCESSOR ANSWER]. The console and the booth are
real windows. A simulated listener starts the new sound as soon as the page is there, and the wait
ends at its first sample in the virtual card's recording.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from benchmarks.listening import print_header, print_row
from benchmarks.windows_turn import PaintMonitor, get_resident_mb
from earmark.session.simulation.ideal_point import create_setting_listener
from earmark.session.simulation.subject import SimulatedSubject
from earmark.session.tuning.response_modes import RESPONSE_MODES
from earmark.session.updates import TrialPresented
from earmark.sound import files
from earmark.storage.directories import get_resources_directory
from earmark.study.validation.validator import validate_study
from earmark.ui.app import create_application
from earmark.ui.console.window import ConsoleWindow
from tests.end_to_end.desktop import Screen
from tests.virtual_card import VirtualCard

RATE = 48_000
LISTENING_SECONDS = 0.25  # to each sound, far less than a person takes
STUDY = """
title: Turns
stimuli: excerpt.wav
steps:
  - kind: tune
    processor: {processor}
    answer: {answer}
    trials: {trials}
    listen_at_least: 0.01
"""


def write_study(directory, processor, answer, trials):
    music = files.read(get_resources_directory() / "audio" / "music" / "zalek2.ogg", RATE)
    samples = np.tile(music.samples[RATE:], (3, 1))[: 30 * RATE]
    files.write_audio(directory / "excerpt.wav", files.Audio(samples, RATE))
    text = STUDY.format(processor=processor, answer=answer, trials=trials + 1)
    (directory / "study.yaml").write_text(text)
    return directory / "study.yaml"


def wait_seconds(monitor, seconds):
    end = time.perf_counter() + seconds
    monitor.wait_until(lambda: time.perf_counter() > end)


def listen_and_answer(console, monitor, step, rng):
    page_widget = console.controller.booth.page_widget
    for pad in reversed(range(page_widget.transport.pad_count)[-step.stimuli_per_trial :]):
        if not page_widget.transport.play_counts[pad]:
            page_widget.transport.play_pad(pad)
        wait_seconds(monitor, LISTENING_SECONDS)
        monitor.wait_until(lambda pad=pad: pad not in page_widget.transport.get_unheard_pads())
    page_widget.transport.stop_playback()
    wait_seconds(monitor, 0.2)
    monitor.wait_until(
        lambda: console.session_page.snapshot.trial.number == page_widget.page.trial_number
    )
    trial = console.session_page.snapshot.trial
    listener = create_setting_listener(step, trial, SimulatedSubject(0, 1))
    value = RESPONSE_MODES[step.answer].simulate_response(trial, listener, rng)
    page_widget.view.get_response = lambda: value
    page_widget.view.get_validation_message = lambda: None
    page_widget.has_input = True


def run_session(directory, processor, answer, trials):
    validated_study = validate_study(write_study(directory, processor, answer, trials))
    start_frames, page_latencies, memory, rng = [], [], [], np.random.default_rng(0)
    with VirtualCard(RATE) as card:
        app = create_application()
        console, monitor = ConsoleWindow(directory / "sessions"), PaintMonitor(interval=25)
        with mock.patch("earmark.ui.console.window.is_demo"):  # for the windows side by side
            console.open_study(validated_study.path, subject="S01", validated_study=validated_study)
            monitor.wait_until(lambda: console.controller)
        booth = console.controller.booth
        monitor.wait_until(lambda: booth.accepts_input and console.session_page.plots.groups)

        def play_last_pad():
            page_latencies.append(time.perf_counter() - started_at)
            booth.page_widget.transport.play_pad(booth.page_widget.transport.pad_count - 1)

        # By signal: a quick timer in Python would take the GIL from the rendering.
        console.controller.updated.connect(
            lambda update: isinstance(update, TrialPresented) and play_last_pad()
        )
        for _ in range(trials):
            listen_and_answer(console, monitor, validated_study.study.steps[0], rng)
            memory.append(get_resident_mb())
            del monitor.gaps[:]
            start_frames.append(card.frames())
            started_at = time.perf_counter()
            QTest.keyClick(booth, Qt.Key.Key_Return)
            monitor.wait_until(lambda: booth.accepts_input)
        listen_and_answer(console, monitor, validated_study.study.steps[0], rng)
        dropout_count = sum(
            row.answer.metrics.dropout_count for row in console.session_page.snapshot.answer_rows
        )
        nonzero_frames = np.flatnonzero(card.read_recording().any(axis=1))
        console.close()
        app.quit()
    audio_latencies = (
        nonzero_frames[np.searchsorted(nonzero_frames, start_frames)] - start_frames
    ) / RATE
    return 1000 * np.array(page_latencies), 1000 * audio_latencies, dropout_count, memory


def main(trials="8", *case):
    cases = (
        [case]
        if case
        else [("equaliser", "board"), ("equaliser", "degree"), ("compressor", "degree")]
    )
    print_header("", "page, ms", "heard, ms", "heard, 95%", "dropouts", "MB at each quarter")
    for processor, answer in cases:
        with tempfile.TemporaryDirectory() as name, Screen(1920, 1080):
            os.environ.update(EARMARK_SETTINGS=name)
            # In a separate process, which exits before the X server does.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                job = pool.submit(run_session, Path(name), processor, answer, int(trials))
                page_latencies, audio_latencies, dropout_count, memory = job.result()
        waits = np.median(page_latencies), *np.percentile(audio_latencies, [50, 95])
        quarters = ", ".join(f"{part[-1]:.0f}" for part in np.array_split(memory, 4))
        print_row(
            f"{processor}, {answer}", *(f"{ms:.0f}" for ms in waits), str(dropout_count), quarters
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
