"""Routing and pinning under real PulseAudio and PipeWire servers, verified from recordings."""

from types import SimpleNamespace

import numpy as np
import pytest

from earmark.errors import EarmarkError
from earmark.sound.player import Player, find_device, list_devices, sound_server
from earmark.sound.routing import count_required_outputs, route_to_speakers
from tests.sound.signals import RATE, make_noise, play_and_record
from tests.virtual_card import SAFE_LATENCY, VirtualCard, wait_until

SERVERS = ["pulseaudio", "pipewire"]
# The card's outputs are L, R, rear L, rear R, C, LFE, side L, side R.
OUTPUTS_BY_CHANNEL_COUNT = {
    2: [0, 1],
    3: [0, 1, 4],
    4: [0, 1, 2, 3],
    5: [0, 1, 4, 2, 3],
    6: [0, 1, 4, 5, 2, 3],
    8: [0, 1, 4, 5, 2, 3, 6, 7],
}


def open_player(name, channel_count, rate=RATE):
    return Player(find_device(name), rate=rate, channels=channel_count, latency=SAFE_LATENCY)


def assert_routed(recording, samples, outputs):
    expected = np.zeros((len(samples), recording.shape[1]))
    expected[:, outputs] = samples
    np.testing.assert_allclose(recording, expected, atol=1e-7)


@pytest.fixture(
    scope="class",
    params=[("pulseaudio", "booth"), ("pulseaudio", "default"), ("pipewire", "booth")],
    ids="-".join,
)
def surround(request):
    """A 7.1 card, and the name of the output to play on."""
    server, name = request.param
    with VirtualCard(channels=8, server=server) as card:
        yield card, name


class TestSurroundCard:
    @pytest.mark.parametrize("output", [1, 3])
    def test_mono_file_reaches_only_the_routed_output(self, surround, output):
        card, name = surround
        audio = make_noise(0.05, channels=1)
        with open_player(name, count_required_outputs(1, [output])) as player:
            assert_routed(
                play_and_record(card, player, audio, routing=[output]), audio.samples, [output - 1]
            )

    @pytest.mark.parametrize("channel_counts", [(2,), (3, 4, 5), (6, 8)], ids=str)
    def test_each_channel_reaches_its_speaker(self, surround, channel_counts):
        card, name = surround
        with open_player(name, max(channel_counts)) as player:
            for channel_count in channel_counts:
                audio = make_noise(0.05, channels=channel_count)
                outputs = OUTPUTS_BY_CHANNEL_COUNT[channel_count]
                assert_routed(play_and_record(card, player, audio), audio.samples, outputs)


def test_explicit_routing_counts_the_outputs_of_a_sink_in_its_own_order():
    channel_map = "front-left,front-right,front-center,lfe,side-left,side-right"
    audio = make_noise(0.05, channels=6)
    with (
        VirtualCard(channels=6, channel_map=channel_map) as card,
        open_player("booth", 6) as player,
    ):
        assert_routed(play_and_record(card, player, audio), audio.samples, range(6))
        recording = play_and_record(card, player, audio, routing=[1, 2, 5, 6, 3, 4])
    assert_routed(recording, audio.samples, [0, 1, 4, 5, 2, 3])


def test_rear_centre_is_shared_by_the_rear_pair_and_unknown_outputs_are_filled_in_order():
    speakers = "front-left front-right rear-left rear-right front-center lfe side-left side-right"
    samples = np.arange(1, 8, dtype=np.float32)[None]
    phantom = 5 / np.sqrt(2)
    routed = route_to_speakers(samples, 8, speakers.split())
    np.testing.assert_allclose(routed[0], [1, 2, phantom, phantom, 3, 4, 6, 7], rtol=1e-6)
    assert route_to_speakers(samples, 8, ["aux"] * 8)[0].tolist() == [1, 2, 3, 4, 5, 6, 7, 0]


@pytest.mark.parametrize("server", SERVERS)
def test_stream_stays_on_its_sink_and_fails_when_the_sink_is_removed(server):
    with VirtualCard(server=server) as speakers:
        module_index = speakers.add_sink("bluez_output", "Earbuds")
        speakers.run_pactl("set-default-sink", "bluez_output")
        labels = [device.label.lower() for device in list_devices(refresh=True)]
        assert labels == [f"earbuds ({server})", f"booth ({server})", "default (alsa)"]
        with open_player("Earbuds", 2) as player:
            player.play(player.clip(make_noise(1)), tag=1, loop=(0, 1))
            speakers.run_pactl("set-default-sink", "card")
            wait_until(lambda: player.status().played.get(1, 0) > 0.5)
            speakers.run_pactl("unload-module", module_index)
            assert "was disconnected" in wait_until(lambda: player.status().fault)
        with pytest.raises(EarmarkError, match=r"Earbuds .* is not connected"):
            Player(player.device, rate=RATE, channels=2)
        assert not speakers.read_recording().any()
        speakers.add_sink("bluez_output", "Renamed")
        with Player(player.device, rate=RATE, channels=2) as reopened:
            assert reopened.status().fault is None


def test_pipewire_sink_plays_at_its_own_rate():
    with VirtualCard(server="pipewire"), open_player("booth", 2, rate=44_100) as player:
        assert player.rate == RATE


def test_switch_from_the_headphone_port_to_the_speakers_counts_as_removal(monkeypatch):
    headphones = SimpleNamespace(name="analog-output-headphones", description="Headphones")
    speakers = SimpleNamespace(name="analog-output-speaker", description="Speakers")
    sink = SimpleNamespace(
        name="pci", description="Built-in Audio", port_active=headphones, channel_count=2, rate=RATE
    )
    ports = iter([headphones, speakers])
    client = SimpleNamespace(
        sink_list=lambda: [sink],
        server_info=lambda: SimpleNamespace(server_name="pulseaudio"),
        event_mask_set=lambda *masks: None,
        event_callback_set=lambda callback: None,
        event_listen=lambda timeout: setattr(sink, "port_active", next(ports)),
    )
    monkeypatch.setattr(sound_server, "get_client", lambda: client)
    [before] = sound_server.list_devices()
    sound_server.wait_for_removal(before.sink_id)
    [after] = sound_server.list_devices()
    assert (before.name, after.name) == ("Headphones - Built-in Audio", "Speakers - Built-in Audio")
    assert not after.matches_label(before.key)
