from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.errors import EarmarkError
from earmark.study.editor.draft import Draft, replace_nested_value
from earmark.study.yaml.document import parse_document
from earmark.study.yaml.patcher import patch_yaml

STUDY_TEXT = dedent("""\
    # Pilot, spring
    Title: 'Mixes'   # for the lab book
    stimuli: audio
    level:

    steps:
    # warm up
    -   kind: instructions
        text: |
            Welcome.

            # Sit down
        # heading: Hello

    # the real thing
    -   Kind: Compare
        Listen at least: 1,5   # seconds
        trials: 007            # each
        questions: {liking: "Which?"}
    -   {kind: rest, minutes: 2}  # coffee
    # the end
    """)


def make_draft(tmp_path, text=STUDY_TEXT):
    (tmp_path / "study.yaml").write_bytes(text.encode())
    return Draft(tmp_path)


@pytest.mark.parametrize(
    ("key_path", "value", "before", "after"),
    [
        (("title",), "A: B", "'Mixes'   #", "'A: B'    #"),
        (("level",), "-20", "level:\n", "level: -20\n"),
        (("language",), "de", "level:\n", "level:\nlanguage: de\n"),
        (("steps", 1, "listen_at_least"), "2", "1,5   #", "2     #"),
        (("steps", 1, "trials"), None, "    trials: 007            # each\n", ""),
        (("steps", 1, "ties"), "true", '"Which?"}\n', '"Which?"}\n    ties: true\n'),
        (
            ("steps", 1, "questions", "fun"),
            "Fun, or not",
            '"Which?"',
            "\"Which?\", fun: 'Fun, or not'",
        ),
        (("steps", 2, "minutes"), "5", "minutes: 2}", "minutes: 5}"),
    ],
)
def test_set_value_changes_only_the_target_span(tmp_path, key_path, value, before, after):
    draft = make_draft(tmp_path)
    draft.set_value(key_path, value)
    assert draft.text == STUDY_TEXT.replace(before, after)


def test_set_value_preserves_heading(tmp_path):
    draft = make_draft(tmp_path, f"Pilot study\n\n{STUDY_TEXT}")
    draft.set_value(("stimuli",), "mine")
    assert draft.text == f"Pilot study\n\n{STUDY_TEXT}".replace("audio", "mine")


def test_set_value_extends_flow_list_without_spaces(tmp_path):
    draft = make_draft(tmp_path, "routing: [1,2]\n")
    draft.set_value(("routing",), ["1", "2", "3"])
    assert draft.text == "routing: [1, 2, 3]\n"


def test_set_data_moves_comments_with_reordered_steps(tmp_path):
    draft = make_draft(tmp_path)
    first, second, third = draft.get_value("steps")
    draft.set_data(replace_nested_value(draft.get_value(), ("steps",), [second, third, first]))
    assert sorted(draft.text.splitlines()) == sorted(STUDY_TEXT.splitlines())
    assert "# the real thing\n-   Kind: Compare" in draft.text
    assert draft.text.endswith("# Sit down\n    # heading: Hello\n# the end\n")


def test_set_value_omits_default_unless_line_has_comment(tmp_path):
    draft = make_draft(tmp_path)
    draft.set_value(("steps", 1, "ties"), "true")
    draft.set_value(("steps", 1, "trials"), None)  # the field is empty while it is retyped
    draft.set_value(("steps", 1, "trials"), "40", is_default=True)
    draft.set_value(("steps", 1, "ties"), "false", is_default=True)
    assert draft.text == STUDY_TEXT.replace("007 ", "40  ")


def test_undo_groups_consecutive_edits_of_one_key(tmp_path):
    draft = make_draft(tmp_path)
    for title in ("N", "Ne", "New"):
        draft.set_value(("title",), title)
    draft.undo()
    assert (draft.text, draft.can_undo) == (STUDY_TEXT, False)
    draft.redo()
    assert draft.get_value("title") == "New"


def test_set_value_rejects_anchor_edit_and_overrides_aliases(tmp_path):
    text = "steps:\n  - &a\n    kind: compare\n    trials: 5\n  - <<: *a\n    gap: 1\n  - *a\n"
    draft = make_draft(tmp_path, text)
    with pytest.raises(EarmarkError, match="anchor"):
        draft.set_value(("steps", 0, "trials"), "6")
    draft.set_value(("steps", 1, "trials"), "7")
    draft.set_value(("steps", 2, "trials"), "8")
    assert [step["trials"] for step in draft.get_value("steps")] == ["5", "7", "8"]
    assert "<<: *a" in draft.text


def test_save_preserves_line_endings_and_backs_up_external_change(tmp_path):
    draft = make_draft(tmp_path, STUDY_TEXT.replace("\n", "\r\n"))
    draft.set_value(("stimuli",), "mine")
    draft.path.write_bytes(b"title: theirs\r\n")
    assert draft.save().read_bytes() == b"title: theirs\r\n"
    assert (
        draft.path.read_bytes()
        == STUDY_TEXT.replace("audio", "mine").replace("\n", "\r\n").encode()
    )


def test_draft_recovers_unsaved_changes(tmp_path):
    draft = make_draft(tmp_path)
    draft.set_value(("title",), "Unsaved")
    draft.update_recovery_file()
    reopened = Draft(tmp_path)
    assert (reopened.was_recovered, reopened.get_value("title"), reopened.saved_text) == (
        True,
        "Unsaved",
        STUDY_TEXT,
    )
    draft.path.write_text("title: Changed meanwhile")
    assert Draft(tmp_path).save().read_text() == "title: Changed meanwhile"
    assert not Draft(tmp_path).was_recovered


TEXTS = st.text("ab :#-'\"\n\t[{,&*|>é0.\x85\xa0\u2028", max_size=8) | st.sampled_from(
    ["null", "~", "true", "1.50", "-0", "---", "1e3", "2020-01-01", "=", "?a", "a\n\nb\n", "a\n #"]
)
KEYS = st.sampled_from(["a", "b c", "1", "x: y", ""])
VALUES = st.recursive(
    TEXTS,
    lambda children: st.lists(children, max_size=3) | st.dictionaries(KEYS, children, max_size=3),
    max_leaves=5,
)
KEY_PATHS = st.sampled_from(
    [("title",), ("level",), ("new",), ("new", "inner"), ("steps", 1, "questions", "liking")]
    + [("steps", index, key) for index in range(3) for key in ("kind", "text", "trials")]
)


@settings(max_examples=60)
@given(st.lists(st.tuples(KEY_PATHS, st.none() | VALUES), max_size=4))
def test_patch_yaml_round_trips_edits_and_preserves_comments(tmp_path_factory, edits):
    text, document = STUDY_TEXT, parse_document(STUDY_TEXT, tmp_path_factory.getbasetemp())
    for key_path, value in edits:
        data = replace_nested_value(document.data, key_path, value)
        text, document = patch_yaml(text, document, data)
        assert parse_document(text, document.path).data == data
    for comment in ("# Pilot, spring", "# warm up", "# the real thing", "# coffee", "# the end"):
        assert comment in text
