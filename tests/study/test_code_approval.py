from queue import SimpleQueue

import numpy as np
import pytest

from earmark.errors import EarmarkError
from earmark.session.export.writer import write_export
from earmark.session.startup import SessionRequest
from earmark.session.trial import PlaybackMetrics
from earmark.session.updates import SessionOpened, SessionPaused, TrialPresented
from earmark.session.worker import SessionWorker
from earmark.sound.files import read
from earmark.sound.player import find_device
from earmark.study.code_approval import read_code
from earmark.study.validation.unapproved_code import load_unapproved_code
from earmark.study.validation.validator import validate_study
from tests.studies import open_session, read_logged_events, run_cli, run_session
from tests.virtual_card import VirtualCard, find_missing_programs

STEPS = """
- {kind: tune, trials: 3, processor: {kind: python, file: mine.py, ranges: {drive: [1, 4]}}}
- {kind: tournament, rounds: 1}
"""
CODE = """
from pathlib import Path
import numpy as np

Path(__file__).with_name("executed").touch()

def process(samples, rate, drive):
    return {return_expression}
"""


@pytest.fixture
def write_code_study(write_noise_study, tmp_path):
    def write_study(return_expression="np.tanh(drive * samples)"):
        (tmp_path / "mine.py").write_text(CODE.format(return_expression=return_expression))
        return write_noise_study(STEPS)

    return write_study


def approve_code(study):
    for code in load_unapproved_code(study):
        code.save_approval()
    return study


def test_cli_shows_code_and_runs_it_only_after_approval(write_code_study, tmp_path, capsys):
    study = write_code_study()
    for command in ("check", "simulate"):
        status, _, stderr = run_cli(capsys, command, study)
        assert status == 2
        assert "return np.tanh(drive * samples)" in stderr
        assert "--allow-code" in stderr
    assert not (tmp_path / "executed").exists()
    assert run_cli(capsys, "check", study, "--allow-code")[0] == 0
    assert (tmp_path / "executed").exists()
    status, output, stderr = run_cli(capsys, "check", study)
    assert (status, stderr) == (0, "")
    assert "runs the Python code in mine.py" in output
    write_code_study("samples * drive")
    assert run_cli(capsys, "check", study)[0] == 2


@pytest.mark.parametrize(("is_confirmed", "status"), [(True, 0), (False, 2)])
def test_cli_prompts_for_approval_on_a_tty(
    write_code_study, capsys, monkeypatch, tmp_path, is_confirmed, status
):
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda *_, **__: is_confirmed)
    assert run_cli(capsys, "check", write_code_study())[0] == status
    assert (tmp_path / "executed").exists() == is_confirmed


def test_read_code_escapes_control_and_bidi_characters(tmp_path):
    (tmp_path / "a.py").write_bytes("# \x1b[2K\u202e\rx = 1\n".encode())
    assert read_code(tmp_path / "a.py").text == "# \\x1b[2K\\u202e\nx = 1\n"


@pytest.mark.parametrize(
    ("return_expression", "expected_message"),
    [
        ("1 / 0", "line 8: ZeroDivisionError"),
        ("samples * np.nan if drive > 3 else samples", "NaN"),
        ("samples.T", "returned the shape"),
        ("(", "not Python source"),
    ],
)
def test_validate_study_reports_processor_error_once(
    write_code_study, return_expression, expected_message
):
    with pytest.raises(EarmarkError) as exc_info:
        validate_study(approve_code(write_code_study(return_expression)))
    assert str(exc_info.value).count(expected_message) == 1


def test_runner_rejects_code_modified_during_session(write_code_study, tmp_path):
    runner = open_session(validate_study(approve_code(write_code_study())), tmp_path / "sessions")
    runner.advance_to_trial()
    (tmp_path / "executed").unlink()
    write_code_study("samples")
    with pytest.raises(EarmarkError, match="has changed"):
        runner.get_sounds()[0].load(48_000)
    runner.close()
    assert not (tmp_path / "executed").exists()


def test_export_renders_audio_for_approved_unmodified_code(write_code_study, tmp_path):
    run_session(
        validate_study(approve_code(write_code_study("-(samples**3) * drive"))),
        tmp_path / "sessions",
    )
    assert write_export(tmp_path / "sessions", tmp_path / "out").notes == []
    exported_path = min((tmp_path / "out").glob("take_home/*/*.flac"))
    unprocessed = read(next(tmp_path.rglob(f"{exported_path.stem.split(' - ')[1]}.wav"))).samples
    assert (
        np.corrcoef(read(exported_path).samples.ravel(), -(unprocessed.ravel() ** 3))[0, 1] > 0.9999
    )


@pytest.mark.parametrize("expected_message", ["has changed since the session", "not been allowed"])
def test_export_skips_modified_or_unapproved_code(
    write_code_study, tmp_path, capsys, monkeypatch, expected_message
):
    run_session(validate_study(approve_code(write_code_study())), tmp_path / "sessions")
    (tmp_path / "executed").unlink()
    if "changed" in expected_message:
        approve_code(write_code_study("samples + 0"))
    else:
        monkeypatch.setenv("EARMARK_SETTINGS", str(tmp_path / "another computer"))
    status, output, _ = run_cli(capsys, "export", tmp_path / "sessions", "--to", tmp_path / "out")
    assert status == 0
    assert expected_message in output
    assert [path.name for path in (tmp_path / "out").glob("take_home/*/*")] == ["step 1.json"]
    assert not (tmp_path / "executed").exists()


def test_processor_error_mid_session_pauses_without_losing_answers(write_code_study, tmp_path):
    if missing := find_missing_programs():
        pytest.skip(f"the virtual card needs {missing}")
    study = write_code_study(
        "samples**3 * (np.nan if Path(__file__).with_name('fail').exists() else 1)"
    )
    validated, updates = validate_study(approve_code(study)), SimpleQueue()

    def wait_for_update(*update_types):
        while not isinstance(update := updates.get(timeout=60), update_types):
            pass
        return update

    with VirtualCard():
        request = SessionRequest(subject="S01", sessions_directory=tmp_path / "sessions")
        worker = SessionWorker(validated, request, find_device(None), updates.put)
        log_path = wait_for_update(SessionOpened).log_path
        first_trial = wait_for_update(TrialPresented)
        (tmp_path / "fail").touch()
        worker.submit_answer(first_trial.page.trial_number, 0.7, PlaybackMetrics())
        assert "NaN" in wait_for_update(SessionPaused, TrialPresented).error_message
        assert [event["value"] for event in read_logged_events(log_path, "answer")] == [0.7]
        (tmp_path / "fail").unlink()
        worker.resume_session()
        assert (
            wait_for_update(SessionPaused, TrialPresented).page.trial_number
            == first_trial.page.trial_number + 1
        )
        worker.close()
        assert worker.wait_until_closed(30)
