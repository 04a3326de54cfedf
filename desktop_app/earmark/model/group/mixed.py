"""The Gaussian posterior of a linear mixed model, by block elimination.

A cell's score is the sum of one coefficient from each effect, and the coefficients of an effect
are N(0, its variance). Fixed effects have a large variance. The cells are partitioned into blocks,
usually by subject. Effects that are nested in the blocks are local, and are integrated out for each
block separately, so the cost is linear in the number of blocks.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from earmark.model.arrays import Floats, Ints
from earmark.model.group.terms import renumber_codes, sum_by_index

_BATCHED_COST_FACTOR = 4  # small batched products are slower than one large product
_MAX_DENSE_ENTRIES = 200_000


@dataclass(frozen=True, eq=False)
class Effect:
    name: str
    levels: Ints  # each cell's coefficient, numbered from 0, shape (cells,)
    is_local: bool = False
    weights: Floats | float = 1.0  # multiplies the coefficient in each cell
    min_level_count: int = 1  # reserves coefficients that no cell has

    @property
    def level_count(self) -> int:
        return max(int(self.levels.max()) + 1, self.min_level_count)


class Evidence(NamedTuple):
    """The likelihood exp(shift' f - f' precision f / 2) of the cells' scores f.

    `precision` has no entry between cells of different blocks.
    """

    precision: sparse.csr_array
    shift: Floats


class NormalEquations(NamedTuple):
    """`evidence` projected on the coefficients."""

    evidence: Evidence
    local_rows: Floats  # shape (blocks, local width, local width + global width)
    global_rows: Floats  # shape (global count, global count)


class MixedDesign:
    """The layout of `effects`, whose global coefficients are numbered in the order given."""

    def __init__(self, blocks: Ints, effects: Sequence[Effect]) -> None:
        self.effects = effects
        self.blocks = renumber_codes(blocks)[1]
        self.block_count = int(self.blocks.max()) + 1
        self.is_local = np.array([effect.is_local for effect in effects])
        counts = np.array([effect.level_count for effect in effects])
        self.offsets = np.zeros(len(effects), np.intp)
        for mask in (self.is_local, ~self.is_local):
            self.offsets[mask] = np.cumsum(counts[mask]) - counts[mask]
        codes = np.column_stack([effect.levels for effect in effects]) + self.offsets
        self.weights: Floats = np.column_stack(
            [np.broadcast_to(e.weights, len(blocks)) for e in effects]
        )
        self.global_effects = np.repeat(np.flatnonzero(~self.is_local), counts[~self.is_local])
        self.global_count = len(self.global_effects)
        self.global_codes = codes[:, ~self.is_local]

        local_index, _ = self._renumber_by_block(codes[:, self.is_local])
        self.local_width = int(local_index.max(initial=0)) + 1
        # Padding belongs to an extra effect with zero variance.
        self.local_effects = np.full((self.block_count, self.local_width), len(effects))
        self.local_effects[self.blocks[:, None], local_index] = np.flatnonzero(self.is_local)
        self.local_codes = local_index + self.local_width * self.blocks[:, None]

        # Each block's global coefficients; None if blocks use so many that all keep the full set.
        self.block_columns: Ints | None
        global_index, self.block_columns = self._renumber_by_block(self.global_codes)
        self.global_width = self.block_columns.shape[1]
        if 2 * self.global_width > self.global_count:
            global_index, self.block_columns = self.global_codes, None
            self.global_width = self.global_count
        self.width = self.local_width + self.global_width
        self.index = np.empty_like(codes)  # each coefficient's position within its block
        self.index[:, self.is_local] = local_index
        self.index[:, ~self.is_local] = global_index + self.local_width

    def estimate_operation_count(self) -> float:
        """Return the approximate number of multiplications in one `MixedPosterior`."""
        factor = 1 if self.block_columns is None else _BATCHED_COST_FACTOR
        block_cost = factor * self.local_width * self.width**2
        return float(self.block_count * block_cost + self.global_count**3)

    def count_array_entries(self) -> int:
        """Return the size of the largest array in one `MixedPosterior`."""
        gathered = 0 if self.block_columns is None else self.global_width**2
        return self.block_count * max(self.local_width * self.width, gathered)

    @cached_property
    def local_loadings(self) -> sparse.csr_array:
        size = self.local_effects.size
        return build_loadings(self.local_codes, self.weights[:, self.is_local], size)

    @cached_property
    def global_loadings(self) -> sparse.csr_array:
        return build_loadings(self.global_codes, self.weights[:, ~self.is_local], self.global_count)

    @cached_property
    def transposed_loadings(self) -> tuple[sparse.csc_array, sparse.csc_array]:
        return self.local_loadings.T, self.global_loadings.T

    def project_evidence(self, evidence: Evidence) -> NormalEquations:
        products = (
            left @ (evidence.precision @ right)
            for left, right in zip(self.transposed_loadings, self._right_loadings, strict=True)
        )
        local_rows, global_rows = (
            product if isinstance(product, np.ndarray) else product.toarray("C")
            for product in products
        )
        shape = self.block_count, self.local_width, self.width
        return NormalEquations(evidence, local_rows.reshape(shape), global_rows)

    @cached_property
    def _right_loadings(self) -> list[Floats | sparse.csr_array]:
        """The loadings of each block's coefficients and of the global ones; dense if small."""
        matrices = build_loadings(self.index, self.weights, self.width), self.global_loadings
        return [m.toarray() if math.prod(m.shape) <= _MAX_DENSE_ENTRIES else m for m in matrices]

    def _renumber_by_block(self, codes: Ints) -> tuple[Ints, Ints]:
        """Number each block's distinct `codes` from 0; also return them, padded with 0."""
        size = int(codes.max(initial=0)) + 1
        keys, inverse = renumber_codes(self.blocks[:, None] * size + codes)
        block = keys // size
        index = np.arange(len(keys)) - np.searchsorted(block, block)
        distinct = np.zeros((self.block_count, index.max(initial=0) + 1), np.intp)
        distinct[block, index] = keys % size
        return index[inverse], distinct


def build_loadings(columns: Ints, weights: Floats, column_count: int) -> sparse.csr_array:
    """Return the matrix whose row i has `weights[i]` at `columns[i]`."""
    row_count, width = columns.shape
    row_starts = width * np.arange(row_count + 1)
    return sparse.csr_array(
        (weights.ravel(), columns.ravel(), row_starts), (row_count, column_count)
    )


class MixedPosterior:
    """The posterior given each effect's variance, and the evidence divided by `noise_variance`."""

    def __init__(
        self,
        design: MixedDesign,
        equations: NormalEquations,
        variances: Floats,
        noise_variance: float = 1.0,
    ) -> None:
        self.design, self.variances = design, variances
        precision = equations.evidence.precision
        self.precision = precision if noise_variance == 1 else precision / noise_variance
        self.shift = equations.evidence.shift / noise_variance
        sds, width = np.sqrt(np.append(variances, 0)), design.local_width
        self._local_sd, global_sd = sds[design.local_effects], sds[design.global_effects]
        # Coefficients are divided by their prior SD, so that a variance can approach zero.
        rows = equations.local_rows * (self._local_sd[:, :, None] / noise_variance)
        self._local_precision = np.eye(width) + rows[:, :, :width] * self._local_sd[:, None]
        self._local_covariance: Floats = np.asarray(
            np.linalg.inv(self._local_precision), dtype=float
        )
        self._cross_precision: Floats = rows[:, :, width:]
        self._coupling: Floats = self._local_covariance @ self._cross_precision
        schur = equations.global_rows / noise_variance - self._sum_blocks()
        scale = np.outer(global_sd, global_sd)
        self._global_precision = np.eye(design.global_count) + scale * schur
        self.scaled_covariance = np.asarray(np.linalg.inv(self._global_precision), dtype=float)
        self.global_covariance: Floats = scale * self.scaled_covariance
        local_mean, global_mean = self._solve(self.shift[:, None])
        self._local_mean, self.global_mean = local_mean[:, 0], global_mean[:, 0]
        self.cell_mean = self._sum_effects(local_mean, global_mean)[:, 0]

    @property
    def cell_gradient(self) -> Floats:
        """The gradient of the log likelihood at `cell_mean`."""
        gradient: Floats = self.shift - self.precision @ self.cell_mean
        return gradient

    def compute_log_evidence(self) -> float:
        """Return the log marginal likelihood, without the likelihood's own normaliser."""
        precisions = self._local_precision, self._global_precision
        log_determinant = sum(np.linalg.slogdet(matrix).logabsdet.sum() for matrix in precisions)
        return float(self.shift @ self.cell_mean - log_determinant) / 2

    def compute_sums_of_squares(self) -> Floats:
        """Return each effect's sum of squared posterior means."""
        return self._sum_by_effect(self._local_mean**2, self.global_mean**2)

    def compute_effective_dof(self) -> Floats:
        """Return the effective number of each effect's coefficients that the evidence fixes."""
        local_variance = np.einsum("bii->bi", self._local_covariance) + np.vecdot(
            self._coupled_covariance, self._coupling
        )
        return self._sum_by_effect(1 - local_variance, 1 - self.scaled_covariance.diagonal())

    def compute_effect_contributions(self) -> Floats:
        """Return each effect's part of `cell_mean`, shape (cells, effects)."""
        design = self.design
        means = np.empty(design.weights.shape)
        means[:, design.is_local] = self._local_mean[design.local_codes]
        means[:, ~design.is_local] = self.global_mean[design.global_codes]
        return means * design.weights

    def multiply_marginal_precision(self, vectors: Floats) -> Floats:
        """Multiply `vectors` (cells, n) by the inverse marginal covariance of the observations."""
        shifts = self.precision @ vectors
        product: Floats = shifts - self.precision @ self._sum_effects(*self._solve(shifts))
        return product

    def differentiate_variances(self, functionals: Floats) -> Floats:
        """Return d Var(functional) / d variance, shape (functionals, effects).

        `functionals` has shape (functionals, global count).
        """
        global_covariance = self.global_covariance @ functionals.T
        local_covariance = self._local_sd.reshape(-1, 1) * (self._flat_coupling @ global_covariance)
        pairs = zip(local_covariance.T**2, global_covariance.T**2, strict=True)
        return np.array([self._sum_by_effect(*pair) for pair in pairs]) / self.variances**2

    def compute_cell_covariances(self, cells: Ints) -> Floats:
        """Return the covariance of each row of `cells`, which lie in one block."""
        design = self.design
        spread = self._cell_coefficient_covariance[
            cells[:, :, None, None], design.index[cells][:, None]
        ]
        covariances: Floats = np.einsum("rije,rje->rij", spread, design.weights[cells])
        return covariances

    @cached_property
    def _cell_coefficient_covariance(self) -> Floats:
        """The covariance of each cell with its block's coefficients, shape (cells, width)."""
        design, sd = self.design, self._local_sd[:, :, None]
        width = design.local_width
        joint = np.empty((design.block_count, design.width, design.width))
        local = self._local_covariance + self._coupled_covariance @ self._coupling.mT
        joint[:, :width, :width] = sd * local * sd.mT
        joint[:, :width, width:] = -sd * self._coupled_covariance
        joint[:, width:, :width] = joint[:, :width, width:].mT
        joint[:, width:, width:] = self._block_global_covariance
        rows = joint[design.blocks[:, None], design.index]
        covariance: Floats = (design.weights[:, None] @ rows)[:, 0]
        return covariance

    @cached_property
    def _block_global_covariance(self) -> Floats:
        if (columns := self.design.block_columns) is None:
            return self.global_covariance
        return self.global_covariance[columns[:, :, None], columns[:, None]]

    @cached_property
    def _coupled_covariance(self) -> Floats:
        if self.design.block_columns is None:
            product: Floats = self._flat_cross_precision @ self.global_covariance
            return self._local_covariance @ product.reshape(self._coupling.shape)
        return self._coupling @ self._block_global_covariance

    @cached_property
    def _flat_cross_precision(self) -> Floats | sparse.csr_array:
        rows = self._cross_precision.reshape(-1, self.design.global_width)
        is_sparse = rows.size > _MAX_DENSE_ENTRIES and np.count_nonzero(rows) < rows.size / 8
        return sparse.csr_array(rows) if is_sparse else rows

    @cached_property
    def _flat_coupling(self) -> Floats | sparse.csr_array:
        """Minus the slope of each scaled local coefficient on each global coefficient."""
        design = self.design
        rows = self._coupling.reshape(-1, design.global_width)
        if design.block_columns is None:
            return rows
        columns = np.repeat(design.block_columns, design.local_width, axis=0)
        return build_loadings(columns, rows, design.global_count)

    def _sum_blocks(self) -> Floats:
        """Return the precision of the global coefficients that the local ones absorb."""
        count = self.design.global_count
        if (columns := self.design.block_columns) is None:
            total: Floats = self._flat_cross_precision.T @ self._coupling.reshape(-1, count)
            return total
        entries = columns[:, :, None] * count + columns[:, None]
        total = sum_by_index(entries, self._cross_precision.mT @ self._coupling, count * count)
        return total.reshape(count, count)

    def _solve(self, shifts: Floats) -> tuple[Floats, Floats]:
        """Return the local and global posterior means for each column of `shifts` (cells, n)."""
        sd = self._local_sd.reshape(-1, 1)
        local_shifts, global_shifts = (
            matrix @ shifts for matrix in self.design.transposed_loadings
        )
        local_shifts *= sd
        global_shifts -= self._flat_coupling.T @ local_shifts
        global_means = self.global_covariance @ global_shifts
        uncoupled = self._local_covariance @ local_shifts.reshape(*self._local_sd.shape, -1)
        local_means = uncoupled.reshape(local_shifts.shape) - self._flat_coupling @ global_means
        return sd * local_means, global_means

    def _sum_effects(self, local_means: Floats, global_means: Floats) -> Floats:
        design = self.design
        total: Floats = design.local_loadings @ local_means + design.global_loadings @ global_means
        return total

    def _sum_by_effect(self, local_values: Floats, global_values: Floats) -> Floats:
        design, count = self.design, len(self.variances)
        local_sums = sum_by_index(design.local_effects, local_values, count)[:count]
        return local_sums + sum_by_index(design.global_effects, global_values, count)
