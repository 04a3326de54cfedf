import shutil
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from earmark import Items, Learner
from earmark.errors import EarmarkError
from earmark.session.export.writer import write_export
from earmark.session.store.withdrawal import plan_withdrawal, withdraw_subject
from earmark.session.trial import PlaybackMetrics
from earmark.storage.tables.table import read_table
from tests.studies import (
    MINIMAL_STUDY,
    export_log_tables,
    make_grid_study,
    make_study,
    open_session,
    read_logged_events,
    run_session,
)

NAMES = ["-6dB", "=x", "007", "NA", "é,;"]


def test_answers_are_exported_unchanged_and_formulas_escaped(tmp_path):
    study = make_study(tmp_path, MINIMAL_STUDY + "        ties: true\n", NAMES)
    expected = []
    with closing(open_session(study, tmp_path / "s", "=cmd")) as runner:
        runner.log_answer(runner.advance_to_trial().number, 1, PlaybackMetrics())
        runner.undo_answer()
        for value in (0, 1, None, 1, 0, 0, 1, 1):
            trial = runner.advance_to_trial()
            metrics = PlaybackMetrics(
                response_time=2.5, play_counts=(1, 3), played_seconds=(1.0, 2.0), dropout_count=1
            )
            runner.log_answer(trial.number, value, metrics)
            expected.append((*trial.stimuli, "tie" if value is None else trial.stimuli[value]))
    write_export(tmp_path / "s", tmp_path / "out")
    path = tmp_path / "out" / "answers.csv"
    table = read_table(path)
    assert list(zip(*map(table.get_strings, ("a", "b", "winner")), strict=True)) == expected
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    frame = pd.read_csv(path, keep_default_na=False, dtype={"a": str, "b": str})
    assert not pd.concat([frame.a, frame.b, frame.subject]).str.match("[=+@-]").any()
    assert frame.loc[0, ["response_time", "plays_b", "heard_a", "dropouts"]].tolist() == [
        2.5,
        3,
        1,
        1,
    ]
    assert frame.finished.dtype == bool
    subjects = pd.read_csv(tmp_path / "out" / "subjects.csv")
    assert subjects.loc[0, ["status", "answers", "taken_back"]].tolist() == ["unfinished", 8, 1]


def test_scores_of_each_programme_follow_its_own_ratings(tmp_path):
    study = make_grid_study(
        tmp_path, "{kind: mushra, training: false, anchors: []}", programmes="pqr"
    )
    ratings = {"reference": 100, "aac": 70, "mp3": 45, "opus": 20}
    with closing(open_session(study, tmp_path / "s")) as runner:
        while trial := runner.advance_to_trial():
            values = [ratings[stimulus.split("/")[-1]] for stimulus in trial.stimuli]
            values = [60] * len(values) if trial.programme == "r" else values
            runner.log_answer(trial.number, values, PlaybackMetrics())
    rows = pd.DataFrame(export_log_tables(runner.log.path)["scores"])
    means = rows.pivot_table("mean", "programme", "item")[list(ratings)]
    assert list(means.index) == ["", "p", "q", "r"]
    assert means.loc["p"].is_monotonic_decreasing
    assert means.loc["p", "reference"] - means.loc["p", "opus"] > 1
    np.testing.assert_allclose(means.loc["p"], means.loc["q"], atol=1e-3)
    np.testing.assert_allclose(means.loc["r"], 0, atol=1e-3)


def test_scores_exclude_panel_prior_and_predictions_include_it(tmp_path):
    study = make_study(tmp_path, MINIMAL_STUDY + "        practice: 2\n    panel: true\n")
    run_session(study, tmp_path / "s", "S01")
    log = run_session(study, tmp_path / "s", "S02")
    write_export(tmp_path / "s", tmp_path / "out")
    individual = Learner(Items(list("abcde")))
    for event in read_logged_events(log, "answer")[2:]:
        individual.tell(event["stimuli"], event["value"])
    scores, predictions = (
        pd.read_csv(tmp_path / "out" / name).query("subject == 'S02'")
        for name in ("scores.csv", "predictions.csv")
    )
    np.testing.assert_allclose(scores["mean"], individual.scores().mean, atol=1e-4)
    np.testing.assert_allclose(scores["sd"], individual.scores().sd, atol=1e-4)
    assert not np.allclose(predictions["mean"], scores["mean"], atol=0.01)


def test_grid_trials_stay_within_programme_and_scores_include_pooled(tmp_path):
    text = MINIMAL_STUDY.replace("stimuli: audio", "stimuli: audio/{programme}/{condition}")
    study = make_study(tmp_path, text, [f"{p}/{c}" for p in ("jazz", "pop") for c in "xyz"])
    log = run_session(study, tmp_path / "s")
    for trial in read_logged_events(log, "trial"):
        assert {stimulus_id.split("/")[0] for stimulus_id in trial["stimuli"]} == {
            trial["programme"]
        }
    write_export(tmp_path / "s", tmp_path / "out")
    scores = pd.read_csv(tmp_path / "out" / "scores.csv", keep_default_na=False)
    assert scores.groupby("programme")["item"].sum().to_dict() == dict.fromkeys(
        ["", "jazz", "pop"], "xyz"
    )


def test_export_excludes_simulated_preview_and_duplicate_sessions(tmp_path):
    study = make_study(tmp_path)
    run_session(study, tmp_path / "s", "sim01", mode="simulated")
    run_session(study, tmp_path / "s", "try", mode="preview")
    assert "These sessions are simulated." in write_export(tmp_path / "s", tmp_path / "out").notes
    assert pd.read_csv(tmp_path / "out" / "answers.csv").simulated.all()
    log = run_session(study, tmp_path / "s", "S01", count=2)
    shutil.copy(log, tmp_path / "s" / "backup.jsonl")
    run_session(study, tmp_path / "s", "S01")
    notes = write_export(tmp_path / "s", tmp_path / "out").notes
    assert pd.read_csv(tmp_path / "out" / "answers.csv").subject.tolist() == ["S01"] * 8
    assert "Left out as simulated: 1 session." in notes


def test_withdraw_subject_deletes_only_that_subjects_files(tmp_path):
    study = make_study(tmp_path)
    sessions = tmp_path / "s"
    damaged = run_session(study, sessions, "S1")
    run_session(study, sessions, "S1")
    damaged.write_text("corrupt")
    damaged.with_suffix(".personal").write_text("{}")
    others = {run_session(study, sessions, subject, count=1) for subject in ("S10", "S1-2")}
    withdraw_subject(plan_withdrawal(sessions, "s1"))
    assert {
        path
        for path in sessions.rglob("*")
        if path.is_file() and path.suffix not in (".lock", ".annotation")
    } == others
    with (
        closing(open_session(study, sessions, "S10")),
        pytest.raises(EarmarkError, match="is open"),
    ):
        withdraw_subject(plan_withdrawal(sessions, "S10"))


def test_stale_export_files_are_reported_and_not_modified(tmp_path):
    run_session(make_study(tmp_path), tmp_path / "s")
    (tmp_path / "out" / "take_home" / "gone").mkdir(parents=True)
    (tmp_path / "out" / "ratings.csv").write_text("old")
    assert write_export(tmp_path / "s", tmp_path / "out").notes == [
        "Existing files that this export did not write: ratings.csv, take_home/gone."
    ]
    assert (tmp_path / "out" / "ratings.csv").read_text() == "old"
