from typing import Any, Literal

from pydantic import Field

from earmark.study.steps.base.adaptive import LearningStep


class Rank(LearningStep):
    """The subject puts several stimuli in rank order."""

    kind: Literal["rank"] = "rank"
    trials: int = Field(default=10, ge=1, le=100_000)
    """The number of trials per question."""
    per_page: int = Field(default=4, ge=2, le=9)
    """The number of stimuli on a page."""

    @property
    def stimuli_per_trial(self) -> int:
        return self.per_page

    def get_answer_options(self) -> dict[str, Any]:
        return {"answer": "ranking"}
