"""Parsing of one question's rows as pairs, rankings or ratings."""

from dataclasses import replace
from itertools import compress

import numpy as np

from earmark.analysis.data.answers import Pairs, Question, Rankings, Ratings, RatingScale
from earmark.analysis.data.columns import group_rows
from earmark.analysis.reading.layout import NameEncoder, RoleTable
from earmark.analysis.wording import format_count, format_list, format_skipped_rows
from earmark.model.arrays import Bools, Floats, Ints
from earmark.storage.name_matching import normalize_name
from earmark.storage.tables.columns import CategoricalColumn

MAX_ITEMS = 5_000
MAX_RANKED = 200
_NULL_PAIR_TOLERANCE = 0.05  # of the slider's length, on each side of its middle
_MAX_CATEGORIES = 21
_MIN_INFERRED_CATEGORIES = 4
_TIE_WORDS = {"tie", "draw", "equal", "same", "no difference", "no preference"}
_SIDE_WORDS = {"a": 0.0, "left": 0.0, "first": 0.0, "b": 1.0, "right": 1.0, "second": 1.0}


def read_preferences(rows: RoleTable) -> Floats:
    """Return each pair's preference for b, from 0 to 1."""
    slider = rows.parse_numbers("slider", allow_missing=True)
    rows.require_rows(
        ~((slider < 0) | (slider > 1)),
        "slider",
        "is off the scale. Write it from 0 (all for a) to 1 (all for b).",
    )
    if "a" not in rows:
        return np.zeros(len(rows))
    if "winner" not in rows and "a_chosen" in rows:
        return (~rows.parse_booleans("a_chosen")).astype(float)
    preference = np.where(np.isnan(slider), _read_winners(rows), slider)
    if "winner" not in rows:
        rows.require_rows(
            ~np.isnan(preference), "slider", "is no number. Fill one in, or delete the row."
        )
    if not (is_valid := ~np.isnan(preference)).all():
        row = int(np.argmin(is_valid))
        rows.require_rows(
            is_valid,
            "winner",
            f"is neither {rows.get_cell('a', row)!r} nor {rows.get_cell('b', row)!r}. "
            "Write the id of the one that was chosen, or tie, or give the answer codes.",
            "Use options such as --code a=1 --code b=2 --code tie=0.",
        )
    return preference


def _read_winners(rows: RoleTable) -> Floats:
    winner, first, second = (rows.get_column(role) for role in ("winner", "a", "b"))
    ids = {normalize_name(name) for name in (*first.values, *second.values)}
    # A word such as "b" denotes a side only if no item has such an id.
    words = _SIDE_WORDS if ids.isdisjoint(_SIDE_WORDS) else {}
    words = words | dict.fromkeys(_TIE_WORDS, 0.5)
    word_preferences = np.array([words.get(normalize_name(name), np.nan) for name in winner.values])
    preference = word_preferences[winner.codes]
    for normalize in (normalize_name, str):  # an exact match overrides a case-insensitive one
        names = NameEncoder()
        won, a, b = (
            names.encode_column(CategoricalColumn(tuple(map(normalize, cells.values)), cells.codes))
            for cells in (winner, first, second)
        )
        preference[won == a], preference[won == b] = 0, 1
    return preference


def _infer_category_count(rows: RoleTable, pairs: Pairs) -> int:
    """Return the category count that makes every slider value a grade's midpoint, or else 0."""
    positions = pairs.second_preference[pairs.is_graded]
    grade = rows.parse_numbers("grade", allow_missing=True)[pairs.is_graded]
    has_grades, level_count = "grade" in rows, len(np.unique(positions))
    # Without grades, a few distinct positions may as well be a slider's.
    if level_count < (1 if has_grades else _MIN_INFERRED_CATEGORIES):
        return 0
    max_count = _MAX_CATEGORIES if has_grades else min(_MAX_CATEGORIES, 2 * level_count - 1)
    for count in range(2, max_count + 1):
        if has_grades:
            midpoints = (grade - np.sign(grade) / 2 * (count % 2 == 0)) / count + 0.5
        else:
            midpoints = (np.floor(positions * count) + 0.5) / count
        if np.allclose(midpoints, positions, atol=1e-3) and midpoints.max() < 1:
            return count
    return 0


def _is_best_worst(sorted_ranks: Floats) -> bool:
    size = len(sorted_ranks)
    return size > 2 and sorted_ranks[:3].tolist() == [1, size, np.inf]


def _describe_null_pairs(rows: RoleTable, pairs: Pairs) -> list[str]:
    """Return each subject's false alarms, if the answers show that "no difference" was offered."""
    has_preference = np.abs(pairs.second_preference - 0.5) > _NULL_PAIR_TOLERANCE
    if has_preference.all() and not pairs.is_graded.any():
        return []
    subjects = rows.get_column("subject")
    totals = np.bincount(subjects.codes, pairs.count)
    false_alarms = np.bincount(subjects.codes, pairs.count * has_preference)
    order = np.argsort(-false_alarms, kind="stable")
    counts = [
        f"{subjects.values[code]} in {false_alarms[code]:g} of {totals[code]:g}"
        for code in order
        if subjects.values[code] and false_alarms[code]
    ]
    summary = f"Null pairs: {false_alarms.sum():g} of {totals.sum():g} answers state a preference"
    return [f"{summary} ({format_list(counts, 8)})." if counts else f"{summary}."]


class QuestionReader:
    """Accumulates one question's rows of any answer kind."""

    def __init__(self, name: str, subjects: NameEncoder, notes: list[str]) -> None:
        self._question = Question(name=name, items=())
        self._subjects, self._items, self._programmes = subjects, NameEncoder(), NameEncoder()
        self._notes = notes

    def build_question(
        self, *, scale: RatingScale | None, reference: str, adaptive: bool
    ) -> Question:
        return replace(
            self._question,
            items=self._items.get_names(),
            subjects=self._subjects.get_names(),
            programmes=self._programmes.get_names(),
            scale=scale,
            reference=reference,
            is_adaptive=adaptive,
        ).drop_unused_items()

    def read_pairs(self, rows: RoleTable, preference: Floats) -> None:
        sides = ("a", "b") if "a" in rows else ("winner", "loser")
        first, second = (self._read_item_codes(rows, role) for role in sides)
        count = rows.parse_numbers("count") if "count" in rows else np.ones(len(rows))
        rows.require_rows(
            count >= 0, "count", "is negative. Write how often this answer was given."
        )
        subject, programme = self._read_owner_codes(rows)
        pairs = Pairs(
            subject=subject,
            programme=programme,
            first=first,
            second=second,
            second_preference=preference,
            is_graded=~np.isnan(rows.parse_numbers("slider", allow_missing=True)),
            count=count,
        )
        is_self_pair = first == second
        self._note_skipped_rows(rows, is_self_pair, "an item is compared with itself")
        if is_self_pair.any():
            self._notes += _describe_null_pairs(
                rows.select_rows(is_self_pair), pairs.select_rows(is_self_pair)
            )
        is_kept = ~is_self_pair & (count > 0)
        self._question = replace(self._question, category_count=_infer_category_count(rows, pairs))
        self._add_pairs(pairs if is_kept.all() else pairs.select_rows(is_kept))

    def read_ratings(self, rows: RoleTable) -> None:
        value = rows.parse_numbers("rating", allow_missing=True)
        self._note_skipped_rows(rows, np.isnan(value), "there is no rating")
        subject, programme = self._read_owner_codes(rows)
        item = self._read_item_codes(rows, "item")
        ratings = Ratings(subject=subject, programme=programme, item=item, value=value)
        self._question = replace(self._question, ratings=ratings.select_rows(~np.isnan(value)))

    def read_rankings(self, rows: RoleTable) -> None:
        """The lowest rank is the best; items with an empty rank are unordered and come last.

        If the only ranks among n items are 1 and n, they are the best and the worst.
        """
        item = self._read_item_codes(rows, "item")
        subject, programme = self._read_owner_codes(rows)
        rank = np.nan_to_num(rows.parse_numbers("rank", allow_missing=True), nan=np.inf)
        rows.reject_partly_empty_column("ranking")
        keys = rows.group_by_roles("subject", "session", "programme", "ranking", "trial")
        groups = [indices[np.argsort(rank[indices], kind="stable")] for indices in group_rows(keys)]
        for indices in groups:
            if len(set(item[indices].tolist())) < len(indices):
                duplicate_row = indices[np.argmax(np.bincount(item[indices])[item[indices]] > 1)]
                raise rows.table.make_error(
                    duplicate_row,
                    f"{rows.get_cell('item', duplicate_row)!r} comes twice in one ranking. "
                    "Add a column `ranking` that tells the rankings apart.",
                )
            if len(indices) > MAX_RANKED:
                raise rows.table.make_error(
                    indices[0], f"this ranking is past the limit of {MAX_RANKED} items. Split it."
                )
        self._note_skipped_rows(
            rows, np.bincount(keys)[keys] == 1, "an item is ranked with no other"
        )
        has_pick = np.bincount(keys, np.isfinite(rank)) > 0
        self._note_skipped_rows(rows, ~has_pick[keys], "no item is ranked or picked")
        groups = [
            indices for indices in groups if len(indices) > 1 and np.isfinite(rank[indices[0]])
        ]
        if not groups:
            return
        has_worst = np.array([_is_best_worst(rank[indices]) for indices in groups])
        for indices in compress(groups, has_worst):
            rank[indices[1]] = np.inf
            indices[1:] = np.roll(indices[1:], -1)
        row_indices = np.full((len(groups), max(map(len, groups))), -1)
        for padded_row, indices in zip(row_indices, groups, strict=True):
            padded_row[: len(indices)] = indices
        ranks = np.where(row_indices >= 0, rank[row_indices], np.inf)
        rankings = Rankings(
            subject=subject[row_indices[:, 0]],
            programme=programme[row_indices[:, 0]],
            order=np.where(row_indices >= 0, item[row_indices], -1),
            rank_counts=np.isfinite(ranks).sum(axis=1),
            has_worst=has_worst,
        )
        has_ties = ((ranks[:, 1:] == ranks[:, :-1]) & np.isfinite(ranks[:, 1:])).any(axis=1)
        self._question = replace(self._question, rankings=rankings.select_rows(~has_ties))
        if has_ties.any():
            self._read_tied_ranks(rankings.select_rows(has_ties), ranks[has_ties])

    def _read_tied_ranks(self, rankings: Rankings, ranks: Floats) -> None:
        pairs = rankings.to_pairs()
        row, higher, lower = rankings.get_implied_pairs()
        # Weight the pairs so that a ranking of n items counts as n - 1 choices.
        self._add_pairs(
            replace(
                pairs,
                second_preference=0.5 * (ranks[row, higher] == ranks[row, lower]),
                count=2 / rankings.sizes[row],
            )
        )
        self._notes.append(
            f"{format_count(len(rankings), 'ranking')} with shared ranks: read as pairs with ties."
        )

    def _add_pairs(self, pairs: Pairs) -> None:
        existing = self._question.pairs
        self._question = replace(
            self._question, pairs=existing.concatenate_rows(pairs) if existing else pairs
        )

    def _read_item_codes(self, rows: RoleTable, role: str) -> Ints:
        rows.require_rows(rows.find_nonempty(role), role, "")
        rows.require_rows(
            ~rows.get_column(role).match_value("#NAME?"),
            role,
            "is what a spreadsheet makes of an id such as -6dB. Format the column as text.",
        )
        codes = self._items.encode_column(rows.get_column(role))
        rows.require_rows(
            codes < MAX_ITEMS,
            role,
            f"is past the limit of {MAX_ITEMS:,} items in one question. "
            "Check that this column holds the ids of stimuli, or split the table.",
        )
        return codes

    def _read_owner_codes(self, rows: RoleTable) -> tuple[Ints, Ints]:
        subject = self._subjects.encode_column(rows.get_column("subject"))
        return subject, self._programmes.encode_column(rows.get_column("programme"))

    def _note_skipped_rows(self, rows: RoleTable, mask: Bools, reason: str) -> None:
        self._notes += format_skipped_rows(rows.table.line_numbers[mask], reason)
