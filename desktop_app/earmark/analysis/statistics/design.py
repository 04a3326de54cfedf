"""The effects of the group model: subject, programme, and their interactions with condition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from earmark.analysis.statistics.predictors import Factor
from earmark.model.arrays import Bools, Floats, Ints
from earmark.model.group.mixed import Effect, MixedDesign
from earmark.model.group.terms import renumber_codes

SUBJECT_EFFECT = "subject:condition"
PROGRAMME_EFFECT = "programme:condition"
CELL_EFFECT = "subject:programme:condition"


@dataclass(frozen=True, eq=False)
class Cells:
    """The subject, programme and item codes of each latent score, or of each rating."""

    subject: Ints
    programme: Ints
    item: Ints
    item_count: int
    is_rated: bool

    def select_rows(self, rows: Bools) -> Cells:
        return replace(
            self, subject=self.subject[rows], programme=self.programme[rows], item=self.item[rows]
        )


def cross_codes(*columns: Ints) -> Ints:
    """Number the distinct combinations of `columns` from 0."""
    codes = np.zeros_like(columns[0])
    for column in columns:
        codes = renumber_codes(codes * (column.max() + 1) + column)[1]
    return codes


def iter_factor_terms(factors: Sequence[Factor]) -> Iterator[tuple[Factor, ...]]:
    """Yield each main effect, and then each interaction."""
    for size in range(1, len(factors) + 1):
        yield from combinations(factors, size)


def encode_term(term: Sequence[Factor], items: Sequence[str]) -> Ints:
    """Return each item's combination of levels. An item outside the factors has its own code."""
    keys = [tuple(factor.levels.get(item, (item,)) for factor in term) for item in items]
    codes = {key: code for code, key in enumerate(dict.fromkeys(keys))}
    return np.array([codes[key] for key in keys])


def list_random_effects(
    cells: Cells, items: Sequence[str] = (), factors: Sequence[Factor] = ()
) -> list[Effect]:
    """Return the random effects that `cells` can distinguish from each other and from noise."""
    owners = {"subject": cells.subject, "programme": cells.programme}
    unit = cross_codes(cells.subject, cells.programme)
    # Effects that are constant over conditions cancel in a comparison.
    candidates = dict(owners) if cells.is_rated else {}
    candidates |= {f"{name}:condition": cross_codes(c, cells.item) for name, c in owners.items()}
    if cells.is_rated:
        candidates["subject:programme"] = unit
    candidates[CELL_EFFECT] = cross_codes(unit, cells.item)
    for term in iter_factor_terms(factors):
        term_name = ":".join(factor.name for factor in term)
        term_codes = encode_term(term, items)[cells.item]
        for name, codes in owners.items():
            candidates.setdefault(f"{name}:{term_name}", cross_codes(codes, term_codes))
    effects: list[Effect] = []
    item_level_count = len(np.unique(cells.item))
    for name, codes in candidates.items():
        effect = Effect(name, cross_codes(codes))
        is_fixed = cross_codes(codes, cells.item).max() + 1 == item_level_count
        is_residual = cells.is_rated and effect.level_count == len(codes)
        if not (is_fixed or is_residual or any(_are_aliased(effect, other) for other in effects)):
            effects.append(effect)
    return effects


def build_design(
    cells: Cells,
    random_effects: Sequence[Effect],
    *,
    block_by: str = "subject",
    subject_columns: Sequence[Floats] = (),
) -> MixedDesign:
    """Put first a fixed coefficient for each item, and one more for each of `subject_columns`."""
    weights: list[Floats | float] = [1.0, *(column[cells.subject] for column in subject_columns)]
    effects = [Effect("condition", cells.item, False, w, cells.item_count) for w in weights]
    blocks = cells.subject if block_by == "subject" else cells.programme
    for effect in random_effects:
        is_nested = cross_codes(effect.levels, blocks).max() + 1 == effect.level_count
        # Programme effects stay global among subjects, because the scores include them.
        is_shared = block_by == "subject" and effect.name.startswith("programme")
        effects.append(replace(effect, is_local=bool(is_nested and not is_shared)))
    return MixedDesign(blocks, effects)


def _are_aliased(first: Effect, second: Effect) -> bool:
    return (
        first.level_count == second.level_count
        and cross_codes(first.levels, second.levels).max() + 1 == first.level_count
    )
