import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError
from scipy.signal import freqz

from earmark.errors import EarmarkError
from earmark.sound.files import Audio, write_audio
from earmark.sound.processors import PROCESSOR_TYPES, AnyProcessor, Processor
from earmark.sound.processors.compressor import Compressor
from earmark.sound.processors.equaliser import Equaliser
from tests.sound.signals import make_impulse, make_noise, make_sine, measure_response_db

ADAPTER = TypeAdapter(AnyProcessor)


def test_every_processor_is_registered():
    paths = Path(inspect.getfile(Processor)).parent.glob("[!_]*.py")
    modules = {processor_type.__module__ for processor_type in PROCESSOR_TYPES.values()}
    assert {name.rpartition(".")[2] for name in modules} == {path.stem for path in paths} - {"base"}


def make_processor(kind, **options):
    return ADAPTER.validate_python({"kind": kind, **options})


@pytest.mark.parametrize(
    "kind", ["equaliser", "compressor", "gain", "low_pass", "noise", "quantiser"]
)
@pytest.mark.parametrize(
    "audio", [make_noise(0.1, 3), make_noise(1 / 48_000, 1), make_noise(0.1, peak=0)]
)
def test_processor_preserves_shape_and_input_and_round_trips_json(kind, audio):
    processor, before = make_processor(kind), audio.samples.copy()
    assert ADAPTER.validate_json(processor.model_dump_json()) == processor
    for setting in processor.list_extreme_settings():
        samples = processor.process_audio(audio, setting).samples
        assert (samples.shape, samples.dtype) == (before.shape, np.float32)
        assert np.isfinite(samples).all()
    np.testing.assert_array_equal(audio.samples, before)


def test_ranges_parse_from_values_scalars_and_bounds():
    compressor = make_processor(
        "compressor", ratio={"values": [3, 1, 2]}, attack_ms=5, release_ms=[40, 400]
    )
    ratio, release = compressor.parameters.values()
    assert list(compressor.parameters) == ["ratio", "release_ms"]
    assert (ratio.levels, release.levels, release.log) == ((1, 2, 3), None, True)
    assert ADAPTER.validate_json(compressor.model_dump_json()) == compressor
    assert [len(span.levels) for span in Equaliser().parameters.values()] == [9] * 5


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("equaliser", {"gain_db": [6, -6]}, "is empty"),
        ("equaliser", {"gain_db": [-90, 6]}, "between -30 and 30"),
        ("equaliser", {"gain_db": [-6, 0, 6]}, "values"),
        ("equaliser", {"gain_db": {"low": 0, "high": 1, "step": 2}}, "must fit"),
        ("equaliser", {"gain_db": [0, float("nan")]}, "finite"),
        ("equaliser", {"bands": [300, 100]}, "low to high"),
        ("equaliser", {"band_gain_db": {50: [0, 1]}}, "not among the bands"),
        ("compressor", {"ratio": [0, 2]}, "between 1 and 100"),
        ("gain", {"gain_db": {"low": 0, "high": 1, "log": True}}, "above 0"),
    ],
)
def test_processor_rejects_invalid_options(kind, options, cause):
    with pytest.raises(ValidationError, match=cause):
        make_processor(kind, **options)


@pytest.mark.parametrize("kind", ["equaliser", "low_pass"])
def test_validate_rate_rejects_a_frequency_above_nyquist(kind):
    with pytest.raises(EarmarkError, match="half the sampling rate of 16000"):
        make_processor(kind).validate_rate(16_000)


@pytest.mark.parametrize("setting", [{}, {"gain_db": 60}, {"gain_db": np.nan}, {"gain": 1}])
def test_process_audio_rejects_an_out_of_range_setting(setting):
    with pytest.raises(EarmarkError, match="gain_db"):
        make_processor("gain").process_audio(make_noise(0.1), setting)


@pytest.mark.parametrize("gain", [3, 12])
def test_band_has_its_gain_and_constant_q_and_a_cut_mirrors_it(gain):
    band, click = Equaliser(bands=(200,), q=2), make_impulse()
    edge = 200 * (np.sqrt(1 + 1 / 16) + 1 / 4)  # where the analogue band-pass is 3 dB down
    boost, cut = (
        measure_response_db(band.process_audio(click, {"200 Hz": g}).samples, click, [200, edge])
        for g in (gain, -gain)
    )
    at_edge = 10 * np.log10((1 + 10 ** (gain / 10)) / 2)
    np.testing.assert_allclose([boost, -cut], [[gain, at_edge]] * 2, atol=0.01)


@pytest.mark.parametrize("rate", [44_100, 48_000, 96_000])
@pytest.mark.parametrize("q", [0.2, 0.8, 20])
def test_apo_preset_matches_the_equaliser_response(rate, q):
    equaliser, frequencies_hz = Equaliser(q=q), np.geomspace(20, 20_000, 500)
    gains = np.random.default_rng(0).uniform(-12, 12, (10, 5))
    line = r"Filter \d+: ON PK Fc (\d{1,5}) Hz Gain ([-.\d]{1,6}) dB Q ([.\d]{1,6})"
    settings = [dict(zip(equaliser.parameters, row, strict=True)) for row in gains]
    for setting in settings + equaliser.list_extreme_settings():
        preamp, *filters = equaliser.format_apo_preset(setting, rate).splitlines()
        exported = 0
        for text in filters:
            centre, gain, width = map(float, re.fullmatch(line, text).groups())
            w, a = 2 * np.pi * centre / rate, 10 ** (gain / 40)
            alpha, middle = np.sin(w) / (2 * width), -2 * np.cos(w)
            zeros, poles = ([1 + e, middle, 1 - e] for e in (alpha * a, alpha / a))
            exported += 20 * np.log10(abs(freqz(zeros, poles, frequencies_hz, fs=rate)[1]))
        assert (
            np.abs(exported - equaliser.compute_response_db(setting, frequencies_hz, rate)).max()
            < 0.03
        )
        assert exported.max() + float(re.fullmatch(r"Preamp: (\S{1,6}) dB", preamp)[1]) < 0.03


@pytest.mark.parametrize(("attack", "release"), [(1, 40), (5, 400), (100, 40)])
def test_compressor_follows_the_sample_by_sample_recursion(music, attack, release):
    samples = music.samples[:48_000]
    power = np.square(samples, dtype=float).mean(axis=1)
    padded = np.append(np.full(239, power[:240].mean()), power)
    level = 10 * np.log10(np.convolve(padded, np.ones(240) / 240, "valid") / power.mean())
    targets_db = np.maximum(level + 20, 0) * (1 - 1 / 5)
    reduction_db, reductions = targets_db[0], []
    for target_db in targets_db.tolist():
        coefficient = np.exp(-1 / (48 * (attack if target_db > reduction_db else release)))
        reduction_db = coefficient * reduction_db + (1 - coefficient) * target_db
        reductions.append(reduction_db)
    expected = samples * 10 ** (-np.array(reductions)[:, None] / 20)
    setting = {"ratio": 5, "attack_ms": attack, "release_ms": release}
    error = Compressor().process_audio(Audio(samples, 48_000), setting).samples - expected
    assert error.std() < 0.01 * expected.std()


def test_gain_noise_quantiser_and_low_pass_match_theory():
    tone, click = make_sine(1001, 1, peak=1), make_impulse()
    louder = make_processor("gain").process_audio(tone, {"gain_db": 6}).samples
    assert louder.std() / tone.samples.std() == pytest.approx(1.9953, abs=1e-3)
    noise = make_processor("noise").process_audio(tone, {"noise_db": -40}).samples - tone.samples
    assert noise.std() / tone.samples.std() == pytest.approx(0.01, rel=0.02)
    error = make_processor("quantiser").process_audio(tone, {"bits": 10}).samples - tone.samples
    assert 20 * np.log10(tone.samples.std() / error.std()) == pytest.approx(61.96, abs=0.2)
    filtered = make_processor("low_pass").process_audio(click, {"cutoff_hz": 2000}).samples
    gains = measure_response_db(filtered, click, [500, 2000, 4000])
    np.testing.assert_allclose(gains, [0, -3.01, -49.4], atol=0.1)


def make_python_processor(directory, body):
    (directory / "mine.py").write_text(
        f"import numpy as np\ndef process(x, rate, depth):\n {body}\n"
    )
    return make_processor("python", file="mine.py", ranges={"depth": [0, 1]}).resolve_paths(
        directory
    )


def test_python_function_may_modify_its_input(tmp_path):
    audio = make_noise(0.1, channels=1)
    result = make_python_processor(tmp_path, "x *= depth; return x[:, 0]").process_audio(
        audio, {"depth": 0.5}
    )
    np.testing.assert_array_equal(result.samples, audio.samples / 2)


def test_python_function_is_imported_lazily(tmp_path):
    processor = make_python_processor(
        tmp_path, f"return x\nopen({str(tmp_path / 'ran')!r}, 'w').close()"
    )
    processor.validate_rate(48_000)
    assert processor.list_code_files() == [tmp_path / "mine.py"]
    assert not (tmp_path / "ran").exists()
    processor.process_audio(make_noise(0.1), {"depth": 1})
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return 1 / 0", r"line 3: ZeroDivisionError.*depth=0.5"),
        ("raise SystemExit", "line 3: SystemExit"),
        ("return (", "SyntaxError"),
        ("pass\ndel process", "defines no function 'process'"),
        ("x *= depth", "returned nothing"),
        ("return x, rate", "returned a tuple"),
        ("return x.T", r"the shape \(2, 4800\)"),
        ("return x * np.nan", "NaN"),
        ("return x.astype(float) * 1e300", "infinite"),
        ("return (x * 32767).astype('int16')", "int16"),
    ],
)
def test_python_function_error_names_file_and_cause(tmp_path, body, cause):
    with pytest.raises(EarmarkError, match=f"mine.py.*{cause}"):
        make_python_processor(tmp_path, body).process_audio(make_noise(0.1), {"depth": 0.5})


def test_python_function_reshapes_audio_takes_categories_and_reads_relative_files(tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "gains.txt").write_text("0.5 0.25")
    (tmp_path / "code" / "mine.py").write_text(
        "import numpy as np\n"
        "def process(x, rate, mode):\n"
        "    print('this must not corrupt the reply')\n"
        "    return {'omni': x, 'beam': np.tile(x, (2, 1)) * np.loadtxt('gains.txt')}[mode]\n"
    )
    processor = make_processor("python", file="code/mine.py", choices={"mode": ["omni", "beam"]})
    audio, working_directory = make_noise(0.1, 1), Path.cwd()
    result = processor.resolve_paths(tmp_path).process_audio(audio, {"mode": 1})
    np.testing.assert_array_equal(result.samples, np.tile(audio.samples, (2, 1)) * [0.5, 0.25])
    assert Path.cwd() == working_directory


def test_python_function_that_crashes_does_not_affect_later_calls(tmp_path):
    processor = make_python_processor(tmp_path, "return x if depth else __import__('os')._exit(1)")
    with pytest.raises(EarmarkError, match="terminated its process"):
        processor.process_audio(make_noise(0.1), {"depth": 0})
    assert processor.process_audio(make_noise(0.1), {"depth": 1}).frame_count == 4800


@pytest.mark.parametrize(
    ("input_count", "response_count", "routes"),
    [
        (1, 2, [[(0, 0)], [(0, 1)]]),
        (2, 1, [[(0, 0)], [(1, 0)]]),
        (2, 2, [[(0, 0)], [(1, 1)]]),
        (2, 4, [[(0, 0), (1, 2)], [(0, 1), (1, 3)]]),
    ],
)
def test_convolution_equals_direct_sum_with_tail(tmp_path, input_count, response_count, routes):
    audio, taps = make_noise(1.5, input_count), make_noise(0.003, response_count, seed=1)
    write_audio(tmp_path / "room.wav", taps)
    result = make_processor("convolution", file=tmp_path / "room.wav").process_audio(audio, {})
    expected = [
        sum(np.convolve(audio.samples[:, i], taps.samples[:, j]) for i, j in route)
        for route in routes
    ]
    np.testing.assert_allclose(result.samples.T, expected, atol=1e-5)


def test_convolution_keeps_gain_and_delay_of_a_response_at_another_rate(tmp_path):
    write_audio(tmp_path / "room.wav", Audio(np.eye(1, 442, 441, np.float32).T / 2, 44_100))
    audio = make_sine(1000, 0.2, phase=1)
    result = make_processor("convolution", file=tmp_path / "room.wav").process_audio(audio, {})
    np.testing.assert_allclose(result.samples[1480:9480], audio.samples[1000:9000] / 2, atol=2e-4)


def test_series_applies_stages_in_order_and_bypasses_those_without_values():
    gain = {"kind": "gain", "gain_db": [-40, 40]}
    series = make_processor("series", processors=[gain, {"kind": "quantiser", "bits": 4}, gain])
    audio = make_noise(0.01)
    assert list(series.parameters) == ["1.gain_db", "3.gain_db"]
    result = series.process_audio(audio, {"1.gain_db": 20, "3.gain_db": -40})
    np.testing.assert_allclose(result.samples, np.rint(80 * audio.samples) / 800, atol=1e-7)
    unprocessed = series.apply_setting(audio, {})
    np.testing.assert_array_equal(unprocessed.samples, np.rint(8 * audio.samples) / 8)
