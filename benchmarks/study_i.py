"""Jensen (2012), paper I: expected improvement against random settings, on simulated ratings."""

import sys
from itertools import product

import numpy as np
from scipy.stats import binomtest

from benchmarks import tastes
from benchmarks.listening import format_mean_and_se, print_header, print_row, run_until_budgets
from benchmarks.plotting import create_subplots
from earmark import Learner
from earmark.learning.listeners import SimulatedListener
from earmark.learning.selectors.improvement import compute_expected_improvement
from earmark.learning.selectors.shortlist import pick_maximum
from earmark.model.arrays import log_pdf
from earmark.model.blocks import ContrastBlock, LikelihoodFamily
from earmark.model.gaussian_process import GaussianProcess
from earmark.model.hyperparameters import optimize_hyperparameters
from earmark.model.inference.ep import infer_exactly
from earmark.model.kernels.combined import ScaledKernel
from earmark.model.kernels.features import SquaredExponential, make_band_correlation
from earmark.model.likelihoods.continuous import Warped
from earmark.model.parameters import Parameter, evaluate_flat_prior

FIRST_SEED, SIZES, KERNELS = 800_000, (10, 15, 20, 25, 30), ("se", "mahalanobis")
STRATEGIES = ("EI, SE", "EI, Mahalanobis", "random, SE", "random, Mahalanobis", "Earmark's default")
GRID = np.array(list(product(np.linspace(-1, 1, 9), repeat=5)))
AMPLITUDE, LENGTH, NOISE = (
    Parameter(name, 1.0, evaluate_flat_prior) for name in ("amplitude", "length", "noise")
)


class PrintedModel:
    """The paper's model: a zero-mean warped GP, fitted by ML-II from 1, on the whole grid."""

    def __init__(self, kernel):
        correlation = make_band_correlation(5) if kernel == "mahalanobis" else np.eye(5)
        self.points = GRID @ np.linalg.inv(np.linalg.cholesky(correlation)).T
        self.indices, self.ratings, self._squared_distances = [], [], []

    def add_rating(self, index, rating):
        self.indices.append(index)
        self.ratings.append(rating)
        differences = self.points - self.points[index]
        self._squared_distances.append(np.vecdot(differences, differences))

    def fit_posterior(self):
        count = len(self.indices)
        block = ContrastBlock(
            LikelihoodFamily(Warped, (NOISE,)),
            np.arange(count)[:, None],
            np.ones(1),
            np.array(self.ratings),
            np.ones(count),
        )
        kernel = ScaledKernel(SquaredExponential(slice(None), LENGTH), AMPLITUDE)
        process = GaussianProcess(kernel, self.points[self.indices], [block], infer_exactly)
        return process.fit_posterior(optimize_hyperparameters(process))

    def select_settings(self):
        """Return the grid indices of the highest posterior mean, and of the untried EI maximum."""
        fit = self.fit_posterior()
        amplitude, length = fit.hyperparameters["amplitude"], fit.hyperparameters["length"]
        exponents = np.maximum(np.array(self._squared_distances) / -(length**2), -100)
        cross = amplitude**2 * np.exp(exponents)
        mean = fit.alpha @ cross
        variance = np.maximum(amplitude**2 - np.vecdot(cross.T @ fit.reduction, cross.T), 1e-12)
        incumbent = self.indices[mean[self.indices].argmax()]
        improvement = compute_expected_improvement(
            mean - mean[incumbent], np.sqrt(variance + variance[incumbent])
        )
        improvement[self.indices] = -1
        # A very short length makes untried settings tie, and the first of the grid is a corner.
        rng = np.random.default_rng(self.indices)
        return pick_maximum(mean, rng), pick_maximum(improvement, rng)

    def compute_loo_log_densities(self):
        """Return each rating's leave-one-out log density, at hyperparameters fitted to all."""
        fit = self.fit_posterior()
        root = np.sqrt(fit.reduction.diagonal())
        _, log_jacobian = Warped(fit.hyperparameters["noise"]).transform_response(self.ratings)
        return log_pdf(fit.alpha / root) + np.log(root) + log_jacobian


def simulate_listener(seed):
    """Return regrets and tournament wins by size and strategy, and the log Bayes factors."""
    utility = (tastes.make_bowl, tastes.make_bump)[seed % 2](np.random.default_rng(seed))
    box = utility.make_box(step=3)
    # The ideal is rated near Good, and the flat setting a little above mid-scale.
    listener = SimulatedListener(
        lambda setting: 3 - utility.compute_regret(setting), seed=[seed, 1]
    )

    def decode_index(index):
        return box.decode_points(GRID[[index]])[0]

    def rate_index(index):
        return listener.answer([decode_index(index)], "rating")[0]

    random_indices = np.random.default_rng([seed, 2]).choice(len(GRID), max(SIZES), replace=False)
    optima = []
    for model in map(PrintedModel, KERNELS):
        index, recommendations = int(random_indices[0]), []
        for _ in range(max(SIZES)):
            model.add_rating(index, rate_index(index))
            best_index, index = model.select_settings()
            recommendations.append(decode_index(best_index))
        optima.append([recommendations[size - 1] for size in SIZES])
    ratings, passive_models = (
        list(map(rate_index, random_indices)),
        list(map(PrintedModel, KERNELS)),
    )
    for model in passive_models:
        optima.append([])
        for index, rating in zip(random_indices.tolist(), ratings, strict=True):
            model.add_rating(index, rating)
            if len(model.indices) in SIZES:
                optima[-1].append(decode_index(model.select_settings()[0]))
    learner = Learner(box, answer="rating", goal="best", seed=seed)
    optima.append([learner.best() for _ in run_until_budgets(learner, listener, SIZES, "rating")])

    wins = np.zeros((len(SIZES), 4))
    for row, candidates in enumerate(zip(*optima[:4], strict=True)):
        for _ in range(2):
            wins[row, np.argmax(listener.answer(candidates, "rating"))] += 1
    plain, shaped = (model.compute_loo_log_densities() for model in passive_models)
    return np.vectorize(utility.compute_regret)(optima).T, wins, shaped - plain


def main(listener_count=24):
    results = [simulate_listener(FIRST_SEED + index) for index in range(listener_count)]
    regrets, wins, factors = map(np.array, zip(*results, strict=True))
    win_rates = wins.mean(axis=0) / 2
    print_header("mean regret after ratings", *SIZES)
    for column, name in enumerate(STRATEGIES):
        print_row(name, *format_mean_and_se(regrets[:, :, column], 2))
    print_header("share of tournaments won", *SIZES)
    for column, name in enumerate(STRATEGIES[:4]):
        print_row(name, *(f"{win_rate:.2f}" for win_rate in win_rates[:, column]))
    by_ei = wins[:, :, :2].sum(axis=(0, 2)).astype(int)
    tests = [binomtest(won, 2 * listener_count, alternative="greater").pvalue for won in by_ei]
    print_row("p, EI against random", *(f"{p:.3f}" for p in tests))
    favour = int((factors > 0).sum())
    p = binomtest(favour, factors.size, alternative="greater").pvalue
    print(f"\n{favour} of {factors.size} Bayes factors favour Mahalanobis; sign test p = {p:.2g}")

    with create_subplots("study-i", 3) as (left, middle, right):
        left.plot(SIZES, win_rates, "o-")
        left.axhline(0.25, color="0.6", linestyle=":")
        left.set(xlabel="Ratings", ylabel="Share of tournaments won", ylim=(0, None), xticks=SIZES)
        middle.plot(SIZES, regrets.mean(axis=0), "o-", label=STRATEGIES)
        middle.set(xlabel="Ratings", ylabel="Mean regret", ylim=(0, None), xticks=SIZES)
        right.hist(factors.ravel(), np.linspace(-1.5, 1.5, 41), color="0.55")
        right.axvline(0, color="k", linewidth=0.8)
        right.set(xlabel="Log Bayes factor, Mahalanobis over SE", ylabel="Ratings")
        left.figure.legend(loc="outside lower center", ncols=5)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
