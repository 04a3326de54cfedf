"""The player on simulated Windows and macOS host APIs."""

import json
from pathlib import Path

import pytest

from earmark.sound.player import Player, find_device, list_devices
from earmark.ui.console.devices import filter_selectable_devices
from tests.sound.signals import RATE, make_noise
from tests.virtual_card import SAFE_LATENCY, wait_until


@pytest.fixture
def simulate_devices(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("simulated_host")))
    monkeypatch.setenv("SIMULATED_HOST", str(tmp_path))
    monkeypatch.setenv("PULSE_SERVER", f"unix:{tmp_path}/absent")

    def list_simulated_devices(*devices):
        (tmp_path / "devices.json").write_text(json.dumps(devices))
        return list_devices(refresh=True)

    return list_simulated_devices


def start_loop(device):
    player = Player(device, rate=RATE, channels=2, latency=SAFE_LATENCY)
    player.play(player.clip(make_noise(1)), tag=1, loop=(0, 1))
    wait_until(lambda: player.status().played)
    return player


def test_wdm_ks_duplicate_is_not_offered_but_can_be_named(simulate_devices):
    wasapi, wdm_ks = simulate_devices(("DAC", "Windows WASAPI"), ("Out", "Windows WDM-KS"))
    assert filter_selectable_devices([wasapi, wdm_ks]) == [wasapi]
    assert find_device("Out (Windows WDM-KS)") == wdm_ks


def test_unflagged_wasapi_underflow_is_counted(simulate_devices, tmp_path):
    with start_loop(*simulate_devices(("DAC", "Windows WASAPI"))) as player:
        assert player.status().dropouts == 0
        (tmp_path / "stall").touch()
        assert wait_until(lambda: player.status().dropouts) == 1


def test_unplug_on_macos_stops_a_stream_that_keeps_running(simulate_devices, tmp_path):
    with start_loop(*simulate_devices(("DAC", "Core Audio"))) as player:
        assert player.status().fault is None
        (tmp_path / "unplugged").touch()
        assert "DAC (Core Audio) was disconnected" in wait_until(lambda: player.status().fault)
