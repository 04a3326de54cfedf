"""The playback chain's forms and diagram."""

from earmark.sound.files import write_audio
from earmark.study.editor.chain_summary import describe_chain
from earmark.study.json_schema import get_step_schema, get_study_schema
from earmark.ui import dialogs
from earmark.ui.designer.editors import ChoiceEditor, PathEditor
from earmark.ui.designer.form import create_editor
from tests.sound.signals import make_noise
from tests.studies import make_study

STUDY = """
    title: Chain
    stimuli: audio
    features: none
    headphone_filter: eq.txt
    steps:
      - {kind: rest}
      - kind: compare
        background: {file: babble.wav, snr_db: 6}
        processor: [{kind: noise, noise_db: {values: [-30, -20]}}, {kind: quantiser, bits: 12}]
"""


def test_chain_lists_each_stage_as_it_will_run(tmp_path):
    write_audio(tmp_path / "babble.wav", make_noise(1))
    (tmp_path / "eq.txt").write_text("Preamp: -3 dB")
    study = make_study(tmp_path, STUDY, "ab")
    assert describe_chain(study, 0) == []
    assert [stage.lines for stage in describe_chain(study, 1)[:-1]] == [
        ("2 files", "48 kHz"),
        ("noise", "quantiser", "2 conditions"),
        ("matched", "-23 LUFS"),
        ("babble.wav", "SNR 6 dB"),
        ("eq.txt",),
        ("outputs 1, 2",),
    ]


def test_chosen_file_is_stored_relative_to_the_study(qtbot, tmp_path, monkeypatch):
    schema = get_study_schema()["properties"]["headphone_filter"]
    editor, values = create_editor("Headphone filter", schema, None), []
    editor.setProperty("study_directory", str(tmp_path / "study"))
    editor.changed.connect(values.append)
    monkeypatch.setattr(dialogs, "choose_file", lambda *args: args[-1](tmp_path / "lab" / "eq.txt"))
    editor.findChild(PathEditor).choose_button.click()
    assert values == ["../lab/eq.txt"]


def test_calibrated_study_reads_home_paths_and_reports_no_attenuation(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    write_audio(tmp_path / "home" / "babble.wav", make_noise(1))
    (tmp_path / "eq.txt").write_text("Preamp: 30 dB")
    text = STUDY.replace("babble.wav", "~/babble.wav")
    assert "is lowered" in make_study(tmp_path, text, "ab").notes[0]
    assert make_study(tmp_path, f"{text}    level_db_spl: 65", "ab").notes == []


def test_series_is_edited_as_a_list_and_can_be_unset(qtbot):
    schema = get_step_schema("compare")["properties"]["processor"]
    editor, values = create_editor("Processor", schema, ["noise", "gain"]), []
    editor.changed.connect(values.append)
    menus = {
        choice.menu.accessibleName(): choice.menu for choice in editor.findChildren(ChoiceEditor)
    }
    menus["Processor 2"].setCurrentText("Quantiser")
    menus["Processor"].setCurrentIndex(0)
    assert values == [["noise", {"kind": "quantiser"}], None]
