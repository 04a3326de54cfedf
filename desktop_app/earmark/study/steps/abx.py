from typing import Literal

from pydantic import Field

from earmark.study.schema.base import Text
from earmark.study.schema.questions import Questions
from earmark.study.steps.base.reference import ReferenceStep


class Abx(ReferenceStep):
    """Tests whether each condition can be discriminated from the reference."""

    seconds_per_signal = 7.0

    kind: Literal["abx"] = "abx"
    form: Literal["abx", "two_interval"] = "abx"
    """In `abx`, A is the reference, B is the condition, and X is one of them. In `two_interval`
    (2AFC), the subject identifies which of two hidden signals is the open reference."""
    questions: Questions = Field(default={"difference": ""})
    rounds: int = Field(default=10, ge=1, le=1000)
    """The number of trials per condition and programme."""
    feedback: bool = False
    """Whether test trials show if the answer was correct, as training trials do."""
    undecided: Text | None = None
    """The label of a third answer, such as "I cannot tell". By default the choice is forced."""

    @property
    def default_wording_key(self) -> str:
        return f"{self.kind}.{self.form}"
