"""The names under which one session's steps, questions and stimuli are pooled with others'."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class StimulusLabel(NamedTuple):
    programme: str
    name: str


@dataclass(frozen=True, kw_only=True)
class StepLabels:
    """Each mapping is keyed by the logged name or ID. A missing key keeps its logged name."""

    number: int  # from 1
    questions: Mapping[str, str] = field(default_factory=dict)
    stimuli: Mapping[str, StimulusLabel] = field(default_factory=dict)
    searches: Mapping[str, str] = field(default_factory=dict)  # of all the session's steps

    def get_question(self, logged_name: str) -> str:
        return self.questions.get(logged_name, logged_name)
