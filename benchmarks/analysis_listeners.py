"""Held-out log loss for each real listener of the soundquality data, compared with choix."""

from collections import defaultdict
from pathlib import Path

import choix
import numpy as np
import pandas as pd
from scipy.special import log_expit

from benchmarks.listening import format_mean_and_se, print_header, print_row
from earmark import Items, Learner
from earmark.learning.panel import pool

SOUNDQUALITY = Path(__file__).resolve().parents[2] / "shared" / "data" / "soundquality"
MODES, PROGRAMMES = 8, 4
PEERS = {"ilsr_pairwise": (0.03, 0.1, 0.3, 1), "opt_pairwise": (0.1, 0.3, 1)}


def load_listeners():
    """Return, for each listener with all five rounds, rows of round, winner and loser.

    Stimulus 8 p + m is mode m of programme p.
    """
    table = pd.read_csv(SOUNDQUALITY / "preference.csv")
    mode = {name: code for code, name in enumerate(sorted({*table.a, *table.b}))}
    offset = MODES * pd.factorize(table.programme, sort=True)[0]
    table["won"] = offset + table.winner.map(mode)
    table["lost"] = offset + table.a.where(table.winner == table.b, table.b).map(mode)
    rows = [
        answers[["repetition", "won", "lost"]].to_numpy() for _, answers in table.groupby("subject")
    ]
    return [answers for answers in rows if len(set(answers[:, 0])) == 5]


def build_items():
    ids = np.arange(MODES * PROGRAMMES)
    return Items(
        ids.tolist(), conditions=(ids % MODES).tolist(), programmes=(ids // MODES).tolist()
    )


def train_learner(learner, outcomes, rng):
    """Tell `learner` each (winner, loser) row, on random sides because the data omit them."""
    for pair in outcomes.tolist():
        is_swapped = int(rng.integers(2))
        learner.tell(pair[::-1] if is_swapped else pair, is_swapped)
    return learner


def build_panels(listeners, rng):
    """Return for each listener the panel of all the others, from their first round."""
    summaries = [
        train_learner(Learner(build_items()), answers[answers[:, 0] == 1, 1:], rng).summary()
        for answers in listeners
    ]
    return [pool(summaries[:n] + summaries[n + 1 :]) for n in range(len(listeners))]


def fit_choix(outcomes, method, alpha, pooled):
    fit = getattr(choix, method)
    if pooled:
        return np.tile(fit(MODES, (outcomes % MODES).tolist(), alpha=alpha), PROGRAMMES)
    parts = (outcomes[outcomes[:, 0] // MODES == p] % MODES for p in range(PROGRAMMES))
    return np.concatenate([fit(MODES, part.tolist(), alpha=alpha) for part in parts])


def compute_log_loss(learner, outcomes):
    pairs, counts = np.unique(outcomes, axis=0, return_counts=True)
    probabilities = [learner.probability(*pair) for pair in pairs.tolist()]
    return -np.average(np.log(probabilities), weights=counts)


def compute_per_programme_loss(train, test, rng):
    """Return the log loss of a fit to each programme separately."""
    losses = []
    for programme in range(PROGRAMMES):
        answers, programme_test = (
            rows[rows[:, 0] // MODES == programme] % MODES for rows in (train, test)
        )
        losses.append(
            compute_log_loss(
                train_learner(Learner(Items(range(MODES))), answers, rng), programme_test
            )
        )
    return np.mean(losses)


def main():
    rng, listeners = np.random.default_rng(0), load_listeners()
    panels = build_panels(listeners, rng)
    print_header("trained on", "model", "log loss", "minus choix's", "listeners with a lower loss")
    for rounds in (1, 4):
        reported_losses, choix_losses = defaultdict(list), defaultdict(list)
        for answers, panel in zip(listeners, panels, strict=True):
            training = np.isin(answers[:, 0], rng.permutation(5)[:rounds] + 1)
            train, test = answers[training, 1:], answers[~training, 1:]
            pooled_learner = train_learner(Learner(Items(range(MODES))), train % MODES, rng)
            reported_losses["Earmark, programmes pooled"].append(
                compute_log_loss(pooled_learner, test % MODES)
            )
            reported_losses["Earmark, programmes separate"].append(
                compute_per_programme_loss(train, test, rng)
            )
            reported_losses["Earmark"].append(
                compute_log_loss(train_learner(Learner(build_items()), train, rng), test)
            )
            panel_learner = train_learner(Learner(build_items(), panel=panel), train, rng)
            reported_losses["Earmark, with the panel"].append(compute_log_loss(panel_learner, test))
            for method, alphas in PEERS.items():
                for alpha, pooled in ((a, p) for a in alphas for p in (False, True)):
                    scores = fit_choix(train, method, alpha, pooled)
                    name = f"choix {method}, alpha {alpha}{', programmes pooled' * pooled}"
                    choix_losses[name].append(
                        -log_expit(scores[test[:, 0]] - scores[test[:, 1]]).mean()
                    )
        best = min(choix_losses, key=lambda name: np.mean(choix_losses[name]))
        for pooled in (True, False):
            candidates = [name for name in choix_losses if ("pooled" in name) == pooled]
            name = min(candidates, key=lambda name: np.mean(choix_losses[name]))
            reported_losses[name] = choix_losses[name]
        for name, losses in reported_losses.items():
            differences = np.subtract(losses, choix_losses[best])
            cells = *format_mean_and_se(losses), *format_mean_and_se(differences)
            print_row(len(train), name, *cells, f"{np.sum(differences < 0)} of {len(differences)}")


if __name__ == "__main__":
    main()
