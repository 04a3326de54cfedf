"""Behaviour specific to Windows and macOS, as far as it can be simulated on Linux."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from earmark.session.calibration import Calibration
from earmark.session.calibration_store import limit_gain_to_ceiling, save_calibration
from earmark.session.naming import to_safe_filename
from earmark.session.store.history import list_visits
from earmark.sound.player import list_devices, portaudio
from earmark.sound.signals import make_test_tone
from earmark.storage.files import write_atomically
from earmark.ui.console.devices import select_initial_device
from tests.faults.harness import DEVICE, MutePlayer, WorkerHarness
from tests.studies import MINIMAL_STUDY, make_study, run_session, write_tone


@pytest.mark.parametrize("name", ["NUL .", "com1 ", "con .x", "CONIN$", "aux.txt", "LPT9?"])
def test_safe_filename_avoids_windows_reserved_names(name):
    stem = to_safe_filename(name).partition(".")[0].rstrip()
    assert stem.upper() not in {"NUL", "COM1", "CON", "CONIN$", "AUX", "LPT9"}


def test_list_visits_handles_case_insensitive_file_system(validated_study, sessions_directory):
    log = run_session(validated_study, sessions_directory)
    log.parent.rename(sessions_directory / "TONES")
    log.parent.symlink_to("TONES")
    assert "TONES" in {
        entry.path.parent.name for entry in list_visits(validated_study, sessions_directory, "S01")
    }


def test_write_atomically_retries_on_windows_sharing_violation(tmp_path, monkeypatch):
    errors, rename = [PermissionError(13, "in use")] * 2, Path.replace

    def replace_or_raise(source, target):
        if errors:
            raise errors.pop()
        rename(source, target)

    with monkeypatch.context() as windows:
        windows.setattr(Path, "replace", replace_or_raise)
        windows.setattr(sys, "platform", "win32")
        write_atomically(tmp_path / "file", b"whole")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"whole"]


@pytest.mark.parametrize(
    ("host_api", "supported_formats", "expected"),
    [
        ("ALSA", [(44_100, 2), (44_100, 8), (48_000, 2)], (44_100, 2)),
        ("ALSA", [(44_100, 8), (48_000, 8)], (44_100, 8)),
        ("Windows WASAPI", [(48_000, 8)], (48_000, 8)),
        ("Core Audio", [(44_100, 2), (48_000, 2)], (48_000, 2)),
    ],
)
def test_select_format_returns_a_playable_format(
    monkeypatch, host_api, supported_formats, expected
):
    monkeypatch.setattr(
        portaudio, "supports_format", lambda index, *requested: requested in supported_formats
    )
    device = replace(DEVICE, host_api=host_api, channels=8)
    assert portaudio.select_format(0, device, 44_100, 2) == expected


def test_start_fails_if_resampling_would_clip(tmp_path, validated_study, monkeypatch):
    monkeypatch.setattr(
        "earmark.session.playback.Player",
        lambda device, **options: MutePlayer(device, **options | {"rate": 44_100}),
    )
    write_tone(tmp_path / "audio" / "loud.wav", peak=0.999)
    unnormalized_study = make_study(
        tmp_path, MINIMAL_STUDY + '    loudness: "off"\n    features: none\n'
    )
    with pytest.raises(AssertionError, match=r"StartFailed.*loud could clip.*device to 48000 Hz"):
        WorkerHarness(unnormalized_study, tmp_path / "sessions", "S01")
    assert not list(tmp_path.rglob("*.jsonl"))
    WorkerHarness(validated_study, tmp_path / "sessions", "S01").close_worker()


def test_initial_device_prefers_wasapi():
    host_apis = ("MME", "Windows DirectSound", "Windows WASAPI", "Windows WDM-KS")
    devices = [replace(DEVICE, host_api=host, label=host) for host in host_apis]
    assert select_initial_device(devices, "") == devices[2]


def test_driver_stdout_does_not_corrupt_device_list(tmp_path, monkeypatch):
    driver = "import os\nos.write(1, b'\\xe6 no newline')\nquery_devices = list"
    (tmp_path / "sounddevice.py").write_text(driver)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PULSE_SERVER", f"unix:{tmp_path}/absent")
    assert list_devices(refresh=True) == []


def test_gain_outside_a_session_is_limited_to_calibrated_ceiling():
    tone = make_test_tone(48_000)  # it peaks at -30 dBFS
    assert limit_gain_to_ceiling(DEVICE, tone, 0.0) == 0
    calibration = Calibration(reading_db_spl=110, ceiling_db_spl=80, date="2030-01-01")
    save_calibration(DEVICE, calibration)
    peak_db_spl = calibration.full_scale_db_spl - 30 + limit_gain_to_ceiling(DEVICE, tone, 0.0)
    assert peak_db_spl == pytest.approx(80, abs=0.1)


def test_application_sets_icon_and_desktop_file_name():
    program = (
        "from earmark.ui.app import create_application; app = create_application(); "
        "icon = app.windowIcon().pixmap(64).toImage(); "
        "print(app.desktopFileName(), icon.pixelColor(32, 4).name())"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [
        b"earmark",
        b"#0b66a8",
    ]
