import numpy as np
import pytest

from earmark.sound.background import read_background_loop
from earmark.sound.files import Audio, apply_edge_fades, write_audio
from earmark.sound.player.mixer import Cue, Mixer
from tests.sound.signals import RATE, make_noise, make_sine


def read_repeated_loop(directory, audio):
    write_audio(directory / "background.wav", audio)
    return np.tile(read_background_loop(directory / "background.wav", RATE).samples[:, 0], 2)


def compute_window_levels_db(signal, size):
    powers = np.convolve(signal.astype(float) ** 2, np.ones(size) / size, "valid")
    return 10 * np.log10(powers / np.median(powers))


@pytest.mark.parametrize("seconds", [1.0, 1.0025, 1.005])
def test_tone_loops_without_click_or_level_change_at_any_phase(tmp_path, seconds):
    signal = read_repeated_loop(tmp_path, make_sine(103, seconds))
    assert np.abs(np.diff(signal, 2)).max() < 1.2 * 0.25 * (2 * np.pi * 103 / RATE) ** 2
    assert np.abs(compute_window_levels_db(signal, 466)).max() < 0.1


def test_noise_with_fades_and_padding_loops_at_a_constant_level(tmp_path):
    padded = np.pad(apply_edge_fades(make_noise(2), 0.05).samples, ((3000, 9000), (0, 0)))
    signal = read_repeated_loop(tmp_path, Audio(padded, RATE))
    assert np.abs(compute_window_levels_db(signal, 2400)).max() < 0.6


def test_background_is_unaffected_by_play_switch_and_stop():
    loop, silence = make_noise(0.03).samples, np.zeros((RATE, 2), np.float32)
    mixer, blocks = Mixer(RATE), np.zeros((60, 256, 2), np.float32)
    for index, block in enumerate(blocks):
        mixer.background.set_samples(loop)
        if index % 7 == 0:
            mixer.play_cue(Cue(silence, tag=index))
        elif index % 11 == 0:
            mixer.stop_playback()
        mixer.render_block(block)
    output, expected = blocks.reshape(-1, 2), np.resize(loop, (60 * 256, 2))
    np.testing.assert_array_equal(output[4800:], expected[4800:])


def test_background_fades_between_loops_and_follows_the_volume():
    mixer, blocks = Mixer(RATE), np.zeros((120, 256, 1), np.float32)
    mixer.set_volume(0.5)
    loops = {
        0: np.full((100, 1), 0.4, np.float32),
        30: np.full((70, 1), -0.2, np.float32),
        90: None,
    }
    for index, block in enumerate(blocks):
        if index in loops:
            mixer.background.set_samples(loops[index])
        mixer.render_block(block)
    assert blocks[[29, 89, 119], -1, 0] == pytest.approx([0.2, -0.1, 0])
    assert np.abs(np.diff(blocks.ravel(), prepend=0)).max() < 1e-4
    assert not mixer.background.is_playing
