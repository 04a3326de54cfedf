from typing import Any, Literal

from pydantic import Field

from earmark.study.steps.base.adaptive import LearningStep


class Pick(LearningStep):
    """The subject selects the best of several stimuli."""

    kind: Literal["pick"] = "pick"
    per_page: int = Field(default=4, ge=2, le=9)
    """The number of stimuli on a page."""

    @property
    def stimuli_per_trial(self) -> int:
        return self.per_page

    def get_answer_options(self) -> dict[str, Any]:
        return {"answer": "choice"}
