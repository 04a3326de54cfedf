"""Earmark as a lab installs it: outside the checkout, with none of the development tools."""

import configparser
import csv
import os
import shlex
import shutil
import subprocess
import sys
from functools import partial
from itertools import cycle
from pathlib import Path

import pytest

from tests.end_to_end.desktop import App, Screen
from tests.virtual_card import VirtualCard

CHECKOUT = Path(__file__).resolve().parents[2]

pytestmark = [
    pytest.mark.skipif(not shutil.which("uv"), reason="installing needs uv"),
    pytest.mark.timeout(900),  # an empty cache has a gigabyte to fetch
]


def run_command(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


run_uv = partial(run_command, "uv", cwd=CHECKOUT)


def export_constraints(directory):
    """Return uv options that pin the locked versions, which are already in uv's cache."""
    versions = directory / "versions.txt"
    run_uv("export", "--frozen", "--no-emit-project", "--no-hashes", "--output-file", versions)
    return "--constraints", versions, "--python"


def install_tool_from_git(directory):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("not a git checkout")
    environment = {
        "UV_TOOL_DIR": str(directory / "tools"),
        "UV_TOOL_BIN_DIR": str(directory / "bin"),
    }
    source = f"git+{CHECKOUT.as_uri()}"
    run_uv(
        "tool",
        "install",
        source,
        *export_constraints(directory),
        sys.executable,
        env=os.environ | environment,
    )
    return directory / "bin" / "earmark"


def install_wheel_with_pip(directory):
    run_uv("build", "--wheel", "--out-dir", directory)
    [wheel], python = directory.glob("*.whl"), directory / "environment" / "bin" / "python"
    run_uv("venv", directory / "environment", "--python", sys.executable)
    # pip takes minutes to unpack the wheel's dependencies, so uv links them from its cache.
    run_uv("pip", "install", "pip", wheel, *export_constraints(directory), python)
    run_uv("pip", "uninstall", "earmark", "--python", python)
    run_command(python, "-m", "pip", "install", "--no-index", wheel)
    return python.with_name("earmark")


class InstalledApp(App):
    def __init__(self, command, sessions):
        self._sessions, self._subject, self._initial_event_count = sessions, "S01", 0
        self.process = subprocess.Popen(command)


def test_wheel_installed_with_pip_creates_a_valid_study(tmp_path):
    earmark = install_wheel_with_pip(tmp_path)
    run_command(earmark, "new", "preference", tmp_path / "demo")
    assert "20 stimuli" in run_command(earmark, "check", tmp_path / "demo" / "study.yaml")


def test_installed_command_runs_demo_and_saves_sessions_in_documents(tmp_path, monkeypatch):
    earmark, home = install_tool_from_git(tmp_path), tmp_path / "Åse's home"
    home.mkdir()
    for name in list(os.environ):
        if name.startswith(("EARMARK_", "XDG_", "PYTHON")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(home)

    run_command(earmark, "new", "preference", "demo")
    study, sessions = home / "demo" / "study.yaml", home / "Documents" / "Earmark" / "sessions"
    text = study.read_text().replace("trials: 60", "trials: 2").replace("least: 1.0", "least: 0.1")
    study.write_text(text)
    command = [earmark, "run", study, "--subject", "S01"]
    with Screen() as screen, VirtualCard(), InstalledApp(command, sessions) as app:
        keys = cycle(["1", "2", "Left", "Return"])
        app.wait_for("shown")
        app.retry_until_event(
            lambda: screen.press_keys(next(keys)), "end", interval_seconds=0.2, how="finished"
        )

    run_command(earmark, "export", sessions, "--to", "results")
    with (home / "results" / "answers.csv").open(encoding="utf-8-sig") as table:
        rows = list(csv.DictReader(table))
    assert len(rows) == 2
    assert all(row["winner"] == row["a"] and float(row["heard_b"]) > 0 for row in rows)

    run_command(earmark, "shortcut")
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(home / ".local/share/applications/earmark.desktop")
    assert "Listening tests" in run_command(*shlex.split(entry["Desktop Entry"]["Exec"]), "--help")
    assert list(home.glob(f".local/share/icons/hicolor/*/apps/{entry['Desktop Entry']['Icon']}.*"))
