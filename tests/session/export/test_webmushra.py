import csv
import json

import pytest

from earmark.analysis.reading.source import read_source
from earmark.study.validation.validator import validate_study
from earmark.study.webmushra.importing import import_configuration
from tests.studies import run_cli, run_session, write_tone

SCALE = [{"value": value, "label": f"Point {value}"} for value in (1, 2, 3)]


def build_page(kind, condition_count, **keys):
    stimuli = {f"{kind}{number}": f"{number % 2}.wav" for number in range(condition_count)}
    return {"type": kind, "id": kind, "stimuli": stimuli, **keys}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """Import a test with every listening page, and run two subjects."""
    directory = tmp_path_factory.mktemp("webmushra")
    for number in range(3):
        write_tone(directory / f"{number}.wav", 300 + 100 * number)
    pages = [
        build_page("mushra", 12, reference="2.wav"),
        build_page("bs1116", 2, reference="2.wav"),
        build_page("paired_comparison", 2, reference="2.wav"),
        build_page("likert_multi_stimulus", 2, response=SCALE),
        build_page("likert_single_stimulus", 4, response=[SCALE, SCALE], maxStimuli=2),
        build_page("ranking", 3),
    ]
    (directory / "test.yaml").write_text(json.dumps({"testId": "t", "pages": pages}))
    imported = import_configuration(directory / "test.yaml", directory / "study")
    assert imported.faults == []
    for subject in ("S01", "S02"):
        run_session(validate_study(imported.study), directory / "sessions", subject)
    return directory


@pytest.fixture
def export_directory(directory, capsys):
    if not (directory / "out").exists():
        arguments = "export", directory / "sessions", "--to", directory / "out", "--webmushra"
        assert run_cli(capsys, *arguments)[0] == 0
    return directory / "out"


def read_rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize(
    ("name", "kind", "columns"),
    [
        ("mushra", "mushra", "rating_stimulus rating_score rating_time rating_comment"),
        (
            "bs1116",
            "bs1116",
            "rating_reference rating_non_reference rating_reference_score "
            "rating_non_reference_score rating_time choice_comment",
        ),
        ("lms", "likert_multi_stimulus", "stimuli_rating stimuli rating_time"),
        ("lss", "likert_single_stimulus", "stimuli_rating1 stimuli_rating2 stimuli rating_time"),
    ],
)
def test_result_file_reads_back_as_the_exported_ratings(export_directory, name, kind, columns):
    path = export_directory / f"{name}.csv"
    assert path.read_text().splitlines()[0].endswith(",trial_id," + columns.replace(" ", ","))
    dataset = read_source(path)
    actual = [
        (question.items[item], value)
        for question in dataset.questions
        for item, value in zip(question.ratings.item, question.ratings.value, strict=True)
    ]
    rows = [row for row in read_rows(export_directory / "ratings.csv") if row["programme"] == kind]
    assert sorted(actual) == sorted((row["item"], float(row["rating"])) for row in rows)
    assert rows


def test_paired_comparison_reads_back_as_the_exported_detections(export_directory):
    dataset = read_source(export_directory / "paired_comparison.csv")
    expected = [int(row["correct"]) for row in read_rows(export_directory / "detections.csv")]
    assert sorted(d.counts.correct_count for d in dataset.detections) == sorted(expected)
    assert len(dataset.subjects) == 2


def test_parts_of_a_split_page_have_their_own_trial_id(export_directory):
    rows = read_rows(export_directory / "mushra.csv")
    keys = {(row["session_uuid"], row["trial_id"], row["rating_stimulus"]) for row in rows}
    assert (len(keys), {row["trial_id"] for row in rows}) == (2 * 14, {"mushra", "mushra_2"})


def test_max_stimuli_gives_each_subject_one_balanced_subset_for_all_scales(export_directory):
    rows = read_rows(export_directory / "lss.csv")
    assert all(row["stimuli_rating1"] and row["stimuli_rating2"] for row in rows)
    assert sorted(row["stimuli"][-1] for row in rows) == list("0123")
