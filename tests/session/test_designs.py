"""Programme subsets, steps for given visits and groups, excluded conditions and inserted breaks."""

from collections import Counter
from contextlib import closing
from itertools import combinations

import pytest

from earmark.session.log.header import read_header
from earmark.session.randomization import compute_step_order
from earmark.session.simulated_sessions import simulate_sessions
from earmark.session.startup import create_preview_request, start_session
from earmark.session.trial import PlaybackMetrics
from earmark.study.design import select_programmes
from earmark.study.issues import StudyValidationError
from tests.studies import (
    answer_trials,
    export_log_tables,
    make_grid_study,
    make_study,
    open_session,
    read_logged_events,
    run_session,
)

PROGRAMMES = ("p0", "p1", "p2", "p3")


def make_design(directory, keys, steps, names="abc"):
    text = f"title: T\nfeatures: none\nstimuli: audio\n{keys}\nsteps: [{steps}]"
    return make_study(directory, text, names)


def list_heard_programmes(log):
    return {event["programme"] for event in read_logged_events(log, "trial")}


@pytest.mark.parametrize(("total", "count"), [(16, 8), (100, 10), (7, 3), (5, 5), (6, 4), (3, 1)])
def test_programme_frequencies_differ_by_at_most_one(total, count):
    programmes = [f"p{index}" for index in range(total)]
    frequencies = Counter(dict.fromkeys(programmes, 0))
    for subject_number in range(1, 41):
        selected = select_programmes(programmes, count, subject_number)
        assert len(set(selected)) == count
        frequencies.update(selected)
        assert max(frequencies.values()) - min(frequencies.values()) <= 1


def test_every_pair_of_programmes_shares_a_subject():
    programmes = [f"p{index}" for index in range(16)]
    blocks = [select_programmes(programmes, 8, number) for number in range(1, 25)]
    assert len({pair for block in blocks for pair in combinations(block, 2)}) == 16 * 15 // 2


@pytest.mark.parametrize(
    "step",
    [
        "kind: mushra, anchors: []",
        "kind: abx, rounds: 1",
        "kind: rate",
        "kind: familiarise",
        "kind: compare, trials: 8, probes: 0.5, panel: true",
    ],
)
def test_two_subjects_cover_complementary_programmes(tmp_path, step):
    steps = f"{{{step}, programmes_per_subject: 2}}"
    study = make_grid_study(tmp_path, steps, ("reference", "low"), PROGRAMMES)
    first, second = (run_session(study, tmp_path / "s", subject) for subject in ("S01", "S02"))
    assert len(list_heard_programmes(first)) == 2
    assert list_heard_programmes(second) == set(PROGRAMMES) - list_heard_programmes(first)
    assert len(read_logged_events(second, "trial")) == study.trial_count
    assert not read_logged_events(second, "fault")
    predictions = export_log_tables(second).get("predictions", [])
    assert {row["programme"] for row in predictions} <= list_heard_programmes(second)


def test_programme_subset_applies_to_features_and_trial_list(tmp_path):
    rows = "".join(f"{programme},a,b\n" for programme in PROGRAMMES)
    (tmp_path / "trials.csv").write_text(f"programme,a,b\n{rows}")
    text = (
        "title: T\nstimuli: audio/{programme}/{condition}\n"
        "steps: [{kind: compare, trial_list: trials.csv, programmes_per_subject: 3}]"
    )
    study = make_study(tmp_path, text, [f"{p}/{c}" for p in PROGRAMMES for c in "ab"])
    run_session(study, tmp_path / "s", count=1)
    log = run_session(study, tmp_path / "s")
    assert study.trial_count == len(list_heard_programmes(log)) == 3
    assert not read_logged_events(log, "fault")


def test_steps_are_counterbalanced_among_those_of_the_session(tmp_path):
    study = make_design(
        tmp_path,
        "groups: [Musicians, Others]",
        "{kind: rest, visits: 1}, {kind: compare, trials: 2, counterbalance: x}, "
        "{kind: compare, trials: 3, counterbalance: x, groups: musicians}, "
        "{kind: compare, trials: 4, counterbalance: x, visits: [1, 2]}",
    )
    orders = [compute_step_order(study.study, n, 0, visit=2, group="Others") for n in (1, 2, 3, 4)]
    assert orders == [[1, 3], [3, 1], [1, 3], [3, 1]]
    assert sorted(compute_step_order(study.study, 1, 0, group="Musicians")) == [0, 1, 2, 3]
    counts = {(e.visit, e.group): e.trial_count for e in study.session_estimates}
    assert counts == {(1, "Musicians"): 9, (1, "Others"): 6, (2, "Musicians"): 9, (2, "Others"): 6}


@pytest.mark.parametrize(
    ("keys", "steps", "expected"),
    [
        ("", "{kind: compare, programmes_per_subject: 2}", "have no programmes"),
        ("groups: [old]", "{kind: compare, groups: odl}", "Did you mean 'old'"),
        ("groups: [a, b]", "{kind: compare, groups: a}", "visit 1 of the group 'b' has no steps"),
        ("", "{kind: compare, visits: 2}", "visit 1 has no steps"),
        ("exclude_conditions: d", "{kind: compare}", "there is no condition 'd'"),
        ("exclude_conditions: [a, b, c]", "{kind: compare}", "every one of these stimuli"),
        (
            "",
            "{kind: tune, processor: {kind: gain}, visits: 1}, {kind: tournament}",
            "needs step 1",
        ),
    ],
)
def test_invalid_design_is_rejected(tmp_path, keys, steps, expected):
    with pytest.raises(StudyValidationError, match=expected):
        make_design(tmp_path, keys, steps)


def test_excluded_condition_is_neither_decoded_nor_presented(tmp_path):
    (tmp_path / "audio").mkdir()
    (tmp_path / "audio" / "damaged.wav").write_text("not audio")
    study = make_design(tmp_path, "exclude_conditions: [b, damaged]", "{kind: rate}")
    assert [stimulus.id for stimulus in study.step_resources[0].stimuli] == ["a", "c"]
    assert study.trial_count == 2


def test_breaks_fall_between_trials_and_match_the_estimate(tmp_path):
    steps = "{kind: compare, trials: 5}, {kind: rest}, {kind: compare, trials: 6}"
    study = make_design(tmp_path, "break_every_trials: 3\nbreak_minutes: 4", steps)
    events = read_logged_events(run_session(study, tmp_path / "s"))
    symbols = {"answer": "a", "form": "r", "break": "B"}
    assert "".join(symbols.get(event["event"], "") for event in events) == "aaaBaaraaaBaaa"
    assert study.session_estimates[0].break_count == 2
    assert study.minutes == pytest.approx(make_design(tmp_path, "", steps).minutes + 8)


def test_timed_break_survives_resume_and_is_not_repeated_after_undo(tmp_path):
    study = make_design(tmp_path, "break_every_minutes: 1", "{kind: compare, trials: 5}")
    metrics = PlaybackMetrics(response_time=35)
    runner = open_session(study, tmp_path / "s")
    for _ in range(2):
        assert not runner.is_on_break
        runner.log_answer(runner.advance_to_trial().number, 0, metrics)
    runner.close()

    runner = open_session(study, tmp_path / "s")
    runner.advance_to_trial()
    page = runner.build_page()
    assert (page.kind, page.completed_count, page.total_count) == ("rest", 2, 5)
    assert runner.get_sounds() == ()
    runner.log_answer(page.trial_number, None, metrics)
    assert runner.build_page().kind == "compare"
    runner.undo_answer()
    runner.close()

    runner = open_session(study, tmp_path / "s")
    runner.log_answer(runner.advance_to_trial().number, 0, metrics)
    runner.advance_to_trial()
    assert not runner.is_on_break
    assert len(answer_trials(runner)) == 3
    runner.close()


def test_simulated_groups_attend_each_visit_and_are_counterbalanced_apart(tmp_path):
    study = make_design(
        tmp_path,
        "groups: [A, B]",
        "{kind: rest, visits: 1}, {kind: odd, trials: 1, counterbalance: x, visits: [1, 2]}, "
        "{kind: rank, trials: 1, counterbalance: x, visits: 1, per_page: 3}",
    )
    headers = [read_header(log) for log in simulate_sessions(study, tmp_path / "s", 4, seed=0)]
    assert [(h.group, h.step_order) for h in headers if h.visit == 1] == [
        ("A", [0, 1, 2]),
        ("B", [0, 1, 2]),
        ("A", [0, 2, 1]),
        ("B", [0, 2, 1]),
    ]
    assert [header.step_order for header in headers if header.visit == 2] == [[1]] * 4


def test_every_preview_shows_the_requested_visit(tmp_path):
    study = make_design(tmp_path, "", "{kind: rest, visits: 1}, {kind: rest, visits: 2}")
    for visit in (1, 1, 2):
        request = create_preview_request(tmp_path / "s", visit, "")
        with closing(start_session(study, request, {})) as runner:
            assert runner.header.step_order == [visit - 1]
