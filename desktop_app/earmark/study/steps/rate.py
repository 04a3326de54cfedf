from collections.abc import Iterator
from itertools import pairwise
from math import ceil
from typing import Any, Literal

from pydantic import Field

from earmark.study.issues import ValidationIssue
from earmark.study.schema.base import Text
from earmark.study.schema.questions import Questions
from earmark.study.steps.base.adaptive import LearningStep
from earmark.study.steps.base.step import StudyContext
from earmark.study.stimuli.resources import StepResources
from earmark.study.stimuli.sources import group_by_programme

MISSING_REFERENCE_MESSAGE = (
    "degradation is rated against a reference. Add `reference:` with its condition; or, to rate "
    "without one, use `scale: categories` and list the words under `labels`."
)
_MAX_PAGES = 100_000
_POINT_COUNT = 5  # categories in each predefined scale


class Rate(LearningStep):
    """Each stimulus is rated separately, on a slider or a category scale (ACR, DCR, Likert)."""

    kind: Literal["rate"] = "rate"
    questions: Questions = Field(default={"quality": ""})
    scale: Literal["continuous", "categories", "acr", "dcr", "dcr_p800", "likert"] = "continuous"
    """A slider, custom categories from `labels`, or a five-point scale of quality (`acr`),
    degradation (`dcr` in the words of BS.1116, `dcr_p800` in those of ITU-T P.800; both need a
    `reference`) or agreement (`likert`)."""
    labels: list[Text] | None = Field(default=None, min_length=2, max_length=11)
    """The labels of the categories or along the slider, lowest first."""
    values: list[float] | None = Field(default=None, min_length=2, max_length=11)
    """The value in the results for each category (by default 1, 2…), or for the two ends of the
    slider (by default 0 and 100)."""
    per_page: int = Field(default=1, ge=1, le=12)
    """The number of stimuli on a page."""
    trials: int | None = Field(default=None, ge=1, le=_MAX_PAGES)  # type: ignore[assignment]
    """The number of pages per question, selected adaptively. By default every stimulus is rated."""
    rounds: int = Field(default=1, ge=1, le=1000)
    """The number of ratings of each stimulus, if `trials` is not set."""
    stimuli_per_subject: int | None = Field(default=None, ge=1)
    """The number of each programme's stimuli that one subject rates, if `trials` is not set. The
    subsets are balanced over subjects. By default every stimulus is rated."""

    @property
    def stimuli_per_trial(self) -> int:
        return self.per_page

    @property
    def category_count(self) -> int | None:
        if self.scale == "continuous":
            return None
        return len(self.labels) if self.labels else _POINT_COUNT

    @property
    def label_phrase_keys(self) -> list[str]:
        """The phrase keys of the default labels."""
        if self.category_count:
            return [f"rate.{self.scale}_{point + 1}" for point in range(_POINT_COUNT)]
        return ["rate.low", "rate.high"]

    @property
    def is_complete(self) -> bool:
        """Whether every stimulus is rated, in random order."""
        return self.trials is None and self.trial_list is None

    @property
    def lacks_reference(self) -> bool:
        """Whether the scale asks for a degradation, with nothing to compare the stimulus with."""
        return self.scale in ("dcr", "dcr_p800") and not self.reference

    @property
    def rating_range(self) -> tuple[float, float]:
        """The lowest and the highest rating."""
        return self.to_rating(0), self.to_rating((self.category_count or 2) - 1)

    def to_rating(self, value: float) -> float:
        """Convert a category index, or a slider position in [0, 1], to the scale's unit."""
        if self.category_count:
            return self.values[int(value)] if self.values else value + 1
        low, high = self.values or (0, 100)
        return round(low + value * (high - low), 10)

    def get_answer_options(self) -> dict[str, Any]:
        if self.category_count:
            return {"answer": "category", "categories": self.category_count}
        return {"answer": "rating"}

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        yield from super().find_issues(study, resources)
        if self.scale == "categories" and not self.labels:
            message = "the categories have no names. Add `labels: [Bad, Good]`."
            yield ValidationIssue(("scale",), message)
        elif self.values and len(self.values) != (self.category_count or 2):
            unit = "category" if self.category_count else "end of the slider"
            message = f"give {self.category_count or 2} values, one for each {unit}."
            yield ValidationIssue(("values",), message)
        if self.scale == "likert" and not all(self.questions.values()):
            example = "`questions: {natural: The voice sounds natural.}`"
            message = f"there is no statement to agree with. Add {example}."
            yield ValidationIssue(("scale",), message)
        if any(low >= high for low, high in pairwise(self.values or ())):
            message = "the values must rise. List them, and `labels`, lowest first."
            yield ValidationIssue(("values",), message)
        if self.rounds > 1 and not self.is_complete:
            yield ValidationIssue(("rounds",), "the number of pages is set twice. Delete `rounds`.")
        if self.stimuli_per_subject and not self.is_complete:
            message = "`trials` or `trial_list` already selects the stimuli. Delete one of them."
            yield ValidationIssue(("stimuli_per_subject",), message)
        if self.is_complete and self.count_trials(resources) > _MAX_PAGES:
            message = f"this step would have over {_MAX_PAGES:,} pages. Reduce `rounds`."
            yield ValidationIssue(("rounds",), message)
        for key in ("repeats", "probes"):
            if getattr(self, key) and self.is_complete:
                message = f"every stimulus is rated anyway. Use `rounds: 2` in place of `{key}`."
                yield ValidationIssue((key,), message)

    def iter_notes(self, study: StudyContext, resources: StepResources) -> Iterator[str]:
        yield from super().iter_notes(study, resources)
        if self.lacks_reference:
            yield f"A `rate` step has `scale: {self.scale}`, but {MISSING_REFERENCE_MESSAGE}"

    def check_stimulus_count(self, resources: StepResources) -> Iterator[ValidationIssue]:
        if self.per_page > 1 and (self.practice or not self.is_complete):
            yield from super().check_stimulus_count(resources)

    def count_trials(self, resources: StepResources) -> int:
        if not self.is_complete:
            return super().count_trials(resources)
        page_count = sum(
            ceil(min(len(group), self.stimuli_per_subject or len(group)) / self.stimuli_per_trial)
            for group in group_by_programme(resources.stimuli).values()
        )
        return (self.rounds * page_count + self.practice) * self.block_count
