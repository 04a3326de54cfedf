"""Small studies on tones, for tests of any layer."""

import json
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest
import soundfile

from earmark.cli import main
from earmark.session.export.tables import build_tables
from earmark.session.log.record import read_record
from earmark.session.simulated_sessions import answer_next_trial
from earmark.session.simulation.subject import SimulatedSubject
from earmark.session.startup import SessionRequest, start_session
from earmark.study.validation.validator import validate_study

MINIMAL_STUDY = """
    title: Tones
    stimuli: audio
    steps:
      - kind: compare
        trials: 8
"""


def write_tone(path, frequency_hz=440.0, *, seconds=0.5, rate=48_000, peak=0.1, channels=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    tone = peak * np.sin(2 * np.pi * frequency_hz * np.arange(round(seconds * rate)) / rate)
    soundfile.write(path, np.tile(tone[:, None], channels), rate)
    return path


def write_study(directory: Path, text=MINIMAL_STUDY, names="abcde"):
    """Write `study.yaml`, and in `audio` a tone for each of `names`."""
    for index, name in enumerate(names):
        write_tone(directory / "audio" / f"{name}.wav", 300 + 110 * index)
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / "study.yaml"
    path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def make_study(directory, text=MINIMAL_STUDY, names="abcde"):
    return validate_study(write_study(directory, text, names))


def make_grid_study(
    directory, steps, conditions=("reference", "aac", "mp3", "opus"), programmes=("jazz", "pop")
):
    """Validate a study of `steps` (YAML flow style) with a tone per programme and condition."""
    text = (
        f"title: Grid\nfeatures: none\nstimuli: audio/{{programme}}/{{condition}}\nsteps: [{steps}]"
    )
    return make_study(directory, text, [f"{p}/{c}" for p in programmes for c in conditions])


def open_session(validated_study, sessions, subject="S01", seed=5, **options):
    return start_session(
        validated_study,
        SessionRequest(subject=subject, sessions_directory=sessions, seed=seed, **options),
        {},
    )


def answer_trials(runner, count=10**6, subject_number=1):
    """Answer as a simulated listener, and return the trials' stimuli."""
    simulated_subject = SimulatedSubject(0, subject_number)
    stimuli = []
    while len(stimuli) < count and (trial := runner.advance_to_trial()):
        stimuli.append(trial.stimuli)
        answer_next_trial(runner, simulated_subject)
    return stimuli


def run_session(validated_study, sessions, subject="S01", count=10**6, **options):
    """Answer `count` trials, close the session and return its log's path."""
    runner = open_session(validated_study, sessions, subject, **options)
    try:
        answer_trials(runner, count, subject_number=runner.header.subject_number)
    finally:
        runner.close()
    return runner.log.path


def read_logged_events(log, name=None):
    events = [json.loads(line) for line in log.read_bytes().splitlines()]
    return [event for event in events if name in (None, event["event"])]


def export_log_tables(log):
    return build_tables([read_record(log)])


def run_cli(capsys, *arguments):
    """Run a command in this process, and return its exit code, stdout and stderr."""
    with pytest.raises(SystemExit) as exit_info:
        main([str(argument) for argument in arguments])
    return exit_info.value.code, *capsys.readouterr()
