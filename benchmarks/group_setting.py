"""Bias and coverage of a group's ideal setting, from adaptive searches by simulated listeners."""

import sys

import numpy as np

from benchmarks import tastes
from benchmarks.listening import format_mean_and_se, print_header, print_row
from earmark import Learner
from earmark.analysis.statistics.ideal_point import SettingTrials, estimate_ideal_point

FIRST_SEED, SUBJECTS, TRIALS = 9300, 10, 20
IDEAL, IDEAL_SD = np.array([7.7, 0, -3]), 2.0
CASES = {
    "shallow bowl, choice": (lambda ideal: tastes.make_bowl_at(ideal, 0.5), "choice"),
    "shallow bowl, slider": (lambda ideal: tastes.make_bowl_at(ideal, 0.5), "degree"),
    "bump, rating": (tastes.make_bump_at, "rating"),
}


def simulate_search(rng, make_utility, answer):
    """Return one listener's trials, and their own estimate of the ideal in dB."""
    utility, seed = make_utility(rng.normal(IDEAL, IDEAL_SD)), int(rng.integers(2**31))
    box, listener = utility.make_box(), utility.make_listener(seed)
    learner, points, responses = Learner(box, answer=answer, goal="best", seed=seed), [], []
    for _ in range(TRIALS):
        trial = learner.ask()
        learner.tell(trial, response := listener.answer(trial, answer))
        points.append(box.encode_stimuli(trial))
        responses.append(response if answer == "rating" else [1 - response, response])
    return SettingTrials(np.array(points), np.array(responses, float)), [*learner.best().values()]


def summarize_panels(panels):
    """Return the cells for the first band's mean of optima and estimate, and for coverage."""
    estimates = 12 * np.array([estimate_ideal_point([t for t, _ in panel]) for panel in panels])
    optima = [np.mean([best[0] for _, best in panel]) for panel in panels]
    is_covered = (estimates[:, 1] <= IDEAL) & (estimates[:, 2] >= IDEAL)
    means = format_mean_and_se(np.column_stack([optima, estimates[:, 0, 0]]), 1)
    return *means, f"{is_covered.sum()} of {is_covered.size}"


def main(panel_count=20):
    print_header("case", "mean of optima", "estimate", "95% CIs that cover")
    for index, (name, case) in enumerate(CASES.items()):
        rng = np.random.default_rng([FIRST_SEED, index])
        panels = [
            [simulate_search(rng, *case) for _ in range(SUBJECTS)] for _ in range(panel_count)
        ]
        print_row(name, *summarize_panels(panels))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
