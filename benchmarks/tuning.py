"""Regret in a Box against answers. Arguments choose tables: targets, shapes, answers, selectors."""

import sys

import numpy as np

from benchmarks import tastes
from benchmarks.listening import format_mean_and_se, print_header, print_row, run_until_budgets
from earmark import Learner

FIRST_SEED, BUDGETS = 50_000, (10, 15, 30)


def print_regrets(
    label, make_utility, bands=5, listeners=40, step=None, lapse=0, band_prior=None, **options
):
    regrets = []
    for seed in range(FIRST_SEED, FIRST_SEED + listeners):
        utility = make_utility(np.random.default_rng(seed), bands)
        learner = Learner(utility.make_box(step, band_prior), goal="best", seed=seed, **options)
        checkpoints = run_until_budgets(
            learner,
            utility.make_listener(seed, lapse=lapse),
            BUDGETS,
            options.get("answer", "choice"),
        )
        flat = utility.max_score - utility.score(np.zeros(bands))
        regrets.append([flat, *(utility.compute_regret(learner.best()) for _ in checkpoints)])
    print_row(label, listeners, *format_mean_and_se(regrets, 2))


def print_targets():
    for make_utility in (tastes.make_bowl, tastes.make_bump):
        print_regrets(make_utility.__name__.removeprefix("make_"), make_utility, listeners=100)


def print_shapes():
    for make_utility, bands in (
        (tastes.make_edge, 5),
        (tastes.make_slope, 5),
        (tastes.make_cone, 5),
        (tastes.make_two_peaks, 1),
        (tastes.make_two_peaks, 2),
        (tastes.make_two_peaks, 5),
        (tastes.make_bowl, 1),
        (tastes.make_bump, 2),
        (tastes.make_bowl, 10),
        (tastes.make_bump, 10),
    ):
        print_regrets(
            f"{make_utility.__name__.removeprefix('make_')}, {bands}", make_utility, bands
        )


def print_answer_types():
    print_regrets("choice, 3 dB steps", tastes.make_bump, step=3)
    print_regrets("choice, 10% at random", tastes.make_bump, lapse=0.1)
    print_regrets("degree", tastes.make_bump, answer="degree")


def print_selectors():
    for selector in ("optimum", "ei", "poi", "ucb", "thompson", "random"):
        print_regrets(selector, tastes.make_bump, band_prior=False, selector=selector)
    print_regrets(
        "ei, with the kernel se", tastes.make_bump, band_prior=False, selector="ei", kernel="se"
    )


if __name__ == "__main__":
    tables = {
        "targets": print_targets,
        "shapes": print_shapes,
        "answers": print_answer_types,
        "selectors": print_selectors,
    }
    for name, print_rows in tables.items():
        if name in sys.argv or len(sys.argv) == 1:
            print_header(name, "listeners", "flat", *BUDGETS)
            print_rows()
