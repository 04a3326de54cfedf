"""Jensen (2012), paper J: does the likelihood that matches the noise predict ratings best?"""

import numpy as np
from scipy.stats import truncnorm

from benchmarks.listening import print_header, print_row
from benchmarks.plotting import COLOURS, create_subplots
from earmark.model.arrays import cdf, log_pdf, quantile
from earmark.model.blocks import ContrastBlock, LikelihoodFamily
from earmark.model.gaussian_process import GaussianProcess
from earmark.model.hyperparameters import optimize_hyperparameters
from earmark.model.inference.ep import infer_exactly, run_expectation_propagation
from earmark.model.inference.laplace import run_laplace
from earmark.model.kernels.combined import ScaledKernel
from earmark.model.kernels.features import PeriodicKernel, SquaredExponential
from earmark.model.likelihoods.continuous import EDGE, Beta, TruncatedGaussian, Warped
from earmark.model.parameters import Parameter, evaluate_flat_prior

REPEATS, TRAIN, TEST = 10, 150, 300
NOISES = ("warped", "truncated", "Beta")
SIGMA, TRUNCATED, BETA = 0.4, 8.0, 10.0


def _make_flat_parameter(name, start):
    return Parameter(name, start, evaluate_flat_prior)


# Paper J divides by 2 l² where the kernel here divides by length².
KERNELS = {
    "SE": ScaledKernel(
        SquaredExponential(slice(None), _make_flat_parameter("l", 2**0.5)),
        _make_flat_parameter("s", 2**0.5),
    ),
    "periodic": ScaledKernel(
        PeriodicKernel(slice(None), _make_flat_parameter("l", 0.8), _make_flat_parameter("p", 5.0)),
        _make_flat_parameter("s", 3**0.5),
    ),
}


class UnclippedWarped(Warped):
    """Earmark's warped likelihood clips ratings at EDGE, the limit of a subject's precision."""

    def transform_response(self, y):
        z = quantile(np.clip(y, 1e-12, 1 - 1e-12))
        return z / self.noise, -log_pdf(z) - np.log(self.noise)


FAMILIES = {
    "warped unclipped": LikelihoodFamily(UnclippedWarped, (_make_flat_parameter("sigma", 0.5),)),
    "warped": LikelihoodFamily(Warped, (_make_flat_parameter("sigma", 0.5),)),
    "truncated": LikelihoodFamily(
        lambda nu: TruncatedGaussian(nu, 1.0), (_make_flat_parameter("nu", 5.0),)
    ),
    "Beta": LikelihoodFamily(lambda nu: Beta(nu, 1.0), (_make_flat_parameter("nu", 5.0),)),
}
INFERENCE_NAMES = {
    infer_exactly: "exact",
    run_expectation_propagation: "EP",
    run_laplace: "Laplace",
}
METHODS = [
    ("warped unclipped", infer_exactly),
    ("warped", infer_exactly),
    *((n, m) for n in ("truncated", "Beta") for m in (run_expectation_propagation, run_laplace)),
]


def simulate_ratings(rng, kernel, noise):
    x = rng.uniform(0, 10, (TRAIN + TEST, 1))
    root = np.linalg.cholesky(kernel.compute_covariance({}, x, x) + 1e-8 * np.eye(len(x)))
    f = root @ rng.standard_normal(len(x))
    mean_rating = np.clip(cdf(f), 1e-9, 1 - 1e-9)
    if noise == "warped":
        return x, cdf(f + SIGMA * rng.standard_normal(len(x)))
    if noise == "Beta":
        return x, rng.beta(BETA * mean_rating, BETA * (1 - mean_rating))
    low, high = -mean_rating * TRUNCATED, (1 - mean_rating) * TRUNCATED
    return x, truncnorm.rvs(low, high, mean_rating, 1 / TRUNCATED, random_state=rng)


def fit_predictive_density(kernel, name, inference, x, y):
    """Return the predictive log density, as a function of inputs and ratings."""
    block = ContrastBlock(
        FAMILIES[name], np.arange(len(y))[:, None], np.ones(1), y, np.ones(len(y))
    )
    process = GaussianProcess(kernel, x, [block], inference)
    values = optimize_hyperparameters(process, tolerance=0.05)
    posterior = process.fit_posterior(values, 1e-3)
    likelihood = FAMILIES[name].make_likelihood(values)

    def log_density(x, y):
        """At either end of the scale, every likelihood gives its mean density beyond EDGE."""
        mean, variance = posterior.predict_mean(x), posterior.predict_variance(x) + 1e-9
        at_end, side = np.minimum(y, 1 - y) < EDGE, np.sign(y - 0.5)
        log = likelihood.compute_log_normalizer(
            np.where(at_end, 0.5 + side * (1 - EDGE) / 2, y), mean, variance
        ).log_density
        if name.startswith("warped"):
            beyond = cdf((side * mean + quantile(EDGE) / likelihood.noise) / np.sqrt(1 + variance))
            log = np.where(at_end, np.log(beyond / EDGE + 1e-300), log)
        return log

    return log_density


def plot_predictive_density(axes, colour, name, log_density, x, y):
    inputs, ratings = np.linspace(0, 10, 120), (np.arange(200) + 0.5) / 200
    grid = log_density(np.repeat(inputs, len(ratings))[:, None], np.tile(ratings, len(inputs)))
    mass = np.exp(grid).reshape(len(inputs), -1)
    mass /= mass.sum(axis=1, keepdims=True)
    for tail in (0.025, 0.16):
        low, high = (ratings[(mass.cumsum(axis=1) >= q).argmax(axis=1)] for q in (tail, 1 - tail))
        axes.fill_between(inputs, low, high, color=colour, alpha=0.22, linewidth=0)
    axes.plot(inputs, mass @ ratings, color=colour)
    axes.plot(x[:, 0], y, "k.", markersize=2.5)
    axes.set(title=f"{name[0].upper()}{name[1:]} noise and likelihood", xlabel="Input")


def main():
    labels = [f"{name}, {INFERENCE_NAMES[method]}" for name, method in METHODS]
    print_header("kernel", "noise", *labels, "matching wins")
    for label, kernel in KERNELS.items():
        for noise in NOISES:
            loss = np.zeros((REPEATS, len(METHODS)))
            for seed in range(REPEATS):
                x, y = simulate_ratings(np.random.default_rng(seed), kernel, noise)
                for column, method in enumerate(METHODS):
                    log_density = fit_predictive_density(kernel, *method, x[:TRAIN], y[:TRAIN])
                    loss[seed, column] = -log_density(x[TRAIN:], y[TRAIN:]).sum()
            wins = sum(METHODS[best][0].startswith(noise) for best in loss.argmin(axis=1))
            print_row(
                label, noise, *(f"{m:.1f}" for m in loss.mean(axis=0)), f"{wins} of {REPEATS}"
            )
    with create_subplots("study-j", 3, sharey=True) as row:
        for axes, colour, name in zip(row, COLOURS, NOISES, strict=False):
            x, y = (
                array[:TRAIN]
                for array in simulate_ratings(np.random.default_rng(0), KERNELS["SE"], name)
            )
            plot_predictive_density(
                axes,
                colour,
                name,
                fit_predictive_density(KERNELS["SE"], name, run_expectation_propagation, x, y),
                x,
                y,
            )
        row[0].set_ylabel("Rating")


if __name__ == "__main__":
    main()
