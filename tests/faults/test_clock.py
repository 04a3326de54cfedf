from datetime import datetime, timedelta

import pytest

from earmark.session.log.record import read_record
from earmark.session.store.catalogue import filter_resumable, scan_sessions
from earmark.session.store.collection import load_sessions
from tests.studies import read_logged_events, run_session


@pytest.fixture(autouse=True)
def _reversed_clock(monkeypatch):
    class ReversedDatetime(datetime):
        current = datetime(2030, 1, 1)

        @classmethod
        def now(cls):
            cls.current -= timedelta(hours=1)
            return cls.current

    for module in ("log.session_log", "startup"):
        monkeypatch.setattr(f"earmark.session.{module}.datetime", ReversedDatetime)


def test_event_clock_is_monotonic_across_a_resume(validated_study, sessions_directory):
    run_session(validated_study, sessions_directory, count=2)
    events = read_logged_events(run_session(validated_study, sessions_directory))[1:]
    assert events[-1]["time"] < events[0]["time"]
    assert [event["clock"] for event in events] == sorted(event["clock"] for event in events)


def test_latest_visit_resumes_and_sorts_last(validated_study, sessions_directory):
    abandoned = run_session(validated_study, sessions_directory, count=1)
    finished = run_session(validated_study, sessions_directory, force_new_visit=True)
    assert filter_resumable(scan_sessions(sessions_directory)) == []
    latest = run_session(validated_study, sessions_directory, count=1)
    assert [entry.path for entry in filter_resumable(scan_sessions(sessions_directory))] == [latest]
    assert run_session(validated_study, sessions_directory, count=1) == latest
    assert len(read_record(latest).answers) == 2
    assert [r.path for r in load_sessions(sessions_directory).records] == [
        abandoned,
        finished,
        latest,
    ]
