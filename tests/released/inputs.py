"""The studies and audio behind the stored logs. Editing a case invalidates its snapshot."""

import io
import json
import wave
from contextlib import redirect_stdout

import numpy as np
import pytest

from earmark.cli import main

CONDITIONS = ("reference", "aac", "mp3", "opus")
PROGRAMMES = ("jazz", "pop")
_TUNE = "kind: tune, processor: {kind: equaliser, bands: [200, 4000]}"

# Each case is a study's `steps`, in YAML flow style.
SESSION_CASES = {
    "abx": "{kind: abx, rounds: 1}",
    "abx_two_interval": "{kind: abx, rounds: 1, form: two_interval, feedback: true}",
    "audiogram": "{kind: audiogram}",
    "bs1116": "{kind: bs1116}",
    "compare": "{kind: compare, trials: 14, practice: 1, repeats: 0.15, probes: 0.15}",
    "compare_degree": "{kind: compare, trials: 6, answer: degree, panel: true, "
    "questions: {valence: Happier, arousal: Livelier}}",
    "consent": "{kind: consent, text: May we.}",
    "familiarise": "{kind: familiarise, examples: 2}",
    "grade": "{kind: grade, trials: 8}",
    "instructions": "{kind: instructions, heading: Welcome, text: Sit down.}",
    "level": "{kind: level}",
    "mushra": "{kind: mushra}",
    "odd": "{kind: odd, trials: 6}",
    "pick": "{kind: pick, trials: 7, per_page: 3}",
    "questionnaire": "{kind: questionnaire, questions: [{name: town, wording: Town}, "
    "{name: age, wording: Age, answer: number, low: 18}]}",
    "rank": "{kind: rank, trials: 5}",
    "rate": "{kind: rate}",
    "rate_acr": "{kind: rate, scale: acr, trials: 8}",
    "rest": "{kind: rest, minutes: 1}",
    "sides": "{kind: sides, trials: 3}",
    "step_order": ", ".join(
        f"{{kind: rest, {key}: group}}" for key in ("shuffle", "counterbalance") for _ in range(4)
    ).replace("shuffle: group", "shuffle: first"),
    "threshold": "{kind: threshold, processor: noise, trials: 6}",
    "threshold_staircase": "{kind: threshold, processor: noise, trials: 8, method: staircase}",
    "tournament": f"{{{_TUNE}, trials: 3}}, "
    "{kind: tournament, rounds: 2, against: [unprocessed, random]}",
    "tune": f"{{{_TUNE}, trials: 8}}",
    "tune_board": f"{{{_TUNE}, answer: board, trials: 4}}",
}


def write_sawtooth(path, period, *, rate=48_000, frame_count=24_000):
    """Write a WAV file by integer arithmetic, so that its checksum is the same on every machine."""
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = np.arange(frame_count)
    samples = (frames % period * 6000 // period - 3000) * (4 - frames // 2000 % 4) // 4
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, frame_count, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())


def write_studies(directory):
    """Write `<case>.yaml` for every session case, and the audio that they share."""
    names = [f"{programme}/{condition}" for programme in PROGRAMMES for condition in CONDITIONS]
    for index, name in enumerate(names):
        write_sawtooth(directory / "audio" / f"{name}.wav", 60 + 17 * index)
    for case, steps in SESSION_CASES.items():
        (directory / f"{case}.yaml").write_text(
            f"title: {case}\nfeatures: none\nstimuli: audio/{{programme}}/{{condition}}\n"
            f"steps: [{steps}, {{kind: rest}}]\n"
        )
    return directory


def write_music(directory):
    for index in range(8):
        path = directory / f"track{index}.wav"
        write_sawtooth(path, 20 + 23 * index, rate=22_050, frame_count=44_100)
    return directory


def run_command(*arguments, exit_code=0):
    """Run `earmark` in this process and return its standard output."""
    with redirect_stdout(io.StringIO()) as output, pytest.raises(SystemExit) as exit_info:
        main([str(argument) for argument in arguments])
    actual_code = exit_info.value.code
    assert actual_code == exit_code, f"expected exit code {exit_code}, got {actual_code}"
    return output.getvalue()


def run_json_command(*arguments, exit_code=0):
    return json.loads(run_command(*arguments, "--json", exit_code=exit_code))
