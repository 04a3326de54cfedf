"""The panel's result so far: first its scores, then the slower screening and history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from earmark.analysis.panel.precision import MIN_SUBJECTS, PrecisionCurve
from earmark.analysis.report.document import Section
from earmark.analysis.statistics.estimate import Estimate
lazy from earmark.analysis.data.answers import Question
lazy from earmark.analysis.data.dataset import Dataset
lazy from earmark.analysis.procedures import analyse_procedures
lazy from earmark.analysis.report.procedures import iter_procedure_sections
lazy from earmark.analysis.screening.flags import screen_subjects
lazy from earmark.analysis.settings import FitSettings
lazy from earmark.analysis.statistics.group import UNITS, fit_scores

_HISTORY_POINT_COUNT = 8


@dataclass(frozen=True, kw_only=True, eq=False)
class PanelScores:
    question: str
    unit: str
    estimate: Estimate
    subject_count: int
    # The mean half-width of the 95% CIs, by the number of earliest subjects that were fitted.
    half_widths: Mapping[int, float]

    @property
    def precision_curve(self) -> PrecisionCurve | None:
        if self.subject_count < MIN_SUBJECTS:
            return None
        return PrecisionCurve(self.estimate, self.subject_count)


@dataclass(frozen=True)
class SubjectScreening:
    status: str  # pass, flagged or undetermined
    reasons: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class PanelResult:
    scores: Sequence[PanelScores]
    procedures: Sequence[Section]  # of each procedure without scores, its finding and figure
    is_simulated: bool
    screening: Mapping[str, SubjectScreening] = field(default_factory=dict)  # by subject
    is_complete: bool = False


def iter_panel_results(dataset: Dataset) -> Iterator[PanelResult]:
    """Yield increasingly complete results. The scores are those of `earmark fit`."""
    scores = [_fit_panel_scores(question) for question in dataset.questions]
    procedures = [
        Section(section.title, [section.parts[0], *section.list_plots()[:1]])
        for section in iter_procedure_sections(dataset, analyse_procedures(dataset))
    ]
    result = PanelResult(scores=scores, procedures=procedures, is_simulated=dataset.is_simulated)
    yield result
    scores = [
        replace(entry, half_widths={**_fit_history(question, dataset), **entry.half_widths})
        for question, entry in zip(dataset.questions, scores, strict=True)
    ]
    yield replace(result, scores=scores)
    yield replace(result, scores=scores, screening=_screen_panel(dataset), is_complete=True)


def _fit_panel_scores(question: Question) -> PanelScores:
    settings = FitSettings()
    estimate = fit_scores(question, settings).estimate
    subject_count = len(question.get_subject_codes())
    return PanelScores(
        question=question.name,
        unit=question.scale.unit if question.scale else UNITS[settings.unit][1],
        estimate=estimate,
        subject_count=subject_count,
        half_widths={subject_count: float(estimate.margin.mean())},
    )


def _fit_history(question: Question, dataset: Dataset) -> dict[int, float]:
    """Return the mean half-width of the earliest subjects alone, at a few smaller panel sizes."""
    codes = question.get_subject_codes().tolist()
    if len(codes) <= MIN_SUBJECTS:
        return {}
    names = dict.fromkeys(record.header.subject for record in dataset.records)
    arrival = {name: position for position, name in enumerate(names)}
    codes.sort(key=lambda code: arrival.get(question.subjects[code], code))
    sizes = np.geomspace(MIN_SUBJECTS, len(codes), _HISTORY_POINT_COUNT, endpoint=False)
    half_widths: dict[int, float] = {}
    for size in sorted({round(size) for size in sizes.tolist()} - {len(codes)}):
        mask = np.isin(np.arange(len(question.subjects)), codes[:size])
        earliest = question.select_subjects(mask).drop_unused_items()
        half_widths |= _fit_panel_scores(earliest).half_widths
    return half_widths


def _screen_panel(dataset: Dataset) -> dict[str, SubjectScreening]:
    screening = screen_subjects(dataset)
    results = {}
    for subject in dataset.list_active_subjects():
        reasons = [flag.reason for flag in screening.flags if flag.subject == subject]
        results[subject] = SubjectScreening(
            screening.verdicts.get(subject, "undetermined"), reasons
        )
    return results
