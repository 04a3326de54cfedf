"""An output keeps its label and calibration when cards are renumbered or others are busy."""

import json
from dataclasses import replace

import pytest

from earmark.session.calibration import Calibration
from earmark.session.calibration_store import load_calibration, save_calibration
from earmark.sound.player import labels
from earmark.storage.directories import get_settings_directory
from earmark.ui.console import devices as picker
from tests.faults.harness import DEVICE

CALIBRATION = Calibration(reading_db_spl=70, ceiling_db_spl=90, date="2027-01-01")
HEADPHONES, HDMI_1, HDMI_2 = (f"sof-hda-dsp: - (hw:0,{number})" for number in (0, 3, 4))
PCM_TABLE = """\
00-00: HDA Analog (*) :  : playback 1 : capture 1
00-01: DMIC (*) :  : capture 1
00-03: HDMI1 (*) :  : playback 1
00-04: HDMI2 (*) :  : playback 1
"""


@pytest.fixture(autouse=True)
def pcm_table_path(tmp_path, monkeypatch):
    monkeypatch.setattr(labels, "_PCM_TABLE_PATH", tmp_path / "pcm")
    return tmp_path / "pcm"


def make_devices(*names, host_api="ALSA"):
    return labels.assign_labels([replace(DEVICE, name=name, host_api=host_api) for name in names])


def store_calibration(label):
    get_settings_directory().mkdir(parents=True, exist_ok=True)
    (get_settings_directory() / "calibration.json").write_text(
        json.dumps({label: dict(CALIBRATION)})
    )


def test_labels_ignore_the_card_number_and_identical_cards_stay_distinct():
    [first], [second] = make_devices("USB: Audio (hw:1,0)"), make_devices("USB: Audio (hw:2,0)")
    assert first.label == second.label == "USB: Audio (ALSA)"
    identical_cards = make_devices("USB (hw:1,0)", "USB (hw:2,0)")
    assert [device.label for device in identical_cards] == ["USB (ALSA) #1", "USB (ALSA) #2"]


def test_label_does_not_depend_on_which_outputs_are_busy():
    all_outputs = make_devices(HEADPHONES, HDMI_1, HDMI_2)
    assert all_outputs[0].label == "sof-hda-dsp: device 0 (ALSA)"
    assert make_devices(HDMI_1, HDMI_2) == all_outputs[1:]


@pytest.mark.parametrize(
    ("stored_label", "listed_names", "expected_name"),
    [
        ("sof-hda-dsp: - (ALSA) #1", [HEADPHONES, HDMI_1, HDMI_2], HEADPHONES),
        ("sof-hda-dsp: - (ALSA) #1", [HEADPHONES], HEADPHONES),
        ("sof-hda-dsp: - (ALSA) #1", [HDMI_1, HDMI_2], None),
        ("sof-hda-dsp: - (ALSA) #2", [HEADPHONES, HDMI_2], None),
        ("sof-hda-dsp: - (ALSA) #3", [HDMI_2], HDMI_2),
        ("PCH: HDMI 0 (ALSA)", ["PCH: Analog (hw:1,0)", "PCH: HDMI 0 (hw:1,3)"], "PCH: HDMI 0"),
    ],
)
def test_stored_label_and_calibration_resolve_only_to_their_own_output(
    pcm_table_path, stored_label, listed_names, expected_name
):
    pcm_table_path.write_text(PCM_TABLE)
    store_calibration(stored_label)
    devices = make_devices(*listed_names)
    expected = [d for d in devices if expected_name and d.name.startswith(expected_name)]
    assert [device for device in devices if load_calibration(device)] == expected
    assert picker.select_initial_device(devices, stored_label) == next(iter(expected), None)


@pytest.mark.parametrize("stored_prefix", ["", "2- "])
@pytest.mark.parametrize("current_prefix", ["", "2- ", "3- "])
def test_windows_port_prefix_keeps_the_label_and_calibration(stored_prefix, current_prefix):
    stored_label = f"Speakers ({stored_prefix}USB DAC) (Windows WASAPI)"
    store_calibration(stored_label)
    [device] = make_devices(f"Speakers ({current_prefix}USB DAC)", host_api="Windows WASAPI")
    assert device.label == "Speakers (USB DAC) (Windows WASAPI)"
    assert (load_calibration(device), picker.select_initial_device([device], stored_label)) == (
        CALIBRATION,
        device,
    )
    save_calibration(device, None)
    assert load_calibration(device) is None


def test_calibration_of_a_sink_survives_a_rename_and_is_not_shared_by_name():
    sink = replace(DEVICE, label="DAC (PipeWire)", sink_id="sink:usb-serial-1:")
    save_calibration(sink, CALIBRATION)
    assert load_calibration(replace(sink, label="Booth (PipeWire)")) == CALIBRATION
    assert load_calibration(replace(sink, sink_id="sink:usb-serial-2:")) is None


def test_calibrated_default_alias_stays_selected_beside_the_sinks(monkeypatch):
    alias = replace(DEVICE, label="default (ALSA)", is_alias=True)
    sink = replace(DEVICE, label="DAC (PipeWire)", sink_id="sink:usb:", is_default=False)
    monkeypatch.setattr(picker, "list_devices", lambda refresh: [sink, alias])
    assert picker.select_initial_device(*picker._discover_devices("", refresh=False)) == sink
    store_calibration(alias.label)
    assert picker.select_initial_device(*picker._discover_devices("", refresh=False)) == alias
