"""All screening rules, applied to a dataset."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from earmark.analysis.data.columns import group_rows
from earmark.analysis.data.dataset import Dataset, Responses
from earmark.analysis.screening.bs1116 import DifferenceGradeTest, run_difference_grade_tests
from earmark.analysis.screening.chance import GuessingTest, PanelEvidence, run_guessing_tests
from earmark.analysis.screening.guessing import DECISIVE_LOG_FACTOR
from earmark.analysis.screening.mushra import (
    has_mid_anchor,
    iter_mushra_exclusions,
    list_reference_raters,
)
from earmark.analysis.screening.patterns import has_pattern, is_one_sided
from earmark.model.arrays import Bools
from earmark.progress import Progress, ignore_progress

_MIN_TIMED_RESPONSES, _MIN_CHOICES = 10, 20
_MIN_PANEL_SIZE = 3
_MIN_RESPONSE_SECONDS = 0.8
_MIN_RESPONSE_TIME_RATIO = 0.25

type Verdict = Literal["pass", "flagged", "undetermined"]
type _Violations = Iterator[tuple[int, str, str]]  # subject code, rule, reason


@dataclass(frozen=True)
class Flag:
    subject: str
    rule: str  # fast, chance, pattern, reference, anchor or difference_grade
    reason: str


@dataclass(frozen=True)
class PanelNorms:
    """Reference values of a panel; each is None if the panel has too few subjects."""

    median_response_time: float | None
    panel: PanelEvidence | None


@dataclass(frozen=True)
class ScreeningResult:
    flags: list[Flag]
    # By subject name; empty if no rule had enough data. A pass needs evidence of attention.
    verdicts: dict[str, Verdict]
    evidence: dict[str, float]  # by subject name: the log Bayes factor against guessing
    norms: PanelNorms
    rules: set[str]  # those for which some subject had enough data

    @property
    def flagged_subjects(self) -> list[str]:
        return list(dict.fromkeys(flag.subject for flag in self.flags))

    def list_subjects(self, verdict: Verdict) -> list[str]:
        return [subject for subject, other in self.verdicts.items() if other == verdict]


def screen_subjects(
    dataset: Dataset,
    progress: Progress = ignore_progress,
    norms: PanelNorms | None = None,
    *,
    is_interim: bool = False,
) -> ScreeningResult:
    """Screen each subject against `norms` from another panel, or else against this panel.

    `is_interim` means that the sessions are unfinished, and are screened repeatedly.
    """
    tests, panel = run_guessing_tests(
        dataset, progress, norms.panel if norms else None, is_interim=is_interim
    )
    seconds = _compute_median_times(dataset.responses)
    choices = _get_side_choices(dataset.responses)
    if norms is None:
        has_panel = len(seconds) >= _MIN_PANEL_SIZE
        norms = PanelNorms(float(np.median(list(seconds.values()))) if has_panel else None, panel)
    grade_tests = [
        item for q in dataset.questions for item in run_difference_grade_tests(q).items()
    ]
    violations = [
        *_flag_fast_responses(seconds, norms),
        *(violation for q in dataset.questions for violation in iter_mushra_exclusions(q)),
        # A t test on part of a session would fail for lack of grades.
        *_flag_difference_grades([] if is_interim else grade_tests),
        *_flag_patterns(choices, tests),
        *_flag_guessing(tests),
    ]
    flags = [Flag(dataset.subjects[subject], rule, reason) for subject, rule, reason in violations]
    reference_raters = {*list_reference_raters(q) for q in dataset.questions}
    passed = {
        *(subject for subject, test in tests.items() if test.is_attentive),
        *(subject for subject, test in grade_tests if test.is_passed),
        *reference_raters,
    }
    data_by_rule = {
        "reference": reference_raters,
        "anchor": any(map(has_mid_anchor, dataset.questions)),
        "difference_grade": grade_tests,
        "chance": tests,
        "pattern": choices,
        "fast": seconds,
    }
    rules = {rule for rule, data in data_by_rule.items() if data}
    verdicts: dict[str, Verdict] = {}
    if rules:
        verdicts = dict.fromkeys(dataset.list_active_subjects(), "undetermined")
        verdicts |= {dataset.subjects[subject]: "pass" for subject in passed}
        verdicts |= {flag.subject: "flagged" for flag in flags}
    evidence = {dataset.subjects[subject]: test.evidence for subject, test in tests.items()}
    return ScreeningResult(
        sorted(flags, key=lambda flag: flag.subject), verdicts, evidence, norms, rules
    )


def _flag_guessing(tests: dict[int, GuessingTest]) -> _Violations:
    for subject, test in tests.items():
        if test.is_guessing:
            reason = f"gave {test.answer_count} answers that are better explained by guessing"
            yield subject, "chance", reason


def _flag_difference_grades(tests: list[tuple[int, DifferenceGradeTest]]) -> _Violations:
    for subject, test in tests:
        if test.is_below_panel and not test.is_passed:
            reason = (
                f"gave {test.grade_count} difference grades that are not significantly below zero "
                f"(mean {test.mean:z.2f}, one-sided p = {test.p:.3f})"
            )
            yield subject, "difference_grade", reason


def _compute_median_times(responses: Responses) -> dict[int, float]:
    timed = responses.select_rows(~np.isnan(responses.response_time))
    return {
        int(timed.subject[rows[0]]): float(np.median(timed.response_time[rows]))
        for rows in group_rows(timed.subject)
        if len(rows) >= _MIN_TIMED_RESPONSES
    }


def _flag_fast_responses(medians: dict[int, float], norms: PanelNorms) -> _Violations:
    panel_median = norms.median_response_time or 0
    threshold = max(_MIN_RESPONSE_SECONDS, _MIN_RESPONSE_TIME_RATIO * panel_median)
    suffix = f", where the panel took {panel_median:.1f} s" if panel_median else ""
    for subject, seconds in medians.items():
        if seconds < threshold:
            yield subject, "fast", f"usually answered in {seconds:.1f} s{suffix}"


def _get_side_choices(responses: Responses) -> dict[int, Bools]:
    """Return each subject's choices in response order; True is the second side."""
    untied = responses.select_rows(np.abs(responses.side - 0.5) > 0)
    return {
        int(untied.subject[rows[0]]): untied.side[rows] > 0.5
        for rows in group_rows(untied.subject)
        if len(rows) >= _MIN_CHOICES
    }


def _flag_patterns(choices: dict[int, Bools], tests: dict[int, GuessingTest]) -> _Violations:
    """Flag side patterns, except those due to a table with sorted sides or the winner first."""
    one_sided_subjects = {
        subject for subject, chose_second in choices.items() if is_one_sided(chose_second)
    }
    has_panel = len(choices) >= _MIN_PANEL_SIZE
    for subject, chose_second in choices.items():
        explained = subject in tests and tests[subject].evidence > DECISIVE_LOG_FACTOR
        if subject not in one_sided_subjects:
            if not explained and has_pattern(chose_second):
                yield subject, "pattern", "chose the sides in a pattern"
        elif len(one_sided_subjects) <= len(choices) / 2 if has_panel else not explained:
            proportion = chose_second.mean()
            side = "second" if proportion > 0.5 else "first"
            yield (
                subject,
                "pattern",
                f"chose the {side} in {max(proportion, 1 - proportion):.0%} of trials",
            )
