"""Expectation propagation (EP), parallel and damped, for likelihoods of one scalar t."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from earmark.model.arrays import Floats
from earmark.model.blocks import ContrastBlock
from earmark.model.inference.gaussian import (
    FINITE_DIFFERENCE_STEP,
    Approximation,
    EvidenceGradients,
    Factors,
    Gaussian,
    InferenceProblem,
    perturb_parameters,
)
from earmark.model.likelihoods.base import LogDensityDerivatives
from earmark.model.parameters import Hyperparameters

_MAX_SWEEPS = 60


class Sites(NamedTuple):
    """Site approximations: exp(shift t - precision t² / 2) replaces each response's likelihood."""

    precision: Floats
    shift: Floats

    def to_factors(self, block: ContrastBlock) -> Factors:
        return Factors(
            self.precision[:, None, None] * block.sign_products, self.shift[:, None] * block.signs
        )


class Cavities(NamedTuple):
    """Cavity distributions: the posterior of each response's t without that response's site."""

    mean: Floats
    variance: Floats


def match_moments(cavity: Cavities, tilted: LogDensityDerivatives) -> Sites:
    """Return the sites whose product with `cavity` has the tilted mean and variance.

    A response that would increase the variance, such as a probable lapse, only shifts the mean:
    negative site precisions can make parallel updates diverge.
    """
    variance_reduction = np.minimum(np.maximum(tilted.curvature * cavity.variance, 0), 1 - 1e-6)
    precision = variance_reduction / ((1 - variance_reduction) * cavity.variance)
    return Sites(precision, tilted.gradient / (1 - variance_reduction) + precision * cavity.mean)


@dataclass(frozen=True, eq=False)
class EpApproximation:
    """The prior times one Gaussian site for each response."""

    problem: InferenceProblem
    values: Hyperparameters
    sites: list[Sites]
    gaussian: Gaussian

    @classmethod
    def from_sites(
        cls, problem: InferenceProblem, values: Hyperparameters, sites: list[Sites]
    ) -> EpApproximation:
        factors = [
            site.to_factors(block)
            for block, site in zip(get_contrast_blocks(problem), sites, strict=True)
        ]
        return cls(problem, values, sites, problem.multiply_factors(factors))

    @property
    def alpha(self) -> Floats:
        return self.gaussian.alpha

    @cached_property
    def cavities(self) -> list[Cavities]:
        cavities = []
        covariances = self.gaussian.compute_block_covariances()
        for block, site, covariance in zip(
            get_contrast_blocks(self.problem), self.sites, covariances, strict=True
        ):
            mean = self.gaussian.mean[block.index] @ block.signs
            variance = np.maximum(
                covariance.reshape(len(covariance), -1) @ block.sign_products.ravel(), 1e-12
            )
            removed = variance * np.minimum(block.count, 1)
            remaining = np.maximum(1 - removed * site.precision, 1e-9)
            cavities.append(
                Cavities((mean - removed * site.shift) / remaining, variance / remaining)
            )
        return cavities

    @cached_property
    def _log_normalizers(self) -> list[LogDensityDerivatives]:
        """The log mass of each response's likelihood under its cavity."""
        return [
            block.make_likelihood(self.values).compute_log_normalizer(block.y, *cavity)
            for block, cavity in zip(get_contrast_blocks(self.problem), self.cavities, strict=True)
        ]

    def compute_log_marginal_likelihood(self) -> float:
        total = self.gaussian.compute_log_normalizer()
        for block, (precision, shift), (mean, variance), tilted in zip(
            self.problem.blocks, self.sites, self.cavities, self._log_normalizers, strict=True
        ):
            # Each site is rescaled to have the likelihood's mass under the cavity.
            variance_ratio = 1 + precision * variance
            exponent = (
                2 * shift * mean + shift**2 * variance - precision * mean**2
            ) / variance_ratio
            total += float(
                block.count @ (tilted.log_density - (exponent - np.log(variance_ratio)) / 2)
            )
        return total

    def compute_gradients(self) -> EvidenceGradients:
        """At a fixed point the terms from site changes cancel (Rasmussen and Williams, 5.27)."""
        parameter_gradients: dict[str, float] = defaultdict(float)
        noise_gradients: list[Floats | None] = []
        for block, cavity, tilted in zip(
            get_contrast_blocks(self.problem), self.cavities, self._log_normalizers, strict=True
        ):
            noise_gradients.append(block.count * (tilted.gradient**2 - tilted.curvature) / 2)
            for name, values in perturb_parameters(block, self.values):
                perturbed = (
                    block.make_likelihood(values)
                    .compute_log_normalizer(block.y, *cavity)
                    .log_density
                )
                parameter_gradients[name] += (
                    float(block.count @ (perturbed - tilted.log_density)) / FINITE_DIFFERENCE_STEP
                )
        return EvidenceGradients(self.alpha, parameter_gradients, noise_gradients)


def get_contrast_blocks(problem: InferenceProblem) -> list[ContrastBlock]:
    return cast(list[ContrastBlock], problem.blocks)


def _make_initial_sites(block: ContrastBlock, values: Hyperparameters) -> Sites:
    centre, precision = block.make_likelihood(values).approximate_peak(block.y)
    return Sites(precision, precision * centre)


def infer_exactly(
    problem: InferenceProblem,
    values: Hyperparameters,
    start: Approximation | None = None,
    tolerance: float = 0.0,
) -> EpApproximation:
    """Return the exact posterior for Gaussian likelihoods, which equal their sites."""
    sites = [_make_initial_sites(block, values) for block in get_contrast_blocks(problem)]
    return EpApproximation.from_sites(problem, values, sites)


def run_expectation_propagation(
    problem: InferenceProblem,
    values: Hyperparameters,
    start: Approximation | None = None,
    tolerance: float = 1e-6,
) -> EpApproximation:
    """Sweep until no posterior mean or SD changes by more than `tolerance` times that SD."""
    blocks = get_contrast_blocks(problem)
    likelihoods = [block.make_likelihood(values) for block in blocks]
    if isinstance(start, EpApproximation):
        state = EpApproximation.from_sites(problem, values, start.sites)
    else:
        state = infer_exactly(problem, values)
    step, last_move = 1.0, np.zeros(len(problem.mean))
    for _ in range(_MAX_SWEEPS):
        sites = []
        for block, likelihood, old, cavity in zip(
            blocks, likelihoods, state.sites, state.cavities, strict=True
        ):
            new = match_moments(cavity, likelihood.compute_log_normalizer(block.y, *cavity))
            sites.append(Sites(*(a + step * (b - a) for a, b in zip(old, new, strict=True))))
        before, state = state.gaussian, EpApproximation.from_sites(problem, values, sites)
        variance = np.maximum(state.gaussian.compute_variances(), 1e-12)
        move = (state.gaussian.mean - before.mean) / np.sqrt(variance) / step
        sd_change = np.abs(before.compute_variances() / variance - 1).max() / (2 * step)
        if max(np.abs(move).max(), sd_change) < tolerance:
            break
        # Damping slows convergence, so it increases only when a sweep reverses the previous one.
        oscillating = move @ last_move < -0.5 * (last_move @ last_move)
        step = max(0.6 * step, 0.1) if oscillating else min(1.1 * step, 1.0)
        last_move = move
    return state
