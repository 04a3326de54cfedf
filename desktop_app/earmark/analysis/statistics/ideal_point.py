"""A group's mean ideal point, from a mixed-effects response surface on all subjects' trials.

A subject's own optimum is shrunk towards the centre by their prior, so the mean of those optima is
biased. Here a subject's score is b·x - xᵀAx for x in [-1, 1]^d, where b varies between subjects,
as does the overall scale. Only the group's b and A set the estimate, and b has a vague prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax, stdtrit
lazy from scipy.optimize import minimize_scalar

from earmark.model.arrays import Floats

_VAGUE_SD = 30.0
_SCALE_SD = 0.4  # of a subject's whole surface, relative to the group's
_UNEVENNESS, _INTERACTION_SD = 0.7, 0.7  # SDs of A's entries, relative to its mean diagonal
_MIN_CURVATURE = 0.3
_OFFSET_SD = 1.0  # of a subject's mean rating, in logits
_MAX_FULL_DIMENSIONS = 8  # with more parameters, only adjacent ones interact
_ITERATION_COUNT, _STEP_SIZE = 10, 0.7
_SWEEP_COUNT = 30
PROFILE_GRID = np.linspace(-1, 1, 481)


@dataclass(frozen=True, eq=False)
class SettingTrials:
    """One subject's trials. A trial with one alternative is a rating."""

    points: Floats  # shape (trials, alternatives, d)
    responses: Floats  # shape (trials, alternatives): weights that sum to 1, or a rating in [0, 1]


def estimate_ideal_point(subjects: Sequence[SettingTrials]) -> Floats:
    """Return rows of the estimate and its 95% CI's bounds, shape (3, d). Needs two subjects."""
    d = subjects[0].points.shape[2]
    # Fieller's method: a value is in the CI if the profile of the surface may be level there.
    optimum, t = compute_profile_slopes(*fit_surface(subjects), d)
    # At an end of the range, a score that still rises is consistent with an optimum there.
    t[:, 0], t[:, -1] = np.maximum(t[:, 0], 0), np.minimum(t[:, -1], 0)
    accepted = np.where(abs(t) < stdtrit(len(subjects) - 1, 0.975), PROFILE_GRID, optimum[:, None])
    return np.array(
        [optimum, np.fmin(accepted.min(axis=1), optimum), np.fmax(accepted.max(axis=1), optimum)]
    )


def compute_profile_slopes(mean: Floats, covariance: Floats, d: int) -> tuple[Floats, Floats]:
    """Return a surface's optimum, and the t statistics of its profiles' slopes, shape (d, grid)."""
    profiles = _maximize_surface(mean, np.where(np.eye(d)[:, None], PROFILE_GRID[:, None], np.nan))
    contrasts = np.gradient(_build_features(profiles), axis=1)
    t = contrasts @ mean / np.sqrt(np.vecdot(contrasts @ covariance, contrasts))
    return _maximize_surface(mean, np.full(d, np.nan)), t


def _list_interactions(dimensions: int) -> list[list[int]]:
    """Return the row indices and the column indices of the fitted off-diagonal entries of A."""
    rows, columns = np.triu_indices(dimensions, 1)
    is_fitted = (columns - rows == 1) | (dimensions <= _MAX_FULL_DIMENSIONS)
    return [rows[is_fitted].tolist(), columns[is_fitted].tolist()]


def _build_features(x: Floats) -> Floats:
    """Return the linear, squared, interaction and constant terms of points of shape (n, m, d)."""
    rows, columns = _list_interactions(x.shape[2])
    return np.dstack([x, -(x**2), -x[..., rows] * x[..., columns], np.ones(x.shape[:2])])


def _build_design(trials: SettingTrials) -> tuple[Floats, Floats]:
    """Return each alternative's features and target probability."""
    features, targets = _build_features(trials.points), trials.responses
    if targets.shape[1] > 1:
        return features, targets
    # A rating is a graded choice against an alternative that scores zero.
    return np.hstack([features, 0 * features]), np.hstack([targets, 1 - targets])


def fit_surface(subjects: Sequence[SettingTrials]) -> tuple[Floats, Floats]:
    """Return the group's coefficients and their covariance, by penalised quasi-likelihood."""
    designs, d = [*map(_build_design, subjects)], subjects[0].points.shape[2]
    size, trial_count = designs[0][0].shape[2], sum(len(targets) for _, targets in designs)
    is_graded = all(t.shape[1] == 2 for _, t in designs) and any((t % 1).any() for _, t in designs)
    mean, coefficients, dispersion = np.zeros(size), np.zeros((len(designs), size)), 1.0
    for _ in range(_ITERATION_COUNT):
        terms = [_linearize(*design, c) for design, c in zip(designs, coefficients, strict=True)]
        precisions, shifts, sums_of_squares = map(np.array, zip(*terms, strict=True))
        model = _LinearMixedModel(precisions / dispersion, shifts / dispersion, mean, d)
        slope_sd = minimize_scalar(
            model.compute_deviance, bounds=(0.01, 20), options={"xatol": 0.02}
        ).x
        mean, updated, covariance, fitted_count = model.solve(slope_sd)
        coefficients += _STEP_SIZE * (updated - coefficients)
        if is_graded:
            residual, expected = sums_of_squares.sum(axis=0)
            dispersion = max(residual / expected / max(1 - fitted_count / trial_count, 0.2), 0.01)
    return mean, covariance


def _linearize(features: Floats, targets: Floats, coefficients: Floats) -> tuple[Floats, ...]:
    """Return the multinomial logit's precision and shift, and observed and expected squares."""
    probabilities = softmax(features @ coefficients, axis=1)
    centred = features - np.einsum("ta,taf->tf", probabilities, features)[:, None]
    weighted = (np.sqrt(probabilities)[..., None] * centred).reshape(-1, len(coefficients))
    precision = weighted.T @ weighted
    shift = np.einsum("ta,taf->f", targets, centred) + precision @ coefficients
    squares = np.square(targets - probabilities).sum(), (probabilities * (1 - probabilities)).sum()
    return precision, shift, np.array(squares)


@dataclass(frozen=True, eq=False)
class _LinearMixedModel:
    """Each subject's log likelihood of their coefficients c is shift·c - cᵀ precision c / 2."""

    precisions: Floats  # shape (subjects, size, size)
    shifts: Floats  # shape (subjects, size)
    previous_mean: Floats
    dimensions: int

    def compute_deviance(self, slope_sd: float) -> float:
        """Return -2 × the restricted log likelihood of `slope_sd`, up to a constant."""
        random, system, precisions, shifts = self._marginalize_subjects(slope_sd)
        precision, shift = precisions.sum(axis=0) + self._get_prior_precision(), shifts.sum(axis=0)
        return float(
            np.linalg.slogdet(system).logabsdet.sum()
            + np.linalg.slogdet(precision).logabsdet
            - np.vdot(self.shifts @ random, shifts)
            - shift @ np.linalg.solve(precision, shift)
        )

    def solve(self, slope_sd: float) -> tuple[Floats, Floats, Floats, float]:
        """Return the group's and subjects' coefficients, the group's covariance, and the df."""
        random, _, precisions, shifts = self._marginalize_subjects(slope_sd)
        precision = precisions.sum(axis=0) + self._get_prior_precision()
        covariance = np.linalg.inv(precision)
        mean = covariance @ shifts.sum(axis=0)
        gradients = shifts - precisions @ mean
        # The jackknife over subjects allows for variation that the random effects omit.
        influence = np.linalg.solve(precision - precisions, gradients[..., None])[..., 0]
        fitted_count = np.vdot(precisions.sum(axis=0), random + covariance)
        blend = (covariance + influence.T @ influence * (1 - 1 / len(shifts))) / 2
        return mean, mean + gradients @ random, blend, float(fitted_count)

    def _marginalize_subjects(self, slope_sd: float) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the random effects' covariance G, I + precision G, and the marginal terms."""
        variances = np.zeros(len(self.previous_mean))
        variances[: self.dimensions], variances[-1] = slope_sd**2, _OFFSET_SD**2
        random = np.diag(variances) + _SCALE_SD**2 * np.outer(*[self.previous_mean] * 2)
        system = np.eye(len(random)) + self.precisions @ random
        solved = np.linalg.solve(system, np.dstack([self.precisions, self.shifts]))
        return random, system, solved[..., :-1], solved[..., -1]

    def _get_prior_precision(self) -> Floats:
        d = self.dimensions
        curvature = max(float(self.previous_mean[d : 2 * d].mean()), _MIN_CURVATURE)
        sds = np.full(len(self.previous_mean), _VAGUE_SD)
        sds[d : 2 * d], sds[2 * d : -1] = _UNEVENNESS * curvature, _INTERACTION_SD * curvature
        covariance = np.diag(sds**2)
        covariance[d : 2 * d, d : 2 * d] += _VAGUE_SD**2
        precision: Floats = np.linalg.inv(covariance)
        return precision


def _maximize_surface(coefficients: Floats, fixed: Floats) -> Floats:
    """Return `fixed`, shape (..., d), with each NaN set by coordinate ascent within [-1, 1]."""
    d = fixed.shape[-1]
    rows, columns = _list_interactions(d)
    interactions = np.zeros((d, d))
    interactions[rows, columns] = interactions[columns, rows] = coefficients[2 * d : -1]
    x = np.nan_to_num(fixed)
    for j in np.tile(np.arange(d), _SWEEP_COUNT):
        # Without concavity, the maximum is at the end towards which the score rises.
        peak = (coefficients[j] - x @ interactions[j]) / max(2 * coefficients[d + j], 1e-9)
        x[..., j] = np.where(np.isnan(fixed[..., j]), np.clip(peak, -1, 1), fixed[..., j])
    return x
