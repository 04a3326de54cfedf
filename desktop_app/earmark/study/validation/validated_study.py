"""A study that passed validation, with everything that a session needs from its files."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from earmark.sound.headphone_filter import HeadphoneFilter
from earmark.study.definition import Study
from earmark.study.design import (
    SessionEstimate,
    assign_programmes,
    estimate_session,
    list_session_variants,
    restrict_resources,
)
from earmark.study.stimuli.resources import StepResources


@dataclass(frozen=True, kw_only=True)
class ValidatedStudy:
    path: Path
    study: Study
    step_resources: tuple[StepResources, ...]  # one per step
    checksums: Mapping[str, str]  # of every input file, by path relative to the study
    rate: int  # the most common sample rate, in Hz
    channels: int  # output channels required
    notes: list[str]
    headphone_filter: HeadphoneFilter | None = None  # at `rate`

    def get_subject_resources(self, index: int, subject_number: int = 1) -> StepResources:
        """Return the resources of step `index`, reduced to one subject's programmes."""
        step, resources = self.study.steps[index], self.step_resources[index]
        programmes = assign_programmes(step, resources, subject_number)
        return restrict_resources(step, resources, programmes)

    def estimate_steps(self, subject_number: int = 1) -> list[tuple[int, float]]:
        """Return each step's (trial count, seconds) for one subject."""
        estimates = []
        for index, step in enumerate(self.study.steps):
            resources = self.get_subject_resources(index, subject_number)
            estimates.append((step.count_trials(resources), step.estimate_duration(resources)))
        return estimates

    @cached_property
    def session_estimates(self) -> list[SessionEstimate]:
        """One estimate for each visit and group that the steps distinguish."""
        step_estimates = self.estimate_steps()
        return [
            estimate_session(self.study, step_estimates, visit, group)
            for visit, group in list_session_variants(self.study)
        ]

    @property
    def trial_count(self) -> int:
        """The number of trials in the session that has the most."""
        return max(estimate.trial_count for estimate in self.session_estimates)

    @property
    def minutes(self) -> float:
        """The duration of the longest session."""
        return max(estimate.minutes for estimate in self.session_estimates)
