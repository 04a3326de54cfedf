import json

import pytest

from tests.studies import run_cli


@pytest.fixture
def write_table(tmp_path):
    def write_table(text, name="answers table.csv"):
        path = tmp_path / name
        path.write_text(text, encoding="utf-8")
        return path

    return write_table


@pytest.fixture
def run_json(capsys):
    """Run a command with --json, and return the parsed stdout."""

    def run_json(*arguments):
        status, output, errors = run_cli(capsys, *arguments, "--json")
        assert status == 0, errors
        return json.loads(output)

    return run_json


@pytest.fixture
def run_invalid_command(capsys):
    """Run a command that must exit with status 2, and return its stderr."""

    def run_invalid_command(*arguments):
        status, _, errors = run_cli(capsys, *arguments)
        assert status == 2
        return errors

    return run_invalid_command
