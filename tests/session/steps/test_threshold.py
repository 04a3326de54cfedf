from contextlib import closing

import numpy as np
import pyloudnorm
import pytest
from scipy.special import ndtr

from earmark.learning.threshold import PsiMarginalProcedure, Staircase
from earmark.session.export.tables import build_tables
from earmark.session.log.record import read_record
from earmark.session.simulation.subject import SimulatedSubject
from earmark.session.steps.threshold import get_true_threshold
from earmark.session.trial import PlaybackMetrics
from tests.studies import make_study, open_session, run_session, write_tone

LEVELS = np.linspace(0, 1, 41).tolist()


def run_procedure(method, psychometric_function, rng, trial_count):
    answers = []
    while len(answers) < trial_count and not method.is_finished(answers):
        level = method.select_level(answers)
        answers.append((level, rng.random() < psychometric_function(level)))
    return method.estimate_threshold(answers)


def read_threshold_row(log):
    return build_tables([read_record(log)], only=["thresholds"])["thresholds"][0]


@pytest.mark.parametrize("guess_rate", [1 / 2, 1 / 3])
def test_psi_marginal_recovers_threshold_with_interval_coverage(guess_rate):
    rng, method = np.random.default_rng(0), PsiMarginalProcedure(LEVELS, guess_rate)
    errors, covered = [], []
    for true_threshold in rng.uniform(0.2, 0.8, 25):

        def compute_probability(level, true_threshold=true_threshold):
            return guess_rate + (1 - guess_rate) * 0.98 * ndtr((level - true_threshold) / 0.07)

        estimate = run_procedure(method, compute_probability, rng, 40)
        errors.append(estimate.level - true_threshold)
        covered.append(estimate.interval[0] < true_threshold < estimate.interval[1])
    assert np.median(np.abs(errors)) < 0.04
    assert np.mean(covered) >= 0.8


def test_staircase_follows_step_rule():
    staircase, answers = Staircase(LEVELS, down=2, step=0.05, reversals=4), []
    for is_correct in [1, 1, 1, 1, 0, 1, 1, 1, 0, 1, 1]:
        assert not staircase.is_finished(answers)
        answers.append((staircase.select_level(answers), bool(is_correct)))
    levels = [level for level, _ in answers]
    assert levels == pytest.approx([1, 1, 0.8, 0.8, 0.6, 0.7, 0.7, 0.65, 0.65, 0.7, 0.7])
    assert staircase.is_finished(answers)
    assert staircase.estimate_threshold(answers).level == pytest.approx(0.675)


def test_two_down_one_up_converges_to_71_percent_correct():
    rng, staircase = np.random.default_rng(0), Staircase(LEVELS, 2, 0.025, 40)
    estimates = [
        run_procedure(staircase, lambda x: 0.5 + 0.5 * ndtr((x - 0.5) / 0.1), rng, 300)
        for _ in range(8)
    ]
    assert np.mean([estimate.level for estimate in estimates]) == pytest.approx(0.478, abs=0.025)


@pytest.mark.parametrize("method", ["bayesian", "staircase"])
def test_session_estimates_cutoff_when_low_end_is_easiest(make_noise_study, tmp_path, method):
    study = make_noise_study(
        f"- {{kind: threshold, processor: low_pass, method: {method}, trials: 50}}"
    )
    log = run_session(study, tmp_path)
    assert {"cutoff_hz": 2000} in read_record(log).trials[1].stimuli
    true_threshold = 20_000 / 10 ** get_true_threshold(study.study.steps[0], SimulatedSubject(0, 1))
    assert read_threshold_row(log)["threshold"] == pytest.approx(true_threshold, rel=0.25)


@pytest.mark.parametrize("method", ["bayesian", "staircase"])
@pytest.mark.parametrize(("pad_offset", "note"), [(0, "at the hardest"), (1, "not heard")])
def test_threshold_outside_range_is_none(make_noise_study, tmp_path, method, pad_offset, note):
    steps = f"- {{kind: threshold, processor: noise, method: {method}, trials: 25}}"
    with closing(open_session(make_noise_study(steps), tmp_path)) as runner:
        while trial := runner.advance_to_trial():
            runner.log_answer(
                trial.number, (trial.detail["pad"] + pad_offset) % 3, PlaybackMetrics()
            )
            assert runner.feedback == (not pad_offset)
        assert note in runner.build_snapshot().plots[0].caption
    assert read_threshold_row(runner.log.path)["threshold"] is None


def test_gain_difference_is_preserved_with_louder_sound_at_target_level(make_noise_study, tmp_path):
    with closing(
        open_session(make_noise_study("- {kind: threshold, processor: gain}"), tmp_path)
    ) as runner:
        pad = runner.advance_to_trial().detail["pad"]
        signals = [sound.load(48_000).samples for sound in runner.get_sounds()]
    levels = [pyloudnorm.Meter(48_000).integrated_loudness(samples) for samples in signals]
    assert levels == pytest.approx([-23 if index == pad else -29 for index in range(3)], abs=0.2)


@pytest.mark.parametrize(("up_factor", "expected"), [(1, 0.5), (3, 0.75)])
def test_one_down_staircase_converges_to_its_target(up_factor, expected):
    rng, staircase = np.random.default_rng(0), Staircase(LEVELS, 1, 0.025, 60, up_factor)

    def compute_probability(level):
        return 1 / 3 + 2 / 3 * ndtr((level - 0.5) / 0.15)

    levels = [run_procedure(staircase, compute_probability, rng, 400).level for _ in range(6)]
    assert staircase.target_proportion == expected
    assert compute_probability(np.mean(levels)) == pytest.approx(expected, abs=0.05)


def make_condition_study(directory, conditions, options=""):
    """Write tones whose detuning from the standard falls along `conditions`."""
    for programme in ("low", "high"):
        for index, name in enumerate([*conditions, "clean"]):
            frequency_hz = 400 + 3 * (len(conditions) - index) ** 2 / 16
            path = directory / "audio" / programme / f"{name}.wav"
            write_tone(path, frequency_hz, seconds=0.2 + 0.001 * index)
    text = (
        "title: Files\nstimuli: audio/{programme}/{condition}\nsteps:\n"
        f"- {{kind: threshold, conditions: {conditions}, standard: clean, trials: 30{options}}}"
    )
    return make_study(directory, text, names="")


@pytest.mark.parametrize(
    ("conditions", "expected_values"),
    [
        (["snr-6", "snr-3", "snr0", "snr3", "snr6"], [-6, -3, 0, 3, 6]),
        (["mp3-16", "mp3-32", "mp3-64", "mp3-128"], [16, 32, 64, 128]),
        (["worst", "bad", "fair", "good"], [1, 2, 3, 4]),
    ],
)
def test_threshold_over_files_is_in_the_unit_of_their_names(tmp_path, conditions, expected_values):
    study = make_condition_study(tmp_path / "study", conditions)
    tables = build_tables([read_record(run_session(study, tmp_path / "sessions"))])
    values = dict(zip(conditions, expected_values, strict=True))
    assert all(row["value"] == values[row["condition"]] for row in tables["threshold_trials"])
    assert {row["programme"] for row in tables["threshold_trials"]} == {"low", "high"}
    assert expected_values[0] < tables["thresholds"][0]["threshold"] < expected_values[-1]


def test_threshold_over_files_starts_at_the_easiest_with_equal_durations(tmp_path):
    options = ", method: staircase, down: 1"
    study = make_condition_study(tmp_path / "study", ["worst", "bad", "fair", "good"], options)
    with closing(open_session(study, tmp_path / "sessions")) as runner:
        trial = runner.advance_to_trial()
        samples = [sound.load(48_000).samples for sound in runner.get_sounds()]
    odd = samples.pop(trial.detail["pad"])
    assert trial.stimuli[trial.detail["pad"]] == {"condition": 1}
    assert np.array_equal(*samples)
    assert odd.shape == samples[0].shape
    assert not np.allclose(odd, samples[0], atol=0.01)
