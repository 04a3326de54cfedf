import numpy as np
import pytest

from earmark.study.issues import StudyValidationError
from earmark.study.validation.validator import validate_study
from tests.studies import MINIMAL_STUDY, make_study, write_study, write_tone


def collect_error_messages(path, sessions=None):
    with pytest.raises(StudyValidationError) as exc_info:
        validate_study(path, sessions)
    return exc_info.value.messages


def test_validate_study_reports_key_audio_and_directory_errors_together(tmp_path):
    path = write_study(tmp_path, MINIMAL_STUDY.replace("trials", "trails") + "    titel: x\n")
    (tmp_path / "audio" / "empty.wav").touch()
    (tmp_path / "audio" / "text.flac").write_text("no audio in here")
    (tmp_path / "audio" / "phone.m4a").write_bytes(b"\0\0\0\x20ftypM4A ")
    write_tone(tmp_path / "audio" / "silent.wav", peak=0)
    (tmp_path / "file").touch()
    messages = collect_error_messages(path, tmp_path / "file" / "sessions")
    expected_messages = [
        "'trials'?",
        "'title'?",
        "empty.wav",
        "text.flac",
        "phone.m4a",
        "silent.wav",
        "cannot be written",
    ]
    assert len(messages) == len(expected_messages)
    assert all(
        any(expected_message in message for message in messages)
        for expected_message in expected_messages
    )


def test_validate_study_reports_missing_file_with_line_number(tmp_path):
    text = MINIMAL_STUDY.replace(" audio", "\n      - audio/a.wav\n      - audio/gone.wav")
    (message,) = collect_error_messages(write_study(tmp_path, text))
    assert "line 4" in message
    assert "gone.wav does not exist" in message


@pytest.mark.parametrize(
    ("names", "extra_file", "expected_message"),
    [
        ("ab", "a.flac", "would both be called 'a'"),
        ("ab", "Tie.wav", "as a tie"),
        ("", "a.wav", "needs 2"),
    ],
)
def test_validate_study_rejects_ambiguous_names_or_too_few_stimuli(
    tmp_path, names, extra_file, expected_message
):
    write_tone(tmp_path / "audio" / extra_file)
    (message,) = collect_error_messages(write_study(tmp_path, names=names))
    assert expected_message in message


def test_validate_study_matches_loudness_unless_disabled(tmp_path):
    write_tone(tmp_path / "audio" / "loud.wav", 1000, peak=0.5, channels=2)
    write_tone(tmp_path / "audio" / "soft.wav", 1000, peak=0.05)
    gains = make_study(tmp_path, names="").step_resources[0].gains_db
    # A 1 kHz sine on two channels reads in LUFS what its peak is in dBFS.
    assert gains["loud"] == pytest.approx(-23 - 20 * np.log10(0.5), abs=0.1)
    assert gains["soft"] - gains["loud"] == pytest.approx(20, abs=0.05)
    unmatched = make_study(tmp_path, MINIMAL_STUDY + "    loudness: off\n", "")
    assert unmatched.step_resources[0].gains_db == {"loud": 0, "soft": 0}


def test_validate_study_rejects_text_over_length_limit(tmp_path):
    path = write_study(tmp_path, "title: T\nsteps: [{kind: instructions, file: page.md}]", "")
    (tmp_path / "page.md").write_text("[" * 900_000)
    (message,) = collect_error_messages(path)
    assert "over 50,000 characters" in message
