"""The option names that studies and callers use. This module does not import numpy."""

from typing import Literal

AnswerKind = Literal[
    "choice",
    "degree",
    "graded",
    "rating",
    "category",
    "label",
    "ranking",
    "best_worst",
    "odd",
    "line",
]

GoalName = Literal["rank", "best", "retrieve", "group"]
"""The keys of `earmark.learning.goals.GOALS`."""

KernelName = Literal["independent", "se", "ard", "mahalanobis", "linear", "periodic", "ppk"]

LikelihoodName = Literal[
    "probit",
    "logit",
    "magnitude",
    "beta",
    "normal",
    "warped",
    "truncated",
    "student",
    "ordinal",
    "plackett_luce",
    "maxdiff",
]

InferenceName = Literal["exact", "laplace", "ep", "pseudo_fixed", "pseudo_optimised"]

SelectorName = Literal[
    "random",
    "all_pairs",
    "entropy",
    "response_entropy",
    "bald",
    "ranking",
    "group",
    "embedding",
    "retrieve",
    "weighted",
    "thompson",
    "optimum",
    "ei",
    "ei_uncorrelated",
    "poi",
    "ucb",
]
"""The keys of `earmark.learning.selectors.registry.SELECTORS`."""
