"""A Gaussian prior times one Gaussian factor per response, shared by all inference methods."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from earmark.model.arrays import Floats, Ints
from earmark.model.blocks import Block
from earmark.model.parameters import Hyperparameters


class Factors(NamedTuple):
    """exp(shiftᵀx - xᵀ precision x / 2) on the latent values x of each row of a block."""

    precision: Floats
    shift: Floats


class InferenceProblem(ABC):
    """A prior N(mean, K) on latent values, and the observation blocks that depend on them."""

    def __init__(self, mean: Floats, blocks: Sequence[Block]) -> None:
        self.mean, self.blocks = mean, blocks

    @abstractmethod
    def multiply_covariance(self, weights: Floats) -> Floats:
        """Return K weights."""

    @abstractmethod
    def multiply_factors(self, factors: Sequence[Factors]) -> Gaussian: ...

    def sum_by_latent(self, rows: Sequence[Floats]) -> Floats:
        """Sum arrays shaped as the blocks' indices into one total for each latent value."""
        return self.sum_by_index([block.index for block in self.blocks], rows, len(self.mean))

    def sum_by_index(self, indices: Sequence[Ints], rows: Sequence[Floats], size: int) -> Floats:
        """Sum each block's `rows`, weighted by their counts, at `indices` of a vector (size,)."""
        totals = [
            np.bincount(index.ravel(), (row.T * block.count).T.ravel(), size)
            for block, index, row in zip(self.blocks, indices, rows, strict=True)
        ]
        total = sum(totals[1:], totals[0]) if totals else np.zeros(size)
        return total.astype(float, copy=False)


@dataclass(frozen=True, eq=False)
class Gaussian(ABC):
    """The prior N(m, K) times exp(bᵀf - fᵀWf / 2). Its covariance is K - KRK."""

    problem: InferenceProblem
    shift: Floats

    @abstractmethod
    def multiply_precision(self, array: Floats) -> Floats:
        """Return W array."""

    @abstractmethod
    def multiply_covariance(self, array: Floats) -> Floats:
        """Return the covariance times `array`."""

    @abstractmethod
    def compute_variances(self) -> Floats: ...

    @abstractmethod
    def compute_block_covariances(self) -> list[Floats]:
        """Return, for each block, the covariance of each row's latent values."""

    @abstractmethod
    def compute_log_determinant(self) -> float:
        """Return log |I + KW|."""

    def solve_system(self, array: Floats) -> Floats:
        """Return (I + WK)⁻¹ array."""
        return array - self.multiply_precision(self.multiply_covariance(array))

    @property
    def reduction(self) -> Floats:
        """R = (I + WK)⁻¹ W."""
        return self.solve_system(self.multiply_precision(np.eye(len(self.shift))))

    @cached_property
    def centred_shift(self) -> Floats:
        return self.shift - self.multiply_precision(self.problem.mean)

    @cached_property
    def mean(self) -> Floats:
        return self.problem.mean + self.multiply_covariance(self.centred_shift)

    @cached_property
    def alpha(self) -> Floats:
        """The weights with which mean = m + K alpha."""
        return self.solve_system(self.centred_shift)

    def compute_log_normalizer(self) -> float:
        """Return the log of the product's integral."""
        prior = self.problem.mean
        exponent = (self.shift + self.centred_shift) @ prior + self.centred_shift @ (
            self.mean - prior
        )
        return (float(exponent) - self.compute_log_determinant()) / 2


class EvidenceGradients(NamedTuple):
    """Derivatives of the log marginal likelihood (the evidence).

    `mean` is in the prior mean, `parameters` in the logs of likelihood hyperparameters, and `noise`
    in each block's `noise_variance`, if any. The derivative in K is (u alphaᵀ + alpha uᵀ - R) / 2,
    with u = mean - alpha / 2.
    """

    mean: Floats
    parameters: dict[str, float]
    noise: list[Floats | None]


class Approximation(Protocol):
    """The result of an inference method."""

    @property
    def gaussian(self) -> Gaussian: ...

    @property
    def alpha(self) -> Floats: ...

    def compute_log_marginal_likelihood(self) -> float: ...

    def compute_gradients(self) -> EvidenceGradients: ...


class Inference(Protocol):
    def __call__(
        self,
        problem: InferenceProblem,
        values: Hyperparameters,
        start: Approximation | None,
        tolerance: float,
    ) -> Approximation:
        """Approximate the posterior. `start` is a warm start: a fit at other `values`."""


FINITE_DIFFERENCE_STEP = 1e-4
"""The step in the log of a likelihood hyperparameter."""


def perturb_parameters(block: Block, values: Hyperparameters) -> list[tuple[str, Hyperparameters]]:
    """Return, for each fitted hyperparameter of `block`, its name and `values` with it stepped."""
    return [
        (
            parameter.name,
            {
                **values,
                parameter.name: parameter.get_value(values) * float(np.exp(FINITE_DIFFERENCE_STEP)),
            },
        )
        for parameter in block.family.parameters
        if parameter.prior is not None
    ]
