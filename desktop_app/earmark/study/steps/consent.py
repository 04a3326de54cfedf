from collections.abc import Iterator
from typing import Literal

from earmark.study.issues import ValidationIssue
from earmark.study.steps.base.step import StudyContext
from earmark.study.steps.base.text import TextStep
from earmark.study.stimuli.resources import StepResources


class Consent(TextStep):
    """A consent form, shown before anything is asked. Declining ends the session."""

    requires_consent = False

    kind: Literal["consent"] = "consent"

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        yield from super().find_issues(study, resources)
        earlier_steps = study.steps[: self.get_index(study)]
        if any(step.requires_consent for step in earlier_steps):
            message = "consent must come before anything is asked or played. Move it up."
            yield ValidationIssue((), message)
        elif any(step.shuffle or step.counterbalance for step in (*earlier_steps, self)):
            yield ValidationIssue(
                (),
                "consent and the steps before it must keep their positions. Remove them from any "
                "`shuffle` or `counterbalance`.",
            )
