"""Bias, coverage and false positives of `earmark fit`, on simulated panels.

Usage: python -m benchmarks.group_calibration [PANELS [ROW ...]]. Each panel is written as a plain
table. The first of each row goes through the command; the rest go through its reader and its group
model alone, which is checked to give the same scores.
"""

import contextlib
import io
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.listening import format_mean_and_se, print_header, print_row
from earmark.analysis.reading.source import read_source
from earmark.analysis.settings import FitSettings
from earmark.analysis.statistics.group import fit_group
from earmark.cli import main as run_cli
from tests.analysis.panels import Design, simulate_answers

SEED = 90_417
SLOW_ROW_DIVISOR = 4  # of the panel count, in rows that run the `Learner` or have 60 conditions
SHUFFLE_COUNT = 40
DESIGNS = [
    Design("choice", subject_count=8, spread=0),
    Design("choice", subject_count=30, spread=3),
    Design("choice", programme_count=8, programme_sd=0),
    Design("choice", subject_count=16, condition_count=60, trial_count=40, spread=0.8),
    Design("choice", "learner", subject_count=8, trial_count=30),
    Design("choice", "learner", programme_count=8, programme_sd=0, trial_count=48),
    Design("choice", "filter", spread=3),
    Design("choice", "filter", subject_count=16, condition_count=20, trial_count=40),
    Design("choice", "filter", programme_count=4, cell_sd=0.7, spread=0.5),
    Design("degree", subject_count=8, spread=0, trial_count=30),
    Design("degree", "learner", subject_count=8, trial_count=20),
    Design("graded", subject_count=8, spread=0, trial_count=30),
    Design("graded", "filter", trial_count=30),
    Design("ranking", trial_count=15),
    Design("ranking", subject_count=8, spread=3, programme_count=4, trial_count=16),
    Design("best_worst", subject_count=20, spread=0, trial_count=10),
    Design("rating", subject_count=8, spread=0, trial_count=6),
    Design("rating", subject_count=20, programme_count=8, trial_count=48),
    Design("rating", subject_count=30, spread=3, programme_count=4, trial_count=24),
    Design("rating", "learner", trial_count=18),
    Design("rating", "filter", programme_count=4, trial_count=36),
]


def check_command_matches(path, estimate):
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.suppress(SystemExit):
        run_cli(["fit", str(path), "--json"])
    (question,) = json.loads(output.getvalue())["questions"].values()
    for item, row in estimate.tabulate_scores().items():
        np.testing.assert_allclose(list(question["scores"][item].values())[:4], row)


def fit_panel(panel, path):
    """Return the group fit, and the true score of each of its items."""
    panel.to_table().to_csv(path, index=False)
    (question,) = read_source(path).questions
    truth = np.array([panel.truth[item] for item in question.items])
    return fit_group(question, FitSettings()), truth


def measure_recovery(rng, design, panel_count, path):
    rows, score_sd = [], 1.25 * np.hypot(1, design.spread / 2)
    for index in range(panel_count):
        fit, truth = fit_panel(simulate_answers(rng, design, score_sd), path)
        if index == 0:
            check_command_matches(path, fit.estimate)
        (low, high), centred = fit.estimate.interval, truth - truth.mean()
        coverage = np.mean((low <= truth) & (truth <= high))
        rows.append((fit.estimate.mean @ centred, centred @ centred, 100 * coverage))
    products, squares, coverages = np.transpose(rows)
    slope = products.sum() / squares.sum()
    slope_error = np.linalg.norm(products - slope * squares) / squares.sum()
    return f"{slope:.2f} ± {slope_error:.2f}", *format_mean_and_se(coverages, 1)


def iter_null_panels(rng, design, panel_count):
    """Yield panels whose conditions are equal over all material."""
    for index in range(panel_count):
        if design.selection != "learner" or index % SHUFFLE_COUNT == 0:
            panel = simulate_answers(rng, design, 0)
            yield panel
        else:
            yield panel.shuffle_conditions(rng)


def measure_false_positives(rng, design, panel_count, path):
    rows = []
    for panel in iter_null_panels(rng, design, panel_count):
        fit, scores = fit_panel(panel, path)[0], panel.truth
        # On the tested programmes the conditions may differ, so count the intervals that miss.
        misses = [
            not d.low <= scores[d.better] - scores[d.worse] <= d.high for d in fit.differences
        ]
        across = [(d.across_programmes or d).p_holm < 0.05 for d in fit.differences]
        rows.append((any(misses), any(across), fit.anova[0].p < 0.05))
    within, across, anova = (f"{rate:.1f}" for rate in 100 * np.mean(rows, axis=0))
    return within, across if design.programme_count > 1 else "", anova


def main(panel_count=100, *row_indices):
    print_header(
        *("answer", "trials", "subjects", "conditions × programmes", "spread", "panels", "slope"),
        *("coverage", "null panels", "false pairs", "across programmes", "false ANOVA"),
    )
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "answers.csv"
        for index in row_indices or range(len(DESIGNS)):
            design, rng = DESIGNS[index], np.random.default_rng([SEED, index])
            is_large = design.condition_count > 20
            count = panel_count // (
                SLOW_ROW_DIVISOR if design.selection == "learner" or is_large else 1
            )
            null_count = 2 * (count if is_large else panel_count)
            print_row(
                design.answer,
                f"{design.trial_count} {design.selection}",
                design.subject_count,
                f"{design.condition_count} × {design.programme_count}",
                design.spread,
                count,
                *measure_recovery(rng, design, count, path),
                null_count,
                *measure_false_positives(rng, design, null_count, path),
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
