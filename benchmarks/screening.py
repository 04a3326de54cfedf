"""Screening verdicts on simulated panels: honest listeners flagged, and guessers caught.

Usage: python -m benchmarks.screening [designs | console | templates [NAME ...]].
"""

import sys
from collections import defaultdict
from itertools import batched, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.listening import print_header, print_row
from earmark.analysis.planning.step_simulation import StepSimulator, build_trial_tables
from earmark.analysis.reading.source import build_dataset_from_export_rows
from earmark.analysis.screening.flags import screen_subjects
from earmark.analysis.screening.live import compute_norms
from earmark.session.simulation.subject import SimulatedSubject
from earmark.study.templates.studies import create_study
from earmark.study.validation.validator import validate_study
from tests.analysis.simulated import make_dataset, make_question, simulate_session

SEED, TRIAL_COUNT, REPEAT_PROPORTION = 61_000, 60, 0.1
# By kind of listener: the count in a panel, and the common and the individual share of variance.
LISTENERS = {"typical": (7, 0.7, 0.3), "independent": (7, 0, 1), "guesser": (2, 0, 0)}
DESIGN_SEEDS = {"random": 62_000, "adaptive": SEED}
PANEL_COUNTS = {"random": 20, "adaptive": 2}
TEMPLATE_PANEL_COUNTS = {"emotion": 4, "preference": 5, "mushra": 30, "bs1116": 30}
HONEST_COUNT, GUESSER_COUNT = 6, 12  # in each population of a template


class Guesser(SimulatedSubject):
    def create_listener(self, true_scores, *trial_key):
        return super().create_listener(lambda stimulus: 0.0, *trial_key)


def simulate_panel(rng, sd, item_count, design):
    """Return (kind of listener, session) pairs. Sensitivities are log-normal, with an SD of 0.2."""
    common = rng.normal(size=item_count)
    options = {"adaptive": design == "adaptive", "repeats": REPEAT_PROPORTION}
    return [
        (kind, simulate_session(rng, sd * rng.lognormal(0, 0.2) * scores, TRIAL_COUNT, **options))
        for kind, (count, *shares) in LISTENERS.items()
        for individual in rng.normal(size=(count, item_count))
        for scores in [np.sqrt(shares) @ [common, individual]]
    ]


def screen_sessions(sessions, item_count, **options):
    result = screen_subjects(make_dataset(make_question(sessions, item_count)), **options)
    return [result.verdicts.get(f"S{index}") for index in range(len(sessions))]


def format_count(verdicts, verdict="flagged"):
    return f"{verdicts.count(verdict)} of {len(verdicts)}"


def print_design_table():
    headers = (f"{kind} flagged" for kind in LISTENERS)
    print_header("trials", "SD", "items", *headers, "typical pass", "guessers pass")
    for index, (design, sd, size) in enumerate(product(PANEL_COUNTS, (1.5, 0.75, 0.38), (8, 20))):
        rng, verdicts = np.random.default_rng([DESIGN_SEEDS[design], index]), defaultdict(list)
        for _ in range(PANEL_COUNTS[design]):
            kinds, sessions = zip(*simulate_panel(rng, sd, size, design), strict=True)
            for kind, verdict in zip(kinds, screen_sessions(sessions, size), strict=True):
                verdicts[kind].append(verdict)
        passed = (format_count(verdicts[kind], "pass") for kind in ("typical", "guesser"))
        print_row(design, sd, size, *map(format_count, verdicts.values()), *passed)


def print_console_table(item_count=20, panel_count=10):
    """Count the listeners who are flagged at any time, against six earlier typical listeners."""
    print_header("SD", "honest flagged", "guessers flagged")
    for sd in (1.5, 0.75):
        rng, verdicts = np.random.default_rng([SEED, 100, int(4 * sd)]), defaultdict(list)
        for _ in range(panel_count):
            kinds, sessions = zip(*simulate_panel(rng, sd, item_count, "random"), strict=True)
            norms = compute_norms(make_dataset(make_question(sessions[:6], item_count)))
            for kind, session in zip(kinds[6:], sessions[6:], strict=True):
                is_flagged = any(
                    screen_sessions([session[:count]], item_count, norms=norms, is_interim=True)
                    == ["flagged"]
                    for count in range(10, TRIAL_COUNT + 1, 5)
                )
                verdicts[kind == "guesser"].append("flagged" if is_flagged else "")
        print_row(sd, *map(format_count, verdicts.values()))


def screen_template_population(study, seed):
    """Return the honest listeners' verdicts, and those of guessers who join them two at a time."""

    def simulate_answers(subject):
        simulator = StepSimulator(study, index, subject)
        return list(simulator.iter_answers(simulator.create_logic(study.study.steps[index])))

    def screen_panel(panel):
        tables = build_trial_tables(study, index, panel)
        verdicts = screen_subjects(build_dataset_from_export_rows(study.path, tables)).verdicts
        return [verdicts[str(number)] for number in range(len(panel))]

    index = len(study.study.steps) - 1
    honest = [simulate_answers(SimulatedSubject(seed, n + 1)) for n in range(HONEST_COUNT)]
    guessers = [simulate_answers(Guesser(seed, 100 + n)) for n in range(GUESSER_COUNT)]
    panels = [screen_panel([*honest, *pair]) for pair in batched(guessers, 2, strict=True)]
    return panels[0][:HONEST_COUNT], [v for panel in panels for v in panel[HONEST_COUNT:]]


def print_template_table(*names):
    print_header("template", "honest flagged", "honest pass", "guessers flagged")
    for name in names or TEMPLATE_PANEL_COUNTS:
        with TemporaryDirectory() as directory:
            study = validate_study(create_study(name, Path(directory)))
            seeds = range(SEED, SEED + TEMPLATE_PANEL_COUNTS[name])
            results = [screen_template_population(study, seed) for seed in seeds]
        honest, guessers = ([*part for part in parts] for parts in zip(*results, strict=True))
        print_row(name, format_count(honest), format_count(honest, "pass"), format_count(guessers))


TABLES = {
    "designs": print_design_table,
    "console": print_console_table,
    "templates": print_template_table,
}

if __name__ == "__main__":
    for table in sys.argv[1:2] or TABLES:
        TABLES[table](*sys.argv[2:])
