"""Columnar answer tables: integer codes and values in arrays of shape (rows,)."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from earmark.analysis.data.columns import group_rows
from earmark.model.arrays import Bools, Floats, Ints

UNBOUNDED = (-np.inf, np.inf)


@dataclass(frozen=True, kw_only=True, eq=False)
class AnswerTable:
    subject: Ints
    programme: Ints

    def __len__(self) -> int:
        return len(self.subject)

    def select_rows(self, rows: Bools | Ints) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})

    def concatenate_rows(self, other: Self) -> Self:
        names = [f.name for f in fields(self)]
        return replace(
            self, **{n: np.concatenate([getattr(self, n), getattr(other, n)]) for n in names}
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Pairs(AnswerTable):
    first: Ints
    second: Ints
    second_preference: Floats  # 0 or 1 for a choice, 0.5 for a tie, or the slider position
    is_graded: Bools  # whether the answer is a slider position or a grade
    count: Floats  # frequency weight of the row

    @property
    def is_tied(self) -> Bools:
        tied: Bools = (self.second_preference == 0.5) & ~self.is_graded
        return tied

    @classmethod
    def from_choices(
        cls,
        first: ArrayLike,
        second: ArrayLike,
        second_preference: ArrayLike,
        subject: ArrayLike = 0,
    ) -> Pairs:
        """Return choices with count 1, all on programme 0."""
        first_codes = np.asarray(first, np.intp)
        zeros = np.zeros_like(first_codes)
        return cls(
            subject=zeros + np.asarray(subject, np.intp),
            programme=zeros,
            first=first_codes,
            second=np.asarray(second, np.intp),
            second_preference=zeros + np.asarray(second_preference, float),
            is_graded=zeros > 0,
            count=np.ones(len(zeros)),
        )

    @classmethod
    def create_empty(cls) -> Pairs:
        return cls.from_choices([], [], [])


@dataclass(frozen=True, kw_only=True, eq=False)
class Rankings(AnswerTable):
    order: Ints  # item codes, shape (rows, max_size), best first, padded with -1
    rank_counts: Ints  # number of ranked items in each row; the remaining items are unordered
    # Whether the row is a best-worst answer: its first item is ranked, and its last is the worst.
    has_worst: Bools = field(default_factory=lambda: np.zeros(0, bool))

    def __post_init__(self) -> None:
        if not len(self.has_worst):
            object.__setattr__(self, "has_worst", np.zeros(len(self), bool))

    @property
    def sizes(self) -> Ints:
        sizes: Ints = (self.order >= 0).sum(axis=1)
        return sizes

    @classmethod
    def create_empty(cls) -> Rankings:
        codes = np.zeros(0, np.intp)
        return cls(subject=codes, programme=codes, order=codes.reshape(0, 2), rank_counts=codes)

    def get_implied_pairs(self) -> tuple[Ints, Ints, Ints]:
        """Return the row index, higher rank and lower rank of each implied choice."""
        higher, lower = np.triu_indices(self.order.shape[1], 1)
        is_above_worst = self.has_worst[:, None] & (lower == self.sizes[:, None] - 1)
        is_known = (higher < self.rank_counts[:, None]) | is_above_worst
        row, pair = np.nonzero(is_known & (self.order[:, lower] >= 0))
        return row, higher[pair], lower[pair]

    def to_pairs(self) -> Pairs:
        row, higher, lower = self.get_implied_pairs()
        pairs = Pairs.from_choices(
            self.order[row, higher], self.order[row, lower], 0, self.subject[row]
        )
        return replace(pairs, programme=self.programme[row])

    def sample_disjoint_pairs(self) -> Pairs:
        """Split each ranking into random disjoint pairs, and return their implied choices.

        Unlike all implied pairs, these are independent under the Plackett-Luce model.
        """
        sort_keys = np.random.default_rng(0).random(self.order.shape) + (self.order < 0)
        shuffled_ranks = np.argsort(sort_keys, axis=1)[:, : self.order.shape[1] // 2 * 2]
        first_rank, second_rank = shuffled_ranks[:, ::2], shuffled_ranks[:, 1::2]
        row, pair = np.nonzero(
            (np.maximum(first_rank, second_rank) < self.sizes[:, None])
            & (np.minimum(first_rank, second_rank) < self.rank_counts[:, None])
        )
        first_rank, second_rank = first_rank[row, pair], second_rank[row, pair]
        pairs = Pairs.from_choices(
            self.order[row, first_rank],
            self.order[row, second_rank],
            second_rank < first_rank,
            self.subject[row],
        )
        return replace(pairs, programme=self.programme[row])


@dataclass(frozen=True, kw_only=True, eq=False)
class Ratings(AnswerTable):
    item: Ints
    value: Floats

    @classmethod
    def create_empty(cls) -> Ratings:
        codes = np.zeros(0, np.intp)
        return cls(subject=codes, programme=codes, item=codes, value=np.zeros(0))


@dataclass(frozen=True)
class RatingScale:
    unit: str  # display text
    bounds: tuple[float, float] = UNBOUNDED


MUSHRA_SCALE = RatingScale("MUSHRA points, from 0 to 100", (0, 100))
DIFFERENCE_SCALE = RatingScale("difference grades, where 0 is as good as the reference", (-4, 4))


@dataclass(frozen=True, kw_only=True, eq=False)
class Question:
    """One question's answers: pairs and rankings, or else ratings.

    The tables' codes index `items`, `subjects` and `programmes`.
    """

    name: str
    items: tuple[str, ...]
    subjects: tuple[str, ...] = ("",)
    programmes: tuple[str, ...] = ("",)
    pairs: Pairs = field(default_factory=Pairs.create_empty)
    rankings: Rankings = field(default_factory=Rankings.create_empty)
    ratings: Ratings = field(default_factory=Ratings.create_empty)
    scale: RatingScale | None = None
    reference: str = ""  # the item that is the hidden reference, if any
    category_count: int = 0  # if nonzero, graded answers are midpoints of this many categories
    is_adaptive: bool = False  # trials were selected adaptively for each subject and programme

    @property
    def is_rated(self) -> bool:
        return self.scale is not None

    @property
    def item_noun(self) -> str:
        """The user-facing term for an item: "condition" in a grid with programmes."""
        return "condition" if any(self.programmes) else "item"

    @property
    def answer_count(self) -> int:
        return round(float(self.pairs.count.sum())) + len(self.rankings) + len(self.ratings)

    def convert_rankings_to_pairs(self) -> Question:
        """Return a copy with each ranking replaced by independent pairs."""
        if not len(self.rankings):
            return self
        pairs = self.pairs.concatenate_rows(self.rankings.sample_disjoint_pairs())
        return replace(self, pairs=pairs, rankings=Rankings.create_empty())

    def get_subject_codes(self) -> Ints:
        """Return the sorted codes of subjects with at least one answer."""
        return _find_present_codes(*(rows.subject for rows in self._get_tables().values()))

    def get_programme_codes(self) -> Ints:
        return _find_present_codes(*(rows.programme for rows in self._get_tables().values()))

    def get_item_codes(self) -> Ints:
        ranked = self.rankings.order[self.rankings.order >= 0]
        return _find_present_codes(self.pairs.first, self.pairs.second, ranked, self.ratings.item)

    def select_subjects(self, mask: Bools) -> Question:
        return self._filter_rows("subject", mask)

    def split_by_subject(self) -> dict[int, Question]:
        """Return one question for each subject code, in a single pass over the rows."""
        tables = {
            kind: {
                int(rows.subject[indices[0]]): AnswerTable.select_rows(rows, indices)
                for indices in group_rows(rows.subject)
            }
            for kind, rows in self._get_tables().items()
        }
        empty = self.select_subjects(np.zeros(len(self.subjects), bool))._get_tables()
        return {
            code: replace(self, **{kind: tables[kind].get(code, empty[kind]) for kind in tables})
            for code in self.get_subject_codes().tolist()
        }

    def split_by_programme(self) -> dict[str, Question]:
        """Return one question for each programme with answers, without its unused items."""
        codes = np.arange(len(self.programmes))
        return {
            self.programmes[code]: self._filter_rows("programme", codes == code).drop_unused_items()
            for code in self.get_programme_codes().tolist()
        }

    def drop_unused_items(self) -> Question:
        """Return a copy without the items that occur in no answer, with codes renumbered."""
        used_codes = self.get_item_codes()
        if len(used_codes) == len(self.items):
            return self
        new_codes = np.full(len(self.items) + 1, -1)  # the extra entry maps ranking padding to -1
        new_codes[used_codes] = np.arange(len(used_codes))
        return replace(
            self,
            items=tuple(self.items[item] for item in used_codes),
            pairs=replace(
                self.pairs, first=new_codes[self.pairs.first], second=new_codes[self.pairs.second]
            ),
            rankings=replace(self.rankings, order=new_codes[self.rankings.order]),
            ratings=replace(self.ratings, item=new_codes[self.ratings.item]),
        )

    def _filter_rows(self, column: str, mask: Bools) -> Question:
        kinds = self._get_tables().items()
        return replace(
            self, **{k: AnswerTable.select_rows(t, mask[getattr(t, column)]) for k, t in kinds}
        )

    def _get_tables(self) -> dict[str, Any]:
        return {"pairs": self.pairs, "rankings": self.rankings, "ratings": self.ratings}


def _find_present_codes(*columns: Ints) -> Ints:
    return np.unique(np.concatenate([np.flatnonzero(np.bincount(codes)) for codes in columns]))
