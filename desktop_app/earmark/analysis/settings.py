"""User options of a fit. This module has no heavy imports, because the CLI loads it at start-up."""

import math
from dataclasses import dataclass
from typing import Literal

from earmark.errors import EarmarkError

Link = Literal["probit", "logit"]
Prior = Literal["learned", "flat"]
Unit = Literal["probit", "jod", "logit"]


@dataclass(frozen=True, kw_only=True)
class FitSettings:
    unit: Unit = "probit"
    likelihood: Link = "probit"
    prior: Prior = "learned"
    # When to fit individual subjects. needed: only for between-subject agreement; quick: also if
    # it takes a few seconds; all: always, and on each programme too.
    subjects: Literal["needed", "quick", "all"] = "quick"
    groups: tuple[str, ...] = ()  # names of between-subject factors and covariates
    factors: tuple[str, ...] = ()  # names of the crossed factors that make up the conditions
    margin: float | None = None  # of equivalence, in the unit of the scores
    exclude_flagged: bool = False  # whether post-screening removes subjects from every result

    def __post_init__(self) -> None:
        if self.margin is not None and not 0 < self.margin < math.inf:
            raise EarmarkError(f"--margin must be a finite number > 0, got {self.margin:g}.")
