"""Headphone filters from Equalizer APO files and impulse responses, against closed forms."""

import numpy as np
import pytest
from scipy.signal import fftconvolve

from earmark.errors import EarmarkError
from earmark.sound.files import Audio, write_audio
from earmark.sound.headphone_filter import load_headphone_filter
from tests.sound.apo import FREQUENCIES_HZ, PARAMETRIC_EQ, compute_expected_db
from tests.sound.signals import RATE, make_noise


def measure_gains_db(path, rate=RATE, frequencies_hz=FREQUENCIES_HZ, routing=None):
    """Return shape (ears, frequencies)."""
    taps = load_headphone_filter((path, path), rate, routing).response.taps
    waves = np.exp(-2j * np.pi / rate * np.outer(np.arange(len(taps)), frequencies_hz))
    return 20 * np.log10(np.abs(taps.T @ waves))


@pytest.fixture
def write_filter(tmp_path):
    def write_text(text, encoding="utf-8"):
        (tmp_path / "eq.txt").write_bytes(text.encode(encoding))
        return tmp_path / "eq.txt"

    return write_text


@pytest.mark.parametrize("rate", [44_100, 96_000])
def test_parametric_eq_follows_the_cookbook(write_filter, rate):
    gains_db = measure_gains_db(write_filter(PARAMETRIC_EQ), rate)
    np.testing.assert_allclose(gains_db, [compute_expected_db(rate)] * 2, atol=0.01)


def test_band_above_nyquist_is_designed_at_48_khz_and_resampled(write_filter):
    is_audible = FREQUENCIES_HZ < 7000
    gains_db = measure_gains_db(write_filter(PARAMETRIC_EQ), 16_000, FREQUENCIES_HZ[is_audible])
    np.testing.assert_allclose(gains_db[0], compute_expected_db(RATE)[is_audible], atol=0.03)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (PARAMETRIC_EQ.replace("\n", "\r\n"), "utf-16"),
        (PARAMETRIC_EQ.replace(" ", "\xa0"), "utf-8"),
        (PARAMETRIC_EQ.replace(".", ",").replace("-", "−"), "utf-8-sig"),
        (PARAMETRIC_EQ.upper().replace(" ", "\t ").replace("FILTER\t 1", "Filter"), "ascii"),
        (PARAMETRIC_EQ.replace("8900 Hz", "8.900 Hz").replace("10000 Hz", "10 kHz"), "ascii"),
        (
            f"Filter Settings file\nNotes: 3 dB\nEqualiser: Generic\n# Fc\n{PARAMETRIC_EQ}"
            "Filter 6: OFF PK Fc 90 Hz Gain 9 dB Q 1\nFilter 7: ON None",
            "ascii",
        ),
    ],
)
def test_spelling_of_file_does_not_change_response(write_filter, text, encoding):
    gains_db = measure_gains_db(write_filter(text, encoding))
    np.testing.assert_allclose(gains_db[0], compute_expected_db(RATE), atol=0.01)


def test_graphic_eq_interpolates_over_log_frequency(write_filter):
    path = write_filter("GraphicEQ: 20 -0.2; 80 -4.2; 1000 -7; 4000 -1; 19871 -16.0")
    gains_db = measure_gains_db(path, frequencies_hz=[10, 40, 80, 2000, 21_000])
    np.testing.assert_allclose(gains_db[0], [-0.2, -2.2, -4.2, -4, -16], atol=0.03)


def test_channel_command_and_routing_select_the_ear(write_filter):
    path = write_filter("Preamp: -1 dB\nChannel: L\nPreamp: -2 dB\nChannel: R\nPreamp: -5 dB")
    assert measure_gains_db(path)[:, 0] == pytest.approx([-3, -6], abs=1e-3)
    assert measure_gains_db(path, routing=[2])[:, 0] == pytest.approx([-6], abs=1e-3)


@pytest.mark.parametrize(
    ("line", "frequency_hz", "expected_db"),
    [
        ("ON HP Fc 100 Hz", 100, -3.01),
        ("ON LPQ Fc 1000 Hz Q 2", 1000, 6.02),
        ("ON PK Fc 100 Hz Gain 8 dB BW Oct 2", 200, 4),
        ("ON LS Fc 300 Hz Gain 8 dB", 300, 4),
        ("ON LS 12dB Fc 300 Hz Gain 8 dB", 300 * 10**0.1, 4),
        ("ON IIR Order 1 Coefficients 1 0 2 -1", 1, 0),
    ],
)
def test_other_filter_types_have_their_defining_gain(write_filter, line, frequency_hz, expected_db):
    gains_db = measure_gains_db(write_filter(f"Filter: {line}"), frequencies_hz=[frequency_hz])
    assert gains_db[0, 0] == pytest.approx(expected_db, abs=0.02)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Filter: ON IIR Order 1 Coefficients 1 0 1 -1.01", "line 2: the filter is unstable"),
        ("Filter 1: ON PK Fc 100 Hz Gain 3 dB Q -1", "line 2: the filter is unstable"),
        ("Filter 1: ON PK Fc 30000 Hz Gain 3 dB Q 1", "line 2: the filter is unstable"),
        ("Filter 1: ON PK Fc 100 Hz Gain 3 dB", "line 2: the filter has no Q"),
        ("Filter 1: ON PK Fc 100 Hz Gain 3.x dB Q 1", "line 2: the filter has no gain"),
        ("Filter 1: ON XY Fc 100 Hz", "line 2: .*got 'ON XY'"),
        ("Filtre 1: ON PK Fc 100 Hz Gain 3 dB Q 1", "line 2: the line does not start with"),
        ("Include: other.txt", "line 2: the command 'include' is not supported"),
        ("GraphicEQ: 20 1; 30", "line 2: a point must be"),
        ("Preamp: 60 dB", r"highest gain is \+60 dB"),
        ("frequency,raw", "no Preamp, Filter or GraphicEQ line"),
    ],
)
def test_invalid_apo_file_is_rejected_with_its_cause(write_filter, text, message):
    with pytest.raises(EarmarkError, match=f"eq.txt.*{message}"):
        measure_gains_db(write_filter(f"# A comment\n{text}"))


@pytest.mark.parametrize(("file_rate", "rate"), [(44_100, RATE), (96_000, 44_100)])
def test_impulse_response_keeps_its_gain_at_another_rate(tmp_path, file_rate, rate):
    taps = np.float32([[0.5, 0.25], [0.2, 0]])
    write_audio(tmp_path / "eq.wav", Audio(taps, file_rate))
    frequencies_hz = FREQUENCIES_HZ[FREQUENCIES_HZ < 19_000]
    expected = np.abs(
        taps[0, :, None] + np.outer(taps[1], np.exp(-2j * np.pi * frequencies_hz / file_rate))
    )
    gains_db = measure_gains_db(tmp_path / "eq.wav", rate, frequencies_hz)
    np.testing.assert_allclose(gains_db, 20 * np.log10(expected), atol=0.02)


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        (make_noise(0.2), "does not decay"),
        (make_noise(0.01, peak=0), "is silent"),
        (make_noise(0.001, 3), "has 3 channels"),
    ],
)
def test_invalid_impulse_response_is_rejected(tmp_path, audio, message):
    write_audio(tmp_path / "eq.wav", audio)
    with pytest.raises(EarmarkError, match=message):
        measure_gains_db(tmp_path / "eq.wav")


def test_filtered_loop_equals_the_steady_state_of_repetitions(write_filter):
    headphone_filter = load_headphone_filter((write_filter(PARAMETRIC_EQ), None), RATE)
    loop = make_noise(0.1, 1)
    repeated = fftconvolve(np.tile(loop.samples, (20, 1)), headphone_filter.response.taps, axes=0)
    filtered = headphone_filter.filter_loop(loop).samples
    np.testing.assert_allclose(filtered, repeated[19 * 4800 : 20 * 4800], atol=1e-5)
    np.testing.assert_allclose(filtered[:, 1:], loop.samples, atol=1e-6)
