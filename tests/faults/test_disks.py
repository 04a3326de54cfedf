import shutil
from contextlib import closing

import pytest

from earmark.errors import EarmarkError
from earmark.session.log.jsonl import LogWriteError
from earmark.session.log.record import get_personal_path, read_record
from earmark.session.store.changes import validate_study_and_sessions
from earmark.session.store.collection import load_sessions
from earmark.session.store.withdrawal import plan_withdrawal, withdraw_subject
from earmark.session.updates import SessionEnded, SessionPaused
from earmark.storage.files import write_atomically
from tests.faults.harness import enforce_file_permissions, simulate_full_disk
from tests.studies import answer_trials, export_log_tables, make_study, open_session, run_session


def unmount_share(sessions_directory):
    """Move the parent directory away, and put a file at its path so that it cannot be recreated."""
    share = sessions_directory.parent
    shutil.move(share, share.with_name("away"))
    share.touch()


def mount_share(sessions_directory):
    sessions_directory.parent.unlink()
    shutil.move(sessions_directory.parent.with_name("away"), sessions_directory.parent)


def list_fallback_files(tmp_path):
    return [path for path in tmp_path.glob("settings/spare/**/*") if path.is_file()]


def test_full_disk_pauses_and_resume_writes_the_pending_answer(start_worker):
    harness = start_worker()
    harness.answer_trials(0)
    with simulate_full_disk(harness.log):
        harness.submit_answer(1)
        assert "Free some space" in harness.wait_for_update(SessionPaused).error_message
        for command in (
            harness.worker.undo_answer,
            harness.worker.end_session,
            harness.worker.resume_session,
        ):
            command()
            assert "Do not quit" in harness.wait_for_update(SessionPaused).error_message
        assert harness.worker.has_unsaved_answers
        assert harness.read_saved_responses() == [0]
    harness.resume_session()
    assert (
        harness.read_saved_responses(),
        harness.page.trial_number,
        harness.worker.has_unsaved_answers,
    ) == ([0, 1], 3, False)


def test_full_disk_keeps_a_joint_answer_and_its_comment_once(start_worker, tmp_path):
    text = """
        title: Joint
        stimuli: audio
        features: none
        subject_undo: true
        steps: [{kind: compare, ask: together, questions: {a: Livelier, b: Sadder}, comments: true}]
    """
    harness = start_worker(study=make_study(tmp_path, text))
    harness.answer_trials([0, 0])
    with simulate_full_disk(harness.log):
        harness.worker.undo_for_subject(harness.page.trial_number)
        harness.wait_for_update(SessionPaused)
    harness.resume_session()
    with simulate_full_disk(harness.log):
        for _ in range(2):  # a double press
            harness.submit_answer([1, 0], "hiss")
            harness.wait_for_update(SessionPaused)
    harness.resume_session()
    rows = export_log_tables(harness.log)["answers"]
    assert [(row["question"], row["winner"] == row["b"], row.get("comment")) for row in rows] == [
        ("a", False, None),
        ("b", False, None),
        ("a", True, "hiss"),
        ("b", False, "hiss"),
    ]


def test_read_only_directory_pauses_until_it_is_writable(start_worker, tmp_path):
    with enforce_file_permissions():
        harness = start_worker()
        harness.answer_trials(0, 1, 0)
        harness.log.parent.chmod(0o555)
        harness.submit_answer("Aarhus")
        assert "Permission denied" in harness.wait_for_update(SessionPaused).error_message
        harness.worker.resume_session()
        assert "every answer is safe" in harness.wait_for_update(SessionPaused).error_message
        harness.log.parent.chmod(0o755)
        harness.resume_session()
    assert harness.read_saved_responses() == [0, 1, 0, "Aarhus"]
    assert list_fallback_files(tmp_path) == []


def test_validation_rejects_read_only_directory(validated_study, sessions_directory):
    sessions_directory.mkdir(parents=True, mode=0o555)
    with enforce_file_permissions(), pytest.raises(EarmarkError, match="cannot be written to"):
        validate_study_and_sessions(validated_study.path, sessions_directory)


def test_resume_restores_logs_and_lock_in_deleted_directory(
    start_worker, validated_study, sessions_directory
):
    harness = start_worker()
    harness.answer_trials(0, 1, 0, "Aarhus")
    shutil.rmtree(sessions_directory)
    harness.submit_answer(1)
    harness.wait_for_update(SessionPaused)
    harness.worker.resume_session()
    assert harness.wait_for_update(SessionEnded).ending == "finished"
    assert harness.read_saved_responses() == [0, 1, 0, "Aarhus", 1]
    with pytest.raises(EarmarkError, match="open in another window"):
        open_session(validated_study, sessions_directory)


@pytest.fixture
def offline_session(start_worker, sessions_directory):
    """A session closed while its directory was unmounted. Only the fallback log has answer 4."""
    harness = start_worker()
    harness.answer_trials(0, 1, 0)
    unmount_share(sessions_directory)
    harness.worker.log_event("stop")
    harness.submit_answer("Aarhus")
    harness.wait_for_update(SessionPaused)
    harness.close_worker()
    mount_share(sessions_directory)
    assert harness.read_saved_responses() == [0, 1, 0]
    return harness


def test_resume_recovers_fallback_log(offline_session, start_worker, tmp_path):
    assert start_worker().page.trial_number == 5
    assert offline_session.read_saved_responses() == [0, 1, 0, "Aarhus"]
    assert list_fallback_files(tmp_path) == []


def test_load_sessions_includes_fallback_answers(offline_session, sessions_directory):
    assert len(load_sessions(sessions_directory).records[0].answers) == 4


def test_withdrawal_deletes_fallback_logs_and_temporary_files(
    offline_session, sessions_directory, tmp_path, monkeypatch
):
    with monkeypatch.context() as crash:
        crash.setattr("pathlib.Path.replace", lambda *_: None)
        crash.setattr("pathlib.Path.unlink", lambda *_, **__: None)
        write_atomically(get_personal_path(offline_session.log), b"Aarhus")
    withdraw_subject(plan_withdrawal(sessions_directory, "S01"))
    assert [path.suffix for path in tmp_path.rglob("*") if path.is_file()] == [".annotation"]


def test_fallback_log_does_not_overwrite_a_diverged_log(
    offline_session, validated_study, sessions_directory, tmp_path, monkeypatch
):
    with monkeypatch.context() as other_booth:
        other_booth.setenv("EARMARK_SETTINGS", str(tmp_path / "other"))
        run_session(validated_study, sessions_directory)
    collection = load_sessions(sessions_directory)
    assert collection.records[0].ending == "finished"
    assert "Some answers are only in" in collection.notes[-1]


def test_concurrent_writer_without_lock_overwrites_no_answers(validated_study, sessions_directory):
    with closing(open_session(validated_study, sessions_directory)) as first:
        answer_trials(first, 1)
        next(sessions_directory.glob("*/.*.lock")).unlink()
        log = run_session(validated_study, sessions_directory, count=2)
        with pytest.raises(LogWriteError):
            answer_trials(first, 1)
        with pytest.raises(LogWriteError, match="another booth"):
            answer_trials(first, 1)
    assert len(read_record(log).answers) == 3


def test_two_workers_share_a_directory(start_worker, sessions_directory):
    first, second = start_worker("S01"), start_worker("S02")
    for value in (0, 1, 0):
        first.answer_trials(value)
        second.answer_trials(1 - value)
    answers_by_subject = {
        r.header.subject_number: r.answers for r in load_sessions(sessions_directory).records
    }
    assert {n: [a.value for a in answers] for n, answers in answers_by_subject.items()} == {
        1: [0, 1, 0],
        2: [1, 0, 1],
    }


def test_load_sessions_ignores_corrupt_preview_log(validated_study, sessions_directory):
    run_session(validated_study, sessions_directory, count=1)
    preview = run_session(validated_study, sessions_directory, "preview", count=2, mode="preview")
    preview.write_bytes(preview.read_bytes().replace(b'{"event": "trial"', bytes(17), 1))
    assert [record.header.subject for record in load_sessions(sessions_directory).records] == [
        "S01"
    ]
