"""Conversion of a question's answers to likelihood terms, with duplicates aggregated."""

from functools import partial

import numpy as np

from earmark.analysis.data.answers import Pairs, Question
from earmark.analysis.settings import Link
from earmark.model.arrays import Ints
from earmark.model.blocks import ContrastBlock, LikelihoodFamily, RankingBlock
from earmark.model.families import (
    GROUP_CHOICE_FAMILIES,
    GROUP_TIE_FAMILIES,
    make_gain_slider_family,
    make_ordinal_family,
)
from earmark.model.group.grades import make_grade_family
from earmark.model.group.terms import LikelihoodTerm, renumber_codes, sum_by_index
from earmark.model.likelihoods.ranking import MaxDiff, PlackettLuce

PAIR_SIGNS = np.array([-1.0, 1.0])  # contrast = second score - first score


def build_terms(
    question: Question,
    owners: tuple[Ints, Ints] | None = None,
    link: Link = "probit",
    *,
    has_gains: bool = False,
) -> list[LikelihoodTerm]:
    """`owners` holds the owner index of each pair and each ranking; None pools all answers.

    With `has_gains`, sliders and grades are for a fit that gives each subject a gain.
    """
    pairs, rankings, categories = question.pairs, question.rankings, question.category_count
    pair_owners, ranking_owners = owners or (
        np.zeros(len(pairs), np.intp),
        np.zeros(len(rankings), np.intp),
    )
    terms = []
    if pairs.is_graded.any():
        graded_pairs = pairs.select_rows(pairs.is_graded)
        index = np.column_stack([graded_pairs.first, graded_pairs.second])
        family, y = make_gain_slider_family(lapses=False), graded_pairs.second_preference
        if categories:
            ordinal = make_ordinal_family(categories, paired=True)
            family = make_grade_family(categories) if has_gains else ordinal
            y = np.floor(y * categories)
        block = ContrastBlock(family, index, PAIR_SIGNS, y, graded_pairs.count)
        gain = family.parameters[0] if has_gains else None
        terms.append(LikelihoodTerm(block, pair_owners[pairs.is_graded], gain))
        pairs, pair_owners = pairs.select_rows(~pairs.is_graded), pair_owners[~pairs.is_graded]
    if len(pairs):
        terms.append(_build_choice_term(pairs, pair_owners, link))
    shapes = np.column_stack([rankings.sizes, rankings.rank_counts, rankings.has_worst])
    for size, rank_count, has_worst in np.unique(shapes, axis=0):
        rows = (shapes == (size, rank_count, has_worst)).all(axis=1)
        distinct, count = np.unique(
            np.column_stack([ranking_owners[rows], rankings.order[rows, :size]]),
            axis=0,
            return_counts=True,
        )
        # The classical slope, unlike the learner's, gives the published maximum-likelihood scores.
        build = MaxDiff if has_worst else partial(PlackettLuce, int(min(rank_count, size - 1)))
        set_block = RankingBlock(LikelihoodFamily(build), distinct[:, 1:], count.astype(float))
        terms.append(LikelihoodTerm(set_block, distinct[:, 0]))
    return terms


def _build_choice_term(pairs: Pairs, owner: Ints, link: Link) -> LikelihoodTerm:
    """Orient each choice as (loser, winner), then aggregate identical rows."""
    size = int(max(pairs.first.max(), pairs.second.max())) + 1
    swap_offset = (pairs.second - pairs.first) * (pairs.second_preference < 0.5)
    key = (owner * size + pairs.first + swap_offset) * size + pairs.second - swap_offset
    tied = pairs.second_preference == 0.5
    has_ties = bool(tied.any())
    key, rows = renumber_codes(2 * key + tied if has_ties else key)
    count = sum_by_index(rows, pairs.count, len(key))
    if has_ties:
        key, family, y = key // 2, GROUP_TIE_FAMILIES[link], (2 - key % 2).astype(float)
    else:
        family, y = GROUP_CHOICE_FAMILIES[link], np.ones(len(key))
    key, winner = np.divmod(key, size)
    owner, loser = np.divmod(key, size)
    return LikelihoodTerm(
        ContrastBlock(family, np.array([loser, winner]).T, PAIR_SIGNS, y, count), owner
    )
