"""The report's opening: what was found, in a few sentences and one figure."""

from collections.abc import Iterator, Sequence
from functools import partial

from earmark.analysis.figures.scores import draw_lettered_scores
from earmark.analysis.report.document import Plot, Text
from earmark.analysis.report.equivalence import describe_equivalence
from earmark.analysis.report.group_model import (
    format_axis_label,
    format_effect,
    format_f_test,
)
from earmark.analysis.results import QuestionResult
from earmark.analysis.statistics.estimate import SIGNIFICANCE_LEVEL, Difference
from earmark.analysis.wording import format_count, format_item, format_list

_MAX_LETTERED_ITEMS = 16
_LETTERS = "abcdefghijklmnopqrstuvwxyz"


def iter_findings(results: Sequence[QuestionResult]) -> Iterator[Text]:
    for result in results:
        if len(result.question.items) > 1:
            sentences = " ".join(_iter_sentences(result))
            yield Text(f"{result.question.name}: {sentences}" if len(results) > 1 else sentences)


def describe_differences(result: QuestionResult, *, name_pairs: bool) -> str:
    """Count the pairs that differ, and say which of them generalise to other programmes."""
    differences, noun = result.group_fit.differences, result.question.item_noun
    significant = [d for d in differences if d.p_holm < SIGNIFICANCE_LEVEL]
    is_sampled = any(d.across_programmes for d in differences)
    text = (
        f"Of {format_count(len(differences), 'pair')} of {noun}s, {len(significant) or 'none'} "
        f"{'differs' if len(significant) < 2 else 'differ'} "
        f"{'on these programmes ' * is_sampled}at the 5% level after Holm's correction."
    )
    if not (is_sampled and significant):
        return text
    general = [d for d in significant if _is_general(d)]
    local = [d for d in significant if not _is_general(d)]
    for pairs, singular, plural in (
        (general, "generalises", "generalise"),
        (local, "is shown", "are shown"),
    ):
        scope = "to other programmes" if pairs is general else "for these programmes only"
        if pairs or pairs is general:
            names = (f"{format_item(d.better)} > {format_item(d.worse)}" for d in pairs)
            is_named = name_pairs and general and local and len(pairs) <= len(significant) / 2
            text += (
                f" {len(pairs) or 'None'} {singular if len(pairs) < 2 else plural} {scope}"
                f"{f': {format_list(names)}' if is_named else ''}."
            )
    return text


def _is_general(difference: Difference) -> bool:
    """Return whether the test with the widest scope that the design allows is significant."""
    return (difference.across_programmes or difference).p_holm < SIGNIFICANCE_LEVEL


def _iter_sentences(result: QuestionResult) -> Iterator[str]:
    fit, noun = result.group_fit, result.question.item_noun
    differs = any(d.p_holm < SIGNIFICANCE_LEVEL for d in fit.differences)
    if main := next((row for row in fit.anova if row.effect == "condition"), None):
        if main.p < SIGNIFICANCE_LEVEL:
            differs = True
            yield f"The {noun}s differ: {format_f_test(main)}."
        else:
            yield f"The ANOVA shows no overall difference between {noun}s: {format_f_test(main)}."
    if fit.estimate.components is not None:
        yield f"The {noun}s were not all compared, so they have no single order."
    elif differs or not (main or fit.differences):
        yield _describe_extremes(result)
    if fit.differences:
        yield describe_differences(result, name_pairs=False)
    others = [row for row in fit.anova if row is not main]
    for row in others:
        if row.p < SIGNIFICANCE_LEVEL:
            yield f"There is an effect of {format_effect(row.effect, noun)}: {format_f_test(row)}."
    if absent := [format_effect(row.effect, noun) for row in others if row.p >= SIGNIFICANCE_LEVEL]:
        yield f"Not significant: {format_list(absent)}."
    if fit.equivalences:
        yield describe_equivalence(result)


def _describe_extremes(result: QuestionResult) -> str:
    """Name the best and the worst item, other than a hidden reference and its anchors."""
    question, scores = result.question, result.group_fit.estimate.tabulate_scores()
    items, opening = list(scores), ""
    tested = [i for i in items if i != question.reference and "anchor" not in i.casefold()]
    if question.reference and len(tested) > 1:
        items, opening = tested, f"Of the {question.item_noun}s under test, "
    best, worst = items[0], items[-1]
    ties = [
        format_item(d.worse)
        for d in result.group_fit.differences
        if d.better == best and d.worse in items and d.p_holm >= SIGNIFICANCE_LEVEL
    ]
    text = (
        f"{opening}{format_item(best)} has the highest score ({scores[best][0]:z.2f}) and "
        f"{format_item(worst)} the lowest ({scores[worst][0]:z.2f})."
    )
    return (
        f"{text} The highest is not significantly above {format_list(ties, 4)}." if ties else text
    )


def build_summary_plot(result: QuestionResult) -> Plot:
    question, fit = result.question, result.group_fit
    order = [question.items[i] for i in fit.estimate.rank_items()]
    caption, letters = f"{_name_scores(result)}, with 95% CIs.", []
    if len(order) <= _MAX_LETTERED_ITEMS and (letters := _assign_letters(order, fit.differences)):
        scope = " across programmes" * any(d.across_programmes for d in fit.differences)
        caption += (
            f" {question.item_noun.capitalize()}s that share a letter do not differ "
            f"significantly{scope}."
        )
    draw = partial(draw_lettered_scores, fit.estimate, order, letters, format_axis_label(result))
    return Plot("summary", caption, draw)


def _name_scores(result: QuestionResult) -> str:
    question = result.question
    # A table without a column of questions has the default name, whatever was rated.
    is_unnamed = question.is_rated and question.name == "preference"
    return "Mean ratings" if is_unnamed else f"Scores for {question.name}"


def _assign_letters(order: Sequence[str], differences: Sequence[Difference]) -> list[str]:
    """Return each item's compact letter display, by insertion and absorption (Piepho, 2004)."""
    subsets = {frozenset(order)}
    for difference in filter(_is_general, differences):
        pair = {difference.better, difference.worse}
        subsets = {s - {item} if pair <= s else s for s in subsets for item in pair}
        subsets = {s for s in subsets if not any(s < other for other in subsets)}
    if len(subsets) > len(_LETTERS):
        return []
    ranked = sorted(subsets, key=lambda subset: sorted(map(order.index, subset)))
    return [
        "".join(letter for letter, s in zip(_LETTERS, ranked, strict=False) if item in s)
        for item in order
    ]
