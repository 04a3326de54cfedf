from typing import Any, Literal

from pydantic import Field

from earmark.study.schema.base import Text
from earmark.study.steps.base.adaptive import LearningStep

DEFAULT_STRENGTH_COUNT = 3


class Grade(LearningStep):
    """The subject compares two stimuli on a category scale of direction and strength."""

    allows_null_pairs = True

    kind: Literal["grade"] = "grade"
    labels: list[Text] | None = Field(default=None, min_length=1, max_length=4)
    """The category labels on each side, weakest first. By default: slightly, clearly, strongly."""
    ties: bool = True
    """Whether there is a middle category for no difference."""

    @property
    def strength_count(self) -> int:
        return len(self.labels) if self.labels else DEFAULT_STRENGTH_COUNT

    @property
    def grades(self) -> list[int]:
        """Each category's grade: negative favours the first stimulus, positive the second."""
        return [
            grade
            for grade in range(-self.strength_count, self.strength_count + 1)
            if grade or self.ties
        ]

    def get_answer_options(self) -> dict[str, Any]:
        return {"answer": "graded", "categories": len(self.grades)}
