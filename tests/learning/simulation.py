"""Simulated sessions for the learner's tests."""

import numpy as np

from earmark.learning.listeners import SimulatedListener


def make_ids(count):
    return [f"item {number}" for number in range(count)]


def make_listener(truth, **listener_options):
    return SimulatedListener(
        dict(zip(make_ids(len(truth)), truth, strict=True)), **listener_options
    )


def run_trials(learner, listener, trial_count, kind="choice", size=None, **response_options):
    """Run `trial_count` ask/tell cycles and return the trials."""
    trials = []
    for _ in range(trial_count):
        trials.append(learner.ask(size))
        learner.tell(trials[-1], listener.answer(trials[-1], kind, **response_options))
    return trials


def tell_random_trials(learner, listener, trial_count, kind="choice", size=2, **response_options):
    rng, ids = np.random.default_rng(0), learner.space.ids
    for _ in range(trial_count):
        trial = [ids[index] for index in rng.choice(len(ids), size, replace=False)]
        learner.tell(trial, listener.answer(trial, kind, **response_options))


def compute_correlation(a, b):
    return np.corrcoef(a, b)[0, 1]
