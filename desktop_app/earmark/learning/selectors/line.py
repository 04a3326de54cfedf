"""Sequential line search: the subject picks the best point on a line through a `Box`."""

import numpy as np

from earmark.errors import EarmarkError
from earmark.learning.selectors.context import SelectionContext
from earmark.learning.selectors.optimum_samples import (
    get_unrestricted_box,
    maximize_posterior_mean,
    sample_optima,
)
from earmark.learning.spaces.box import Box
from earmark.model.arrays import Floats

_SAMPLE_COUNT = 64
_HALF_LENGTH = 0.9
"""The root-mean-square distance from a line's centre to its ends, in half-ranges."""

_MAX_OFFSET = 0.3
"""The line's centre is shifted by up to this many half-lengths, so the incumbent is not there."""


def select_line(context: SelectionContext, *, is_random: bool) -> Floats:
    """Return `trial_size` points in order, through the incumbent.

    The direction is the first principal component of the sampled optima: the one in which the
    position of the optimum is most uncertain.
    """
    box = get_unrestricted_box(context)
    if box is None:
        raise EarmarkError("among is not supported for line answers. Narrow the Box instead.")
    if is_random:
        return sample_random_line(box, context.trial_size, context.rng)
    incumbent = maximize_posterior_mean(context, step_count=3)
    deviations = sample_optima(context, incumbent, _SAMPLE_COUNT, step_count=3).points - incumbent
    # The jitter gives a random direction if every sample has the same optimum.
    deviations += 1e-3 * context.rng.standard_normal(deviations.shape)
    direction = np.linalg.svd(deviations, full_matrices=False).Vh[0]
    return _make_line(box, incumbent[0], direction, context.trial_size, context.rng)


def sample_random_line(box: Box, size: int, rng: np.random.Generator) -> Floats:
    """Return `size` points in order, on a line with a random centre and direction."""
    count = len(box.names)
    return _make_line(box, rng.uniform(-0.5, 0.5, count), rng.standard_normal(count), size, rng)


def _make_line(
    box: Box, point: Floats, direction: Floats, size: int, rng: np.random.Generator
) -> Floats:
    """Each parameter stops at the end of its range; the line ends where the fastest one stops."""
    # An SVD's sign depends on the platform, so it is normalised before it is randomised.
    sign = np.sign(direction[np.abs(direction).argmax()]) * rng.choice([-1, 1])
    step = sign * _HALF_LENGTH * direction / np.sqrt(np.mean(direction**2))
    main = np.abs(step).argmax()
    limits = np.sort((np.array([-1, 1]) - point[main]) / step[main])
    first, last = np.clip(np.array([-1, 1]) + rng.uniform(-_MAX_OFFSET, _MAX_OFFSET), *limits)
    points = box.snap_points(point + np.linspace(first, last, size)[:, None] * step)
    if (points == points[0]).all():  # the grid is coarser than the line is long
        points[:, main] = np.linspace(-1, 1, size) * sign
    return box.snap_points(points)
