"""The released commands keep their options, `--json` keys, and CSV file and column names."""

import csv
import json
import re
import shutil

import pytest

from tests.released.comparison import SNAPSHOT_DIRECTORY, list_key_paths, load_snapshot
from tests.released.inputs import run_command, run_json_command, write_music, write_sawtooth
from tests.released.test_sessions import LOG_DIRECTORY

TABLE_DIRECTORY = SNAPSHOT_DIRECTORY / "tables"
WEBMUSHRA_CONFIGURATION = """
testname: Imported
testId: imported
pages:
  - {type: mushra, id: one, name: One, reference: a.wav, stimuli: {codec: b.wav}}
"""
# {studies}, {logs}, {tables}, {music} and {out} are directories.
COMMAND_LINES = {
    "check": "check {studies}/compare.yaml --json",
    "simulate": "simulate {studies}/rest.yaml --sessions {out} --json",
    "export": "export {logs} --to {out} --webmushra --json",
    "fit_table": "fit {tables}/pairs.csv --features {tables}/features.csv --subjects --json",
    "fit_abx": "fit {logs}/abx --json",
    "fit_mushra": "fit {tables}/mushra.csv --json",
    "fit_threshold": "fit {logs}/threshold --json",
    "fit_tournament": "fit {logs}/tournament --json",
    "compare": "compare {tables}/pairs.csv --folds 2 --json",
    "report": "report {logs}/abx --to {out}/report.html --json",
    "plan": "plan {studies}/rate.yaml --listeners 4 --json",
    "plan_abx": "plan {studies}/abx.yaml --listeners 4 --json",
    "predictability": "predictability {tables}/sequences.csv --json",
    "import": "import {out}/webmushra.yaml --to {out}/imported --json",
    "features": "features {music} --to {out}/features.csv",
    "search": "search {music} --like track0.wav --top 4 --study {out} --excerpts 3 --seconds 1 "
    "--json",
    "topics": "topics {music} --topics 2 --sweeps 4 --table {tables}/tags.csv "
    "--to {out}/topics.csv --json",
}


def list_options(command):
    return sorted(set(re.findall(r"^  (--[\w-]+)", run_command(command, "--help"), re.MULTILINE)))


def list_output_names(case, study_directory, directory):
    """Run a case, and return its JSON key paths and the `file:column` names of its CSV files."""
    output_directory = directory / "out"
    output_directory.mkdir()
    (output_directory / "webmushra.yaml").write_text(WEBMUSHRA_CONFIGURATION)
    write_sawtooth(output_directory / "a.wav", 60)
    write_sawtooth(output_directory / "b.wav", 70)
    directories = {
        "studies": study_directory,
        "logs": LOG_DIRECTORY,
        "tables": TABLE_DIRECTORY,
        "music": write_music(directory / "music"),
        "out": output_directory,
    }
    arguments = [argument.format(**directories) for argument in COMMAND_LINES[case].split()]
    output = run_command(*arguments)
    names = list_key_paths(json.loads(output)) if "--json" in arguments else set()
    for path in output_directory.rglob("*.csv"):
        with path.open(encoding="utf-8-sig") as file:
            names |= {f"{path.name}:{column}" for column in next(csv.reader(file))}
    return names


def test_commands_keep_released_options():
    for command, options in load_snapshot("options").items():
        assert set(options) <= set(list_options(command)), command


@pytest.mark.parametrize("case", COMMAND_LINES)
def test_output_has_released_keys_and_columns(case, study_directory, tmp_path):
    expected = set(load_snapshot("output_names")[case])
    assert expected - list_output_names(case, study_directory, tmp_path) == set()


def test_failed_check_has_released_keys(tmp_path):
    (tmp_path / "study.yaml").write_text("title: No steps\n")
    actual = list_key_paths(run_json_command("check", tmp_path, exit_code=2))
    assert set(load_snapshot("output_names")["failed_check"]) <= actual


def test_released_saved_search_resumes_and_saves_unchanged(tmp_path):
    music = write_music(tmp_path / "music")
    shutil.copy(SNAPSHOT_DIRECTORY / "saved_search.json", tmp_path / "old.json")
    arguments = "--resume", tmp_path / "old.json", "--save", tmp_path / "new.json"
    output = run_json_command("search", music, *arguments)

    expected = load_snapshot("saved_search") | {"folder": str(music.resolve())}
    actual = json.loads((tmp_path / "new.json").read_bytes())
    assert {key: actual[key] for key in expected} == expected
    assert len(output["results"]) == 8 - len(expected["marks"])
