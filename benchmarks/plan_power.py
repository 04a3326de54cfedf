"""The power that `earmark plan` states, against the rejection rate of the tests in `earmark fit`.

Usage: python -m benchmarks.plan_power [POPULATIONS [ROW ...]]. Each population has new true scores
and 24 listeners, who go through the step's own logic. They also form three small panels.
"""

import sys
from functools import cache, partial
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.special import ndtr, ndtri

from benchmarks.listening import print_header, print_row
from earmark.analysis.planning.jobs import iter_simulation_jobs
from earmark.analysis.planning.power import SUBJECT_COUNTS
from earmark.analysis.planning.score_simulation import compute_score_power, fit_panel
from earmark.analysis.planning.search_simulation import ExpectedProfiles
from earmark.analysis.planning.step_simulation import StepSimulator, build_trial_tables
from earmark.analysis.planning.threshold_simulation import compute_threshold_power
from earmark.analysis.procedures import analyse_procedures
from earmark.analysis.reading.source import build_dataset_from_export_rows
from earmark.analysis.settings import FitSettings
from earmark.analysis.statistics.group import fit_scores
from earmark.analysis.statistics.parameter_scale import ParameterScale
from earmark.analysis.statistics.searches import analyse_searches
from earmark.session.simulation.ideal_point import get_ideal_point
from earmark.session.simulation.subject import SimulatedSubject, StratifiedSubject
from earmark.session.steps.threshold import compute_correct_probability, get_true_threshold
from tests.studies import make_study

FIRST_SEED, POPULATION_SIZE, ITEM_COUNT = 52_000, 24, 12
PANEL_SIZES = 8, 24
EQUALISER = "processor: {kind: equaliser, bands: [100, 400, 1600, 6400]}"
STEPS = {
    "choice": "kind: compare, trials: 30, checks: 8",
    "all-pairs": "kind: compare, trials: 33, model: {selector: all_pairs}",
    "together": "kind: compare, answer: degree, trials: 16, ask: together, questions: {a: A, b: B}",
    "grade": "kind: grade, trials: 16",
    "pick": "kind: pick, trials: 12",
    "best-worst": "kind: best_worst, trials: 9",
    "rank": "kind: rank, trials: 8",
    "rate": "kind: rate, trials: 18",
    "tune-slider": f"kind: tune, trials: 14, {EQUALISER}",
    "tune-choice": f"kind: tune, answer: choice, trials: 20, {EQUALISER}",
    "threshold": "kind: threshold, trials: 20, easiest: high, processor: {kind: noise}",
    "staircase": "kind: threshold, method: staircase, easiest: high, processor: {kind: noise}",
}


def create_study(directory, step):
    text = f"{{title: T, stimuli: audio, features: none, steps: [{{{step}}}]}}"
    return make_study(directory, text, [f"i{index}" for index in range(ITEM_COUNT)])


def simulate_population(study, seed):
    """Return each listener's answers."""
    simulators = (
        StepSimulator(study, 0, SimulatedSubject(seed, n + 1)) for n in range(POPULATION_SIZE)
    )
    return [list(s.iter_answers(s.create_logic(study.study.steps[0]))) for s in simulators]


def iter_panel_datasets(study, population, size):
    for panel in batched(population, size, strict=True):
        yield build_dataset_from_export_rows(study.path, build_trial_tables(study, 0, panel))


def plan_power_curve(study):
    """Return `plan`'s power curve as a function of the effect, for the planned trial count."""
    step = study.study.steps[0]
    jobs = list(iter_simulation_jobs(study, 0, None, 0, [step.trials]))
    design = "all pairs" if getattr(step, "model", None) and step.model.selector else "adaptive"
    runs = [job[0](*job[1:]) for name, job in jobs if name == getattr(step, "method", design)]
    if step.kind == "tune":
        return cache(ExpectedProfiles.from_panel([run[step.trials] for run in runs]).compute_power)
    if step.kind == "threshold":
        rms_error = np.sqrt(np.mean(np.square([run[step.trials] for run in runs])))
        return cache(partial(compute_threshold_power, rms_error))
    panel = [run for (run,) in runs]
    return cache(partial(compute_score_power, panel, fit_panel(study, 0, panel, step.trials)))


def compute_true_score(seed, question, item, is_rated):
    """Return the population's score in the unit of `fit`: marginal over subjects."""
    mean = 1.5 * 0.7**0.5 * SimulatedSubject(seed, 1).draw_common_value(question, item)
    individual_variance = 0.3 * 1.5**2
    if not is_rated:
        return mean / np.sqrt(1 + individual_variance)
    gains = np.exp(0.4 * ndtri(np.arange(0.005, 1, 0.01)))
    noise_variance = individual_variance + 1 + 2 * 0.7**2
    return 100 * ndtr(gains * mean / np.sqrt(2.5**2 + gains**2 * noise_variance)).mean()


def list_score_tests(dataset, seed):
    """Return each pair's true difference, and whether `fit` finds it with the right sign."""
    tests = []
    for question in dataset.questions:
        truth = {
            item: compute_true_score(seed, question.name, item, question.is_rated)
            for item in question.items
        }
        for test in fit_scores(question, FitSettings()).estimate.compute_differences():
            difference = truth[test.better] - truth[test.worse]
            tests.append((abs(difference), test.p_holm < 0.05 and difference > 0))
    return tests


def list_setting_tests(step, dataset, seed):
    """Return offsets from the true mean in percent of the range, and whether a CI excludes them."""
    population = [StratifiedSubject(seed, number + 1, 40, []) for number in range(40)]
    scales = [
        ParameterScale(s.low, s.high, bool(s.log)) for s in step.processor.parameters.values()
    ]
    if step.kind == "tune":
        keys = {"search": "step 1", "question": "preference", "subject": "", "scale": "linear"}
        settings = [
            keys | {"parameter": name} | {"range_from": span.low, "range_to": span.high}
            for name, span in step.processor.parameters.items()
        ]
        (search,) = analyse_searches(dataset.result_tables | {"settings": settings})
        results, truths = (
            search.settings,
            [get_ideal_point(step, "preference", s) for s in population],
        )
    else:
        results, levels = analyse_procedures(dataset).thresholds, np.linspace(0, 1, 201)
        truths = [
            2 * np.interp([results[0].target_proportion], probabilities, levels) - 1
            for subject in population
            for probabilities in [
                compute_correct_probability(step, levels, get_true_threshold(step, subject))
            ]
        ]
    return [
        (50 * abs(offset), not low <= truth + offset <= high)
        for result, scale, truth in zip(results, scales, np.mean(truths, axis=0), strict=True)
        for low, high in [scale.to_positions([result.low, result.high])]
        for offset in np.linspace(-1, 1, 200)
        if abs(truth + offset) <= 1
    ]


def compare_power(tests_by_population, get_curve, size):
    """Return table cells for the tests whose planned power is 65% to 95%."""
    largest_effect = max(effect for tests in tests_by_population for effect, _ in tests)
    grid = np.geomspace(1 / 16, 1, 20) * 2 ** np.ceil(np.log2(largest_effect))
    (column,) = np.flatnonzero(size == SUBJECT_COUNTS)
    powers, sums = [get_curve(effect).power[column] for effect in grid], []
    for tests in tests_by_population:
        effects, is_rejected = np.transpose(tests)
        planned = np.interp(effects, grid, powers)
        is_selected = abs(planned - 0.8) < 0.15
        sums.append([is_selected.sum(), is_rejected[is_selected].sum(), planned[is_selected].sum()])
    counts, rejections, planned = np.transpose(sums)
    rate, power = rejections.sum() / counts.sum(), planned.sum() / counts.sum()
    error = np.std(rejections - rate * counts, ddof=1) * len(counts) ** 0.5 / counts.sum()
    return f"{100 * power:.0f}", f"{100 * rate:.0f} ± {100 * error:.0f}"


def evaluate_step(study, populations):
    """`populations` has the listeners' answers by seed."""
    step, get_curve, cells = study.study.steps[0], plan_power_curve(study), []
    is_scored = step.kind not in ("tune", "threshold")
    list_tests = list_score_tests if is_scored else partial(list_setting_tests, step)
    for size in PANEL_SIZES:
        tests = [
            [t for d in iter_panel_datasets(study, answers, size) for t in list_tests(d, seed)]
            for seed, answers in populations.items()
        ]
        cells += compare_power(tests, get_curve, size)
    return cells


def main(population_count=8, *names):
    print_header(
        "step", *(f"{n} subjects: {source}" for n in PANEL_SIZES for source in ("plan", "fit"))
    )
    for name in names or STEPS:
        with TemporaryDirectory() as directory:
            study = create_study(Path(directory), STEPS[name])
            seeds = range(FIRST_SEED, FIRST_SEED + int(population_count))
            populations = {seed: simulate_population(study, seed) for seed in seeds}
            print_row(name, *evaluate_step(study, populations))


if __name__ == "__main__":
    main(*sys.argv[1:])
