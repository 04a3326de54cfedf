from contextlib import closing
from dataclasses import replace

import pytest

from earmark.analysis.report.procedure.participants import describe_participants
from earmark.analysis.report.procedure.steps import describe_steps
from earmark.analysis.report.procedure.tasks import TASK_DESCRIBERS
from earmark.session.log.record import read_record
from earmark.session.simulated_sessions import simulate_sessions
from earmark.study.steps.base.step import ListeningStep
from tests.faults.all_step_kinds import make_all_kinds_study
from tests.studies import answer_trials, make_grid_study, make_study, open_session, write_tone

NOISE = "processor: {kind: noise}"
EXPECTED_TEXT = {
    "compare, trials: 2, ties: true, ask: together, questions: {a: 'Louder?', b: 'Softer?'}": (
        "or “no difference”. The prompts were “Louder?” and “Softer?” Every trial asked all",
        "had 2 trials of",
    ),
    "compare, trials: 2, questions: {a: A, b: B}": ("its own block", "had 4 trials of"),
    "compare, trials: 2, goal: group": ("earlier subjects' answers, to estimate the group's",),
    "compare, trials: 2, model: {selector: all_pairs}, programmes_per_subject: 1": (
        "a subset of 1 programme, balanced",
        "The trials cycled through all pairs",
    ),
    "best_worst, trials: 1, per_page: 3, autoplay: true, autoplay_seconds: 4, replays: 1": (
        "the worst of 3 stimuli",
        "in turn for 4 s each, 0.5 s apart. Subjects could replay each stimulus at most 1 time.",
    ),
    "odd, trials: 1": ("The trials were drawn at random.",),
    "odd, trials: 1, model: {selector: embedding}": ("An embedding of each subject's answers",),
    "rate, scale: acr, stimuli_per_subject: 1, rounds: 2": (
        "5-point scale from 1 (“Bad”) to 5 (“Excellent”)",
        "rated 1 of each programme's stimuli",
        "Each stimulus was rated twice, in random order.",
    ),
    "mushra, anchors: [anchor35]": ("an anchor low-pass filtered at 3.5 kHz.", "5 conditions on 2"),
    "mushra, anchors: [], training_only: true": ("A part for training only had 2 practice trials",),
    "abx, form: two_interval, rounds: 2": ("duo-trio", "twice in succession per programme"),
    f"adjust, trials: 1, target: -30, {NOISE}": ("noise_db to match an open reference at -30",),
    f"tune, trials: 1, answer: line, {NOISE}": ("on a line through all parameters",),
}


def test_every_listening_step_has_a_task_description(tmp_path):
    steps = make_all_kinds_study(tmp_path).study.steps
    kinds = {step.kind for step in steps if isinstance(step, ListeningStep)}
    assert kinds - {"familiarise"} == TASK_DESCRIBERS.keys()


@pytest.fixture(scope="module")
def paragraphs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("procedure")
    study = make_grid_study(directory, ", ".join(f"{{kind: {step}}}" for step in EXPECTED_TEXT))
    records = [*map(read_record, simulate_sessions(study, directory / "sessions", 2, 0))]
    return dict(zip(EXPECTED_TEXT, describe_steps(records), strict=True))


@pytest.mark.parametrize("step", EXPECTED_TEXT)
def test_step_paragraph_states_its_keys(paragraphs, step):
    for expected in EXPECTED_TEXT[step]:
        assert expected in paragraphs[step]


def test_groups_visits_order_and_sound_chain_are_stated(tmp_path):
    write_tone(tmp_path / "street.wav")
    (tmp_path / "hd650.txt").write_text("Preamp: -3 dB\n")
    text = """
        title: T
        stimuli: audio
        features: none
        groups: [experts, novices]
        background: {file: street.wav, snr_db: 12}
        headphone_filter: hd650.txt
        steps:
          - {kind: pick, trials: 1, counterbalance: a}
          - {kind: pick, trials: 1, counterbalance: a,
             share_model: true, visits: 2, groups: experts}
    """
    paths = simulate_sessions(make_study(tmp_path, text), tmp_path / "sessions", 3, 0)
    records = [*map(read_record, paths)]
    records[0] = replace(records[0], equipment=[{"level_db_spl": 65.0}])
    participants = describe_participants(records)
    assert (
        "in 2 sessions each. The groups were experts (n = 2) and novices (n = 1)." in participants
    )
    assert "equalised with hd650.txt" in participants
    assert "was 65 dB SPL. The sound pressure level was not calibrated in 5 sess" in participants
    first, second, order = describe_steps(records)
    assert "A background (street.wav) played at an SNR of 12 dB." in first
    assert "done by group experts on visit 2" in second
    assert "(in earlier parts too)" in second
    assert "counterbalanced across subjects by a Latin square" in order


def test_undone_answers_and_unfinished_sessions_are_counted(tmp_path):
    text = "{title: T, stimuli: audio, features: none, subject_undo: true, steps: [{kind: rate}]}"
    with closing(open_session(make_study(tmp_path, text), tmp_path / "sessions")) as runner:
        answer_trials(runner, 2)
        runner.undo_answer()
        answer_trials(runner, 1)
    participants = describe_participants([read_record(runner.log.path)])
    assert "1 session was not finished" in participants
    assert "could undo their last answer. Of 3 answers, 1 was undone" in participants
