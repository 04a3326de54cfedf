"""The wait for a MUSHRA page of 12 signals of 20 s, and the memory that 2 GB of them take.

Usage: python -m benchmarks.methods_pages [SECONDS] [PAGES]. A simulated subject plays and rates
each signal, in real windows and through the virtual card, and confirms SECONDS later. The first
half of the pages are one step; the others are a step each, as in a study imported from webMUSHRA.
"""

import multiprocessing
import os
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from benchmarks.listening import print_header, print_row
from benchmarks.windows_turn import PaintMonitor, get_resident_mb
from earmark.sound.anchors import LOW_ANCHOR_HZ, MID_ANCHOR_HZ, make_anchor
from earmark.sound.files import Audio, read, write_audio
from earmark.sound.inspection import inspect_files
from earmark.study.validation.validator import validate_study
from earmark.ui.app import create_application
from earmark.ui.console.window import ConsoleWindow
from tests.end_to_end.desktop import Screen
from tests.virtual_card import VirtualCard

RATE, SECONDS, SIGNALS = 48_000, 20, 12
CONDITIONS = ["reference", *(f"codec{number}" for number in range(SIGNALS - 3))]


def write_study(directory, pages):
    """Pages are links to the same ten files, but each is decoded and cached separately."""
    rng = np.random.default_rng(0)
    for name in CONDITIONS:
        noise = 0.05 * rng.standard_normal((RATE * SECONDS, 2), np.float32)
        write_audio(directory / f"{name}.flac", Audio(noise, RATE))
    inspect_files([directory / f"{name}.flac" for name in CONDITIONS])
    shared = "kind: mushra, training: false, listen_at_least: 0.001"
    steps = [f"  - {{{shared}, stimuli: 'one/{{programme}}/{{condition}}'}}"]
    for page in range(pages):
        page_directory = directory / ("one" if page < pages // 2 else "each") / f"page{page}"
        page_directory.mkdir(parents=True)
        for name in CONDITIONS:
            os.link(directory / f"{name}.flac", page_directory / f"{name}.flac")
        if page >= pages // 2:
            source = f"{{file: 'each/page{page}/{{condition}}', programme: page{page}}}"
            steps.append(f"  - {{{shared}, stimuli: {source}}}")
    (directory / "study.yaml").write_text("\n".join(["title: Pages", "steps:", *steps]))
    validate_study(directory / "study.yaml")


def decode_page(directory):
    """Return the baseline in ms: decoding and filtering one page, without prefetching."""
    started_at = time.perf_counter()
    reference, *_ = [read(directory / f"{name}.flac") for name in CONDITIONS]
    for frequency_hz in (LOW_ANCHOR_HZ, MID_ANCHOR_HZ):
        make_anchor(reference, frequency_hz)
    return 1000 * (time.perf_counter() - started_at)


def time_page(booth, monitor, seconds):
    """Return the ms until the next page is painted and playable, and the GUI thread's CPU ms."""
    number, transport = booth.page_widget.page.trial_number, booth.page_widget.transport
    QTest.keyClick(booth, Qt.Key.Key_R)
    monitor.wait_until(lambda: transport.reference_index not in transport.get_unheard_pads())
    for pad in range(SIGNALS):
        QTest.keyClick(booth, Qt.Key.Key_Right)
        QTest.keyClick(booth, Qt.Key.Key_PageUp)
        monitor.wait_until(lambda pad=pad: pad not in transport.get_unheard_pads())
    deadline = time.perf_counter() + seconds
    monitor.wait_until(lambda: time.perf_counter() > deadline)
    monitor.paint_times.clear()
    started_at, cpu_started_at = time.perf_counter(), time.thread_time()
    QTest.keyClick(booth, Qt.Key.Key_Return)
    monitor.wait_until(
        lambda: "booth" in monitor.paint_times and booth.page_widget.page.trial_number > number
    )
    return 1000 * (monitor.paint_times["booth"] - started_at), 1000 * (
        time.thread_time() - cpu_started_at
    )


def run_session(directory, pages, seconds):
    memory, stop_event = [], threading.Event()

    def sample_memory():
        while not stop_event.wait(0.02):
            with suppress(psutil.NoSuchProcess):  # device discovery is short-lived
                memory.append(get_resident_mb())

    sampler = threading.Thread(target=sample_memory)
    sampler.start()
    app = create_application()
    console, monitor = ConsoleWindow(directory / "sessions"), PaintMonitor()
    console.open_study(directory / "study.yaml")
    monitor.wait_until(console.setup_page.preview_button.isEnabled)
    console.setup_page.preview_button.click()  # for the windows side by side
    booth = console.controller.booth
    monitor.wait_until(lambda: booth.accepts_input)
    booth.progress_label.setObjectName("booth")
    booth.progress_label.installEventFilter(monitor)
    waits = np.array([time_page(booth, monitor, seconds) for _ in range(pages - 1)])
    dropout_count = sum(
        row.answer.metrics.dropout_count for row in console.session_page.snapshot.answer_rows
    )
    stop_event.set()
    sampler.join()
    console.close()
    app.quit()
    return waits, max(memory), dropout_count


def main(seconds=1.3, pages=22):
    pages = int(pages)
    with tempfile.TemporaryDirectory() as name, Screen(1920, 1080), VirtualCard():
        directory = Path(name)
        os.environ.update(EARMARK_SETTINGS=name, EARMARK_CACHE=name)
        write_study(directory, pages)
        peer = [decode_page(directory) for _ in range(3)]
        # In a separate process, so that its memory is the application's alone.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            waits, memory, dropout_count = pool.submit(
                run_session, directory, pages, seconds
            ).result()
    print_header("Enter to the next page, in ms", "median", "worst")
    for label, values in (
        ("within a step", waits[: pages // 2 - 1, 0]),
        ("into a new step", waits[pages // 2 - 1 :, 0]),
        ("processor time of the GUI thread", waits[:, 1]),
        ("peer: decoding at Next, with no window", peer),
    ):
        print_row(label, f"{np.median(values):.0f}", f"{max(values):.0f}")
    decoded = pages * SIGNALS * SECONDS * RATE * 2 * 4 / 1e9
    print(f"\n{decoded:.2f} GB decoded; at most {memory:.0f} MB resident with the player")
    print(f"dropouts: {dropout_count}")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
