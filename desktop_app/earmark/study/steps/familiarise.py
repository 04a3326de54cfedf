from typing import Literal

from pydantic import Field

from earmark.study.schema.chain import ConditionsMixin
from earmark.study.steps.base.step import ListeningStep
from earmark.study.stimuli.resources import StepResources
from earmark.study.stimuli.sources import group_by_programme


class Familiarise(ConditionsMixin, ListeningStep):
    """Unlabelled examples to listen to, without a response: one page per programme."""

    kind: Literal["familiarise"] = "familiarise"
    wording: str = ""
    """The text shown to the subject, instead of the default instruction."""
    examples: int = Field(default=6, ge=1, le=9)
    """The maximum number of stimuli on a page, selected at random."""

    def count_trials(self, resources: StepResources) -> int:
        return len(group_by_programme(resources.stimuli))

    def estimate_duration(self, resources: StepResources) -> float:
        example_count = sum(
            min(len(group), self.examples)
            for group in group_by_programme(resources.stimuli).values()
        )
        return example_count * min(resources.mean_seconds, max(self.listen_at_least, 5.0))
