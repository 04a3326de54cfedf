"""Ranking accuracy and stopping rules on 20 items. An argument sets the listener count."""

import sys

import choix
import numpy as np

from benchmarks.listening import (
    compute_kendall_tau,
    format_mean_and_se,
    make_listener,
    print_header,
    print_row,
    run_until_budgets,
)
from earmark import Items, Learner

ITEM_COUNT = 20
BUDGETS = (20, 40, 60, 65, 100, 190)
STOP_THRESHOLDS = (0.8, 0.9)
STOP_CASES = {  # answer, spread, items, maximum answers
    "choice, 20 items": ("choice", 1.5, 20, 190),
    "slider, 20 items": ("degree", 1.5, 20, 120),
    "choice, 4 identical items": ("choice", 0, 4, 40),
    "slider, 4 identical items": ("degree", 0, 4, 40),
}
CHOIX_ALPHAS = (0.01, 0.03, 0.1)


def sample_true_scores(seed, spread, item_count=ITEM_COUNT):
    return np.random.default_rng(seed).normal(0, spread, item_count)


def simulate_taus(seed, lapse):
    truth = sample_true_scores(seed, 1.5)
    learner = Learner(Items(range(ITEM_COUNT)), seed=seed)
    budgets = run_until_budgets(learner, make_listener(truth, seed, lapse=lapse), BUDGETS)
    return [compute_kendall_tau(learner.scores().mean, truth) for _ in budgets]


def simulate_stops(seed, kind, spread, item_count, answer_count):
    """Return the answer count and the proportion of pairs in order, by threshold reached."""
    truth, stops = sample_true_scores(seed, spread, item_count), {}
    learner = Learner(Items(range(item_count)), answer=kind, seed=seed, tests_difference=True)
    counts = range(1, answer_count + 1)
    for count in run_until_budgets(learner, make_listener(truth, seed), counts, kind):
        for threshold in STOP_THRESHOLDS:
            if threshold not in stops and learner.settled() >= threshold:
                stops[threshold] = (
                    count,
                    (1 + compute_kendall_tau(learner.scores().mean, truth)) / 2,
                )
        if len(stops) == len(STOP_THRESHOLDS):
            break
    return stops


def compute_choix_taus(seeds):
    """Random pairs and Bradley-Terry, with the regularisation that does best at each budget."""
    taus = np.zeros((len(CHOIX_ALPHAS), len(seeds), len(BUDGETS)))
    for row, seed in enumerate(seeds):
        truth, rng = sample_true_scores(seed, 1.5), np.random.default_rng([seed, 2])
        listener = make_listener(truth, seed)
        pairs = [rng.choice(ITEM_COUNT, 2, replace=False).tolist() for _ in range(max(BUDGETS))]
        wins = [pair[::-1] if listener.answer(pair) else pair for pair in pairs]
        for alpha_index, alpha in enumerate(CHOIX_ALPHAS):
            fits = (choix.ilsr_pairwise(ITEM_COUNT, wins[:n], alpha, tol=1e-3) for n in BUDGETS)
            taus[alpha_index, row] = [compute_kendall_tau(fit, truth) for fit in fits]
    return taus[taus.mean(axis=1).argmax(axis=0), :, range(len(BUDGETS))].T


def main(listener_count=100, first_seed=600_000):
    seeds = range(first_seed, first_seed + listener_count)
    print_header("Kendall's tau", "listeners", *BUDGETS)
    for name, lapse, count in (("choice", 0, len(seeds)), ("10% random", 0.1, len(seeds) // 3)):
        taus = [simulate_taus(seed, lapse) for seed in seeds[:count]]
        print_row(name, count, *format_mean_and_se(taus))
    print_row("random pairs, choix", len(seeds), *format_mean_and_se(compute_choix_taus(seeds)))
    print_header("stopping", "listeners", *(f"{t}: stop, answers, right" for t in STOP_THRESHOLDS))
    for name, case in STOP_CASES.items():
        stops = [
            simulate_stops(seed, *case) for seed in seeds[: len(seeds) // (5 if case[1] else 2)]
        ]
        print_row(name, len(stops), *(format_stop_cell(stops, t) for t in STOP_THRESHOLDS))


def format_stop_cell(stops, threshold):
    reached = np.array(
        [session_stops[threshold] for session_stops in stops if threshold in session_stops]
    ).reshape(-1, 2)
    share = f"{len(reached) / len(stops):.0%}"
    if len(reached) < 2:
        return share
    return f"{share}, {reached[:, 0].mean():.0f}, {format_mean_and_se(reached[:, 1])[0]}"


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
