"""The interface of a stimulus space."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from earmark.learning.names import KernelName
from earmark.model.arrays import Floats, Ints
from earmark.model.kernels.base import Kernel
from earmark.model.parameters import Hyperparameters, make_lognormal_parameter
from earmark.model.posterior import Posterior

type Stimulus = Any
"""The caller's representation: an id in `Items`, a dict in a `Box`."""

type Key = Hashable
"""A hashable value that is equal for equal stimuli."""

type Summary = dict[str, Any]
"""The JSON-serialisable summary of one subject's or a panel's responses."""

SPREAD = make_lognormal_parameter("spread", 1.5, 0.7)
"""The SD of the scores over the space, in units of the noise SD of one judgement."""


class Space(ABC):
    """Converts between callers' stimuli and the model's points, rows of an array (n, columns)."""

    coordinates = slice(None)
    """The columns of the points on which distance is defined."""

    max_trial_size: float = np.inf
    """The maximum number of stimuli in a trial, for a space that is not a finite list."""

    @property
    def has_coordinates(self) -> bool:
        return len(self.to_points([]).T[self.coordinates]) > 0

    @abstractmethod
    def to_key(self, stimulus: Stimulus) -> Key:
        """Return the key of `stimulus`; raise `EarmarkError` if it is not in the space."""

    @abstractmethod
    def to_points(self, keys: Sequence[Key]) -> Floats: ...

    @abstractmethod
    def decode_points(self, points: Floats) -> list[Stimulus]: ...

    @abstractmethod
    def sample_candidates(self, rng: np.random.Generator, observed_points: Floats) -> Floats:
        """Return distinct points that represent the whole space."""

    @abstractmethod
    def make_prior(self, kernel: KernelName | None, panel: Summary | None) -> Kernel:
        """Return the prior over scores, or raise an `EarmarkError` if `kernel` does not apply."""

    def get_all_points(self) -> Floats | None:
        """Return all points if the space is a finite list, otherwise None."""
        return None

    def get_programme_codes(self, points: Floats) -> Ints:
        """Return each point's programme code. All points of a trial have the same code."""
        return np.zeros(len(points), dtype=np.intp)

    def describe_fit(
        self, kernel: Kernel, values: Hyperparameters, posterior: Posterior
    ) -> dict[str, Any]:
        """Return the space's entries of `Learner.report()`, such as feature relevance."""
        return {}

    def encode_stimuli(self, stimuli: Sequence[Stimulus]) -> Floats:
        return self.to_points([self.to_key(stimulus) for stimulus in stimuli])

    def get_point_keys(self, points: Floats) -> list[Key]:
        return [self.to_key(stimulus) for stimulus in self.decode_points(points)]
