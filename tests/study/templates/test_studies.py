from pathlib import Path

import pytest

from earmark.errors import EarmarkError
from earmark.study.stimuli.sources import find_stimuli
from earmark.study.templates.studies import create_study, list_templates
from earmark.study.validation.loading import load_study
from earmark.study.validation.validator import validate_study
from tests.studies import run_cli, write_tone

GRID = {(programme, name) for programme in ("jazz", "pop") for name in ("reference", "aac_64")}


def create_and_read_grid(tmp_path, files):
    for index, name in enumerate(files):
        write_tone(tmp_path / "my files" / f"{name}.wav", 300 + 50 * index)
    validated = validate_study(create_study("abx", tmp_path / "study", tmp_path / "my files"))
    step = validated.study.steps[0]
    return {
        (stimulus.programme, step.get_condition_name(stimulus))
        for stimulus in validated.step_resources[0].stimuli
    }


@pytest.mark.parametrize(
    ("layout", "reference"),
    [
        ("{programme}/{condition}", "ref"),
        ("{condition}/{programme}", "Original"),
        ("{programme}_{condition}", "reference"),
        ("{condition}-{programme}", "REF"),
    ],
)
def test_create_study_infers_grid_from_file_names(tmp_path, layout, reference):
    names = [(programme, name.replace("reference", reference)) for programme, name in GRID]
    assert (
        create_and_read_grid(tmp_path, [layout.format(programme=p, condition=c) for p, c in names])
        == GRID
    )
    assert [path.name for path in (tmp_path / "study").iterdir()] == ["study.yaml"]


def test_create_study_lists_files_when_no_pattern_matches(tmp_path):
    files = [f"{song}_{name}" for song in ("song_1", "song_1_b") for name in ("ref", "aac_64")]
    assert create_and_read_grid(tmp_path, files) == {
        (song, name) for song in ("song_1", "song_1_b") for name in ("reference", "aac_64")
    }


def test_create_study_treats_single_reference_as_one_programme(tmp_path):
    assert create_and_read_grid(tmp_path, ["ref", "aac"]) == {("", "reference"), ("", "aac")}


def test_create_study_keeps_grid_without_reference_and_validation_fails(tmp_path):
    with pytest.raises(EarmarkError, match=r"there is no 'reference'.*aac, master"):
        create_and_read_grid(tmp_path, ["pop/master", "pop/aac", "jazz/master", "jazz/aac"])


@pytest.mark.parametrize(
    "files", [["jazz", "live/pop"], ["clean_guitar", "clean_bass", "drums"], ["a/b", "a b"]]
)
def test_create_study_generates_impairments_without_a_grid(tmp_path, files):
    grid = create_and_read_grid(tmp_path, files)
    assert len({programme for programme, _ in grid}) == len(files)
    assert {name for _, name in grid} == {"reference", "hiss_35dB", "8_bits", "low_pass_13kHz"}


def test_create_study_writes_nothing_for_unreadable_audio(tmp_path):
    write_tone(tmp_path / "mine" / "a.wav")
    (tmp_path / "mine" / "b.wav").write_text("not audio")
    with pytest.raises(EarmarkError, match=r"b\.wav"):
        create_study("mushra", tmp_path / "study", tmp_path / "mine")
    assert not list((tmp_path / "study").iterdir())


def test_templates_are_all_listed_in_help_and_demos_have_paths(capsys):
    _, output, _ = run_cli(capsys, "new", "--help")
    assert all(template.name in output for template in list_templates())
    demo_names = {template.name for template in list_templates() if isinstance(template.path, Path)}
    assert demo_names == {"preference", "emotion", "equaliser", "compressor"}


@pytest.mark.parametrize("template", list_templates(), ids=lambda template: template.name)
def test_create_study_from_demo_audio_is_valid_and_retitled(tmp_path, template):
    validated = validate_study(create_study(template.name, tmp_path / "mine"))
    assert validated.trial_count > 0
    assert validated.study.title != template.title
    assert all(
        (tmp_path / "mine") in stimulus.path.parents
        for resources in validated.step_resources
        for stimulus in resources.stimuli
    )


@pytest.mark.parametrize(
    ("files", "expected_programmes"),
    [
        ("s1/ref s1/aac s2/ref s2/aac", {"s1", "s2"}),
        ("s1_mixA s1_mixB s2_mixA s2_mixB", {"s1", "s2"}),
        ("happy_1 happy_2 sad_1 sad_2", {""}),
        ("jazz/track01 jazz/track02 pop/track01 pop/track02", {""}),
        ("clean ballad march", {""}),
    ],
)
def test_pairs_template_uses_only_an_unambiguous_grid(tmp_path, files, expected_programmes):
    for name in files.split():
        write_tone(tmp_path / "mine" / f"{name}.wav")
    path = create_study("preference", tmp_path / "new", tmp_path / "mine", title="Pilot: 2/3")
    study = load_study(path)
    stimuli, _ = find_stimuli(study.stimuli, path.parent)
    assert {stimulus.programme for stimulus in stimuli} == expected_programmes
    assert study.title == "Pilot: 2/3"


def test_tuning_template_uses_the_references_of_a_grid(tmp_path):
    for name in ("s1/ref", "s1/aac", "s2/ref", "s2/aac"):
        write_tone(tmp_path / "mine" / f"{name}.wav")
    validated = validate_study(create_study("compressor", tmp_path / "new", tmp_path / "mine"))
    assert [stimulus.id for stimulus in validated.step_resources[0].stimuli] == ["s1/ref", "s2/ref"]
