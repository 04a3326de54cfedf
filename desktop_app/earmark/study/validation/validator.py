"""Validates a study and its files before a session starts."""

import os
import statistics
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.sound.checksums import compute_checksum
from earmark.sound.files import AUDIO_SUFFIXES
from earmark.sound.headphone_filter import HeadphoneFilter
from earmark.sound.inspection import FileInfo, inspect_files
from earmark.sound.levels import plan_levels
from earmark.sound.routing import count_required_outputs
from earmark.storage.name_matching import format_relative_path, resolve_path
from earmark.study.definition import AudioStep, Study
from earmark.study.design import find_design_issues
from earmark.study.issues import StudyValidationError, ValidationIssue
from earmark.study.learners import validate_model
from earmark.study.schema.base import suggest_alternative
from earmark.study.schema.chain import ConditionsMixin
from earmark.study.steps.base.adaptive import AdaptiveStep, LearningStep
from earmark.study.steps.base.step import ListeningStep, Loudness, Step
from earmark.study.stimuli.conditions import apply_conditions, list_condition_settings
from earmark.study.stimuli.features import is_table_name, load_item_features
from earmark.study.stimuli.resources import StepResources
from earmark.study.stimuli.sources import Source, Stimulus, describe_skipped_files, find_stimuli
from earmark.study.validation.chain import ChainPlanner, iter_processor_notes, list_chain_files
from earmark.study.validation.loading import get_study_file, parse_study
from earmark.study.validation.partial import iter_valid_sources, parse_valid_steps
from earmark.study.validation.validated_study import ValidatedStudy
from earmark.study.yaml.document import Document, KeyPath, read_document


def validate_study(
    path: Path, sessions: Path | None = None, progress: Progress | None = None
) -> ValidatedStudy:
    """Decode and measure all of a study's files, or raise `StudyValidationError`."""
    return validate_document(read_document(get_study_file(path)), sessions, progress)


def validate_document(
    document: Document,
    sessions: Path | None = None,
    progress: Progress | None = None,
    *,
    suffixes: Collection[str] = AUDIO_SUFFIXES,
) -> ValidatedStudy:
    """`suffixes` selects the files that a directory or a pattern of stimuli matches."""
    validator = _Validator(document.path.resolve().parent, progress, suffixes)
    if sessions is not None:
        validator.issues += check_writable(sessions)
    try:
        study = parse_study(document)
    except StudyValidationError as error:
        validator.issues += error.issues
        study = parse_valid_steps(document.data)
        for key_path, sources in iter_valid_sources(document.data):
            validator.load_stimuli(key_path, sources, study.exclude_conditions)
        validator.validate_steps(study, is_complete=False)
        raise StudyValidationError(document, validator.issues) from None
    step_resources = validator.validate_steps(study, is_complete=True)
    validator.issues += find_design_issues(study)
    validator.check_excluded_conditions(study)
    if validator.issues:
        raise StudyValidationError(document, validator.issues)
    return ValidatedStudy(
        path=validator.directory / document.path.name,
        study=study,
        step_resources=step_resources,
        checksums=validator.compute_checksums(study),
        rate=validator.get_sample_rate(),
        channels=validator.count_channels(study),
        notes=list(dict.fromkeys(validator.notes)),
        headphone_filter=validator.headphone_filter,
    )


class _Validator:
    """Accumulates the issues, notes and file measurements of one validation run."""

    def __init__(
        self, directory: Path, progress: Progress | None, suffixes: Collection[str]
    ) -> None:
        self.directory = directory
        self._suffixes = suffixes
        self.issues: list[ValidationIssue] = []
        self.notes: list[str] = []
        self.headphone_filter: HeadphoneFilter | None = None
        self._progress = progress
        self._max_channel_count = 2  # of the audio that is routed
        self._infos: dict[Path, FileInfo] = {}
        self._stimuli_by_key_path: dict[KeyPath, list[Stimulus] | None] = {}
        self._stimulus_names: set[str] = set()  # includes the excluded conditions

    def load_stimuli(
        self, key_path: KeyPath, sources: Sequence[Source], excluded_names: Sequence[str]
    ) -> list[Stimulus] | None:
        """Return the stimuli of the `sources` at `key_path`, or None if any of them is invalid."""
        if key_path not in self._stimuli_by_key_path:
            stimuli, issues = find_stimuli(sources, self.directory, self._suffixes)
            self.notes += describe_skipped_files(sources, self.directory, stimuli)
            self._stimulus_names.update(stimulus.name for stimulus in stimuli)
            stimuli = [stimulus for stimulus in stimuli if stimulus.name not in excluded_names]
            if not (stimuli or issues):
                message = "every one of these stimuli is excluded. Include at least one."
                issues.append(ValidationIssue((), message))
            paths = list(dict.fromkeys(stimulus.path for stimulus in stimuli))
            for path, info in zip(paths, inspect_files(paths, self._progress), strict=True):
                if isinstance(info, EarmarkError):
                    issues.append(ValidationIssue((), str(info)))
                elif info.is_silent:
                    issues.append(
                        ValidationIssue((), f"{path}: the file is silent. Replace or remove it.")
                    )
                else:
                    self._infos[path] = info
            self.issues += [issue.prepend_path(*key_path) for issue in issues]
            self._stimuli_by_key_path[key_path] = None if issues else stimuli
        return self._stimuli_by_key_path[key_path]

    def check_excluded_conditions(self, study: Study) -> None:
        """Report a misspelt name, which would leave its condition in the study."""
        for index, name in enumerate(study.exclude_conditions):
            if self._stimulus_names and name not in self._stimulus_names:
                hint = suggest_alternative(name, sorted(self._stimulus_names)[:200])
                message = f"there is no condition {name!r}. {hint}"
                self.issues.append(ValidationIssue(("exclude_conditions", index), message))

    def validate_steps(self, study: Study, *, is_complete: bool) -> tuple[StepResources, ...]:
        """Return each step's resources. `is_complete` is False for a partially parsed study."""
        step_stimuli = [
            self._load_step_stimuli(study, index, is_complete) for index in range(len(study.steps))
        ]
        by_index = {
            index: resources
            for index, stimuli in enumerate(step_stimuli)
            if stimuli is not None and (resources := self._build_resources(study, index, stimuli))
        }
        chain = ChainPlanner(study, self.directory, self.get_sample_rate(), self._progress)
        self.headphone_filter = chain.headphone_filter
        infos = [info for resources in by_index.values() for info in resources.infos.values()]
        infos += chain.background_infos.values()
        self._max_channel_count = max((info.channel_count for info in infos), default=2)
        for mode in get_args(Loudness):
            by_index |= self._assign_gains(study, mode, by_index)
        if not (self.issues or chain.issues):
            by_index = chain.plan_steps(by_index, self.count_channels(study))
        self.issues += chain.issues
        self.notes += chain.notes
        self.notes += iter_processor_notes(study)
        for index, resources in by_index.items():
            step = study.steps[index]
            issues = list(step.find_issues(study, resources))
            if isinstance(step, AdaptiveStep):
                issues += validate_model(step, resources)
            self.issues += [issue.prepend_path("steps", index) for issue in issues]
            if not self.issues:
                self.notes += step.iter_notes(study, resources)
        return tuple(by_index.values())

    def get_sample_rate(self) -> int:
        return statistics.mode([info.rate for info in self._infos.values()] or [48_000])

    def count_channels(self, study: Study) -> int:
        return count_required_outputs(self._max_channel_count, study.routing)

    def compute_checksums(self, study: Study) -> dict[str, str]:
        file_names = [name for step in study.steps for name in step.list_input_files()]
        file_names += list_chain_files(study)
        if is_table_name(study.features) and resolve_path(self.directory, study.features).is_file():
            file_names.append(study.features)
        digests = {path: info.checksum for path, info in self._infos.items()}
        for name in file_names:
            path = resolve_path(self.directory, name)
            digests[path] = compute_checksum(path)
        return {
            format_relative_path(path, self.directory): digest for path, digest in digests.items()
        }

    def _load_step_stimuli(
        self, study: Study, index: int, is_complete: bool
    ) -> list[Stimulus] | None:
        step = study.steps[index]
        if not isinstance(step, AudioStep):
            return []
        if sources := study.get_sources(step):
            key_path = ("steps", index, "stimuli") if step.stimuli else ("stimuli",)
            return self.load_stimuli(key_path, sources, study.exclude_conditions)
        if is_complete:
            message = "this step has nothing to play. Add a line such as 'stimuli: audio'."
            self.issues.append(ValidationIssue(("steps", index), message))
        return None

    def _assign_gains(
        self, study: Study, mode: Loudness, by_index: dict[int, StepResources]
    ) -> dict[int, StepResources]:
        """Plan the gains of all steps of one `mode` together, so training matches the test."""
        steps = {
            index: by_index[index]
            for index, step in enumerate(study.steps)
            if index in by_index
            and isinstance(step, AudioStep)
            and study.get_loudness_mode(step) == mode
        }
        infos: dict[str, FileInfo] = {}
        labels: dict[tuple[int, str], str] = {}
        for index, resources in steps.items():
            for name, info in resources.infos.items():
                label = name if infos.get(name, info) == info else f"{name} of step {index + 1}"
                infos[label], labels[index, name] = info, label
        try:
            levels = plan_levels(
                infos,
                mode=mode,
                target_lufs=study.level,
                channels=self.count_channels(study),
                routing=study.routing,
                rate=self.get_sample_rate(),
                is_calibrated=study.level_db_spl is not None,
            )
        except EarmarkError as error:
            self.issues.append(ValidationIssue(("routing",), str(error)))
            return {}
        self.notes += levels.notes
        return {
            index: replace(
                resources,
                gains_db={name: levels.gains_db[labels[index, name]] for name in resources.infos},
            )
            for index, resources in steps.items()
        }

    def _apply_processor(self, study: Study, step: Step, resources: StepResources) -> StepResources:
        """Return `resources` with the stimuli that the step's fixed processor makes from them."""
        processor, conditions = study.get_fixed_processor(step)
        if processor is None or not isinstance(step, AudioStep):
            if conditions:
                raise EarmarkError("`conditions` are settings of a processor. Add a `processor`.")
            return resources
        reference = step.reference if isinstance(step, ListeningStep) else None
        settings = list_condition_settings(processor, conditions, reference)
        self._stimulus_names.update(settings)
        settings = {k: v for k, v in settings.items() if k not in study.exclude_conditions}
        if not settings:
            raise EarmarkError("every one of its conditions is excluded. Include at least one.")
        last_stage = processor.stages[-1]
        if (
            last_stage.kind == "gain"
            and last_stage.parameters
            and study.get_loudness_mode(step) == "match"
        ):
            raise EarmarkError(
                "loudness matching would cancel these gains. Give the step `loudness: common`."
            )
        return apply_conditions(resources, processor, settings, self._progress)

    def _build_resources(
        self, study: Study, index: int, stimuli: list[Stimulus]
    ) -> StepResources | None:
        step = study.steps[index]
        infos = {stimulus.id: self._infos[stimulus.path] for stimulus in stimuli}
        resources = StepResources(
            directory=self.directory,
            rate=self.get_sample_rate(),
            stimuli=tuple(stimuli),
            infos=infos,
        )
        try:
            resources = self._apply_processor(study, step, resources)
        except EarmarkError as error:
            has_override = isinstance(step, ConditionsMixin) and (step.processor or step.conditions)
            key_path = ("steps", index, "processor") if has_override else ("processor",)
            self.issues.append(ValidationIssue(key_path, str(error)))
            return None
        stimuli = list(resources.stimuli)
        if isinstance(step, ListeningStep):
            try:
                resources = step.prepare_resources(resources, study, self._progress)
            except EarmarkError as error:
                self.issues.append(ValidationIssue(("steps", index), str(error)))
        if isinstance(step, LearningStep):
            try:
                features = load_item_features(
                    study.features, stimuli, self.directory, self._progress
                )
            except EarmarkError as error:
                self.issues.append(ValidationIssue(("features",), str(error)))
            else:
                resources = replace(resources, features=features)
        return resources


def check_writable(sessions: Path) -> Iterator[ValidationIssue]:
    """Yield an issue if a file cannot be written in `sessions`, or its nearest existing parent."""
    existing_directory = next(
        path for path in (sessions, *sessions.absolute().parents) if path.exists()
    )
    try:
        with tempfile.TemporaryFile(dir=existing_directory, buffering=0) as probe:
            probe.write(bytes(4096))
            os.fsync(probe.fileno())
    except OSError as error:
        yield ValidationIssue(
            (),
            f"the sessions directory {sessions} cannot be written to ({error.strerror}). Choose "
            "another directory, or change its permissions.",
        )
