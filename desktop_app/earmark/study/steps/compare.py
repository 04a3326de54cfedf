from collections.abc import Iterator
from typing import Any, Literal

from earmark.study.issues import ValidationIssue
from earmark.study.steps.base.adaptive import LearningStep
from earmark.study.steps.base.step import StudyContext
from earmark.study.stimuli.resources import StepResources


class Compare(LearningStep):
    """The subject chooses one of two stimuli, or rates the degree of preference."""

    allows_null_pairs = True

    kind: Literal["compare"] = "compare"
    answer: Literal["choice", "degree"] = "choice"
    """A two-alternative forced choice (2AFC), or a slider for the degree of preference."""
    ties: bool = False
    """Whether "no difference" is allowed as a choice."""

    def get_answer_options(self) -> dict[str, Any]:
        return {"answer": self.answer}

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        yield from super().find_issues(study, resources)
        if self.ties and self.answer == "degree":
            message = "the slider's middle already means a tie. Delete `ties`."
            yield ValidationIssue(("ties",), message)
