"""The `questions` field of steps that have a default wording among the phrases."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from earmark.study.schema.base import Text


def _require_distinct_wordings(questions: dict[str, str]) -> dict[str, str]:
    if len(set(questions.values())) < len(questions):
        raise ValueError(
            "two questions have the same wording, so the subject could not tell them apart. Word "
            "each differently."
        )
    return questions


Questions = Annotated[
    dict[Text, Annotated[str, BeforeValidator(lambda value: value or "")]],
    AfterValidator(_require_distinct_wordings),
    Field(
        min_length=1,
        max_length=50,
        description="Each question's name in the results, and its wording. An empty wording "
        "selects the method's default, in the study's language. The order of multiple questions "
        "is counterbalanced across subjects.",
    ),
]

Ask = Annotated[
    Literal["blocks", "together"],
    Field(
        description="Whether each question has its own block of trials, or every trial asks all "
        "of the questions, which needs less listening."
    ),
]
