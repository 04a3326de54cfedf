"""Observation blocks: responses that share a likelihood and depend on a few latent values each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from earmark.model.arrays import Floats, Ints
from earmark.model.likelihoods.base import Likelihood, LogDensityDerivatives, NoisyLatentLikelihood
from earmark.model.likelihoods.ranking import SetLikelihood
from earmark.model.parameters import Hyperparameters, Parameter


@dataclass(frozen=True)
class LikelihoodFamily[L]:
    """A likelihood constructor, `build`, and the hyperparameters that it takes, in order."""

    build: Callable[..., L]
    parameters: tuple[Parameter, ...] = ()

    def make_likelihood(self, values: Hyperparameters) -> L:
        return self.build(*(parameter.get_value(values) for parameter in self.parameters))


@dataclass(frozen=True, eq=False)
class ContrastBlock:
    """Responses `y` (rows,) that each depend on one scalar, t = latent[index] @ signs.

    For a paired comparison, a row of `index` is (first, second, side bias) and `signs` is (-1, 1,
    1); for a rating they are (stimulus, scale offset) and (1, 1). A row represents `count`
    identical responses. `noise_variance` (rows,) is that of additional noise in t.
    """

    family: LikelihoodFamily[Likelihood]
    index: Ints
    signs: Floats
    y: Floats
    count: Floats
    noise_variance: Floats | None = None

    @cached_property
    def sign_products(self) -> Floats:
        return np.outer(self.signs, self.signs)

    def make_likelihood(self, values: Hyperparameters) -> Likelihood:
        likelihood = self.family.make_likelihood(values)
        return (
            likelihood
            if self.noise_variance is None
            else NoisyLatentLikelihood(likelihood, self.noise_variance)
        )

    def compute_derivatives(self, values: Hyperparameters, latent: Floats) -> LogDensityDerivatives:
        """Differentiate in `latent`, shaped as `index`. Negative curvatures are clipped to 0."""
        terms = self.make_likelihood(values).compute_derivatives(self.y, latent @ self.signs)
        curvature = np.maximum(terms.curvature, 0)[:, None, None] * self.sign_products
        return LogDensityDerivatives(
            terms.log_density, terms.gradient[:, None] * self.signs, curvature
        )

    def remove_lapses(self, values: Hyperparameters) -> Self:
        return replace(
            self, family=LikelihoodFamily(self.family.make_likelihood(values).remove_lapses)
        )

    def get_directions(self) -> Floats:
        """Return an orthonormal basis of the latent directions on which a row depends."""
        return self.signs[None] / np.linalg.norm(self.signs)


@dataclass(frozen=True, eq=False)
class RankingBlock:
    """Rankings: each row of `index` lists latent values, best first, and occurs `count` times."""

    family: LikelihoodFamily[SetLikelihood]
    index: Ints
    count: Floats

    def compute_derivatives(self, values: Hyperparameters, latent: Floats) -> LogDensityDerivatives:
        return self.family.make_likelihood(values).compute_derivatives(latent)

    def remove_lapses(self, values: Hyperparameters) -> Self:
        return replace(
            self, family=LikelihoodFamily(self.family.make_likelihood(values).remove_lapses)
        )

    def get_directions(self) -> Floats:
        return np.eye(self.index.shape[1])


type Block = ContrastBlock | RankingBlock
