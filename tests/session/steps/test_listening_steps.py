"""The contract of every listening step kind, and the exported rows of the adaptive ones."""

from collections import Counter
from contextlib import closing

import pytest
from scipy.stats import spearmanr

from earmark.session.export.tables import build_tables
from earmark.session.log.record import read_record
from earmark.session.simulation.subject import SimulatedSubject
from earmark.session.trial import PlaybackMetrics
from tests.studies import (
    answer_trials,
    export_log_tables,
    make_grid_study,
    open_session,
    read_logged_events,
    run_session,
)

STEPS = {
    "mushra": ("{kind: mushra, rounds: 2}", [[50] * 5, [50] * 5 + [101], [True] * 6, 50]),
    "bs1116": ("{kind: bs1116}", [[5, 5], [4, 3], [5, 0.9], None]),
    "abx": ("{kind: abx, rounds: 2}", [2, None, True]),
    "two_interval": ("{kind: abx, form: two_interval, rounds: 1, undecided: '?'}", [2, "0"]),
    "slider": ("{kind: rate, practice: 1}", [0.5, [1.5], [0.5, 0.5]]),
    "categories": ("{kind: rate, scale: acr, per_page: 2, trials: 6}", [[5, 0], [1.0, 2], [1]]),
    "grade": ("{kind: grade, trials: 6, repeats: 0.2}", [7, -1, None]),
    "pick": ("{kind: pick, trials: 6, per_page: 3}", [3, None]),
    "rank": ("{kind: rank, trials: 6, probes: 0.2}", [[0, 1, 2], [0, 1, 2, 2], 0]),
    "odd": ("{kind: odd, trials: 6}", [3, [0]]),
}
parametrize_steps = pytest.mark.parametrize(("step", "invalid_values"), STEPS.values(), ids=STEPS)


def read_trials(log):
    return [(event["stimuli"], event["role"]) for event in read_logged_events(log, "trial")]


@parametrize_steps
def test_resumed_session_has_same_trials_as_uninterrupted(tmp_path, step, invalid_values):
    study = make_grid_study(tmp_path, step)
    uninterrupted = run_session(study, tmp_path / "uninterrupted")
    for count in (1, 2, 10**6):
        resumed = run_session(study, tmp_path / "resumed", count=count)
    assert read_trials(resumed) == read_trials(uninterrupted)
    assert len(read_trials(uninterrupted)) == study.trial_count
    assert not read_logged_events(uninterrupted, "fault")
    assert all(
        len({id_.split("/")[0] for id_ in pads}) == 1 for pads, _ in read_trials(uninterrupted)
    )


@parametrize_steps
def test_undone_answer_is_presented_again_and_not_exported(tmp_path, step, invalid_values):
    study = make_grid_study(tmp_path, step)
    with closing(open_session(study, tmp_path / "sessions")) as runner:
        last = answer_trials(runner)[-1]
        runner.undo_answer()
        assert len(runner.build_snapshot().plots) == 1
        assert answer_trials(runner) == [last]
    record = read_record(runner.log.path)
    rows = [row for table in build_tables([record]).values() for row in table if "trial" in row]
    assert study.trial_count + 1 in {row["trial"] for row in rows}
    assert study.trial_count not in {row["trial"] for row in rows}
    assert all(row["role"] != "practice" for row in rows)


@parametrize_steps
def test_invalid_response_is_rejected_and_page_has_no_stimulus_names(
    tmp_path, step, invalid_values
):
    with closing(open_session(make_grid_study(tmp_path, step), tmp_path / "sessions")) as runner:
        trial = runner.advance_to_trial()
        for value in invalid_values:
            with pytest.raises(ValueError, match="is not a valid"):
                runner.log_answer(trial.number, value, PlaybackMetrics())
        assert runner.build_page().wording
        assert not any(
            name in repr(runner.build_page()) for name in ("jazz", "pop", "aac", "anchor")
        )


def answer_first_trial(tmp_path, step, value):
    """Return the names on the first trial's pads, and the tables once it is answered."""
    with closing(open_session(make_grid_study(tmp_path, step), tmp_path / "sessions")) as runner:
        trial = runner.advance_to_trial()
        runner.log_answer(trial.number, value, PlaybackMetrics())
    return [id_.split("/")[1] for id_ in trial.stimuli], export_log_tables(runner.log.path)


@pytest.mark.parametrize(
    ("scale", "value", "rating", "label"),
    [
        ("scale: acr", 3, 4, "Good"),
        ("scale: categories, labels: [Dull, Even, Shrill], values: [-1, 0, 1]", 0, -1, "Dull"),
        ("scale: continuous", 0.07, 7, None),
        ("values: [1, 5]", 0.25, 2, None),
    ],
)
def test_rating_is_exported_in_scale_units(tmp_path, scale, value, rating, label):
    [name], tables = answer_first_trial(tmp_path, f"{{kind: rate, {scale}}}", [value])
    [row] = tables["ratings"]
    assert (row["item"], row["rating"], row["label"]) == (name, rating, label)


def test_rate_presents_each_stimulus_once_per_round_on_equal_pages(tmp_path):
    study = make_grid_study(tmp_path, "{kind: rate, per_page: 3, rounds: 2}")
    orders = [read_trials(run_session(study, tmp_path / f"s{seed}", seed=seed)) for seed in (1, 2)]
    assert orders[0] != orders[1]
    assert [len(pads) for pads, _ in orders[0]] == [2] * 8
    for one_round in (orders[0][:4], orders[0][4:]):
        counts = Counter(id_ for pads, _ in one_round for id_ in pads)
        assert counts == dict.fromkeys(study.step_resources[0].by_id, 1)


def test_rate_accepts_single_stimulus(tmp_path):
    study = make_grid_study(tmp_path, "{kind: rate, scale: acr, stimuli: audio/pop/aac.wav}")
    log = run_session(study, tmp_path / "sessions")
    assert len(export_log_tables(log)["ratings"]) == 1
    assert not read_logged_events(log, "fault")


@pytest.mark.parametrize(
    ("options", "value", "pad", "grade"),
    [("", 0, 0, -3), ("", 3, None, 0), ("", 4, 1, 1), (", ties: no, labels: [Better]", 1, 1, 1)],
)
def test_grade_is_exported_as_paired_comparison(tmp_path, options, value, pad, grade):
    names, tables = answer_first_trial(tmp_path, f"{{kind: grade{options}}}", value)
    [row] = tables["answers"]
    assert (row["winner"], row["grade"]) == ("tie" if pad is None else names[pad], grade)


@pytest.mark.parametrize(
    ("kind", "value", "ranks"),
    [("rank", [2, 0, 3, 1], [2, 4, 1, 3]), ("pick", 2, [None, None, 1, None])],
)
def test_pick_and_rank_export_each_stimulus_rank(tmp_path, kind, value, ranks):
    names, tables = answer_first_trial(tmp_path, f"{{kind: {kind}}}", value)
    assert [row["item"] for row in tables["rankings"]] == names
    assert [row["rank"] for row in tables["rankings"]] == ranks


def test_odd_exports_triads_and_similarity_without_scores(tmp_path):
    names, tables = answer_first_trial(tmp_path, "{kind: odd}", 1)
    assert [tables["triads"][0][key] for key in ("a", "b", "c", "odd")] == [*names, names[1]]
    tables = export_log_tables(
        run_session(make_grid_study(tmp_path, "{kind: odd, trials: 20}"), tmp_path / "s")
    )
    assert (len(tables["likeness"]), tables["scores"]) == (8, [])


@pytest.mark.parametrize(
    "step",
    [
        "rate, rounds: 3",
        "rate, scale: acr, rounds: 5",
        "grade",
        "pick",
        "rank",
        "mushra, rounds: 2",
    ],
)
def test_scores_correlate_with_simulated_true_scores(tmp_path, step):
    conditions = ["reference", *"abcdefg"] if "mushra" in step else "abcdefg"
    study = make_grid_study(tmp_path, f"{{kind: {step}}}", conditions, programmes=["pop"])
    scores = export_log_tables(run_session(study, tmp_path / "sessions"))["scores"]
    rows = [row for row in scores if row["programme"] and len(row["item"]) == 1]
    by_id, subject = study.step_resources[0].by_id, SimulatedSubject(0, 1)
    true_scores = [
        subject.get_true_score(row["question"], by_id[f"pop/{row['item']}"]) for row in rows
    ]
    assert spearmanr(true_scores, [row["mean"] for row in rows]).statistic > 0.6
