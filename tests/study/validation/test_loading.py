import pytest

from earmark.errors import EarmarkError
from earmark.study.issues import StudyValidationError
from earmark.study.validation.loading import load_study

STUDY_TEXT = """\
title: Été 007
stimuli: audio
loudness: off
steps:
  - kind: compare
    answer: degree
    questions:
      Wärme: Which is warmer?
    trials: 12
    listen_at_least: 1.5
"""


def load_from_text(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "study.yaml"
    path.write_bytes(text.encode(encoding))
    return load_study(path)


def collect_error_messages(tmp_path, text):
    with pytest.raises(StudyValidationError) as exc_info:
        load_from_text(tmp_path, text)
    return [
        message.removeprefix(str(tmp_path / "study.yaml")) for message in exc_info.value.messages
    ]


def test_load_study_applies_defaults(tmp_path):
    study = load_from_text(tmp_path, STUDY_TEXT)
    step = study.steps[0]
    assert (study.title, study.loudness, study.level) == ("Été 007", "off", -23)
    assert (step.questions, step.trials) == ({"Wärme": "Which is warmer?"}, 12)
    assert (step.listen_at_least, step.ties) == (1.5, False)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (STUDY_TEXT, "utf-8-sig"),
        (STUDY_TEXT, "utf-16"),
        (STUDY_TEXT, "utf-16-le"),
        (STUDY_TEXT, "cp1252"),
        ("# Lab 2\nMy study, May\n=============\n" + STUDY_TEXT, "utf-8"),
        (STUDY_TEXT.replace("\n", "\r\n"), "utf-8"),
        (STUDY_TEXT.replace("\n", "\r"), "utf-8"),
        (STUDY_TEXT.replace("1.5", "1,5"), "utf-8"),
        (STUDY_TEXT.replace("loudness: off", "Loudness: False"), "utf-8"),
        (STUDY_TEXT.replace("kind: compare", "KIND: Compare").replace("degree", "Degree"), "utf-8"),
        (STUDY_TEXT.replace("listen_at_least", "Listen at least"), "utf-8"),
        ("# mine\n\n---\n" + STUDY_TEXT + "    ties:\n", "utf-8"),
    ],
)
def test_load_study_is_independent_of_encoding_and_spelling(tmp_path, text, encoding):
    assert load_from_text(tmp_path, text, encoding) == load_from_text(tmp_path, STUDY_TEXT)


def test_load_study_normalizes_list_items_and_unicode_minus(tmp_path):
    study = load_from_text(
        tmp_path, "title: T\nlevel: −26,5\nsteps: [{kind: mushra, anchors: [Anchor35]}]"
    )
    assert (study.level, study.steps[0].anchors) == (-26.5, ["anchor35"])


def test_load_study_keeps_numeric_strings_as_text(tmp_path):
    study = load_from_text(
        tmp_path, "title: 2024\nstimuli: 007\nsteps: [{kind: compare, reference: 1.50}]"
    )
    assert (study.title, study.stimuli[0].file, study.steps[0].reference) == ("2024", "007", "1.50")


def test_load_study_errors_give_line_cause_and_fix(tmp_path):
    text = STUDY_TEXT.replace("trials: 12", "trails: 12").replace("1.5", "soon")
    text = text.replace("degree", "slider") + "  - kind: compar\n  - kind: compare\n    trials: 0\n"
    assert collect_error_messages(tmp_path, text) == [
        ", line 6: answer is 'slider', but should be 'choice' or 'degree'.",
        ", line 9: unknown key 'trails'. Did you mean 'trials'?",
        ", line 10: listen_at_least is 'soon', but should be a number, such as 1.5.",
        ", line 11: there is no kind of step called 'compar'. Did you mean 'compare'?",
        ", line 13: trials is '0', but should be greater than or equal to 1.",
    ]


@pytest.mark.parametrize("value", ["nan", "inf", "-1", "1,500"])
def test_load_study_rejects_non_finite_out_of_range_or_ambiguous_number(tmp_path, value):
    (message,) = collect_error_messages(tmp_path, STUDY_TEXT.replace("1.5", value))
    assert message.startswith(f", line 10: listen_at_least is '{value}'")


@pytest.mark.parametrize(
    ("step", "split_text"),
    [
        (
            "{kind: compare, questions: {warm: Which is warmer, A or B?}}",
            "Which is warmer, A or B?",
        ),
        ("{kind: rest, minutes: 1,5}", "1,5"),
        ("{kind: tune, processor: {kind: equaliser, bands: [62,5, 125]}}", "62,5"),
    ],
)
def test_load_study_rejects_value_split_by_flow_comma(tmp_path, step, split_text):
    with pytest.raises(EarmarkError) as exc_info:
        load_from_text(tmp_path, f"title: T\nrouting: [1,2,3]\nsteps: [{step}]")
    assert f"line 3: the comma splits {split_text!r}" in str(exc_info.value)


def test_load_study_resolves_merge_keys(tmp_path):
    text = "title: T\nsteps:\n- &one {kind: compare, trials: 3, ties: yes}\n- {<<: *one, trials: 4}"
    assert [(step.trials, step.ties) for step in load_from_text(tmp_path, text).steps] == [
        (3, True),
        (4, True),
    ]


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (ALIAS_BOMB, "after expanding aliases"),
        ("title: " + "[" * 900_000, "nested more than 20 deep"),
        ("title: &me [*me]", "nested more than 20 deep"),
        ("#" * 2**21, "exceeds the size limit"),
        ("title: a\ntitle: b", "line 2: 'title' is given twice"),
        ("title: a\nsteps:\n\t- kind: compare", "line 3: this is not valid YAML"),
        ("title: Mix: one or two\n", "line 1: this is not valid YAML"),
        ("level -30\n" + STUDY_TEXT, "starts with the key 'level'"),
        ("", "this is not a study file"),
        ("title: T\nsteps: []", "steps is empty"),
    ],
    ids=range(10),
)
def test_load_study_rejects_malformed_or_oversized_file(tmp_path, text, expected_message):
    with pytest.raises(EarmarkError, match=expected_message):
        load_from_text(tmp_path, text)
