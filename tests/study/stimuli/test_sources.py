import pytest

from earmark.study.validation.validator import validate_study
from tests.studies import MINIMAL_STUDY, make_study, write_study, write_tone


def list_stimuli(tmp_path, stimuli, names):
    validated = make_study(
        tmp_path, MINIMAL_STUDY.replace("stimuli: audio", f"stimuli: {stimuli}"), names
    )
    return [
        (stimulus.id, stimulus.condition, stimulus.programme)
        for stimulus in validated.step_resources[0].stimuli
    ]


def test_stimulus_id_is_relative_path_without_extension(tmp_path):
    write_tone(tmp_path / "audio" / "Loud.WAV")
    (tmp_path / "audio" / "._Loud.WAV").write_text("macOS leaves these")
    names = ["007", "mix v1.2", "sub/e\u0301te\u0301"]
    assert [row[0] for row in list_stimuli(tmp_path, "audio", names)] == [
        "007",
        "Loud",
        "mix v1.2",
        "sub/été",
    ]


@pytest.mark.parametrize(
    "sources", ["audio/x*.wav", "audio\\x?.WAV", "[audio/x1.wav, audio/x2.wav]"]
)
def test_stimuli_are_selected_by_pattern_or_list(tmp_path, sources):
    assert [row[0] for row in list_stimuli(tmp_path, sources, ["x1", "x2", "y"])] == ["x1", "x2"]


@pytest.mark.parametrize("separator", ["/", "_"])
def test_stimuli_pattern_defines_programme_condition_grid(tmp_path, separator):
    grid = [
        (f"{programme}{separator}{condition}", condition, programme)
        for programme in ("jazz", "pop")
        for condition in ("aac", "mp3_64")
    ]
    pattern = f"audio/{{programme}}{separator}{{condition}}.wav"
    assert list_stimuli(tmp_path, pattern, [name for name, _, _ in grid]) == grid


def test_stimuli_search_follows_symlinks_without_cycles(tmp_path):
    write_study(tmp_path, names="a")
    write_tone(tmp_path / "elsewhere" / "b.wav")
    (tmp_path / "audio" / "linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "back").symlink_to(tmp_path / "audio")
    assert [stimulus.id for stimulus in validate_study(tmp_path).step_resources[0].stimuli] == [
        "a",
        "linked/b",
    ]
