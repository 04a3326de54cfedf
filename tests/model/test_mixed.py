import numpy as np
import pytest
from scipy import sparse, stats

from earmark.model.group.acceleration import AndersonAccelerator
from earmark.model.group.mixed import Effect, Evidence, MixedDesign, MixedPosterior
from earmark.model.group.moments import estimate_variances_by_moments


@pytest.mark.parametrize(("item_count", "is_compact"), [(3, False), (30, True)])
def test_block_elimination_matches_dense_inference(item_count, is_compact):
    rng = np.random.default_rng(0)
    blocks, items = np.repeat(np.arange(8), 5), rng.integers(item_count, size=40)
    effects = [
        Effect("item", items),
        Effect("slope", items, weights=rng.normal(size=40)),
        Effect("block", blocks, is_local=True),
        Effect("block:item", blocks * item_count + items, is_local=True),
    ]
    variances, y = np.array([2.0, 0.5, 0.7, 0.3]), rng.normal(size=40)
    design = MixedDesign(blocks, effects)
    assert (design.block_columns is not None) == is_compact
    evidence = Evidence(sparse.eye_array(40, format="csr"), y)
    posterior = MixedPosterior(design, design.project_evidence(evidence), variances)

    patterns = [
        np.equal.outer(e.levels, e.levels) * np.outer(e.weights, e.weights) for e in effects
    ]
    prior = np.tensordot(variances, patterns, 1)
    precision = np.linalg.inv(prior + np.eye(40))
    assert posterior.cell_mean == pytest.approx(prior @ precision @ y)
    cells = np.arange(40).reshape(8, 5)
    expected = (prior - prior @ precision @ prior)[cells[:, :, None], cells[:, None]]
    assert posterior.compute_cell_covariances(cells) == pytest.approx(expected)
    assert posterior.compute_effective_dof() == pytest.approx(
        variances * [np.vdot(precision, pattern) for pattern in patterns]
    )
    assert posterior.compute_log_evidence() + stats.norm.logpdf(y).sum() == pytest.approx(
        stats.multivariate_normal(cov=prior + np.eye(40)).logpdf(y)
    )


def test_moments_equal_the_anova_estimates_of_a_balanced_design():
    rng, (rows, columns) = np.random.default_rng(0), np.indices((7, 5))
    values = rng.normal(3, 1, (7, 5)) + rng.normal(0, 2, (7, 1)) + rng.normal(0, 2, 5)
    row_means, column_means = values.mean(axis=1, keepdims=True), values.mean(axis=0)
    error = np.square(values - row_means - column_means + values.mean()).sum() / (6 * 4)
    expected = row_means.var(ddof=1) - error / 5, column_means.var(ddof=1) - error / 7, error
    actual = estimate_variances_by_moments(values.ravel(), [rows.ravel(), columns.ravel()])
    assert actual == pytest.approx(expected)


def test_acceleration_solves_a_slow_linear_iteration():
    rates, accelerator, state = np.array([0.99, 0.9, -0.8]), AndersonAccelerator(), np.zeros(3)
    for _ in range(20):  # the plain iteration reaches 0.18
        state = accelerator.extrapolate_state(state, 1 + rates * (state - 1))
    assert state == pytest.approx(np.ones(3), abs=1e-3)
