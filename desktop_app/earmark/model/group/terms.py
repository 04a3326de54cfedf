"""Likelihood terms of a group fit, and the sum of their Gaussian approximations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from earmark.model.arrays import Floats, Ints
from earmark.model.blocks import Block, ContrastBlock, RankingBlock
from earmark.model.likelihoods.ranking import MaxDiff
from earmark.model.parameters import Parameter


@dataclass(frozen=True, eq=False)
class LikelihoodTerm:
    block: Block
    owner: Ints  # index of each row's subject or subject-programme, shape (rows,)
    gain: Parameter | None = None  # the likelihood's parameter that varies between subjects


def list_order_constraints(block: RankingBlock) -> Ints:
    """Return the losing and winning columns of the comparisons that imply a row, shape (2, n)."""
    likelihood, size = block.family.make_likelihood({}), block.index.shape[1]
    if isinstance(likelihood, MaxDiff):
        middle = range(1, size - 1)
        pairs = [*((i, 0) for i in middle), *((size - 1, i) for i in middle)] or [(1, 0)]
    else:
        pairs = [(i, min(i, likelihood.rank_count) - 1) for i in range(1, size)]
    return np.transpose(pairs)


def sum_by_index(indices: Ints, weights: Floats, size: int) -> Floats:
    """Return the sum of `weights` for each index, in an array of at least `size` entries."""
    return np.asarray(np.bincount(indices.ravel(), weights.ravel(), size), dtype=float)


def renumber_codes(codes: Ints) -> tuple[Ints, Ints]:
    """Return `numpy.unique_inverse` of non-negative `codes`, without sorting if they are dense."""
    if not 0 < codes.max(initial=0) < 8 * codes.size:
        return np.unique_inverse(codes)
    is_present = np.bincount(codes.ravel()) > 0
    return np.flatnonzero(is_present), (np.cumsum(is_present) - 1)[codes]


@dataclass(frozen=True, eq=False)
class GaussianSites:
    """exp(shift x - precision x² / 2) for each row of a block.

    For contrasts x is the row's scalar contrast; for rankings it is the row's score vector.
    """

    precision: Floats
    shift: Floats

    def iter_diagonal_terms(self, block: Block) -> Iterator[tuple[Floats, Floats]]:
        """Yield the count-weighted precision and shift for each column of `block.index`."""
        if isinstance(block, ContrastBlock):
            precision, shift = block.count * self.precision, block.count * self.shift
            yield from ((precision, sign * shift) for sign in block.signs)
        else:
            for i in range(block.index.shape[1]):
                yield block.count * self.precision[:, i, i], block.count * self.shift[:, i]

    def get_cross_precision(self, block: Block, i: int, j: int) -> Floats:
        if isinstance(block, ContrastBlock):
            cross_precision: Floats = block.signs[i] * block.signs[j] * block.count * self.precision
            return cross_precision
        return block.count * self.precision[:, i, j]


def sum_sites(
    terms: Sequence[LikelihoodTerm], sites: Sequence[GaussianSites], size: int
) -> tuple[Floats, Floats]:
    """Return the summed precision, shape (size, size), and shift, shape (size,)."""
    precision = np.zeros(size * size)
    diagonal, shift = np.zeros((2, size))
    for term, site in zip(terms, sites, strict=True):
        columns = term.block.index.T
        for i, (item_precision, item_shift) in enumerate(site.iter_diagonal_terms(term.block)):
            diagonal += sum_by_index(columns[i], item_precision, size)
            shift += sum_by_index(columns[i], item_shift, size)
            for j in range(i + 1, len(columns)):
                cross_precision = site.get_cross_precision(term.block, i, j)
                precision += sum_by_index(columns[i] * size + columns[j], cross_precision, size**2)
    matrix = precision.reshape(size, size)
    matrix = matrix + matrix.T
    np.fill_diagonal(matrix, matrix.diagonal() + diagonal)
    return matrix, shift
