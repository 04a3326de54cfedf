"""Regret of line search and of slider pairs, at equal booth time. Usage: [LISTENERS]."""

import sys

import numpy as np

from benchmarks import tastes
from benchmarks.listening import format_mean_and_se, print_header, print_row, run_until_budgets
from earmark import Learner

FIRST_SEED, MINUTES, ANSWER_SECONDS = 60_000, (4, 8), 3
# (label, answer kind, seconds for each trial). A line's listener hears 7 positions.
FORMATS = [
    ("slider pairs, 10 s a sound", "degree", 2 * 10 + ANSWER_SECONDS),
    ("line, 10 s a position", "line", 7 * 10 + ANSWER_SECONDS),
    ("line, 3 s a position", "line", 7 * 3 + ANSWER_SECONDS),
    ("slider pairs, 3 s a sound", "degree", 2 * 3 + ANSWER_SECONDS),
]


def count_trials(trial_seconds):
    return [round(60 * minutes / trial_seconds) for minutes in MINUTES]


def measure_regrets(bands, kind, seed):
    """Return the regret by trial count, for every count that a format of `kind` needs."""
    utility = tastes.make_bump(np.random.default_rng(seed), bands)
    learner = Learner(utility.make_box(), answer=kind, goal="best", seed=seed)
    budgets = sorted({n for _, k, seconds in FORMATS if k == kind for n in count_trials(seconds)})
    counts = run_until_budgets(learner, utility.make_listener(seed), budgets, kind)
    return {count: utility.compute_regret(learner.best()) for count in counts}


def main(listener_count=40):
    seeds = range(FIRST_SEED, FIRST_SEED + listener_count)
    print_header("bands", "format", *(f"{minutes} minutes" for minutes in MINUTES))
    for bands in (5, 10):
        runs = {
            kind: [measure_regrets(bands, kind, seed) for seed in seeds]
            for kind in ("degree", "line")
        }
        for label, kind, seconds in FORMATS:
            regrets = [[run[count] for count in count_trials(seconds)] for run in runs[kind]]
            print_row(bands, label, *format_mean_and_se(regrets, 2))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
