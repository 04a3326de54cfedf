"""Threshold estimation error of each adaptive procedure, on simulated listeners in 3AFC.

Usage: python -m benchmarks.personal_threshold [LISTENERS]. Psychometric functions are logistic,
unlike the model's, with random slopes and lapse rates. Each procedure is scored at its own target
proportion correct.
"""

import sys

import numpy as np
from scipy.special import expit, logit

from benchmarks.listening import print_header, print_row
from earmark.learning.threshold import PsiMarginalProcedure, Staircase

LEVELS = np.linspace(0, 1, 81).tolist()
GUESS_RATE, TRIAL_COUNTS = 1 / 3, (15, 20, 30, 40, 60)


def simulate_track(procedure, rng):
    """Yield (error, whether the interval covers the true threshold) at each trial count."""
    midpoint = rng.uniform(0.2, 0.8)
    width = rng.uniform(0.02, 0.08)
    lapse_rate = rng.uniform(0, 0.05)
    amplitude = (1 - GUESS_RATE) * (1 - lapse_rate)
    threshold = midpoint + width * logit((procedure.target_proportion - GUESS_RATE) / amplitude)
    answers = []
    for trial in range(1, TRIAL_COUNTS[-1] + 1):
        level = procedure.select_level(answers)
        answers.append(
            (level, rng.random() < GUESS_RATE + amplitude * expit((level - midpoint) / width))
        )
        if trial in TRIAL_COUNTS:
            estimate = procedure.estimate_threshold(answers)
            low, high = (estimate and estimate.interval) or (0, 0)
            # Without enough reversals, a lab would take the level that the staircase has reached.
            yield (estimate.level if estimate else level) - threshold, low < threshold < high


def main(listener_count=200):
    print_header(
        "RMS error in % of the range, after", *(f"{count} trials" for count in TRIAL_COUNTS)
    )
    procedures = {
        "bayesian": PsiMarginalProcedure(LEVELS, GUESS_RATE),
        "staircase": Staircase(LEVELS, 2, 0.05, 100),
    }
    for name, procedure in procedures.items():
        runs = [
            list(simulate_track(procedure, np.random.default_rng(seed)))
            for seed in range(listener_count)
        ]
        errors, covered = np.transpose(runs, (2, 0, 1))
        print_row(name, *(f"{100 * value:.1f}" for value in np.sqrt(np.mean(errors**2, axis=0))))
        if covered.any():
            print_row("90% interval coverage", *(f"{value:.0%}" for value in covered.mean(0)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
