from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from earmark.sound.weighting import Weighting
from earmark.study.issues import ValidationIssue
from earmark.study.schema.base import Text
from earmark.study.steps.base.processor import (
    ProcessorMixin,
    UnprocessedReference,
    find_category_issues,
    find_slider_issues,
)
from earmark.study.steps.base.step import ListeningStep, StudyContext
from earmark.study.stimuli.processing import Processing
from earmark.study.stimuli.resources import StepResources

_TRIAL_SECONDS = 25.0


class Adjust(ProcessorMixin, ListeningStep):
    """The method of adjustment: a slider changes one processor parameter during playback.

    The subject sets a preferred value, or matches a reference.
    """

    kind: Literal["adjust"] = "adjust"
    excerpt_seconds: float = Field(default=8.0, ge=0.1, le=600)
    """The maximum duration played, from a file's middle."""
    reference: UnprocessedReference = None
    target: float | None = None
    """The parameter's value in an open reference, which the subject is asked to match."""
    wording: Text | None = None
    """The instruction, instead of the default for a preferred value or for a match."""
    labels: tuple[Text, Text] | None = None
    """The labels of the slider's left and right ends, where the value is low and high."""
    trials: int = Field(default=4, ge=1, le=1000)
    """The number of adjustments. The excerpts rotate."""
    practice: int = Field(default=0, ge=0, le=100)
    """The number of initial adjustments that are excluded from the results."""
    positions: int = Field(default=41, ge=3, le=201)
    """The maximum number of distinct values on the slider."""
    weighting: Literal[Weighting, "off"] | None = None
    """How values are loudness-matched. By default `bs1770`, and `off` for the `gain` processor."""
    loop: bool = True
    """Whether an excerpt repeats until it is stopped."""

    @property
    def parameter(self) -> str:
        return next(iter(self.processor.parameters))

    def get_processing(self, study: StudyContext | None = None) -> Processing:
        weighting = self.weighting or (
            "off" if self.processor.variable_stage.kind == "gain" else "bs1770"
        )
        return Processing(
            self.processor, None if weighting == "off" else weighting, self.excerpt_seconds
        )

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        yield from super().find_issues(study, resources)
        yield from find_category_issues(self.processor)
        span = self.processor.parameters[self.parameter]
        if len(self.processor.parameters) > 1:
            yield ValidationIssue(
                ("processor",),
                f"the slider changes one parameter, but {', '.join(self.processor.parameters)} all "
                "have ranges. Write one number for each of the others, or use `tune` with "
                "`answer: line`.",
            )
        elif self.target is not None and not span.low <= self.target <= span.high:
            message = f"target must be from {span.low:g} to {span.high:g}, got {self.target:g}."
            yield ValidationIssue(("target",), message)
        if self.target is not None and self.reference:
            message = "the reference is either unprocessed or at `target`. Delete one of them."
            yield ValidationIssue(("target",), message)
        clip_count = min(self.positions, len(span.levels or range(self.positions)))
        yield from find_slider_issues(self, resources, clip_count)

    def count_trials(self, resources: StepResources) -> int:
        return self.practice + self.trials

    def estimate_duration(self, resources: StepResources) -> float:
        return self.count_trials(resources) * _TRIAL_SECONDS
