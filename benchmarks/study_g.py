"""Jensen (2012), paper G: pseudo-inputs against the full model, on pairs made from tables."""

import numpy as np
from scipy.stats import binom

from benchmarks.library_data import DATA_DIRECTORY
from benchmarks.listening import print_header, print_row
from benchmarks.plotting import create_subplots, set_log_x_axis
from earmark.model.blocks import ContrastBlock, LikelihoodFamily
from earmark.model.gaussian_process import GaussianProcess
from earmark.model.hyperparameters import optimize_hyperparameters
from earmark.model.inference.laplace import run_laplace
from earmark.model.kernels.features import SquaredExponential
from earmark.model.likelihoods.discrete import PAIR_NOISE, Probit
from earmark.model.parameters import HalfStudent, Parameter, evaluate_flat_prior
from earmark.model.sparse import (
    SparseGaussianProcess,
    find_cluster_centres,
    optimize_inducing_points,
)
from earmark.storage.tables.table import read_table

FOLDS, FOLDS_RUN, COUNTS = 20, 4, (1, 2, 5, 20)
OPTIMIZER_OPTIONS = {"tolerance": 0.5, "max_evaluations": 40}
KERNEL = SquaredExponential(slice(None), Parameter("l", 1.0, HalfStudent()))
FAMILY = LikelihoodFamily(
    lambda sigma: Probit(PAIR_NOISE * sigma), (Parameter("sigma", 1.0, evaluate_flat_prior),)
)


def load_boston():
    return _load_table("boston/boston.csv", "medv", 506, excluded_columns=("rad", "chas", "nox"))


def load_wine():
    return _load_table("wine_quality/red.csv", "quality", 600)


def _load_table(path, target, rows, excluded_columns=()):
    table = read_table(DATA_DIRECTORY / path)
    names = [name for name in table.columns if name not in ("item", target, *excluded_columns)]
    x = np.column_stack([table.parse_numbers(name) for name in names])
    # Duplicate rows would leak between the training and test sets.
    kept = np.sort(np.unique(x, axis=0, return_index=True)[1])[:rows]
    x = x[kept]
    return (x - x.mean(axis=0)) / x.std(axis=0), table.parse_numbers(target)[kept]


def list_untied_pairs(value):
    """Return index pairs (lower, higher), shape (pairs, 2)."""
    return np.argwhere(value[:, None] < value)


def make_model_arguments(x, pairs):
    ones = np.ones(len(pairs))
    return KERNEL, x, [ContrastBlock(FAMILY, pairs, np.array([-1.0, 1.0]), ones, ones)], run_laplace


def find_misordered_pairs(x, value, fold):
    """Return, per model, a mask of the misordered pairs of held-out items."""
    is_held_out = np.random.default_rng(0).permutation(len(x)) % FOLDS == fold
    pairs, test = list_untied_pairs(value[~is_held_out]), list_untied_pairs(value[is_held_out])
    pairs = np.random.default_rng(fold).permutation(pairs)[: len(pairs) // 4]

    def compute_error_mask(process, values):
        return (
            np.diff(process.fit_posterior(values, 0.01).predict_mean(x[is_held_out])[test])[:, 0]
            <= 0
        )

    full = GaussianProcess(*make_model_arguments(x[~is_held_out], pairs))
    error_masks = {
        "full": compute_error_mask(full, optimize_hyperparameters(full, **OPTIMIZER_OPTIONS))
    }
    for count in COUNTS:
        sparse = SparseGaussianProcess(
            *make_model_arguments(x[~is_held_out], pairs),
            inducing_points=find_cluster_centres(full.points, count),
        )
        error_masks["fixed", count] = compute_error_mask(
            sparse, optimize_hyperparameters(sparse, **OPTIMIZER_OPTIONS)
        )
        error_masks["optimised", count] = compute_error_mask(
            *optimize_inducing_points(sparse, **OPTIMIZER_OPTIONS)
        )
    return error_masks


def compute_mcnemar_p(first, second):
    b, c = (first & ~second).sum(), (second & ~first).sum()
    return min(1.0, 2 * binom.cdf(min(b, c), b + c, 0.5))


def main():
    print_header("data", "test pairs", "full model", "pseudo-inputs", *COUNTS)
    with create_subplots("study-g", 2) as row:
        for axes, (name, load) in zip(
            row, {"Boston": load_boston, "Wine": load_wine}.items(), strict=True
        ):
            folds = [find_misordered_pairs(*load(), fold) for fold in range(FOLDS_RUN)]
            error_masks = {
                model: np.concatenate([fold[model] for fold in folds]) for model in folds[0]
            }
            full = error_masks["full"]
            axes.axhline(full.mean(), color="0.3", linestyle="--", label="full model")
            for kind in ("fixed", "optimised"):
                errors = np.array([error_masks[kind, count].mean() for count in COUNTS])
                differs = np.array(
                    [compute_mcnemar_p(error_masks[kind, count], full) < 0.05 for count in COUNTS]
                )
                cells = [
                    f"{e:.3f}" + "†" * d for e, d in zip(errors, differs.tolist(), strict=True)
                ]
                print_row(name, len(full), f"{full.mean():.3f}", kind, *cells)
                axes.plot(COUNTS, errors, "o-", label=kind)
                label = "differs from the full model, p < 0.05" if kind == "optimised" else None
                axes.plot(
                    np.array(COUNTS)[differs], errors[differs], "ko", mfc="none", ms=9, label=label
                )
            axes.set(title=name, ylabel="Error on pairs of unseen items", ylim=(0, None))
            set_log_x_axis(axes, COUNTS, "Pseudo-inputs")
        row[0].figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)


if __name__ == "__main__":
    main()
