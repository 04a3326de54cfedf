"""Booths that share a sessions directory at one time, or merge their directories later."""

import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from earmark.session import startup
from earmark.session.export.tables import build_tables
from earmark.session.store.collection import load_sessions
from earmark.session.store.withdrawal import plan_withdrawal, withdraw_subject
from tests.faults.all_step_kinds import answer_deterministically, read_deterministic_events
from tests.session.lab import COMPARE, Lab
from tests.studies import make_study, open_session, read_logged_events, run_session

DESIGN = """
    title: Design
    stimuli: audio/{programme}/{condition}
    features: none
    groups: [novice, expert]
    steps:
      - {kind: consent, text: May we., visits: 1}
      - {kind: mushra, training: false, anchors: [], programmes_per_subject: 1}
"""


@pytest.fixture
def slow_header(monkeypatch):
    """Lengthen the time between assigning a subject number and logging it, as a network does."""
    build_design = startup.build_design
    monkeypatch.setattr(startup, "build_design", lambda s: time.sleep(0.03) or build_design(s))


@pytest.mark.usefixtures("slow_header")
def test_simultaneous_subjects_get_balanced_programmes_at_every_visit(tmp_path, sessions_directory):
    names = [f"{programme}/{name}" for programme in "pq" for name in ("reference", "aac")]
    study = make_study(tmp_path, DESIGN, names)
    groups = {"S01": "novice", "S02": "novice", "S03": "expert", "S04": "expert"}
    with ThreadPoolExecutor(len(groups)) as booths:
        for requested_groups in (groups, dict.fromkeys(groups, "")):  # visit 2 keeps the group
            sessions = [
                booths.submit(run_session, study, sessions_directory, subject, group=group)
                for subject, group in requested_groups.items()
            ]
            assert all(session.result().exists() for session in sessions)
    rows = build_tables(load_sessions(sessions_directory).records, only=["ratings"])["ratings"]
    assert Counter((row["group"], row["visit"], row["programme"]) for row in rows) == {
        (group, visit, programme): 2  # the ratings of one page
        for group in ("novice", "expert")
        for visit in (1, 2)
        for programme in "pq"
    }
    assert len({(row["subject"], row["group"], row["programme"]) for row in rows}) == len(groups)


def test_group_goal_resumes_from_its_own_panel_after_another_booth_finishes(tmp_path):
    lab = Lab(tmp_path)
    lab.write_study("{kind: compare, trials: 4, goal: group}")
    lab.run_session("S01")
    logs = []
    for directory in (shutil.copytree(lab.sessions, tmp_path / "uninterrupted"), lab.sessions):
        with closing(open_session(lab.study, directory, "S02")) as runner:
            answer_deterministically(runner)
        if directory == lab.sessions:
            lab.run_session("S03")
        with closing(open_session(lab.study, directory, "S02")) as runner:
            while answer_deterministically(runner):
                pass
        logs.append(runner.log.path)
    assert read_deterministic_events(logs[1]) == read_deterministic_events(logs[0])
    [start] = read_logged_events(lab.run_session("S04"), "start")
    assert start["value"]["subjects"] == 3


@pytest.fixture
def booths(tmp_path):
    """Two booths with separate sessions directories."""
    first, second = (Lab(tmp_path / name, booth=name) for name in "ab")
    for booth in (first, second):
        booth.write_study(COMPARE)
    return first, second


def merge_sessions(source, target):
    shutil.copytree(source.sessions, target.sessions, dirs_exist_ok=True)


def list_included_sessions(booth):
    return [record.path.name for record in load_sessions(booth.sessions).records]


def test_withdrawal_covers_visits_that_only_the_other_booth_had(booths):
    first, second = booths
    expected = [first.run_session("S02").name]
    first.run_session("S01")
    merge_sessions(first, second)
    for _ in range(2):
        second.run_session("S01")
    withdraw_subject(plan_withdrawal(first.sessions, "S01"))
    merge_sessions(second, first)
    assert list_included_sessions(first) == expected
    assert len(plan_withdrawal(first.sessions, "S01").files) == 3


def test_withdrawal_spares_the_visit_that_follows_a_mistyped_id(booths):
    booth, _ = booths
    booth.run_session("S01")
    expected = [booth.run_session("S01").name]
    booth.annotate_sessions("correct_id", "S01:1", "S02")
    withdraw_subject(plan_withdrawal(booth.sessions, "S02"))
    assert list_included_sessions(booth) == expected


def test_withdrawing_a_returned_copy_spares_its_namesake(booths):
    first, second = booths
    namesake = first.run_session("S01")
    returned = second.run_session("S01")
    returned = returned.rename(returned.with_stem("from the second booth"))
    for _ in range(2):
        merge_sessions(second, first)
        withdrawal = plan_withdrawal(first.sessions, "S01 (2)")
        assert [path.name for path in withdrawal.files] == [returned.name]
        withdraw_subject(withdrawal)
    assert list_included_sessions(first) == [namesake.name]
