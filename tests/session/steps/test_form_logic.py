from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from earmark.session.export.writer import write_export
from earmark.session.log.record import get_personal_path, read_record
from earmark.session.trial import PlaybackMetrics
from earmark.study.issues import StudyValidationError
from tests.studies import answer_trials, make_study, open_session, read_logged_events, run_session

FORMS_STUDY = """
    title: A whole visit
    stimuli: audio
    steps:
      - {kind: instructions, heading: Welcome, text: "Sit **down**."}
      - {kind: consent, text: May we?}
      - kind: questionnaire
        questions:
          - {name: town, wording: Where do you live?}
          - {name: age, wording: How old are you?, answer: number, low: 18}
      - {kind: sides, trials: 2}
      - {kind: level}
      - {kind: familiarise, examples: 3}
      - {kind: compare, trials: 2, practice: 1}
      - {kind: rest, minutes: 1}
"""


@pytest.fixture(scope="module")
def forms_study(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("visit"), FORMS_STUDY)


def log_answers(runner, *values):
    for value in values:
        runner.log_answer(runner.advance_to_trial().number, value, PlaybackMetrics())


def test_personal_answers_are_omitted_from_log_and_exported_separately(forms_study, tmp_path):
    with closing(open_session(forms_study, tmp_path)) as runner:
        log_answers(runner, None, True, "=Århus", 37)
    log = run_session(forms_study, tmp_path)
    assert "rhus" not in log.read_text()
    write_export(tmp_path, tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir() if "rhus" in path.read_text()] == [
        "questionnaires.csv"
    ]
    assert pd.read_csv(tmp_path / "out" / "questionnaires.csv").answer.tolist() == ["'=Århus", "37"]
    assert len(pd.read_csv(tmp_path / "out" / "answers.csv")) == 2
    get_personal_path(log).unlink()
    assert write_export(tmp_path, tmp_path / "out").sessions == 1


def test_declined_consent_ends_session(forms_study, tmp_path):
    with closing(open_session(forms_study, tmp_path)) as runner:
        log_answers(runner, None, False)
    with closing(open_session(forms_study, tmp_path)) as resumed:
        assert resumed.advance_to_trial() is None
    assert read_record(runner.log.path).ending == "declined"
    assert read_logged_events(runner.log.path, "trial")[-1]["detail"] == {"text": "May we?"}


@pytest.mark.parametrize(
    "earlier_step", ["{kind: compare}", "{kind: instructions, text: Hi, shuffle: x}"]
)
def test_consent_after_another_step_is_rejected(tmp_path, earlier_step):
    text = f"title: T\nstimuli: audio\nsteps: [{earlier_step}, {{kind: consent, text: May we?}}]"
    with pytest.raises(StudyValidationError, match="consent"):
        make_study(tmp_path, text)


def test_level_persists_after_resume_until_undone(forms_study, tmp_path):
    with closing(open_session(forms_study, tmp_path)) as runner:
        answer_trials(runner, 6)
        log_answers(runner, -7.5)
    with closing(open_session(forms_study, tmp_path)) as runner:
        runner.advance_to_trial()
        assert (runner.build_page().kind, runner.build_page().volume_db) == ("familiarise", -7.5)
        runner.undo_answer()
        runner.advance_to_trial()
        assert (runner.build_page().kind, runner.build_page().volume_db) == ("level", 0)


@pytest.mark.parametrize(
    "respond", [lambda ear: 1 - ear, lambda ear: 0], ids=["swapped", "one key"]
)
def test_sides_check_plays_one_channel_and_reports_failure(tmp_path, respond):
    study = make_study(tmp_path, "title: T\nsteps: [{kind: sides, trials: 2}]", "")
    with closing(open_session(study, tmp_path)) as runner:
        while trial := runner.advance_to_trial():
            peaks = np.abs(runner.get_sounds()[0].load(48_000).samples).max(axis=0)
            assert (peaks > 0).tolist() == [trial.detail["ear"] == 0, trial.detail["ear"] == 1]
            log_answers(runner, respond(trial.detail["ear"]))
        assert "failed the left/right check" in runner.build_snapshot().errors[0]
    write_export(tmp_path, tmp_path / "out")
    assert pd.read_csv(tmp_path / "out" / "setup.csv").value.tolist() == [False]
