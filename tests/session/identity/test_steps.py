from earmark.analysis.results import analyse_dataset
from tests.session.lab import COMPARE
from tests.studies import read_logged_events, write_tone

THRESHOLD = "{{kind: threshold, trials: 4, practice: 0, processor: {{kind: gain, gain_db: {}}}}}"
PAGE = "{kind: consent, text: May we?}"


def read_panel(log):
    [start] = read_logged_events(log, "start")
    return start["value"]


def test_thresholds_are_pooled_by_step_after_a_page_is_inserted(lab):
    steps = THRESHOLD.format("[-20, -10]"), THRESHOLD.format("[-60, -40]")
    for pages, subjects in (((), ("S01", "S02")), ((PAGE,), ("S03", "S04"))):
        lab.write_study(*pages, *steps, names="a")
        for subject in subjects:
            lab.run_session(subject)
    for dataset in lab.read_datasets():
        ranges_by_step = {}
        for row in dataset.result_tables["thresholds"]:
            ranges_by_step.setdefault(row["step"], []).append(row["range_from"])
        assert ranges_by_step == {"2": [-20] * 4, "3": [-60] * 4}
        assert len(analyse_dataset(dataset).procedures.thresholds) == 2


def test_searches_are_labelled_by_their_latest_position(lab):
    tune = "{{kind: tune, trials: 2, processor: {{kind: gain, gain_db: {}}}, weighting: off}}"
    steps = tune.format("[-9, 0]"), tune.format("[-30, -20]")
    for subject, order in (("S01", steps), ("S02", steps[::-1])):
        lab.write_study(*order, names="a")
        lab.run_session(subject)
    settings = lab.read_table("settings")
    assert settings.groupby("search").range_from.agg(list).to_dict() == {
        "step 1": [-30, -30],
        "step 2": [-9, -9],
    }


def test_panel_is_kept_after_a_consent_page_is_inserted(lab):
    lab.write_study(COMPARE, extra="panel: true")
    lab.run_session("S01")
    lab.run_session("S02")
    expected = read_panel(lab.run_session("S03", count=1))
    lab.write_study(PAGE, COMPARE, extra="panel: true")
    assert read_panel(lab.run_session("S04")) == expected
    assert expected["subjects"] == 2
    assert set(lab.read_table("answers").step) == {2}


def test_panel_follows_renamed_audio_and_drops_a_reworded_question(lab):
    lab.write_study(COMPARE, extra="panel: true")
    lab.run_session("S01")
    before = read_panel(lab.run_session("S02", count=1))
    write_tone(lab.directory / "more" / "e.wav", 999)
    lab.write_study(COMPARE, stimuli="[audio, more/e.wav]", extra="panel: true")
    after = read_panel(lab.run_session("S03", count=1))
    assert after == before | {"ids": [f"audio/{name}" for name in before["ids"]]}
    lab.write_study("{kind: compare, questions: {preference: Which is worse}}", extra="panel: true")
    assert read_panel(lab.run_session("S04", count=1)) is None
