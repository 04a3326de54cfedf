"""Kernels, observation blocks and finite differences shared by the inference tests."""

import math

import numpy as np

from earmark.model.blocks import ContrastBlock, LikelihoodFamily
from earmark.model.kernels.combined import ScaledKernel
from earmark.model.kernels.features import SquaredExponential
from earmark.model.likelihoods.discrete import Probit
from earmark.model.parameters import make_lognormal_parameter

SMOOTH = ScaledKernel(
    SquaredExponential(slice(None), make_lognormal_parameter("length", 1.0, 1.0)),
    make_lognormal_parameter("size", 1.0, 1.0),
)
PROBIT = LikelihoodFamily(Probit, (make_lognormal_parameter("noise", math.sqrt(2), 1.0),))


def make_pair_block(index, y, family=PROBIT):
    index, y = np.asarray(index), np.asarray(y, dtype=float)
    return ContrastBlock(family, index, np.array([-1.0, 1.0]), y, np.ones(len(y)))


def make_rating_block(index, y, family):
    return ContrastBlock(
        family, np.reshape(index, (-1, 1)), np.ones(1), np.asarray(y), np.ones(len(y))
    )


def simulate_choices(item_count, answer_count, seed=0):
    """Return 2-D points and a block of probit choices from a smooth latent function."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(item_count, 2))
    truth = 2 * np.sin(points[:, 0]) + points[:, 1]
    index = np.array([rng.choice(item_count, 2, replace=False) for _ in range(answer_count)])
    margin = np.diff(truth[index])[:, 0] + math.sqrt(2) * rng.normal(size=answer_count)
    return points, make_pair_block(index, np.sign(margin))


def estimate_evidence_gradient(process, name, start):
    """Return the central difference of the log marginal likelihood in log(`name`)."""
    up, down = (
        process.run_inference(
            {name: start * math.exp(step)}, None, 1e-9
        ).compute_log_marginal_likelihood()
        for step in (1e-3, -1e-3)
    )
    return (up - down) / 2e-3
