"""Everything that the designer shows about a draft, computed off the GUI thread."""

from dataclasses import dataclass

from earmark.progress import Progress
from earmark.sound.inspection import FileInfo, inspect_files
from earmark.storage.name_matching import resolve_path
from earmark.study.code_approval import ProcessorCode
from earmark.study.issues import StudyValidationError, ValidationIssue
from earmark.study.stimuli.sources import Stimulus, find_stimuli
from earmark.study.templates.grids import RawSources, find_comparison_grid
from earmark.study.validation.partial import iter_valid_sources
from earmark.study.validation.unapproved_code import find_unapproved_code
from earmark.study.validation.validated_study import ValidatedStudy
from earmark.study.validation.validator import validate_document
from earmark.study.yaml.document import Document, normalize_keys

_MAX_GRID_FILES = 2000  # the search for a grid lists the directory once per pattern

type InspectedStimulus = tuple[Stimulus, FileInfo | None]


@dataclass(frozen=True, kw_only=True)
class DraftSummary:
    validated_study: ValidatedStudy | None
    issues: list[ValidationIssue]
    audio: list[InspectedStimulus]  # filled even if the study is invalid
    step_estimates: list[tuple[int, float]]  # (trial count, seconds); empty if invalid
    unapproved_code: list[ProcessorCode]  # processor code that awaits the experimenter's approval
    suggested_grid: RawSources | None = None  # `stimuli` for a grid that the study does not use


def summarize_draft(document: Document, progress: Progress | None = None) -> DraftSummary:
    validated_study, issues, estimates = None, [], []
    try:
        validated_study = validate_document(document, progress=progress)
    except StudyValidationError as error:
        issues = error.issues
    else:
        estimates = validated_study.estimate_steps()
    code = find_unapproved_code(document) if issues else []
    audio = _inspect_stimuli(document, progress)
    return DraftSummary(
        validated_study=validated_study,
        issues=issues,
        audio=audio,
        step_estimates=estimates,
        unapproved_code=code,
        suggested_grid=_find_unused_grid(document) if len(audio) <= _MAX_GRID_FILES else None,
    )


def _find_unused_grid(document: Document) -> RawSources | None:
    """Return the grid in the study's audio directory, if `stimuli` names just that directory."""
    prefix = normalize_keys(document.data).get("stimuli")
    if isinstance(prefix, str) and (path := resolve_path(document.path.parent, prefix)).is_dir():
        grid = find_comparison_grid(path, prefix.rstrip("/\\"))
        return grid[0] if grid else None
    return None


def _inspect_stimuli(document: Document, progress: Progress | None) -> list[InspectedStimulus]:
    stimuli = {
        (stimulus.path, stimulus.programme, stimulus.condition): stimulus
        for _, sources in iter_valid_sources(document.data)
        for stimulus in find_stimuli(sources, document.path.parent)[0]
    }.values()
    infos = inspect_files([stimulus.path for stimulus in stimuli], progress)
    return [
        (stimulus, info if isinstance(info, FileInfo) else None)
        for stimulus, info in zip(stimuli, infos, strict=True)
    ]
