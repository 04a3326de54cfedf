from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from earmark.study.issues import ValidationIssue
from earmark.study.steps.base.step import Step, StudyContext
from earmark.study.stimuli.resources import StepResources


class Sides(Step):
    """A tone in one ear at a time, to detect reversed headphones or a silent channel."""

    kind: Literal["sides"] = "sides"
    trials: int = Field(default=4, ge=2, le=20)
    """The number of consecutive correct answers needed to pass. After three times as many trials
    the session continues, and the console and the export report that the check failed."""

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        yield from super().find_issues(study, resources)
        if study.routing and len(study.routing) < 2:
            yield ValidationIssue((), "a left/right check needs two outputs. Add one to `routing`.")

    def estimate_duration(self, resources: StepResources) -> float:
        return 5.0 * self.trials
