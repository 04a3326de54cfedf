"""A Gaussian prior with a dense covariance matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.model.arrays import Floats
from earmark.model.blocks import Block
from earmark.model.inference.gaussian import Factors, Gaussian, InferenceProblem
from earmark.model.linalg import invert_positive_definite, solve_linear_system

_MIN_INVERSION_SIZE = 96
_MAX_CONDITION_NUMBER = 1e5


class DenseProblem(InferenceProblem):
    def __init__(self, mean: Floats, covariance: Floats, blocks: Sequence[Block]) -> None:
        super().__init__(mean, blocks)
        self.covariance = covariance
        self.flat_indices = [
            block.index[:, :, None] * len(mean) + block.index[:, None] for block in blocks
        ]

    def multiply_covariance(self, weights: Floats) -> Floats:
        return self.covariance @ weights

    def multiply_factors(self, factors: Sequence[Factors]) -> Gaussian:
        size = len(self.mean)
        precision = self.sum_by_index(
            self.flat_indices, [factor.precision for factor in factors], size * size
        )
        precision = precision.reshape(size, size)
        shift = self.sum_by_latent([factor.shift for factor in factors])
        if self._prior_inverse is None:
            return _SolvedGaussian(self, shift, precision)
        return _InvertedGaussian(self, shift, precision, *self._prior_inverse)

    @cached_property
    def _prior_inverse(self) -> tuple[Floats, float] | None:
        """K⁻¹ and log |K|, or None if K is ill-conditioned or too small for inversion to pay."""
        variances = self.covariance.diagonal()
        if len(variances) < _MIN_INVERSION_SIZE or variances.min() <= 0:
            return None
        if np.count_nonzero(self.covariance) == len(variances):
            return np.diag(1 / variances), float(np.log(variances).sum())
        try:
            precision, log_determinant = invert_positive_definite(self.covariance)
        except np.linalg.LinAlgError:
            return None
        well_conditioned = (precision.diagonal() * variances).max() < _MAX_CONDITION_NUMBER
        return (precision, log_determinant) if well_conditioned else None


@dataclass(frozen=True, eq=False)
class _SolvedGaussian(Gaussian):
    """K is never inverted, so duplicate stimuli and low-rank kernels need no jitter."""

    problem: DenseProblem
    precision: Floats

    @cached_property
    def _system(self) -> Floats:
        """I + KW."""
        system = self.problem.covariance @ self.precision
        system.flat[:: len(system) + 1] += 1
        return system

    @cached_property
    def covariance(self) -> Floats:
        return solve_linear_system(self._system, self.problem.covariance)

    @cached_property
    def reduction(self) -> Floats:
        return self.solve_system(self.precision)

    def multiply_precision(self, array: Floats) -> Floats:
        return self.precision @ array

    def multiply_covariance(self, array: Floats) -> Floats:
        return self.covariance @ array

    def solve_system(self, array: Floats) -> Floats:
        return solve_linear_system(self._system.T, array)

    def compute_variances(self) -> Floats:
        return self.covariance.diagonal()

    def compute_block_covariances(self) -> list[Floats]:
        return [self.covariance.take(indices) for indices in self.problem.flat_indices]

    def compute_log_determinant(self) -> float:
        return float(np.linalg.slogdet(self._system).logabsdet)


@dataclass(frozen=True, eq=False)
class _InvertedGaussian(_SolvedGaussian):
    """Computes the covariance as (K⁻¹ + W)⁻¹, at under a third of the cost."""

    prior_precision: Floats
    prior_log_determinant: float

    @cached_property
    def _posterior_inverse(self) -> tuple[Floats, float]:
        return invert_positive_definite(self.prior_precision + self.precision)

    @cached_property
    def covariance(self) -> Floats:
        return self._posterior_inverse[0]

    @cached_property
    def reduction(self) -> Floats:
        diagonal = self.prior_precision.diagonal()
        if np.count_nonzero(self.prior_precision) == len(diagonal):
            return self.prior_precision - diagonal[:, None] * self.covariance * diagonal
        return self.solve_system(self.precision)

    def solve_system(self, array: Floats) -> Floats:
        return self.prior_precision @ self.multiply_covariance(array)

    def compute_log_determinant(self) -> float:
        return self.prior_log_determinant + self._posterior_inverse[1]
