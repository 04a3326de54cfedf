"""The group's scores from `fit`, for 60 items and 16 subjects, by trial selection."""

import sys

import numpy as np

from benchmarks.listening import (
    compute_kendall_tau,
    format_mean_and_se,
    make_listener,
    print_header,
    print_row,
)
from earmark import Items, Learner
from earmark.analysis.statistics.scaling import fit_group_scores
from earmark.learning.panel import pool
from tests.analysis.simulated import make_question, sample_pairs

ITEM_COUNT, SUBJECT_COUNT, FIRST_SEED = 60, 16, 410_000
SHARED_SD, RESIDUAL_SD = 1.5 * 0.7**0.5, 1.5 * 0.3**0.5


def simulate_random_sessions(rng, listeners, answer_count):
    pairs = (zip(*sample_pairs(rng, ITEM_COUNT, answer_count), strict=True) for _ in listeners)
    return [
        [(*pair, listener.answer(pair)) for pair in trials]
        for listener, trials in zip(listeners, pairs, strict=True)
    ]


def simulate_group_sessions(rng, listeners, answer_count):
    summaries, sessions = [], []
    for listener in listeners:
        seed, items = int(rng.integers(2**31)), Items(range(ITEM_COUNT))
        learner = Learner(items, goal="group", seed=seed, panel=pool(summaries))
        sessions.append([])
        for _ in range(answer_count):
            trial = learner.ask()
            learner.tell(trial, response := listener.answer(trial))
            sessions[-1].append((*trial, response))
        summaries.append(learner.summary())
    return sessions


DESIGNS = [
    ("random pairs", 40, simulate_random_sessions),
    ("`goal: group`", 40, simulate_group_sessions),
    ("`goal: group`", 27, simulate_group_sessions),
]


def simulate_study(seed, answer_count, simulate_sessions):
    """Return the tau, the slope and the 95% intervals' coverage of the group's scores."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(0, SHARED_SD, ITEM_COUNT)
    listeners = [
        make_listener(rng.normal(shared, RESIDUAL_SD), 100 * seed + index)
        for index in range(SUBJECT_COUNT)
    ]
    sessions = simulate_sessions(rng, listeners, answer_count)
    estimate = fit_group_scores(make_question(sessions, ITEM_COUNT)).estimate
    # The group's unit of noise includes the differences between subjects.
    truth = (shared - shared.mean()) / np.hypot(1, RESIDUAL_SD)
    return (
        compute_kendall_tau(estimate.mean, truth),
        estimate.mean @ truth / (truth @ truth),
        np.mean(abs(estimate.mean - truth) < estimate.margin),
    )


def main(study_count=24):
    print_header("trials", "answers per subject", "tau", "slope", "coverage")
    for name, *design in DESIGNS:
        seeds = range(FIRST_SEED, FIRST_SEED + study_count)
        results = [simulate_study(seed, *design) for seed in seeds]
        print_row(name, design[0], *format_mean_and_se(results))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
