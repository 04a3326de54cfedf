"""Between-subject predictors and crossed condition factors, read from a dataset's attributes."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from earmark.analysis.data.dataset import Dataset
from earmark.analysis.wording import format_list
from earmark.errors import EarmarkError
from earmark.storage.name_matching import normalize_name

_MAX_NUMERIC_LEVELS = 5  # more distinct numbers than this are a covariate, not group codes
_MAX_FACTORS = 4
_MISSING_WORDS = {"", "na", "n/a", "nan", "-", "?"}
_NAME_SEPARATOR = re.compile(r"[\s_,/|@·×+]+|(?<=\w)-")


@dataclass(frozen=True)
class Factor:
    name: str
    levels: dict[str, str]  # by subject or by item; missing values have no entry

    def list_levels(self) -> list[str]:
        return sorted(set(self.levels.values()))


@dataclass(frozen=True)
class Covariate:
    name: str
    values: dict[str, float]  # by subject; missing values have no entry


@dataclass(frozen=True)
class Predictors:
    between_subjects: Sequence[Factor | Covariate] = ()
    condition_factors: Sequence[Factor] = ()

    def has_values(self, subject: str) -> bool:
        return all(
            subject in (p.levels if isinstance(p, Factor) else p.values)
            for p in self.between_subjects
        )


def read_subject_variable(
    name: str, cells: Mapping[str, str], subjects: Iterable[str]
) -> Factor | Covariate:
    """Return a covariate if `cells` are many distinct numbers, and otherwise a factor."""
    factor = _read_factor(name, {subject: cells.get(subject, "") for subject in subjects})
    try:
        values = {key: float(text.replace(",", ".")) for key, text in factor.levels.items()}
    except ValueError:
        return factor
    distinct_count = len(set(values.values()))
    is_continuous = distinct_count > max(2, min(_MAX_NUMERIC_LEVELS, len(values) / 2))
    if is_continuous and all(map(math.isfinite, values.values())):
        return Covariate(name, values)
    return factor


def read_between_subject_predictors(
    dataset: Dataset, names: Sequence[str]
) -> list[Factor | Covariate]:
    subjects, predictors = dataset.list_active_subjects(), {}
    for requested in names:
        name = _find_attribute(dataset.subject_attributes, requested)
        if name is None:
            available = format_list(dataset.subject_attributes, 30)
            raise EarmarkError(
                f"Subjects cannot be grouped by {requested!r}: no questionnaire answer, annotation "
                "or column of that name has one value for each subject. "
                + (f"The names are {available}." if available else "Add one to the source.")
            )
        predictor = read_subject_variable(name, dataset.subject_attributes[name], subjects)
        if isinstance(predictor, Factor):
            levels = predictor.list_levels()
            if not 1 < len(levels) < len(predictor.levels):
                raise EarmarkError(
                    f"Subjects cannot be grouped by {requested!r}: there must be at least 2 "
                    "groups, and more subjects than groups, "
                    f"got {len(predictor.levels)} subjects with the values "
                    f"{format_list(map(repr, levels), 6) or 'missing'}."
                )
        predictors[name] = predictor
    return list(predictors.values())


def read_condition_factors(
    dataset: Dataset, items: Sequence[str], names: Sequence[str]
) -> list[Factor]:
    """Read each factor from the column of its name, or else all from the parts of `items`.

    Return no factors unless each has at least two levels among `items`.
    """
    if len(names) > _MAX_FACTORS or len(set(names)) < len(names):
        raise EarmarkError(
            f"Give at most {_MAX_FACTORS} factors, with distinct names, got {format_list(names)}."
        )
    columns = [_find_attribute(dataset.item_attributes, name) for name in names]
    if all(columns):
        cells = [dataset.item_attributes[column] for column in columns if column]
    else:
        parts = {item: _NAME_SEPARATOR.split(item) for item in items}
        cells = [
            {item: words[index] for item, words in parts.items() if len(words) == len(names) > 1}
            for index in range(len(names))
        ]
    factors = [
        _read_factor(name, {item: levels.get(item, "") for item in items})
        for name, levels in zip(names, cells, strict=True)
    ]
    crossed = [item for item in items if all(item in factor.levels for factor in factors)]
    factors = [Factor(f.name, {item: f.levels[item] for item in crossed}) for f in factors]
    return factors if all(len(factor.list_levels()) > 1 for factor in factors) else []


def _find_attribute(attributes: Mapping[str, object], name: str) -> str | None:
    matches = (key for key in attributes if normalize_name(key) == normalize_name(name))
    return name if name in attributes else next(matches, None)


def _read_factor(name: str, cells: Mapping[str, str]) -> Factor:
    """Merge spellings that differ only in case or spacing, and drop missing values."""
    spellings: dict[str, str] = {}
    levels = {
        key: spellings.setdefault(" ".join(text.casefold().split()), text.strip())
        for key, text in cells.items()
        if text.strip().casefold() not in _MISSING_WORDS
    }
    return Factor(name, levels)
