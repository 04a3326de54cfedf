"""Precision and power of fixed designs: ratings, discrimination, tournaments and adjustments."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeGuard

import numpy as np
lazy from scipy.stats import binom

from earmark.analysis.planning.power import (
    PowerCurve,
    PowerCurvePoint,
    compute_proportion_power,
    compute_t_test_power,
)
from earmark.model.arrays import cdf
from earmark.session.discrimination import GUESS_RATE, compute_proportion_correct
from earmark.session.simulation.subject import SHARED_VARIANCE_PROPORTION
from earmark.session.steps.adjust import (
    SIMULATED_ERROR_SD,
    SIMULATED_IDEAL_SD,
    SIMULATED_START_BIAS,
)
from earmark.study.steps.abx import Abx
from earmark.study.steps.adjust import Adjust
from earmark.study.steps.base.reference import ReferenceStep
from earmark.study.steps.base.step import Step
from earmark.study.steps.mushra import Mushra
from earmark.study.steps.rate import Rate
from earmark.study.steps.tournament import Tournament
from earmark.study.stimuli.resources import StepResources
from earmark.study.validation.validated_study import ValidatedStudy

type FixedStep = ReferenceStep | Rate | Tournament | Adjust

# SDs in tenths of the scale, from the MUSHRA test of Stahl, Windtner and Sontacchi (2024): of the
# residual, the subject-by-condition interaction, and the subject intercept.
RESIDUAL_SD, INTERACTION_SD, SUBJECT_SD = 1.5, 0.6, 1.25
_SCALE_TENTHS = {"mushra": (10.0, "points"), "bs1116": (0.4, "grades")}


@dataclass(frozen=True, kw_only=True)
class FixedPoint:
    rounds: int
    trial_count: int  # per subject, for the median condition
    minutes: float  # duration of the whole session
    individual_power: float | None  # of a single subject's test of a proportion
    power_points: list[PowerCurvePoint]
    subjects_needed: int | None
    overall_subjects_needed: int | None  # for discrimination over all of several programmes


@dataclass(frozen=True, kw_only=True)
class FixedPlan:
    step: int  # 1-based
    kind: str
    rounds: int
    effect: float  # effect size: a difference, or a proportion
    unit: str  # of the effect and the margins
    test_count: int  # in the family that Holm's correction covers
    points: list[FixedPoint]


@dataclass(frozen=True, kw_only=True)
class _Design:
    """Each function takes the number of rounds."""

    effect: float
    unit: str
    trials_per_round: int = 1
    test_count: int = 1
    is_proportion: bool = False
    compute_curve: Callable[[int], PowerCurve]
    compute_overall_curve: Callable[[int], PowerCurve] | None = None


def is_fixed_design(step: Step) -> TypeGuard[FixedStep]:
    if isinstance(step, Rate):
        return step.is_complete
    is_reference_test = isinstance(step, ReferenceStep) and not step.training_only
    return is_reference_test or isinstance(step, Tournament | Adjust)


def plan_fixed_step(
    validated_study: ValidatedStudy, index: int, step: FixedStep, difference: float
) -> FixedPlan:
    """`difference` is d' for discrimination, a score for a tournament, or tenths of a range."""
    resources = validated_study.get_subject_resources(index)
    match step:
        case Abx():
            all_resources = validated_study.step_resources[index]
            design = _build_abx_design(step, resources, all_resources, difference)
        case Tournament():
            design = _build_tournament_design(validated_study, difference)
        case Adjust():
            design = _build_adjustment_design(step, difference)
        case _:
            design = _build_rating_design(step, resources, difference)
    rounds_key = "trials" if isinstance(step, Adjust) else "rounds"
    planned_rounds, points = getattr(step, rounds_key), []
    for rounds in sorted({max(planned_rounds // 2, 1), *(n * planned_rounds for n in (1, 2, 3))}):
        trial_count, curve = rounds * design.trials_per_round, design.compute_curve(rounds)
        duration = step.model_copy(update={rounds_key: rounds}).estimate_duration(resources)
        overall = design.compute_overall_curve
        points.append(
            FixedPoint(
                rounds=rounds,
                trial_count=trial_count,
                minutes=validated_study.minutes
                + (duration - step.estimate_duration(resources)) / 60,
                individual_power=_compute_binomial_power(trial_count, design.effect)
                if design.is_proportion
                else None,
                power_points=curve.tabulate_points(),
                subjects_needed=curve.find_sample_size(),
                overall_subjects_needed=overall(rounds).find_sample_size() if overall else None,
            )
        )
    return FixedPlan(
        step=index + 1,
        kind=step.kind,
        rounds=planned_rounds,
        effect=design.effect,
        unit=design.unit,
        test_count=design.test_count,
        points=points,
    )


def _count_trials_by_condition(step: ReferenceStep, resources: StepResources) -> Counter[str]:
    """Count one round's presentations of each condition that gets a result."""
    start = 0 if isinstance(step, Mushra) else 1  # only MUSHRA rates the reference
    trials = step.build_design(resources)
    return Counter(step.get_condition_name(s) for signals in trials for s in signals[start:])


def _build_rating_design(
    step: ReferenceStep | Rate, resources: StepResources, difference: float
) -> _Design:
    """Assume that one condition differs by `difference` from the others, which are equal."""
    if isinstance(step, Rate):
        counts = Counter(stimulus.name for stimulus in resources.stimuli)
        low, high = step.rating_range
        tenth, unit = (high - low) / 10, "points"
    else:
        counts, (tenth, unit) = (
            _count_trials_by_condition(step, resources),
            _SCALE_TENTHS[step.kind],
        )
    programme_count, size = int(np.median([*counts.values()])), len(counts)
    # With subsets, a subject rates a condition on a binomial number of the programmes.
    share = min((getattr(step, "stimuli_per_subject", None) or size) / size, 1)
    mean_count = share * programme_count
    imbalance = (1 - share) / mean_count  # the squared coefficient of variation of that number

    def compute_curve(rounds: int) -> PowerCurve:
        variance = INTERACTION_SD**2 * (1 + imbalance) + RESIDUAL_SD**2 / (rounds * mean_count)
        score_sd = math.sqrt(variance + SUBJECT_SD**2 * (1 + imbalance))
        if size == 1:  # its CI is compared with a fixed value
            return compute_t_test_power(tenth * score_sd, difference / score_sd)
        variance += SUBJECT_SD**2 * imbalance * size / (size - 1)
        effect_size = difference / math.sqrt(2 * variance)
        return compute_t_test_power(
            tenth * score_sd,
            effect_size,
            other_effect_sizes=[effect_size, 0],
            other_counts=[size - 2, math.comb(size - 1, 2)],
            participation=1 / (1 + imbalance),
        )

    return _Design(
        effect=difference * tenth,
        unit=unit,
        trials_per_round=max(round(mean_count), 1),
        test_count=max(math.comb(size, 2), 1),
        compute_curve=compute_curve,
    )


def _build_abx_design(
    step: Abx, resources: StepResources, all_resources: StepResources, d_prime: float
) -> _Design:
    """`resources` has one subject's programmes, and `all_resources` those of the study."""
    counts = _count_trials_by_condition(step, resources)
    effect = compute_proportion_correct(d_prime, step.form)
    trials_per_round = int(np.median([*counts.values()]))
    # Holm's correction covers every question.
    test_count = len(step.build_design(all_resources)) * len(step.questions)
    overall_count, participation = (
        len(counts) * len(step.questions),
        counts.total() * len(step.questions) / test_count,
    )

    def compute_overall_curve(rounds: int) -> PowerCurve:
        return compute_proportion_power(effect, rounds * trials_per_round, overall_count)

    return _Design(
        effect=effect,
        unit="share right",
        trials_per_round=trials_per_round,
        test_count=test_count,
        is_proportion=True,
        compute_curve=lambda rounds: compute_proportion_power(
            effect, rounds, test_count, participation
        ),
        compute_overall_curve=compute_overall_curve if test_count > overall_count else None,
    )


def _build_tournament_design(validated_study: ValidatedStudy, lead: float) -> _Design:
    win_rate = float(cdf(np.array(lead / math.sqrt(2))))
    steps = zip(validated_study.study.steps, validated_study.step_resources, strict=True)
    test_count = sum(s.count_trials(r) // s.rounds for s, r in steps if isinstance(s, Tournament))
    return _Design(
        effect=win_rate,
        unit="win rate",
        test_count=test_count,
        is_proportion=True,
        compute_curve=lambda rounds: compute_proportion_power(win_rate, rounds, test_count),
    )


def _build_adjustment_design(step: Adjust, difference: float) -> _Design:
    """SDs are in positions from -1 to 1. Subjects who match a target all aim at the same value."""
    ideal_sd = SIMULATED_IDEAL_SD * math.sqrt(1 - SHARED_VARIANCE_PROPORTION)
    ideal_sd *= 1 - SIMULATED_START_BIAS if step.target is None else 0
    values = step.processor.parameters[step.parameter].levels
    resolution = 2 / (min(step.positions, len(values or ()) or step.positions) - 1)
    error_sd = math.hypot(SIMULATED_ERROR_SD, resolution / math.sqrt(12))

    def compute_curve(trial_count: int) -> PowerCurve:
        percent_sd = 50 * math.hypot(ideal_sd, error_sd / math.sqrt(trial_count))
        return compute_t_test_power(percent_sd, 10 * difference / percent_sd)

    return _Design(effect=10 * difference, unit="percent of the range", compute_curve=compute_curve)


def _compute_binomial_power(trial_count: int, proportion: float) -> float:
    """Return the power of the exact one-sided test at 5%."""
    return float(binom.sf(binom.isf(0.05, trial_count, GUESS_RATE), trial_count, proportion))
