"""Active against random odd-one-out triads on 16 items. An argument sets the listener count."""

import sys

import numpy as np
from scipy.spatial.distance import pdist

from benchmarks.listening import format_mean_and_se, print_header, print_row
from earmark import Items, Learner

ITEM_COUNT, SPREAD, BUDGETS, FIRST_SEED = 16, 2.5, (40, 80, 120), 500_000


def simulate_session(seed, selector):
    """Return the correlation of the map's distances with the true ones, at each budget.

    Each presentation gives a percept, the true position in a plane plus N(0, I). The odd stimulus
    is the one outside the closest pair of percepts.
    """
    rng = np.random.default_rng(seed)
    positions, correlations = rng.normal(0, SPREAD, (ITEM_COUNT, 2)), []
    learner = Learner(Items(range(ITEM_COUNT)), answer="odd", selector=selector, seed=seed)
    for count in range(1, max(BUDGETS) + 1):
        trial = learner.ask()
        percepts = rng.normal(positions[list(trial)])
        learner.tell(trial, 2 - int(pdist(percepts).argmin()))
        if count in BUDGETS:
            coordinates = learner.report()["map"]
            estimates = [coordinates.get(str(item), (0, 0)) for item in range(ITEM_COUNT)]
            correlations.append(np.corrcoef(pdist(estimates), pdist(positions))[0, 1])
    return correlations


def main(listener_count=100):
    seeds, results = range(FIRST_SEED, FIRST_SEED + listener_count), []
    print_header("selector", *(f"{budget} triads" for budget in BUDGETS))
    for selector in ("embedding", "random"):
        results.append([simulate_session(seed, selector) for seed in seeds])
        print_row(selector, *format_mean_and_se(results[-1]))
    print_row("difference", *format_mean_and_se(np.subtract(*results)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
