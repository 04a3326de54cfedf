"""The Laplace approximation, for any likelihood (Rasmussen and Williams, algorithms 3.1, 5.1)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from earmark.model.arrays import Floats, Ints
from earmark.model.blocks import Block, ContrastBlock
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

_MAX_ITERATIONS = 100
_MAX_HALVINGS = 20
_MAX_STEP_LENGTH = 3.0


class _Iterate:
    """The unnormalised log posterior at f = m + K alpha."""

    def __init__(
        self,
        problem: InferenceProblem,
        blocks: Sequence[Block],
        values: Hyperparameters,
        alpha: Floats,
    ) -> None:
        self.alpha = alpha
        deviation = problem.multiply_covariance(alpha)
        self.latents = [(problem.mean + deviation)[block.index] for block in blocks]
        self.derivatives: list[LogDensityDerivatives] = []
        self.objective_value = -float(alpha @ deviation) / 2
        for block, latent in zip(blocks, self.latents, strict=True):
            self.derivatives.append(block.compute_derivatives(values, latent))
            self.objective_value += float(block.count @ self.derivatives[-1].log_density)

    def to_factors(self) -> list[Factors]:
        return [
            Factors(
                terms.curvature, terms.gradient + np.einsum("nij,nj->ni", terms.curvature, latent)
            )
            for terms, latent in zip(self.derivatives, self.latents, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class LaplaceApproximation:
    """A Gaussian with the posterior's mode and its curvature at the mode."""

    problem: InferenceProblem
    values: Hyperparameters
    mode: _Iterate

    @property
    def alpha(self) -> Floats:
        return self.mode.alpha

    @cached_property
    def gaussian(self) -> Gaussian:
        return self.problem.multiply_factors(self.mode.to_factors())

    def compute_log_marginal_likelihood(self) -> float:
        return self.mode.objective_value - self.gaussian.compute_log_determinant() / 2

    def compute_gradients(self) -> EvidenceGradients:
        """Include the `implicit` term: hyperparameters move the mode, and so the curvature."""
        covariances = self.gaussian.compute_block_covariances()
        rows = list(
            zip(
                self.problem.blocks,
                self.mode.latents,
                self.mode.derivatives,
                covariances,
                strict=True,
            )
        )

        def compute_log_det_change(
            perturbed: LogDensityDerivatives, terms: LogDensityDerivatives, covariance: Floats
        ) -> Floats:
            trace: Floats = np.einsum(
                "nij,nij->n", terms.curvature - perturbed.curvature, covariance
            )
            return trace / 2

        latent_gradients = []
        for block, latent, _, covariance in rows:
            gradient = np.zeros_like(latent)
            for direction in block.get_directions():
                up, down = (
                    block.compute_derivatives(self.values, latent + step * direction)
                    for step in (1e-2, -1e-2)
                )
                gradient += compute_log_det_change(up, down, covariance)[:, None] * direction / 2e-2
            latent_gradients.append(gradient)
        implicit = self.gaussian.solve_system(self.problem.sum_by_latent(latent_gradients))
        mode_shift = self.problem.multiply_covariance(implicit)

        def compute_change(
            perturbed: LogDensityDerivatives,
            terms: LogDensityDerivatives,
            covariance: Floats,
            index: Ints,
        ) -> Floats:
            via_mode: Floats = ((perturbed.gradient - terms.gradient) * mode_shift[index]).sum(
                axis=1
            )
            return (
                perturbed.log_density
                - terms.log_density
                + compute_log_det_change(perturbed, terms, covariance)
                + via_mode
            )

        parameter_gradients: dict[str, float] = defaultdict(float)
        noise_gradients: list[Floats | None] = []
        for block, latent, terms, covariance in rows:
            for name, values in perturb_parameters(block, self.values):
                row_changes = compute_change(
                    block.compute_derivatives(values, latent), terms, covariance, block.index
                )
                parameter_gradients[name] += (
                    float(block.count @ row_changes) / FINITE_DIFFERENCE_STEP
                )
            noise_gradients.append(None)
            if isinstance(block, ContrastBlock) and block.noise_variance is not None:
                perturbed = replace(
                    block, noise_variance=block.noise_variance + FINITE_DIFFERENCE_STEP
                ).compute_derivatives(self.values, latent)
                noise_gradients[-1] = (
                    block.count
                    * compute_change(perturbed, terms, covariance, block.index)
                    / FINITE_DIFFERENCE_STEP
                )
        return EvidenceGradients(self.alpha + implicit, parameter_gradients, noise_gradients)


def run_laplace(
    problem: InferenceProblem,
    values: Hyperparameters,
    start: Approximation | None = None,
    tolerance: float = 1e-6,
) -> LaplaceApproximation:
    """Find the mode by Newton's method, until a step gains less than `tolerance` squared."""
    if isinstance(start, LaplaceApproximation):
        alpha = problem.multiply_factors(start.mode.to_factors()).alpha
    else:
        # With lapses, a response far from the prior mean has almost no gradient; start without.
        lapse_free = [block.remove_lapses(values) for block in problem.blocks]
        alpha = _find_mode(problem, lapse_free, values, np.zeros(len(problem.mean)), 0.5).alpha
    return LaplaceApproximation(
        problem, values, _find_mode(problem, problem.blocks, values, alpha, tolerance)
    )


def _find_mode(
    problem: InferenceProblem,
    blocks: Sequence[Block],
    values: Hyperparameters,
    alpha: Floats,
    tolerance: float,
) -> _Iterate:
    point = _Iterate(problem, blocks, values, alpha)
    for _ in range(_MAX_ITERATIONS):
        step = problem.multiply_factors(point.to_factors()).alpha - point.alpha
        step /= max(1.0, np.abs(problem.multiply_covariance(step)).max() / _MAX_STEP_LENGTH)
        for halvings in range(_MAX_HALVINGS):
            candidate = _Iterate(problem, blocks, values, point.alpha + step / 2**halvings)
            if candidate.objective_value >= point.objective_value:
                break
        else:
            break
        gain, point = candidate.objective_value - point.objective_value, candidate
        if gain < tolerance**2:
            break
    return point
