import os
import random
import shutil
import signal
import time
from contextlib import closing, suppress
from datetime import datetime, timedelta
from pathlib import Path
from unittest import mock

import pytest

from earmark.errors import EarmarkError
from earmark.session.log.header import read_header
from earmark.session.store.annotating import annotate_sessions, undo_annotation
from earmark.session.store.collection import load_sessions
from earmark.session.store.table import build_session_table
from earmark.session.store.withdrawal import plan_withdrawal, withdraw_subject
from tests.faults.harness import simulate_full_disk
from tests.studies import answer_trials, open_session, run_session


@pytest.fixture
def sessions(validated_study, sessions_directory):
    """The UUIDs of two finished sessions."""
    logs = [run_session(validated_study, sessions_directory, name) for name in ("S01", "S02")]
    return [read_header(log).session for log in logs]


def add_notes_until_killed(directory, session, delay_seconds):
    """Return the notes that a child process confirmed before it was killed."""
    reader, writer = os.pipe()
    if (child_pid := os.fork()) == 0:
        with suppress(BaseException):
            while True:
                note = annotate_sessions(directory, "note", [session], os.urandom(8).hex()).text
                os.write(writer, f"{note}\n".encode())
        os._exit(1)
    os.close(writer)
    with os.fdopen(reader) as lines:
        confirmed = [next(lines)]
        time.sleep(delay_seconds)
        os.kill(child_pid, signal.SIGKILL)
        confirmed += lines
    assert os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1]) == -signal.SIGKILL
    return [line.strip() for line in confirmed]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_sigkill_loses_no_confirmed_annotation_and_damages_none(sessions, sessions_directory):
    rng, confirmed = random.Random(0), []
    for _ in range(8):
        confirmed += add_notes_until_killed(sessions_directory, sessions[0], rng.uniform(0, 0.01))
    table = build_session_table(sessions_directory)
    assert [note for note in table.rows[0].notes if note in confirmed] == confirmed
    assert table.notes == []


def test_full_disk_rejects_an_annotation_whole(sessions, sessions_directory, tmp_path):
    (empty_file := tmp_path / "empty").touch()
    with simulate_full_disk(empty_file), pytest.raises(EarmarkError, match="cannot be written"):
        annotate_sessions(sessions_directory, "pilot", sessions)
    table = build_session_table(sessions_directory)
    assert (table.annotations, table.notes) == ([], [])
    annotate_sessions(sessions_directory, "pilot", sessions)
    assert [row.exclusion for row in build_session_table(sessions_directory).rows] == ["pilot"] * 2


def test_full_disk_does_not_prevent_deleting_a_subject(sessions, sessions_directory, tmp_path):
    (empty_file := tmp_path / "empty").touch()
    withdrawal = plan_withdrawal(sessions_directory, "S01")
    with simulate_full_disk(empty_file), pytest.raises(EarmarkError, match="files are deleted"):
        withdraw_subject(withdrawal)
    assert [row.subject for row in build_session_table(sessions_directory).rows] == ["S02"]


def test_annotation_that_fails_in_one_directory_is_in_none(sessions, sessions_directory):
    [directory] = sessions_directory.iterdir()
    copy = shutil.copytree(directory, sessions_directory / "copy")
    (copy / "annotations").touch()  # a file, where a directory is needed
    with pytest.raises(EarmarkError, match="cannot be written"):
        annotate_sessions(sessions_directory, "note", sessions, "late")
    assert build_session_table(sessions_directory).annotations == []


@pytest.mark.parametrize("deleted_count", range(4))
def test_interrupted_withdrawal_is_in_effect_and_can_be_completed(
    sessions, sessions_directory, deleted_count
):
    annotate_sessions(sessions_directory, "correct_id", sessions[:1], "S10")
    annotate_sessions(sessions_directory, "note", sessions[:1], "has tinnitus")
    withdrawal, unlink = plan_withdrawal(sessions_directory, "S10"), Path.unlink
    assert len(withdrawal.files) == 4  # the log, the personal file and both annotations

    def unlink_until_killed(path, **options):
        if (
            path in withdrawal.files
            and sum(map(Path.exists, withdrawal.files)) + deleted_count == 4
        ):
            raise KeyboardInterrupt
        unlink(path, **options)

    with mock.patch.object(Path, "unlink", unlink_until_killed), pytest.raises(KeyboardInterrupt):
        withdraw_subject(withdrawal)
    for is_complete in (False, True):
        if is_complete:
            withdraw_subject(plan_withdrawal(sessions_directory, "S10"))
        collection = load_sessions(sessions_directory)
        assert [record.header.subject for record in collection.records] == ["S02"]
        assert [exclusion.kind for exclusion in collection.exclusions] == ["withdrawn"]
    assert not any(map(Path.exists, withdrawal.files))


def test_two_booths_agree_after_merging_despite_a_slow_clock(
    sessions, sessions_directory, tmp_path, monkeypatch
):
    class SlowDatetime(datetime):
        @classmethod
        def now(cls):
            return datetime.now() - timedelta(days=1)

    first_booth = sessions_directory
    pilot = annotate_sessions(first_booth, "pilot", sessions[:1])
    annotate_sessions(first_booth, "group", sessions[1:], "novice")
    second_booth = shutil.copytree(first_booth, tmp_path / "second booth")
    annotate_sessions(first_booth, "note", sessions[:1], "from the first booth")
    monkeypatch.setattr("earmark.session.log.annotations.datetime", SlowDatetime)
    undo_annotation(second_booth, pilot.id)
    annotate_sessions(second_booth, "group", sessions[1:], "expert")
    shutil.copytree(first_booth, second_booth, dirs_exist_ok=True)
    shutil.copytree(second_booth, first_booth, dirs_exist_ok=True)
    for source in (first_booth, second_booth, tmp_path):
        table = build_session_table(source)
        assert [(row.exclusion, row.group, row.notes) for row in table.rows] == [
            ("", "", ("from the first booth",)),
            ("", "expert", ()),
        ]
        assert len(table.annotations) == 5


def test_annotating_a_running_session_leaves_its_log_alone(validated_study, sessions_directory):
    with closing(open_session(validated_study, sessions_directory)) as runner:
        answer_trials(runner, 1)
        annotate_sessions(sessions_directory, "correct_id", [runner.header.session], "S10")
        with pytest.raises(EarmarkError, match="open in another window"):
            open_session(validated_study, sessions_directory, "S10")
        answer_trials(runner)
    [row] = build_session_table(sessions_directory).rows
    assert (row.subject, row.status) == ("S10", "finished")
