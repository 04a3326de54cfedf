"""The report's parts on the post-screening of subjects."""

from collections.abc import Iterator

from earmark.analysis.report.document import Part, ReportTable, Text
from earmark.analysis.screening.flags import ScreeningResult
from earmark.analysis.wording import format_count, format_list


def describe_verdicts(screening: ScreeningResult) -> str:
    """Return a sentence with the number of subjects of each verdict."""
    flagged, passed, undetermined = (
        len(screening.list_subjects(verdict)) for verdict in ("flagged", "pass", "undetermined")
    )
    counts = [f"flagged {format_count(flagged, 'subject') if flagged else 'nobody'}"]
    counts += [f"passed {passed:,}"] * bool(passed)
    counts += [f"left {undetermined:,} undetermined"] * bool(undetermined)
    return f"Screening {format_list(counts)}."


def describe_treatment(is_applied: bool) -> str:
    if is_applied:
        return "Flagged subjects are excluded from all scores and tests."
    return "Scores are given with and without flagged subjects, and all tests include them."


def iter_screening_parts(screening: ScreeningResult, is_applied: bool) -> Iterator[Part]:
    if not screening.verdicts:
        return
    sentences = [describe_verdicts(screening)]
    if screening.list_subjects("undetermined"):
        sentences.append("Undetermined means that the trials show neither attention nor guessing.")
    if screening.flags:
        sentences.append(describe_treatment(is_applied))
    yield Text(" ".join(sentences))
    if screening.flags:
        rows = [(flag.subject, flag.rule, flag.reason) for flag in screening.flags]
        yield ReportTable("Flags", ("subject", "rule", "reason"), rows)
    if not screening.evidence and len(set(screening.verdicts.values())) == 1:
        return
    yield ReportTable(
        "Each subject's screening verdict",
        ("subject", "verdict", "log Bayes factor against guessing"),
        [
            (subject, verdict, screening.evidence.get(subject))
            for subject, verdict in screening.verdicts.items()
        ],
        detail=True,
        digits=1,
    )
