import numpy as np
import pytest
from scipy import optimize, special

from earmark import Items
from earmark.analysis.evaluation.models import (
    GaussianProcessModel,
    LogisticRegressionModel,
    Samples,
    split_samples_by_subject,
)
from earmark.analysis.reading.source import read_source


def test_closed_form_loo_matches_refitting():
    rng = np.random.default_rng(0)
    items = rng.integers(6, size=(120, 1))
    samples = Samples(items, np.linspace(0.3, 0.7, 6)[items[:, 0]] + rng.normal(0, 0.07, 120))
    model, space = GaussianProcessModel("rating", "normal", "independent"), Items(range(6))
    refitted = [
        model.fit_and_predict(
            space, samples.select_rows(np.arange(120) != i), samples.select_rows(np.array([i]))
        ).log_likelihood[0]
        for i in range(5)
    ]
    assert model.compute_loo_log_likelihood(space, samples)[:5] == pytest.approx(refitted, abs=0.06)


@pytest.mark.parametrize("penalty", ["L1", "L2"])
def test_regression_minimises_penalised_loss(penalty):
    feature_differences = np.random.default_rng(5).normal([0.5, -0.3, 0], 1, (60, 3))

    def compute_loss(w):
        penalty_term = np.abs(w).sum() if penalty == "L1" else w @ w / 2
        return -special.log_expit(feature_differences @ w).sum() + 4 * penalty_term

    expected = optimize.minimize(compute_loss, np.ones(3), method="Nelder-Mead").x
    assert LogisticRegressionModel(penalty)._fit_weights(feature_differences, 4) == pytest.approx(
        expected, abs=0.01
    )


def test_large_counts_are_subsampled_proportionally(write_table):
    (question,) = read_source(write_table(",x,y\nx,0,3000000000000\ny,1000000000000,0\n")).questions
    (samples,) = split_samples_by_subject(question)
    assert len(samples) == 2000
    assert np.mean(samples.items[:, 0] == 0) == pytest.approx(0.75, abs=0.03)
