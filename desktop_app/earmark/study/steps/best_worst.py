from typing import Any, Literal

from pydantic import Field

from earmark.study.steps.base.adaptive import LearningStep


class BestWorst(LearningStep):
    """The subject selects the best and the worst of several stimuli (best-worst scaling)."""

    kind: Literal["best_worst"] = "best_worst"
    trials: int = Field(default=20, ge=1, le=100_000)
    """The number of trials per question."""
    per_page: int = Field(default=4, ge=3, le=9)
    """The number of stimuli on a page."""

    @property
    def stimuli_per_trial(self) -> int:
        return self.per_page

    def get_answer_options(self) -> dict[str, Any]:
        return {"answer": "best_worst"}
