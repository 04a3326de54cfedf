from contextlib import closing

import pytest

from earmark.study.issues import StudyValidationError
from earmark.study.validation.validator import validate_study
from tests.studies import make_grid_study, open_session, write_tone


@pytest.mark.parametrize(
    ("step", "expected_message"),
    [
        ("{kind: mushra, reference: referense}", "Did you mean 'reference'?"),
        ("{kind: abx, reference: aac}", "confused with the hidden reference"),
        ("{kind: abx, stimuli: audio/pop/reference.wav}", "no condition to compare"),
        ("{kind: abx, training: no, training_only: yes}", "contradicts `training: false`"),
        ("{kind: abx, training_only: yes, shuffle: all}, {kind: mushra, shuffle: all}", "be mixed"),
        ("{kind: mushra, playback: fixed}", "Delete `playback`"),
        ("{kind: bs1116, replays: 0}", "Delete `replays`"),
        ("{kind: mushra, anchors: [anchor50]}", "'anchor35' or 'anchor70'"),
        ("{kind: rate, scale: categories}", "have no names"),
        ("{kind: rate, scale: likert}", "no statement"),
        ("{kind: rate, scale: acr, values: [1, 2]}", "give 5 values"),
        ("{kind: rate, values: [5, 1]}", "must rise"),
        ("{kind: rate, trials: 5, rounds: 2}", "set twice"),
        ("{kind: rate, repeats: 0.1}", "rounds: 2"),
        ("{kind: odd, stop_at: 0.9}", "Delete `stop_at`"),
        ("{kind: rank, per_page: 5}", "needs 5 stimuli"),
    ],
)
def test_invalid_step_error_gives_line_and_fix(tmp_path, step, expected_message):
    with pytest.raises(StudyValidationError) as exc_info:
        make_grid_study(tmp_path, step, programmes=["pop"])
    [message] = exc_info.value.messages
    assert "study.yaml, line 4" in message
    assert expected_message in message


def test_mushra_allows_at_most_twelve_signals(tmp_path):
    conditions = ["reference", *"abcdefghij"]
    assert make_grid_study(
        tmp_path, "{kind: mushra, anchors: [anchor35]}", conditions, ["pop"]
    ).trial_count
    with pytest.raises(StudyValidationError, match="'pop' has 13 signals"):
        make_grid_study(tmp_path, "{kind: mushra}", conditions, ["pop"])


def test_mushra_rejects_anchor_above_nyquist_frequency(tmp_path):
    validated = make_grid_study(tmp_path, "{kind: mushra}", programmes=["pop"])
    write_tone(tmp_path / "audio/pop/reference.wav", rate=8000)
    with pytest.raises(StudyValidationError, match=r"reference\.wav: An anchor at 7000 Hz"):
        validate_study(validated.path)


def test_question_without_wording_uses_default(tmp_path):
    validated = make_grid_study(tmp_path, "{kind: abx, form: two_interval, questions: {timbre: }}")
    with closing(open_session(validated, tmp_path / "sessions")) as runner:
        assert runner.advance_to_trial().question == "timbre"
        assert runner.build_page().wording == "Which one is the reference?"


@pytest.mark.parametrize("kind", ["abx", "rate"])
def test_design_over_trial_limit_is_rejected(tmp_path, kind):
    questions = ", ".join(f"q{number}: Why {number}" for number in range(20))
    with pytest.raises(StudyValidationError, match="over 100,000"):
        make_grid_study(tmp_path, f"{{kind: {kind}, rounds: 1000, questions: {{{questions}}}}}")
