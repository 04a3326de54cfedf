"""Booth minutes until two questions' rankings of 20 items reach a mean Kendall's tau of 0.70.

Arguments: the listener count, then the names of the formats to run (all by default).
"""

import sys
import time
from typing import NamedTuple

import numpy as np

from benchmarks.listening import (
    compute_kendall_tau,
    count_trials_to_target,
    make_listener,
    print_header,
    print_row,
)
from earmark import Items, JointLearner, Learner

ITEM_COUNT, QUESTIONS, TARGET_TAU, FIRST_SEED = 20, ("arousal", "valence"), 0.70, 300_000
PRESENTATION_SECONDS = (10, 3, 30)


class Format(NamedTuple):
    answer: str
    size: int
    answer_seconds: float  # for one question
    max_trials: int

    def compute_minutes(self, trial_count, presentation_seconds):
        listening = self.size * presentation_seconds
        return trial_count * (listening + len(QUESTIONS) * self.answer_seconds) / 60


FORMATS = {
    "choice": Format("choice", 2, 2, 76),
    "slider": Format("degree", 2, 3, 52),
    "best-worst-4": Format("best_worst", 4, 4, 26),
    "ranking-4": Format("ranking", 4, 4 * 1.5, 21),
    "ranking-8": Format("ranking", 8, 8 * 1.5, 9),
    "rating": Format("rating", 1, 3, 66),
}


def simulate_session(seed, design):
    """Return, for each trial, the mean tau and the turn's CPU seconds."""
    truths = np.random.default_rng(seed).normal(0, 1.5, (len(QUESTIONS), ITEM_COUNT))
    learners = {
        question: Learner(Items(range(ITEM_COUNT)), answer=design.answer, seed=seed)
        for question in QUESTIONS
    }
    # One person answers both questions, so the use of the scale is the same.
    style = make_listener(truths[0], seed).style
    listeners = {
        question: make_listener(truths[index], 2 * seed + index, style=style)
        for index, question in enumerate(QUESTIONS)
    }
    joint = JointLearner(learners, seed=seed)
    trial, rows = joint.ask(design.size), []
    for _ in range(design.max_trials):
        responses = {q: listener.answer(trial, design.answer) for q, listener in listeners.items()}
        joint.prepare()
        start = time.process_time()
        joint.tell(trial, responses)
        trial = joint.ask(design.size)
        joint.settled(assume_difference=True)
        seconds = time.process_time() - start
        means = [learner.scores().mean for learner in learners.values()]
        rows.append((np.mean(list(map(compute_kendall_tau, means, truths, strict=True))), seconds))
    return rows


def main(listener_count=100, *names):
    columns = (f"minutes, {seconds} s" for seconds in PRESENTATION_SECONDS)
    print_header("format", "listeners", "trials", *columns, "turn, 95th percentile")
    for name in names or FORMATS:
        design, seeds = FORMATS[name], range(FIRST_SEED, FIRST_SEED + int(listener_count))
        taus, seconds = np.moveaxis([simulate_session(s, design) for s in seeds], 2, 0)
        count, error = count_trials_to_target(taus, TARGET_TAU)
        minutes = [
            "{:.1f} ± {:.1f}".format(*design.compute_minutes(np.array([count, error]), duration))
            for duration in PRESENTATION_SECONDS
        ]
        wait = f"{1000 * np.percentile(seconds, 95):.0f} ms"
        print_row(name, len(seeds), f"{count:.1f}", *minutes, wait)


if __name__ == "__main__":
    main(*sys.argv[1:])
