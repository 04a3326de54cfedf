"""The report's sections on discrimination (ABX and two-interval) tests and on blind checks."""

from collections.abc import Iterator, Sequence
from functools import partial

from earmark.analysis.figures.intervals import draw_proportions
from earmark.analysis.procedures import ProcedureResults
from earmark.analysis.report.document import (
    CI_COLUMNS,
    Cell,
    Heading,
    Part,
    Percent,
    Plot,
    PValue,
    ReportTable,
    Text,
)
from earmark.analysis.statistics.detection import BlindCheck, DetectionTest
from earmark.analysis.statistics.estimate import SIGNIFICANCE_LEVEL
from earmark.analysis.statistics.proportions import GroupProportion
from earmark.analysis.wording import format_count, format_list

_TEST_COLUMNS = (*CI_COLUMNS, "p", "p (Holm)")


def iter_discrimination_parts(results: ProcedureResults) -> Iterator[Part]:
    overall, by_programme = results.overall_detections, results.programme_detections
    sample = _describe_sample([test.proportion for test in overall])
    yield Text(_describe_detections(overall))
    yield _build_detection_plot("discrimination", overall, sample)
    yield _tabulate_tests(f"One-sided tests against guessing, with {sample} as the sample", overall)
    if len(by_programme) > len(overall):
        yield Heading("Programmes")
        yield _build_detection_plot("discrimination by programme", by_programme, sample)
        yield _tabulate_tests("One-sided tests on each programme", by_programme)
    if sample == "subjects":
        yield Heading("Subjects")
        caption = "Each subject's exact binomial test, over all programmes"
        yield _tabulate_tests(caption, results.subject_detections)


def _name_pairs(tests: Sequence[DetectionTest]) -> list[str]:
    """Return each test's pair, without a reference that is in all of them."""
    pairs = [test.items.split(" / ") for test in tests]
    common = set(pairs[0]).intersection(*pairs)
    names = [" / ".join(sorted(set(pair) - common) or pair) for pair in pairs]
    if len({test.question for test in tests}) > 1:
        return [f"{test.question}: {name}" for test, name in zip(tests, names, strict=True)]
    return names


def _describe_detections(tests: Sequence[DetectionTest]) -> str:
    detected = [
        f"{name} ({Percent(_get_interval(test.proportion)[0])} correct)"
        for name, test in zip(_name_pairs(tests), tests, strict=True)
        if test.p_holm < SIGNIFICANCE_LEVEL
    ]
    sentence = (
        f"Discrimination was significantly above chance for {len(detected) or 'none'} of "
        f"{format_count(len(tests), 'pair')}"
    )
    return f"{sentence}: {format_list(detected, 6)}." if detected else f"{sentence}."


def _build_detection_plot(name: str, tests: Sequence[DetectionTest], sample: str) -> Plot:
    rows = [
        (", ".join(filter(None, (pair, test.programme))), *_get_interval(test.proportion))
        for pair, test in zip(_name_pairs(tests), tests, strict=True)
    ]
    caption = f"Proportion correct, with 95% CIs over {sample}. The dashed line is chance."
    return Plot(name, caption, partial(draw_proportions, sorted(rows), "proportion correct"))


def iter_blind_check_parts(checks: Sequence[BlindCheck]) -> Iterator[Part]:
    names = [f"{c.rival}, after {c.after}" if c.after else c.rival for c in checks]
    outcomes = (
        f"{Percent(_get_interval(check.proportion)[0])} of trials against {name} "
        f"({'not significant, ' * (check.p_holm >= SIGNIFICANCE_LEVEL)}"
        f"{PValue(check.p_holm).format_statement()})"
        for name, check in zip(names, checks, strict=True)
    )
    yield Text(f"In the blind check, the recommended setting won {format_list(outcomes, 6)}.")
    sample = _describe_sample([check.proportion for check in checks])
    win_rates = [(n, *_get_interval(c.proportion)) for n, c in zip(names, checks, strict=True)]
    yield Plot(
        "tournament",
        f"Win rate of the recommended setting against each rival, with 95% CIs over {sample}. "
        "The dashed line is chance.",
        partial(draw_proportions, win_rates, "win rate of the recommended setting"),
    )
    yield ReportTable(
        f"One-sided tests against a win rate of 50%, with {sample} as the sample",
        ("search", "against", "subjects in favour", "wins", "trials", "win rate", *_TEST_COLUMNS),
        [
            [
                check.search,
                name,
                f"{check.in_favour_count} of {check.proportion.subject_count}",
                *_format_test(check.proportion, check.p_holm),
            ]
            for name, check in zip(names, checks, strict=True)
        ],
    )


def _describe_sample(proportions: Sequence[GroupProportion]) -> str:
    return "subjects" if any(p.subject_count > 1 for p in proportions) else "trials"


def _get_interval(proportion: GroupProportion) -> tuple[float, float, float]:
    total = proportion.total
    return total.correct_count / total.trial_count, proportion.low, proportion.high


def _format_test(proportion: GroupProportion, p_holm: float) -> list[Cell]:
    counts = proportion.total.correct_count, proportion.total.trial_count
    return [*counts, *map(Percent, _get_interval(proportion)), PValue(proportion.p), PValue(p_holm)]


def _tabulate_tests(caption: str, tests: Sequence[DetectionTest]) -> ReportTable:
    has_several_questions = len({test.question for test in tests}) > 1
    rows: list[list[Cell]] = [
        [
            test.subject,
            test.programme,
            f"{test.question}: {test.items}" if has_several_questions else test.items,
            test.proportion.total.d_prime,
            *_format_test(test.proportion, test.p_holm),
        ]
        for test in tests
    ]
    columns = ("subject", "programme", "pair", "d′", "correct", "trials", "% correct")
    return ReportTable(caption, (*columns, *_TEST_COLUMNS), rows)
