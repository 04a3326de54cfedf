import shutil
from collections import Counter
from contextlib import closing
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from earmark import Learner
from earmark.errors import EarmarkError
from earmark.session.log.record import read_record
from earmark.session.trial import PlaybackMetrics
from tests.studies import (
    MINIMAL_STUDY,
    answer_trials,
    make_study,
    open_session,
    read_logged_events,
    run_session,
    write_tone,
)

TWO_QUESTIONS = """
    title: Mood
    stimuli: audio
    steps:
      - kind: compare
        questions: {arousal: "Livelier?", valence: "Happier?"}
        trials: 7
        practice: 1
        repeats: 0.15
        probes: 0.15
"""


@pytest.fixture(scope="module")
def mood_study(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("mood"), TWO_QUESTIONS, "abcdef")


def read_trials(log):
    return [
        (event["question"], event["stimuli"], event["role"])
        for event in read_logged_events(log, "trial")
    ]


def test_log_truncated_at_any_line_resumes_with_same_trials(mood_study, tmp_path):
    uninterrupted = run_session(mood_study, tmp_path / "uninterrupted")
    lines = uninterrupted.read_bytes().splitlines(keepends=True)
    for line_count in range(1, len(lines), 3):
        log = tmp_path / str(line_count) / uninterrupted.parent.name / uninterrupted.name
        log.parent.mkdir(parents=True)
        log.write_bytes(b"".join(lines[:line_count]) + lines[line_count][:25])
        assert run_session(mood_study, tmp_path / str(line_count), seed=99) == log
        assert read_trials(log) == read_trials(uninterrupted)
        assert read_record(log).ending == "finished"


def test_block_has_planned_roles_and_no_consecutive_duplicate_pair(mood_study, tmp_path):
    trials = read_logged_events(run_session(mood_study, tmp_path), "trial")
    roles = Counter(event["role"] for event in trials if event["question"] == "arousal")
    assert roles == {"practice": 1, "test": 5, "repeat": 1, "probe": 1}
    assert trials[0]["role"] == trials[8]["role"] == "practice"
    for trial in trials:
        if trial["role"] == "repeat":
            assert trials[trial["detail"]["repeats"] - 1]["stimuli"] == trial["stimuli"][::-1]
    assert all(set(a["stimuli"]) != set(b["stimuli"]) for a, b in pairwise(trials[1:8]))


def test_first_question_alternates_across_subjects(mood_study, tmp_path):
    first_questions = []
    for subject in ("S01", "S02", "ann", "bob", "P7"):
        with closing(open_session(mood_study, tmp_path, subject)) as runner:
            first_questions.append(runner.advance_to_trial().question)
    assert first_questions == ["arousal", "valence", "arousal", "valence", "arousal"]


def test_question_change_is_announced_and_pages_have_no_stimulus_names(tmp_path):
    study = make_study(tmp_path, TWO_QUESTIONS, ["secret1", "secret2", "secret3"])
    pages = []
    with closing(open_session(study, tmp_path)) as runner:
        while runner.advance_to_trial():
            pages.append(runner.build_page())
            answer_trials(runner, 1)
    assert [page.trial_number for page in pages if page.is_new_question] == [9]
    assert [(page.completed_count, page.total_count) for page in pages] == [
        (n, 16) for n in range(16)
    ]
    assert "secret" not in repr(pages)


def test_undo_answer_appends_event_and_presents_trial_again(mood_study, tmp_path):
    with closing(open_session(mood_study, tmp_path)) as runner:
        *_, undone_stimuli = answer_trials(runner, 4)
        runner.advance_to_trial()
        before = runner.log.path.read_bytes()
        runner.undo_answer()
        assert runner.advance_to_trial().stimuli == undone_stimuli
        assert runner.build_snapshot().plots[0].answer_count == 2
    assert runner.log.path.read_bytes().startswith(before)
    record = read_record(runner.log.path)
    assert (len(record.logged_answers), len(record.answers), record.undone_trial_numbers) == (
        4,
        3,
        {4},
    )


def test_log_answer_ignores_duplicate_and_rejects_invalid_value(mood_study, tmp_path):
    with closing(open_session(mood_study, tmp_path)) as runner:
        first = runner.advance_to_trial()
        runner.log_answer(first.number, 0, PlaybackMetrics())
        second = runner.advance_to_trial()
        runner.log_answer(first.number, 1, PlaybackMetrics())
        for value in (None, 2, 0.5, True, "a"):
            with pytest.raises(ValueError, match="not a valid"):
                runner.log_answer(second.number, value, PlaybackMetrics())
    assert [event["value"] for event in read_logged_events(runner.log.path, "answer")] == [0]


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["answer", "answer", "many", "undo", "crash"]), max_size=14))
def test_crashes_do_not_change_trials_for_any_action_sequence(
    mood_study, tmp_path_factory, actions
):
    outcomes = []
    for with_crashes in (False, True):
        sessions = tmp_path_factory.mktemp("sessions")
        runner = open_session(mood_study, sessions)
        for action in actions:
            if action == "crash" and with_crashes and runner.ending is None:
                runner.close()
                runner = open_session(mood_study, sessions)
            elif action == "undo":
                runner.undo_answer()
            elif action != "crash":
                answer_trials(runner, 6 if action == "many" else 1)
        runner.advance_to_trial()
        outcomes.append((read_trials(runner.log.path), runner.build_snapshot().completed_count))
        runner.close()
    assert outcomes[0] == outcomes[1]


def test_subject_lock_rejects_second_writer(mood_study, tmp_path):
    with closing(open_session(mood_study, tmp_path, "S01")):
        with pytest.raises(EarmarkError, match="open in another window"):
            open_session(mood_study, tmp_path, "s01")
        open_session(mood_study, tmp_path, "S02").close()
    open_session(mood_study, tmp_path, "s01").close()
    assert len(list(tmp_path.rglob("*.jsonl"))) == 2


@pytest.mark.parametrize(
    ("text", "is_audio_changed", "cause"),
    [
        (MINIMAL_STUDY.replace("8", "9"), False, "step 1 trials was 8 and is now 9"),
        (MINIMAL_STUDY + "    level: -30\n", False, "level was -23.0 and is now -30.0"),
        (MINIMAL_STUDY, True, "the stimulus b has changed"),
    ],
)
def test_changed_study_blocks_resume_but_not_new_visit(tmp_path, text, is_audio_changed, cause):
    log = run_session(make_study(tmp_path), tmp_path / "s", count=2)
    before = log.read_bytes()
    if is_audio_changed:
        write_tone(tmp_path / "audio" / "b.wav", 999)
    changed = make_study(tmp_path, text, "")
    with pytest.raises(EarmarkError, match=cause):
        open_session(changed, tmp_path / "s")
    assert run_session(changed, tmp_path / "s", force_new_visit=True) != log
    assert log.read_bytes() == before


def test_moved_study_resumes(tmp_path):
    log = run_session(make_study(tmp_path / "here"), tmp_path / "s", count=2)
    shutil.move(tmp_path / "here", tmp_path / "there")
    assert run_session(make_study(tmp_path / "there", names=""), tmp_path / "s") == log


def test_model_error_is_logged_and_session_continues(mood_study, tmp_path, monkeypatch):
    def raise_model_error(*_arguments, **_options):
        raise FloatingPointError("singular")

    with closing(open_session(mood_study, tmp_path)) as runner:
        answer_trials(runner, 3)
        last_plot = runner.build_snapshot().plots[0]
        for method in ("ask", "scores", "settled", "summary"):
            monkeypatch.setattr(Learner, method, raise_model_error)
        answer_trials(runner)
        assert runner.build_snapshot().plots[0] is last_plot
    assert len(read_record(runner.log.path).answers) == 16
    assert "singular" in read_logged_events(runner.log.path, "fault")[0]["message"]


@pytest.mark.parametrize("subject", ["../../up", "CON", ".hidden", "a/b\\c:*?", "Åse 007"])
def test_log_path_stays_in_sessions_directory(tmp_path, subject):
    study = make_study(tmp_path, MINIMAL_STUDY.replace("Tones", "../what?"))
    log = run_session(study, tmp_path / "s", subject, count=1)
    assert log.resolve().parents[1] == tmp_path / "s"
    assert run_session(study, tmp_path / "s", subject, count=1) == log
    assert read_record(log).header.subject == subject


def test_trial_list_determines_trials(tmp_path):
    (tmp_path / "list.csv").write_text("A;B\nc;a\n\nb;d\n")
    study = make_study(tmp_path, MINIMAL_STUDY + "        trial_list: list.csv\n")
    with closing(open_session(study, tmp_path)) as runner:
        assert answer_trials(runner) == [("c", "a"), ("b", "d")]


@pytest.mark.parametrize("step", ["kind: compare, trial_list: a.txt", "kind: consent, file: a.txt"])
def test_input_file_modified_before_its_step_is_rejected(tmp_path, step):
    (tmp_path / "a.txt").write_text("a,b\nc,d\n")
    study = make_study(tmp_path, f"title: T\nstimuli: audio\nsteps: [{{kind: rest}}, {{{step}}}]")
    with closing(open_session(study, tmp_path)) as runner:
        answer_trials(runner, 1)
        (tmp_path / "a.txt").write_text("a,b\nd,e\n")
        with pytest.raises(EarmarkError, match=r"a\.txt: the file has changed"):
            runner.advance_to_trial()


def test_block_stops_at_convergence(tmp_path):
    study = make_study(tmp_path, MINIMAL_STUDY.replace("8", "200\n        stop_at: 0.85"))
    with closing(open_session(study, tmp_path)) as runner:
        count = len(answer_trials(runner))
        snapshot = runner.build_snapshot()
    *before, last = (value for _, value in snapshot.plots[0].convergence_history)
    assert max(before) < 0.85 <= last
    assert snapshot.completed_count == snapshot.total_count == count < 200


def test_panel_has_only_real_subjects_and_is_unchanged_on_resume(tmp_path):
    study = make_study(tmp_path, MINIMAL_STUDY + "    panel: true\n")
    run_session(study, tmp_path / "s", "S01")
    run_session(study, tmp_path / "s", "sim01", mode="simulated")
    run_session(study, tmp_path / "s", "try", mode="preview")
    shutil.copytree(tmp_path / "s", tmp_path / "t")
    uninterrupted = run_session(study, tmp_path / "t", "S02")
    run_session(study, tmp_path / "s", "S02", count=3)
    run_session(study, tmp_path / "s", "S03")
    resumed = run_session(study, tmp_path / "s", "S02")
    assert [event["value"]["subjects"] for event in read_logged_events(resumed, "start")] == [1]
    assert read_trials(resumed) == read_trials(uninterrupted)
