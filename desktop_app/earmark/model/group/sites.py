"""The Gaussian site of each answer in a hierarchical fit, and its update for each kind of term."""

import math
from abc import ABC, abstractmethod

import numpy as np

from earmark.model.arrays import Floats
from earmark.model.blocks import ContrastBlock, RankingBlock
from earmark.model.families import SLIDER_EXPONENT, SLIDER_GAIN
from earmark.model.group.gains import SubjectGains, estimate_scale_from_sides
from earmark.model.group.hyperparameters import update_likelihood_parameters
from earmark.model.group.terms import GaussianSites, LikelihoodTerm, list_order_constraints
from earmark.model.inference.ep import Cavities, match_moments
from earmark.model.likelihoods.discrete import Probit


class TermSites(ABC):
    """The sites of one term. Updates change the arrays of `list_state` in place."""

    def __init__(self, term: LikelihoodTerm, precision: Floats, shift: Floats) -> None:
        self.term, self.precision, self.shift = term, precision, shift

    def list_state(self) -> list[Floats]:
        return [self.precision, self.shift]

    def get_parameters(self) -> dict[str, float]:
        return {}

    @abstractmethod
    def compute_factors(self) -> GaussianSites:
        """Return each row's factor on its cells: shapes (rows, width, width) and (rows, width)."""

    @abstractmethod
    def update_sites(self, means: Floats, covariances: Floats, step_size: float) -> None:
        """Move towards the sites that match the posterior moments of each row's cells."""

    def rescale_sites(self, factor: float) -> None:
        self.precision /= factor**2
        self.shift /= factor

    def _move_towards(self, precision: Floats, shift: Floats, step_size: float) -> None:
        self.precision += step_size * (precision - self.precision)
        self.shift += step_size * (shift - self.shift)

    def _compute_cavities(self, mean: Floats, variance: Floats, count: Floats | float) -> Cavities:
        variance = np.maximum(variance, 1e-12)
        # A row with count < 1 removes only that fraction of its site from the cavity.
        weighted_variance = variance * np.minimum(count, 1)
        remainder = np.maximum(1 - weighted_variance * self.precision, 1e-9)
        return Cavities((mean - weighted_variance * self.shift) / remainder, variance / remainder)


class PairSites(TermSites):
    """EP sites on each pair's difference, with the parameters of its likelihood."""

    def __init__(self, term: LikelihoodTerm, block: ContrastBlock) -> None:
        super().__init__(term, np.zeros(len(block.y)), np.zeros(len(block.y)))
        self._block = block
        self.gains = term.gain and SubjectGains(block, term.owner, term.gain)
        self._parameters = [p for p in block.family.parameters if p != term.gain]
        self._log_values = np.log([parameter.start for parameter in self._parameters])
        self.cavity = Cavities(self.shift, self.precision)

    def list_state(self) -> list[Floats]:
        gains = [self.gains.log_values] if self.gains else []
        return [*super().list_state(), self._log_values, *gains]

    def get_parameters(self) -> dict[str, float]:
        values = zip(self._parameters, np.exp(self._log_values).tolist(), strict=True)
        gain = {self.gains.parameter.name: self.gains.median} if self.gains else {}
        return {p.name: min(max(value, p.low), p.high) for p, value in values} | gain

    def compute_factors(self) -> GaussianSites:
        block, precision = self._block, self.precision.clip(0, out=self.precision)
        return GaussianSites(
            precision[:, None, None] * block.sign_products, self.shift[:, None] * block.signs
        )

    def update_sites(self, means: Floats, covariances: Floats, step_size: float) -> None:
        block, parameters = self._block, self.get_parameters()
        variance = np.einsum("rij,ij->r", covariances, block.sign_products)
        cavity = self.cavity = self._compute_cavities(means @ block.signs, variance, block.count)
        if self.gains:
            self.gains.update_values(cavity, parameters)
            block = self.gains.bind_values()
        update_likelihood_parameters(
            block,
            parameters,
            lambda likelihood: likelihood.compute_log_normalizer(block.y, *cavity).log_density,
        )
        self._log_values[:] = np.log([parameters[p.name] for p in self._parameters])
        tilted = block.make_likelihood(parameters).compute_log_normalizer(block.y, *cavity)
        self._move_towards(*match_moments(cavity, tilted), step_size)


class SliderSites(PairSites):
    log_scale_variance = 0.0

    def rescale_gains(self) -> float:
        """Return the factor on all scores that the sides imply, and change the gains inversely."""
        assert self.gains
        step, self.log_scale_variance = estimate_scale_from_sides(self._block, self.cavity)
        self.gains.log_values -= SLIDER_EXPONENT.get_value(self.get_parameters()) * step
        return math.exp(step)


class ThurstoneSites(TermSites):
    """EP sites on the differences that an order makes positive, of percepts = scores + N(0, 1)."""

    def __init__(self, term: LikelihoodTerm, block: RankingBlock) -> None:
        losers, winners = np.eye(block.index.shape[1])[list_order_constraints(block)]
        self._contrasts = winners - losers
        shape = len(block.index), len(losers)
        super().__init__(term, np.zeros(shape), np.zeros(shape))

    def compute_factors(self) -> GaussianSites:
        self.precision.clip(0, out=self.precision)
        covariance, shift = self._condition_percepts()
        return GaussianSites(np.eye(shift.shape[1]) - covariance, np.matvec(covariance, shift))

    def update_sites(self, means: Floats, covariances: Floats, step_size: float) -> None:
        covariance, shift = self._condition_percepts()
        loadings = self._contrasts @ covariance
        variance = np.vecdot(loadings @ covariances + self._contrasts, loadings)
        cavity = self._compute_cavities(np.matvec(loadings, means + shift), variance, 1.0)
        tilted = Probit(0.0).compute_log_normalizer(np.ones(1), *cavity)
        self._move_towards(*match_moments(cavity, tilted), step_size)

    def _condition_percepts(self) -> tuple[Floats, Floats]:
        """Return C and b such that, given scores f, the percepts are N(C (f + b), C)."""
        contrasts = self._contrasts
        precision = np.eye(contrasts.shape[1]) + contrasts.T * self.precision[:, None] @ contrasts
        return np.asarray(np.linalg.inv(precision), float), self.shift @ contrasts


class LuceSites(TermSites):
    """A set's derivatives, averaged over its marginal (Opper and Archambeau, 2009)."""

    def __init__(self, term: LikelihoodTerm, block: RankingBlock) -> None:
        rows, width = block.index.shape
        super().__init__(term, np.zeros((rows, width, width)), np.zeros((rows, width)))

    def compute_factors(self) -> GaussianSites:
        return GaussianSites(self.precision, self.shift)

    def update_sites(self, means: Floats, covariances: Floats, step_size: float) -> None:
        offsets = np.linalg.cholesky(means.shape[1] * covariances).transpose(2, 0, 1)
        derivatives = [
            self.term.block.compute_derivatives({}, points)
            for points in means + np.concatenate([offsets, -offsets])
        ]
        curvature = np.mean([derivative.curvature for derivative in derivatives], axis=0)
        gradient = np.mean([derivative.gradient for derivative in derivatives], axis=0)
        self._move_towards(curvature, gradient + np.matvec(curvature, means), step_size)


def create_sites(term: LikelihoodTerm, *, is_thurstonian: bool) -> TermSites:
    block = term.block
    if isinstance(block, ContrastBlock):
        return (SliderSites if term.gain == SLIDER_GAIN else PairSites)(term, block)
    return (ThurstoneSites if is_thurstonian else LuceSites)(term, block)
