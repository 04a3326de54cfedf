"""A pooled fit of a million answers on a thousand items, compared with choix."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import choix
import numpy as np

from benchmarks.listening import print_header, print_row
from earmark.analysis.data.answers import Pairs, Question
from earmark.analysis.statistics.scaling import fit_group_scores
from tests.analysis.simulated import sample_pairs, simulate_choices

ITEMS, ANSWERS = 1_000, 1_000_000


def measure_cpu_time(function, repeat_count):
    seconds = []
    for _ in range(repeat_count):
        start = time.process_time()
        result = function()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def measure_command(*arguments):
    """Return a command's wall-clock seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    argv = [sys.executable, "-c", "from earmark.cli import main; main()", *map(str, arguments)]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    cells = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return *(f"{cell:.2f}" for cell in cells), usage.ru_maxrss // 1024


def main():
    rng = np.random.default_rng(2718)
    truth = rng.normal(0, 1.5, ITEMS)
    first, second = sample_pairs(rng, ITEMS, ANSWERS)
    chosen = simulate_choices(rng, truth, first, second)
    winner, loser = np.where(chosen, second, first), np.where(chosen, first, second)

    # First, while this process is small: a child's peak memory starts from its parent's.
    print_header("command", "seconds", "CPU seconds", "peak MB")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "answers.csv"
        for subjects in (1, 500):
            rows = np.column_stack([np.arange(ANSWERS) % subjects, first, second, winner])
            np.savetxt(path, rows, "s%d,i%d,i%d,i%d", header="subject,a,b,winner", comments="")
            print_row(
                f"`earmark fit --json`, {subjects} subjects",
                *measure_command("fit", path, "--json"),
            )

    def fit_earmark():
        names = tuple(map(str, range(ITEMS)))
        return fit_group_scores(
            Question(name="", items=names, pairs=Pairs.from_choices(first, second, chosen))
        )

    def build_count_matrix():
        cells = np.bincount(winner * ITEMS + loser, minlength=ITEMS**2)
        return cells.reshape(ITEMS, ITEMS).astype(float)

    earmark_seconds, fit = measure_cpu_time(fit_earmark, 5)
    outcomes = list(zip(winner.tolist(), loser.tolist(), strict=True))
    print_header("fit, from arrays", "seconds", "times Earmark's", "error of scores")
    error = np.std(fit.estimate.mean - truth)
    print_row("Earmark, with intervals", f"{earmark_seconds:.2f}", "1.0", f"{error:.3f}")
    for name, repeat_count, function in (
        (
            "ilsr_pairwise_dense",
            3,
            lambda: choix.ilsr_pairwise_dense(build_count_matrix(), alpha=1e-4),
        ),
        ("ilsr_pairwise", 1, lambda: choix.ilsr_pairwise(ITEMS, outcomes, alpha=1e-4)),
        (
            "lsr_pairwise_dense (one step)",
            3,
            lambda: choix.lsr_pairwise_dense(build_count_matrix(), 1e-4),
        ),
    ):
        seconds, scores = measure_cpu_time(function, repeat_count)
        # choix returns logits, so regress them onto the true scale first.
        error = np.std(np.polyval(np.polyfit(scores, truth, 1), scores) - truth)
        print_row(
            f"choix {name}", f"{seconds:.2f}", f"{seconds / earmark_seconds:.1f}", f"{error:.3f}"
        )
    covered = np.abs(fit.estimate.mean - truth + truth.mean()) < fit.estimate.margin
    print(f"\nEarmark's 95% intervals cover {covered.mean():.1%} of the true scores.")


if __name__ == "__main__":
    main()
