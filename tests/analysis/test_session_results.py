"""Analysis of session logs and their exports, through to the report."""

import re
import shutil
from html import unescape

import pandas as pd
import pytest

from earmark.session.export.writer import write_export
from earmark.session.simulated_sessions import simulate_sessions
from tests.studies import make_study, run_cli, run_session

EXTREMES = ((min, "low"), (max, "high"))
EVERY_KIND = """
    title: Tones <b>& more
    stimuli: audio
    features: none
    steps:
      - {kind: compare, trials: 12, ties: true, questions: {arousal: Awake?, valence: Glad?}}
      - {kind: compare, trials: 6, answer: degree, questions: {slid: How much?}}
      - {kind: grade, trials: 6, questions: {graded: How much?}}
      - {kind: rank, trials: 3, per_page: 3, questions: {ranked: In order}}
      - {kind: pick, trials: 4, per_page: 3, questions: {picked: The best}}
      - {kind: mushra, training: false}
      - {kind: abx, training: false, rounds: 2}
      - {kind: odd, trials: 4}
      - {kind: threshold, trials: 12, processor: {kind: noise}}
      - {kind: tune, trials: 3, processor: {kind: equaliser, bands: [300, 1000]}}
      - {kind: tournament, rounds: 2}
"""


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory):
    study_directory = tmp_path_factory.mktemp("every kind")
    simulate_sessions(
        make_study(study_directory, EVERY_KIND, ["reference", "-6dB", "$x$", "_d"]),
        study_directory / "s",
        3,
        0,
    )
    write_export(study_directory / "s", study_directory / "export")
    return study_directory


def test_sessions_and_export_give_equal_results(run_json, study_directory):
    result = run_json("fit", study_directory / "s")
    assert result == run_json("fit", study_directory / "export")
    assert result["simulated"]
    assert all(result[part] for part in ("detections", "settings", "tournaments", "thresholds"))
    from_csv = run_json("fit", study_directory / "export/answers.csv")["questions"]
    assert from_csv == {name: result["questions"][name] for name in from_csv}
    assert set(from_csv["arousal"]["scores"]) == {"reference", "-6dB", "$x$", "_d"}


def test_subject_scores_match_exported_scores(run_json, study_directory):
    questions = run_json("fit", study_directory / "s")["questions"]
    exported = pd.read_csv(study_directory / "export/scores.csv").query("kind != 'mushra'")
    assert set(exported.kind) == {"compare", "grade", "rank", "pick"}
    for row in exported.itertuples():
        score = questions[row.question]["subjects"][row.subject]["scores"][row.item.lstrip("'")]
        assert (score["mean"], score["sd"]) == pytest.approx((row.mean, row.sd), abs=0.02)


def test_report_is_self_contained_complete_and_escaped(capsys, study_directory, tmp_path):
    assert run_cli(capsys, "report", study_directory / "s", "--to", tmp_path / "r.html")[0] == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<h1>Tones &lt;b&gt;&amp; more (simulated)</h1>" in page
    assert not re.search(r'https?://|<script|(src|href)="(?!#|data:)', page)
    titles = {title.partition(":")[0] for title in re.findall("<h2>(.*)</h2>", page)}
    assert titles >= {"Arousal and valence", "Discrimination", "Best settings", "Tournament"}
    assert titles >= {"Threshold", "Odd one out", "quality", "ranked", "Methods"}
    assert ">$x$</text>" in page
    assert "3 simulated listeners took part" in page
    assert "The prompts were “Awake?” and “Glad?”" in unescape(page)


def test_merged_directories_deduplicate_sessions_and_add_notes(run_json, tmp_path):
    study, booths = make_study(tmp_path), tmp_path / "booths"
    run_session(study, booths / "one", "S01")
    single_result = run_json("fit", booths)["questions"]["preference"]
    assert {
        item: score["mean"] for item, score in single_result["scores"].items()
    } == pytest.approx(
        {item: score["mean"] for item, score in single_result["subjects"]["S01"]["scores"].items()}
    )
    shutil.copytree(booths / "one", booths / "copy")
    run_session(study, booths / "two", "S02", count=3)
    simulate_sessions(study, booths / "two", 1, 0)
    result = run_json("fit", booths)
    assert result["questions"]["preference"]["answers"] == 8 + 3
    assert [note.partition(":")[0] for note in result["notes"]] == [
        "Left out as simulated",
        "Copies counted once",
        "Not finished",
    ]
    write_export(booths, tmp_path / "export")
    duplicated_path = tmp_path / "twice.csv"
    duplicated_path.write_text(
        (tmp_path / "export/answers.csv").read_text("utf-8-sig") * 2, "utf-8"
    )
    assert run_json("fit", duplicated_path)["questions"] == result["questions"]


def test_rating_scales_are_analysed_separately_with_clipped_intervals(run_json, tmp_path):
    steps = "[{kind: rate, scale: acr}, {kind: rate, values: [-10, 10]}]"
    study = make_study(tmp_path, f"{{title: T, stimuli: audio, features: none, steps: {steps}}}")
    simulate_sessions(study, tmp_path / "s", 2, 0)
    ranges = {
        name: [extreme(s[bound] for s in result["scores"].values()) for extreme, bound in EXTREMES]
        for name, result in run_json("fit", tmp_path / "s")["questions"].items()
    }
    assert ranges == {"quality": [1, 5], "quality (points from -10 to 10)": [-10, 10]}


def test_studies_in_one_directory_are_not_pooled(run_json, study_directory, tmp_path):
    for name in ("answers", "detections", "thresholds"):
        rows = pd.read_csv(study_directory / f"export/{name}.csv", dtype=str)
        other = rows.assign(study="Other", session=rows.session + "2")
        combined = pd.concat([rows.assign(study="One"), other])
        combined.head(0 if name == "answers" else None).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    result = run_json("fit", tmp_path)
    assert {t["question"] for t in result["detections"]} == {"One: difference", "Other: difference"}
    assert {row["parameter"].partition(":")[0] for row in result["thresholds"]} == {"One", "Other"}


def test_groups_come_from_questionnaires_and_annotations(capsys, run_json, tmp_path):
    text = """
        title: T
        stimuli: audio
        features: none
        steps:
          - kind: questionnaire
            questions: [{name: age, wording: Age, answer: number, low: 18, high: 99}]
          - {kind: rate}
    """
    sessions, export = tmp_path / "s", tmp_path / "export"
    simulate_sessions(make_study(tmp_path, text, "abc"), sessions, 6, 0)
    subjects = sorted(run_json("fit", sessions)["questions"]["quality"]["subjects"])
    for subject, group in zip(subjects, ["expert"] * 2 + ["novice"] * 4, strict=True):
        assert run_cli(capsys, "sessions", sessions, "--group", subject, group)[0] == 0
    write_export(sessions, export)
    options = "--group", "group", "--group", "age"
    (result,) = run_json("fit", sessions, *options)["questions"].values()
    assert [result] == [*run_json("fit", export, *options)["questions"].values()]
    assert {row["effect"] for row in result["anova"]} >= {"group", "age", "condition:group"}
    ratings = pd.read_csv(export / "ratings.csv")
    experts = ratings[ratings.subject.isin(subjects[:2])].groupby("item").rating.mean()
    scores = result["groups"]["group"]["expert"]["scores"]
    assert {item: score["mean"] for item, score in scores.items()} == pytest.approx(dict(experts))
    assert set(result["slopes"]["age"]) == set("abc")
