"""Processed sound, measured from the virtual card's recording."""

import numpy as np
import pytest

from earmark.errors import EarmarkError
from earmark.sound.anchors import make_anchor
from earmark.sound.files import Audio
from earmark.sound.player import Player, find_device
from earmark.sound.processors.compressor import Compressor
from earmark.sound.processors.equaliser import Equaliser
from earmark.sound.processors.gain import Gain
from earmark.sound.processors.python_function import PythonFunction
from earmark.sound.weighting import compute_a_weighting
from tests.sound.meters import (
    make_renderer,
    measure_a_weighted_level,
    measure_reference_loudness,
    sample_settings,
)
from tests.sound.signals import (
    RATE,
    make_impulse,
    make_noise,
    make_sine,
    measure_response_db,
    play_and_record,
)
from tests.virtual_card import SAFE_LATENCY, VirtualCard


def test_weighting_has_the_tabulated_values():
    weights = 20 * np.log10(compute_a_weighting(np.array([31.62, 100, 1000, 1995, 10_000])))
    np.testing.assert_allclose(weights, [-39.4, -19.1, 0, 1.2, -2.5], atol=0.05)


@pytest.mark.parametrize("processor", [Equaliser(), Compressor()], ids=["eq", "compressor"])
@pytest.mark.parametrize(
    ("weighting", "meter"),
    [("a", measure_a_weighted_level), ("bs1770", measure_reference_loudness)],
)
def test_random_settings_and_corners_are_equally_loud(music, processor, weighting, meter):
    excerpt = Audio(music.samples[:RATE], RATE)
    renderer = make_renderer(processor, excerpt, -20, weighting=weighting)
    expected = meter(renderer.render_setting(None).apply_gain().samples)
    assert expected == pytest.approx(meter(excerpt.samples) - 20, abs=0.01)
    for setting in sample_settings(processor, 200 if weighting == "a" else 20):
        samples = renderer.render_setting(setting).apply_gain().samples
        assert meter(samples) == pytest.approx(expected, abs=0.2)


def test_corners_are_equally_loud_at_the_card(card, player, music):
    """`benchmarks.sound_accuracy` does the same with longer excerpts and 200 more settings."""
    excerpt = Audio(music.samples[:4800] * np.float32(np.hanning(4802)[1:-1, None]), RATE)
    renderer = make_renderer(Equaliser(), excerpt, -20)
    sounds = [
        renderer.render_setting(s).apply_gain().samples
        for s in [None, *Equaliser().list_extreme_settings()]
    ]
    recording = play_and_record(card, player, Audio(np.vstack(sounds), RATE))
    assert (
        np.ptp([measure_a_weighted_level(part) for part in np.split(recording, len(sounds))]) < 0.2
    )


def test_peak_above_the_ceiling_is_lowered_and_reported(tmp_path):
    source = "def process(x, rate, depth):\n x[99] = 9 * (depth == 0.3)\n return x\n"
    (tmp_path / "spike.py").write_text(source)
    processor = PythonFunction(file=tmp_path / "spike.py", ranges={"depth": [0, 1]})
    renderer = make_renderer(processor, make_noise(1), 0, ceiling_dbfs=-6)
    assert renderer.render_setting({"depth": 0.2}).shortfall_db == 0
    limited = renderer.render_setting({"depth": 0.3})
    assert limited.shortfall_db > 20
    assert np.abs(limited.apply_gain().samples).max() == pytest.approx(0.5, abs=0.002)


def test_near_silence_is_not_amplified_to_match():
    with pytest.raises(EarmarkError, match=r"more than 80 dB.*gain_db=-100"):
        make_renderer(Gain(gain_db=[-100, 0]), make_noise(0.5)).render_setting({"gain_db": -100})


def test_renderer_preserves_gain_without_weighting():
    renderer = make_renderer(Gain(gain_db=[0, 20]), make_noise(0.5), -9, weighting=None)
    unprocessed, loud = (
        renderer.render_setting(s).apply_gain().samples for s in (None, {"gain_db": 20})
    )
    np.testing.assert_allclose(loud, 10 * unprocessed, rtol=1e-5)


def test_equalisers_measured_response_is_the_setting(card, player):
    equaliser, click, frequencies_hz = Equaliser(), make_impulse(), np.geomspace(20, 20_000, 60)
    setting = dict(zip(equaliser.parameters, [12, -9, 3, -12, 7.5], strict=True))
    recording = play_and_record(card, player, equaliser.process_audio(click, setting))
    expected = equaliser.compute_response_db(setting, frequencies_hz, RATE)
    np.testing.assert_allclose(
        measure_response_db(recording, click, frequencies_hz), expected, atol=0.01
    )


def test_compressors_measured_curve_and_time_constants_are_as_set(card, player):
    levels_db = np.repeat([-60, -30, -20, -10, -60], 19_200)
    source = (make_sine(1000, 2, peak=1, phase=1).samples[:, 0] * 10 ** (levels_db / 20))[:, None]
    setting = {"ratio": 4, "attack_ms": 30, "release_ms": 60}
    recording = play_and_record(
        card, player, Compressor().process_audio(Audio(np.float32(source), RATE), setting)
    )

    def measure_levels_per_ms(samples):
        power = np.square(samples[:, 0], dtype=float).reshape(-1, 48).mean(axis=1)
        return 10 * np.log10(power / np.mean(source**2))

    before, after = measure_levels_per_ms(source), measure_levels_per_ms(recording)
    steady = np.arange(390, 1600, 400)
    expected = np.minimum(before[steady], -20 + (before[steady] + 20) / 4)
    np.testing.assert_allclose(after[steady], expected, atol=0.05)
    np.testing.assert_allclose(
        Compressor().compute_static_curve_db(setting, before[steady]), expected
    )

    reduction = before - after
    for step, final, time in [(1200, reduction[1590], 30), (1600, 0, 60)]:
        residual_db = (reduction - final)[[step + 10, step + 40]]  # once the 5 ms window has passed
        assert 30 / np.log(residual_db[0] / residual_db[1]) == pytest.approx(time, rel=0.01)


@pytest.mark.parametrize("rate", [44_100, 48_000, 96_000])
def test_recorded_anchors_meet_the_mask_with_zero_delay(rate):
    click = make_impulse(rate, 0.1)
    anchors = Audio(
        np.hstack([make_anchor(click, cutoff_hz).samples for cutoff_hz in (3500, 7000)]), rate
    )
    anchors.samples[[0, -1]] = 1e-12
    with (
        VirtualCard(rate) as card,
        Player(find_device(card.device), rate=rate, channels=2, latency=SAFE_LATENCY) as player,
    ):
        recording = play_and_record(card, player, anchors)
    assert recording.argmax(axis=0).tolist() == [click.samples.argmax()] * 2
    for channel, scale in enumerate([1, 2]):
        passband_db, transition_db, stopband_db = (
            measure_response_db(recording[:, channel:], click, np.linspace(*band, 100))
            for band in [(20, 3500 * scale), (4000 * scale, 4500 * scale), (4500 * scale, rate / 2)]
        )
        assert np.abs(passband_db).max() < 0.1
        assert transition_db.max() < -25
        assert stopband_db.max() < -50


def test_anchor_keeps_the_shape_of_a_clip_shorter_than_its_filter():
    assert make_anchor(make_noise(0.001), 3500).samples.shape == (48, 2)


def test_make_anchor_rejects_a_low_sample_rate():
    with pytest.raises(EarmarkError, match="16000 Hz or more"):
        make_anchor(make_noise(0.1, rate=8000), 7000)
