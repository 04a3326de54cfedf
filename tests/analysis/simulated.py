"""Simulated answers with known true scores, for the analysis's tests and benchmarks."""

from pathlib import Path

import numpy as np
from scipy.special import ndtr

from earmark import Items, Learner
from earmark.analysis.data.answers import Pairs, Question
from earmark.analysis.data.dataset import Dataset, Responses
from earmark.analysis.screening.flags import screen_subjects


def simulate_choices(rng, scores, first, second):
    """Return 1 where the second is chosen."""
    return (rng.random(np.shape(first)) < ndtr((scores[second] - scores[first]) / 2**0.5)) * 1


def sample_pairs(rng, items, trial_count):
    first = rng.integers(items, size=trial_count)
    return first, (first + rng.integers(1, items, size=trial_count)) % items


def simulate_session(rng, scores, trial_count, *, adaptive=False, repeats=0.0, responder=None):
    """Return rows of first, second and chosen. `responder(trial)` overrides the choice."""
    learner = Learner(Items(range(len(scores))), seed=int(rng.integers(2**31)))
    repeated = set(
        rng.choice(np.arange(2, trial_count), round(repeats * trial_count), replace=False)
    )
    rows = []
    for trial, pair in enumerate(zip(*sample_pairs(rng, len(scores), trial_count), strict=True)):
        if trial in repeated:
            pair = rows[rng.integers(trial - 1)][1::-1]
        elif adaptive:
            pair = learner.ask()
        rows.append(
            (
                *map(int, pair),
                int(responder(trial) if responder else simulate_choices(rng, scores, *pair)),
            )
        )
        if adaptive:
            learner.tell(rows[-1][:2], rows[-1][2])
    return rows


def make_question(sessions, items):
    rows = np.array(
        [(*row, subject) for subject, session in enumerate(sessions) for row in session]
    )
    return Question(
        name="preference",
        items=tuple(f"i{item}" for item in range(items)),
        subjects=tuple(f"S{subject}" for subject in range(len(sessions))),
        pairs=Pairs.from_choices(*rows.T),
    )


def make_dataset(question):
    pairs = question.pairs
    responses = Responses(
        subject=pairs.subject,
        programme=pairs.programme,
        side=pairs.second_preference,
        response_time=np.full(len(pairs), np.nan),
    )
    return Dataset(
        source=Path("simulated"),
        title="simulated",
        subjects=question.subjects,
        questions=[question],
        responses=responses,
    )


def find_flagged_subjects(sessions, items):
    names = screen_subjects(make_dataset(make_question(sessions, items))).flagged_subjects
    return [f"S{index}" in names for index in range(len(sessions))]


def simulate_panel(rng, subjects, items, individual_sd):
    """Return the group's scores as `fit` defines them, and each subject's scores."""
    group_scores = rng.normal(0, 1.25, items)
    subject_scores = group_scores + rng.normal(0, individual_sd, (subjects, items))
    return (group_scores - group_scores.mean()) / np.hypot(1, individual_sd), subject_scores


def make_careless_responder(rng, kind):
    """Return a responder that ignores the stimuli. Patterns have a lapse rate of 5%."""
    if kind == "random":
        return lambda trial: rng.integers(2)
    pattern = [[0], [1], [0, 1], [0, 0, 1, 1], [0, 1, 1], [0, 0, 0, 1, 1, 1]][rng.integers(6)]
    return lambda trial: pattern[trial % len(pattern)] ^ (rng.random() < 0.05)
