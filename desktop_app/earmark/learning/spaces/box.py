"""`Box`: ranges of processor parameters, by default with an ideal-point prior."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from earmark.errors import EarmarkError
from earmark.learning.names import KernelName
from earmark.learning.spaces.base import SPREAD, Key, Space, Stimulus, Summary
from earmark.learning.spaces.ranges import parse_range, round_to_scale
from earmark.learning.validation import is_number, to_list
from earmark.model.arrays import Floats, Ints
from earmark.model.kernels.base import Kernel
from earmark.model.kernels.categorical import CategoricalKernel
from earmark.model.kernels.combined import BasisKernel, ScaledKernel, SumKernel
from earmark.model.kernels.features import SquaredExponential, make_band_correlation
from earmark.model.kernels.ideal_point import IdealPointKernel
from earmark.model.linalg import solve_linear_system
from earmark.model.parameters import Hyperparameters, make_lognormal_parameter
from earmark.model.posterior import Posterior

_CANDIDATE_COUNT = 128
_MAX_PARAMETERS = 32
_MIN_BAND_COUNT = 4
_MAX_TRIAL_SIZE = 32
_PANEL_WEIGHT_MEAN, _PANEL_WEIGHT_SD = 0.8, 0.6
_MIN_SUBJECT_VARIANCE_RATIO = 0.15
"""A floor, because a new subject may differ from even a unanimous panel."""


class Box(Space):
    """A space whose stimuli are settings, such as {"bass": 3.0}. Points map each range to [-1, 1].

    Args:
        ranges: (low, high) by parameter name, in the parameter's own unit; at most 32.
        steps: Step size by name; such a parameter is asked at low plus a multiple of its step.
        values: The allowed values by name, as an alternative to a step.
        log: Names of parameters on a logarithmic scale, whose ranges must be positive.
        bands: Whether the parameters are frequency bands in order, so that neighbours are
            correlated in the prior. By default, if there are at least 4 with the same range.
        categorical: Names of parameters whose steps or values are codes of unordered categories.
            The codes must be evenly spaced over the range, such as 0, 1 and 2.
    """

    def __init__(
        self,
        ranges: Mapping[str, Sequence[float]],
        steps: Mapping[str, float] | None = None,
        *,
        values: Mapping[str, Sequence[float]] | None = None,
        log: Collection[str] = (),
        bands: bool | None = None,
        categorical: Collection[str] = (),
    ) -> None:
        steps, values = {} if steps is None else steps, {} if values is None else values
        log = to_list(list(log) if isinstance(log, set) else log, "log")
        categorical = to_list(
            list(categorical) if isinstance(categorical, set) else categorical, "categorical"
        )
        _check_names(ranges, steps, values, log, categorical)
        self.names = tuple(ranges)
        spans = [
            parse_range(name, ranges[name], steps.get(name), values.get(name), name in log)
            for name in self.names
        ]
        self._bounds = {name: (s.low, s.high) for name, s in zip(self.names, spans, strict=True)}
        self.low, self.high = np.array(list(self._bounds.values())).T
        is_uniform = len(spans) >= _MIN_BAND_COUNT and len(set(self._bounds.values())) == 1
        self.has_bands = is_uniform if bands is None else bool(bands)
        self.has_bands &= not categorical
        self._is_logarithmic = np.array([name in log for name in self.names])
        self._origin = self._apply_log_scale(self.low)
        self._width = self._apply_log_scale(self.high) - self._origin
        self._levels = {i: span.levels for i, span in enumerate(spans) if span.levels is not None}
        self._grids = {
            i: self._normalize_settings(
                np.where(np.arange(len(spans)) == i, levels[:, None], self.low)
            )[:, i]
            for i, levels in self._levels.items()
        }
        self.embedding_widths = tuple(
            _count_categories(name, self._grids.get(i)) if name in categorical else 1
            for i, name in enumerate(self.names)
        )
        self._setting_count = math.prod(
            math.inf if s.levels is None else len(s.levels) for s in spans
        )
        self.max_trial_size = min(self._setting_count, _MAX_TRIAL_SIZE)

    def to_key(self, stimulus: Stimulus) -> Key:
        if not isinstance(stimulus, Mapping) or stimulus.keys() != self._bounds.keys():
            raise EarmarkError(
                f"A setting must be a dict with the keys {list(self.names)}, got {stimulus!r}."
            )
        for name, (low, high) in self._bounds.items():
            if not (is_number(stimulus[name]) and low <= stimulus[name] <= high):
                raise EarmarkError(
                    f"{name} must be a number from {low:g} to {high:g}, got {stimulus[name]!r}."
                )
        return tuple(float(stimulus[name]) for name in self.names)

    def to_points(self, keys: Sequence[Key]) -> Floats:
        return self._normalize_settings(
            np.array(keys, dtype=float).reshape(len(keys), len(self.names))
        )

    def decode_points(self, points: Floats) -> list[Stimulus]:
        # Rounding removes the floating-point error of the round trip, so that 3 stays 3.
        settings = self._denormalize_points(points, digits=12)
        for column, levels in self._levels.items():
            index = self._find_nearest_level(column, points)
            on_grid = np.abs(points[:, column] - self._grids[column][index]) < 1e-9
            settings[on_grid, column] = levels[index[on_grid]]
        return [dict(zip(self.names, row, strict=True)) for row in settings.tolist()]

    def snap_points(self, points: Floats) -> Floats:
        """Return the nearest valid points: in range, on the grid, and rounded to 4 digits."""
        snapped = self._normalize_settings(
            self._denormalize_points(np.clip(points, -1, 1), digits=4)
        )
        for column, grid in self._grids.items():
            snapped[..., column] = grid[self._find_nearest_level(column, points)]
        return snapped

    def find_neighbours(self, points: Floats) -> Floats:
        """Return each point and then its grid neighbours, shape (n, 1 + neighbours, columns).

        Every category is a neighbour of the others.
        """
        blocks = [points[:, None]]
        for column, grid in self._grids.items():
            index = self._find_nearest_level(column, points)[:, None] + np.array([-1, 1])
            levels = grid if self.embedding_widths[column] > 1 else grid.take(index, mode="clip")
            blocks.append(np.repeat(points[:, None], levels.shape[-1], axis=1))
            blocks[-1][..., column] = levels
        return np.concatenate(blocks, axis=1)

    def sample_candidates(self, rng: np.random.Generator, observed_points: Floats) -> Floats:
        if self._setting_count <= _CANDIDATE_COUNT:
            return np.array(list(product(*self._grids.values())))
        drawn = rng.uniform(-1, 1, (_CANDIDATE_COUNT, len(self.names)))
        for column, grid in self._grids.items():
            drawn[:, column] = rng.choice(grid, _CANDIDATE_COUNT)
        drawn[0] = 0
        return np.unique(self.snap_points(np.vstack([observed_points, drawn])), axis=0)

    def landmarks(self) -> Floats:
        """Return up to 10 + 6d fixed low-discrepancy points in [-1, 1]^d, for comparing subjects.

        They follow a Kronecker sequence: multiples of the powers of a generalised golden ratio.
        """
        count, ratio = len(self.names), 2.0
        for _ in range(40):
            ratio = (1 + ratio) ** (1 / (count + 1))
        sequence = 0.5 + np.outer(np.arange(10 + 6 * count), ratio ** -np.arange(1.0, count + 1))
        return np.unique(self.snap_points(2.2 * (sequence % 1) - 1.1), axis=0)

    def compute_signature(self) -> dict[str, list[float]]:
        """Return the landmarks' settings by parameter. Boxes that agree on it can share a panel."""
        settings = self.decode_points(self.landmarks())
        return {str(name): [setting[name] for setting in settings] for name in self.names}

    def make_prior(self, kernel: KernelName | None, panel: Summary | None) -> Kernel:
        base = make_ideal_point_prior(self) if kernel is None else _make_smooth_prior(self, kernel)
        if panel is None or not panel["subjects"]:
            return base
        if panel.get("landmarks") != self.compute_signature():
            raise EarmarkError("panel was fitted on other ranges. Use a panel from the same study.")
        landmarks, default_prior = self.landmarks(), make_ideal_point_prior(self)
        scores = np.array(panel["mean"])
        steepness = panel["steepness"]
        if kernel is None:
            scores = scores / steepness - default_prior.kernel.compute_mean({}, landmarks)
            base = make_ideal_point_prior(
                self,
                steepness,
                math.sqrt(max(panel["own_share"], _MIN_SUBJECT_VARIANCE_RATIO)),
            )
        else:
            scores = scores / SPREAD.start
        weights = solve_linear_system(compute_landmark_covariance(default_prior, landmarks), scores)
        trend = BasisKernel(
            lambda points: (
                default_prior.compute_covariance({}, points, landmarks) @ weights[:, None]
            ),
            np.array([_PANEL_WEIGHT_MEAN]),
            np.array([_PANEL_WEIGHT_SD]),
        )
        return _BoxPanelKernel(SumKernel((base.kernel, trend)), base.amplitude, trend)

    def describe_fit(
        self, kernel: Kernel, values: Hyperparameters, posterior: Posterior
    ) -> dict[str, Any]:
        """`follows_panel` is 1 for a subject who agrees with the panel, and -1 for the opposite."""
        if not isinstance(kernel, _BoxPanelKernel):
            return {}
        # Compare only the odd parts: all subjects' scores decrease towards the edges.
        points = self.landmarks()
        panel = (kernel.panel.basis(points) - kernel.panel.basis(-points))[:, 0]
        subject = (
            posterior.predict_mean(points) - posterior.predict_mean(-points)
        ) / kernel.amplitude.get_value(posterior.hyperparameters)
        return {"follows_panel": float(panel @ subject) / max(float(panel @ panel), 1e-12)}

    def _find_nearest_level(self, column: int, points: Floats) -> Ints:
        grid = self._grids[column]
        return np.searchsorted((grid[:-1] + grid[1:]) / 2, points[..., column])

    def _apply_log_scale(self, settings: Floats) -> Floats:
        transformed: Floats = np.log(settings, out=settings.copy(), where=self._is_logarithmic)
        return transformed

    def _normalize_settings(self, settings: Floats) -> Floats:
        return 2 * (self._apply_log_scale(settings) - self._origin) / self._width - 1

    def _denormalize_points(self, points: Floats, digits: int) -> Floats:
        settings = self._origin + (points + 1) / 2 * self._width
        size = self.high - self.low
        if self._is_logarithmic.any():
            np.exp(settings, out=settings, where=self._is_logarithmic)
            size = np.where(self._is_logarithmic, np.minimum(settings, size), size)
        clipped = np.clip(round_to_scale(settings, size, digits), self.low, self.high)
        return np.where(points <= -1, self.low, np.where(points >= 1, self.high, clipped))


def _check_names(
    ranges: object, steps: object, values: object, log: list[str], categorical: list[str]
) -> None:
    if not isinstance(ranges, Mapping) or not ranges:
        raise EarmarkError(
            f'ranges must have at least one range, such as {{"bass": (-12, 12)}}, got {ranges!r}.'
        )
    if len(ranges) > _MAX_PARAMETERS:
        raise EarmarkError(
            f"A Box takes at most {_MAX_PARAMETERS} ranges, got {len(ranges)}. Hold some "
            "parameters fixed."
        )
    if not (isinstance(steps, Mapping) and isinstance(values, Mapping)):
        raise EarmarkError('steps and values must be dicts by parameter, as in steps={"bass": 3}.')
    arguments = {"steps": steps, "values": values, "log": log, "categorical": categorical}
    for argument, names in arguments.items():
        for name in names:
            if name not in list(ranges):
                raise EarmarkError(
                    f"{name!r} is in {argument} but has no range. Use one of {list(ranges)}."
                )


def _count_categories(name: str, grid: Floats | None) -> int:
    if grid is None or not np.allclose(grid, np.linspace(-1, 1, len(grid))):
        raise EarmarkError(
            f"{name!r} is categorical, so it needs evenly spaced values over its range. Pass a "
            f"range such as (0, 2) and steps={{{name!r}: 1}}."
        )
    return len(grid)


def _embed_categories(box: Box, kernel: Kernel) -> Kernel:
    widths = box.embedding_widths
    return CategoricalKernel(kernel, widths) if max(widths) > 1 else kernel


@dataclass(frozen=True)
class _BoxPanelKernel(ScaledKernel):
    """A prior that includes `panel`, the expected scores of a subject who agrees with the panel."""

    panel: BasisKernel


def make_ideal_point_prior(
    box: Box, steepness: float | None = None, sd_ratio: float = 1.0
) -> ScaledKernel:
    """Return an ideal point plus a smooth remainder; `sd_ratio` < 1 narrows it, given a panel.

    The square roots of the dimension keep the spread of scores over the box about constant.
    """
    sqrt_dimensions = math.sqrt(len(box.names))
    metric = np.linalg.inv(make_band_correlation(len(box.names))) if box.has_bands else None
    ideal_sd = make_lognormal_parameter("reach", 0.45 * sd_ratio, 0.6 / math.sqrt(sd_ratio))
    quadratic = IdealPointKernel(
        ideal_sd,
        make_lognormal_parameter("unevenness", 0.3, 0.6),
        make_lognormal_parameter("skew", 0.35, 0.7),
        metric,
    )
    smooth = SquaredExponential(
        slice(None), make_lognormal_parameter("length", 0.6 * sqrt_dimensions, 0.4)
    )
    remainder = ScaledKernel(smooth, make_lognormal_parameter("remainder", 0.4, 1.0))
    return ScaledKernel(
        _embed_categories(box, SumKernel((quadratic, remainder))),
        make_lognormal_parameter("steepness", steepness or 4.2 / sqrt_dimensions, 0.6),
    )


def compute_landmark_covariance(
    kernel: Kernel, landmarks: Floats, values: Hyperparameters | None = None
) -> Floats:
    """Return the covariance with diagonal jitter, so that it is safe to invert and to round."""
    covariance = kernel.compute_covariance(values or {}, landmarks, landmarks)
    floored: Floats = covariance + 1e-4 * covariance.diagonal().mean() * np.eye(len(landmarks))
    return floored


def _make_smooth_prior(box: Box, kernel: KernelName) -> ScaledKernel:
    if kernel not in ("se", "ard", "mahalanobis"):
        raise EarmarkError(f"kernel must be se, ard or mahalanobis for a Box, got {kernel!r}.")
    length = make_lognormal_parameter("length", math.sqrt(len(box.names)), 0.5)
    relevances = [
        make_lognormal_parameter(f"relevance {name}", 1.0, 0.5)
        for name, width in zip(box.names, box.embedding_widths, strict=True)
        for _ in range(width)
        if kernel == "ard"
    ]
    is_correlated = kernel == "mahalanobis" and max(box.embedding_widths) == 1
    shape = make_band_correlation(len(box.names)) if is_correlated else None
    smooth = SquaredExponential(slice(None), length, tuple(relevances), shape)
    return ScaledKernel(_embed_categories(box, smooth), SPREAD)
