from contextlib import closing
from string import Template
from typing import get_args

import pytest

from earmark.study.issues import StudyValidationError
from earmark.study.phrases import Language, load_translation
from tests.studies import MINIMAL_STUDY, make_study, open_session


def get_placeholders(language):
    return {
        key: set(Template(text).get_identifiers())
        for key, text in load_translation(language).items()
    }


@pytest.mark.parametrize("language", [code for code in get_args(Language) if code != "en"])
def test_translation_has_same_keys_and_placeholders_as_english(language):
    assert get_placeholders(language) == get_placeholders("en")


def test_translate_uses_study_language_and_overrides(tmp_path):
    validated = make_study(
        tmp_path, MINIMAL_STUDY + "    language: DE\n    phrases: {booth.confirm: Los}\n"
    )
    assert (
        validated.study.translate("booth.confirm"),
        validated.study.translate("booth.stop"),
    ) == ("Los", "Stopp")
    with closing(open_session(validated, tmp_path)) as runner:
        runner.advance_to_trial()
        assert runner.build_page().wording == "Welchen bevorzugen Sie?"


@pytest.mark.parametrize(
    ("lines", "expected_message"),
    [
        ("    phrases: {booth.confrim: Go}\n", "Did you mean 'booth.confirm'"),
        ("        questions: {arousal: , valence: }\n", "Word each differently"),
    ],
)
def test_validation_rejects_unknown_phrase_or_duplicate_wording(tmp_path, lines, expected_message):
    with pytest.raises(StudyValidationError, match=expected_message):
        make_study(tmp_path, MINIMAL_STUDY + lines)
