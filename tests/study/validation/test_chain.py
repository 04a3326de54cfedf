"""Conditions from processors, and the checks of the playback chain's files."""

from contextlib import closing

import numpy as np
import pytest
from scipy.signal import butter, fftconvolve, sosfilt

from earmark.errors import EarmarkError
from earmark.session.log.record import read_record
from earmark.sound.files import Audio, read, write_audio
from earmark.study.code_approval import read_code
from earmark.study.validation.unapproved_code import load_unapproved_code
from earmark.study.validation.validator import validate_study
from tests.sound.meters import measure_reference_loudness
from tests.sound.signals import RATE, make_noise
from tests.studies import export_log_tables, open_session, run_cli, run_session

LOW_PASS = "{kind: low_pass, cutoff_hz: {values: [1000, 4000]}}"
CODE = "def process(x, rate, mode, gain=1):\n    return x[:, :1] * gain if mode == 'omni' else x\n"


@pytest.fixture
def write_study(tmp_path):
    """Return a function that writes a study on two mono noises, beside the chain's files."""
    for seed, name in enumerate(("rain", "wind")):
        write_audio(tmp_path / "audio" / f"{name}.wav", make_noise(0.5, 1, seed=seed))
    room = make_noise(0.2, seed=2).samples * np.geomspace(0.2, 1e-4, 9600, dtype="f4")[:, None]
    write_audio(tmp_path / "room.wav", Audio(room, RATE))
    write_audio(tmp_path / "silence.wav", make_noise(1, peak=0))
    (tmp_path / "unstable.txt").write_text("Filter: ON IIR Order 1 Coefficients 1 0 1 -2")
    (tmp_path / "mine.py").write_text(CODE)

    def write_text(steps, top=""):
        text = f"title: Chain\nstimuli: audio\n{top}\nsteps: [{steps}]"
        (tmp_path / "study.yaml").write_text(text)
        return tmp_path / "study.yaml"

    return write_text


def render_sound(sound):
    return sound.load(RATE).samples * 10 ** (sound.gain_db / 20)


def test_parameter_values_give_a_grid_of_loudness_matched_conditions(write_study, tmp_path):
    study = validate_study(write_study(f"{{kind: compare, trials: 4, processor: {LOW_PASS}}}"))
    assert {(s.programme, s.condition) for s in study.step_resources[0].stimuli} == {
        (programme, f"cutoff_hz={hertz}")
        for programme in ("rain", "wind")
        for hertz in (1000, 4000)
    }
    with closing(open_session(study, tmp_path / "first")) as runner:
        played = render_sound(runner.get_logic(0).context.get_sound("rain (cutoff_hz=1000)"))
    source = read(tmp_path / "audio" / "rain.wav").samples[:, 0]
    expected = sosfilt(butter(8, 1000, fs=RATE, output="sos"), source)
    assert np.corrcoef(played[:, 0], expected)[0, 1] > 0.9999
    assert measure_reference_loudness(np.tile(played, 2)) == pytest.approx(-23, abs=0.1)
    logged = read_record(run_session(study, tmp_path / "second")).header.stimuli[0]
    assert len({(stimulus.file, stimulus.processing) for stimulus in logged}) == 4


@pytest.mark.parametrize(
    "kind", ["compare, trials: 2", "rate", "abx", "bs1116", "mushra", "familiarise", "level"]
)
def test_study_processor_reaches_every_kind_of_step(write_study, tmp_path, kind):
    top = (
        "processor: [low_pass, noise, {kind: convolution, file: room.wav}]\n"
        "conditions: {reference: unprocessed, dull: {cutoff_hz: 3000}, hiss: {noise_db: -20}}"
    )
    study = validate_study(write_study(f"{{kind: {kind}}}", top))
    with closing(open_session(study, tmp_path / "first")) as runner:
        runner.advance_to_trial()
        shapes = {sound.load(RATE).samples.shape for sound in runner.get_sounds()}
    assert shapes == {(24_000 + 9600 - 1, 2)}
    record = read_record(run_session(study, tmp_path / "second"))
    assert record.ending == "finished"
    assert "room.wav" in record.header.checksums


def test_tail_does_not_reveal_a_condition_by_its_length(write_study, tmp_path):
    write_audio(tmp_path / "dry.wav", Audio(np.ones((1, 1), np.float32), RATE))
    step = "{kind: compare, processor: {kind: convolution, file: [dry.wav, room.wav]}}"
    with closing(open_session(validate_study(write_study(step)), tmp_path / "log")) as runner:
        context = runner.get_logic(0).context
        dry, room = (render_sound(context.get_sound(f"rain ({n})")) for n in ("dry", "room"))
    assert (dry.shape, room.shape) == ((33_599, 1), (33_599, 2))


def test_fixed_stages_apply_to_the_unprocessed_intervals_of_a_threshold(write_study, tmp_path):
    step = "{kind: threshold, processor: [gain, {kind: convolution, file: room.wav}]}"
    with closing(open_session(validate_study(write_study(step)), tmp_path / "log")) as runner:
        trial = runner.advance_to_trial()
        intervals = list(map(render_sound, runner.get_sounds()))
    source = read(tmp_path / "audio" / f"{trial.programme}.wav").samples
    expected = fftconvolve(source, read(tmp_path / "room.wav").samples, axes=0)
    gains_db = [20 * np.log10(interval.std() / expected.std()) for interval in intervals]
    assert all(np.corrcoef(x.ravel(), expected.ravel())[0, 1] > 0.9999 for x in intervals)
    assert np.sort(gains_db) - min(gains_db) == pytest.approx([0, 0, 6], abs=0.01)


def test_search_exports_and_reports_categories_by_name(write_study, tmp_path, capsys):
    processor = (
        "{kind: python, file: mine.py, ranges: {mode: [omni, beam, cardioid], gain: [0.5, 2]}}"
    )
    steps = f"{{kind: tune, trials: 4, weighting: off, processor: {processor}}}"
    steps += ", {kind: tournament, rounds: 1}"
    read_code(tmp_path / "mine.py").save_approval()
    log = run_session(validate_study(write_study(steps)), tmp_path / "log")
    tables, names = export_log_tables(log), {"omni", "beam", "cardioid"}
    assert {row["a[mode]"] for row in tables["setting_pairs"]} <= names
    assert tables["tournament_trials"][0]["recommended[mode]"] in names
    (row,) = (row for row in tables["settings"] if row["parameter"] == "mode")
    assert (row["best"] in names, row["low90"]) == (True, None)
    assert run_cli(capsys, "report", tmp_path / "log", "--to", tmp_path / "report.html")[0] == 0
    report = (tmp_path / "report.html").read_text()
    assert "categorical parameter" in report
    assert "mode as omni or beam or cardioid" in report


def test_code_of_a_study_processor_needs_approval(write_study):
    path = write_study(
        "{kind: compare}",
        "processor: [noise, {kind: python, file: mine.py, choices: {mode: omni}}]\n"
        "conditions: {a: {}, b: {noise_db: -20}}",
    )
    with pytest.raises(EarmarkError, match="has not been allowed to run"):
        validate_study(path)
    (code,) = load_unapproved_code(path)
    code.save_approval()
    assert "mine.py" in validate_study(path).checksums


@pytest.mark.parametrize(
    ("top", "step", "message"),
    [
        ("headphone_filter: gone.txt", "compare", "line 3.*gone.txt: No such file"),
        ("headphone_filter: {left: unstable.txt}", "compare", "line 1: the filter is unstable"),
        ("background: {file: gone.wav, snr_db: 0}", "compare", "line 3.*gone.wav: No such file"),
        ("", "compare, background: {file: silence.wav, snr_db: 0}", "background is silent"),
        ("level: -30\nlevel_db_spl: 65", "compare", "both set the level"),
        ("processor: {kind: convolution, file: gone.wav}", "compare", "gone.wav: No such file"),
        ("", "compare, processor: low_pass", "cutoff_hz has a continuous range"),
        ("", "compare, conditions: {a: {}}", "Add a `processor`"),
        ("", "compare, processor: noise, conditions: {a: {nois_db: 1}}", "mean 'noise_db'"),
        ("", "compare, processor: noise, conditions: {a: {noise_db: 1}}", "from -70 to -10"),
        ("", "compare, processor: {kind: gain, gain_db: {values: [0, 3]}}", "would cancel"),
        ("", "compare, processor: [noise, [gain]]", "cannot contain a series"),
        ("", "compare, processor: [noise, {kind: gain, db: 3}]", "unknown key 'db'"),
        (
            "",
            "threshold, processor: {kind: convolution, file: [room.wav, audio/rain.wav]}",
            "response is categorical",
        ),
    ],
)
def test_check_reports_one_error_with_its_cause(write_study, top, step, message):
    with pytest.raises(EarmarkError, match=message) as exc_info:
        validate_study(write_study(f"{{kind: {step}}}", top))
    assert len(exc_info.value.messages) == 1
