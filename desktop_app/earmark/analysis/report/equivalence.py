"""The report's parts on equivalence within a margin."""

from collections.abc import Iterator, Sequence
from functools import partial

from earmark.analysis.figures.intervals import draw_equivalences
from earmark.analysis.report.document import CI90_COLUMNS, Part, Plot, ReportTable, Text
from earmark.analysis.report.group_model import list_test_cells
from earmark.analysis.results import QuestionResult
from earmark.analysis.statistics.equivalence import Equivalence
from earmark.analysis.statistics.estimate import SIGNIFICANCE_LEVEL
from earmark.analysis.wording import format_count, format_item, format_list

_MAX_PLOTTED_PAIRS = 30


def describe_equivalence(result: QuestionResult) -> str:
    """Name the equivalent pairs: first those with the reference, then the others."""
    fit = result.group_fit
    with_reference = [test for test in fit.equivalences if test.has_reference]
    others = [test for test in fit.equivalences if not test.has_reference]
    clauses = (
        [_describe_family(with_reference, "pair", " with the reference")] if with_reference else []
    )
    if others:
        clauses.append(_describe_family(others, "other pair" if with_reference else "pair"))
    scope = ", and for ".join(clauses)
    text = f"Within a margin of ±{fit.margin:g}, equivalence is shown for {scope}."
    local = [
        test
        for test in filter(_is_equivalent, fit.equivalences)
        if test.across_programmes and test.across_programmes.p_holm >= SIGNIFICANCE_LEVEL
    ]
    if local:
        text += f" For {_format_pairs(local)}, it is shown on these programmes only."
    return text


def _is_equivalent(test: Equivalence) -> bool:
    return test.test.p_holm < SIGNIFICANCE_LEVEL


def _format_pairs(tests: Sequence[Equivalence]) -> str:
    return format_list((f"{format_item(t.better)} ≈ {format_item(t.worse)}" for t in tests), 6)


def _describe_family(tests: Sequence[Equivalence], noun: str, qualifier: str = "") -> str:
    equivalent = [*filter(_is_equivalent, tests)]
    text = f"{len(equivalent) or 'none'} of {format_count(len(tests), noun)}{qualifier}"
    return f"{text} ({_format_pairs(equivalent)})" if equivalent else text


def iter_equivalence_parts(result: QuestionResult) -> Iterator[Part]:
    tests, margin = result.group_fit.equivalences, result.group_fit.margin
    if not (tests and margin):
        return
    yield Text(describe_equivalence(result))
    tests = sorted(tests, key=lambda test: (not test.has_reference, test.difference))
    plotted = [t for t in tests if t.has_reference or t.difference < margin] or tests
    rows = [
        (f"{format_item(t.better)} − {format_item(t.worse)}", t.difference, t.test.low, t.test.high)
        for t in plotted[:_MAX_PLOTTED_PAIRS]
    ]
    yield Plot(
        f"{result.question.name} equivalence",
        "Differences with 90% CIs, before Holm's correction, against the shaded margin."
        + " Pairs that are further apart are in the table." * (len(rows) < len(tests)),
        partial(draw_equivalences, rows, margin),
    )
    yield ReportTable(
        f"Equivalence within ±{margin:g}, by two one-sided tests",
        ("better", "worse", "difference", *CI90_COLUMNS, "p", "p (Holm)", "p across programmes"),
        [
            (
                format_item(test.better),
                format_item(test.worse),
                test.difference,
                *list_test_cells(test.test),
                list_test_cells(test.across_programmes)[-1],
            )
            for test in tests
        ],
        detail=True,
    )
