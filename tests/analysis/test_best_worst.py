import csv

from earmark.session.export.writer import write_export
from earmark.session.simulated_sessions import simulate_sessions
from tests.studies import make_study, run_cli

STUDY = """
    title: Sets
    stimuli: audio
    features: none
    steps: [{kind: best_worst, trials: 6, ask: together, questions: {one: A, two: B}}]
"""


def test_worst_answers_order_items_that_are_never_best(run_json, tmp_path):
    rows = [
        (subject, f"{subject}{trial}", item, {"a": 1, worst: 4}.get(item))
        for subject in "stu"
        for trial, worst in enumerate("ddddddcccb")
        for item in "dbac"
    ]
    with (tmp_path / "sets.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("subject", "ranking", "item", "rank"), *rows])
    (question,) = run_json("fit", tmp_path / "sets.csv")["questions"].values()
    scores = question["scores"]
    assert sorted(scores, key=lambda item: -scores[item]["mean"]) == ["a", "b", "c", "d"]


def test_sessions_and_export_give_equal_results_and_methods_text(run_json, tmp_path, capsys):
    simulate_sessions(make_study(tmp_path, STUDY), tmp_path / "sessions", 3, 0)
    write_export(tmp_path / "sessions", tmp_path / "export")
    result = run_json("fit", tmp_path / "sessions")
    assert result["questions"] == run_json("fit", tmp_path / "export")["questions"]
    answer_counts = {name: question["answers"] for name, question in result["questions"].items()}
    assert answer_counts == {"one": 3 * 6, "two": 3 * 6}
    assert run_cli(capsys, "report", tmp_path / "sessions", "--to", tmp_path / "r.html")[0] == 0
    report = (tmp_path / "r.html").read_text()
    for expected in ("best-worst scaling", "had 6 trials", "all of the questions", "MaxDiff"):
        assert expected in report
