"""Disconnected, unresponsive and missing output devices."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from earmark.errors import EarmarkError
from earmark.sound.player import Player, find_device, list_devices
from tests.sound.signals import RATE, make_noise, play_and_record
from tests.virtual_card import SAFE_LATENCY, VirtualCard, wait_until


@pytest.fixture(params=["sink", "alsa"])
def card(request):
    with VirtualCard(alsa_pcm=request.param == "alsa") as card:
        yield card


@pytest.fixture
def player(card):
    with Player(find_device(card.device), rate=RATE, channels=2) as player:
        player.play(player.clip(make_noise(1)), tag=1, loop=(0, 1))
        wait_until(lambda: player.status().played)
        yield player


def test_player_reports_disconnection_and_reopens_after_reconnection(card, player):
    old_clip = player.clip(make_noise(0.1))
    card.kill()
    assert f"{player.device.label} was disconnected" in wait_until(lambda: player.status().fault)
    player.play(player.clip(make_noise(0.1)), tag=2)
    assert player.status().tag is None
    with pytest.raises(EarmarkError, match="not connected"):
        Player(player.device, rate=RATE, channels=2)

    card.plug_in()
    with Player(player.device, rate=RATE, channels=2, latency=SAFE_LATENCY) as reopened_player:
        recording = play_and_record(card, reopened_player, make_noise(0.1))
        with pytest.raises(ValueError, match="the player that made it"):
            reopened_player.play(old_clip, tag=1)
    np.testing.assert_allclose(recording, make_noise(0.1).samples, atol=1e-7)


@pytest.mark.parametrize("card", ["alsa"], indirect=True)
def test_player_does_not_fall_back_to_the_default_device(card):
    booth = find_device(card.device)
    Path(card.env["ALSA_CONFIG_PATH"]).write_text("pcm.default { type pulse }\n")
    with pytest.raises(EarmarkError, match=r"booth \(ALSA\) is not connected"):
        Player(booth, rate=RATE, channels=2)


def test_player_reports_an_unresponsive_device(card, player):
    card.freeze()
    assert "stopped responding" in wait_until(lambda: player.status().fault)
    wait_until(lambda: not psutil.pid_exists(player.pid))


def test_player_reports_an_engine_crash(player):
    os.kill(player.pid, signal.SIGKILL)
    assert "crashed" in wait_until(lambda: player.status().fault)


@pytest.mark.parametrize("exit_mode", ["exit", "killed"])
def test_engine_exits_with_its_parent_on_an_unresponsive_device(card, exit_mode):
    script = """
from earmark.sound.player import *
print(Player(find_device("booth"), rate=48000, channels=2).pid, flush=True)
input()
"""
    command, pipe = [sys.executable, "-c", script], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as application:
        engine = psutil.Process(int(application.stdout.readline()))
        card.freeze()
        if exit_mode == "killed":
            application.kill()
        application.communicate(b"\n", timeout=20)
    assert application.returncode == (0 if exit_mode == "exit" else -signal.SIGKILL)

    def has_exited():
        try:
            return engine.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_exited)


def test_find_device_raises_without_outputs(card):
    card.kill()
    assert list_devices(refresh=True) == []
    with pytest.raises(EarmarkError, match=r"No sound output was found\. Plug in"):
        find_device()


def test_list_devices_names_the_missing_portaudio_package(tmp_path, monkeypatch):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(EarmarkError, match="apt install libportaudio2"):
        list_devices(refresh=True)
