"""Coverage of 90% intervals on 20 items, by format and by the spread of the true scores.

Arguments: the listener count, then the names of the formats to run (all by default).
"""

import sys

import numpy as np

from benchmarks.listening import format_mean_and_se, make_listener, print_header, print_row
from earmark import Items, Learner

ITEM_COUNT, SPREADS, FIRST_SEED, CATEGORY_COUNT = 20, (1.5, 3), 400_000, 5
PRESENTATION_COUNTS = (24, 80)
FORMATS = {  # answer, stimuli per trial
    "choice": ("choice", 2),
    "slider": ("degree", 2),
    "graded": ("graded", 2),
    "rating": ("rating", 1),
    "category": ("category", 1),
    "best-of-4": ("choice", 4),
    "best-worst-4": ("best_worst", 4),
    "ranking-4": ("ranking", 4),
    "ranking-8": ("ranking", 8),
}


def simulate_coverages(seed, spread, kind, size):
    """Return the proportion of true scores in their intervals, at each presentation count."""
    truth = np.random.default_rng(seed).normal(0, spread, ITEM_COUNT)
    listener, coverages = make_listener(truth, seed), []
    learner = Learner(Items(range(ITEM_COUNT)), answer=kind, categories=CATEGORY_COUNT, seed=seed)
    for count in range(size, max(PRESENTATION_COUNTS) + 1, size):
        trial = learner.ask(size)
        learner.tell(trial, listener.answer(trial, kind, categories=CATEGORY_COUNT))
        if count in PRESENTATION_COUNTS:
            scores = learner.scores()
            coverages.append(np.mean(abs(scores.mean - truth + truth.mean()) < 1.645 * scores.sd))
    return coverages


def main(listener_count=100, *names):
    print_header("format", *(f"spread {s}, {n}" for s in SPREADS for n in PRESENTATION_COUNTS))
    for name in names or FORMATS:
        seeds = range(FIRST_SEED, FIRST_SEED + int(listener_count))
        coverages = [
            [simulate_coverages(seed, spread, *FORMATS[name]) for spread in SPREADS]
            for seed in seeds
        ]
        print_row(name, *format_mean_and_se(coverages, 2))


if __name__ == "__main__":
    main(*sys.argv[1:])
