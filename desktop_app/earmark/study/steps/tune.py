from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field

from earmark.sound.weighting import Weighting
from earmark.study.issues import ValidationIssue
from earmark.study.schema.base import Text
from earmark.study.steps.base.adaptive import AdaptiveStep
from earmark.study.steps.base.processor import (
    ProcessorMixin,
    UnprocessedReference,
    find_memory_issues,
    find_slider_issues,
)
from earmark.study.steps.base.step import StudyContext
from earmark.study.stimuli.processing import Processing
from earmark.study.stimuli.resources import StepResources

MAX_BALLS = 50
LINE_POSITION_COUNT = 21
_LINE_SECONDS = 25.0


class Tune(ProcessorMixin, AdaptiveStep):
    """A search for the subject's preferred processor setting, by Bayesian optimisation."""

    kind: Literal["tune"] = "tune"
    reference: UnprocessedReference = None
    name: Text | None = Field(default=None, max_length=40)
    """The name of this search in results and tournaments. By default `step N`."""
    answer: Literal["choice", "degree", "rating", "board", "line"] = "degree"
    """A choice or a slider between two settings; a rating of one; the board, which shows every
    setting so far as a ball that can be replayed and moved; or a line through all parameters, along
    which the subject slides to the best point."""
    trials: int = Field(default=25, ge=1, le=1000)
    """The number of trials per question."""
    weighting: Literal[Weighting, "off"] = "bs1770"
    """How settings are loudness-matched: by ITU-R BS.1770, by A-weighted level, or not at all."""
    loop: bool = True
    """Whether an excerpt repeats until it is stopped, in free playback."""

    @property
    def stimuli_per_trial(self) -> int:
        if self.answer == "line":
            return LINE_POSITION_COUNT
        return 2 if self.answer in ("choice", "degree") else 1

    def get_label(self, index: int) -> str:
        return self.name or f"step {index + 1}"

    def get_processing(self, study: StudyContext | None = None) -> Processing:
        weighting = None if self.weighting == "off" else self.weighting
        return Processing(self.processor, weighting, self.excerpt_seconds)

    def get_answer_options(self) -> dict[str, Any]:
        return {"answer": "rating" if self.answer == "board" else self.answer, "goal": "best"}

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        yield from super().find_issues(study, resources)
        labels = [label.casefold() for label, _ in find_searches(study).values()]
        if self.name and [*labels, "unprocessed"].count(self.name.casefold()) > 1:
            yield ValidationIssue(("name",), f"the name {self.name!r} is taken. Choose another.")
        if self.answer == "board":
            yield from self._find_board_issues(resources)
        elif self.answer == "line":
            yield from find_slider_issues(self, resources, LINE_POSITION_COUNT)

    def estimate_duration(self, resources: StepResources) -> float:
        if self.answer == "line":
            return self.count_trials(resources) * _LINE_SECONDS
        return super().estimate_duration(resources)

    def _find_board_issues(self, resources: StepResources) -> Iterator[ValidationIssue]:
        ball_count = max(self.trials, self.practice)
        if ball_count > MAX_BALLS:
            message = f"a board holds {MAX_BALLS} balls. Ask for fewer, or ratings."
            yield ValidationIssue(("trials",), message)
        else:
            yield from find_memory_issues(resources, ball_count)
        for key, is_set in (("repeats", self.repeats), ("playback", self.playback == "fixed")):
            if is_set:
                message = f"on the board any ball can be heard again. Delete `{key}`."
                yield ValidationIssue((key,), message)


def find_searches(study: StudyContext) -> dict[int, tuple[str, Tune]]:
    """Return the name and the step of each search, by step index."""
    steps = enumerate(study.steps)
    return {index: (step.get_label(index), step) for index, step in steps if isinstance(step, Tune)}
