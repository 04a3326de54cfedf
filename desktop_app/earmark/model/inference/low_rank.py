"""A low-rank prior, f = m + Φw with w ~ N(0, I). The cost is linear in stimuli and responses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from earmark.model.arrays import Floats
from earmark.model.blocks import Block
from earmark.model.inference.gaussian import Factors, Gaussian, InferenceProblem
from earmark.model.linalg import invert_positive_definite

_CHUNK_SIZE = 8192


class SparsityPattern:
    """The distinct entries of the precision matrix W to which the blocks contribute."""

    def __init__(self, blocks: Sequence[Block], size: int) -> None:
        flat_indices = [block.index[:, :, None] * size + block.index[:, None] for block in blocks]
        distinct = np.unique(np.concatenate([flat.ravel() for flat in flat_indices]))
        self.entry_indices = [np.searchsorted(distinct, flat) for flat in flat_indices]
        self.rows, self.columns = np.divmod(distinct, size)
        self.size, self._row_starts = size, np.searchsorted(self.rows, np.arange(size + 1))

    def to_sparse_matrix(self, entries: Floats) -> Any:
        return csr_array((entries, self.columns, self._row_starts), shape=(self.size, self.size))

    def compute_products(self, left: Floats, right: Floats) -> Floats:
        """Return these entries of left rightᵀ."""
        if self.size**2 < 16 * len(self.rows):
            entries: Floats = (left @ right.T)[self.rows, self.columns]
            return entries
        chunks = (slice(i, i + _CHUNK_SIZE) for i in range(0, len(self.rows), _CHUNK_SIZE))
        return np.concatenate(
            [np.einsum("ij,ij->i", left[self.rows[c]], right[self.columns[c]]) for c in chunks]
        )


class LowRankProblem(InferenceProblem):
    def __init__(
        self, mean: Floats, basis: Floats, blocks: Sequence[Block], pattern: SparsityPattern
    ) -> None:
        super().__init__(mean, blocks)
        self.basis, self.pattern = basis, pattern

    def multiply_covariance(self, weights: Floats) -> Floats:
        return self.basis @ (self.basis.T @ weights)

    def multiply_factors(self, factors: Sequence[Factors]) -> WeightSpaceGaussian:
        precisions = [factor.precision for factor in factors]
        entries = self.sum_by_index(self.pattern.entry_indices, precisions, len(self.pattern.rows))
        shift = self.sum_by_latent([factor.shift for factor in factors])
        return WeightSpaceGaussian(self, shift, self.pattern.to_sparse_matrix(entries))


@dataclass(frozen=True, eq=False)
class WeightSpaceGaussian(Gaussian):
    problem: LowRankProblem
    precision: Any

    @cached_property
    def _posterior_inverse(self) -> tuple[Floats, float]:
        basis = self.problem.basis
        return invert_positive_definite(
            np.eye(basis.shape[1]) + basis.T @ self.multiply_precision(basis)
        )

    @property
    def weight_covariance(self) -> Floats:
        return self._posterior_inverse[0]

    @cached_property
    def _cross_covariance(self) -> Floats:
        return self.problem.basis @ self.weight_covariance

    def multiply_precision(self, array: Floats) -> Floats:
        return np.asarray(self.precision @ array)

    def multiply_covariance(self, array: Floats) -> Floats:
        return self._cross_covariance @ (self.problem.basis.T @ array)

    def compute_variances(self) -> Floats:
        variances: Floats = np.einsum("ij,ij->i", self._cross_covariance, self.problem.basis)
        return variances

    def compute_block_covariances(self) -> list[Floats]:
        entries = self.problem.pattern.compute_products(self._cross_covariance, self.problem.basis)
        return [entries[indices] for indices in self.problem.pattern.entry_indices]

    def compute_log_determinant(self) -> float:
        return self._posterior_inverse[1]
