"""Ranking accuracy on 100 items with 5 or 0 relevant features of 20. About four minutes."""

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

ITEM_COUNT, BUDGETS = 100, (50, 100, 250)


def sample_sines(x, rng):
    return np.sin(x * rng.uniform(0.7, 1.5, 5) + rng.uniform(0, 2 * np.pi, 5)).sum(axis=1)


def sample_quadratic(x, rng):
    return x @ rng.normal(0, 1, 5) + np.einsum("ni,ij,nj->n", x, rng.normal(0, 0.15, (5, 5)), x)


def sample_gaussian_process(x, rng):
    covariance = np.exp(-((x[:, None] - x) ** 2).sum(axis=2) / (2 * 2.0**2))
    return np.linalg.cholesky(covariance + 1e-8 * np.eye(len(x))) @ rng.normal(size=len(x))


def sample_noise(x, rng):
    return rng.normal(size=len(x))


def make_problem(sample_truth, seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(ITEM_COUNT, 20))
    truth = sample_truth(features[:, :5], rng)
    return features, 1.5 * truth / truth.std()


def compute_earmark_taus(features, truth, seed, budgets=BUDGETS):
    learner = Learner(Items(range(ITEM_COUNT), features), seed=seed)
    reached = run_until_budgets(learner, make_listener(truth, seed), budgets)
    return [compute_kendall_tau(learner.scores().mean, truth) for _ in reached]


def compute_choix_taus(truth, seed):
    """Fit Bradley-Terry to random pairs, with four times each budget."""
    rng, listener = np.random.default_rng([seed, 2]), make_listener(truth, seed)
    pairs = [rng.choice(ITEM_COUNT, 2, replace=False).tolist() for _ in range(4 * max(BUDGETS))]
    wins = [pair[::-1] if listener.answer(pair) else pair for pair in pairs]
    return [
        compute_kendall_tau(choix.ilsr_pairwise(ITEM_COUNT, wins[: 4 * n], 0.01, tol=1e-3), truth)
        for n in BUDGETS
    ]


def main(listener_count=100, first_seed=20_000):
    print_header("truth", "method", "listeners", *(f"{n} answers" for n in BUDGETS))
    seeds = range(first_seed, first_seed + listener_count)
    samplers = {
        "sines": sample_sines,
        "curved plane": sample_quadratic,
        "gaussian process": sample_gaussian_process,
    }
    all_runs = []
    for offset, (name, sample_truth) in enumerate(samplers.items()):
        runs = []
        for seed in seeds[offset :: len(samplers)]:
            features, truth = make_problem(sample_truth, seed)
            runs.append(
                (compute_earmark_taus(features, truth, seed), compute_choix_taus(truth, seed))
            )
        print_comparison(name, ("Earmark", "choix, 4 × the answers"), runs)
        all_runs += runs
    print_comparison("all three", ("Earmark", "choix, 4 × the answers"), all_runs)
    useless = {seed: make_problem(sample_noise, seed) for seed in seeds}
    early = BUDGETS[:2]  # useless features do their harm before the answers expose them
    runs = [
        (compute_earmark_taus(x, f, s, early), compute_earmark_taus(None, f, s, early))
        for s, (x, f) in useless.items()
    ]
    print_comparison("noise", ("with useless features", "without features"), runs)


def print_comparison(truth, methods, runs):
    for method, taus in zip(methods, zip(*runs, strict=True), strict=True):
        print_row(truth, method, len(runs), *format_mean_and_se(taus))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
