"""The report's parts on one question's subjects: their bias, agreement and own scores."""

from collections.abc import Iterator
from functools import partial

from earmark.analysis.figures.scores import draw_agreement
from earmark.analysis.report.document import Cell, Part, Percent, Plot, PValue, ReportTable, Text
from earmark.analysis.results import QuestionResult
from earmark.analysis.wording import format_item, format_list

_MAX_CELLS = 20_000


def iter_subject_parts(result: QuestionResult) -> Iterator[Part]:
    if (spread := result.group_fit.subject_spread) and spread.sd:
        yield Text(
            f"Each subject's scores, pooled over all trials, vary around the whole panel's with an "
            f"SD of {spread.sd:.2f} (95% CI {spread.low:.2f} to {spread.high:.2f})."
        )
    elif spread:
        yield Text(
            "There is no evidence that subjects' scores differ from each other "
            f"(SD: 95% CI 0 to {spread.high:.2f})."
        )
    if bias := result.side_bias:
        yield Text(
            f"Side bias: position a adds {bias.mean:z.2f} to "
            f"a score (SE {bias.standard_error:.2f}, "
            f"{PValue(bias.p).format_statement()})."
        )
    if agreement := result.agreement:
        clusters = "; ".join(format_list(cluster) for cluster in agreement.clusters)
        yield Text(
            f"Kendall's tau between subjects averages {agreement.mean_tau:z.2f}. "
            + (
                f"They fall into {len(agreement.clusters)} preference clusters: {clusters}."
                if len(agreement.clusters) > 1
                else "They form no clear preference clusters."
            )
        )
        if len(agreement.subjects) > 2:
            yield Plot(
                f"{result.question.name} agreement",
                "Agreement between subjects' individual scores, in clustering order.",
                partial(draw_agreement, agreement),
            )
    consistency_rows: list[list[Cell]] = [
        [
            name,
            subject.answer_count,
            None if subject.first_choice_rate is None else Percent(subject.first_choice_rate),
            consistency.repeat_count,
            None if consistency.agreement is None else Percent(consistency.agreement),
            consistency.triad_count,
            consistency.circular_count,
        ]
        for name, subject in result.subjects.items()
        if (consistency := subject.consistency)
    ]
    if consistency_rows:
        columns = ("subject", "answers", "chose a", "repeats", "agreement", "triads", "circular")
        yield ReportTable(
            "Each subject's side bias and consistency", columns, consistency_rows, True
        )
    if result.subjects and len(result.subjects) * len(result.question.items) <= _MAX_CELLS:
        yield tabulate_subject_scores(result, detail=True)


def tabulate_subject_scores(result: QuestionResult, *, detail: bool) -> ReportTable:
    return ReportTable(
        "Each subject's scores, from their answers alone",
        ("subject", "programme", result.question.item_noun, "score", "SE"),
        [
            (
                name,
                programme or "all" * bool(subject.programmes),
                format_item(item),
                score.mean,
                score.standard_error,
            )
            for name, subject in result.subjects.items()
            for programme, scores in {"": subject.scores, **subject.programmes}.items()
            for item, score in scores.items()
        ],
        detail=detail,
    )
