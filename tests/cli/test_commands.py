import io
import json
import subprocess
import sys

import pandas as pd
import pytest

from tests.studies import MINIMAL_STUDY, run_cli, write_study


def test_new_check_simulate_export_and_withdraw_run_on_user_audio(tmp_path, capsys, monkeypatch):
    write_study(tmp_path / "my sounds")
    monkeypatch.chdir(tmp_path)
    assert run_cli(capsys, "new", "emotion", "étude", "--audio", "my sounds/audio")[0] == 0
    status, output, _ = run_cli(capsys, "check", "étude", "--json")
    assert (status, json.loads(output)["stimuli"], json.loads(output)["trials"]) == (0, 5, 40)
    assert (
        run_cli(capsys, "simulate", "étude/study.yaml", "--subjects", 2, "--sessions", "s")[0] == 0
    )
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\ny\n"))
    for expected_count in (160, 80):
        assert run_cli(capsys, "withdraw", "s", "--subject", "sim02")[0] == 0
        assert run_cli(capsys, "export", "s", "--to", "out")[0] == 0
        assert len(pd.read_csv("out/answers.csv")) == expected_count


def test_simulate_is_deterministic_for_seed(tmp_path, capsys):
    study = write_study(tmp_path)
    answers = []
    for name, seed in (("one", 3), ("two", 3), ("other", 4)):
        run_cli(capsys, "simulate", study, "--seed", seed, "--sessions", tmp_path / name)
        run_cli(capsys, "export", tmp_path / name, "--to", tmp_path / name)
        answers.append(pd.read_csv(tmp_path / name / "answers.csv")[["a", "b", "winner"]])
    assert answers[0].equals(answers[1])
    assert not answers[0].equals(answers[2])


def test_features_writes_one_row_per_file(tmp_path, capsys):
    write_study(tmp_path, names=["b", "sub/a"])
    assert run_cli(capsys, "features", tmp_path / "audio", "--to", tmp_path / "f.csv")[0] == 0
    table = pd.read_csv(tmp_path / "f.csv", index_col=0)
    assert (table.index.name, table.index.tolist()) == ("item", ["b", "sub/a"])
    assert table.notna().all(axis=None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "nowhere.yaml"], "nowhere.yaml: No such file"),
        (["run", "study.yaml", "--subject", "S01"], "study.yaml, line 5: unknown key 'trails'"),
        (["new", "emotoin", "x"], "Did you mean 'emotion'?"),
        (["new", "emotion", "."], "exists already"),
        (["new", "emotion", "x", "--audio", "nowhere"], "not a directory with audio"),
        (["export", "audio", "--to", "out"], "no session logs"),
        (["withdraw", ".", "--subject", "S01"], "no session of subject 'S01'"),
        (["features", "nowhere", "--to", "f.csv"], "does not exist"),
    ],
)
def test_invalid_input_exits_with_status_2_and_cause(
    tmp_path, capsys, monkeypatch, arguments, cause
):
    write_study(tmp_path, MINIMAL_STUDY.replace("trials", "trails"))
    monkeypatch.chdir(tmp_path)
    status, output, errors = run_cli(capsys, *arguments)
    assert (status, output) == (2, "")
    assert cause in errors


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "earmark", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pydantic", "PySide6", "sounddevice"}


def test_help_does_not_truncate_summaries(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    commands = run_cli(capsys, "--help")[1].partition("Commands:")[2]
    assert "predictability" in commands
    assert "..." not in commands
