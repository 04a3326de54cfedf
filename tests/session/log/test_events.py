import pytest

from earmark.session.log.events import (
    ActivityEvent,
    AnswerEvent,
    EndEvent,
    ResumeEvent,
    StartEvent,
    TrialEvent,
    UndoEvent,
    parse_event,
)
from earmark.session.log.header import read_header
from earmark.session.log.jsonl import decode_line, encode_line
from earmark.session.log.record import read_record
from earmark.session.trial import Answer, PlaybackMetrics, Trial
from tests.studies import make_study, run_session

TIME = "2030-01-01T12:00:00.000+00:00"
TRIAL = Trial(
    stimuli=("a", "b"), question="q", programme="p", detail={"pad": 1}, step_index=2, number=3
)
METRICS = PlaybackMetrics(
    response_time=1.5, play_counts=(1, 2), played_seconds=(0.5, 0.25), dropout_count=4
)


def serialize_event(event):
    return decode_line(encode_line(event.to_json() | {"time": TIME}))


@pytest.mark.parametrize(
    "event",
    [
        StartEvent(2, "easiest", "high"),
        TrialEvent(TRIAL, {"spread": 1.0}),
        AnswerEvent(Answer(TRIAL, [0.5, 1], METRICS, TIME)),
        UndoEvent(3),
        ResumeEvent(3, {"device": "x"}, {"earmark": "1"}),
        ResumeEvent(None, {}),
        EndEvent("stopped", {"2": None}),
    ],
)
def test_state_event_round_trips(event):
    assert parse_event(serialize_event(event), {3: TRIAL}, {}) == event


def test_personal_value_is_omitted_from_the_log_and_parsed_from_the_personal_values():
    event = AnswerEvent(Answer(TRIAL, "Aarhus", METRICS, TIME), is_personal=True)
    fields = serialize_event(event)
    assert "Aarhus" not in str(fields)
    assert parse_event(fields, {3: TRIAL}, {3: "Aarhus"}) == event
    assert parse_event(fields, {3: TRIAL}, {}).answer.value is None


def test_activity_event_is_not_a_state_event():
    assert parse_event(serialize_event(ActivityEvent("play", 3, {"pad": 0})), {}, {}) is None


def test_record_keeps_only_the_last_model_state_and_header_matches(tmp_path):
    log_path = run_session(make_study(tmp_path), tmp_path, count=3)
    record = read_record(log_path)
    assert list(record.model_states) == [3]
    assert record.model_states[3] is not None
    assert [e.model_state for e in record.events if isinstance(e, TrialEvent)] == [None] * 3
    assert read_header(log_path) == record.header
