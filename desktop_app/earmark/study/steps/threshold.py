import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from earmark.sound.processors import Processor, Range
from earmark.sound.weighting import Weighting
from earmark.study.issues import ValidationIssue
from earmark.study.schema.base import Text, suggest_alternative
from earmark.study.steps.base.processor import (
    OptionalProcessorMixin,
    RangedProcessor,
    find_category_issues,
)
from earmark.study.steps.base.step import ListeningStep, StudyContext
from earmark.study.stimuli.processing import Processing
from earmark.study.stimuli.resources import StepResources
from earmark.study.stimuli.sources import group_by_programme

_RESPONSE_SECONDS = 2.0
_MIN_LOG_RATIO = 8  # of the largest to the smallest value, from which conditions get a log scale


class Threshold(OptionalProcessorMixin, ListeningStep):
    """The just-noticeable difference (JND) of a processor parameter or of prepared files.

    In each trial one interval is processed, or is one of `conditions`, and the others are not.
    """

    default_loudness = "common"

    kind: Literal["threshold"] = "threshold"
    processor: RangedProcessor | None = None
    """The processor applied to the excerpts, with a range for one parameter."""
    reference: Text | None = None
    """An open reference: `unprocessed` with a processor, otherwise a condition."""
    intervals: int = Field(default=3, ge=2, le=3)
    """The number of intervals in a trial: 2AFC or 3AFC."""
    method: Literal["bayesian", "staircase"] = "bayesian"
    """A Bayesian procedure that tests the most informative value, or an up-down staircase."""
    trials: int = Field(default=40, ge=1, le=1000)
    """The maximum number of trials."""
    practice: int = Field(default=2, ge=0, le=100)
    """The number of initial trials at the easiest value. They are excluded from the results."""
    feedback: bool = True
    """Whether the subject is shown if each answer was correct."""
    easiest: Literal["low", "high"] | None = None
    """The end of the range that is easiest to detect. By default, the one that alters the signal
    more."""
    weighting: Weighting | None = None
    """Loudness-match the processed interval to the others, by `a` or `bs1770`. Off by default."""
    down: int = Field(default=2, ge=1, le=4)
    """The number of consecutive correct answers that make a staircase harder. One incorrect answer
    makes it easier. With 1 and two intervals, steps up are three times as large."""
    step: float = Field(default=0.05, gt=0, le=0.25)
    """A staircase's final step size, as a proportion of the range. It starts at four times this."""
    reversals: int = Field(default=10, ge=4, le=100)
    """The number of reversals that end a staircase."""
    wording: Text | None = None
    """The question, instead of "Which one is different?" or "Which one is altered?"."""
    playback: Literal["free", "fixed"] = "fixed"
    """Whether the subject plays the stimuli freely, or hears them in a fixed sequence."""
    conditions: list[Text] = Field(default=[], max_length=200)
    """Prepared files instead of a processor: their conditions, in order of strength. If each name
    ends in a number, such as `snr_6`, the threshold is in that unit."""
    standard: Text | None = None
    """With `conditions`, the condition of the other intervals. By default the open reference, or
    the condition named `reference`."""

    @field_validator("processor")
    @classmethod
    def _require_single_range(cls, processor: Processor | None) -> Processor | None:
        if processor and len(processor.parameters) > 1:
            raise ValueError(
                f"a threshold varies one parameter, but {', '.join(processor.parameters)} all "
                "have ranges. Write one number for each of the others."
            )
        return processor

    @model_validator(mode="after")
    def _require_processor_or_conditions(self) -> Self:
        if bool(self.processor) == bool(self.conditions):
            raise ValueError(
                "a threshold needs either a `processor` or `conditions`. Give exactly one of them."
            )
        if self.conditions and not 3 <= len(set(self.conditions)) == len(self.conditions):
            raise ValueError("`conditions` must list at least 3 names, each once.")
        return self

    @property
    def parameter(self) -> str:
        return next(iter(self.processor.parameters)) if self.processor else "condition"

    @property
    def standard_condition(self) -> str:
        return self.standard or self.reference or "reference"

    @property
    def conditions_by_value(self) -> dict[float, str]:
        return dict(zip(_parse_condition_values(self.conditions), self.conditions, strict=True))

    @property
    def parameter_range(self) -> Range:
        if self.processor:
            return self.processor.parameters[self.parameter]
        values = sorted(self.conditions_by_value)
        is_numbered = values == list(range(1, len(values) + 1))
        is_log = not is_numbered and 0 < values[0] <= values[-1] / _MIN_LOG_RATIO
        return Range(low=values[0], high=values[-1], values=tuple(values), log=is_log)

    def get_processing(self, study: StudyContext | None = None) -> Processing | None:
        if self.processor is None:
            return None
        return Processing(self.processor, self.weighting, self.excerpt_seconds)

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        yield from super().find_issues(study, resources)
        if self.processor:
            yield from find_category_issues(self.processor)
        if self.waveform and not self.reference:
            message = "the waveform could reveal the answer. Add `reference: unprocessed`."
            yield ValidationIssue(("waveform",), message)
        if self.processor and (self.reference or "unprocessed").casefold() != "unprocessed":
            message = f"with a processor, reference must be unprocessed, got {self.reference!r}."
            yield ValidationIssue(("reference",), message)
        if self.conditions:
            yield from self._find_condition_issues(resources)

    def _find_condition_issues(self, resources: StepResources) -> Iterator[ValidationIssue]:
        if self.standard_condition in self.conditions:
            message = f"{self.standard_condition!r} is the standard. Remove it from this list."
            yield ValidationIssue(("conditions",), message)
        required = [("standard", self.standard_condition)]
        required += [("conditions", name) for name in self.conditions]
        for programme, group in group_by_programme(resources.stimuli).items():
            names = [stimulus.name for stimulus in group]
            location = f" in programme {programme!r}" if programme else ""
            for key, name in required:
                if name not in names:
                    hint = suggest_alternative(name, names[:30])
                    yield ValidationIssue((key,), f"there is no {name!r}{location}. {hint}")

    def count_trials(self, resources: StepResources) -> int:
        return self.practice + self.trials

    def estimate_duration(self, resources: StepResources) -> float:
        listening_seconds = self.intervals * (resources.mean_seconds + self.gap)
        return self.count_trials(resources) * (listening_seconds + _RESPONSE_SECONDS)


def _parse_condition_values(names: list[str]) -> list[float]:
    """Return each name's last number if those are monotonic, otherwise its position from 1."""
    numbers = [float(text) for name in names for text in re.findall(r"-?\d+\.?\d*", name)[-1:]]
    if all(re.search(r"[^\W_]-[\d.]+\D*$", name) for name in names):
        numbers = [abs(number) for number in numbers]  # the hyphen is a separator, as in `mp3-64`
    directions = {(b > a) - (b < a) for a, b in pairwise(numbers)}
    if len(numbers) == len(names) and directions in ({1}, {-1}):
        return numbers
    return [float(position) for position in range(1, len(names) + 1)]
