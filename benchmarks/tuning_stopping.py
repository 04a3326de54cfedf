"""Calibration of the stopping rule: `settled()` against the observed rate of correct stops."""

import numpy as np

from benchmarks import tastes
from benchmarks.listening import make_listener, print_header, print_row, run_until_budgets
from earmark import Items, Learner
from earmark.learning.goals import REGRET_TOLERANCE

FIRST_SEED, LISTENERS, LEVELS, CHECKS = 60_000, 50, (0.8, 0.9), range(4, 61, 4)
REGULAR = (tastes.make_bowl, tastes.make_bump, tastes.make_edge)
IRREGULAR = (tastes.make_cone, tastes.make_two_peaks)


def make_box_scenario(shapes, bands, answer):
    def create_run(seed):
        utility = shapes[seed % len(shapes)](np.random.default_rng(seed), bands)
        learner = Learner(utility.make_box(), answer=answer, goal="best", seed=seed)
        return learner, utility.make_listener(seed), answer, utility.compute_regret

    return create_run


def create_items_run(seed):
    truth = np.random.default_rng(seed).normal(0, 1.5, 20)
    learner = Learner(Items(range(20)), goal="best", seed=seed)
    return learner, make_listener(truth, seed), "choice", lambda best: truth.max() - truth[best]


def find_stopping_points(learner, listener, answer, regret):
    """Return, per level, (answer count, stated probability, is correct), or NaN if unreached."""
    stops = []
    for answers in run_until_budgets(learner, listener, CHECKS, answer):
        settled = learner.settled()
        while settled >= LEVELS[len(stops)]:
            stops.append((answers, settled, regret(learner.best()) < REGRET_TOLERANCE))
            if len(stops) == len(LEVELS):
                return stops
    return stops + [(np.nan,) * 3] * (len(LEVELS) - len(stops))


def main():
    print_header("case", "stop at", "stopped", "median answers", "mean stated", "right")
    for name, create_run in {
        "bowl, bump or edge; 2 gains, choice": make_box_scenario(REGULAR, 2, "choice"),
        "cone or two peaks; 2 gains, choice": make_box_scenario(IRREGULAR, 2, "choice"),
        "20 items, choice": create_items_run,
    }.items():
        results = np.array(
            [find_stopping_points(*create_run(FIRST_SEED + index)) for index in range(LISTENERS)]
        )
        for level, rows in zip(LEVELS, results.swapaxes(0, 1), strict=True):
            answers, probabilities, is_correct = rows[np.isfinite(rows[:, 0])].T
            cells = (
                f"{np.median(answers):.0f}",
                f"{probabilities.mean():.2f}",
                f"{is_correct.mean():.2f}",
            )
            print_row(name, level, f"{len(is_correct)} of {LISTENERS}", *cells)


if __name__ == "__main__":
    main()
