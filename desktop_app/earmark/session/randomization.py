"""Reproducible random numbers, and the counterbalanced order of steps and questions."""

import json
from hashlib import sha256

import numpy as np

from earmark.errors import EarmarkError
from earmark.study.definition import Study
from earmark.study.steps.base.order import StepRun, group_permuted_steps


def derive_seed(*parts: object) -> int:
    """Return a 48-bit seed that depends only on the JSON values `parts`, not on earlier draws."""
    return int.from_bytes(sha256(json.dumps(parts, sort_keys=True).encode()).digest()[:6])


def derive_rng(*parts: object) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*parts))


def get_latin_square_row(size: int, subject_number: int) -> list[int]:
    """Return a row of a Williams Latin square, which balances first-order carry-over effects.

    The cycle is `size` subjects, or twice that if `size` is odd.
    """
    row = (subject_number - 1) % (size * (1 + size % 2))
    first_row = [
        (position + 1) // 2 if position % 2 else -(position // 2) for position in range(size)
    ]
    order = [(entry + row) % size for entry in first_row]
    return order if row < size else order[::-1]


def compute_step_order(
    study: Study, subject_number: int, seed: int, *, visit: int = 1, group: str = ""
) -> list[int]:
    """Return the indices of one session's steps, in the order in which the subject does them."""
    rng = np.random.default_rng(seed)
    included = {index for index, step in enumerate(study.steps) if step.applies_to(visit, group)}
    if not included:
        raise EarmarkError(f"This study has no steps for visit {visit}. Check the subject's code.")
    # Keyed by the first index of the run that it replaces.
    runs_by_position: dict[int, StepRun] = {}
    for all_runs in group_permuted_steps(study.steps):
        # Omitted runs are removed first, so that the Latin square of the others stays balanced.
        if not (runs := [run for run in all_runs if included.intersection(run)]):
            continue
        if study.steps[runs[0][0]].shuffle:
            row = rng.permutation(len(runs)).tolist()
        else:
            row = get_latin_square_row(len(runs), subject_number)
        runs_by_position |= {run[0]: runs[entry] for run, entry in zip(runs, row, strict=True)}
    order = (index for position in sorted(runs_by_position) for index in runs_by_position[position])
    return [index for index in order if index in included]
