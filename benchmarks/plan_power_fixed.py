"""The power that `earmark plan` states for fixed designs, against the tests in `earmark fit`.

Each step's own logic gives the trials. The answers follow the assumptions that `plan` prints.
"""

import math
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.special import ndtr

from benchmarks.listening import print_header, print_row
from earmark.analysis.planning.plan import plan_study
from earmark.analysis.planning.step_simulation import StepSimulator, build_trial_tables
from earmark.analysis.procedures import analyse_procedures
from earmark.analysis.reading.source import build_dataset_from_export_rows
from earmark.analysis.settings import FitSettings
from earmark.analysis.statistics.group import fit_scores
from earmark.session.simulation.subject import SimulatedSubject
from tests.studies import make_grid_study

SEED, PANEL_COUNT = 53_000, 400
CONDITIONS, PROGRAMMES = (
    ("reference", "aac", "mp3", "opus", "vorbis"),
    ("jazz", "pop", "talk", "rock"),
)
TUNE = "{kind: tune, trials: 1, processor: {kind: noise}}"
STEPS = {  # the steps, of which the last is planned, and `--difference`
    "mushra": ("{kind: mushra}", 1),
    "mushra, 2 of 4 programmes": ("{kind: mushra, programmes_per_subject: 2}", 1.5),
    "bs1116": ("{kind: bs1116}", 1),
    "rate": ("{kind: rate, rounds: 2}", 1),
    "rate, 2 of 5 stimuli": ("{kind: rate, stimuli_per_subject: 2}", 2),
    "abx": ("{kind: abx}", 1),
    "abx, 2 of 4 programmes": ("{kind: abx, programmes_per_subject: 2}", 1.5),
    "tournament": (f"{TUNE}, {{kind: tournament, against: [unprocessed, random]}}", 0.7),
    "adjust": ("{kind: adjust, processor: {kind: noise}}", 1),
    "adjust to a target": ("{kind: adjust, processor: {kind: noise}, target: -40}", 0.25),
}


def simulate_dataset(study, subject_count, seed):
    simulators = (
        StepSimulator(study, 0, SimulatedSubject(seed, n + 1)) for n in range(subject_count)
    )
    panel = [list(s.iter_answers(s.create_logic(study.study.steps[0]))) for s in simulators]
    return build_dataset_from_export_rows(study.path, build_trial_tables(study, 0, panel))


def iter_rating_rejections(study, plan, subject_count, difference, rng):
    (question,) = simulate_dataset(study, subject_count, SEED).questions
    ratings, tenth = question.ratings, plan.effect / difference
    middle, shifted = np.mean(question.scale.bounds), question.items.index("aac")
    for _ in range(PANEL_COUNT):
        cells = rng.normal(0, 1.25, (subject_count, 1)) + rng.normal(
            0, 0.6, (subject_count, len(question.items))
        )
        cells[:, shifted] += difference
        values = middle + tenth * rng.normal(cells[ratings.subject, ratings.item], 1.5)
        panel = replace(question, ratings=replace(ratings, value=values))
        differences = fit_scores(panel, FitSettings()).estimate.compute_differences()
        count = sum(d.better == "aac" and d.p_holm < 0.05 for d in differences)
        yield count / (len(question.items) - 1)


def iter_abx_rejections(study, plan, subject_count, difference, rng):
    dataset = simulate_dataset(study, subject_count, SEED)
    for _ in range(PANEL_COUNT // 10):
        detections = [
            replace(
                d,
                counts=replace(
                    d.counts, correct_count=rng.binomial(d.counts.trial_count, plan.effect)
                ),
            )
            for d in dataset.detections
        ]
        tests = analyse_procedures(replace(dataset, detections=detections)).programme_detections
        yield np.mean([test.p_holm < 0.05 for test in tests])


def iter_tournament_rejections(study, plan, subject_count, difference, rng):
    step = study.study.steps[-1]
    for _ in range(PANEL_COUNT):
        rows = [
            {"subject": subject, "simulated": True, "search": "search", "rival": rival, "after": ""}
            | {
                "trials": step.rounds,
                "wins": rng.binomial(step.rounds, ndtr(difference / math.sqrt(2))),
            }
            for subject in range(subject_count)
            for rival in step.against
        ]
        dataset = build_dataset_from_export_rows(study.path, {"answers": [], "tournaments": rows})
        yield np.mean([check.p_holm < 0.05 for check in analyse_procedures(dataset).blind_checks])


def iter_adjustment_rejections(study, plan, subject_count, difference, rng):
    step = study.study.steps[0]
    span = step.processor.parameters[step.parameter]
    for seed in range(SEED, SEED + PANEL_COUNT // 3):
        position = (
            0.45 * 0.7**0.5 * SimulatedSubject(seed, 1).draw_common_value("adjust", step.parameter)
        )
        truth = step.target or span.low + (span.high - span.low) * (1 + position) / 2
        (summary,) = analyse_procedures(simulate_dataset(study, subject_count, seed)).adjustments
        values = truth + (span.high - span.low) * difference / 10 * np.array([-1, 1])
        if span.low <= values[0] and values[1] <= span.high:
            yield np.mean(
                [not summary.group.low <= value <= summary.group.high for value in values]
            )


SIMULATIONS = {
    "abx": iter_abx_rejections,
    "tournament": iter_tournament_rejections,
    "adjust": iter_adjustment_rejections,
}


def main(*names):
    print_header("step", "`--difference`", "subjects", "plan", "fit")
    for index, (name, (steps, difference)) in enumerate(STEPS.items()):
        if names and name not in names:
            continue
        with TemporaryDirectory() as directory:
            study = make_grid_study(Path(directory), steps, CONDITIONS, PROGRAMMES)
            plan = plan_study(study, listeners=4, difference=difference).fixed_steps[-1]
            (planned,) = (point for point in plan.points if point.rounds == plan.rounds)
            point = min(planned.power_points, key=lambda point: abs(point.power - 0.8))
            simulate = SIMULATIONS.get(plan.kind, iter_rating_rejections)
            rng = np.random.default_rng([SEED, index])
            rates = 100 * np.array([*simulate(study, plan, point.subject_count, difference, rng)])
        rate = f"{rates.mean():.0f} ± {rates.std(ddof=1) / math.sqrt(len(rates)):.0f}"
        print_row(name, difference, point.subject_count, f"{100 * point.power:.0f}", rate)


if __name__ == "__main__":
    main(*sys.argv[1:])
