from dataclasses import replace

import pandas as pd

from earmark.analysis.reading.source import read_source
from earmark.analysis.report.methods import describe_methods
from earmark.analysis.report.procedure.participants import describe_participants
from earmark.analysis.report.procedure.steps import describe_steps
from earmark.analysis.results import analyse_dataset
from earmark.session.export.writer import write_export
from earmark.session.simulated_sessions import simulate_sessions
from earmark.session.store.collection import load_sessions
from earmark.session.store.exclusions import Exclusion
from earmark.sound.files import write_audio
from tests.sound.signals import make_noise
from tests.studies import make_study, run_session


def test_methods_omit_screening_if_no_rule_applies(write_table):
    dataset = read_source(write_table("subject,item,rating\nA,x,1\nB,x,2\n"))
    assert "Screening" not in " ".join(describe_methods(analyse_dataset(dataset)))


def test_methods_name_models_and_excluded_subjects(write_table):
    path = write_table("subject,a,b,slider\nA,x,y,0.2\nB,x,y,0.3\nC,x,y,0.9\n")
    text = " ".join(describe_methods(analyse_dataset(read_source(path, exclude=["C"]))))
    assert "1 further subject was excluded by the experimenter: C." in text
    assert "a gain for each subject" in text
    assert "Thurstone" not in text


def test_methods_omit_loudness_matching_of_settings_if_weighting_is_off(tmp_path):
    step = "{kind: tune, trials: 2, weighting: 'off', processor: {kind: equaliser, bands: [300]}}"
    study = make_study(tmp_path, f"title: T\nstimuli: audio\nsteps: [{step}]")
    simulate_sessions(study, tmp_path / "sessions", 1, 0)
    text = " ".join(describe_methods(analyse_dataset(read_source(tmp_path / "sessions"))))
    assert "through a processor" in text
    assert "equally loud" not in text


def test_methods_describe_the_playback_chain_without_directories(tmp_path):
    write_audio(tmp_path / "lab" / "cafe.wav", make_noise(0.5))
    (tmp_path / "lab" / "eq.txt").write_text("Preamp: -3 dB")
    text = """
        title: T
        stimuli: audio
        headphone_filter: lab/eq.txt
        background: {file: lab/cafe.wav, snr_db: 10}
        steps:
          - kind: level
          - {kind: tune, processor: {kind: equaliser, bands: [100, 1000]}, trials: 1}
    """
    run_session(make_study(tmp_path, text, "a"), tmp_path / "sessions")
    (record,) = load_sessions(tmp_path / "sessions").records
    methods = " ".join([describe_participants([record]), *describe_steps([record])])
    assert f"{round(-record.answers[0].value, 1):g} dB below the study's level" in methods
    assert "equalised with eq.txt" in methods
    assert "background (cafe.wav)" in methods
    assert "100 and 1000 Hz with a Q of 0.8, and gains from -12 to 12 dB in steps of 3" in methods


def test_methods_report_the_logged_trials(tmp_path):
    compare = "{kind: compare, trials: 20, practice: 2, probes: 0.3, checks: 2, stop_at: 0.85}"
    threshold = "{kind: threshold, method: staircase, trials: 8, processor: {kind: noise}}"
    text = f"{{title: T, stimuli: audio, features: none, steps: [{compare}, {threshold}]}}"
    simulate_sessions(make_study(tmp_path, text), tmp_path / "sessions", 3, 0)
    write_export(tmp_path / "sessions", tmp_path / "export")
    answers = pd.read_csv(tmp_path / "export/answers.csv")
    counts, roles = answers.subject.value_counts(), answers.role.value_counts(normalize=True)
    methods = " ".join(describe_methods(analyse_dataset(read_source(tmp_path / "sessions"))))
    assert f"had {counts.min()} to {counts.max()} trials (median {counts.median():g})" in methods
    assert f"{roles['probe']:.0%} were drawn at random" in methods
    assert f"{roles['check']:.0%} were easy checks" in methods
    assert "selected the others" in methods
    assert "2 practice trials that were not analysed" in methods
    assert f"reached 0.85, or after 20 trials; {sum(counts < 20)} of 3 blocks" in methods
    assert "a 2-down, 1-up staircase tracked the 70.7% correct point" in methods


def test_methods_report_annotated_exclusions(write_table):
    dataset = read_source(write_table("subject,item,rating\nA,x,1\nB,x,2\n"))
    exclusion = Exclusion(
        study="T", subject="C", session="1", kind="excluded_subject", reason="ill"
    )
    text = " ".join(describe_methods(analyse_dataset(replace(dataset, exclusions=[exclusion]))))
    assert "1 subject was excluded (C: ill)." in text
