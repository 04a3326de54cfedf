import errno
import json
import os
import shutil
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.errors import EarmarkError
from earmark.session.log.jsonl import LogWriter, decode_line, encode_line, iter_decoded_lines
from earmark.session.log.outline import read_outline
from earmark.session.log.record import read_record
from tests.studies import make_study, run_session

JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(JSON)
def test_event_round_trips_as_one_line(value):
    event = {"event": "answer", "value": value}
    (line,) = encode_line(event).splitlines()
    assert decode_line(line) == event


@pytest.fixture(scope="module")
def log_bytes(tmp_path_factory):
    directory = tmp_path_factory.mktemp("log")
    return run_session(make_study(directory), directory, "Åse", count=3).read_bytes()


def test_truncated_log_keeps_every_complete_line(log_bytes, tmp_path):
    path = tmp_path / "truncated.jsonl"
    lines = log_bytes.splitlines(keepends=True)
    for length in range(len(log_bytes) - len(lines[-1]) - len(lines[-2]), len(log_bytes) + 1):
        path.write_bytes(log_bytes[:length])
        expected = [json.loads(line) for line in lines[: log_bytes[: length + 1].count(b"\n")]]
        assert (
            len(read_record(path).answers)
            == read_outline(path).answer_count
            == 2 + (len(expected) == len(lines))
        )
        with closing(LogWriter(path, durable=False)) as log:
            log.append_line({"event": "resume"})
        assert [*map(json.loads, path.read_bytes().splitlines())] == [
            *expected,
            {"event": "resume"},
        ]


def test_trailing_null_bytes_are_ignored(log_bytes, tmp_path):
    (tmp_path / "log.jsonl").write_bytes(log_bytes + bytes(300))
    assert len(read_record(tmp_path / "log.jsonl").answers) == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"format": 1', b'"format": 2', "line 1: the log has format 2, from a newer Earmark"),
        (b'{"event": "answer"', b'{"event": answer"', "line 3: this line is damaged"),
        (b'"value"', b'"other"', "line 3: this answer event has a missing"),
    ],
)
def test_read_record_rejects_newer_or_corrupt_log_with_line_number(
    log_bytes, tmp_path, old, new, message
):
    (tmp_path / "log.jsonl").write_bytes(log_bytes.replace(old, new, 1))
    with pytest.raises(EarmarkError, match=message):
        read_record(tmp_path / "log.jsonl")


def test_append_line_retried_after_disk_full_writes_once(tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with closing(LogWriter(tmp_path / "log.jsonl")) as log:
        log.append_line({"event": "one"})
        with monkeypatch.context() as patched:
            patched.setattr(os, "fsync", raise_disk_full)
            with pytest.raises(EarmarkError, match=r"No space left.*Free some space"):
                log.append_line({"event": "two"})
        assert list(iter_decoded_lines(log.path)) == [{"event": "one"}]
        log.append_line({"event": "two"})
    assert list(iter_decoded_lines(log.path)) == [{"event": "one"}, {"event": "two"}]


def test_append_line_rewrites_log_after_directory_is_deleted(tmp_path):
    with closing(LogWriter(tmp_path / "share" / "log.jsonl")) as log:
        log.append_line({"event": "one"})
        log.append_line({"event": "two"})
        shutil.rmtree(tmp_path / "share")
        with pytest.raises(EarmarkError, match="restore the directory"):
            log.append_line({"event": "three"})
        log.append_line({"event": "three"})
    assert [event["event"] for event in iter_decoded_lines(log.path)] == ["one", "two", "three"]
