"""Whole panels of simulated listeners as plain tables, for tests and the calibration benchmark.

The listeners are those of `SimulatedListener`, vectorised over subjects.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from earmark import Items, Learner
from earmark.model.likelihoods.discrete import Probit, compute_relative_information

SCALE_UNIT, LOG_SD, RATING_SD = 2.5, 0.4, 0.7
CATEGORY_COUNT = 7
TRIAL_SIZES = {"choice": 2, "degree": 2, "graded": 2, "ranking": 4, "best_worst": 4, "rating": 1}


@dataclass(frozen=True)
class Design:
    answer: str  # a key of TRIAL_SIZES
    selection: str = "fixed"  # a key of SELECTORS
    subject_count: int = 12
    programme_count: int = 1
    condition_count: int = 6
    trial_count: int = 60
    spread: float = 1.0  # SD of subject × condition
    programme_sd: float = 0.5  # SD of programme × condition, in a grid
    cell_sd: float = 0.0  # SD of subject × programme × condition
    median_gain: float = 1.0


@dataclass(frozen=True)
class Panel:
    design: Design
    stimuli: np.ndarray  # shape (subjects, trials, trial size)
    responses: np.ndarray  # shape (subjects, trials, ...), as `Learner.tell` takes them
    truth: dict  # each condition's score on these programmes, as `fit` defines it

    def shuffle_conditions(self, rng):
        """Permute each subject's conditions: another panel, if they do not differ on average."""
        count = self.design.condition_count
        permutations = rng.random((len(self.stimuli), count)).argsort()
        programmes, conditions = np.divmod(self.stimuli, count)
        subjects = np.indices(conditions.shape)[0]
        return replace(self, stimuli=programmes * count + permutations[subjects, conditions])

    def to_table(self):
        answer, responses = self.design.answer, self.responses
        programmes, conditions = np.divmod(self.stimuli, self.design.condition_count)
        items, (subjects, trials, _) = (
            np.array([*self.truth])[conditions],
            np.indices(conditions.shape),
        )
        if TRIAL_SIZES[answer] == 2:
            programmes, subjects = programmes[..., 0], subjects[..., 0]
            columns = {"a": items[..., 0], "b": items[..., 1]}
            if answer == "choice":
                columns["winner"] = np.where(responses, columns["b"], columns["a"])
            elif answer == "degree":
                columns["slider"] = responses
            else:
                columns["slider"] = (responses + 0.5) / CATEGORY_COUNT
        elif answer == "rating":
            columns = {"item": items, "rating": (100 * responses).round(1)}
        else:
            ranks, size = np.full(items.shape, np.nan), items.shape[2]
            given = np.arange(size) if answer == "ranking" else np.array([0, size - 1])
            np.put_along_axis(ranks, responses, given + 1, axis=2)
            columns = {"ranking": trials, "rank": ranks, "item": items}
        columns["subject"] = np.char.mod("s%02d", subjects)
        columns["programme"] = np.char.mod("p%d", programmes)
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def simulate_table(rng, design, score_sd=1.25):
    """Return the answers, and each condition's true score."""
    panel = simulate_answers(rng, design, score_sd)
    return panel.to_table(), panel.truth


def simulate_answers(rng, design, score_sd):
    shape = design.subject_count, design.programme_count, design.condition_count
    programme_sd = design.programme_sd * (design.programme_count > 1)
    group = rng.normal(0, score_sd, shape[2]) + rng.normal(0, programme_sd, shape[1:])
    scores = group + rng.normal(0, design.spread, (shape[0], 1, shape[2]))
    scores = (scores + rng.normal(0, design.cell_sd, shape)).reshape(shape[0], -1)
    gains = design.median_gain * rng.lognormal(0, LOG_SD, (shape[0], 1)) / SCALE_UNIT
    offsets = rng.normal(0, RATING_SD, (shape[0], 1))
    selector, trials = SELECTORS[design.selection](rng, design), []
    for trial in range(design.trial_count):
        stimuli = selector.select_stimuli(trial)
        percepts = rng.normal(np.take_along_axis(scores, stimuli, axis=1))
        responses = _simulate_responses(rng, design.answer, percepts, gains, offsets)
        selector.add_responses(stimuli, responses)
        trials.append((stimuli, responses))
    stimuli, responses = (np.stack(arrays, axis=1) for arrays in zip(*trials, strict=True))
    truth = {f"c{index}": score for index, score in enumerate(_compute_truth(design, group))}
    return Panel(design, stimuli, responses, truth)


def _simulate_responses(rng, answer, percepts, gains, offsets):
    if answer == "choice":
        return percepts.argmax(axis=1)
    if answer == "rating":
        return ndtr(gains * rng.normal(percepts + offsets, RATING_SD))
    if answer in ("ranking", "best_worst"):
        order = (-percepts).argsort()
        return order if answer == "ranking" else order[:, [0, -1]]
    positions = ndtr(gains * rng.lognormal(0, LOG_SD, gains.shape) * np.diff(percepts))[:, 0]
    if answer == "degree":
        return positions.round(4)
    return np.minimum(positions * CATEGORY_COUNT, CATEGORY_COUNT - 1).astype(int)


def _compute_truth(design, group):
    """`group` has the mean subject's scores, shape (programmes, conditions)."""
    variance = 1 + design.spread**2 + design.cell_sd**2
    if design.answer == "rating":
        nodes, weights = np.polynomial.hermite_e.hermegauss(20)
        gains = design.median_gain * np.exp(LOG_SD * nodes) / SCALE_UNIT
        slopes = gains / np.sqrt(1 + gains**2 * (variance + 2 * RATING_SD**2))
        return 100 * np.average(ndtr(group[..., None] * slopes), -1, weights).mean(axis=0)
    centred = group - group.mean(axis=1, keepdims=True)
    variance += centred.var(axis=0).sum() / (design.condition_count - 1)
    return centred.mean(axis=0) / np.sqrt(variance)


class FixedSelector:
    """Random sets on each programme in turn, or for ratings each stimulus in turn."""

    def __init__(self, rng, design):
        self.rng, self.design = rng, design

    def select_stimuli(self, trial):
        design, count = self.design, self.design.condition_count
        if design.answer == "rating":
            return np.full((design.subject_count, 1), trial % (count * design.programme_count))
        conditions = self.rng.random((design.subject_count, count)).argsort()
        return conditions[:, : TRIAL_SIZES[design.answer]] + count * (
            trial % design.programme_count
        )

    def add_responses(self, stimuli, responses):
        pass


class LearnerSelector:
    """A `Learner` with the default settings for each subject."""

    def __init__(self, rng, design):
        ids = range(design.programme_count * design.condition_count)
        programmes, conditions = np.divmod(ids, design.condition_count)
        space = Items(ids, conditions=conditions, programmes=programmes)
        categories = CATEGORY_COUNT if design.answer == "graded" else None
        self.learners = [
            Learner(space, answer=design.answer, seed=seed, categories=categories)
            for seed in rng.integers(2**31, size=design.subject_count).tolist()
        ]

    def select_stimuli(self, trial):
        return np.array([learner.ask() for learner in self.learners])

    def add_responses(self, stimuli, responses):
        for learner, *answer in zip(
            self.learners, stimuli.tolist(), responses.tolist(), strict=True
        ):
            learner.tell(*answer)


class FilterSelector:
    """The most informative pair or rating under a Gaussian filter: cheaper than `Learner`."""

    def __init__(self, rng, design):
        self.rng, self.design, count = rng, design, design.condition_count
        prior = np.kron(2.25 * (0.7 + 0.3 * np.eye(design.programme_count)), np.eye(count))
        self.covariance = np.tile(prior, (design.subject_count, 1, 1))
        self.mean = np.zeros(self.covariance.shape[:2])
        self.signs = np.array([1.0] if design.answer == "rating" else [-1.0, 1.0])

    def select_stimuli(self, trial):
        design, count = self.design, self.design.condition_count
        if design.answer == "rating":
            candidates = np.arange(self.mean.shape[1])[:, None]
        else:
            candidates = np.argwhere(1 - np.eye(count)) + count * (trial % design.programme_count)
        mean = self.mean[:, candidates] @ self.signs
        variance = self.covariance[:, candidates[..., None], candidates[:, None]]
        variance = variance @ self.signs @ self.signs
        value = variance * compute_relative_information(mean, 2 + variance)
        return candidates[(value * self.rng.uniform(1, 1.01, value.shape)).argmax(axis=1)]

    def add_responses(self, stimuli, responses):
        subjects = np.arange(len(stimuli))[:, None]
        direction = self.signs @ self.covariance[subjects, stimuli]
        mean, variance = (x[subjects, stimuli] @ self.signs for x in (self.mean, direction))
        if self.design.answer == "rating":
            curvature = 1 / (variance + 1.5)
            gradient = curvature * (8 * (responses[:, 0] - 0.5) - mean)
        else:
            middle = CATEGORY_COUNT // 2 if self.design.answer == "graded" else 0.5
            sides = np.where(responses > middle, 1.0, -1.0)
            _, gradient, curvature = Probit().compute_log_normalizer(sides, mean, variance)
        self.mean += gradient[:, None] * direction
        self.covariance -= curvature[:, None, None] * direction[:, :, None] * direction[:, None]


SELECTORS = {"fixed": FixedSelector, "learner": LearnerSelector, "filter": FilterSelector}
