"""The report's parts on one question's reliability."""

from collections.abc import Iterator

from earmark.analysis.report.document import Cell, Part, PValue, ReportTable, Text
from earmark.analysis.results import QuestionResult
from earmark.analysis.statistics.case_v import CaseVFit
from earmark.analysis.statistics.estimate import SIGNIFICANCE_LEVEL
from earmark.analysis.statistics.retest import Retest
from earmark.analysis.wording import format_count, format_list


def iter_reliability_parts(result: QuestionResult) -> Iterator[Part]:
    reliability = result.reliability
    if reliability.case_v:
        yield Text(_describe_case_v(reliability.case_v))
    if reliability.retest:
        yield Text(_describe_retest(reliability.retest))
    retest_correlations = reliability.retest.correlations if reliability.retest else {}
    rows: list[list[Cell]] = [
        [
            name,
            performance.score_sd,
            *((t.f, PValue(t.p)) if (t := performance.discrimination) else (None, None)),
            performance.repeat_sd,
            retest_correlations.get(name),
            performance.panel_correlation,
        ]
        for name, performance in reliability.subjects.items()
    ]
    if rows:
        columns = (
            "subject",
            "SD of scores",
            "discrimination F",
            "p",
            "SD of repeats",
            "retest r",
            "r with the others",
        )
        yield ReportTable("Each subject's discrimination and reliability", columns, rows, True)


def _describe_case_v(fit: CaseVFit) -> str:
    verdict = "depart from" if fit.p < SIGNIFICANCE_LEVEL else "are consistent with"
    return (
        f"The pooled choices {verdict} Thurstone's Case V model: G²({fit.degrees_of_freedom}) = "
        f"{fit.deviance:.1f}, {PValue(fit.p).format_statement()}, with an RMS residual of "
        f"{fit.rms_residual:.3f} in the proportions."
    )


def _describe_retest(retest: Retest) -> str:
    facts = [
        f"{label} {value:z.2f}"
        for label, value in (
            ("individual scores have an ICC(2,1) of", retest.icc),
            ("the two visits' mean scores correlate at r =", retest.group_correlation),
        )
        if value is not None
    ]
    subjects = format_count(len(retest.correlations), "subject")
    return (
        f"Test-retest, over {subjects} with two visits: {format_list(facts) or 'too few scores'}."
    )
