"""A short study with every step kind, and a subject whose answers depend only on the trial."""

from dataclasses import replace

from earmark.session.randomization import derive_rng
from earmark.session.simulation.subject import SimulatedSubject
from earmark.session.steps.joint_trials import simulate_trial_response
from earmark.session.trial import PlaybackMetrics
from tests.studies import make_study, read_logged_events

_TUNE = "kind: tune, processor: {kind: equaliser, bands: [200, 4000]}"
_TOGETHER = "ask: together, questions: {arousal: Livelier, valence: Happier}"
_FAST = "autoplay: true, confirm: false, comments: true"
STEPS = [
    "kind: instructions, heading: Welcome, text: Sit down.",
    "kind: consent, text: May we.",
    "kind: questionnaire, questions: [{name: town, wording: 'Where?'}, "
    "{name: age, wording: 'How old?', answer: number, low: 18}]",
    "kind: audiogram",
    "kind: sides, trials: 2",
    "kind: level",
    "kind: familiarise, examples: 2",
    "kind: compare, trials: 3, practice: 1",
    "kind: grade, trials: 3",
    "kind: rate, trials: 3",
    f"kind: rate, trials: 2, scale: acr, {_TOGETHER}",
    f"kind: compare, trials: 4, probes: 0.25, checks: 1, share_model: true, {_TOGETHER}, {_FAST}",
    f"kind: compare, trials: 3, answer: degree, share_model: true, {_TOGETHER}",
    "kind: best_worst, trials: 3",
    f"kind: best_worst, trials: 2, share_model: true, {_TOGETHER}",
    f"kind: rank, trials: 2, {_TOGETHER}",
    "kind: pick, trials: 3, per_page: 3, goal: group",
    "kind: rank, trials: 3",
    "kind: odd, trials: 3",
    "kind: odd, trials: 2, model: {selector: embedding}",
    "kind: mushra",
    f"kind: mushra, training: false, sorting: true, comments: true, {_TOGETHER}",
    "kind: bs1116",
    "kind: abx, rounds: 1",
    "kind: rest, minutes: 1",
    f"{_TUNE}, name: pairs, trials: 3",
    "kind: tournament, rounds: 2",
    f"{_TUNE}, name: balls, answer: board, trials: 3",
    "kind: threshold, processor: noise, trials: 5",
    "kind: threshold, conditions: [secreta, secretb, secretc], standard: reference, trials: 2",
    "kind: adjust, processor: gain, trials: 3, positions: 5",
    f"{_TUNE}, name: lines, answer: line, trials: 3",
]
STIMULUS_NAMES = [f"secretsong/{name}" for name in ("reference", "secreta", "secretb", "secretc")]


def make_all_kinds_study(directory):
    steps = "".join(f"- {{{step}}}\n" for step in STEPS)
    header = "title: Secret\nfeatures: none\nstimuli: audio/{programme}/{condition}\n"
    header += "subject_undo: true\nsubject_pause: true\nbreak_every_trials: 4\n"
    return make_study(directory, f"{header}steps:\n{steps}", STIMULUS_NAMES)


def find_step_indices(validated_study, kind):
    indices = [index for index, step in enumerate(validated_study.study.steps) if step.kind == kind]
    assert indices, f"add a step of the kind {kind} to all_step_kinds.STEPS"
    return indices


def isolate_step_kind(validated_study, kind):
    """Return a study of the steps of `kind`, the steps that they depend on, and a final rest."""
    indices = find_step_indices(validated_study, kind)
    if kind == "tournament":
        indices.insert(0, indices[0] - 1)
    indices += find_step_indices(validated_study, "rest")
    study = validated_study.study.model_copy(
        update={"steps": [validated_study.study.steps[i] for i in indices]}
    )
    return replace(
        validated_study,
        study=study,
        step_resources=tuple(validated_study.step_resources[i] for i in indices),
    )


def answer_deterministically(runner):
    """Answer the next trial, seeded by its number. Return False if the session has ended."""
    if not (trial := runner.advance_to_trial()):
        return False
    if runner.is_on_break:
        runner.log_answer(-trial.number, None, PlaybackMetrics(response_time=60))
    simulated_subject, logic = SimulatedSubject(0, 1), runner.get_logic(trial.step_index)
    simulated_subject.rng = derive_rng(trial.number)
    value = simulate_trial_response(logic, trial, simulated_subject)
    comment = f"Trial {trial.number},\n“hiss”" if getattr(logic.step, "comments", False) else ""
    runner.log_answer(trial.number, value, PlaybackMetrics(response_time=2), comment=comment)
    return True


def read_deterministic_events(log):
    """Return the events and keys that an interruption of the session must not change."""
    event_names = ("trial", "answer", "form", "take_back", "break", "start", "end")
    ignored_keys = ("time", "clock", "model")
    return [
        {key: value for key, value in event.items() if key not in ignored_keys}
        for event in read_logged_events(log)
        if event["event"] in event_names
    ]
