"""`Items`: a finite list of stimuli, and the prior over their scores.

The prior is a weighted sum of a term for each item, each condition and each feature group. The
weights are fitted, so uninformative features are shrunk towards zero.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from earmark.errors import EarmarkError
from earmark.learning.names import KernelName
from earmark.learning.spaces.base import SPREAD, Key, Space, Stimulus, Summary
from earmark.learning.spaces.feature_groups import FeatureGroup, standardize_groups
from earmark.learning.spaces.panel_kernel import PanelKernel, make_panel_kernel
from earmark.learning.validation import is_number, to_list
from earmark.model.arrays import Floats, Ints
from earmark.model.gaussian_process import GaussianProcess
from earmark.model.kernels.base import Kernel
from earmark.model.kernels.combined import ScaledKernel, WeightedSumKernel
from earmark.model.kernels.features import (
    AdditiveKernel,
    DeltaKernel,
    LinearKernel,
    PeriodicKernel,
    SquaredExponential,
)
from earmark.model.kernels.mixtures import ProbabilityProductKernel, stack_mixtures
from earmark.model.parameters import Hyperparameters, Parameter, make_lognormal_parameter
from earmark.model.posterior import Posterior

ITEM, CONDITION, PROGRAMME = 0, 1, 2

_MAX_ARD_FEATURES = 128
_OVERFIT_PENALTY = 3.0
"""Log evidence that relevances gain from useless features, per unit of log prior that they lose.

The Laplace approximation gives about 2; simulations give more.
"""

_MAX_SHRINKAGE_OBSERVATIONS = 10_000
"""With this many distinct observations, chance fits of the features are negligible."""

_FEATURE_PROBABILITY = "feature_probability"  # the posterior probability that they are informative
_MIN_FEATURE_PROBABILITY = 0.9

_CONDITION_ODDS = make_lognormal_parameter("share condition", 3.0, 1.5)


class Items(Space):
    """A space of n stimuli named by ids.

    Args:
        ids: n distinct hashable ids, in order.
        features: A table (n, features) in any units, or a dict of tables by group name. A DataFrame
            indexed by id, or a dict from id to row, is matched by id.
        conditions: A condition name for each id; items of one condition share a term.
        programmes: A programme name for each id; a trial stays within one programme.
        mixtures: For each id, a Gaussian mixture's weights (K,), means (K, D), variances (K, D).

    A point is a row of `table`: the item's index, its condition and programme codes, and its
    standardised features.
    """

    coordinates = slice(3, None)

    def __init__(
        self,
        ids: Iterable[Stimulus],
        features: Any = None,
        *,
        conditions: Iterable[Key] | None = None,
        programmes: Iterable[Key] | None = None,
        mixtures: Iterable[Sequence[Any]] | None = None,
    ) -> None:
        self.ids = tuple(to_list(ids, "ids"))
        self._indices = _index_ids(self.ids)
        count = len(self.ids)
        self.groups, tables = standardize_groups(features, self.ids, self.coordinates.start)
        codes = [
            np.arange(count),
            np.arange(count)
            if conditions is None
            else self._encode_names("conditions", conditions),
            np.zeros(count) if programmes is None else self._encode_names("programmes", programmes),
        ]
        self.table: Floats = np.column_stack([*codes, *tables]).astype(float, copy=False)
        self.mixtures = None
        if mixtures is not None:
            self.mixtures = stack_mixtures(self._check_length("mixtures", mixtures), self.ids)

    def __len__(self) -> int:
        return len(self.ids)

    def to_key(self, stimulus: Stimulus) -> int:
        try:
            return self._indices[stimulus]
        except KeyError, TypeError:
            raise EarmarkError(
                f"{stimulus!r} is not one of the items. Use an id, such as {self.ids[0]!r}."
            ) from None

    def to_points(self, keys: Sequence[Key]) -> Floats:
        return self.table[np.array(keys, dtype=np.intp)]

    def get_point_keys(self, points: Floats) -> list[Key]:
        return [int(index) for index in points[:, 0].tolist()]

    def decode_points(self, points: Floats) -> list[Stimulus]:
        return [self.ids[int(index)] for index in points[:, 0].tolist()]

    def sample_candidates(self, rng: np.random.Generator, observed_points: Floats) -> Floats:
        return self.table

    def get_all_points(self) -> Floats:
        return self.table

    def get_programme_codes(self, points: Floats) -> Ints:
        return points[:, PROGRAMME].astype(np.intp)

    def make_prior(self, kernel: KernelName | None, panel: Summary | None) -> Kernel:
        parts: dict[str, tuple[Kernel, Parameter]] = {
            "item": (DeltaKernel(ITEM), Parameter("share item", 1.0))
        }
        if kernel != "independent" and self.table[:, CONDITION].max() + 1 < len(self):
            parts["condition"] = DeltaKernel(CONDITION), _CONDITION_ODDS
        feature_kernels = _make_feature_kernels(self, kernel)
        for name, part in feature_kernels.items():
            label = f"{name} (features)" if name in parts else name
            parts[label] = (
                part,
                make_lognormal_parameter(f"share {label}", 1 / len(feature_kernels), 2.4),
            )
        kernels, weights = zip(*parts.values(), strict=True)
        subject_kernel = (
            kernels[0] if len(parts) == 1 else _NamedWeightedSum(kernels, weights, tuple(parts))
        )
        return make_panel_kernel(self.ids, subject_kernel, panel) or ScaledKernel(
            subject_kernel, SPREAD
        )

    def describe_fit(
        self, kernel: Kernel, values: Hyperparameters, posterior: Posterior
    ) -> dict[str, Any]:
        report: dict[str, Any] = {}
        if isinstance(kernel, PanelKernel):
            report["follows_panel"] = kernel.compute_panel_slope(self.table, posterior)
            kernel = kernel.subject_kernel
        if isinstance(kernel, ScaledKernel) and isinstance(
            blend := kernel.kernel, _NamedWeightedSum
        ):
            report["shares"] = _compute_supported_shares(blend, values)
        for group in self.groups:
            relevances = _make_relevances(group)
            if relevances[0].name in values:
                squares = np.square([relevance.get_value(values) for relevance in relevances])
                proportions = dict(
                    zip(group.labels, (squares / squares.sum()).tolist(), strict=True)
                )
                report.setdefault("relevance", {})[group.name] = proportions
        return report

    def _check_length(self, argument: str, values: object) -> list[Any]:
        members = to_list(values, argument)
        if len(members) != len(self.ids):
            raise EarmarkError(
                f"Got {len(members)} {argument} for {len(self.ids)} items. Pass one for each item."
            )
        return members

    def _encode_names(self, argument: str, names: object) -> list[int]:
        codes: dict[Key, int] = {}
        members = self._check_length(argument, names)
        for item, name in zip(self.ids, members, strict=True):
            if not isinstance(name, Hashable) or (is_number(name) and math.isnan(name)):
                raise EarmarkError(f"{argument} must be names, got {name!r} for item {item!r}.")
        return [codes.setdefault(name, len(codes)) for name in members]


def _index_ids(ids: tuple[Stimulus, ...]) -> dict[Stimulus, int]:
    if not ids:
        raise EarmarkError("There are no items: ids must have at least one id.")
    try:
        indices = {item: index for index, item in enumerate(ids)}
    except TypeError as error:
        raise EarmarkError(f"ids must be hashable, such as strings or numbers: {error}.") from error
    if len(indices) < len(ids):
        repeated = Counter(ids).most_common(1)[0][0]
        raise EarmarkError(f"The id {repeated!r} is listed more than once; ids must be unique.")
    return indices


@dataclass(frozen=True)
class _NamedWeightedSum(WeightedSumKernel):
    names: tuple[str, ...]


def _compute_supported_shares(
    blend: _NamedWeightedSum, values: Hyperparameters
) -> dict[str, float]:
    """Return each term's proportion of the variance; without evidence, features have none."""
    shares = dict(zip(blend.names, blend.compute_proportions(values), strict=True))
    if values.get(_FEATURE_PROBABILITY, 0) >= _MIN_FEATURE_PROBABILITY:
        return shares
    kept = {name: shares[name] for name in ("item", "condition") if name in shares}
    return dict.fromkeys(shares, 0.0) | {name: p / sum(kept.values()) for name, p in kept.items()}


def _make_feature_kernels(items: Items, kernel: KernelName | None) -> dict[str, Kernel]:
    if kernel == "ppk" and items.mixtures is None:
        raise EarmarkError("kernel 'ppk' compares Gaussian mixtures. Pass mixtures to Items.")
    if kernel not in (None, "independent", "ppk") and not items.groups:
        raise EarmarkError(
            f"kernel {kernel!r} needs features that differ between items. Pass features to Items."
        )
    parts: dict[str, Kernel] = {}
    if kernel not in ("independent", "ppk"):
        parts = {group.name: _make_group_kernel(items, group, kernel) for group in items.groups}
    if kernel in (None, "ppk") and items.mixtures is not None:
        parts["mixtures"] = ProbabilityProductKernel(ITEM, items.mixtures)
    return parts


def _make_group_kernel(items: Items, group: FeatureGroup, kernel: KernelName | None) -> Kernel:
    length = make_lognormal_parameter(f"length {group.name}", 1.7, 0.6)
    if kernel == "linear":
        return LinearKernel(group.columns, Parameter(length.name, 1.0))
    if kernel == "periodic":
        period = make_lognormal_parameter(f"period {group.name}", 2 / len(group.labels) ** 0.5, 1.0)
        period = replace(period, alternative_starts=tuple(period.start * np.geomspace(0.15, 3, 24)))
        return PeriodicKernel(
            group.columns,
            make_lognormal_parameter(length.name, len(group.labels) ** 0.5, 0.6),
            period,
        )
    if kernel == "mahalanobis":
        x = items.table[:, group.columns]
        correlation = x.T @ x * (x.shape[1] / len(x))
        shape = 0.9 * correlation + 0.1 * np.eye(len(correlation))
        return SquaredExponential(group.columns, length, shape=shape)
    if kernel == "se" or (kernel is None and not 1 < len(group.labels) <= _MAX_ARD_FEATURES):
        return SquaredExponential(group.columns, length)
    relevances = _make_relevances(group)
    joint = SquaredExponential(group.columns, length, relevances)
    if kernel == "ard":
        return joint
    weights = (
        Parameter(f"joint {group.name}", 1.0),
        make_lognormal_parameter(f"additive {group.name}", 1.0, 1.5),
    )
    return WeightedSumKernel((joint, AdditiveKernel(group.columns, relevances)), weights)


def _make_relevances(group: FeatureGroup) -> tuple[Parameter, ...]:
    return tuple(
        make_lognormal_parameter(f"relevance {group.name} {i}", 1.0, 1.0)
        for i in range(len(group.labels))
    )


def shrink_feature_variances(
    process: GaussianProcess, values: Hyperparameters, tolerance: float = 0.01
) -> Hyperparameters:
    """Multiply the features' variance proportion by the probability that they are informative.

    Among many features, some fit a few responses by chance. So their marginal likelihood, penalised
    for the fitted relevances, is compared with that of the model without features.
    """
    learned = [p for p in process.get_free_parameters() if p.name != _CONDITION_ODDS.name]
    odds = {p.name: p.get_value(values) for p in learned if p.name.startswith("share ")}
    observation_count = sum(len(block.count) for block in process.blocks)
    if not (odds and observation_count):
        return values
    if observation_count >= _MAX_SHRINKAGE_OBSERVATIONS:
        return {**values, _FEATURE_PROBABILITY: 1.0}
    fitted = process.run_inference(values, None, tolerance)
    featureless = process.run_inference({**values, **dict.fromkeys(odds, 1e-9)}, fitted, tolerance)
    relevances = [p for p in learned if p.name.startswith("relevance ")]
    log_prior = sum(p.prior(p.get_value(values))[0] for p in relevances if p.prior)
    log_odds = (
        fitted.compute_log_marginal_likelihood()
        - featureless.compute_log_marginal_likelihood()
        + _OVERFIT_PENALTY * log_prior
    )
    p_informative = max(float(expit(log_odds)), 1e-3)
    rest = 1 + values.get(_CONDITION_ODDS.name, 0)
    factor = p_informative * rest / (rest + (1 - p_informative) * sum(odds.values()))
    shrunk = {name: factor * p for name, p in odds.items()}
    return {**values, **shrunk, _FEATURE_PROBABILITY: p_informative}
