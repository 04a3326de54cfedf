"""Precision and power against trials and subjects."""

import math
import operator
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from earmark.analysis.parallel import run_in_parallel
from earmark.analysis.planning.fixed import FixedPlan, is_fixed_design, plan_fixed_step
from earmark.analysis.planning.formats import FormatComparison, compare_formats
from earmark.analysis.planning.jobs import (
    get_planned_count,
    is_simulated,
    iter_simulation_jobs,
    list_trial_counts,
)
from earmark.analysis.planning.power import PowerCurvePoint
from earmark.analysis.planning.score_simulation import (
    compute_individual_accuracy,
    compute_score_power,
    fit_panel,
)
from earmark.analysis.planning.search_simulation import ExpectedProfiles
from earmark.analysis.planning.threshold_simulation import (
    compute_threshold_power,
)
from earmark.analysis.wording import format_list
from earmark.progress import Progress, ignore_progress
from earmark.study.steps.base.adaptive import LearningStep
from earmark.study.steps.rate import Rate
from earmark.study.steps.tune import Tune
from earmark.study.stimuli.sources import group_by_programme
from earmark.study.validation.validated_study import ValidatedStudy


@dataclass(frozen=True, kw_only=True)
class PlanPoint:
    trial_count: int  # for each question
    minutes: float  # duration of the whole session
    tau: float | None = None  # between a subject's estimated and true scores
    error: float  # RMS: of the median subject's scores, or of settings in % of range
    power_points: list[PowerCurvePoint]
    subjects_needed: int | None


@dataclass(frozen=True, kw_only=True)
class StepPlan:
    step: int  # 1-based
    kind: str
    item_count: int | None = None  # None for searches and thresholds
    pair_count: int | None = None  # trials in one round of all pairs
    trial_count: int
    effect: float  # the difference to detect
    unit: str  # of the effect and the margins
    designs: dict[str, list[PlanPoint]]


@dataclass(frozen=True, kw_only=True)
class Plan:
    title: str
    minutes: float
    listener_count: int  # of the step that has the most
    difference: float
    steps: list[StepPlan]
    fixed_steps: list[FixedPlan]
    formats: dict[int, FormatComparison]  # by 1-based step number
    notes: list[str]


def plan_study(
    validated_study: ValidatedStudy,
    *,
    listeners: int | None = None,
    difference: float = 1.0,
    seed: int = 0,
    progress: Progress = ignore_progress,
) -> Plan:
    """`difference` is the effect size to detect: in score units, d' or tenths of a range."""
    steps = list(zip(validated_study.study.steps, validated_study.step_resources, strict=True))
    runs = [
        (index, design, job)
        for index, (step, resources) in enumerate(steps)
        if is_simulated(step, resources)
        for design, job in iter_simulation_jobs(
            validated_study, index, listeners, seed, list_trial_counts(step, resources)
        )
    ]
    outcomes = run_in_parallel(operator.call, [job for *_, job in runs], progress)
    panels: dict[int, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for (index, design, _), outcome in zip(runs, outcomes, strict=True):
        panels[index][design] += outcome if isinstance(outcome, list) else [outcome]
    fixed = {
        index: plan_fixed_step(validated_study, index, step, difference)
        for index, (step, _) in enumerate(steps)
        if is_fixed_design(step)
    }
    unplanned = format_list(
        f"{index + 1} ({step.kind})"
        for index, (step, resources) in enumerate(steps)
        if resources.stimuli and index not in {*panels, *fixed}
    )
    return Plan(
        title=validated_study.study.title,
        minutes=validated_study.minutes,
        listener_count=max(
            (len(panel) for by_design in panels.values() for panel in by_design.values()),
            default=listeners or 0,
        ),
        difference=difference,
        steps=[_plan_step(validated_study, index, panels[index], difference) for index in panels],
        fixed_steps=list(fixed.values()),
        formats={
            number: comparison
            for number, (step, resources) in enumerate(steps, 1)
            if (comparison := compare_formats(step, resources))
        },
        notes=[f"Counted in the minutes, but not simulated: step {unplanned}."] * bool(unplanned),
    )


def _plan_step(
    validated_study: ValidatedStudy, index: int, panels: dict[str, list[Any]], difference: float
) -> StepPlan:
    step, resources = validated_study.study.steps[index], validated_study.step_resources[index]
    assert is_simulated(step, resources)
    planned_count = get_planned_count(step, resources)
    effect, unit = 10 * difference, "percent of the range"
    if isinstance(step, Rate):
        low, high = step.rating_range
        effect, unit = difference * (high - low) / 10, "points"
    elif isinstance(step, LearningStep):
        effect, unit = difference, "score units"

    def compute_point(panel: list[Any], trial_count: int) -> PlanPoint:
        if isinstance(step, LearningStep):
            scored = [run for run in panel if run.estimates]
            tau, error = compute_individual_accuracy(scored, trial_count)
            panel = scored if trial_count > planned_count else panel
            estimates = fit_panel(validated_study, index, panel, trial_count)
            curve = compute_score_power(panel, estimates, effect)
        elif isinstance(step, Tune):
            searches = [run[trial_count] for run in panel if trial_count in run]
            tau, error = None, _compute_rms([search.errors for search in searches])
            curve = ExpectedProfiles.from_panel(searches).compute_power(effect)
        else:
            tau, error = None, _compute_rms([run[trial_count] for run in panel])
            curve = compute_threshold_power(error, effect)
        resized_step = step.model_copy(update={"trials": trial_count})
        return PlanPoint(
            trial_count=trial_count,
            minutes=validated_study.minutes
            + (resized_step.estimate_duration(resources) - step.estimate_duration(resources)) / 60,
            tau=tau,
            error=error,
            power_points=curve.tabulate_points(),
            subjects_needed=curve.find_sample_size(),
        )

    step_plan = StepPlan(
        step=index + 1,
        kind=step.kind,
        trial_count=planned_count,
        effect=effect,
        unit=unit,
        designs={
            name: [compute_point(panel, n) for n in list_trial_counts(step, resources)]
            for name, panel in panels.items()
        },
    )
    if not isinstance(step, LearningStep):
        return step_plan
    sizes = map(len, group_by_programme(resources.stimuli).values())
    return replace(
        step_plan,
        item_count=len({stimulus.name for stimulus in resources.stimuli}),
        pair_count=sum(math.comb(size, 2) for size in sizes),
    )


def _compute_rms(errors: ArrayLike) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))
