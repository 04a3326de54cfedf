"""Random inputs for `everything`: python -m benchmarks.everything_inputs DIRECTORY SCALE."""

import json
import sys
import uuid
from contextlib import closing
from pathlib import Path

import numpy as np
import soundfile
from ruamel.yaml import YAML

from earmark.session.simulated_sessions import answer_next_trial, simulate_sessions
from earmark.session.simulation.subject import SimulatedSubject
from earmark.session.startup import SessionRequest, start_session
from earmark.storage.tables.table import write_table
from earmark.study.validation.validator import validate_study
from tests.analysis.simulated import sample_pairs, simulate_choices
from tests.sound.apo import PARAMETRIC_EQ

TOGETHER = "ask: together, questions: {arousal: Livelier, valence: Happier}"
CHAIN = """
processor: [low_pass, {kind: convolution, file: room/0.wav}]
conditions: {reference: unprocessed, dull: {cutoff_hz: 5000}, soft: {cutoff_hz: 9000}}
background: {file: babble/0.wav, snr_db: 10}
headphone_filter: eq.txt
"""
rng = np.random.default_rng()


def write_audio(directory, count, seconds, rate=22_050, channel_count=1):
    """Write `count` files of amplitude-modulated random chords in noise."""
    directory.mkdir(parents=True)
    phase = (2 * np.pi * np.arange(round(seconds * rate)) / rate).astype(np.float32)
    for number in range(count):
        chord = np.sin(rng.uniform(100, 2000, (3, 1)).astype(np.float32) * phase).sum(axis=0)
        noise = rng.random() * rng.standard_normal((channel_count, len(phase)), np.float32)
        envelope = 1 + rng.random() * np.sin(rng.uniform(1, 3) * phase)
        soundfile.write(directory / f"{number}.wav", (0.04 * envelope * (chord + noise)).T, rate)


def write_study(path, *steps, keys="", stimuli="audio"):
    """`steps` are mappings in YAML flow style, without their braces."""
    step_lines = "".join(f"- {{{step}}}\n" for step in steps)
    path.write_text(f"title: {path.stem}\nstimuli: {stimuli}\n{keys}\nsteps:\n{step_lines}")
    return path


def write_comparison(directory, stimulus_count, trial_count, keys=""):
    write_audio(directory / "audio", stimulus_count, 1)
    return write_study(directory / "study.yaml", f"kind: compare, trials: {trial_count}", keys=keys)


def write_step_studies(directory, trial_count):
    write_comparison(directory, 20, 20)
    trials = f"trials: {trial_count}"
    for name, steps in {
        "together": [f"kind: compare, answer: degree, {trials}, {TOGETHER}"],
        "best_worst": [f"kind: best_worst, {trials}"],
        "share_model": ["kind: rate, trials: 5", f"kind: compare, {trials}, share_model: true"],
        "embedding": [f"kind: odd, {trials}, model: {{selector: embedding}}"],
        "group": ["kind: compare, trials: 20, goal: group"],
    }.items():
        shared_question = ", questions: {liking: Better}" * (len(steps) > 1)
        write_study(directory / f"{name}.yaml", *(step + shared_question for step in steps))


def write_sound_studies(directory, scale):
    stereo = {"rate": 48_000, "channel_count": 2}
    write_audio(directory / "concert" / "audio", 2, 30 * scale, **stereo)
    write_study(directory / "concert" / "study.yaml", "kind: compare")
    excerpt, chain = directory / "excerpt", directory / "chain"
    write_audio(excerpt / "audio", 2, 3 * scale, **stereo)
    write_study(excerpt / "adjust.yaml", "kind: adjust, processor: {kind: equaliser, bands: [100]}")
    write_study(excerpt / "line.yaml", "kind: tune, answer: line, processor: equaliser")
    for name, count, seconds in (("audio", 3 * scale, 8), ("room", 1, 0.5), ("babble", 1, 8)):
        write_audio(chain / name, count, seconds, **stereo)
    (chain / "eq.txt").write_text(PARAMETRIC_EQ)
    write_study(chain / "study.yaml", "kind: mushra, training: false", keys=CHAIN)


def simulate_session(study, subject, count):
    request = SessionRequest(subject=subject, sessions_directory=study.parent / "sessions")
    with closing(start_session(validate_study(study), request, {})) as runner:
        simulated_subject = SimulatedSubject(0, runner.header.subject_number)
        for _ in range(count):
            answer_next_trial(runner, simulated_subject)
        runner.advance_to_trial()
    return runner.log.path


def write_panel(study, session_count, trial_count):
    """Simulate five sessions. Each further subject answers the trials of one of them."""
    logs = [simulate_session(study, f"P{number}", trial_count) for number in range(1, 6)]
    stimuli = validate_study(study).step_resources[0].stimuli
    for number in range(6, session_count + 1):
        log, subject = logs[number % 5], SimulatedSubject(0, number)
        scores = {item.id: subject.get_true_score("preference", item) for item in stimuli}
        listener = subject.create_listener(scores)
        header, *events = map(json.loads, log.read_bytes().splitlines())
        header |= {"subject": f"P{number}", "subject_number": number, "session": str(uuid.uuid4())}
        for event in events:
            if event["event"] == "answer":
                event["value"] = listener.answer(event["stimuli"])
        lines = (json.dumps(event) + "\n" for event in (header, *events))
        log.with_name(f"P{number}{log.name[2:]}").write_text("".join(lines))


def write_mushra_panel(directory, programme_count):
    """Simulate 20 subjects in two groups, who rate five conditions and two anchors."""
    for number in range(programme_count):
        write_audio(directory / "audio" / f"p{number}", 5, 0.5)
    study = write_study(
        directory / "study.yaml",
        "kind: mushra, reference: '0'",
        keys="groups: [novice, expert]",
        stimuli="audio/{programme}/{condition}",
    )
    simulate_sessions(validate_study(study), directory / "sessions", 20, int(rng.integers(2**32)))


def write_wide_ratings(path, subject_count):
    """Write a row for each subject and each of 50 programmes, with a column for each condition."""
    rows = [
        [
            f"S{subject}",
            f"p{programme}",
            *rng.normal(np.linspace(20, 80, 20), 8).clip(0, 100).round(),
        ]
        for subject in range(subject_count)
        for programme in range(50)
    ]
    write_table(path, ["subject", "programme", *(f"codec{n}" for n in range(20))], rows)


def write_answers(path, answers, subjects, items):
    first, second = sample_pairs(rng, items, answers)
    winner = np.where(
        simulate_choices(rng, rng.normal(0, 1.5, items), first, second), second, first
    )
    rows = np.column_stack([rng.integers(subjects, size=answers), first, second, winner])
    write_table(path, ["subject", "a", "b", "winner"], rows.tolist())


def write_webmushra(path, pages):
    stimuli = {f"codec{number}": f"../wide/audio/{number}.wav" for number in range(1, 7)}
    page = {"type": "mushra", "reference": "../wide/audio/0.wav", "stimuli": stimuli}
    page_configs = [
        page | {"id": f"p{n}", "name": f"Page {n}", "content": "Rate."} for n in range(pages)
    ]
    path.parent.mkdir()
    YAML().dump({"testname": "Pages", "testId": "pages", "pages": page_configs}, path)


def main(directory, scale):
    write_comparison(directory / "wide", 200 * scale, 100)
    write_step_studies(directory / "steps", 20 * scale)
    write_sound_studies(directory, scale)
    simulate_session(write_comparison(directory / "long", 20, 200 * scale + 1), "S01", 200 * scale)
    write_panel(write_comparison(directory / "panel", 20, 60, "panel: true"), 50 * scale, 60)
    write_mushra_panel(directory / "mushra", 6 * scale)
    write_wide_ratings(directory / "wide.csv", 10 * scale)
    write_answers(directory / "answers.csv", 10_000 * scale, 20 * scale, 20)
    write_answers(directory / "few.csv", 200 * scale, 2 * scale, 20)
    write_webmushra(directory / "configs" / "pages.yaml", 10 * scale)
    write_audio(directory / "music", 50 * scale, 8)
    symbols = np.cumsum(rng.random(100_000 * scale) < 0.1) % 9
    write_table(directory / "sequence.csv", ["symbol"], symbols[:, None].tolist())


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
