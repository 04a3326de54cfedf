import shutil

import pytest

from earmark.analysis.export import export_results
from earmark.analysis.reading.source import read_source
from earmark.session.store.history import suggest_subject_id
from earmark.session.store.withdrawal import plan_withdrawal, withdraw_subject
from tests.session.lab import COMPARE, QUESTIONNAIRE, RATE, Lab
from tests.studies import run_cli


def copy_under_other_names(path, directory):
    content = path.read_bytes()
    copies = {
        f"{path.name}~": content,
        f"#{path.name}#": content,
        f"{path.stem} (conflicted copy){path.suffix}": content,
        f"backup/{len(content)}-{hash(content)}.bak": content,
        f".{hash(content)}.swp": b"b0VIM 9.1\0\0\0" + content.replace(b"\n", b"\0"),
        f"notepad {hash(content)}.txt": content.decode().encode("utf-16"),
    }
    (directory / "backup").mkdir(exist_ok=True)
    for name, data in copies.items():
        (directory / name).write_bytes(data)


def list_files(directory):
    return {path for path in directory.rglob("*") if path.is_file() and path.suffix != ".lock"}


@pytest.mark.parametrize("is_first_release", [False, True])
def test_withdrawal_deletes_copies_and_backups_by_content(tmp_path, capsys, is_first_release):
    lab = Lab(tmp_path, is_first_release=is_first_release)
    lab.write_study(QUESTIONNAIRE, COMPARE)
    files = {}
    for subject in ("S01", "S02"):
        log = lab.run_session(subject)
        for path in (log, log.with_suffix(".personal")):
            copy_under_other_names(path, log.parent)
        lab.annotate_sessions("note", subject, f"{subject} has tinnitus")
        files[subject] = list_files(lab.sessions)
    assert run_cli(capsys, "withdraw", lab.sessions, "--subject", "s02", "--yes")[0] == 0
    [record] = list_files(lab.sessions) - files["S01"]
    assert list_files(lab.sessions) == files["S01"] | {record}
    assert b"S02" not in record.read_bytes()


def test_withdrawal_follows_a_corrected_id(tmp_path):
    lab = Lab(tmp_path)
    lab.write_study(COMPARE)
    own, mistyped = lab.run_session("S01"), lab.run_session("S01")
    lab.annotate_sessions("correct_id", "S01:2", "S02")
    assert plan_withdrawal(lab.sessions, "S01").files == [own]
    assert mistyped in plan_withdrawal(lab.sessions, "S02").files


def test_copy_from_another_booth_stays_withdrawn(tmp_path):
    lab = Lab(tmp_path)
    lab.write_study(COMPARE)
    lab.run_session("S01")
    log = lab.run_session("S02")
    content = log.read_bytes()
    withdraw_subject(plan_withdrawal(lab.sessions, "S02"))
    assert suggest_subject_id(lab.study, lab.sessions) == "S03"
    log.write_bytes(content)
    for dataset in lab.read_datasets():
        assert dataset.subjects == ("S01",)
        assert "1 subject was withdrawn, and their data deleted." in dataset.notes
    withdraw_subject(plan_withdrawal(lab.sessions, "S02"))
    assert not log.exists()


def test_repeated_export_deletes_the_withdrawn_subjects_tables(tmp_path):
    lab = Lab(tmp_path)
    names = "reference", "aac"
    lab.write_study(COMPARE, names=names)
    lab.run_session("S01")
    tune = "{kind: tune, trials: 2, processor: {kind: gain, gain_db: [-9, 0]}, weighting: off}"
    lab.write_study(COMPARE, RATE, tune, "{kind: mushra, training: false}")
    lab.run_session("S02")
    export_results(lab.sessions, lab.export, webmushra=True)
    assert {"ratings.csv", "mushra.csv", "lss.csv", "take_home"} <= {
        p.name for p in lab.export.iterdir()
    }
    users_copy = shutil.copy(lab.export / "ratings.csv", lab.export / "my ratings.csv")
    (lab.export / "lms.csv").write_text("session_test_id,trial_id\nreal,webMUSHRA\n")
    withdraw_subject(plan_withdrawal(lab.sessions, "S02"))
    result = export_results(lab.sessions, lab.export)
    assert (
        result.notes[-1]
        == "Existing files that this export did not write: lms.csv, my ratings.csv."
    )
    assert [path for path in list_files(lab.export) if b"S02" in path.read_bytes()] == [users_copy]
    assert not (lab.export / "take_home").exists()
    assert read_source(lab.export).subjects == ("S01",)
