"""MUSHRA, BS.1116 and ABX."""

from collections import Counter
from contextlib import closing

import numpy as np
import pytest
import soundfile

from earmark.session.export.writer import write_export
from earmark.session.simulated_sessions import simulate_sessions
from earmark.session.trial import PlaybackMetrics
from earmark.storage.tables.table import read_table
from earmark.study.templates.studies import create_study
from earmark.study.validation.validator import validate_study
from tests.studies import (
    answer_trials,
    export_log_tables,
    make_grid_study,
    open_session,
    read_logged_events,
    run_session,
    write_tone,
)


def get_pad_names(runner):
    return runner.get_logic(runner.trial.step_index).get_stimulus_names(runner.trial)


def test_mushra_presents_training_then_every_signal_of_every_programme(tmp_path):
    study = make_grid_study(tmp_path, "{kind: mushra, reference: master}", ["aac", "master", "mp3"])
    log = run_session(study, tmp_path / "sessions")
    assert [trial["role"] for trial in read_logged_events(log, "trial")] == [
        "practice",
        "test",
        "test",
    ]
    tables = export_log_tables(log)
    names = ["aac", "anchor35", "anchor70", "mp3", "reference"]
    rated = sorted((row["programme"], row["item"]) for row in tables["ratings"])
    assert rated == [(programme, name) for programme in ("jazz", "pop") for name in names]
    pooled = {row["item"]: row["mean"] for row in tables["scores"] if not row["programme"]}
    assert pooled["reference"] > pooled["anchor70"] > pooled["anchor35"]


def test_training_only_step_exports_no_ratings_and_preloads_next_step(tmp_path):
    study = make_grid_study(
        tmp_path,
        "{kind: mushra, training_only: true, stimuli: 'audio/pop/{condition}'}, "
        "{kind: mushra, training: false, stimuli: 'audio/jazz/{condition}'}",
    )
    with closing(open_session(study, tmp_path / "sessions")) as runner:
        runner.advance_to_trial()
        upcoming = {(sound.key, sound.gain_db) for sound in runner.get_upcoming_sounds()}
        answer_trials(runner, 1)
        runner.advance_to_trial()
        assert {(sound.key, sound.gain_db) for sound in runner.get_sounds()} <= upcoming
        answer_trials(runner)
    assert [row["step"] for row in export_log_tables(runner.log.path)["ratings"]] == [2] * 6
    assert (
        len({gain for resources in study.step_resources for gain in resources.gains_db.values()})
        == 1
    )


@pytest.mark.parametrize(
    ("steps", "expected_kinds"),
    [
        ("{kind: mushra, training: false}, {kind: bs1116}", ["mushra"]),
        ("{kind: bs1116, training: false}, {kind: abx, training: false}", ["bs1116"]),
        ("{kind: mushra, training_only: true}, {kind: mushra, training: false}", []),
    ],
)
def test_missing_required_training_adds_note(tmp_path, steps, expected_kinds):
    notes = make_grid_study(tmp_path, steps).notes
    assert [note.split("`")[1] for note in notes if "training" in note] == expected_kinds


@pytest.mark.parametrize("device_rate", [44_100, 96_000])
def test_anchors_are_low_passed_reference_and_do_not_clip(tmp_path, device_rate):
    study = make_grid_study(
        tmp_path, "{kind: mushra, loudness: off}", ["reference", "aac"], ["pop"]
    )
    # A square wave's peak rises when it loses its upper harmonics.
    square = 0.95 * np.sign(np.sin(2 * np.pi * (np.arange(24_000) + 0.5) / 48))
    soundfile.write(tmp_path / "audio/pop/reference.wav", square, 48_000)
    with closing(open_session(validate_study(study.path), tmp_path / "sessions")) as runner:
        runner.advance_to_trial()
        sounds = dict(zip(get_pad_names(runner), runner.get_sounds(), strict=False))
    for name, passband_hz, stopband_hz in (("anchor35", 3000, 5000), ("anchor70", 7000, 9000)):
        anchor, reference = (sounds[n].load(device_rate).samples[:, 0] for n in (name, "reference"))
        ratio = abs(
            np.fft.rfft(anchor)[[passband_hz // 2, stopband_hz // 2]]
            / np.fft.rfft(reference)[[passband_hz // 2, stopband_hz // 2]]
        )
        assert ratio[0] == pytest.approx(1, abs=0.012)
        assert ratio[1] < 10 ** (-50 / 20)
        peak = abs(sounds[name].load(48_000).samples).max()
        assert peak > 1 > peak * 10 ** (sounds[name].gain_db / 20)


def test_condition_named_as_anchor_is_not_filtered(tmp_path):
    study = make_grid_study(tmp_path, "{kind: mushra}", ["reference", "anchor35"], ["pop"])
    with closing(open_session(study, tmp_path / "sessions")) as runner:
        runner.advance_to_trial()
        sounds = dict(zip(get_pad_names(runner), runner.get_sounds(), strict=False))
    assert sorted(sounds) == ["anchor35", "anchor70", "reference"]
    written = soundfile.read(tmp_path / "audio/pop/anchor35.wav", dtype="float32")[0]
    np.testing.assert_array_equal(sounds["anchor35"].load(48_000).samples[:, 0], written)


@pytest.mark.parametrize("kind", ["mushra", "bs1116", "abx", "abx, form: two_interval"])
def test_hidden_signal_is_not_revealed_by_duration_gain_position_or_page(tmp_path, kind):
    step = f"{{kind: {kind}, rounds: 120, training: false}}"
    study = make_grid_study(tmp_path, step, ["reference", "aac"], ["pop"])
    write_tone(tmp_path / "audio/pop/aac.wav", seconds=0.55, rate=44_100, peak=0.03)
    pages, pad_orders = set(), []
    with closing(
        open_session(validate_study(study.path), tmp_path / "s", mode="simulated")
    ) as runner:
        runner.advance_to_trial()
        assert {sound.load(48_000).frame_count for sound in runner.get_sounds()} == {26_400}
        while trial := runner.advance_to_trial():
            assert len({sound.gain_db for sound in runner.get_sounds()}) == 1
            pages.add(repr(runner.get_logic(0).build_page(trial)))
            # The waveform is that of the open reference, or else of the first pad.
            waveform_sound = runner.get_sounds()[
                -1 if runner.build_page().playback.reference else 0
            ]
            assert waveform_sound.key[0][0].stem == "reference"
            pad_orders.append(tuple(get_pad_names(runner)))
            answer_trials(runner, 1)
    assert len(pages) == 1
    hidden = [names[2] if kind == "abx" else names.index("reference") for names in pad_orders]
    counts, chance = Counter(hidden), 1 / 4 if kind == "mushra" else 1 / 2
    repeat_rate = np.mean(np.array(hidden[1:]) == hidden[:-1])
    assert [count / 120 for count in counts.values()] == pytest.approx(
        [chance] * len(counts), abs=0.15
    )
    assert repeat_rate == pytest.approx(chance, abs=0.15)


def test_bs1116_exports_difference_grade_and_gives_training_feedback(tmp_path):
    study = make_grid_study(tmp_path, "{kind: bs1116}", ["reference", "aac"])
    feedback = []
    with closing(open_session(study, tmp_path / "sessions")) as runner:
        for downgraded in ("reference", "aac", "reference"):
            trial = runner.advance_to_trial()
            grades = [3.7 if name == downgraded else 5 for name in get_pad_names(runner)]
            runner.log_answer(trial.number, grades, PlaybackMetrics())
            feedback.append(runner.feedback)
    assert feedback == [False, None, None]
    rows = export_log_tables(runner.log.path)["ratings"]
    cells = [[row[key] for key in ("item", "rating", "grade", "reference_grade")] for row in rows]
    assert cells == [["aac", -1.3, 3.7, 5], ["aac", 1.3, 5, 3.7]]


@pytest.mark.parametrize("form", ["abx", "two_interval"])
def test_abx_counts_correct_answers_and_excludes_undecided(tmp_path, form):
    step = f"{{kind: abx, form: {form}, rounds: 11, training: no, feedback: yes, undecided: Pass}}"
    study = make_grid_study(tmp_path, step, ["reference", "aac"], ["pop"])
    outcomes = [True] * 9 + [False, None]
    with closing(open_session(study, tmp_path / "sessions")) as runner:
        for outcome in outcomes:
            trial = runner.advance_to_trial()
            # The last sound is X, or the open reference.
            keys = [sound.key for sound in runner.get_sounds()]
            matching_index = keys.index(keys[-1])
            value = {True: matching_index, False: 1 - matching_index, None: None}[outcome]
            runner.log_answer(trial.number, value, PlaybackMetrics())
            assert runner.feedback is outcome
        [(name, counts)] = runner.build_snapshot().plots[0].counts
    assert (name, counts.correct_count, counts.trial_count) == ("aac", 9, 10)
    tables = export_log_tables(runner.log.path)
    assert [row["correct"] for row in tables["detections"]] == outcomes
    pooled, per_programme = tables["detection_tests"]
    assert (pooled["programme"], per_programme["programme"], per_programme["undecided"]) == (
        "",
        "pop",
        1,
    )
    assert per_programme["p_value"] == pytest.approx(11 / 1024)


def test_codec_study_is_created_simulated_and_exported(tmp_path, shared_data):
    audio = shared_data / "mushra_codecs" / "audio"
    study = validate_study(create_study("mushra", tmp_path / "codecs", audio))
    assert (study.trial_count, len(study.step_resources[0].stimuli)) == (16 + 16, 16 * 12)
    simulate_sessions(study, tmp_path / "sessions", subject_count=2, seed=0)
    write_export(tmp_path / "sessions", tmp_path / "out")
    table = read_table(tmp_path / "out" / "ratings.csv")
    items, ratings = np.array(table.get_strings("item")), table.parse_numbers("rating")
    assert set(Counter(items).values()) == {2 * 16}
    means = {str(name): ratings[items == name].mean() for name in set(items)}
    assert (len(means), max(means, key=means.get)) == (12, "reference")
    assert means["anchor70"] > means["anchor35"]
