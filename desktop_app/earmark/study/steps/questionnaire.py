from collections import Counter
from collections.abc import Iterator
from typing import Literal, Self

from pydantic import Field, model_validator

from earmark.study.issues import ValidationIssue
from earmark.study.schema.base import SchemaModel, Text
from earmark.study.steps.base.step import Step, StudyContext
from earmark.study.stimuli.resources import StepResources

MAX_TEXT_LENGTH = 2000


class Question(SchemaModel):
    """One question of a questionnaire."""

    name: Text
    """The question's name in the results."""
    wording: Text
    """The text shown to the subject."""
    answer: Literal["text", "number", "choice", "scale"] = "text"
    """Free text, a number, one of `options`, or an integer from `low` to `high`."""
    options: list[Text] = Field(default=[], max_length=12)
    """The answers to choose from; for a scale, the labels of its two ends."""
    values: list[Text] = Field(default=[], max_length=12)
    """The value in the results for each of a choice's `options`. By default the option's text."""
    low: float | None = None
    """The minimum value. A scale starts at 1 by default."""
    high: float | None = None
    """The maximum value. A scale ends at 5 by default."""
    required: bool = True
    """Whether the question must be answered."""

    @property
    def scale_points(self) -> range:
        low = 1 if self.low is None else int(self.low)
        high = 5 if self.high is None else int(self.high)
        return range(low, high + 1)

    def get_result_value(self, answer: object) -> object:
        """Return the value that represents `answer` in the results."""
        return dict[object, str](zip(self.options, self.values, strict=False)).get(answer, answer)

    @model_validator(mode="after")
    def _check_answer_options(self) -> Self:
        if self.values and (self.answer != "choice" or len(self.values) != len(self.options)):
            raise ValueError(
                "`values` need `answer: choice`, and one value for each option. Correct them."
            )
        if self.answer == "choice" and len(set(self.options)) < max(len(self.options), 2):
            raise ValueError("a choice needs two or more different `options`. List them.")
        if self.answer in ("text", "number") and self.options:
            raise ValueError("`options` need `answer: choice`. Add that line, or delete them.")
        if self.answer in ("text", "choice") and (self.low, self.high) != (None, None):
            raise ValueError("`low` and `high` need `answer: number` or `answer: scale`. Add one.")
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError("`low` must be less than `high`. Swap them.")
        has_integer_bounds = all(
            (bound or 0) % 1 == 0 and abs(bound or 0) < 1e6 for bound in (self.low, self.high)
        )
        if self.answer == "scale" and not (
            has_integer_bounds and 2 <= len(self.scale_points) <= 11
        ):
            raise ValueError("a scale has 2 to 11 whole numbers. Change `low` and `high`.")
        if self.answer == "scale" and len(self.options) not in (0, 2):
            raise ValueError(
                "a scale's `options` are the labels of its two ends. Give exactly two."
            )
        return self


class Questionnaire(Step):
    """Questions about the subject, one per page. The answers are stored apart from the log."""

    kind: Literal["questionnaire"] = "questionnaire"
    questions: list[Question] = Field(min_length=1, max_length=200)
    """The questions, in order."""

    def list_covariates(self) -> list[str]:
        return [question.name for question in self.questions if question.answer != "text"]

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        yield from super().find_issues(study, resources)
        for name, count in Counter(question.name for question in self.questions).items():
            if count > 1:
                message = f"{count} questions are called {name!r}. Rename them."
                yield ValidationIssue(("questions",), message)

    def estimate_duration(self, resources: StepResources) -> float:
        return 10.0 * len(self.questions)
