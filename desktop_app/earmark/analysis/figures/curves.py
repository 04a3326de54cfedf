"""Figures of quality against the number of answers or subjects."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
lazy from matplotlib.figure import Figure

from earmark.analysis.figures.axes import GREY, MARKERS, add_legend, create_axes
from earmark.analysis.planning.power import TARGET_POWER, PowerCurvePoint
lazy from earmark.analysis.evaluation.comparison import Comparison
lazy from earmark.analysis.planning.plan import PlanPoint, StepPlan

_LINE_STYLES = ("-", "--", ":")
BASELINE_LABELS = {
    "a coin": "chance",
    "always the first": "always a",
    "always the second": "always b",
    "the subject's mean": "subject mean",
}
"""Display names of the baselines, by their `--json` keys."""


def draw_learning_curves(comparison: Comparison, figure: Figure) -> None:
    errors, agreement = create_axes(figure, 2.9, 2)
    for index, model in enumerate(comparison.models):
        x, y = np.array([(point.answer_count, point.error) for point in model.curve]).T
        colour, line_style = f"C{index}", _LINE_STYLES[index // len(MARKERS) % 3]
        errors.plot(x, y, label=model.name, color=colour, ls=line_style)
        is_worse = [point.p is not None and point.p < 0.05 for point in model.curve]
        errors.plot(x[is_worse], y[is_worse], "x", color=colour)
        agreement.plot(x, [point.tau for point in model.curve], color=colour, ls=line_style)
        if index == 0 and comparison.subject_count > 2:
            low, high = np.percentile(
                [point.subject_errors for point in model.curve], [25, 75], axis=1
            )
            errors.fill_between(x, low, high, color="C0", alpha=0.15, lw=0)
    for index, (name, level) in enumerate(comparison.baselines.items()):
        errors.axhline(
            level, color=GREY, lw=0.8, ls=_LINE_STYLES[index], label=BASELINE_LABELS[name]
        )
    errors.set_ylabel("mean absolute error" if comparison.is_rated else "error rate")
    errors.set_ylim(bottom=0)
    agreement.set_ylabel("Kendall's tau with the full fit")
    for axes in (errors, agreement):
        axes.set_xlabel("training answers")
        axes.grid()
    add_legend(figure, errors)


def draw_bayes_factors(comparison: Comparison, figure: Figure) -> None:
    (axes,) = create_axes(figure, 2.6)
    models = [(n, model) for n, model in enumerate(comparison.models) if model.bayes_factors]
    limit = max(np.percentile(np.abs(model.bayes_factors), 98) for _, model in models) or 1.0
    for index, model in models:
        counts, edges = np.histogram(
            np.clip(model.bayes_factors, -limit, limit), 31, (-limit, limit)
        )
        bin_centres = (edges[1:] + edges[:-1]) / 2
        axes.plot(bin_centres, counts, drawstyle="steps-mid", color=f"C{index}", label=model.name)
    axes.axvline(0, color=GREY, lw=0.8, label="equal to the default")
    axes.set(xlabel="log Bayes factor of one answer", ylabel="answers")
    add_legend(figure, axes)


def draw_plan_trials(plan: StepPlan, figure: Figure) -> None:
    metrics: dict[str, Callable[[PlanPoint], float]] = {}
    if plan.item_count:
        metrics["Kendall's tau with the true scores"] = lambda point: point.tau or 0.0
    metrics[f"RMS error ({'score units' if plan.item_count else '% of range'})"] = lambda p: p.error
    for axes, (axis_label, get_metric) in zip(
        create_axes(figure, 3.0, len(metrics)), metrics.items(), strict=True
    ):
        for name, points in plan.designs.items():
            trials = [point.trial_count for point in points]
            axes.plot(trials, [get_metric(point) for point in points], "o-", label=name)
        axes.axvline(plan.trial_count, color=GREY, lw=0.8, ls="--", label="as planned")
        axes.set(xlabel="trials per question", xticks=trials, ylabel=axis_label)
        axes.grid()
        duration_axis = axes.secondary_xaxis("top")
        duration_axis.set_xticks(
            trials, [f"{point.minutes:.{int(point.minutes < 10)}f}" for point in points]
        )
        duration_axis.set_xlabel("session duration (min)")
    axes.set_ylim(bottom=0)
    add_legend(figure, axes)


def draw_plan_subjects(designs: Mapping[str, Sequence[PowerCurvePoint]], figure: Figure) -> None:
    margin, power = create_axes(figure, 2.8, 2)
    for name, points in designs.items():
        subjects = [point.subject_count for point in points]
        margin.plot(subjects, [point.margin for point in points], "o-")
        power.plot(subjects, [point.power for point in points], "o-", label=name)
    power.axhline(TARGET_POWER, color=GREY, lw=0.8, ls="--", label=f"{TARGET_POWER:.0%} power")
    margin.set(ylabel="95% CI half-width", ylim=(0, None))
    power.set(ylabel="power", ylim=(0, 1.03))
    for axes in (margin, power):
        axes.set_xlabel("subjects")
        axes.grid()
    add_legend(figure, power)
