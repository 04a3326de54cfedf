"""The time to fit every pair of the Boston table, hyperparameters included."""

import time
from itertools import combinations

from benchmarks.listening import compute_kendall_tau, print_header, print_row
from benchmarks.study_g import (
    OPTIMIZER_OPTIONS,
    list_untied_pairs,
    load_boston,
    make_model_arguments,
)
from earmark import Items, Learner
from earmark.model.gaussian_process import GaussianProcess
from earmark.model.hyperparameters import optimize_hyperparameters
from earmark.model.sparse import (
    SparseGaussianProcess,
    find_cluster_centres,
    optimize_inducing_points,
)


def fit_learner(x, price):
    learner, pairs = Learner(Items(range(len(x)), x)), list(combinations(range(len(x)), 2))
    for a, b in pairs:
        learner.tell((a, b), None if price[a] == price[b] else int(price[b] > price[a]))
    return len(pairs), learner.scores().mean


def fit_full_model(x, price):
    process = GaussianProcess(*make_model_arguments(x, pairs := list_untied_pairs(price)))
    values = optimize_hyperparameters(process, **OPTIMIZER_OPTIONS)
    return len(pairs), process.fit_posterior(values, 0.01).predict_mean(x)


def fit_sparse_model(x, price):
    start = SparseGaussianProcess(
        *make_model_arguments(x, pairs := list_untied_pairs(price)),
        inducing_points=find_cluster_centres(x, 5),
    )
    process, values = optimize_inducing_points(start, **OPTIMIZER_OPTIONS)
    return len(pairs), process.fit_posterior(values, 0.01).predict_mean(x)


def main():
    x, price = load_boston()
    print_header("fit", "pairs", "seconds", "tau with the price")
    for name, fit in {
        "`Learner` with its defaults, ties included": fit_learner,
        "paper G's full model": fit_full_model,
        "paper G's model, 5 optimised pseudo-inputs": fit_sparse_model,
    }.items():
        start_time = time.process_time()
        pairs, scores = fit(x, price)
        print_row(
            name,
            pairs,
            f"{time.process_time() - start_time:.1f}",
            f"{compute_kendall_tau(scores, price):.3f}",
        )


if __name__ == "__main__":
    main()
