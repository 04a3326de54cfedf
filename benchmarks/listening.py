"""Shared benchmark helpers: simulated sessions, Kendall's tau, and printed tables."""

import numpy as np
from threadpoolctl import threadpool_limits

from earmark.learning.listeners import SimulatedListener

threadpool_limits(1)


def compute_kendall_tau(a, b):
    """Kendall's tau; a tie counts as neither concordant nor discordant."""
    a, b = np.asarray(a), np.asarray(b)
    return (np.sign(a[:, None] - a) * np.sign(b[:, None] - b)).sum() / (len(a) * (len(a) - 1))


def make_listener(truth, seed, **options):
    """Return a listener for ids 0, 1, 2..., with noise independent of the seed of `truth`."""
    return SimulatedListener(dict(enumerate(truth)), seed=[seed, 1], **options)


def run_until_budgets(learner, listener, budgets, kind="choice"):
    """Run ask/tell cycles, and yield the answer count whenever it is in `budgets`."""
    for answer_count in range(1, max(budgets) + 1):
        trial = learner.ask()
        learner.tell(trial, listener.answer(trial, kind))
        if answer_count in budgets:
            yield answer_count


def count_trials_to_target(curves, target):
    """Return the trial count at which the mean of `curves` reaches `target`, and its bootstrap SE.

    `curves` has a row for each listener and a column for each trial. A line is fitted to the mean
    against the log of the count, over the last 40% of the trials, which must be near `target`.
    """
    counts = np.arange(1, curves.shape[1] + 1)
    is_late = counts > 0.6 * counts[-1]
    slopes, intercepts = np.polyfit(np.log(counts[is_late]), curves[:, is_late].T, 1)
    samples = np.random.default_rng(0).integers(len(curves), size=(1000, len(curves)))
    resampled = np.exp((target - intercepts[samples].mean(axis=1)) / slopes[samples].mean(axis=1))
    return np.exp((target - intercepts.mean()) / slopes.mean()), resampled.std()


def format_mean_and_se(values, digits=3):
    """One cell for each column of `values`, which has a row for each listener."""
    values = np.asarray(values, dtype=float).reshape(len(values), -1)
    errors = values.std(axis=0, ddof=1) / np.sqrt(len(values))
    return [f"{m:.{digits}f} ± {e:.{digits}f}" for m, e in zip(values.mean(0), errors, strict=True)]


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
