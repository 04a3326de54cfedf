"""The report's parts on the group model: ANOVA, variance components and groups."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from earmark.analysis.figures.axes import MARKERS, MAX_LABELS
from earmark.analysis.figures.scores import draw_scores
from earmark.analysis.report.document import (
    CI_COLUMNS,
    Cell,
    Part,
    Percent,
    Plot,
    PValue,
    ReportTable,
    to_quantities,
)
from earmark.analysis.results import QuestionResult, Results
from earmark.analysis.statistics.demographics import Demographics, NumericSummary
from earmark.analysis.statistics.estimate import Estimate, IntervalTest
from earmark.analysis.statistics.mixed_model import AnovaRow
from earmark.analysis.statistics.predictors import Factor
from earmark.analysis.wording import format_item, format_list


def format_effect(name: str, item_noun: str = "condition") -> str:
    return " × ".join(item_noun if part == "condition" else part for part in name.split(":"))


def format_f_test(row: AnovaRow) -> str:
    p = PValue(row.p).format_statement()
    return f"F({row.numerator_dof}, {row.denominator_dof:.1f}) = {row.f:.2f}, {p}"


def format_axis_label(result: QuestionResult) -> str:
    return f"score ({result.unit.partition(':')[0]})"


def list_test_cells(test: IntervalTest | None) -> list[Cell]:
    return [test.low, test.high, PValue(test.p), PValue(test.p_holm)] if test else [None] * 4


def list_score_cells(estimate: Estimate) -> dict[str, list[Cell]]:
    """Return each item's name, mean, SE and 95% CI bounds, by descending mean.

    The SE is the conventional one, which Student's t multiplies to give the CI's half-width.
    """
    errors = dict(
        zip(estimate.items, np.sqrt(estimate.covariance.diagonal()).tolist(), strict=True)
    )
    return {
        item: [format_item(item), mean, errors[item], low, high]
        for item, (mean, _, low, high) in estimate.tabulate_scores().items()
    }


def list_score_rows(name: str, estimate: Estimate) -> list[list[Cell]]:
    return [[name, *cells] for cells in list_score_cells(estimate).values()]


def iter_anova_parts(result: QuestionResult) -> Iterator[Part]:
    fit, noun = result.group_fit, result.question.item_noun
    if fit.anova:
        yield ReportTable(
            "ANOVA of the mixed model, with Satterthwaite's degrees of freedom",
            ("effect", "F", "df1", "df2", "p", "partial η²"),
            [
                (
                    format_effect(row.effect, noun),
                    row.f,
                    row.numerator_dof,
                    row.denominator_dof,
                    PValue(row.p),
                    row.partial_eta_squared,
                )
                for row in fit.anova
            ],
        )
    if any(component.name != "residual" for component in fit.variance_components):
        total = sum(component.sd**2 for component in fit.variance_components)
        yield ReportTable(
            "Variance components, as standard deviations",
            ("random effect", "SD", *CI_COLUMNS, "share of variance"),
            [
                (
                    format_effect(c.name, noun),
                    c.sd,
                    c.low,
                    c.high,
                    Percent(c.sd**2 / total) if result.question.is_rated else None,
                )
                for c in fit.variance_components
            ],
        )


def iter_between_subject_parts(result: QuestionResult, order: Sequence[str]) -> Iterator[Part]:
    fit, noun = result.group_fit, result.question.item_noun
    for name, groups in fit.groups.items():
        series = {f"{level} (n = {g.subject_count})": g.estimate for level, g in groups.items()}
        if len(series) <= len(MARKERS) and len(order) <= MAX_LABELS:
            yield Plot(
                f"{result.question.name} by {name}",
                f"Scores by {name}, with 95% CIs. Each group is fitted separately.",
                partial(draw_scores, series, order, np.zeros((0, 0)), format_axis_label(result)),
            )
        yield ReportTable(
            f"Scores by {name}",
            (name, noun, "score", "SE", *CI_COLUMNS),
            [row for level, e in series.items() for row in list_score_rows(level, e)],
        )
    for name, slopes in fit.slopes.items():
        yield ReportTable(
            f"Change in each score for one unit of {name}",
            (noun, "slope", "SE", *CI_COLUMNS),
            [*map(to_quantities, list_score_cells(slopes).values())],
        )


def tabulate_demographics(summaries: Sequence[Demographics]) -> Iterator[Part]:
    if not summaries:
        return
    panel = summaries[0]
    rows: list[list[Cell]] = [["subjects", *(str(s.subject_count) for s in summaries)]]
    rows += [
        [f"{name}: mean (SD), range", *(_format_numbers(s.numbers.get(name)) for s in summaries)]
        for name in panel.numbers
    ]
    rows += [
        [f"{name}: {level}", *(_format_share(s.counts[name][level], s) for s in summaries)]
        for name, counts in panel.counts.items()
        if counts.keys() != {s.group for s in summaries[1:]}  # not the columns' own factor
        for level in counts
    ]
    yield ReportTable("Demographics", ["attribute", *(s.group or "all" for s in summaries)], rows)


def _format_numbers(numbers: NumericSummary | None) -> str:
    if numbers is None:
        return ""
    sd = "" if numbers.sd is None else f" ({numbers.sd:.3g})"
    return f"{numbers.mean:.4g}{sd}, {numbers.minimum:g} to {numbers.maximum:g}"


def _format_share(count: int, summary: Demographics) -> str:
    return f"{count} ({count / summary.subject_count:.0%})"


def describe_group_model(results: Results) -> Iterator[str]:
    """Yield the methods section's sentences on the mixed model and the tests that follow."""
    fits = [result.group_fit for result in results.questions]
    models = dict.fromkeys(
        tuple(format_effect(c.name) for c in fit.variance_components if c.name != "residual")
        for fit in fits
        if fit.anova
    )
    if any(models):
        random_effects = "; or ".join(format_list(names) for names in models if names)
        yield (
            f"The ANOVA used a mixed model with condition fixed and random effects of "
            f"{random_effects}. Variances were estimated by restricted maximum likelihood"
            + ", for comparisons on the Gaussian approximation of the likelihood"
            * any(not result.question.is_rated for result in results.questions)
            + ", and degrees of freedom by Satterthwaite's method."
        )
    if any(fit.method == "marginal mean rating" for fit in fits):
        yield (
            "Where subjects rated some stimuli more often than others, the means are the mixed "
            "model's estimated marginal means."
        )
    if factors := results.settings.factors:
        yield f"The conditions were analysed as the crossed factors {format_list(factors)}."
    for predictor in fits[0].predictors.between_subjects if fits else ():
        role = "between-subject factor" if isinstance(predictor, Factor) else "linear covariate"
        yield f"The model included “{predictor.name}” as a {role}, crossed with condition."
    if any(d.across_programmes for fit in fits for d in fit.differences):
        yield (
            "Each difference was also tested with programmes as a second sample, by a quasi-F "
            "test (Clark, 1973) on that pair's own variances."
        )
    if any(fit.equivalences for fit in fits):
        yield (
            f"Equivalence within ±{results.settings.margin:g} was tested by two one-sided tests "
            "(Schuirmann, 1987), with Holm's correction."
        )
