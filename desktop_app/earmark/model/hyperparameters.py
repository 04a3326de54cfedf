"""Hyperparameter estimation: maximise the log marginal likelihood plus log priors (MAP-II)."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from earmark.model.arrays import Floats
from earmark.model.blocks import RankingBlock
from earmark.model.gaussian_process import GaussianProcess
from earmark.model.inference.gaussian import Approximation
from earmark.model.optimize import maximize_objective
from earmark.model.parameters import Hyperparameters, LogNormal, Parameter

SCALE_UNCERTAINTY = Parameter("scale_doubt", 0.0)
"""The SD of the log of an unknown factor, with median 1, that multiplies all centred scores."""

_LAPLACE_BIAS_SLOPE = 0.04
"""For sets, the Laplace evidence wrongly falls by this, per stimulus and per unit of log scale.

It is fitted to disjoint rankings, whose exact evidence is the same at every scale.
"""


class LogParameterSpace:
    """Converts between named hyperparameters and the optimiser's vector of their logarithms."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self._parameters = parameters
        bounds = [(p.start, p.low, p.high) for p in parameters]
        self.start, self.low, self.high = np.log(bounds).reshape(-1, 3).T
        self.scale = np.array([0.7 * _get_prior_sd(p) for p in parameters])

    def to_hyperparameters(self, log_values: Floats) -> dict[str, float]:
        return {p.name: float(x) for p, x in zip(self._parameters, np.exp(log_values), strict=True)}

    def add_log_priors(
        self, values: Hyperparameters, log_evidence: float, gradient: Mapping[str, float]
    ) -> tuple[float, Floats]:
        priors = [p.prior(values[p.name]) for p in self._parameters if p.prior]
        log_priors, prior_gradient = np.reshape(priors, (-1, 2)).T
        return log_evidence + log_priors.sum(), prior_gradient + [
            gradient[p.name] for p in self._parameters
        ]


def optimize_hyperparameters(
    process: GaussianProcess, *, tolerance: float = 0.01, max_evaluations: int = 40
) -> dict[str, float]:
    """Maximise the log marginal likelihood plus the log priors, to about `tolerance` nats.

    The search always begins at the initial values, so the result depends only on the responses and
    not on earlier fits.
    """
    if not process.get_free_parameters() or not process.blocks:
        return {}
    log_space = LogParameterSpace(process.get_free_parameters())
    latest: Approximation | None = None

    def compute_objective(log_values: Floats) -> tuple[float, Floats]:
        nonlocal latest
        values = log_space.to_hyperparameters(log_values)
        latest = process.run_inference(values, latest, tolerance)
        return log_space.add_log_priors(
            values,
            latest.compute_log_marginal_likelihood(),
            process.compute_gradient(values, latest),
        )

    start = log_space.start
    for axis, parameter in zip(
        np.eye(len(start), dtype=bool), process.get_free_parameters(), strict=True
    ):
        if parameter.alternative_starts:
            alternatives = (
                np.where(axis, math.log(value), start) for value in parameter.alternative_starts
            )
            start = max(
                start, *alternatives, key=lambda log_values: compute_objective(log_values)[0]
            )
    optimum = maximize_objective(
        compute_objective,
        start,
        log_space.low,
        log_space.high,
        scale=log_space.scale,
        tolerance=tolerance,
        max_evaluations=max_evaluations,
    )
    return log_space.to_hyperparameters(optimum)


def compute_log_joint(
    process: GaussianProcess, values: Hyperparameters, approximation: Approximation
) -> float:
    """Return the log marginal likelihood plus the log priors, each of which is 0 at its mode."""
    parameters = process.get_free_parameters()
    log_prior = sum(p.prior(p.get_value(values))[0] for p in parameters if p.prior)
    return approximation.compute_log_marginal_likelihood() + log_prior


def marginalize_scale(
    process: GaussianProcess, values: Hyperparameters, spread: Parameter, tolerance: float = 0.01
) -> dict[str, float]:
    """Move the scores' scale to its posterior mean in logs, and add `SCALE_UNCERTAINTY`.

    Responses say little about the size of the scores relative to the noise, so intervals
    conditional on the mode would be too narrow. The scale is integrated out by three-node Gauss-
    Hermite quadrature. It multiplies `spread`, and each hyperparameter by its `scale_power`: a
    slider's positions determine gain × spread, and neither factor.
    """
    if spread.prior is None or not process.blocks:
        return dict(values)
    offset_count, parameters = len(process.offset_sds), process.get_free_parameters()
    powers = {p: p.scale_power for p in parameters if p.scale_power} | {spread: 1.0}
    mode_fit = process.run_inference(values, None, tolerance)
    log_peak = compute_log_joint(process, values, mode_fit)

    def shift_scale(shift: float) -> dict[str, float]:
        scaled = {p.name: p.get_value(values) * math.exp(k * shift) for p, k in powers.items()}
        return {**values, **scaled}

    def evaluate_shift(shift: float) -> tuple[float, Floats]:
        shifted = shift_scale(shift)
        fit = process.run_inference(shifted, mode_fit, tolerance)
        return compute_log_joint(process, shifted, fit) - log_peak, fit.gaussian.mean[offset_count:]

    sd = min(0.4 / math.sqrt(max(-2 * evaluate_shift(-0.4)[0], 1e-6)), _get_prior_sd(spread))
    node_spacing = math.sqrt(3) * max(sd, 0.05)
    (low, shrunk), (high, stretched) = evaluate_shift(-node_spacing), evaluate_shift(node_spacing)
    # The weights 1/6, 2/3 and 1/6, divided by the normal density that they assume.
    below, above = (math.exp(min(log_ratio, 0) + 1.5) / 4 for log_ratio in (low, high))
    shift = node_spacing * (above - below) / (1 + below + above)
    variance = node_spacing**2 * (above + below) / (1 + below + above) - shift**2
    scores = mode_fit.gaussian.mean[offset_count:] - mode_fit.gaussian.mean[offset_count:].mean()
    elasticity = scores @ (stretched - shrunk) / (2 * node_spacing * (scores @ scores) + 1e-12)
    scale_sd = math.sqrt(max(variance, 0)) * min(abs(float(elasticity)), 1.0)
    if any(isinstance(block, RankingBlock) for block in process.blocks):
        shift += min(_LAPLACE_BIAS_SLOPE * len(process.points) * scale_sd**2, 1.0)
    return shift_scale(shift) | {SCALE_UNCERTAINTY.name: max(scale_sd, 1e-9)}


def _get_prior_sd(parameter: Parameter) -> float:
    return parameter.prior.sd if isinstance(parameter.prior, LogNormal) else 1.0
