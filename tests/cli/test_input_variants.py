"""Variants of input files give the same result as the canonical form, or an error with a cause."""

import json
from unicodedata import normalize

import pytest

from earmark.errors import EarmarkError
from earmark.study.stimuli.patterns import FilePattern
from earmark.study.validation.validator import validate_study
from earmark.study.yaml.document import read_document
from tests.studies import run_cli, write_tone

STUDY = """\
title: Spellings
stimuli: mes sons
features: TABLES\\features.csv
steps:
  - kind: instructions
    file: welcome.md
  - kind: compare
    trial_list: tables/Trials.csv
    questions:
      preference: Which?
"""
PAIRS = "a,b,winner\n007,NA,007\nNA,-6dB,NA\n007,-6dB,007\n"


def write_file(directory, name, text):
    (directory / name).parent.mkdir(exist_ok=True)
    (directory / name).write_text(text, encoding="utf-8")
    return directory / name


def test_validate_study_resolves_paths_and_ids_from_another_platform(tmp_path):
    (tmp_path / "Mes Sons").mkdir()
    for name in ("007", normalize("NFD", "Café mix"), "dry"):
        write_tone(tmp_path / "Mes Sons" / f"{name}.wav")
    write_file(tmp_path, "Welcome.MD", "Hello")
    write_file(tmp_path, "Tables/features.csv", "item,x\nDRY,3\n7,1\ncafé\N{NO-BREAK SPACE}mix,2\n")
    write_file(tmp_path, "Tables/trials.csv", "A,B,Question\n7,CAFÉ MIX,Preference\ndry.wav,007,\n")
    validated_study = validate_study(write_file(tmp_path, "study.yaml", STUDY))
    resources = validated_study.step_resources[1]
    assert [stimulus.id for stimulus in resources.stimuli] == ["007", "Café mix", "dry"]
    assert resources.features["features"]["features"].values.tolist() == [[1], [2], [3]]
    fixed_trials = validated_study.study.steps[1].read_fixed_trials(resources)
    assert fixed_trials == {"preference": [("007", "Café mix"), ("dry", "007")]}


def test_fit_matches_feature_ids_without_leading_zeros(tmp_path, capsys):
    pairs, results = write_file(tmp_path, "pairs.csv", PAIRS), []
    for first in ("007", "7"):
        features = write_file(tmp_path, "features.csv", f"item,x\n{first},1\nNA,2\n-6dB,4\n")
        results.append(run_cli(capsys, "fit", pairs, "--features", features, "--json")[1])
    assert results[0] == results[1]
    assert set(json.loads(results[0])["questions"]["preference"]["scores"]) == {"007", "NA", "-6dB"}


@pytest.mark.parametrize("cell", ["({}.5)", "{}.5-", "{}20 bpm", "{}0%"])
def test_fit_rejects_feature_column_with_units(tmp_path, capsys, cell):
    rows = (f"{item},{n},{cell.format(n)}\n" for n, item in enumerate(("007", "NA", "-6dB"), 1))
    features = write_file(tmp_path, "features.csv", "item,x,y\n" + "".join(rows))
    status, _, error = run_cli(
        capsys, "fit", write_file(tmp_path, "pairs.csv", PAIRS), "--features", features
    )
    assert (status, f"line 2: y {cell.format(1)!r} is not a finite number" in error) == (2, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("item;x;y\nx;0;1.140\ny;900;0\n", "line 2: y '1.140' may mean 1.14 or 1140"),
        ("ranking,rank,item\n1,1,x\n,2,y\n1,3,z\n", "line 3: ranking is empty"),
        ("a,b,winner\nx,y,x\nx,#NAME?,x\n", "line 3: b '#NAME?' is what a spreadsheet makes"),
        ("a,b,slider\nx,y,0.2\nx,y,high\n", "line 3: slider 'high' is n"),
    ],
)
def test_fit_rejects_ambiguous_answers_with_cause(tmp_path, capsys, text, cause):
    status, _, error = run_cli(capsys, "fit", write_file(tmp_path, "answers.csv", text))
    assert status == 2
    assert cause in error


def test_fit_omits_a_slider_marked_na_with_a_note(tmp_path, capsys):
    table = write_file(tmp_path, "answers.csv", "a,b,slider\nx,y,0.2\nx,y,NA\n")
    result = json.loads(run_cli(capsys, "fit", table, "--json")[1])
    assert result["questions"]["preference"]["answers"] == 1
    assert any("1 row" in note for note in result["notes"])


def test_fit_reports_items_that_differ_only_in_case(tmp_path, capsys):
    table = write_file(tmp_path, "abx.csv", "a,b,correct\ndry,wet,1\nDRY,wet,1\n")
    (note,) = json.loads(run_cli(capsys, "fit", table, "--json")[1])["notes"]
    assert note.endswith("merged: dry / DRY.")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"title: T\nlevel -30\n\nsteps: []\n", "line 2: .*has no key"),
        ("title:\N{NO-BREAK SPACE}T\nsteps: []\n".encode(), "line 1: .*no-break space"),
        (b'title: "T\nsteps: []\n', "line 1: .*quote is never closed"),
        (b"a: [" + b"1," * 400_000 + b"]", "more than 50,000 values"),
        (b"a: &a " + b"x" * 2000 + b"\nb: [" + b"*a," * 600 + b"]", "1 MB of text"),
    ],
    ids=["no key", "no-break space", "open quote", "many values", "aliased text"],
)
def test_read_document_rejects_invalid_yaml_with_cause(tmp_path, data, cause):
    (tmp_path / "study.yaml").write_bytes(data)
    with pytest.raises(EarmarkError, match=cause):
        read_document(tmp_path / "study.yaml")


def test_read_document_accepts_redefined_anchors_and_merge_lists(tmp_path):
    text = "a: &a {x: 0}\nb: &a {x: 1}\nc: &c {x: 2, y: 3}\nd: {<<: [*a, *c]}\n"
    assert read_document(write_file(tmp_path, "study.yaml", text)).data["d"] == {"x": "1", "y": "3"}


def test_file_pattern_limits_wildcards_and_terminates():
    assert not FilePattern("*a" * 10 + "b").match_name("a" * 200)
    assert FilePattern("*?" * 30 + "_{condition}").match_name("a" * 40 + "_b_c")["condition"] == "c"
    with pytest.raises(ValueError, match="over 10 wildcards"):
        FilePattern("*a" * 11)
