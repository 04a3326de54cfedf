"""Adaptive trials replayed on the recorded answers of the soundquality listeners.

Each listener judged all 112 pairs five times. Trials draw on the first three rounds, each recorded
answer at most once, and scores are judged by their agreement with the last two.
"""

from collections import defaultdict

import numpy as np

from benchmarks.analysis_listeners import (
    build_items,
    build_panels,
    fit_choix,
    load_listeners,
    train_learner,
)
from benchmarks.listening import format_mean_and_se, print_header, print_row
from earmark import Learner

PAIR_COUNT = 112
REPLAYS = 6  # per listener; the curves are so flat that one replay would be too noisy
REPORTED_COUNTS = (0, 14, 28, 42, 56, 84, 112)


def compute_agreement(scores, outcomes):
    difference = np.round(scores[outcomes[:, 0]] - scores[outcomes[:, 1]], 9)
    return np.mean((np.sign(difference) + 1) / 2)


def replay_answers(learner, recorded, test, rng):
    """Return the agreement after each number of answers, starting at 0."""
    remaining = defaultdict(list)
    for winner, loser in rng.permutation(recorded).tolist():
        remaining[frozenset((winner, loser))].append(winner)
    curve = [compute_agreement(learner.scores().mean, test)]
    for _ in range(PAIR_COUNT):
        trial = learner.ask()
        if not remaining[frozenset(trial)]:
            unused = [pair for pair, winners in remaining.items() if winners]
            trial = tuple(rng.permutation(sorted(unused[rng.integers(len(unused))])).tolist())
        learner.tell(trial, trial.index(remaining[frozenset(trial)].pop()))
        curve.append(compute_agreement(learner.scores().mean, test))
    return curve


def count_required_answers(curve, target):
    """Return the answer count from which `curve` stays at or above `target`."""
    below = np.flatnonzero(curve < target)
    return below[-1] + 1 if len(below) else 0


def main():
    rng, listeners = np.random.default_rng(1), load_listeners()
    baselines, curves = defaultdict(list), defaultdict(list)
    for seed, (answers, panel) in enumerate(
        zip(listeners, build_panels(listeners, rng), strict=True)
    ):
        recorded, test = answers[answers[:, 0] <= 3, 1:], answers[answers[:, 0] > 3, 1:]
        rounds = [answers[answers[:, 0] == number, 1:] for number in (1, 2, 3)]
        for name, fit in (
            ("choix", lambda outcomes: fit_choix(outcomes, "opt_pairwise", 0.3, False)),
            (
                "Earmark",
                lambda outcomes: train_learner(Learner(build_items()), outcomes, rng).scores().mean,
            ),
        ):
            baselines[name].append(np.mean([compute_agreement(fit(rows), test) for rows in rounds]))
        for name, prior_panel in (("adaptive", None), ("adaptive, with the panel", panel)):
            learners = (
                Learner(build_items(), seed=REPLAYS * seed + n, panel=prior_panel)
                for n in range(REPLAYS)
            )
            curves[name].append(
                np.mean([replay_answers(learner, recorded, test, rng) for learner in learners], 0)
            )

    print_header("all 112 pairs once, fitted by", "agreement")
    for name, values in baselines.items():
        print_row(name, *format_mean_and_se(values))
    matches = (f"answers to match {name} (80% interval)" for name in baselines)
    print_header("trials", *(f"after {count}" for count in REPORTED_COUNTS), *matches)
    samples = rng.integers(len(listeners), size=(1000, len(listeners)))
    for name, rows in curves.items():
        listener_curves, cells = np.array(rows), []
        for target in map(np.array, baselines.values()):
            bootstrap_counts = [
                count_required_answers(listener_curves[sample].mean(axis=0), target[sample].mean())
                for sample in samples
            ]
            counts = (
                count_required_answers(listener_curves.mean(axis=0), target.mean()),
                *np.percentile(bootstrap_counts, [10, 90]),
            )
            mid, low, high = (
                f"{n:.0f}" if n <= PAIR_COUNT else f"over {PAIR_COUNT}" for n in counts
            )
            cells.append(f"{mid} ({low} to {high})")
        print_row(
            name, *(f"{listener_curves[:, count].mean():.3f}" for count in REPORTED_COUNTS), *cells
        )


if __name__ == "__main__":
    main()
