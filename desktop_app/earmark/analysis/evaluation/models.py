"""The models that `earmark compare` evaluates."""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit, softmax
lazy from scipy.optimize import minimize

from earmark import Items
from earmark.analysis.data.answers import Pairs, Question
from earmark.analysis.statistics.design import cross_codes
from earmark.analysis.statistics.likelihood_terms import PAIR_SIGNS, build_terms
from earmark.learning.fitting.answer_model import OFFSET_SDS, RESPONSE_FORMATS, AnswerModel
from earmark.learning.names import AnswerKind, KernelName, LikelihoodName
from earmark.learning.spaces.items import shrink_feature_variances
from earmark.model.arrays import Bools, Floats, Ints, cdf
from earmark.model.blocks import ContrastBlock
from earmark.model.gaussian_process import GaussianProcess
from earmark.model.group.pooled import fit_pooled
from earmark.model.hyperparameters import optimize_hyperparameters
from earmark.model.inference.ep import EpApproximation, infer_exactly, run_expectation_propagation
from earmark.model.likelihoods.base import Likelihood
from earmark.model.parameters import Hyperparameters

_PENALTIES = np.logspace(-2, 2, 5)
_INNER_FOLDS = 3
_MAX_SAMPLES = 2_000  # per subject; larger sets are subsampled at random
_MIN_PROBABILITY = 1e-3  # predicted probabilities are clipped to [p, 1 - p]


@dataclass(frozen=True, eq=False)
class Samples:
    """One subject's answers. `y` is the preference for the second item, or a rating in [0, 1]."""

    items: Ints  # shape (n, 2) for pairs and (n, 1) for ratings
    y: Floats

    def __len__(self) -> int:
        return len(self.y)

    @property
    def is_paired(self) -> bool:
        return bool(self.items.shape[1] == 2)

    def select_rows(self, rows: Bools | Ints) -> Samples:
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})


class Prediction(NamedTuple):
    """`log_likelihood` is each choice's log probability, or each rating's log density."""

    log_likelihood: Floats
    expected: Floats  # probability of choosing the second item, or the mean rating
    scores: Floats  # of all items


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def fit_and_predict(self, space: Items, train: Samples, test: Samples) -> Prediction: ...


def _build_pair_prediction(second_probability: Floats, test: Samples, scores: Floats) -> Prediction:
    probability = np.where(test.y > 0.5, second_probability, 1 - second_probability)
    return Prediction(
        np.log(np.clip(probability, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)),
        second_probability,
        scores,
    )


def _fit_hyperparameters(process: GaussianProcess) -> Hyperparameters:
    return shrink_feature_variances(process, optimize_hyperparameters(process, tolerance=0.05))


@dataclass(frozen=True)
class GaussianProcessModel:
    answer: AnswerKind
    likelihood: LikelihoodName
    kernel: KernelName
    hyperparameters: Hyperparameters | None = None  # None fits them to each training set

    @property
    def name(self) -> str:
        return f"{self.likelihood}, {self.kernel}"

    def fix_hyperparameters(self, space: Items, samples: Samples) -> GaussianProcessModel:
        process, _ = self._build_process(space, samples)
        return replace(self, hyperparameters=_fit_hyperparameters(process))

    def fit_and_predict(self, space: Items, train: Samples, test: Samples) -> Prediction:
        process, _ = self._build_process(space, train)
        parameters = self.hyperparameters or _fit_hyperparameters(process)
        posterior = process.fit_posterior(parameters, 0.02)
        scores, covariance = posterior.predict_joint(space.table)
        signs = PAIR_SIGNS if test.is_paired else np.ones(1)
        mean = scores[test.items] @ signs
        variance = covariance[test.items[:, :, None], test.items[:, None, :]] @ signs @ signs
        if not test.is_paired:
            offset, offset_variance = posterior.predict_offset(0)
            cross = posterior.kernel.compute_covariance(parameters, space.table, posterior.points)
            reduction = (
                posterior.approximation.gaussian.reduction[1:, 0] * process.offset_sds[0] ** 2
            )
            mean = mean + offset
            variance += offset_variance - 2 * (cross @ reduction)[test.items[:, 0]]
        variance = np.maximum(variance, 1e-9)
        likelihood = process.blocks[0].family.make_likelihood(parameters)
        assert isinstance(likelihood, Likelihood)
        outcomes, weights = likelihood.get_outcomes()
        _, rows, row_indices, _ = np.unique_all(cross_codes(*test.items.T))
        grid = np.broadcast_arrays(outcomes[:, None], mean[rows], variance[rows])
        logs = likelihood.compute_log_normalizer(*map(np.ravel, grid)).log_density
        mass = softmax(logs.reshape(len(outcomes), -1) + np.log(weights)[:, None], axis=0)
        mass = mass[:, row_indices]
        if test.is_paired:
            return _build_pair_prediction(mass[outcomes > 0.5].sum(axis=0), test, scores)
        return Prediction(
            likelihood.compute_log_normalizer(test.y, mean, variance).log_density,
            outcomes @ mass,
            scores,
        )

    def compute_loo_log_likelihood(self, space: Items, samples: Samples) -> Floats:
        """Return each answer's log probability given the others, from EP's cavities."""
        process, rows = self._build_process(space, samples)
        parameters = shrink_feature_variances(process, optimize_hyperparameters(process))
        state, (block,) = process.run_inference(parameters, None, 1e-3), process.blocks
        assert isinstance(state, EpApproximation)
        assert isinstance(block, ContrastBlock)
        return (
            block.family.make_likelihood(parameters)
            .compute_log_normalizer(block.y, *state.cavities[0])
            .log_density[rows]
        )

    def _build_process(self, space: Items, samples: Samples) -> tuple[GaussianProcess, Ints]:
        """Merge identical answers; also return each answer's row in the block."""
        model = AnswerModel(self.answer, self.likelihood)
        y = np.sign(samples.y - 0.5) if self.answer == "choice" else samples.y
        codes = cross_codes(*samples.items.T, np.unique_inverse(y).inverse_indices)
        _, first_rows, rows, counts = np.unique_all(codes)
        item_codes, index = np.unique_inverse(samples.items[first_rows])
        offsets: tuple[float, ...] = ()
        signs = PAIR_SIGNS
        if not samples.is_paired:
            offsets, signs = (OFFSET_SDS[RESPONSE_FORMATS["rating"].offset_index],), np.ones(2)
            index = np.column_stack([index + 1, np.zeros_like(index)])
        block = ContrastBlock(
            model.make_family(self.answer), index, signs, y[first_rows], counts.astype(float)
        )
        inference = infer_exactly if model.is_gaussian(self.answer) else run_expectation_propagation
        kernel = space.make_prior(self.kernel, None)
        return GaussianProcess(kernel, space.table[item_codes], [block], inference, offsets), rows


@dataclass(frozen=True)
class LogisticRegressionModel:
    """Logistic regression on the difference of two items' features (Jensen, 2012, paper E)."""

    penalty: str  # plain, L1 or L2

    @property
    def name(self) -> str:
        return f"regression, {self.penalty}"

    def fit_and_predict(self, space: Items, train: Samples, test: Samples) -> Prediction:
        x = np.hstack([space.table[:, group.columns] for group in space.groups])
        x /= x.std(axis=0)
        differences = np.sign(train.y - 0.5)[:, None] * np.diff(x[train.items], axis=1)[:, 0]
        strength = 1e-4 if self.penalty == "plain" else self._select_penalty_strength(differences)
        scores = x @ self._fit_weights(differences, strength)
        return _build_pair_prediction(expit(np.diff(scores[test.items])[:, 0]), test, scores)

    def _select_penalty_strength(self, differences: Floats) -> float:
        if len(differences) < _INNER_FOLDS:
            return 1.0
        fold = np.arange(len(differences)) % _INNER_FOLDS
        losses = [
            sum(
                np.logaddexp(
                    0, -differences[fold == k] @ self._fit_weights(differences[fold != k], strength)
                ).sum()
                for k in range(_INNER_FOLDS)
            )
            for strength in _PENALTIES
        ]
        return float(_PENALTIES[np.argmin(losses)])

    def _fit_weights(self, differences: Floats, strength: float) -> Floats:
        """Minimise the penalised loss over nonnegative parts w+ and w-, which makes L1 smooth."""
        design_matrix = np.hstack([differences, -differences])

        def compute_loss(split_weights: Floats) -> tuple[float, Floats]:
            margin = design_matrix @ split_weights
            norm, norm_gradient = (
                (split_weights.sum(), 1)
                if self.penalty == "L1"
                else (split_weights @ split_weights / 2, split_weights)
            )
            return (
                np.logaddexp(0, -margin).sum() + strength * norm,
                strength * norm_gradient - expit(-margin) @ design_matrix,
            )

        start = np.zeros(design_matrix.shape[1])
        split_weights = minimize(
            compute_loss, start, jac=True, bounds=[(0, None)] * len(start), tol=1e-5
        ).x
        weights: Floats = np.subtract(*np.split(split_weights, 2))
        return weights


@dataclass(frozen=True)
class ThurstoneModel:
    """Thurstone's Case V model at its MAP, which fits in a millisecond: for the report's curves."""

    name: str = "probit"

    def fit_and_predict(self, space: Items, train: Samples, test: Samples) -> Prediction:
        pairs = Pairs.from_choices(train.items[:, 0], train.items[:, 1], train.y > 0.5)
        scores = fit_pooled(
            build_terms(Question(name="", items=space.ids, pairs=pairs)), len(space)
        ).mean
        return _build_pair_prediction(cdf(np.diff(scores[test.items])[:, 0] / 2), test, scores)


def list_models(question: Question, space: Items) -> list[Model]:
    """Return the default model, then variants that change only its likelihood or its kernel."""
    kernels: tuple[KernelName, ...] = ("linear", "se", "ard") if space.groups else ()
    if space.mixtures:
        kernels += ("ppk",)
    answers: list[AnswerKind] = ["rating"] if question.is_rated else ["choice"]
    if len(question.pairs) and question.pairs.is_graded.all():
        answers.insert(0, "degree")
    forms = [(answer, name) for answer in answers for name in RESPONSE_FORMATS[answer].likelihoods]
    models: list[Model] = [GaussianProcessModel(*form, "independent") for form in forms]
    models += [GaussianProcessModel(*forms[0], kernel) for kernel in kernels]
    if space.groups and not question.is_rated:
        models += [LogisticRegressionModel(penalty) for penalty in ("plain", "L1", "L2")]
    return models


def split_samples_by_subject(question: Question) -> list[Samples]:
    """Return each subject's ratings or pairs. Ties have no winner, and are excluded."""
    if question.is_rated:
        levels = np.unique(question.ratings.value)
        # Pad the range by half a step at each end, treating each rating as a bin centre.
        step = float(np.diff(levels).min()) if len(levels) > 1 else 1.0
        low, span = levels[0] - step / 2, levels[-1] - levels[0] + step
        return [
            _expand_and_subsample(Samples(ratings.item[:, None], (ratings.value - low) / span), 1)
            for ratings in (subset.ratings for subset in question.split_by_subject().values())
        ]
    untied_pairs = (
        subset.pairs.select_rows(subset.pairs.second_preference != 0.5)
        for subset in question.split_by_subject().values()
    )
    return [
        _expand_and_subsample(
            Samples(np.column_stack([pairs.first, pairs.second]), pairs.second_preference),
            pairs.count,
        )
        for pairs in untied_pairs
    ]


def _expand_and_subsample(samples: Samples, count: Floats | int) -> Samples:
    """Repeat each sample `count` times and keep at most `_MAX_SAMPLES`, in bounded memory."""
    cumulative_counts = np.cumsum(np.broadcast_to(count, len(samples)).astype(np.int64))
    total = int(cumulative_counts.max(initial=0))
    indices = np.random.default_rng(0).choice(total, min(total, _MAX_SAMPLES), replace=False)
    return samples.select_rows(np.searchsorted(cumulative_counts, np.sort(indices), side="right"))
