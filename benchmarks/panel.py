"""Ranking accuracy of a new subject with a panel prior from eight others, in two groups."""

import sys
from collections import defaultdict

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
from earmark.learning.panel import pool

ITEM_COUNT, BUDGETS, NEW_SUBJECT_COUNT = 20, (10, 30, 60), 4
COVARIATES = {
    "covariates": [{"group": name} for name in "AAAABBBB"],
    "new_covariates": {"group": "A"},
}
CASES = {  # the weight of group A's scores in the new subject's, and the panel
    "typical": (0.7**0.5, "alike"),
    "typical, by group": (0.7**0.5, "alike, by group"),
    "groups differ": (0.7**0.5, "different"),
    "groups differ, by group": (0.7**0.5, "different, by group"),
    "opposed": (-(0.7**0.5), "alike"),
    "unrelated": (0.0, "alike"),
    "no panel": (0.0, None),
}


def simulate_session(truth, seed, panel=None):
    learner = Learner(Items(range(ITEM_COUNT)), seed=seed, panel=panel)
    budgets = run_until_budgets(learner, make_listener(truth, seed), BUDGETS)
    return learner, [compute_kendall_tau(learner.scores().mean, truth) for _ in budgets]


def simulate_panels(common, rng, seed):
    """Return the pooled priors by name. Group B has either A's `common` scores, or its own."""
    shared = np.array([common] * 8 + [rng.normal(0, 1.5, ITEM_COUNT)] * 4)
    scores = 0.7**0.5 * shared + 0.3**0.5 * rng.normal(0, 1.5, shared.shape)
    summaries = [simulate_session(f, seed + k)[0].summary() for k, f in enumerate(scores)]
    panels = {}
    for name, members in (("alike", summaries[:8]), ("different", summaries[:4] + summaries[8:])):
        panels |= {name: pool(members), f"{name}, by group": pool(members, **COVARIATES)}
    return panels


def main(panel_count=50, first_seed=700_000):
    taus = defaultdict(list)
    for seed in range(first_seed, first_seed + panel_count):
        rng = np.random.default_rng(seed)
        common = rng.normal(0, 1.5, ITEM_COUNT)
        panels = simulate_panels(common, rng, 100 * seed)
        residuals = rng.normal(0, 1.5, (NEW_SUBJECT_COUNT, ITEM_COUNT))
        for name, (weight, panel_name) in CASES.items():
            truths = weight * common + (1 - weight**2) ** 0.5 * residuals
            runs = [
                simulate_session(truth, 100 * seed + 20 + k, panels.get(panel_name))[1]
                for k, truth in enumerate(truths)
            ]
            # New subjects of one panel are not independent, so errors are over panels.
            taus[name].append(np.mean(runs, axis=0))
    print_header("subject", *(f"{budget} answers" for budget in BUDGETS))
    for name, values in taus.items():
        print_row(name, *format_mean_and_se(values))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
