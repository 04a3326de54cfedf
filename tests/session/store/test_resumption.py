import shutil

import pytest
import soundfile

from earmark.errors import EarmarkError
from earmark.session.log.record import read_record
from earmark.session.store.changes import validate_study_and_sessions
from tests.session.lab import QUESTIONNAIRE, Lab, swap_files
from tests.studies import write_tone

INTRO, OUTRO = "{kind: instructions, text: Welcom}", "{kind: instructions, text: Thnks}"
COMPARE = "{kind: compare, trials: 6, loudness: common}"
STEPS = INTRO, COMPARE, OUTRO


@pytest.fixture
def lab(tmp_path):
    """A lab whose S03 has passed the first page and answered two trials, in release 0.1.0."""
    lab = Lab(tmp_path / "lab", is_first_release=True)
    lab.write_study(*STEPS)
    lab.expected = read_record(lab.run_session("S03", mode="preview")).answers
    lab.log = lab.run_session("S03", count=3)
    lab.gains_db = lab.study.step_resources[1].gains_db
    return lab


def assert_resumes_unchanged(lab):
    with lab.open_session("S03") as runner:
        assert runner.validated_study.step_resources[1].gains_db == lab.gains_db
        runner.advance_to_trial()
        for sound in runner.get_sounds():
            sound.load(48_000)  # verifies the checksum
    assert lab.run_session("S03") == lab.log
    actual = read_record(lab.log).answers
    assert [(a.trial, a.value) for a in actual] == [(a.trial, a.value) for a in lab.expected]


@pytest.mark.parametrize(
    "steps",
    [
        (INTRO.replace("Welcom", "Welcome"), COMPARE, OUTRO),
        ("{kind: consent, text: May we?}", *STEPS),
        (COMPARE, OUTRO),
    ],
)
def test_edit_before_the_current_step_does_not_prevent_resuming(lab, steps):
    lab.write_study(*steps, title="Tidied")
    assert_resumes_unchanged(lab)
    for dataset in lab.read_datasets():
        assert dataset.questions[0].answer_count == 6


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ((INTRO, COMPARE, OUTRO.replace("Thnks", "Thanks")), "step 3 text was 'Thnks'"),
        ((INTRO, COMPARE.replace("}", ", questions: {q: Worse}}"), OUTRO), "step 2 questions"),
        ((*STEPS, "{kind: rest}"), "step 4 is new"),
        ((INTRO, COMPARE), "step 3 is gone"),
        ((INTRO, OUTRO, COMPARE), "another order"),
    ],
)
def test_edit_of_what_remains_or_was_measured_prevents_resuming(lab, steps, cause):
    lab.write_study(*steps)
    with pytest.raises(EarmarkError, match=cause):
        lab.run_session("S03")


def test_edited_file_of_a_passed_page_does_not_prevent_resuming(tmp_path):
    lab, page = Lab(tmp_path), "{kind: instructions, file: page.md}"
    logs = set()
    for text in ("Welcom", "Welcome"):
        (tmp_path / "page.md").write_text(text)
        lab.write_study(page, COMPARE)
        logs.add(lab.run_session("S03", count=1))
    assert len(logs) == 1


def test_session_resumes_with_its_own_ids_after_files_are_moved_and_swapped(lab):
    audio = lab.directory / "audio"
    swap_files(audio / "a.wav", audio / "b.wav")
    (lab.directory / "more").mkdir()
    shutil.move(audio / "d.wav", lab.directory / "more")
    lab.write_study(*STEPS, stimuli="[more/d.wav, audio]")
    assert_resumes_unchanged(lab)
    with lab.open_session("S04") as runner:
        assert runner.header.stimuli[1][0].id == "more/d"


@pytest.mark.parametrize("name", ["loud.caf", "a.caf", "video.mp4"])
def test_session_resumes_despite_a_file_that_the_first_release_skipped(lab, name):
    path = lab.directory / "audio" / name
    if path.suffix == ".caf":
        soundfile.write(path, soundfile.read(path.with_name("a.wav"))[0] * 8, 48_000)
    else:
        path.write_bytes(b"no audio track")
    lab.study = validate_study_and_sessions(lab.study.path, lab.sessions)
    assert_resumes_unchanged(lab)


def test_added_stimulus_prevents_resuming(lab):
    write_tone(lab.directory / "audio" / "e.wav", 999)
    lab.write_study(*STEPS)
    with pytest.raises(EarmarkError, match="the stimulus e is new"):
        lab.run_session("S03")


def test_renamed_log_resumes_with_its_personal_answers(tmp_path):
    lab = Lab(tmp_path, is_first_release=True)
    lab.write_study(QUESTIONNAIRE, COMPARE)
    log = lab.run_session("S01", count=2)
    age = read_record(log).answers[0].value
    renamed = log.rename(log.with_name("renamed.jsonl"))
    assert lab.run_session("S01") == renamed
    assert read_record(renamed).answers[0].value == age is not None
