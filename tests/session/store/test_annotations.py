import json
import shutil
from datetime import datetime, timedelta

import pytest

from earmark.errors import EarmarkError
from earmark.session.log.header import read_header
from earmark.session.store.annotating import undo_annotation
from earmark.session.store.catalogue import filter_resumable, scan_sessions
from earmark.session.store.history import suggest_subject_id
from earmark.session.store.table import build_session_table
from earmark.session.trial import PlaybackMetrics
from tests.session.lab import COMPARE, Lab
from tests.studies import read_logged_events, run_cli


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    lab.write_study(COMPARE, extra="panel: true")
    for subject in ("S01", "S02", "S03"):
        lab.run_session(subject)
    return lab


def list_rows(lab, *fields):
    rows = build_session_table(lab.sessions).rows
    return [tuple(getattr(row, field) for field in fields) for row in rows]


@pytest.mark.parametrize(
    ("kind", "sentence"),
    [
        ("pilot", "1 pilot session was left out (S02: asleep)."),
        ("dismiss", "1 abandoned session was left out (S02: asleep)."),
        ("exclude_session", "1 session was excluded (S02: asleep)."),
        ("exclude_subject", "1 subject was excluded (S02: asleep)."),
    ],
)
def test_left_out_session_is_absent_everywhere_until_undone(lab, kind, sentence):
    annotation = lab.annotate_sessions(kind, "S02", "asleep")
    sessions, export = lab.read_datasets()
    assert sessions.exclusions == export.exclusions
    for dataset in (sessions, export):
        assert (dataset.subjects, dataset.notes) == (("S01", "S03"), [sentence])
    assert suggest_subject_id(lab.study, lab.sessions) == "S04"
    replacement, next_log = lab.run_session("S04"), lab.run_session("S05")
    assert read_logged_events(replacement, "start")[0]["value"]["subjects"] == 2
    assert [read_header(log).subject_number for log in (replacement, next_log)] == [2, 4]
    undo = undo_annotation(lab.sessions, annotation.id)
    assert "S02" in lab.read_datasets()[1].subjects
    assert not (lab.export / "exclusions.csv").exists()
    undo_annotation(lab.sessions, undo.id)
    assert "S02" not in lab.read_datasets()[1].subjects


def test_subject_exclusion_covers_later_visits_and_session_exclusion_does_not(lab):
    lab.annotate_sessions("exclude_subject", "S01", "hearing loss")
    lab.annotate_sessions("exclude_session", "S02", "fire alarm")
    lab.run_session("S01")
    lab.run_session("S02")
    table = lab.read_table("subjects")
    assert table[["subject", "visit"]].to_numpy().tolist() == [["S03", 1], ["S02", 2]]


def test_suggestion_ignores_pilots_and_follows_corrected_ids(lab):
    lab.run_session("test999")
    lab.run_session("S40")
    lab.annotate_sessions("pilot", "test999")
    lab.annotate_sessions("correct_id", "S40", "S04")
    assert suggest_subject_id(lab.study, lab.sessions) == "S05"


def test_correction_joins_or_separates_subjects_and_renumbers_visits(lab):
    lab.run_session("S1")
    lab.run_session("S02")
    lab.annotate_sessions("correct_id", "S1", "s01")
    lab.annotate_sessions("correct_id", "S02:2", "S04")
    assert list_rows(lab, "subject", "visit")[3:] == [("S01", 2), ("S04", 1)]


def test_corrected_session_resumes_under_its_new_id(lab):
    log = lab.run_session("S44", count=1)
    lab.annotate_sessions("correct_id", "S44", "S04")
    assert lab.run_session("S04") == log


def test_dismissed_session_is_not_resumed_and_is_not_a_visit(lab):
    abandoned = lab.run_session("S04", count=1)
    lab.annotate_sessions("dismiss", "S04")
    assert filter_resumable(scan_sessions(lab.sessions)) == []
    assert (log := lab.run_session("S04")) != abandoned
    assert (read_header(log).visit, read_header(log).subject_number) == (1, 4)
    assert lab.read_datasets()[0].subjects == ("S01", "S02", "S03", "S04")


def test_group_and_note_reach_later_visits_the_export_and_the_analysis(lab):
    lab.annotate_sessions("group", "S01", "novice")
    lab.annotate_sessions("group", "S01", "expert")
    lab.annotate_sessions("note", "S01", "=left early")
    lab.run_session("S04", group="novice")
    assert read_header(lab.run_session("S01")).group == "expert"
    for dataset in lab.read_datasets():
        assert dataset.subject_attributes == {"group": {"S01": "expert", "S04": "novice"}}
    answers = lab.read_table("answers")
    assert answers.iloc[-1, -3:].to_dict() == {"visit": 2, "group": "expert", "booth": "booth-a"}
    assert lab.read_table("subjects").note[0] == "'=left early"


def test_group_renamed_after_the_latest_session_can_be_assigned(lab):
    lab.write_study("{kind: compare, trials: 1}", extra="groups: [Expret, Novice]")
    lab.run_session("S04", group="Expret")
    lab.write_study("{kind: compare, trials: 1}", extra="groups: [Expert, Novice]")
    assert lab.annotate_sessions("group", "S04", "expert").text == "Expert"


def test_table_agrees_with_the_export_and_shows_a_running_session(lab):
    lab.write_study("{kind: compare, trials: 4, practice: 1}")
    with lab.open_session("S04") as runner:
        for _ in range(4):
            metrics = PlaybackMetrics(response_time=30, dropout_count=1)
            runner.log_answer(runner.advance_to_trial().number, 0, metrics)
        runner.undo_answer()
        assert list_rows(lab, "is_running", "answered_count", "trial_count")[2:] == [
            (False, 4, 4),
            (True, 3, 5),
        ]
    assert list_rows(lab, "minutes", "dropouts")[-1] == (2, 2)
    exported = lab.read_table("subjects")[["status", "minutes", "dropouts", "study_version"]]
    assert list_rows(lab, "status", "minutes", "dropouts", "version") == list(
        exported.itertuples(index=False, name=None)
    )


def test_synchronized_session_of_another_computer_runs_until_its_events_stop(lab):
    log = lab.run_session("S04", count=1)
    assert list_rows(lab, "is_running")[-1] == (True,)
    time = (datetime.now().astimezone() - timedelta(minutes=10)).isoformat()
    with log.open("a") as file:
        file.write(json.dumps({"event": "shown", "time": time, "clock": 1, "trial": 2}) + "\n")
    assert list_rows(lab, "is_running")[-1] == (False,)


def test_annotations_are_copied_with_the_study_directory_and_apply_to_one_log(lab, tmp_path):
    lab.annotate_sessions("correct_id", "S03", "S30")
    copy = shutil.copytree(lab.sessions / "Tones", tmp_path / "copy")
    assert [row.subject for row in build_session_table(next(copy.glob("S03*"))).rows] == ["S30"]


def test_sessions_are_found_through_a_symbolic_link(lab, tmp_path):
    share = (lab.sessions / "Tones").rename(tmp_path / "share")
    (lab.sessions / "Tones").symlink_to(share)
    (share / "cycle").symlink_to(lab.sessions)
    assert suggest_subject_id(lab.study, lab.sessions) == "S04"
    assert lab.read_datasets()[0].notes == []


def test_malformed_header_of_another_subject_does_not_stop_a_session(lab):
    log = next(lab.sessions.rglob("S01*"))
    log.write_text(log.read_text().replace('"steps": [', '"steps": [1, ', 1))
    lab.run_session("S04")
    assert "study.steps cannot be read" in build_session_table(lab.sessions).notes[0]


def test_damaged_annotation_stops_results_but_not_sessions(lab):
    lab.annotate_sessions("pilot", "S01")
    [path] = lab.sessions.rglob("*.annotation")
    path.write_text("{")
    with pytest.raises(EarmarkError, match="this annotation cannot be read"):
        lab.read_datasets()
    lab.run_session("S04")
    assert str(path) in build_session_table(lab.sessions).notes[0]


def test_sessions_command_annotates_lists_and_undoes(lab, capsys):
    options = "--exclude", "S02", "--reason", "asleep", "--group", "s01", "expert"
    _, text, _ = run_cli(capsys, "sessions", lab.sessions, *options, "--correct", "S03", "S33")
    assert "excluded: asleep" in text
    listing = json.loads(run_cli(capsys, "sessions", lab.sessions, "--json")[1])
    assert [(row["subject"], row["group"], row["exclusion"]) for row in listing["sessions"]] == [
        ("S01", "expert", ""),
        ("S02", "", "excluded"),
        ("S33", "", ""),
    ]
    fit = json.loads(run_cli(capsys, "fit", lab.sessions, "--json")[1])["questions"]["preference"]
    assert list(fit["subjects"]) == ["S01", "S33"]
    for row in lab.read_table("panel_scores").itertuples():
        expected = [fit["scores"][row.item][key] for key in ("mean", "low", "high")]
        assert [row.mean, row.low95, row.high95] == pytest.approx(expected, abs=1e-4)
    _, text, _ = run_cli(
        capsys, "sessions", lab.sessions, "--undo", listing["annotations"][0]["id"]
    )
    assert "Excluded the subject S02: asleep (undone)" in text
    options = "--study", "tones", "--withdraw", "S33", "--yes", "--json"
    listing = json.loads(run_cli(capsys, "sessions", lab.sessions, *options)[1])
    assert [row["subject"] for row in listing["sessions"]] == ["S01", "S02"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--exclude", "S01"], "needs a reason"),
        (["--pilot", "S01", "--pilot", "S9"], "no subject or session 'S9'"),
        (["--dismiss", "S01"], "no abandoned session"),
        (["--note", "S01", "\x1b[2J"], "control character"),
        (["--undo", "x"], "no annotation 'x'"),
        (["--study", "Tunes"], "The studies are: 'Tones'"),
        (["--same-question", "preference", "x"], "The names are: 'preference'"),
    ],
)
def test_sessions_command_rejects_bad_input_and_writes_nothing(lab, capsys, options, message):
    code, _, error = run_cli(capsys, "sessions", lab.sessions, *options)
    assert code == 2
    assert message in error
    assert not list(lab.sessions.rglob("*.annotation"))
