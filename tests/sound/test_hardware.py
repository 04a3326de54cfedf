"""Simulated 16-bit ALSA cards, direct and behind a server, verified from their recordings."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from earmark.cli.commands import devices as devices_command
from earmark.errors import EarmarkError
from earmark.sound.decibels import convert_from_db, convert_to_db
from earmark.sound.files import Audio
from earmark.sound.player import Player, find_device, list_devices
from tests.end_to_end.desktop import App, Screen
from tests.sound.signals import RATE, make_noise, make_sine, play_and_record
from tests.studies import write_study
from tests.virtual_card import SAFE_LATENCY, VirtualCard, trim_silence, wait_until

LSB = 2.0**-15


class SimulatedCard:
    """An ALSA PCM of exclusive_card.c, with the recording interface of VirtualCard."""

    def __init__(self, server, name, channel_count):
        config_path = Path(server.env["ALSA_CONFIG_PATH"])
        self._path, self._channel_count = config_path.with_name(name), channel_count
        self._path.touch()
        with config_path.open("a") as config:
            print(
                f'pcm.{name} {{ type simulated path "{self._path}" channels {channel_count} }}',
                file=config,
            )

    def frames(self):
        return self._path.stat().st_size // (2 * self._channel_count)

    def read_recording(self, since):
        end = self.frames() + (SAFE_LATENCY + 0.1) * RATE
        wait_until(lambda: self.frames() >= end)
        samples = np.fromfile(self._path, "<i2", self.frames() * self._channel_count)
        return samples.reshape(-1, self._channel_count)[since:] * LSB


@pytest.fixture(scope="module")
def plugin_path(tmp_path_factory):
    if not (shutil.which("gcc") and Path("/usr/include/alsa").is_dir()):
        pytest.skip("the simulated card needs gcc and libasound2-dev")
    path = tmp_path_factory.mktemp("alsa") / "simulated.so"
    source = Path(__file__).with_name("exclusive_card.c")
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", path, source, "-lasound"], check=True)
    return path


@pytest.fixture
def server(plugin_path, request):
    with VirtualCard(server=getattr(request, "param", "pulseaudio")) as server:
        with Path(server.env["ALSA_CONFIG_PATH"]).open("a") as config:
            print(f'pcm_type.simulated.lib "{plugin_path}"', file=config)
        yield server


def attach_card(server, *, idle_timeout):
    """Make the PCM "Analog" the server's default sink, "Headphones"."""
    if "PipeWire" in server.run_pactl("info"):
        properties = (
            "{ factory.name=api.alsa.pcm.sink api.alsa.path=Analog node.name=phones "
            "node.description=Headphones media.class=Audio/Sink audio.position=[FL,FR] "
            "api.alsa.disable-mmap=true api.alsa.headroom=8192 object.linger=true }"
        )
        command = ["pw-cli", "create-node", "adapter", properties]
        subprocess.run(command, env=server.server_env, check=True, capture_output=True)
        wait_until(lambda: "phones" in server.run_pactl("list", "short", "sinks"))
        return
    options = "device=Analog sink_name=phones tsched=0 mmap=0 rate=48000"
    description = "sink_properties=device.description=Headphones"
    assert server.run_pactl("load-module", "module-alsa-sink", options, description)
    server.run_pactl("set-default-sink", "phones")
    if idle_timeout is not None:
        server.run_pactl("load-module", "module-suspend-on-idle", f"timeout={idle_timeout}")


def open_player(name, channel_count=2):
    list_devices(refresh=True)
    return Player(find_device(name), rate=RATE, channels=channel_count, latency=SAFE_LATENCY)


def measure_tone_dbfs(samples, frequency):
    phasor = np.exp(-2j * np.pi * frequency * np.arange(len(samples)) / RATE)
    return convert_to_db(2 * abs(samples @ phasor) / len(samples))


@pytest.mark.parametrize(
    ("server", "name"),
    [
        *(("pulseaudio", name) for name in ("Analog", "Headphones", "default")),
        ("pipewire", "Headphones"),
    ],
    indirect=["server"],
)
def test_16_bit_card_gets_16_bit_audio_unchanged_and_other_audio_dithered(server, name):
    card = SimulatedCard(server, "Analog", 2)
    if name != "Analog":
        attach_card(server, idle_timeout=None)
    integers = np.random.default_rng(0).integers(-32768, 32768, (4800, 2))
    integers[:2] = [[-32768, 32767], [1, -1]]
    with open_player(name) as player:
        recording = play_and_record(card, player, Audio((integers * LSB).astype(np.float32), RATE))
        np.testing.assert_array_equal(recording / LSB, integers)
        for level_dbfs in (-85, -100):
            tone = make_sine(1000, 0.5, peak=convert_from_db(level_dbfs))
            left, right = play_and_record(card, player, tone, routing=[1]).T
            assert measure_tone_dbfs(left, 1000) == pytest.approx(level_dbfs, abs=0.5)
            assert measure_tone_dbfs(left, 3000) < -120
            assert not right.any()
        assert not card.read_recording(card.frames()).any()


def record_session_trial(server, directory, loudness, stimuli):
    """Play both pads of a pair in `earmark run`; return each stimulus's recording, in LSB."""
    card = SimulatedCard(server, "Analog", 2)
    text = "title: T\nfeatures: none\nstimuli: audio\nsteps: [{kind: compare}]"
    study_path = write_study(directory, f"{text}\nloudness: {loudness}", stimuli)
    for name, integers in stimuli.items():
        soundfile.write(directory / "audio" / f"{name}.wav", integers, RATE, "PCM_16")
    setup = (
        "from earmark.sound.player import Player; "
        f"Player.__init__.__kwdefaults__['latency'] = {SAFE_LATENCY}"
    )

    def record_pad(key):
        start_frame = card.frames()
        screen.press_keys(key)
        wait_until(lambda: card.read_recording(start_frame).any())
        wait_until(lambda: not card.read_recording(card.frames()).any())
        return trim_silence(card.read_recording(start_frame)) / LSB

    with (
        Screen() as screen,
        App(study_path, directory / "sessions", "S01", "--device", "Analog", setup=setup) as app,
    ):
        app.wait_for("shown")
        return dict(zip(app.wait_for("trial")["stimuli"], map(record_pad, "12"), strict=True))


def make_click(start_frame):
    """Return 0.5 s of 16-bit stereo with a 0.1 ms click at `start_frame`."""
    integers = np.zeros((RATE // 2, 2), np.int16)
    integers[start_frame : start_frame + 5] = 26_000
    return integers


def test_session_with_loudness_off_plays_16_bit_files_bit_for_bit(server, tmp_path):
    noise = np.random.default_rng(0).integers(-32768, 32768, (4800, 2), np.int16)
    noise[:2] = [[-32768, 32767], [1, -1]]
    stimuli = {"click": make_click(0), "noise": noise}
    recordings = record_session_trial(server, tmp_path, "off", stimuli)
    np.testing.assert_array_equal(recordings["click"], stimuli["click"][:5])
    np.testing.assert_array_equal(recordings["noise"], noise)


def test_session_plays_a_click_at_the_first_sample_as_loud_as_in_mid_file(server, tmp_path):
    stimuli = {"first": make_click(0), "middle": make_click(RATE // 4)}
    recordings = record_session_trial(server, tmp_path, "match", stimuli)
    first_dbfs, middle_dbfs = (convert_to_db(recordings[name].max() * LSB) for name in stimuli)
    assert first_dbfs == pytest.approx(middle_dbfs, abs=0.1)
    assert -4 < first_dbfs < -1


def test_surround_file_reaches_its_speakers_on_a_direct_card(server):
    card = SimulatedCard(server, "Surround", 6)
    audio = make_noise(0.05, channels=6)
    with open_player("Surround", 6) as player:
        recording = play_and_record(card, player, audio)
    # ALSA's order is L, R, Ls, Rs, C, LFE.
    np.testing.assert_allclose(recording, audio.samples[:, [0, 1, 4, 5, 2, 3]], atol=1.5 * LSB)


def test_listing_leaves_the_idle_card_free_and_reports_every_device(server):
    SimulatedCard(server, "Analog", 2)
    SimulatedCard(server, "Monitor", 2)
    attach_card(server, idle_timeout=1)
    wait_until(lambda: "SUSPENDED" in server.run_pactl("list", "short", "sinks").splitlines()[-1])
    list_devices(refresh=True)
    assert "SUSPENDED" in server.run_pactl("list", "short", "sinks").splitlines()[-1]
    command = [sys.executable, "-c", "from earmark.cli import main; main()", "devices", "--json"]
    devices = json.loads(subprocess.check_output(command))["devices"]
    assert {device["name"] for device in devices if RATE in device["rates"]} == {
        "Headphones",
        "booth",
        "Analog",
        "Monitor",
        "default",
    }


def test_held_card_is_listed_by_its_desktop_name_and_opens_directly_once_released(server):
    card = SimulatedCard(server, "Analog", 2)
    list_devices(refresh=True)
    direct_device = find_device("Analog")
    attach_card(server, idle_timeout=None)
    names = {device.name for device in list_devices(refresh=True)}
    assert names == {"Headphones", "booth", "default"}
    server.run_pactl("load-module", "module-suspend-on-idle", "timeout=2")
    with Player(direct_device, rate=RATE, channels=2, latency=SAFE_LATENCY) as player:
        assert len(play_and_record(card, player, make_noise(0.1))) == 4800


def test_failing_device_does_not_hide_the_others(server, monkeypatch, capsys):
    def query_sample_rates(device):
        if device.name == "booth":
            raise EarmarkError("booth is busy.")
        return [RATE]

    list_devices(refresh=True)
    monkeypatch.setattr(devices_command, "query_sample_rates", query_sample_rates)
    devices_command.run_command()
    _, failed_row, other_row = capsys.readouterr().out.splitlines()
    assert failed_row.endswith("booth is busy.")
    assert other_row.split()[:4] == ["default", "(ALSA)", "32", "48"]
