"""The booth time that each response format needs for a step's stimuli and questions.

`python -m benchmarks.format_planning` measures the presentation counts, and checks this model.
"""

import math
from dataclasses import dataclass
from typing import Any

from earmark.learning.names import AnswerKind
from earmark.study.steps.base.adaptive import LearningStep, estimate_response_seconds
from earmark.study.steps.base.step import Step
from earmark.study.stimuli.resources import StepResources
from earmark.study.stimuli.sources import group_by_programme

TARGET_TAU = 0.7  # between one subject's estimated and true scores
MIN_ITEM_COUNT = 4  # with fewer, tau takes too few values to be a target


@dataclass(frozen=True)
class ResponseFormat:
    """The presentation counts are those of each item until `TARGET_TAU`, for one question."""

    title: str
    kind: str  # of step
    answer: AnswerKind
    size: int  # stimuli per trial
    adaptive_presentations: float
    random_presentations: float

    def estimate_trial_count(self, item_count: int, question_count: int = 1) -> int:
        """Return the trials needed if each asks `question_count` questions.

        A trial is selected for a sum over independent questions, so the gain of each over random
        trials falls with the square root of their number.
        """
        gain = self.random_presentations - self.adaptive_presentations
        presentations = self.random_presentations - gain / math.sqrt(question_count)
        return math.ceil(presentations * item_count / self.size)


FORMATS = (
    ResponseFormat("Forced choice of two", "compare", "choice", 2, 6.8, 10.3),
    ResponseFormat("Slider between two", "compare", "degree", 2, 4.3, 5.7),
    ResponseFormat("Rating of one", "rate", "rating", 1, 2.4, 3.7),
    ResponseFormat("Best of four", "pick", "choice", 4, 6.3, 9.9),
    ResponseFormat("Best and worst of four", "best_worst", "best_worst", 4, 4.1, 5.1),
    ResponseFormat("Ranking of four", "rank", "ranking", 4, 3.6, 4.6),
)


@dataclass(frozen=True, kw_only=True)
class FormatEstimate:
    format: ResponseFormat
    is_together: bool
    trial_count: int  # the step's `trials`: of each block
    minutes: float
    is_current: bool  # the step already has this format

    @property
    def title(self) -> str:
        return self.format.title + ", questions together" * self.is_together

    @property
    def step_keys(self) -> dict[str, Any]:
        """The keys that give a step this format."""
        kind = self.format.kind
        return {
            "kind": kind,
            **({"answer": self.format.answer} if kind == "compare" else {}),
            **({"ask": "together"} if self.is_together else {}),
            "trials": self.trial_count,
        }


@dataclass(frozen=True, kw_only=True)
class FormatComparison:
    item_count: int
    question_count: int
    presentation_seconds: float
    estimates: list[FormatEstimate]  # the fastest, which is recommended, first

    def describe_recommendation(self) -> str:
        fastest, *others = self.estimates
        if fastest.is_current:
            return "This is the fastest format for these stimuli."
        current = next((estimate for estimate in others if estimate.is_current), None)
        contrast = f"; this step's format needs {current.minutes:,.1f}" if current else ""
        return (
            f"Recommended format: {fastest.title.lower()}. It needs about {fastest.minutes:,.1f} "
            f"minutes to reach tau {TARGET_TAU:.2f}{contrast}."
        )

    def describe_assumptions(self) -> str:
        questions = f" on each of {self.question_count} questions" * (self.question_count > 1)
        return (
            f"Minutes until one subject's order of the {self.item_count} items{questions} agrees "
            f"with their true order at Kendall's tau {TARGET_TAU:.2f}, at "
            f"{self.presentation_seconds:.3g} s a presentation with no replays. They are estimated "
            "from simulated listeners, who remember four stimuli as well as two, and whose "
            "ratings do not drift."
        )


def compare_formats(step: Step, resources: StepResources) -> FormatComparison | None:
    """Return None unless the step's trials could be selected to score enough items."""
    item_count = len({stimulus.name for stimulus in resources.stimuli})
    if not isinstance(step, LearningStep) or step.kind == "odd":
        return None
    if step.trial_list or item_count < MIN_ITEM_COUNT:
        return None
    max_size = min(map(len, group_by_programme(resources.stimuli).values()))
    seconds, question_count = step.estimate_presentation_seconds(resources), len(step.questions)
    current = step.get_answer_options()["answer"], step.stimuli_per_trial, step.asks_together

    def estimate_format(response_format: ResponseFormat, is_together: bool) -> FormatEstimate:
        joint_count = question_count if is_together else 1
        trial_count = response_format.estimate_trial_count(item_count, joint_count)
        listening_seconds = response_format.size * seconds * question_count / joint_count
        response_seconds = question_count * estimate_response_seconds(
            response_format.answer, response_format.size
        )
        return FormatEstimate(
            format=response_format,
            is_together=is_together,
            trial_count=trial_count,
            minutes=trial_count * (listening_seconds + response_seconds) / 60,
            is_current=current == (response_format.answer, response_format.size, is_together),
        )

    estimates = [
        estimate_format(response_format, is_together)
        for response_format in FORMATS
        if response_format.size <= max_size
        for is_together in {False, question_count > 1}
    ]
    return FormatComparison(
        item_count=item_count,
        question_count=question_count,
        presentation_seconds=seconds,
        estimates=sorted(estimates, key=lambda estimate: estimate.minutes),
    )
