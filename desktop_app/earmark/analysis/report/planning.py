"""The document of `earmark plan`."""

from collections.abc import Iterator
from functools import partial

from earmark.analysis.figures.curves import draw_plan_subjects, draw_plan_trials
from earmark.analysis.planning.fixed import INTERACTION_SD, RESIDUAL_SD, SUBJECT_SD, FixedPlan
from earmark.analysis.planning.formats import FormatComparison
from earmark.analysis.planning.plan import Plan, StepPlan
from earmark.analysis.planning.power import TARGET_POWER, PowerCurvePoint
from earmark.analysis.report.document import (
    Caution,
    Cell,
    Document,
    Part,
    Percent,
    Plot,
    ReportTable,
    Section,
    Text,
)
from earmark.analysis.wording import format_count
from earmark.session.simulation.subject import SCORE_SD, SHARED_VARIANCE_PROPORTION

_SAMPLE_SIZE_HEADER = f"subjects for {TARGET_POWER:.0%} power"
_TOO_MANY = "over 1,000"


def build_plan_document(plan: Plan) -> Document:
    assumptions: list[Part] = [
        Text(f"A session takes about {format_count(max(round(plan.minutes), 1), 'minute')}.")
    ]
    if plan.steps:
        assumptions.append(
            Text(f"The figures come from up to {plan.listener_count} simulated listeners.")
        )
    sections = [Section("Assumptions", [*assumptions, *map(Caution, plan.notes)])]
    steps: list[StepPlan | FixedPlan] = [*plan.steps, *plan.fixed_steps]
    for step in sorted(steps, key=lambda step: step.step):
        parts = (
            _iter_simulated_parts(step) if isinstance(step, StepPlan) else _iter_fixed_parts(step)
        )
        sections.append(Section(f"Step {step.step} ({step.kind})", list(parts)))
    for number, comparison in plan.formats.items():
        sections.append(Section(f"Formats for step {number}", _build_format_parts(comparison)))
    return Document(plan.title, "Power analysis and expected precision", sections)


def _build_format_parts(comparison: FormatComparison) -> list[Part]:
    rows: list[tuple[Cell, ...]] = [
        (
            estimate.title + " (this step)" * estimate.is_current,
            f"{estimate.minutes:,.1f}",
            ", ".join(f"{key}: {value}" for key, value in estimate.step_keys.items()),
        )
        for estimate in comparison.estimates
    ]
    return [
        Text(comparison.describe_recommendation()),
        ReportTable("By booth time", ("format", "minutes", "step keys"), rows),
        Text(comparison.describe_assumptions()),
    ]


def _iter_simulated_parts(step: StepPlan) -> Iterator[Part]:
    if step.item_count:
        yield Text(
            f"{format_count(step.item_count, 'item')}, with "
            f"{format_count(step.trial_count, 'trial')} planned for each "
            f"question. One round of all pairs takes {step.pair_count:,}. The listeners' scores "
            f"have an SD of {SCORE_SD} and share {SHARED_VARIANCE_PROPORTION:.0%} "
            "of their variance; subtler stimuli "
            "need more trials. Power is that of the test at 5%, after Holm's correction for all "
            f"pairs, of two items whose group scores differ by {step.effect:g} ({step.unit})."
        )
    else:
        yield Text(
            f"{format_count(step.trial_count, 'trial')} planned. "
            "Errors and CIs are in percent of a "
            "parameter's range. Power is the probability that the group's 95% CI excludes a value "
            f"{step.effect:g}% of the range from the true mean."
        )
    yield Plot(
        f"step {step.step} trials",
        "Precision for one subject, against the length of the session.",
        partial(draw_plan_trials, step),
    )
    yield ReportTable(
        "By number of trials. Individual estimates are compared with the true values",
        ("design", "trials", "minutes", "tau", "RMS error", _SAMPLE_SIZE_HEADER),
        [
            (name, p.trial_count, round(p.minutes), p.tau, p.error, p.subjects_needed or _TOO_MANY)
            for name, points in step.designs.items()
            for p in points
        ],
    )
    planned = {
        name: next(point.power_points for point in points if point.trial_count == step.trial_count)
        for name, points in step.designs.items()
    }
    yield from _iter_power_parts(step.step, planned, f", with {step.trial_count} trials")


def _iter_fixed_parts(step: FixedPlan) -> Iterator[Part]:
    columns: dict[str, list[Cell]] = {
        "rounds": [p.rounds for p in step.points],
        "trials": [p.trial_count for p in step.points],
        "minutes": [round(p.minutes) for p in step.points],
        _SAMPLE_SIZE_HEADER: [p.subjects_needed or _TOO_MANY for p in step.points],
    }
    if any(p.overall_subjects_needed for p in step.points):
        overall: list[Cell] = [p.overall_subjects_needed or _TOO_MANY for p in step.points]
        columns["the same, programmes together"] = overall
    if step.points[0].individual_power is not None:
        columns["power for one subject"] = [Percent(p.individual_power or 0) for p in step.points]
    yield Text(_describe_fixed_test(step))
    yield ReportTable(
        "By number of rounds. Trials are per subject and condition",
        list(columns),
        list(zip(*columns.values(), strict=True)),
    )
    designs = {
        format_count(p.rounds, "round"): p.power_points
        for p in step.points
        if p.rounds == step.rounds
    }
    yield from _iter_power_parts(step.step, designs, "")


def _describe_fixed_test(step: FixedPlan) -> str:
    level = "at 5%" + f", after Holm's correction for {step.test_count} tests" * (
        step.test_count > 1
    )
    if step.kind == "abx":
        return (
            f"Power is that of the one-sided test over subjects of one condition on one programme "
            f"{level}, if every subject is correct in {step.effect:.0%} of trials. CIs are of the "
            "proportion correct."
        )
    if step.kind == "tournament":
        return (
            f"Power is that of the one-sided test over subjects against one rival {level}, if the "
            f"recommended setting wins {step.effect:.0%} of trials. CIs are of the win rate."
        )
    if step.kind == "adjust":
        return (
            f"Power is the probability that the group's 95% CI excludes a value {step.effect:g}% "
            "of the range from the true mean. CIs are in percent of the range."
        )
    return (
        f"Power is that of the t test over subjects {level}, if one condition differs by "
        f"{step.effect:g} {step.unit} from the others, which are equal. SDs are from one published "
        f"MUSHRA test: {RESIDUAL_SD / 10:.0%} of the scale for the residual, "
        f"{INTERACTION_SD / 10:.0%} for the subject × condition interaction and "
        f"{SUBJECT_SD / 10:.1%} for subjects."
    )


def _iter_power_parts(
    step_number: int, designs: dict[str, list[PowerCurvePoint]], suffix: str
) -> Iterator[Part]:
    yield Plot(
        f"step {step_number} subjects",
        f"Precision and power for the group{suffix}.",
        partial(draw_plan_subjects, designs),
    )
    yield ReportTable(
        f"By number of subjects{suffix}",
        (
            "subjects",
            *(f"{metric} ({name})" for name in designs for metric in ("95% CI ±", "power")),
        ),
        [
            (
                row[0].subject_count,
                *(cell for point in row for cell in (point.margin, Percent(point.power))),
            )
            for row in zip(*designs.values(), strict=True)
        ],
    )
