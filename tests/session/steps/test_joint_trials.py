"""`ask: together`, comments, shared models, check trials and the subject's undo."""

import csv
from contextlib import closing

import numpy as np
import pytest

from earmark.session.export.writer import write_export
from earmark.session.log.record import read_record
from earmark.session.trial import PlaybackMetrics
from earmark.study.issues import StudyValidationError
from tests.studies import (
    answer_trials,
    export_log_tables,
    make_grid_study,
    make_study,
    open_session,
    read_logged_events,
    run_session,
)

QUESTIONS = "questions: {arousal: Livelier, valence: Happier}"


def make_tone_study(directory, steps, header=""):
    return make_study(
        directory, f"title: T\nstimuli: audio\nfeatures: none\n{header}steps: [{steps}]"
    )


def log_response(runner, value, comment=""):
    runner.log_answer(runner.advance_to_trial().number, value, PlaybackMetrics(), comment=comment)
    runner.advance_to_trial()


@pytest.mark.parametrize(
    ("step", "table"),
    [
        ("kind: compare, trials: 4, probes: 0.5", "answers"),
        ("kind: rate, per_page: 2", "ratings"),
        ("kind: rank, trials: 2", "rankings"),
        ("kind: best_worst, trials: 2", "rankings"),
        ("kind: mushra, anchors: []", "ratings"),
    ],
)
def test_joint_trials_export_same_rows_as_blocks_in_half_the_trials(tmp_path, step, table):
    shapes, trial_counts = [], []
    for ask in ("blocks", "together"):
        study = make_grid_study(tmp_path / ask, f"{{{step}, {QUESTIONS}, ask: {ask}}}")
        log = run_session(study, tmp_path / ask)
        rows = export_log_tables(log)[table]
        shapes.append(sorted((row["question"], *row) for row in rows))
        trial_counts.append(len(read_logged_events(log, "answer")))
        assert (trial_counts[-1], read_logged_events(log, "fault")) == (study.trial_count, [])
    assert shapes[0] == shapes[1]
    assert trial_counts[0] == 2 * trial_counts[1]


@pytest.mark.parametrize(
    ("subject", "wordings"), [("S01", ("Livelier", "Happier")), ("S02", ("Happier", "Livelier"))]
)
def test_each_response_goes_to_its_counterbalanced_question(tmp_path, subject, wordings):
    study = make_tone_study(tmp_path, f"{{kind: compare, {QUESTIONS}, ask: together}}")
    with closing(open_session(study, tmp_path, subject)) as runner:
        first, second = runner.advance_to_trial().stimuli
        assert runner.build_page().wordings == wordings
        for invalid in (0, [0], [0, 2], [0, 1, 0]):
            with pytest.raises(ValueError, match="not a valid compare response"):
                log_response(runner, invalid)
        log_response(runner, [int(wording == "Happier") for wording in wordings], " =Hiss, 1 ")
        plots = runner.build_snapshot().plots
    expected = {"arousal": first, "valence": second}
    assert {plot.question: plot.ids[plot.mean.argmax()] for plot in plots} == expected
    rows = export_log_tables(runner.log.path)["answers"]
    assert {row["question"]: row["winner"] for row in rows} == expected
    assert {row["comment"] for row in rows} == {"=Hiss, 1"}


@pytest.mark.parametrize("scale", ["continuous", "acr"])
def test_shared_model_is_anchored_by_earlier_ratings(tmp_path, scale):
    steps = (
        f"{{kind: rate, scale: {scale}, questions: {{arousal: Lively}}}}, "
        "{kind: compare, questions: {arousal: Livelier}, share_model: true}, "
    )
    with closing(open_session(make_tone_study(tmp_path, steps), tmp_path)) as runner:
        for _ in range(5):
            is_top = runner.advance_to_trial().stimuli == ("c",)
            log_response(runner, [3 + is_top if scale == "acr" else 0.7 + 0.2 * is_top])
        *_, plot = runner.build_snapshot().plots
    assert plot.ids[plot.mean.argmax()] == "c"
    assert np.all(plot.mean > 0)  # all ratings were above the middle of the scale


def test_steps_do_not_share_model_by_default(tmp_path):
    with closing(
        open_session(make_tone_study(tmp_path, "{kind: compare, trials: 3}," * 2), tmp_path)
    ) as runner:
        answer_trials(runner, 3)
        runner.advance_to_trial()
        assert np.allclose(runner.build_snapshot().plots[-1].mean, 0)


def test_subject_can_undo_only_latest_answer_without_feedback(tmp_path):
    steps = "{kind: compare, trials: 3}, {kind: abx, reference: a, rounds: 1, feedback: true}"
    study = make_tone_study(tmp_path, steps, "subject_undo: true\n")
    with closing(open_session(study, tmp_path)) as runner:
        _, second = answer_trials(runner, 2)
        number = runner.advance_to_trial().number
        runner.undo_for_subject(number - 1)  # a request from an earlier page
        assert runner.build_page().can_undo
        runner.undo_for_subject(number)
        assert (runner.advance_to_trial().stimuli, runner.build_page().can_undo) == (second, False)
        answer_trials(runner, 3)
        runner.undo_for_subject(runner.advance_to_trial().number)
    assert read_record(runner.log.path).undone_trial_numbers == {2}


def test_only_first_trial_after_practice_is_marked(tmp_path):
    study = make_tone_study(tmp_path, "{kind: compare, trials: 2, practice: 2}")
    marks = []
    with closing(open_session(study, tmp_path)) as runner:
        while runner.advance_to_trial():
            marks.append(runner.build_page().follows_practice)
            answer_trials(runner, 1)
    assert marks == [False, False, True, False]


def test_mushra_can_train_on_every_signal(tmp_path):
    study = make_grid_study(tmp_path, "{kind: mushra, training_pages: all}")
    trials = read_record(run_session(study, tmp_path)).trials.values()
    trained = {stimulus for t in trials if t.role == "practice" for stimulus in t.stimuli}
    assert trained == set(study.step_resources[0].by_id)


@pytest.mark.parametrize(
    ("header", "step", "message"),
    [
        ("", "share_model: true", "no other step asks a question of the same name"),
        ("", "autoplay_seconds: 3", "applies only to autoplay"),
        ("", "autoplay: true, autoplay_seconds: 0.5", "less than `listen_at_least`"),
        ("", "autoplay: true, playback: fixed", "already starts by itself"),
        ("keys: {Spcae: left}\n", "trials: 1", "Did you mean 'space'"),
        ("keys: {a: left, A: right}\n", "trials: 1", "twice"),
        ("keys: {a: lfet}\n", "trials: 1", "left"),
    ],
)
def test_validation_rejects_inconsistent_options(tmp_path, header, step, message):
    with pytest.raises(StudyValidationError, match=message):
        make_tone_study(tmp_path, f"{{kind: compare, {step}}}", header)


def test_key_names_and_actions_accept_any_spelling(tmp_path):
    header = "keys: {f1: Left, page up: 2, 1: CONFIRM}\n"
    study = make_tone_study(tmp_path, "{kind: compare}", header).study
    assert study.keys == {"F1": "left", "PageUp": "2", "1": "confirm"}


def test_comment_is_exported_as_text_for_spreadsheets_and_webmushra(tmp_path):
    study = make_grid_study(tmp_path, "{kind: mushra, training: false}", programmes=["jazz"])
    comment = '=1+1, "très" fort'
    with closing(open_session(study, tmp_path / "sessions")) as runner:
        log_response(runner, [50] * len(runner.advance_to_trial().stimuli), comment)
    write_export(tmp_path / "sessions", tmp_path / "export", webmushra=True)
    for name, column in (("ratings.csv", "comment"), ("mushra.csv", "rating_comment")):
        with (tmp_path / "export" / name).open(encoding="utf-8-sig") as file:
            assert {row[column] for row in csv.DictReader(file)} == {f"'{comment}"}
