"""Dropouts and the delay from key press to sound, while the process fits models and draws.

Usage: python -m benchmarks.sound_playback [TRIALS]. The peer is the usual design: a sounddevice
callback in the application's own process, with the same mixer, buffer and thread settings.
"""

import gc
import multiprocessing
import os
import sys
import threading
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from earmark.sound.files import Audio
from earmark.sound.player import Player, apply_realtime_settings, find_device
from earmark.sound.player.control import LATENCY_SECONDS
from earmark.sound.player.mixer import Cue, Mixer
from tests.virtual_card import VirtualCard

RATE = 48_000
TRIAL_SECONDS = 0.08
# Each trial has a constant level of its own, so the recording shows when it began.
LEVELS = [0.1 + index / 100 for index in range(20)]


def make_constant_signal(level):
    return np.full((RATE, 2), level, np.float32)


class ChildProcessPlayer:
    def __init__(self):
        self.player = Player(find_device("booth"), rate=RATE, channels=2)
        self.clips = [
            self.player.clip(Audio(make_constant_signal(level), RATE)) for level in LEVELS
        ]

    def play_level(self, index):
        self.player.play(self.clips[index], tag=index)

    def close_stream(self):
        self.player.close()
        return self.player.status().dropouts


class InProcessPlayer:
    def __init__(self):
        import sounddevice

        self.mixer, self.cues, self.dropouts = Mixer(RATE), deque(), 0
        self.sounds = [make_constant_signal(level) for level in LEVELS]
        self.stream = sounddevice.OutputStream(
            RATE, 256, "default", 2, latency=LATENCY_SECONDS, callback=self.fill_buffer
        )
        self.stream.start()

    def fill_buffer(self, out, frames, times, flags):
        self.dropouts += self.mixer.tag is not None and flags.output_underflow
        while self.cues:
            self.mixer.play_cue(self.cues.popleft())
        self.mixer.render_block(out)

    def play_level(self, index):
        self.cues.append(Cue(self.sounds[index], index))

    def close_stream(self):
        self.stream.close()
        return self.dropouts


def invert_matrices_until(stop_event):
    import scipy.linalg

    root = np.random.default_rng(0).normal(size=(700, 700))
    while not stop_event.is_set():
        scipy.linalg.inv(root @ root.T + np.eye(700))


def run_session(player_type, trial_count):
    """Return the dropouts, and the time of each key press."""
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    import pyqtgraph
    import scipy.linalg  # noqa: F401

    apply_realtime_settings()
    application, plot = pyqtgraph.mkQApp(), pyqtgraph.plot()
    player, stop_event, presses = player_type(), threading.Event(), []
    model = threading.Thread(target=invert_matrices_until, args=[stop_event])
    model.start()
    for trial in range(trial_count):
        presses.append(time.monotonic())
        player.play_level(trial % len(LEVELS))
        plot.plot(*np.random.default_rng(trial).normal(size=(2, 200)), symbol="o", clear=True)
        application.processEvents()
        if trial % 20 == 10:
            gc.collect()
        time.sleep(TRIAL_SECONDS)
    stop_event.set()
    model.join()
    time.sleep(0.1)
    return player.close_stream(), presses


def estimate_card_clock(card, future):
    """Return a function from the time to the frame being played, once `future` is done.

    The card renders a block as it begins to play it, so the recording leads by up to a block.
    The polls with the smallest lead give the clock, offset by the recorder's own delay.
    """
    polls = []
    while not future.done():
        polls.append((time.monotonic(), card.frames()))
        time.sleep(0.002)
    times, frames = np.transpose(polls)

    def convert_time_to_frame(timestamp):
        near = np.abs(times - timestamp) < 0.5
        return round(timestamp * RATE + np.percentile((frames - times * RATE)[near], 5))

    return convert_time_to_frame


def main(trial_count=120):
    print(
        f"{trial_count} trials        dropouts   gaps heard   delay in ms: median   95%   longest"
    )
    for name, player_type in [("Earmark", ChildProcessPlayer), ("same process", InProcessPlayer)]:
        context = multiprocessing.get_context("spawn")
        with VirtualCard() as card, ProcessPoolExecutor(1, context) as pool:
            future = pool.submit(run_session, player_type, trial_count)
            convert_time_to_frame = estimate_card_clock(card, future)
            dropouts, times = future.result()
            presses = [convert_time_to_frame(timestamp) for timestamp in times]
            recording = card.read_recording()[:, 0]
        onsets = [
            press
            + np.argmax(recording[press : press + RATE] == np.float32(LEVELS[trial % len(LEVELS)]))
            for trial, press in enumerate(presses)
        ]
        # To the start of the 5 ms fade in.
        delays = (np.array(onsets) - presses) / RATE * 1000 - 5
        gaps = np.count_nonzero(np.diff(recording[onsets[0] : onsets[-1]] == 0)) // 2
        median, p95, longest = np.percentile(delays, [50, 95, 100])
        print(f"{name:16} {dropouts:10} {gaps:12} {median:21.0f} {p95:5.0f} {longest:9.0f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
