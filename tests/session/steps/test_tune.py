import json
import re
from contextlib import closing

import numpy as np
import pyloudnorm
import pytest
import soundfile
from scipy import signal, stats

from earmark.session.export.tables import build_tables
from earmark.session.export.writer import write_export
from earmark.session.log.record import get_personal_path, read_record
from earmark.session.simulation.ideal_point import compute_true_score
from earmark.session.simulation.subject import SimulatedSubject
from earmark.session.startup import SessionRequest, start_session
from earmark.session.trial import PlaybackMetrics
from earmark.sound.equalizer_apo import read_apo_response
from earmark.study.learners import sample_trial
from earmark.study.templates.studies import list_templates
from earmark.study.validation.validator import validate_study
from tests.sound.apo import FREQUENCIES_HZ, PARAMETRIC_EQ, compute_expected_db
from tests.studies import answer_trials, open_session, read_logged_events, run_session

TWO_BANDS = "{kind: equaliser, bands: [200, 4000]}"


def format_tune_step(answer, trials=6, options=""):
    return (
        f"- {{kind: tune, processor: {TWO_BANDS}, answer: {answer}, trials: {trials}, {options}}}\n"
    )


def read_rows(log, table):
    return build_tables([read_record(log)], only=[table])[table]


def read_trials(log):
    return [
        (event["stimuli"], event["programme"], event["detail"])
        for event in read_logged_events(log, "trial")
    ]


@pytest.mark.parametrize(
    "steps",
    [
        format_tune_step("choice", options="practice: 1, repeats: 0.2, probes: 0.2")
        + "- kind: tournament",
        format_tune_step("degree") + "- {kind: tournament, against: [random, se], rounds: 2}",
        format_tune_step("rating", options="repeats: 0.2"),
        format_tune_step("board", 7, "practice: 2"),
        "- {kind: threshold, processor: noise, trials: 8}",
        "- {kind: threshold, processor: noise, trials: 8, method: staircase}",
    ],
)
def test_resumed_session_matches_uninterrupted_after_undo(make_noise_study, tmp_path, steps):
    study, logs = make_noise_study(steps), []
    for directory, interrupted in (("uninterrupted", False), ("resumed", True)):
        runner = open_session(study, tmp_path / directory)
        for count in (4, 3, 2, 99):
            answer_trials(runner, count)
            if count == 3:
                runner.undo_answer()
            if interrupted and runner.ending is None:
                runner.close()
                runner = open_session(study, tmp_path / directory)
        runner.close()
        logs.append(runner.log.path)
    assert read_trials(logs[0]) == read_trials(logs[1])
    assert (
        read_logged_events(logs[0], "end")[0]["summaries"]
        == read_logged_events(logs[1], "end")[0]["summaries"]
    )
    assert not read_logged_events(logs[0], "fault")
    assert read_rows(logs[0], "answers") == []


@pytest.mark.parametrize("answer", ["choice", "degree", "rating", "board"])
def test_search_approaches_simulated_ideal_point(make_noise_study, tmp_path, answer):
    study = make_noise_study(format_tune_step(answer, 30))
    log = run_session(study, tmp_path, "S02")
    best = {row["parameter"]: row["best"] for row in read_rows(log, "settings")}
    step, subject = study.study.steps[0], SimulatedSubject(0, 2)
    gains = range(-12, 13, 3)
    grid = [{"200 Hz": low, "4000 Hz": high} for low in gains for high in gains]
    scores = [compute_true_score(step, "preference", subject, setting) for setting in grid]
    assert compute_true_score(step, "preference", subject, best) >= np.quantile(scores, 0.85)


def test_excerpts_rotate_and_repeat_uses_original_excerpt(make_noise_study, tmp_path):
    log = run_session(make_noise_study(format_tune_step("choice", 10, "repeats: 0.3")), tmp_path)
    trials = read_record(log).trials
    assert [trials[number].programme for number in (1, 2)] == ["rain", "wind"]
    repeats = [trial for trial in trials.values() if trial.role == "repeat"]
    assert len(repeats) == 3
    for repeat in repeats:
        original = trials[repeat.detail["repeats"]]
        assert (repeat.programme, repeat.stimuli) == (original.programme, original.stimuli[::-1])


def test_converged_search_stops_early(make_noise_study, tmp_path):
    log = run_session(make_noise_study(format_tune_step("degree", 60, "stop_at: 0.8")), tmp_path)
    first = read_rows(log, "settings")[0]
    assert first["answers"] < 60
    assert first["settled"] >= 0.8


def test_board_scores_follow_revised_and_undone_ratings(make_noise_study, tmp_path):
    with closing(open_session(make_noise_study(format_tune_step("board", 4)), tmp_path)) as runner:

        def log_ratings(*ratings):
            runner.log_answer(runner.advance_to_trial().number, list(ratings), PlaybackMetrics())
            scores = runner.build_snapshot().plots[0].tried_scores
            return scores[0] - scores[1] if len(scores) > 1 else None

        log_ratings(0.9)
        before = log_ratings(0.9, 0.1)
        assert before > 0 > log_ratings(0.1, 0.9, 0.5)
        runner.undo_answer()
        assert runner.advance_to_trial().detail["placed"] == [0.9, 0.1]
        assert -np.diff(runner.build_snapshot().plots[0].tried_scores)[0] == pytest.approx(before)
        with pytest.raises(ValueError, match="not a valid"):
            log_ratings(0.9, 0.1)
        log_ratings(0.9, 0.3, 0.5)
    rated = read_rows(runner.log.path, "setting_ratings")
    actual = [(row["first_rating"], row["rating"], row["moves"]) for row in rated]
    assert actual == [(0.9, 0.9, 0), (0.1, 0.3, 1), (0.5, 0.5, 0)]


def test_tournament_is_balanced_and_blind_with_exact_binomial_test(make_noise_study, tmp_path):
    steps = format_tune_step("rating", options="name: guided")
    steps += format_tune_step("rating", options="name: blind luck, model: {selector: random}")
    steps += "- {kind: tournament, against: [unprocessed, blind luck], rounds: 6}"
    with closing(open_session(make_noise_study(steps), tmp_path)) as runner:
        answer_trials(runner, 12)
        runner.advance_to_trial()
        assert not re.search("guided|luck|unprocessed|Hz", repr(runner.build_page()))
        answer_trials(runner)
    log = runner.log.path
    recommended = {
        (r["search"], r["parameter"]): r["recommended"] for r in read_rows(log, "settings")
    }
    for result in read_rows(log, "tournaments"):
        rival_rows = [
            row for row in read_rows(log, "tournament_trials") if row["rival"] == result["rival"]
        ]
        assert sorted(row["recommended_pad"] for row in rival_rows) == list("aaabbb")
        assert {row["recommended[200 Hz]"] for row in rival_rows} == {
            recommended["guided", "200 Hz"]
        }
        assert {row["rival[200 Hz]"] for row in rival_rows} == {
            recommended.get((result["rival"], "200 Hz"))
        }
        test = stats.binomtest(sum(row["won"] for row in rival_rows), 6, alternative="greater")
        assert (result["wins"], result["p"]) == (test.k, pytest.approx(test.pvalue, rel=1e-5))
    assert len(read_rows(log, "tournaments")) == 2


def test_audiogram_affects_panel_prior_and_is_omitted_from_log(make_noise_study, tmp_path):
    study = make_noise_study(
        "- kind: audiogram\n" + format_tune_step("rating", 8), top="panel: true"
    )
    for subject in ("S01", "S02"):
        run_session(study, tmp_path / "a", subject)
    panels = []
    for level in (3.25, 73.25):
        with closing(open_session(study, tmp_path / "a", "S03", force_new_visit=True)) as runner:
            value = {"right": [level] * 6, "left": [None] * 6}
            runner.log_answer(runner.advance_to_trial().number, value, PlaybackMetrics())
            answer_trials(runner)
        log = runner.log.path
        panels.append(read_logged_events(log, "start")[0]["value"])
        assert f"{level}, {level}" in get_personal_path(log).read_text()
        assert f"{level}, {level}" not in log.read_text()
        assert not read_logged_events(log, "fault")
    assert panels[0] != panels[1]
    assert [row["db_hl"] for row in read_rows(log, "audiograms")] == [73.25] * 6 + [None] * 6


@pytest.mark.parametrize("name", ["equaliser", "compressor"])
def test_template_settings_have_equal_loudness_and_do_not_clip(name, tmp_path):
    study = validate_study(next(entry.path for entry in list_templates() if entry.name == name))
    step, rng, meter = study.study.steps[0], np.random.default_rng(0), pyloudnorm.Meter(study.rate)
    with closing(open_session(study, tmp_path)) as runner:
        excerpt, sounds = runner.advance_to_trial().programme, runner.get_logic(0)._sounds
        settings = [None, *(sample_trial(step, study.step_resources[0], rng)[0] for _ in range(6))]
        played = [sound.load(study.rate).samples for sound in sounds.get_sounds(excerpt, settings)]
        assert not runner.build_snapshot().errors
    levels = [meter.integrated_loudness(samples) for samples in played]
    assert np.ptp(levels) < 0.1
    assert max(levels) < -22.9
    assert max(abs(samples).max() for samples in played) < 1


def test_long_file_is_excerpted_from_middle_with_fades(make_noise_study, tmp_path):
    study = make_noise_study("- {kind: tune, processor: noise, excerpt_seconds: 1}", seconds=3)
    assert "from the middle" in study.notes[0]
    with closing(open_session(study, tmp_path)) as runner:
        runner.advance_to_trial()
        played = runner.get_logic(0)._sounds.get_sounds("rain", [None])[0].load(48_000).samples
    original, _ = soundfile.read(tmp_path / "audio" / "rain.wav")
    assert np.corrcoef(played[:, 0], original[48_000:96_000, 0])[0, 1] > 0.99
    assert abs(played[[0, -1]]).max() < 1e-6


def compute_peaking_coefficients(hertz, gain_db, q, rate):
    """From Robert Bristow-Johnson's Audio EQ Cookbook, as Equalizer APO has it."""
    a, w = 10 ** (gain_db / 40), 2 * np.pi * hertz / rate
    alpha, cosine_term = np.sin(w) / (2 * q), -2 * np.cos(w)
    return [1 + alpha * a, cosine_term, 1 - alpha * a], [1 + alpha / a, cosine_term, 1 - alpha / a]


def test_take_home_files_match_played_audio(make_noise_study, tmp_path):
    study = make_noise_study(
        format_tune_step("degree", options="name: ../mine") + "- {kind: tournament, rounds: 1}"
    )
    with closing(open_session(study, tmp_path / "sessions")) as runner:
        answer_trials(runner, 6, subject_number=2)
        trial = runner.advance_to_trial()
        played = runner.get_sounds()[trial.detail["pad"]].load(48_000).samples
        answer_trials(runner)
    assert not write_export(tmp_path / "sessions", tmp_path / "out").notes
    directory = tmp_path / "out" / "take_home" / runner.log.path.stem
    setting = json.loads((directory / "mine.json").read_text())["setting"]
    assert setting == trial.stimuli[trial.detail["pad"]]
    assert any(setting.values())
    np.testing.assert_allclose(soundfile.read(directory / "mine - rain.flac")[0], played, atol=1e-6)
    filtered, _ = soundfile.read(tmp_path / "audio" / "rain.wav")
    preset = (directory / "mine.apo.txt").read_text()
    for numbers in re.findall(r"Fc (\S+) Hz Gain (\S+) dB Q (\S+)", preset):
        filtered = signal.lfilter(
            *compute_peaking_coefficients(*map(float, numbers), 48_000), filtered, axis=0
        )
    spectra = [signal.welch(samples[:, 0])[1] for samples in (filtered, played)]
    assert np.ptp(10 * np.log10(spectra[0] / spectra[1])[1:]) < 0.1


def test_take_home_preset_includes_each_ear_of_the_headphone_filter(make_noise_study, tmp_path):
    (tmp_path / "eq.txt").write_text(PARAMETRIC_EQ + "Channel: R\nPreamp: -3 dB")
    study = make_noise_study(format_tune_step("degree") + "headphone_filter: eq.txt")
    run_session(study, tmp_path / "sessions")
    assert not write_export(tmp_path / "sessions", tmp_path / "out").notes
    (directory,) = (tmp_path / "out" / "take_home").iterdir()
    expected_db = compute_expected_db(48_000)
    preset = (directory / "step 1.apo.txt").read_text()
    for numbers in re.findall(r"Fc (\S+) Hz Gain (\S+) dB Q (\S+)", preset):
        coefficients = compute_peaking_coefficients(*map(float, numbers), 48_000)
        expected_db += 20 * np.log10(abs(signal.freqz(*coefficients, FREQUENCIES_HZ, fs=48_000)[1]))
    response = read_apo_response(directory / "step 1 with headphone filter.apo.txt", 48_000)
    left_db, right_db = (
        20 * np.log10(abs(signal.freqz(taps, 1, FREQUENCIES_HZ, fs=48_000)[1]))
        for taps in response.taps.T
    )
    assert np.ptp(left_db - expected_db) < 0.1
    np.testing.assert_allclose(left_db - right_db, 3, atol=0.05)
    assert -0.5 < left_db.max() < 0.01

    (tmp_path / "eq.txt").write_text("Preamp: -1 dB")
    (note,) = write_export(tmp_path / "sessions", tmp_path / "out").notes
    assert "eq.txt: the file has changed" in note


def test_exported_curve_is_at_the_sample_rate_of_the_device(make_noise_study, tmp_path):
    step = "- {kind: tune, trials: 1, processor: {kind: equaliser, bands: [9000], gain_db: [6, 9]}}"
    request = SessionRequest(subject="S01", sessions_directory=tmp_path)
    with closing(start_session(make_noise_study(step), request, {"rate": 96_000})) as runner:
        answer_trials(runner)
    gain_db = read_rows(runner.log.path, "settings")[0]["best"]
    last = read_rows(runner.log.path, "curves")[-1]
    coefficients = compute_peaking_coefficients(9000, gain_db, 0.8 / 10 ** (gain_db / 40), 96_000)
    _, (response,) = signal.freqz(*coefficients, [last["x"]], fs=96_000)
    assert last["y"] == pytest.approx(20 * np.log10(abs(response)), abs=0.01)


def test_searches_with_colliding_names_export_separate_files(make_noise_study, tmp_path):
    steps = "".join(f"- {{kind: tune, name: a{c}b, processor: noise, trials: 1}}\n" for c in "/ ")
    run_session(make_noise_study(steps), tmp_path / "sessions")
    write_export(tmp_path / "sessions", tmp_path / "out")
    written = sorted(path.name for path in tmp_path.glob("out/take_home/*/*.json"))
    assert written == ["step 1 a b.json", "step 2 a b.json"]


def test_export_notes_missing_audio_and_includes_unfinished_session(make_noise_study, tmp_path):
    run_session(make_noise_study(format_tune_step("rating")), tmp_path / "sessions", count=4)
    (tmp_path / "audio" / "rain.wav").unlink()
    exported = write_export(tmp_path / "sessions", tmp_path / "out")
    assert re.search(r"processed audio is left out.*rain.wav", exported.notes[-1])
    names = {path.name for path in (tmp_path / "out").glob("take_home/*/*")}
    assert names == {"step 1.json", "step 1.apo.txt", "step 1 - wind.flac"}


def test_similar_settings_have_closer_features(make_noise_study, tmp_path):
    with closing(
        open_session(make_noise_study("- {kind: tune, processor: low_pass}"), tmp_path)
    ) as runner:
        settings = [{"cutoff_hz": hertz} for hertz in (2000, 2200, 9000)]
        low, near, far = np.array(runner.get_logic(0)._sounds.compute_features(settings))
    assert 0 < np.linalg.norm(near - low) < np.linalg.norm(far - low) / 2


def test_setting_is_attenuated_to_calibrated_ceiling(make_noise_study, tmp_path):
    study = make_noise_study("- {kind: tune, processor: low_pass}")
    calibration = {"reading_db_spl": 90, "ceiling_db_spl": 86, "date": "2027-01-01"}  # -30 dBFS
    request = SessionRequest(subject="S01", sessions_directory=tmp_path)
    with closing(start_session(study, request, {"calibration": calibration})) as runner:
        runner.advance_to_trial()
        peak = abs(runner.get_sounds()[0].load(48_000).samples).max()
        assert "below the other settings" in runner.build_snapshot().errors[0]
    assert -30.1 < 20 * np.log10(peak) < -30
