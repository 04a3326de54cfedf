import numpy as np
import pandas as pd
import pytest
from scipy import stats

from earmark.analysis.data.answers import Question, Ratings
from earmark.analysis.data.dataset import Detection
from earmark.analysis.planning.plan import plan_study
from earmark.analysis.report.planning import build_plan_document
from earmark.analysis.statistics.detection import run_detection_tests
from earmark.analysis.statistics.ratings import estimate_mean_ratings
from earmark.session.discrimination import DiscriminationCounts
from tests.studies import (
    make_grid_study,
    make_study,
    write_study,
)


@pytest.fixture(scope="module")
def fixed_plan(tmp_path_factory):
    steps = "{kind: mushra, anchors: []}, {kind: abx, rounds: 8}, {kind: bs1116}"
    steps += ", {kind: rate, scale: acr}"
    return plan_study(make_grid_study(tmp_path_factory.mktemp("plan"), steps), difference=1.5)


def test_plan_covers_every_fixed_design(fixed_plan):
    assert not fixed_plan.notes
    assert len(build_plan_document(fixed_plan).list_plots()) == 4
    assert fixed_plan.fixed_steps[3].effect == pytest.approx(1.5 * 0.4)


def test_mushra_power_and_margin_match_simulated_fits(tmp_path):
    study = make_grid_study(tmp_path, "{kind: mushra, rounds: 2}")
    [step] = plan_study(study).fixed_steps
    [point] = (point for point in step.points if point.rounds == 2)
    rng, count = np.random.default_rng(0), point.subjects_needed
    shape = count, round(0.5 + (2 * step.test_count) ** 0.5), point.trial_count
    subject, item, _ = np.indices(shape).reshape(3, -1)
    rejections, margins = [], []
    for _ in range(200):
        values = rng.normal(0, 12.5, (count, 1, 1)) + rng.normal(0, 6, (*shape[:2], 1))
        values = (values + rng.normal(0, 15, shape)).ravel() + 10 * (item == 0)
        ratings = Ratings(subject=subject, programme=0 * item, item=item, value=values)
        question = Question(name="", items=tuple("abcdefg"[: shape[1]]), ratings=ratings)
        estimate = estimate_mean_ratings(question)
        rejections += [d.p_holm < 0.05 for d in estimate.compute_differences() if d.better == "a"]
        margins.append(estimate.margin * np.sqrt(count / 24))
    assert step.test_count >= 10
    assert np.mean(rejections) == pytest.approx(0.8, abs=0.05)
    [expected] = (p.margin for p in point.power_points if p.subject_count == 24)
    assert np.mean(margins) == pytest.approx(expected, rel=0.05)


def test_abx_power_matches_simulated_fits(fixed_plan):
    def simulate_power(subject_count, by):
        rng, rejections = np.random.default_rng(1), []
        for counts in rng.binomial(8, step.effect, (150, subject_count, 2, step.test_count // 2)):
            detections = [
                Detection("", str(subject), str(programme), str(item), DiscriminationCounts(k, 8))
                for (subject, programme, item), k in np.ndenumerate(counts)
            ]
            rejections += [test.p_holm < 0.05 for test in run_detection_tests(detections, by=by)]
        return np.mean(rejections)

    step = fixed_plan.fixed_steps[1]
    [point] = (point for point in step.points if point.rounds == 8)
    for planned in point.power_points[1:4]:
        actual = simulate_power(planned.subject_count, "programme")
        assert actual == pytest.approx(planned.power, abs=0.05)
    count = point.overall_subjects_needed
    assert simulate_power(count - 1, None) < 0.8 < simulate_power(count, None) + 0.03


def test_individual_abx_power_matches_binomial_test(fixed_plan):
    step = fixed_plan.fixed_steps[1]
    (point,) = (point for point in step.points if point.rounds == 8)
    assert (point.trial_count, point.minutes) == (16, fixed_plan.minutes)
    assert point.individual_power == pytest.approx(stats.binom.sf(11, 16, step.effect))


def test_search_and_threshold_errors_decrease_with_trial_count(tmp_path):
    tune = "{kind: tune, trials: 6, processor: {kind: equaliser, bands: [300, 3000]}}"
    threshold = "{kind: threshold, trials: 16, processor: {kind: noise}}"
    adjust = "{kind: adjust, processor: {kind: noise}}"
    steps = f"{tune}, {threshold}, {{kind: tournament}}, {adjust}"
    study = make_study(tmp_path, f"{{title: T, stimuli: audio, steps: [{steps}]}}")
    plan = plan_study(study, listeners=4)
    assert [list(step.designs) for step in plan.steps] == [
        ["adaptive", "random"],
        ["bayesian", "staircase"],
    ]
    for shortest, *_, longest in (
        points for step in plan.steps for points in step.designs.values()
    ):
        assert longest.error < min(shortest.error, 15)
    assert [step.kind for step in plan.fixed_steps] == ["tournament", "adjust"]
    assert len(build_plan_document(plan).list_plots()) == 6


def test_planned_margin_matches_simulated_study(run_json, tmp_path):
    text = "{title: T, stimuli: audio, features: none, steps: [{kind: compare, trials: 12}]}"
    study = write_study(tmp_path, text, "abcdef")
    plan = run_json("plan", study, "--listeners", 8, "--to", tmp_path / "plan.html")
    assert list(plan["steps"][0]["arms"]) == ["adaptive", "all pairs"]
    shortest, *_, longest = points = plan["steps"][0]["arms"]["adaptive"]
    assert longest["tau"] > shortest["tau"]
    assert longest["subjects_needed"] < shortest["subjects_needed"]
    assert longest["minutes"] == pytest.approx(2 * plan["minutes"])
    run_json("simulate", study, "--subjects", 12, "--seed", 7, "--sessions", tmp_path / "s")
    scores = run_json("fit", tmp_path / "s")["questions"]["preference"]["scores"].values()
    (planned,) = (point for point in points if point["trials"] == 12)
    (power_point,) = (group for group in planned["groups"] if group["subjects"] == 12)
    margins = pd.Series([score["high"] - score["mean"] for score in scores])
    assert power_point["margin"] == pytest.approx(margins.median(), rel=0.3)
