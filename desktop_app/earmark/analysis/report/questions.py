"""The report's section on one question."""

from collections.abc import Iterator, Mapping
from functools import partial

from earmark.analysis.data.answers import MUSHRA_SCALE
from earmark.analysis.figures import scores as figures
from earmark.analysis.figures.axes import MAX_LABELS
from earmark.analysis.report.document import (
    CI_COLUMNS,
    Caution,
    Heading,
    Part,
    Plot,
    ReportTable,
    Text,
)
from earmark.analysis.report.equivalence import iter_equivalence_parts
from earmark.analysis.report.features import iter_feature_parts
from earmark.analysis.report.findings import describe_differences
from earmark.analysis.report.group_model import (
    format_axis_label,
    iter_anova_parts,
    iter_between_subject_parts,
    list_score_cells,
    list_score_rows,
    list_test_cells,
)
from earmark.analysis.report.reliability import iter_reliability_parts
from earmark.analysis.report.subjects import iter_subject_parts
from earmark.analysis.results import QuestionResult
from earmark.analysis.statistics.estimate import Estimate, IntervalTest
from earmark.analysis.statistics.ratings import Distribution
from earmark.analysis.wording import format_count, format_item

_SCORE_COLUMNS = ("score", "SE", *CI_COLUMNS)


def iter_question_parts(result: QuestionResult) -> Iterator[Part]:
    question, estimate = result.question, result.group_fit.estimate
    order = [question.items[i] for i in estimate.rank_items()]
    yield Text(_summarise_question(result))
    yield from map(Caution, result.group_fit.notes)
    yield _build_score_plot(result, order)
    yield from _iter_score_tables(result)
    subsections = {
        "ANOVA": iter_anova_parts(result),
        "Differences": _iter_difference_parts(result, order),
        "Equivalence": iter_equivalence_parts(result),
        "Groups": iter_between_subject_parts(result, order),
        "Programmes": _iter_programme_parts(result, order),
        "Subjects": iter_subject_parts(result),
        "Reliability": iter_reliability_parts(result),
        "Features": iter_feature_parts(result),
    }
    for title, iterator in subsections.items():
        if parts := [*iterator]:
            yield from (Heading(title), *parts)


def _summarise_question(result: QuestionResult) -> str:
    question = result.question
    facts = [format_count(question.answer_count, "rating" if question.is_rated else "answer")]
    if question.subjects != ("",):
        facts.append(f"from {format_count(len(question.get_subject_codes()), 'subject')}")
    facts.append(f"on {format_count(len(question.items), question.item_noun)}")
    if (programmes := len(question.get_programme_codes())) > 1:
        facts.append(f"in {programmes} programmes")
    return f"{' '.join(facts)}. Scores are in {result.unit}."


def _build_score_plot(result: QuestionResult, order: list[str]) -> Plot:
    question, estimate = result.question, result.group_fit.estimate
    series = {"all subjects": estimate}
    if result.screened:
        series["excluding flagged subjects"] = result.screened
    if question.is_rated and len(order) <= MAX_LABELS:
        sample = "subjects" if len(question.get_subject_codes()) > 1 else "single ratings"
        return Plot(
            f"{question.name} ratings",
            f"Mean ratings with 95% CIs over {sample}, and box plots of all ratings.",
            partial(figures.draw_ratings, series, order, question, question.scale == MUSHRA_SCALE),
        )
    individual_scores = result.get_subject_scores()[:, estimate.rank_items()]
    return Plot(
        f"{question.name} scores",
        f"Scores for {question.name}, with 95% CIs.",
        partial(figures.draw_scores, series, order, individual_scores, format_axis_label(result)),
    )


def _iter_score_tables(result: QuestionResult) -> Iterator[ReportTable]:
    def tabulate_scores(
        caption: str, estimate: Estimate, distributions: Mapping[str, Distribution]
    ) -> ReportTable:
        columns, rows = [result.question.item_noun, *_SCORE_COLUMNS], list_score_cells(estimate)
        if distributions:
            columns += ["SD", "median", "IQR", "n"]
            for item, d in distributions.items():
                rows[item] += [d.sd, d.median, d.q3 - d.q1, d.count]
        return ReportTable(caption, columns, list(rows.values()))

    caption = "Scores, best first. SE is the standard error"
    if result.distributions:
        caption += " of the mean; SD, median and IQR are those of the ratings"
    yield tabulate_scores(caption, result.group_fit.estimate, result.distributions)
    if result.screened:
        caption = "Scores, excluding flagged subjects"
        yield tabulate_scores(caption, result.screened, result.screened_distributions)


def _iter_difference_parts(result: QuestionResult, order: list[str]) -> Iterator[Part]:
    differences, rating_sd = result.group_fit.differences, result.group_fit.rating_sd
    noun = result.question.item_noun
    if not 2 <= len(order) <= MAX_LABELS:
        return
    yield Text(describe_differences(result, name_pairs=True))
    if len(order) > 2:
        yield Plot(
            f"{result.question.name} differences",
            f"Differences between {noun}s. An asterisk marks p < 0.05 after Holm's correction.",
            partial(figures.draw_differences, differences, order),
        )
    columns = ("better", "worse", "difference", *CI_COLUMNS, "p", "p (Holm)")
    pairs = [(format_item(d.better), format_item(d.worse), d.difference) for d in differences]
    yield ReportTable(
        "Pairwise differences, with simultaneous (Bonferroni) 95% CIs",
        (*columns, "Cohen's d"),
        [
            (
                *pair,
                *list_test_cells(IntervalTest(d.low, d.high, d.p, d.p_holm)),
                d.difference / rating_sd if rating_sd else None,
            )
            for pair, d in zip(pairs, differences, strict=True)
        ],
        detail=True,
    )
    if any(d.across_programmes for d in differences):
        yield ReportTable(
            "Pairwise differences across programmes, which are then a sample too",
            columns,
            [
                (*pair, *list_test_cells(d.across_programmes))
                for pair, d in zip(pairs, differences, strict=True)
            ],
            detail=True,
        )


def _iter_programme_parts(result: QuestionResult, order: list[str]) -> Iterator[Part]:
    if not result.programmes:
        return
    yield Plot(
        f"{result.question.name} programmes",
        "Scores fitted to each programme separately.",
        partial(figures.draw_programmes, result.programmes, order, format_axis_label(result)),
    )
    yield ReportTable(
        "Scores on each programme",
        ("programme", "condition", *_SCORE_COLUMNS),
        [
            row
            for name, estimate in result.programmes.items()
            for row in list_score_rows(name, estimate)
        ],
        detail=True,
    )
