"""The wait after an answer, from 20 to 2,000 items, and the time to fit a table. In CPU time."""

import resource
import time

import numpy as np

from benchmarks.listening import make_listener, print_header, print_row
from earmark import Items, Learner

CASES = [  # items, features, answers so far, answer, turns timed
    (20, 0, 60, "choice", 80),
    (20, 0, 40, "degree", 80),
    (20, 78, 60, "choice", 80),
    (200, 0, 500, "choice", 120),
    (200, 20, 500, "choice", 120),
    (2000, 0, 5000, "choice", 120),
]
TABLES = [
    (20, 200, "choice"),
    (20, 30_000, "choice"),
    (20, 30_000, "degree"),
    (500, 30_000, "choice"),
]


def make_trained_learner(item_count, feature_count, answer_count, kind):
    rng = np.random.default_rng(item_count)
    space = Items(
        range(item_count), rng.normal(size=(item_count, feature_count)) if feature_count else None
    )
    learner = Learner(space, answer=kind)
    listener = make_listener(rng.normal(0, 1.5, item_count), 0)
    first = rng.integers(item_count, size=answer_count)
    for trial in np.column_stack(
        [first, (first + rng.integers(1, item_count, answer_count)) % item_count]
    ).tolist():
        learner.tell(trial, listener.answer(trial, kind))
    return learner, listener


def measure_seconds(function):
    start = time.thread_time()
    function()
    return time.thread_time() - start


def measure_latencies(item_count, feature_count, answer_count, kind, turn_count):
    learner, listener = make_trained_learner(item_count, feature_count, answer_count, kind)
    first, trial = measure_seconds(learner.ask), learner.ask()
    prepare_seconds, turn_seconds = [], []
    for _ in range(turn_count):
        prepare_seconds.append(measure_seconds(learner.prepare))
        response, start = listener.answer(trial, kind), time.thread_time()
        learner.tell(trial, response)
        trial = learner.ask()
        learner.scores()
        learner.settled()
        turn_seconds.append(time.thread_time() - start)
    milliseconds = [*np.percentile(turn_seconds, [50, 95]), np.mean(prepare_seconds)]
    return f"{first:.2f} s", *(f"{1000 * value:.1f} ms" for value in milliseconds)


def main():
    print_header(
        "items", "features", "answers", "answer", "first fit", "median wait", "95th", "prepare"
    )
    for case in CASES:
        print_row(*case[:4], *measure_latencies(*case))
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
    print_header("items", "answers", "answer", "full fit")
    for item_count, answer_count, kind in TABLES:
        learner, _ = make_trained_learner(item_count, 0, answer_count, kind)
        print_row(item_count, answer_count, kind, f"{measure_seconds(learner.scores):.2f} s")


if __name__ == "__main__":
    main()
