"""Precision and power of a threshold track."""

import math
from collections.abc import Sequence

import numpy as np

from earmark.analysis.planning.power import PowerCurve, compute_t_test_power
from earmark.session.simulation.subject import SHARED_VARIANCE_PROPORTION, SimulatedSubject
from earmark.session.steps.threshold import (
    SIMULATED_THRESHOLD_SD,
    compute_correct_probability,
    get_true_threshold,
)
from earmark.session.tuning.track import ThresholdTrack
from earmark.study.steps.threshold import Threshold

_TRACKS_PER_LISTENER = 4  # tracks are quick, and their errors have heavy tails


def simulate_track_errors(
    step: Threshold, subject: SimulatedSubject, trial_counts: Sequence[int]
) -> dict[int, list[float]]:
    """Return the errors of several tracks after each of `trial_counts`, in percent of the range."""
    method, threshold = ThresholdTrack(step, "high").procedure, get_true_threshold(step, subject)
    levels = np.linspace(0, 1, 201)
    probabilities = compute_correct_probability(step, levels, threshold)
    true_level = float(np.interp(method.target_proportion, probabilities, levels))
    errors: dict[int, list[float]] = {trial_count: [] for trial_count in trial_counts}
    for _ in range(_TRACKS_PER_LISTENER):
        answers: list[tuple[float, bool]] = []
        for trial_count in range(1, trial_counts[-1] + 1):
            if not method.is_finished(answers):
                level = method.select_level(answers)
                is_correct = subject.rng.random() < np.interp(level, levels, probabilities)
                answers.append((level, bool(is_correct)))
            if trial_count in errors:
                # With too few reversals for an estimate, use the staircase's current level.
                estimate = method.estimate_threshold(answers)
                errors[trial_count].append(
                    100 * ((estimate.level if estimate else level) - true_level)
                )
    return errors


def compute_threshold_power(rms_error: float, effect: float) -> PowerCurve:
    """`effect` is the distance of the tested value from the mean, in percent of the range."""
    threshold_sd = 100 * SIMULATED_THRESHOLD_SD * math.sqrt(1 - SHARED_VARIANCE_PROPORTION)
    subject_sd = math.hypot(threshold_sd, rms_error)
    return compute_t_test_power(subject_sd, effect / subject_sd)
