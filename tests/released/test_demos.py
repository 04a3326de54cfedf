"""An unfinished session of a demo resumes after an upgrade has changed that demo."""

import pytest

from earmark.errors import EarmarkError
from earmark.session.log.record import read_record
from earmark.session.store.changes import find_study_changes
from tests.session.lab import COMPARE, Lab


def test_demo_session_resumes_with_its_logged_design(tmp_path, monkeypatch):
    lab = Lab(tmp_path, is_first_release=True)
    lab.write_study(COMPARE)
    log = lab.run_session("S01", count=2)
    lab.write_study("{kind: compare, answer: degree, trials: 9}")
    with pytest.raises(EarmarkError, match="cannot resume"):
        lab.run_session("S01")
    monkeypatch.setattr("earmark.study.templates.studies._get_template_directory", tmp_path.resolve)
    assert find_study_changes(lab.study, log) == []
    assert lab.run_session("S01") == log
    assert [type(answer.value) for answer in read_record(log).answers] == [int] * 4
