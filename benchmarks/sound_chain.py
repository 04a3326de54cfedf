"""Dropouts in a session with a 2 s binaural response, a background and a filter.

Usage: python -m benchmarks.sound_chain [TRIALS]. The session worker runs a threshold step with
new noise in every trial, so each is rendered through the whole chain while the background plays.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from earmark.session.startup import SessionRequest
from earmark.session.trial import PlaybackMetrics
from earmark.session.updates import SessionPaused, StartFailed, TrialPresented
from earmark.session.worker import SessionWorker
from earmark.sound.files import Audio, write_audio
from earmark.sound.player import find_device
from earmark.study.validation.validator import validate_study
from tests.sound.apo import PARAMETRIC_EQ
from tests.sound.signals import RATE, make_noise
from tests.virtual_card import VirtualCard, trim_silence

STUDY = """
title: Chain
stimuli: speech.wav
background: {{file: babble.wav, snr_db: 10}}
headphone_filter: eq.txt
steps:
  - kind: threshold
    trials: {trial_count}
    intervals: 2
    processor: [noise, {{kind: convolution, file: room.wav}}]
"""
LISTENING_SECONDS = 0.08  # of each stimulus
MIN_GAP_SIZE = 16  # frames of digital silence


def write_study(directory, trial_count):
    decay = np.geomspace(0.05, 5e-5, 2 * RATE, dtype=np.float32)[:, None]
    write_audio(directory / "room.wav", Audio(make_noise(2).samples * decay, RATE))
    write_audio(directory / "speech.wav", make_noise(4, 1, seed=1))
    write_audio(directory / "babble.wav", make_noise(5, seed=2))
    (directory / "eq.txt").write_text(PARAMETRIC_EQ)
    (directory / "study.yaml").write_text(STUDY.format(trial_count=trial_count))
    return validate_study(directory / "study.yaml")


def receive_page(updates):
    while not isinstance(update := updates.get(), TrialPresented):
        assert not isinstance(update, SessionPaused | StartFailed), update
    return update


def run_session(card, directory, trial_count):
    """Return the player's dropout count and the recording, from the first trial to the last."""
    updates, request = SimpleQueue(), SessionRequest(subject="S01", sessions_directory=directory)
    study = write_study(directory, trial_count + 1)
    worker = SessionWorker(study, request, find_device(card.device), updates.put)
    player, rng = updates.get().player, np.random.default_rng(0)
    presented = receive_page(updates)
    for _ in range(trial_count):
        player.set_background(presented.background)
        for tag, clip in enumerate(presented.clips):
            player.play(clip, tag=tag, keep_position=True)
            time.sleep(LISTENING_SECONDS)
        player.stop()
        worker.submit_answer(presented.page.trial_number, int(rng.integers(2)), PlaybackMetrics())
        presented = receive_page(updates)
    result = player.status().dropouts, trim_silence(card.read_recording())
    worker.close()
    worker.wait_until_closed(10)
    return result


def count_gaps(recording):
    return int((np.diff(np.flatnonzero(recording.any(axis=1))) > MIN_GAP_SIZE).sum())


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 300
    with tempfile.TemporaryDirectory() as name, VirtualCard() as virtual_card:
        os.environ |= {"EARMARK_SETTINGS": name, "EARMARK_CACHE": name}
        dropout_count, samples = run_session(virtual_card, Path(name), count)
    print("| trials | recorded | dropouts | gaps in the recording |\n| --- | --- | --- | --- |")
    print(f"| {count} | {len(samples) / RATE:.0f} s | {dropout_count} | {count_gaps(samples)} |")
