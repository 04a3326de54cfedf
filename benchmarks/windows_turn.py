"""The wait after an answer, stalls of the GUI thread, dropouts and memory, with plots running.

Usage: python -m benchmarks.windows_turn [TRIALS] [ITEMS] [MS]. With 0 ITEMS, the default, it runs
on the demo's 20 excerpts, otherwise on that many tones. The console and the booth are real windows
side by side. A simulated listener plays both pads into the virtual card, and answers MS later.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from array import array
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
from PySide6.QtCore import QEvent, QEventLoop, QObject, Qt, QTimer
from PySide6.QtTest import QTest

from benchmarks.listening import print_header, print_row
from earmark.storage.directories import get_resources_directory
from earmark.study.validation.validator import validate_study
from earmark.ui.app import create_application
from earmark.ui.console.window import ConsoleWindow
from tests.end_to_end.desktop import Screen
from tests.virtual_card import VirtualCard

# Far less than a person takes, but enough for the work that overlaps with listening to start.
FIRST_LISTEN_SECONDS, LISTEN_SECONDS = 2.0, 0.16
STUDY = """
title: Turns
stimuli: {audio}
steps:
  - kind: compare
    questions: {{arousal: "More excited?", valence: "More positive?"}}
    trials: {trials}
    listen_at_least: 0.01
"""


class PaintMonitor(QObject):
    """Ticks every millisecond: a longer gap is a stall, and a tick after a paint marks its end."""

    def __init__(self, interval=1):
        super().__init__()
        self.gaps, self.paint_times, self._painting = array("f"), {}, set()
        self._last, self._loop, self._condition = time.perf_counter(), QEventLoop(), None
        self._timer = QTimer(self, interval=interval, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._on_tick)
        self._timer.start()

    def wait_until(self, condition):
        self._condition = condition
        self._loop.exec()

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            self._painting.add(watched.objectName())
        return False

    def _on_tick(self):
        now = time.perf_counter()
        self.gaps.append(now - self._last)
        self._last = now
        self.paint_times |= dict.fromkeys(self._painting, now)
        self._painting.clear()
        if self._condition():
            self._loop.quit()


def get_resident_mb():
    process = psutil.Process()
    return sum(p.memory_info().rss for p in (process, *process.children())) / 1e6


def write_study(directory, trials, items):
    audio = directory / "audio" if items else get_resources_directory() / "audio" / "music"
    for index in range(items):
        from tests.studies import write_tone  # it imports pytest, which adds to the memory

        write_tone(audio / f"a rather long name for tone {index}.wav", 200 + 7 * index)
    (directory / "study.yaml").write_text(STUDY.format(audio=audio, trials=trials // 2 + 1))
    return directory / "study.yaml"


def time_trial(console, monitor, sample_score, seconds):
    """Return the ms from Enter until the booth, and every chart, is painted, and the CPU's ms."""
    booth, session_page = console.controller.booth, console.session_page
    number, transport = booth.page_widget.page.trial_number, booth.page_widget.transport
    for pad, key in enumerate((Qt.Key.Key_1, Qt.Key.Key_2)):
        QTest.keyClick(booth, key)
        monitor.wait_until(lambda pad=pad: pad not in transport.get_unheard_pads())
    deadline = time.perf_counter() + seconds
    monitor.wait_until(lambda: time.perf_counter() > deadline)
    first, second = (sample_score(stimulus) for stimulus in session_page.snapshot.trial.stimuli)
    QTest.keyClick(booth, Qt.Key.Key_Left if first > second else Qt.Key.Key_Right)
    monitor.paint_times.clear()
    started_at, cpu_seconds = time.perf_counter(), time.process_time()
    QTest.keyClick(booth, Qt.Key.Key_Return)
    monitor.wait_until(
        lambda: len(monitor.paint_times) == 4 and session_page.snapshot.trial.number > number
    )
    cpu_seconds = time.process_time() - cpu_seconds
    waits = (
        monitor.paint_times["booth"] - started_at,
        max(monitor.paint_times.values()) - started_at,
        cpu_seconds,
    )
    if booth.notice.on_continue:
        booth.notice.on_continue()
    return 1000 * np.array(waits)


def run_session(directory, trials, items, listen_seconds):
    validated_study = validate_study(write_study(directory, trials, items))
    app = create_application()
    console, monitor = ConsoleWindow(directory / "sessions"), PaintMonitor()
    with mock.patch("earmark.ui.console.window.is_demo"):  # for the windows side by side
        console.open_study(validated_study.path, subject="S01", validated_study=validated_study)
        monitor.wait_until(lambda: console.controller)
    booth = console.controller.booth
    monitor.wait_until(lambda: booth.accepts_input)
    del monitor.gaps[:]
    monitor.wait_until(lambda: console.session_page.plots.groups)
    [charts] = console.session_page.plots.groups.values()
    views = [chart.canvas.viewport() for chart in (charts.map, charts.ranking, charts.convergence)]
    for name, widget in zip(
        ("booth", "map", "ranking", "convergence"), (booth.progress_label, *views), strict=True
    ):
        widget.setObjectName(name)
        widget.installEventFilter(monitor)
        widget.update()
    monitor.wait_until(lambda: len(monitor.paint_times) == 4)
    loading_gaps, monitor.gaps = monitor.gaps, array("f")
    rng, scores = np.random.default_rng(0), {}

    def sample_score(stimulus):
        return scores.setdefault(stimulus, rng.normal(0, 1.5)) + rng.normal()

    waits, memory = [], []
    for seconds in (FIRST_LISTEN_SECONDS, *[listen_seconds] * (trials - 1)):
        waits.append(time_trial(console, monitor, sample_score, seconds))
        if len(waits) % max(trials // 10, 1) == 0:
            memory.append(get_resident_mb())
    dropout_count = sum(
        row.answer.metrics.dropout_count for row in console.session_page.snapshot.answer_rows
    )
    console.close()
    app.quit()
    return (
        np.array(waits),
        1000 * np.array(loading_gaps),
        1000 * np.array(monitor.gaps),
        dropout_count,
        memory,
    )


def measure_session(trials, items=0, listen_seconds=LISTEN_SECONDS):
    with tempfile.TemporaryDirectory() as name, Screen(1920, 1080), VirtualCard():
        os.environ.update(EARMARK_SETTINGS=name, EARMARK_CACHE=name)
        # In a separate process, which exits before the X server does.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(run_session, Path(name), trials, items, listen_seconds).result()


def main(trials=130, items=0, listen_ms=1000 * LISTEN_SECONDS):
    waits, loading_gaps, gaps, dropout_count, memory = measure_session(
        trials, items, listen_ms / 1000
    )
    print_header(f"{items or 20} items, {trials} trials, in ms", "median", "95%", "worst")
    for name, values in (
        ("Enter to the next trial on screen", waits[:, 0]),
        ("Enter to the trial and all plots on screen", waits[:, 1]),
        ("CPU time in that wait, all threads", waits[:, 2]),
        ("GUI thread busy, while the plots first load", loading_gaps),
        ("GUI thread busy, in the session", gaps),
    ):
        print_row(name, *(f"{value:.0f}" for value in np.percentile(values, [50, 95, 100])))
    deciles = np.array_split(waits[:, 1], len(memory))
    print_header("after trial", *np.cumsum([len(decile) for decile in deciles]))
    print_row("resident with the player, MB", *(f"{megabytes:.0f}" for megabytes in memory))
    print_row("to the trial and plots, median ms", *(f"{np.median(t):.0f}" for t in deciles))
    print(f"\nDropouts: {dropout_count}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
