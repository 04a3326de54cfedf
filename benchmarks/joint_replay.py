"""Joint selection against blocks, replayed on the eight attributes of the soundquality data.

Each listener judged all 112 pairs once on each attribute. A trial reads the recorded answers, and
the scores are compared with the fit to all of them. An argument limits the listener count.
"""

import sys
from itertools import combinations

import numpy as np
import pandas as pd

from benchmarks.analysis_listeners import MODES, SOUNDQUALITY, build_items, train_learner
from benchmarks.listening import (
    compute_kendall_tau,
    count_trials_to_target,
    format_mean_and_se,
    print_header,
    print_row,
)
from earmark import JointLearner, Learner

BLOCK_TRIALS, MAX_JOINT_TRIALS = 28, 44
PAIRS = [pair for pair in combinations(range(32), 2) if pair[0] // MODES == pair[1] // MODES]


def load_listeners():
    """Return, for each listener, each attribute's rows of winner and loser."""
    table = pd.read_csv(SOUNDQUALITY / "attributes.csv")
    mode = {name: code for code, name in enumerate(sorted({*table.a, *table.b}))}
    offset = MODES * pd.factorize(table.programme, sort=True)[0]
    table["won"] = offset + table.winner.map(mode)
    table["lost"] = offset + table.a.where(table.winner == table.b, table.b).map(mode)
    return [
        {
            question: rows[["won", "lost"]].to_numpy()
            for question, rows in answers.groupby("question")
        }
        for _, answers in table.groupby("subject")
    ]


def replay_answers(outcomes, references, trial_count, rng):
    """Return the mean tau after each trial, on which every question of `outcomes` is asked."""
    learners = {question: Learner(build_items()) for question in outcomes}
    joint = JointLearner(learners, seed=int(rng.integers(2**32)))
    wins = {question: set(map(tuple, rows.tolist())) for question, rows in outcomes.items()}
    unused, curve = list(PAIRS), []
    for _ in range(trial_count):
        trial = joint.ask()
        if tuple(sorted(trial)) not in unused:
            trial = tuple(rng.permutation(unused[rng.integers(len(unused))]).tolist())
        unused.remove(tuple(sorted(trial)))
        joint.tell(trial, {question: int(trial not in wins[question]) for question in wins})
        taus = [
            compute_kendall_tau(estimates, expected)
            for question, learner in learners.items()
            for estimates, expected in zip(
                learner.scores().mean.reshape(-1, MODES), references[question], strict=True
            )
        ]
        curve.append(np.mean(taus))
    return curve


def main(listener_count=None):
    rng, block_taus, joint_curves = np.random.default_rng(2), [], []
    for outcomes in load_listeners()[:listener_count]:
        references = {
            question: train_learner(Learner(build_items()), rows, rng)
            .scores()
            .mean.reshape(-1, MODES)
            for question, rows in outcomes.items()
        }
        block_curves = [
            replay_answers({question: rows}, references, BLOCK_TRIALS, rng)
            for question, rows in outcomes.items()
        ]
        block_taus.append(np.mean(block_curves, axis=0)[-1])
        joint_curves.append(replay_answers(outcomes, references, MAX_JOINT_TRIALS, rng))
    # Each listener is compared with their own blocks, so the error is that of a paired design.
    count, error = count_trials_to_target(np.array(joint_curves) - np.c_[block_taus], 0)
    print_header("design", "listeners", "tau", "pairs", "presentations")
    tau, pair_count = *format_mean_and_se(block_taus), BLOCK_TRIALS * len(outcomes)
    print_row("blocks", len(block_taus), tau, pair_count, 2 * pair_count)
    cells = (f"{factor * count:.1f} ± {factor * error:.1f}" for factor in (1, 2))
    print_row("together", len(block_taus), "the same", *cells)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
