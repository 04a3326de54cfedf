"""Each directory imitates a file that a lab has published, with invented values."""

import csv
import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from earmark.analysis.reading.source import read_source
from earmark.study.validation.loading import load_study
from earmark.study.validation.validator import validate_study
from tests.studies import export_log_tables, read_logged_events, run_cli, run_session


@pytest.fixture
def run_case(tmp_path, monkeypatch, capsys):
    """Run a command in a copy of a case's directory, and return its stdout."""
    monkeypatch.chdir(tmp_path)

    def run_case(name, command):
        shutil.copytree(Path(__file__).with_name(name), tmp_path, dirs_exist_ok=True)
        status, output, errors = run_cli(capsys, *shlex.split(command))
        assert status == 0, errors
        return output

    return run_case


@pytest.fixture
def fit_case(run_case):
    return lambda name, arguments: json.loads(run_case(name, f"fit {arguments} --json"))


def get_question(result):
    (question,) = result["questions"].values()
    return question


def get_means(result):
    return {item: score["mean"] for item, score in get_question(result)["scores"].items()}


@pytest.mark.parametrize(
    ("name", "file_name", "expected", "subject_count"),
    [
        ("webmushra-bs1116", "bs1116.csv", {"low": -1.5, "high": 0}, 1),
        ("webmushra-lss", "lss.csv", {"natural": 4.5, "synth": 7 / 3}, 3),
        (
            "wide-by-item",
            "sheet.csv",
            {"reference": 100, "codec_a": 72, "codec_b": 54, "anchor": 20},
            5,
        ),
        ("wide-by-vote", "votes.csv", {"clean": 32 / 7, "noisy": 2}, 0),
        ("mturk-wrong-separator", "batch.csv", {"q1_rating": 62, "q2_rating": 42}, 5),
    ],
)
def test_default_reading_gives_mean_ratings(fit_case, name, file_name, expected, subject_count):
    result = fit_case(name, file_name)
    assert get_means(result) == pytest.approx(expected, abs=1e-6)
    assert len(get_question(result)["subjects"]) == subject_count


def test_fit_begins_with_how_the_table_was_read(run_case):
    output = run_case("ref-is-not-mushra", "fit acr.csv")
    statement = " ".join(output[: output.index("ratings from")].split())
    for text in (
        "layout long",
        "subject listener",
        "item condition",
        "not used file",
        "scale points",
    ):
        assert text in statement
    assert "hidden reference none: ref is an ordinary condition" in statement


def test_rater_column_gives_the_subjects(fit_case):
    result = fit_case("rater-column", "mos.csv")
    assert len(get_question(result)["subjects"]) == 4
    assert result == fit_case("rater-column", "mos.csv --column subject=rater")


def test_condition_called_ref_is_not_mushra(fit_case):
    result = fit_case("ref-is-not-mushra", "acr.csv")
    assert (result["flags"], get_question(result)["unit"]) == ([], "points of the rating scale")


def test_hidden_reference_called_orig_is_screened(fit_case):
    result = fit_case("orig-not-screened", "ratings.csv")
    (flag,) = result["flags"]
    assert (flag["subject"], "4 of 4" in flag["reason"]) == ("P5", True)
    assert get_question(result)["scores"]["orig"]["high"] == 100


def test_subjects_with_disjoint_pages_are_not_merged(fit_case):
    result = fit_case("merged-subjects", "mushra.csv")
    assert [s["answers"] for s in get_question(result)["subjects"].values()] == [9] * 4
    assert "4 subjects were inferred" in result["notes"][0]


def test_matrix_without_row_names_equals_named_matrix(fit_case):
    options = "--prior flat --likelihood logit --unit logit"
    Path("named.csv").write_text(",flute,oboe,horn\nflute,0,7,9\noboe,3,0,6\nhorn,1,4,0\n")
    means = get_means(fit_case("matrix-no-row-names", f"counts.csv {options}"))
    assert list(means) == ["flute", "oboe", "horn"]
    assert means == get_means(fit_case("matrix-no-row-names", f"named.csv {options}"))


def test_tie_code_and_unanswered_row(fit_case):
    columns = {
        "a": "Input.left",
        "b": "Input.right",
        "winner": "Answer.pick",
        "subject": "WorkerId",
    }
    options = " ".join(f"--column {role}={header}" for role, header in columns.items())
    result = fit_case("mturk-tie-and-blank", f"batch.csv {options}")
    assert result["notes"] == ["Left out: 1 row where there is no answer, the first on line 5."]
    (question,) = read_source(Path("batch.csv")).questions
    assert question.pairs.second_preference.tolist() == [0, 0.5, 0, 1]
    assert get_question(result)["answers"] == 4


def test_pairs_without_header(fit_case):
    result = fit_case("pairs-no-header", "prefs.csv --column winner=1 --column loser=2")
    assert (get_question(result)["answers"], list(get_means(result))) == (
        6,
        ["wind", "bell", "rain"],
    )


def test_picks_as_true_and_false(fit_case):
    options = "--column item=sound --column ranking=page --column rank=chosen"
    assert get_question(fit_case("pick-true-false", f"picks.csv {options}"))["answers"] == 6
    (question,) = read_source(Path("picks.csv")).questions
    assert question.items == ("m1", "m2", "m3")
    assert np.bincount(question.rankings.order[:, 0], minlength=3).tolist() == [4, 2, 0]


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--column a=choice_reference --column b=choice_non_reference "
        "--column correct=choice_answer",
    ],
)
def test_paired_comparison_counts_correct_answers(fit_case, options):
    tests = fit_case("webmushra-paired", f"paired_comparison.csv {options}")["detections"]
    counts = [(test["right"], test["trials"]) for test in tests if test["subject"]]
    assert np.sum(counts, axis=0).tolist() == [9, 12]


def test_feature_ids_may_be_file_names(fit_case):
    result = fit_case("features-file-names", "pairs.csv --features features.csv")
    assert set(get_question(result)["predictions"]) == {"wind", "rain", "bell"}
    Path("other.csv").write_text(
        "pitch,path\n4,C:\\a\\Wind.WAV\n1,C:\\a\\rain.wav\n9,C:\\a\\bell.wav\n"
    )
    for options in ("", "--column item=path"):
        result = fit_case("features-file-names", f"pairs.csv --features other.csv {options}")
        assert set(get_question(result)["predictions"]) == {"wind", "rain", "bell"}


def test_trial_list_may_name_files(run_case, capsys):
    assert ", 1 trial," in run_case("trial-list-file-names", "check . --sessions s")
    Path("trials.csv").write_text("a,b\naudio/one.wav,other/one.wav\n")
    assert "there is no stimulus 'other/one.wav'" in run_cli(capsys, "check", ".")[2]


def test_null_pair_is_a_check_trial_outside_the_scores(run_case, tmp_path):
    assert ", 2 trials," in run_case("trial-list-same-pair", "check . --sessions s")
    log = run_session(validate_study(tmp_path), tmp_path / "s")
    tables = export_log_tables(log)
    assert [(row["b"], row["role"]) for row in tables["answers"]] == [
        ("two", "test"),
        ("one", "check"),
    ]
    assert [row["answers"] for row in tables["scores"]] == [1, 1]
    assert read_logged_events(log, "error") == []
    (question,) = read_source(tmp_path / "s").questions
    assert question.answer_count == 1


def test_pair_without_reference_becomes_compare_step(run_case):
    output = run_case("all-pages-left-out", "import configs/test.yaml --to out")
    assert "passes every check" in output
    assert validate_study(Path("out")).trial_count == 1
    assert load_study(Path("out")).steps[0].kind == "compare"


def test_import_without_listening_page_says_so_last(run_case):
    Path("text.yaml").write_text("pages:\n- {type: spatial}\n- {type: finish, name: Done}\n")
    output = run_case("all-pages-left-out", "import text.yaml --to out")
    assert "no listening trial" in output.splitlines()[-1]
    assert "no listening trial" in run_case("all-pages-left-out", "check out --sessions s")


def test_audio_at_web_addresses_is_to_be_downloaded(run_case):
    output = run_case("audio-urls", "import configs/test.yaml --to out")
    assert (
        f"Download https://example.invalid/set/clean.wav to {Path('out/audio/set/clean.wav')}"
        in output
    )
    assert "spelling" not in output
    for row in csv.DictReader(Path("out/downloads.csv").read_text("utf-8-sig").splitlines()):
        Path("out/audio/set").mkdir(parents=True, exist_ok=True)
        source = (
            Path(__file__).with_name("wrapped-name") / "configs/audio" / Path(row["address"]).name
        )
        shutil.copy(source, Path("out", row["save_as"]))
    assert validate_study(Path("out")).trial_count == 1


def test_wrapped_name_imports(run_case):
    assert "passes every check" in run_case("wrapped-name", "import configs/test.yaml --to out")
    assert [step.kind for step in load_study(Path("out")).steps] == ["mushra", "instructions"]
