from typing import Literal

from pydantic import Field

from earmark.study.steps.base.step import Step
from earmark.study.stimuli.resources import StepResources


class Rest(Step):
    """A timed break. The subject can continue once the time has elapsed."""

    requires_consent = False

    kind: Literal["rest"] = "rest"
    wording: str = ""
    """The text shown to the subject, instead of the default."""
    minutes: float = Field(default=2.0, gt=0, le=120)
    """The minimum duration of the break."""

    def estimate_duration(self, resources: StepResources) -> float:
        return 60 * self.minutes
