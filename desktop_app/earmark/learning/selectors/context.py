"""The inputs of a selector or a goal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.learning.fitting.answer_model import RESPONSE_FORMATS, AnswerModel
from earmark.learning.fitting.observations import History
from earmark.learning.spaces.base import Space
from earmark.model.arrays import Floats
from earmark.model.kernels.base import Kernel
from earmark.model.likelihoods.base import Likelihood
from earmark.model.parameters import Hyperparameters
from earmark.model.posterior import Posterior


@dataclass(frozen=True, eq=False)
class SelectionContext:
    """`rng` is the only permitted random source. `allowed_points`, if set, limits the choice."""

    space: Space
    prior: Kernel
    model: AnswerModel
    history: History
    get_posterior: Callable[[], Posterior]
    rng: np.random.Generator
    trial_size: int
    allowed_points: Floats | None
    refit: Callable[[Hyperparameters], Posterior]
    """Returns the posterior with the kernel's hyperparameters multiplied by the given factors."""
    get_log_bayes_factor: Callable[[], float]
    """Returns the log evidence for the prior, against equal scores."""
    tests_difference: bool
    """Whether some trials may be selected to increase that evidence."""
    other_questions: tuple[SelectionContext, ...] = ()
    """The contexts of questions about the same trial, whose acquisition values are added."""

    @cached_property
    def posterior(self) -> Posterior:
        return self.get_posterior()

    @property
    def paired(self) -> bool:
        """Whether a response compares the stimuli, as opposed to judging each separately."""
        return RESPONSE_FORMATS[self.model.kind].paired

    @cached_property
    def likelihood(self) -> Likelihood:
        """The likelihood of one pair or one stimulus. A ranking is treated as paired choices."""
        return self.model.make_family(self.model.kind).make_likelihood(
            self.posterior.hyperparameters
        )

    @cached_property
    def observed_points(self) -> Floats:
        """The distinct points of all responses."""
        return self.space.to_points(self.history.list_stimulus_keys())

    @cached_property
    def last_trial_points(self) -> Floats:
        """The points of the last trial that was answered."""
        return self.space.to_points(self.history.records[-1].trial if self.history.records else ())

    @cached_property
    def candidates(self) -> Floats:
        """The points to choose from."""
        if self.allowed_points is not None:
            return self.allowed_points
        all_points = self.space.get_all_points()
        return (
            self.space.sample_candidates(self.rng, self.observed_points)
            if all_points is None
            else all_points
        )
