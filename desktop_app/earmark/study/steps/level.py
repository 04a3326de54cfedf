from collections.abc import Iterator
from typing import ClassVar, Literal

from pydantic import Field

from earmark.study.issues import ValidationIssue
from earmark.study.schema.base import Text, suggest_alternative
from earmark.study.schema.chain import ConditionsMixin, StepBackground
from earmark.study.steps.base.step import Loudness, Step, StepLoudness, StepStimuli, StudyContext
from earmark.study.stimuli.resources import StepResources


class Level(ConditionsMixin, Step):
    """The subject sets a comfortable level for all later steps, never above the study's level."""

    default_loudness: ClassVar[Loudness] = "match"

    kind: Literal["level"] = "level"
    stimuli: StepStimuli = None
    loudness: StepLoudness = None
    background: StepBackground = None
    wording: str = ""
    """The text shown to the subject, instead of the default instruction."""
    stimulus: Text | None = None
    """The id of the stimulus to play. By default the first."""
    range_db: float = Field(default=30.0, ge=1, le=60)
    """The slider's range below the study's level, in dB. Playback starts at the midpoint."""

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        yield from super().find_issues(study, resources)
        if self.stimulus and self.stimulus not in resources.by_id:
            hint = suggest_alternative(self.stimulus, list(resources.by_id)[:30])
            yield ValidationIssue(("stimulus",), f"there is no stimulus {self.stimulus!r}. {hint}")
