"""Regret of a new listener with a prior from 12 others, whose optima depend on audiograms."""

import numpy as np

from benchmarks import tastes
from benchmarks.listening import format_mean_and_se, print_header, print_row, run_until_budgets
from earmark import Learner
from earmark.learning.box_panel import pool_settings

FIRST_SEED, PANEL_COUNT, PANEL_SIZE, NEW_SUBJECT_COUNT, BUDGETS = 80_000, 8, 12, 5, (5, 10, 20)


def sample_subject(rng, common):
    """Return an audiogram, and ideal gains that boost the bands with the greatest hearing loss."""
    loss = rng.normal(0, 8) + rng.normal(0, 18) * np.linspace(-1, 1, 6)
    audiogram = 45 + np.tile(loss, 2) + rng.normal(0, 4, 12)
    return audiogram, np.clip(common + (loss[1:] + loss[:-1]) / 8 + rng.normal(0, 1.5, 5), -12, 12)


def simulate_session(utility, seed, panel):
    learner = Learner(utility.make_box(bands=False), goal="best", seed=seed, panel=panel)
    first = utility.compute_regret(learner.best())
    checkpoints = run_until_budgets(learner, utility.make_listener(seed), BUDGETS)
    return [first, *(utility.compute_regret(learner.best()) for _ in checkpoints)], learner


def simulate_panel(seed, results):
    rng = np.random.default_rng(seed)
    make_utility = (tastes.make_bowl_at, tastes.make_bump_at)[seed % 2]
    common, seeds = rng.normal(0, 3.2, 5), iter(range(1000 * seed, 1000 * seed + 1000))
    audiograms, ideals = zip(*(sample_subject(rng, common) for _ in range(PANEL_SIZE)), strict=True)
    summaries = [
        simulate_session(make_utility(ideal), next(seeds), None)[1].summary() for ideal in ideals
    ]
    box = make_utility(common).make_box(bands=False)
    panel_prior = pool_settings(box, summaries)
    for _ in range(NEW_SUBJECT_COUNT):
        (audiogram, ideal), subject_seed = sample_subject(rng, common), next(seeds)
        audiogram_prior = pool_settings(box, summaries, audiograms=audiograms, audiogram=audiogram)
        unrelated = rng.uniform(-8, 8, 5)
        for name, (gains, panel) in {
            "typical, no panel": (ideal, None),
            "typical, panel": (ideal, panel_prior),
            "typical, panel and audiograms": (ideal, audiogram_prior),
            "opposed, no panel": (-ideal, None),
            "opposed, panel and audiograms": (-ideal, audiogram_prior),
            "unrelated, no panel": (unrelated, None),
            "unrelated, panel and audiograms": (unrelated, audiogram_prior),
        }.items():
            results.setdefault(name, []).append(
                simulate_session(make_utility(gains), subject_seed, panel)[0]
            )


def main():
    results = {}
    for index in range(PANEL_COUNT):
        simulate_panel(FIRST_SEED + index, results)
    print_header("listener", 0, *BUDGETS)
    for name, rows in results.items():
        print_row(name, *format_mean_and_se(rows, 2))


if __name__ == "__main__":
    main()
