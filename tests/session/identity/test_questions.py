import pytest

from earmark.errors import EarmarkError
from earmark.session.store.annotating import undo_annotation
from earmark.session.store.declarations import declare_same
from tests.session.lab import RATE, count_subjects
from tests.studies import read_logged_events, write_tone

BRIGHTNESS = "{kind: rate, scale: categories, labels: [Dark, Dull, Neutral, Clear, Bright]}"


@pytest.mark.parametrize(
    ("step", "scale"), [(BRIGHTNESS, "categories"), ("{kind: rate, scale: dcr}", "dcr")]
)
def test_default_questions_on_two_five_point_scales_give_two_results(lab, step, scale):
    lab.write_study(RATE, step)
    ratings = [
        event["value"][0] + 1 for event in read_logged_events(lab.run_session("S01"), "answer")
    ]
    for dataset in lab.read_datasets():
        actual = {question.name: question.ratings.value.tolist() for question in dataset.questions}
        assert actual == {"quality (acr)": ratings[:4], f"quality ({scale})": ratings[4:]}


def test_reworded_question_is_separate_until_declared_the_same(lab):
    for subject, word in (("S01", "better"), ("S02", "better"), ("S03", "worse")):
        lab.write_study(f"{{kind: compare, trials: 4, questions: {{q: Which is {word}}}}}")
        lab.run_session(subject)
    for dataset in lab.read_datasets():
        assert count_subjects(dataset) == {"q (1)": 2, "q (2)": 1}
        assert any("is better" in note and "is worse" in note for note in dataset.notes)
    declaration = declare_same(lab.sessions, "question", "q (1)", "q (2)")
    for dataset in lab.read_datasets():
        assert count_subjects(dataset) == {"q": 3}
        assert not any("kept apart" in note for note in dataset.notes)
    undo_annotation(lab.sessions, declaration.id)
    assert count_subjects(lab.read_datasets()[1]) == {"q (1)": 2, "q (2)": 1}


def test_renamed_question_is_pooled_and_repeated_wording_is_not(lab):
    step = "{{kind: rate, questions: {{{}: How good}}}}".format
    lab.write_study(step("before"), step("after"))
    lab.run_session("S01")
    lab.write_study(step("before"), step("later"))
    lab.run_session("S02")
    for dataset in lab.read_datasets():
        assert count_subjects(dataset) == {"before": 2, "later": 2}


def test_default_wording_is_pooled_across_methods_and_languages(lab):
    steps = "{kind: compare, trials: 2}", "{kind: rank, trials: 2}"
    for subject, language in (("S01", "en"), ("S02", "de")):
        lab.write_study(*steps, extra=f"language: {language}")
        lab.run_session(subject)
    assert count_subjects(lab.read_datasets()[0]) == {"preference": 2}


def test_question_in_another_background_is_separate(lab):
    write_tone(lab.directory / "hum.wav", 100, seconds=2)
    lab.write_study(RATE, "{kind: rate, scale: acr, background: {file: hum.wav, snr_db: 10}}")
    lab.run_session("S01")
    assert list(count_subjects(lab.read_datasets()[0])) == ["quality (1)", "quality (2)"]


def test_declaration_rejects_questions_on_different_ranges(lab):
    lab.write_study(RATE, "{kind: rate, questions: {slider: How good}}")
    lab.run_session("S01")
    with pytest.raises(EarmarkError, match=r"on the same scale.*'quality', 'slider'"):
        declare_same(lab.sessions, "question", "quality", "slider")
