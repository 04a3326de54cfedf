"""The design matrix of subjects' groups and covariates, for the panel's prior."""

import math
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from earmark.errors import EarmarkError
from earmark.learning.validation import is_number
from earmark.model.arrays import Floats, Ints

type Covariates = Mapping[str, Hashable]
"""One subject's values by name: numbers, or categories. None, NaN or no entry means unknown."""

_MAX_COLUMNS = 32


def build_design_matrix(subjects: Sequence[Covariates]) -> tuple[Floats, Ints]:
    """Return the matrix (subjects, columns), and the index of each column's covariate.

    Column 0 is the intercept, with index 0. The others are centred, so an unknown value gives the
    panel's average.
    """
    if not all(isinstance(subject, Mapping) for subject in subjects):
        raise EarmarkError('covariates must be dicts, such as {"group": "expert", "age": 31}.')
    names = dict.fromkeys(name for subject in subjects for name in subject)
    encoded = (_encode_covariate(name, [s.get(name) for s in subjects]) for name in names)
    blocks = [np.ones((len(subjects), 1)), *(block for block in encoded if block.any())]
    widths = [block.shape[1] for block in blocks]
    if sum(widths) - 1 > _MAX_COLUMNS:
        raise EarmarkError(
            f"covariates may have at most {_MAX_COLUMNS} numbers and categories in all, got "
            f"{sum(widths) - 1}. Merge categories, or omit covariates."
        )
    return np.hstack(blocks), np.repeat(np.arange(len(blocks)), widths)


def _encode_covariate(name: str, values: Sequence[object]) -> Floats:
    """Return a standardised column for numbers, and otherwise an indicator for each category."""
    is_known = np.array([not (v is None or (is_number(v) and math.isnan(v))) for v in values])
    known = [value for value, kept in zip(values, is_known, strict=True) if kept]
    if not all(isinstance(v, Hashable) and v not in (math.inf, -math.inf) for v in known):
        raise EarmarkError(f"The covariate {name!r} must be finite numbers or category names.")
    if len(categories := dict.fromkeys(known)) < 2:
        return np.zeros((len(values), 0))
    if all(map(is_number, known)):
        columns = np.array(known, dtype=float)[:, None]
        columns /= columns.std()
    else:
        columns = np.array([[v == category for category in categories] for v in known], float)
    encoded = np.zeros((len(values), columns.shape[1]))
    encoded[is_known] = columns - columns.mean(axis=0)
    return encoded
