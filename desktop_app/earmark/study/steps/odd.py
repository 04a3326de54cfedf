from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field

from earmark.study.issues import ValidationIssue
from earmark.study.schema.questions import Questions
from earmark.study.steps.base.adaptive import LearningStep
from earmark.study.steps.base.step import StudyContext
from earmark.study.stimuli.resources import StepResources


class Odd(LearningStep):
    """The subject selects the stimulus that differs most from the other two (a triad).

    Triads are random; `model: {selector: embedding}` selects the most informative ones.
    """

    kind: Literal["odd"] = "odd"
    questions: Questions = Field(default={"similarity": ""})

    @property
    def stimuli_per_trial(self) -> int:
        return 3

    def get_answer_options(self) -> dict[str, Any]:
        return {"answer": "odd"}

    def get_learner_options(self) -> dict[str, Any]:
        return super().get_learner_options() | {"selector": self.model.selector or "random"}

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        yield from super().find_issues(study, resources)
        for key, is_set in (
            ("stop_at", self.stop_at),
            ("goal", self.goal != "rank"),
            ("share_model", self.share_model),
            ("panel_covariates", self.panel_covariates),
        ):
            if is_set:
                message = f"triads give a similarity map, not a ranking. Delete `{key}`."
                yield ValidationIssue((key,), message)
