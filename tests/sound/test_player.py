"""Real-time playback, verified from the virtual card's recording."""

import os
import signal
import time

import numpy as np
import psutil
import pytest

from earmark.errors import EarmarkError
from earmark.sound.decibels import convert_from_db
from earmark.sound.files import Audio, read, write_audio
from earmark.sound.player import Player, find_device, list_devices, query_sample_rates
from tests.sound.signals import (
    RATE,
    apply_fades,
    make_noise,
    make_sine,
    play_and_record,
    record_output,
)
from tests.virtual_card import SAFE_LATENCY, VirtualCard, wait_until


def test_playback_is_bit_exact(card, player, tmp_path):
    write_audio(tmp_path / "a.flac", make_noise(0.3, peak=1))
    audio = read(tmp_path / "a.flac")
    recording = play_and_record(card, player, audio)
    np.testing.assert_array_equal(recording, audio.samples)
    assert player.status().played == {1: 0.3}


def test_switch_keeps_the_sample_position_and_a_stop_fades(card, player):
    sounds = make_noise(20), make_noise(20, seed=1)
    first, second = map(player.clip, sounds)

    def switch_clips():
        player.play(first, tag=1)
        wait_until(lambda: player.status().played.get(1, 0) > 0.1)
        player.play(second, tag=2, keep_position=True)
        assert player.status().tag == 2
        wait_until(lambda: player.status().played.get(2, 0) > 0.1)
        player.stop()

    recording = record_output(card, player, switch_clips)
    switch_frame = round(player.status().played[1] * RATE)
    expected = [
        apply_fades(sounds[0].samples[:switch_frame], fade_in=False),
        apply_fades(sounds[1].samples[switch_frame : len(recording)]),
    ]
    np.testing.assert_allclose(recording, np.vstack(expected), atol=1e-7)


def test_loop_repeats_its_region_without_a_click(card, player):
    tone = make_sine(103, 1, channels=2, phase=1)
    clip = player.clip(tone)

    def play_loop():
        player.play(clip, tag=1, loop=(0.25, 0.35))
        wait_until(lambda: player.status().played.get(1, 0) > 0.35)
        player.stop()

    recording = record_output(card, player, play_loop)
    one_pass = apply_fades(tone.samples[12_000:16_800])
    np.testing.assert_allclose(recording[:14_400], np.tile(one_pass, (3, 1)), atol=1e-7)
    assert np.abs(np.diff(recording[:, 0])).max() < 1.5 * np.abs(np.diff(tone.samples[:, 0])).max()


def test_mono_clip_is_resampled_scaled_and_routed_to_both_outputs(card, player):
    recording = play_and_record(
        card, player, make_sine(1000, 0.3, rate=44_100, phase=1), gain_db=-6
    )
    expected = make_sine(1000, 0.3, channels=2, phase=1).samples * convert_from_db(-6)
    np.testing.assert_allclose(recording[500:-500], expected[500:-500], atol=1e-4)


@pytest.mark.parametrize(("volume_db", "expected_gain"), [(-20, 0.1), (12, 1)])
def test_set_volume_db_only_attenuates(card, player, volume_db, expected_gain):
    player.set_volume_db(volume_db)
    recording = play_and_record(card, player, make_noise(0.1))
    player.set_volume_db(0)
    np.testing.assert_allclose(recording, make_noise(0.1).samples * expected_gain, atol=1e-7)


def test_status_reports_peaks_per_channel(player):
    clip = player.clip(Audio(make_sine(1000, 1).samples * np.float32([1, 0]), RATE))
    player.play(clip, tag=1, loop=(0, 1))
    wait_until(lambda: player.status().peaks == (0.25, 0))
    player.stop()
    wait_until(lambda: player.status().peaks == (0, 0))


def test_dropouts_are_counted_until_a_reset(card, player):
    clip = player.clip(make_noise(1))
    player.reset_counts()
    player.play(clip, tag=1, loop=(0, 1))
    wait_until(lambda: player.status().played)
    os.kill(player.pid, signal.SIGSTOP)
    card.read_recording(card.frames(), wait=2 * SAFE_LATENCY)
    os.kill(player.pid, signal.SIGCONT)
    wait_until(lambda: player.status().dropouts)
    card.read_recording(card.frames(), wait=SAFE_LATENCY)
    assert player.status().dropouts == 1  # and not one for each block that refills the buffer
    player.stop()
    player.reset_counts()
    assert (player.status().dropouts, player.status().fault) == (0, None)
    card.read_recording(card.frames())


@pytest.mark.parametrize(
    ("audio", "gain_db", "cause"),
    [
        (make_noise(0.1, peak=0.9), 3, "above the ceiling of 0.0"),
        (make_noise(0.1), np.nan, "NaN"),
        (Audio(np.float32([[0], [np.nan]]), RATE), 0, "NaN"),
        (Audio(np.float32([[0], [-np.inf]] * 99), 44_100), 0, "NaN"),
        (make_noise(0), 0, "empty"),
        (make_noise(0.1, channels=3), 0, "3 channels"),
    ],
)
def test_clip_rejects_invalid_audio(player, audio, gain_db, cause):
    with pytest.raises(EarmarkError, match=cause):
        player.clip(audio, gain_db)


@pytest.mark.parametrize(("ceiling", "peak"), [(-20, 0.11), (6, 1.1)])
def test_clip_rejects_a_peak_above_the_ceiling(player, monkeypatch, ceiling, peak):
    monkeypatch.setattr(player, "ceiling_dbfs", ceiling)
    player.clip(make_noise(0.1, peak=peak), -1)
    with pytest.raises(EarmarkError, match="ceiling"):
        player.clip(make_noise(0.1, peak=peak))


def test_dropped_clips_free_their_memory(player):
    audio, engine = make_noise(30), psutil.Process(player.pid)
    before = engine.memory_info().rss
    for _ in range(20):
        player.clip(audio)
    assert engine.memory_info().rss - before < 6 * audio.samples.nbytes


def test_find_device_matches_only_complete_names(card):
    devices = {device.label: device for device in list_devices(refresh=True)}
    assert {label: (d.is_alias, d.is_default) for label, d in devices.items()} == {
        "booth (PulseAudio)": (False, False),
        "default (ALSA)": (True, True),
    }
    assert (
        find_device("BOOTH") == find_device("booth (PulseAudio)") == devices["booth (PulseAudio)"]
    )
    assert find_device() == devices["default (ALSA)"]
    assert 48_000 in query_sample_rates(find_device())
    with pytest.raises(
        EarmarkError, match=r"called 'boot'. Choose one of:\n  booth \(PulseAudio\)"
    ):
        find_device("boot")


def test_player_rejects_a_device_with_too_few_channels(card):
    with pytest.raises(EarmarkError, match="2 output channels, and 40 are needed"):
        Player(find_device(card.device), rate=RATE, channels=40)


@pytest.mark.parametrize("name", ["booth", "default"])
def test_unsupported_rate_falls_back_to_the_device_default(card, name):
    device = find_device(name)
    with Player(device, rate=5_000_000, channels=2) as player:
        assert player.rate == device.default_rate
        assert player.clip(make_noise(1)).frames == device.default_rate


def test_routing_reaches_the_right_channels():
    audio = make_noise(0.2)
    with (
        VirtualCard(channels=8) as card,
        Player(find_device(card.device), rate=RATE, channels=8, latency=SAFE_LATENCY) as player,
    ):
        recording = play_and_record(card, player, audio, routing=[7, 3])
    np.testing.assert_allclose(recording[:, [6, 2]], audio.samples, atol=1e-7)
    assert not recording[:, [0, 1, 3, 4, 5, 7]].any()


def test_close_fades_out_during_playback():
    with VirtualCard() as card:
        player = Player(find_device(card.device), rate=RATE, channels=2, latency=SAFE_LATENCY)
        clip = player.clip(Audio(np.full((RATE, 1), 0.25, np.float32), RATE))
        player.play(clip, tag=1, loop=(0, 1))
        time.sleep(0.1)
        player.close()
        wait_until(lambda: not psutil.pid_exists(player.pid))
        recording = card.read_recording()[:, 0]
    assert recording.max() == 0.25
    assert recording[np.flatnonzero(recording)[-1]] < 1e-4
