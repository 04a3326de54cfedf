"""The keys of `plan --json`."""

from earmark.analysis.json_output.fields import JsonObject, select_fields
from earmark.analysis.planning.fixed import FixedPlan, FixedPoint
from earmark.analysis.planning.formats import FormatComparison
from earmark.analysis.planning.plan import Plan, PlanPoint, StepPlan


def serialize_plan(plan: Plan) -> JsonObject:
    return {
        **select_fields(plan, "title", "minutes", "difference", listeners="listener_count"),
        "steps": [*map(_serialize_step_plan, plan.steps)],
        "fixed_steps": [*map(_serialize_fixed_plan, plan.fixed_steps)],
        "formats": [_serialize_formats(*entry) for entry in plan.formats.items()],
        "notes": plan.notes,
    }


def _serialize_formats(step_number: int, comparison: FormatComparison) -> JsonObject:
    return {
        "step": step_number,
        "presentation_seconds": comparison.presentation_seconds,
        "recommended": comparison.estimates[0].title,
        "options": [
            select_fields(option, "minutes", format="title", keys="step_keys", current="is_current")
            for option in comparison.estimates
        ],
    }


def _serialize_step_plan(step: StepPlan) -> JsonObject:
    return {
        **select_fields(step, "step", "kind", items="item_count", all_pairs="pair_count"),
        "trials": step.trial_count,
        "effect": step.effect,
        "unit": step.unit,
        "arms": {
            design: [_serialize_point(p) | select_fields(p, "tau", "error") for p in points]
            for design, points in step.designs.items()
        },
    }


def _serialize_fixed_plan(step: FixedPlan) -> JsonObject:
    points = [
        _serialize_point(point)
        | select_fields(point, "rounds", power_alone="individual_power")
        | {"subjects_needed_overall": point.overall_subjects_needed}
        for point in step.points
    ]
    fields = select_fields(step, "step", "kind", "rounds", "effect", "unit", tests="test_count")
    return fields | {"points": points}


def _serialize_point(point: PlanPoint | FixedPoint) -> JsonObject:
    groups = [
        select_fields(group, "margin", "power", subjects="subject_count")
        for group in point.power_points
    ]
    fields = select_fields(point, "minutes", "subjects_needed", trials="trial_count")
    return fields | {"groups": groups}
