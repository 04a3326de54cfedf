"""The part of a study that one session covers: its steps, its programmes and its duration."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from math import gcd

from earmark.study.definition import Study
from earmark.study.issues import ValidationIssue
from earmark.study.schema.base import suggest_alternative
from earmark.study.steps.base.step import ListeningStep, Step
from earmark.study.stimuli.features import select_feature_rows
from earmark.study.stimuli.resources import StepResources


@dataclass(frozen=True, kw_only=True)
class SessionEstimate:
    """The length of one visit of one group. `minutes` includes the inserted breaks."""

    visit: int
    group: str
    trial_count: int
    break_count: int
    minutes: float

    @property
    def name(self) -> str:
        return f"Visit {self.visit}" + f", {self.group}" * bool(self.group)

    def describe_length(self) -> str:
        trials = f"{self.trial_count:,} trial" + "s" * (self.trial_count != 1)
        breaks = f" and {self.break_count:,} break" + "s" * (self.break_count != 1)
        return (
            f"{trials}{breaks * bool(self.break_count)}, about {max(1, round(self.minutes)):,} min"
        )


def select_programmes(programmes: Collection[str], count: int, subject_number: int) -> list[str]:
    """Return one subject's `count` programmes, as a block of an incomplete block design.

    Consecutive subjects take consecutive windows of a circular order, so after any number of
    subjects the programmes' frequencies differ by at most 1. The order changes whenever all
    frequencies are equal, so that the programmes that share a subject vary.
    """
    cycle_length = len(programmes) // gcd(len(programmes), count)
    cycle, position = divmod(subject_number - 1, cycle_length)
    order = sorted(programmes, key=lambda name: sha256(f"{cycle}/{name}".encode()).digest())
    return sorted(order[(position * count + offset) % len(order)] for offset in range(count))


def assign_programmes(step: Step, resources: StepResources, subject_number: int) -> list[str]:
    """Return the subject's programmes in `step`, or [] if every subject hears all of them."""
    if not (isinstance(step, ListeningStep) and step.programmes_per_subject):
        return []
    programmes = step.list_programmes(resources)
    return select_programmes(programmes, step.programmes_per_subject, subject_number)


def restrict_resources(
    step: Step, resources: StepResources, programmes: Collection[str]
) -> StepResources:
    """Return `resources` with only the stimuli of `programmes`, a result of `assign_programmes`."""
    if not (isinstance(step, ListeningStep) and programmes):
        return resources
    assigned = set(programmes)
    by_row = {
        row: stimulus
        for row, stimulus in enumerate(resources.stimuli)
        if step.get_programme(stimulus) in assigned
    }
    return replace(
        resources,
        stimuli=tuple(by_row.values()),
        infos={stimulus.id: resources.infos[stimulus.id] for stimulus in by_row.values()},
        features=select_feature_rows(resources.features, list(by_row)),
        unassigned_stimuli=tuple(
            stimulus for row, stimulus in enumerate(resources.stimuli) if row not in by_row
        ),
    )


def count_visits(study: Study) -> int:
    """Return the highest visit number that a step names, or 1."""
    return max((visit for step in study.steps for visit in step.visits), default=1)


def list_session_variants(study: Study) -> list[tuple[int, str]]:
    """Return the (visit, group) pairs that have steps. The group is '' if no step names one."""
    groups = study.groups if any(step.groups for step in study.steps) else [""]
    return [
        (visit, group)
        for visit in range(1, count_visits(study) + 1)
        for group in groups
        if any(step.applies_to(visit, group) for step in study.steps)
    ]


def estimate_session(
    study: Study, step_estimates: Sequence[tuple[int, float]], visit: int, group: str
) -> SessionEstimate:
    """Estimate a session from each step's (trial count, seconds), in the study file's order."""
    included = [
        (step, *estimate)
        for step, estimate in zip(study.steps, step_estimates, strict=True)
        if step.applies_to(visit, group)
    ]
    break_count, trials_since_break, seconds_since_break = 0, 0, 0.0
    for step, trial_count, seconds in included:
        if step.kind == "rest":
            trials_since_break, seconds_since_break = 0, 0.0
        for _ in range(trial_count if study.break_every_trials or study.break_every_minutes else 0):
            if study.is_break_due(trials_since_break, seconds_since_break):
                break_count += 1
                trials_since_break, seconds_since_break = 0, 0.0
            trials_since_break += 1
            seconds_since_break += seconds / trial_count
    return SessionEstimate(
        visit=visit,
        group=group,
        trial_count=sum(trial_count for _, trial_count, _ in included),
        break_count=break_count,
        minutes=sum(seconds for *_, seconds in included) / 60 + break_count * study.break_minutes,
    )


def find_design_issues(study: Study) -> Iterator[ValidationIssue]:
    """Yield the issues in the study's groups and visits."""
    group_keys = [name.casefold() for name in study.groups]
    for index, name in enumerate(study.groups):
        if name.casefold() in group_keys[:index]:
            yield ValidationIssue(("groups", index), f"{name!r} is listed twice. Delete one.")
    unknown_groups = [
        (index, name)
        for index, step in enumerate(study.steps)
        for name in step.groups
        if name.casefold() not in group_keys
    ]
    for index, name in unknown_groups:
        hint = (
            suggest_alternative(name, study.groups)
            if study.groups
            else "List every group in the study's `groups`."
        )
        message = f"the study has no group {name!r}. {hint}"
        yield ValidationIssue(("steps", index, "groups"), message)
    if not unknown_groups:
        yield from _find_missing_steps(study)


def _find_missing_steps(study: Study) -> Iterator[ValidationIssue]:
    # The visit after the last one named represents all later visits.
    groups, visits = study.groups or [""], range(1, count_visits(study) + 2)
    for index, step in enumerate(study.steps):
        for required_index in step.list_required_steps(study):
            required_step = study.steps[required_index]
            if any(
                step.applies_to(visit, group) and not required_step.applies_to(visit, group)
                for visit in visits
                for group in groups
            ):
                yield ValidationIssue(
                    ("steps", index),
                    f"this step needs step {required_index + 1}, which some of its visits or "
                    "groups omit. Give both the same `visits` and `groups`.",
                )
    for group in groups:
        step_visits = [v for v in visits if any(s.applies_to(v, group) for s in study.steps)]
        empty_visits = sorted(set(range(1, max(step_visits, default=1) + 1)) - set(step_visits))
        if empty_visits:
            subject = f"visit {empty_visits[0]}" + (f" of the group {group!r}" if group else "")
            message = f"{subject} has no steps. Add one, or change the `visits` and `groups`."
            yield ValidationIssue(("steps",), message)
