"""Jensen (2012), paper C: a slider against a forced choice, on simulated answers."""

import numpy as np
from scipy.stats import ttest_rel

from benchmarks.listening import print_header, print_row
from benchmarks.plotting import create_subplots, set_log_x_axis
from earmark.model.arrays import cdf
from earmark.model.blocks import ContrastBlock, LikelihoodFamily
from earmark.model.gaussian_process import GaussianProcess
from earmark.model.hyperparameters import optimize_hyperparameters
from earmark.model.inference.laplace import run_laplace
from earmark.model.kernels.combined import ScaledKernel
from earmark.model.kernels.features import SquaredExponential
from earmark.model.likelihoods.continuous import Beta
from earmark.model.likelihoods.discrete import PAIR_NOISE, Probit
from earmark.model.parameters import Exponential, Parameter, evaluate_flat_prior

DATASET_COUNT = 50
SIZES = (5, 10, 20, 40, 80, 160)
PRECISIONS = (3, 10, 30)
NOISELESS_PRECISION = 1000
GRID = np.linspace(-8, 8, 101)[:, None]
MIDPOINTS = (GRID[1:] + GRID[:-1]) / 2
KERNEL = ScaledKernel(
    SquaredExponential(slice(None), Parameter("l", 1.0, evaluate_flat_prior)),
    Parameter("s", 1.0, evaluate_flat_prior),
)
MODELS = ("choice", "slider", "slider, true ν", "choice, no noise", "slider, no noise")


def compute_true_scores(x):
    return np.cos(x[:, 0]) - x[:, 0] ** 2 / 4000 - 1


def simulate_answers(rng, count, precision):
    pairs = np.array([rng.choice(len(GRID), 2, replace=False) for _ in range(count)])
    probability = cdf(np.diff(compute_true_scores(GRID)[pairs])[:, 0] / PAIR_NOISE)
    return pairs, rng.beta(precision * probability, precision * (1 - probability))


def build_process(pairs, slider_values, precision=None):
    """With no `precision` parameter, the slider's answers are reduced to choices."""
    family, y = LikelihoodFamily(Probit), np.sign(slider_values - 0.5)
    if precision:
        family = LikelihoodFamily(lambda nu: Beta(nu, 1 / PAIR_NOISE), (precision,))
        y = slider_values
    presented, index = np.unique(pairs, return_inverse=True)
    block = ContrastBlock(family, index.reshape(-1, 2), np.array([-1.0, 1.0]), y, np.ones(len(y)))
    return GaussianProcess(KERNEL, GRID[presented], [block], run_laplace)


def compute_error_rate(model, values=None):
    """Return the proportion of misordered pairs of midpoints; a tie counts as 0.5."""
    values = optimize_hyperparameters(model) if values is None else values
    mean = model.fit_posterior(values, 1e-3).predict_mean(MIDPOINTS)
    true = compute_true_scores(MIDPOINTS).round(9)
    order = np.sign(true[:, None] - true)
    return ((1 - order * np.sign(mean[:, None] - mean)) / 2)[order != 0].mean()


def compute_learning_curves(precision, configurations):
    """Return errors, shape (datasets, sizes, models), for (nu, fixed values or None) pairs."""
    errors = np.zeros((DATASET_COUNT, len(SIZES), len(configurations)))
    for seed in range(DATASET_COUNT):
        pairs, slider_values = simulate_answers(
            np.random.default_rng([seed, precision]), max(SIZES), precision
        )
        for column, size in enumerate(SIZES):
            for model, (nu, values) in enumerate(configurations):
                errors[seed, column, model] = compute_error_rate(
                    build_process(pairs[:size], slider_values[:size], nu), values
                )
    return errors


def fit_reference_model(precision, nu):
    """Return a configuration whose hyperparameters are fitted to 500 answers."""
    return nu, optimize_hyperparameters(
        build_process(*simulate_answers(np.random.default_rng(precision), 500, precision), nu)
    )


def main():
    clean = compute_learning_curves(
        NOISELESS_PRECISION,
        [
            fit_reference_model(NOISELESS_PRECISION, None),
            fit_reference_model(NOISELESS_PRECISION, Parameter("nu", NOISELESS_PRECISION)),
        ],
    )
    print_header("ν", "model", *SIZES)
    with create_subplots("study-c", len(PRECISIONS), sharey=True) as row:
        for axes, precision in zip(row, PRECISIONS, strict=True):
            learned = Parameter("nu", precision, Exponential(0.05))
            configurations = [
                (None, None),
                (learned, None),
                fit_reference_model(precision, Parameter("nu", precision)),
            ]
            errors = np.concatenate(
                [compute_learning_curves(precision, configurations), clean], axis=2
            )
            for name, means in zip(MODELS, errors.mean(axis=0).T, strict=True):
                print_row(precision, name, *(f"{mean:.3f}" for mean in means))
                axes.plot(SIZES, means, "--" if "no noise" in name else "o-", label=name)
            p = ttest_rel(errors[:, :, 0], errors[:, :, 1]).pvalue
            print_row(precision, "p, choice against slider", *(f"{p_value:.3f}" for p_value in p))
            marked = np.array(SIZES)[p < 0.05]
            axes.plot(marked, np.full(len(marked), 0.5), "k*", label="choice ≠ slider, p < 0.05")
            axes.set(title=f"Slider precision ν = {precision}", ylim=(0, 0.52))
            set_log_x_axis(axes, SIZES, "Answers")
        row[0].set_ylabel("Error rate")
        row[0].figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=6)


if __name__ == "__main__":
    main()
