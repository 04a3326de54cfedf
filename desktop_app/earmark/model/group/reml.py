"""Variance components by restricted maximum likelihood (REML), and Satterthwaite's F tests.

The optimiser is average-information REML (Gilmour, Thompson and Cullis, 1995).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from earmark.model.arrays import Bools, Floats
from earmark.model.group.mixed import Evidence, MixedDesign, MixedPosterior, NormalEquations

MIN_VARIANCE = 1e-7
"""The value that stands for a variance of zero, for observations with a variance of about 1."""

LARGE_MODEL_COST = 2e8
"""The multiplications in one evaluation above which a model is fitted more coarsely."""

_MAX_ITERATIONS = 50
_MAX_STEP_HALVINGS = 5
_MAX_GROWTH = 3.0  # in one step, of a variance over the sum of all
# Of twice the log likelihood that a further step would gain. At 0.1, each variance is within a
# third of its standard error of the optimum.
_TOLERANCE, _LARGE_MODEL_TOLERANCE = 1e-6, 0.1
_UNIDENTIFIED_VARIANCE_RATIO = 0.1  # of a contrast's posterior variance to its prior variance


class FStatistic(NamedTuple):
    f: float
    numerator_dof: int
    denominator_dof: float


@dataclass(frozen=True, eq=False)
class RemlProblem:
    """The first `fixed_count` effects of `design` are fixed, with prior `fixed_variance`.

    If `min_residual_variance` is given, the evidence is one observation of each cell with unit
    precision, and its residual variance is estimated too, as the last of the variances.
    """

    design: MixedDesign
    evidence: Evidence
    fixed_count: int
    fixed_variance: float
    min_residual_variance: float | None = None

    @cached_property
    def equations(self) -> NormalEquations:
        return self.design.project_evidence(self.evidence)

    @cached_property
    def lower_bounds(self) -> Floats:
        bounds = [MIN_VARIANCE] * (len(self.design.effects) - self.fixed_count)
        return np.array([*bounds, *filter(None, [self.min_residual_variance])])


class RemlFit:
    """The model at the given `variances` of its random effects."""

    def __init__(self, problem: RemlProblem, variances: Floats) -> None:
        self.problem, self.variances = problem, variances
        self._has_residual = problem.min_residual_variance is not None
        self._noise_variance = float(variances[-1]) if self._has_residual else 1.0
        all_variances = np.append(np.full(problem.fixed_count, problem.fixed_variance), variances)
        self.posterior = MixedPosterior(
            problem.design,
            problem.equations,
            all_variances[: len(problem.design.effects)],
            self._noise_variance,
        )
        self.log_likelihood = self.posterior.compute_log_evidence()
        if self._has_residual:
            y, noise = problem.evidence.shift, self._noise_variance
            self.log_likelihood -= float(y @ y / noise + len(y) * np.log(noise)) / 2

    @property
    def gradient(self) -> Floats:
        """The gradient of the restricted log likelihood in the variances."""
        observed, expected = self._squared_scores
        return (observed - expected) / 2

    def compute_newton_step(self) -> tuple[Floats, float]:
        """Return the step in the variances, and twice its expected gain in log likelihood."""
        gradient = self.gradient
        is_free = self._is_interior | (gradient > 0)
        step = np.zeros_like(gradient)
        information = self._information[np.ix_(is_free, is_free)]
        step[is_free] = np.linalg.solve(information, gradient[is_free])
        return step, float(step @ gradient)

    def compute_fixed_point_step(self) -> Floats:
        """Return MacKay's step, which converges slowly but needs no curvature."""
        observed, expected = self._squared_scores
        return self.variances * (observed / expected - 1)

    def compute_variance_intervals(self) -> Floats:
        """Return approximate 95% CIs of the variances, shape (2, variances).

        A variance plus the noise through which it is observed is taken as a scaled chi-square,
        as a mean square is in a balanced design.
        """
        _, expected = self._squared_scores
        sampling_variance = np.linalg.inv(self._information).diagonal()
        mean_square = expected * sampling_variance / 2
        dof = np.maximum(expected * mean_square, 1)
        bounds = mean_square * dof / chdtri(dof, np.array([[0.025], [0.975]]))
        intervals: Floats = np.maximum(bounds - mean_square + self.variances, 0)
        return intervals

    def test_contrasts(self, contrasts: Floats) -> FStatistic | None:
        """Test that `contrasts` of the fixed coefficients are all zero, as lmerTest does.

        Directions that only the prior determines are left out. Return None if all are.
        """
        posterior, size = self.posterior, contrasts.shape[1]
        variances, rotation = np.linalg.eigh(
            contrasts @ posterior.global_covariance[:size, :size] @ contrasts.T
        )
        directions = rotation.T @ contrasts
        prior_variances = self.problem.fixed_variance * np.vecdot(directions, directions)
        is_identified = variances < _UNIDENTIFIED_VARIANCE_RATIO * prior_variances
        if not is_identified.any():
            return None
        variances = variances[is_identified]
        padding = (0, 0), (0, len(posterior.global_mean) - size)
        directions = np.pad(directions[is_identified], padding)
        f = float(np.mean((directions @ posterior.global_mean) ** 2 / variances))
        gradients = posterior.differentiate_variances(directions)
        if self._has_residual:  # Euler's theorem: the covariance is homogeneous in the variances
            remainder = variances - gradients @ posterior.variances
            gradients = np.column_stack([gradients, remainder / self._noise_variance])
        gradients = gradients[:, self.problem.fixed_count :][:, self._is_interior]
        covariance = self._interior_covariance
        dofs = 2 * variances**2 / np.maximum(np.vecdot(gradients @ covariance, gradients), 1e-30)
        return FStatistic(f, len(dofs), _combine_dofs(dofs))

    @property
    def _is_interior(self) -> Bools:
        is_interior: Bools = self.variances > self.problem.lower_bounds
        return is_interior

    @cached_property
    def _interior_covariance(self) -> Floats:
        """The sampling covariance of the variances that are above their bounds.

        It is the inverse of the observed information, which the average information approaches in
        a large model, and replaces there.
        """
        interior = np.flatnonzero(self._is_interior)
        information = self._information[np.ix_(interior, interior)]
        if len(interior) and self.problem.design.estimate_operation_count() < LARGE_MODEL_COST:
            steps = 1e-4 * np.diag(self._information.diagonal() ** -0.5)[interior]
            differences = np.array(
                [
                    (self.gradient - RemlFit(self.problem, self.variances + step).gradient)
                    / step.sum()
                    for step in steps
                ]
            )[:, interior]
            observed = (differences + differences.T) / 2
            if np.linalg.eigvalsh(observed)[0] > 0:
                information = observed
        return np.asarray(np.linalg.inv(information), dtype=float)

    @cached_property
    def _squared_scores(self) -> tuple[Floats, Floats]:
        """Return y' P V P y and its expectation tr(P V), for each variance's pattern V."""
        posterior, start = self.posterior, self.problem.fixed_count
        effective_dof = posterior.compute_effective_dof()
        observed = (posterior.compute_sums_of_squares() / posterior.variances**2)[start:]
        expected = (effective_dof / posterior.variances)[start:]
        if self._has_residual:
            gradient = posterior.cell_gradient
            observed = np.append(observed, gradient @ gradient)
            residual_dof = len(gradient) - effective_dof.sum()
            expected = np.append(expected, residual_dof / self._noise_variance)
        return observed, np.maximum(expected, 1e-6)

    @cached_property
    def _information(self) -> Floats:
        posterior = self.posterior
        variates = posterior.compute_effect_contributions() / posterior.variances
        variates = variates[:, self.problem.fixed_count :]
        if self._has_residual:
            variates = np.column_stack([variates, posterior.cell_gradient])
        information = variates.T @ posterior.multiply_marginal_precision(variates) / 2
        # Where an effect's estimates are smaller than expected, the average information is too.
        # Restoring that share of the expected information keeps the Newton steps bounded.
        observed, expected = self._squared_scores
        level_counts = [effect.level_count for effect in posterior.design.effects]
        level_counts = [*level_counts[self.problem.fixed_count :], len(variates)][: len(expected)]
        shortfall = np.maximum(expected - observed, 1e-6 * expected) * expected / level_counts / 2
        return information + np.diag(shortfall + 1e-6 * information.diagonal())


def fit_reml(problem: RemlProblem, initial_variances: Floats) -> RemlFit:
    fit = RemlFit(problem, np.maximum(initial_variances, problem.lower_bounds))
    is_large = problem.design.estimate_operation_count() >= LARGE_MODEL_COST
    for _ in range(_MAX_ITERATIONS):
        step, gain = fit.compute_newton_step()
        if gain < (_LARGE_MODEL_TOLERANCE if is_large else _TOLERANCE):
            break
        steps = [step / 2**count for count in range(_MAX_STEP_HALVINGS)]
        steps.append(fit.compute_fixed_point_step())
        upper_bound = min(_MAX_GROWTH * fit.variances.sum() + 1, problem.fixed_variance)
        candidates = (
            RemlFit(problem, np.clip(fit.variances + step, problem.lower_bounds, upper_bound))
            for step in steps
        )
        better = next((c for c in candidates if c.log_likelihood > fit.log_likelihood), None)
        if better is None:
            break
        fit = better
    return fit


def _combine_dofs(dofs: Floats) -> float:
    """Return the denominator dof whose F has the mean of these t² (Fai and Cornelius, 1996)."""
    if dofs.min() <= 2:
        return max(float(dofs.min()), 1.0)
    return float(2 + len(dofs) / np.sum(1 / (dofs - 2)))
