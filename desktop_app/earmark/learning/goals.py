"""Goals: each sets the prior, the default selector and the convergence measure."""

import numpy as np

from earmark.errors import EarmarkError
from earmark.learning.names import GoalName, KernelName, SelectorName
from earmark.learning.selectors.context import SelectionContext
from earmark.learning.selectors.convergence import compute_evidence_limit, compute_order_probability
from earmark.learning.selectors.optimum_samples import get_optimum_samples
from earmark.learning.spaces.base import Space, Summary
from earmark.learning.spaces.items import Items
from earmark.learning.spaces.retrieval_kernel import RetrievalKernel
from earmark.model.kernels.base import Kernel

REGRET_TOLERANCE = 0.5
"""In score units. A stimulus this far below the optimum still wins 36% of comparisons with it."""


class Goal:
    """Rank the whole space. Subclasses define the other goals."""

    default_selector: SelectorName = "ranking"
    fits_hyperparameters = True
    """If false, hyperparameters keep their initial values."""

    def make_prior(self, space: Space, kernel: KernelName | None, panel: Summary | None) -> Kernel:
        return space.make_prior(kernel, panel)

    def compute_convergence(self, context: SelectionContext) -> float:
        """Return the probability that a random pair from one programme is in the right order."""
        if len(context.candidates) == 1:
            return 1.0
        return min(compute_order_probability(context), compute_evidence_limit(context))


class GroupGoal(Goal):
    """Rank the scores that the panel shares. Each subject continues where earlier ones left off."""

    default_selector = "group"

    def make_prior(self, space: Space, kernel: KernelName | None, panel: Summary | None) -> Kernel:
        if not isinstance(space, Items):
            raise EarmarkError('goal="group" requires Items, not a Box.')
        return space.make_prior(kernel, panel)


class OptimizationGoal(Goal):
    """Find the most preferred stimulus (Bayesian optimisation)."""

    default_selector = "optimum"

    def compute_convergence(self, context: SelectionContext) -> float:
        """Return the share of posterior draws whose regret is below `REGRET_TOLERANCE`."""
        return float(np.mean(get_optimum_samples(context).regrets < REGRET_TOLERANCE))


class RetrievalGoal(Goal):
    """Find the items that the subject would label as relevant."""

    default_selector = "retrieve"
    fits_hyperparameters = False  # a few dozen labels do not identify them

    def make_prior(self, space: Space, kernel: KernelName | None, panel: Summary | None) -> Kernel:
        if isinstance(space, Items) and space.groups and kernel is None and panel is None:
            return RetrievalKernel(space.table[:, space.groups[0].columns.start :])
        return space.make_prior(kernel, panel)


GOALS: dict[GoalName, Goal] = {
    "rank": Goal(),
    "group": GroupGoal(),
    "best": OptimizationGoal(),
    "retrieve": RetrievalGoal(),
}
