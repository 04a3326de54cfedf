"""Plans the end of the playback chain: background, headphone filter and the headroom after them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import get_args

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.sound import cache
from earmark.sound.background import read_background_loop
from earmark.sound.decibels import convert_from_db, convert_to_db
from earmark.sound.headphone_filter import HeadphoneFilter, load_headphone_filter
from earmark.sound.inspection import FileInfo, inspect_files
from earmark.sound.levels import HEADROOM_DB, compute_routed_lufs
from earmark.sound.loudness import ABSOLUTE_GATE_LUFS, measure_loudness, measure_true_peak
from earmark.sound.routing import list_ears
from earmark.storage.name_matching import resolve_path
from earmark.study.definition import AudioStep, Study
from earmark.study.issues import ValidationIssue
from earmark.study.schema.chain import Background
from earmark.study.steps.base.step import ListeningStep, Loudness
from earmark.study.stimuli.processing import Processing
from earmark.study.stimuli.reading import measure_stimulus, read_stimulus
from earmark.study.stimuli.resources import BackgroundPlan, StepResources
from earmark.study.stimuli.sources import Stimulus
from earmark.study.yaml.document import KeyPath

_MAX_SNR_SPREAD_DB = 1.0  # a larger spread among a step's stimuli is reported


def list_chain_files(study: Study) -> list[str]:
    """Return the files, other than stimuli, that determine what is played."""
    names = [str(path) for processor in study.list_processors() for path in processor.list_files()]
    steps = [step for step in study.steps if isinstance(step, AudioStep)]
    names += [background.file for background in map(study.get_background, steps) if background]
    return names + (study.headphone_filter.names if study.headphone_filter else [])


def iter_processor_notes(study: Study) -> Iterator[str]:
    for number, step in enumerate(study.steps, 1):
        if processor := study.get_processor(step):
            for path in processor.list_code_files():
                yield f"This study runs the Python code in {path}."
            if study.processor and any(s not in processor.stages for s in study.processor.stages):
                yield f"Step {number} has its own processor, so the study's is not applied in it."


class ChainPlanner:
    """The constructor loads the chain's files, and records their errors in `issues`."""

    def __init__(
        self, study: Study, directory: Path, rate: int, progress: Progress | None = None
    ) -> None:
        self.issues: list[ValidationIssue] = []
        self.notes: list[str] = []
        self.background_infos: dict[str, FileInfo] = {}  # by the name in the study
        self._study, self._directory, self._rate, self._progress = study, directory, rate, progress
        self.headphone_filter: HeadphoneFilter | None = None
        self._loop_levels: dict[str, list[float]] = {}  # (loudness in LUFS, filtered true peak)
        if study.headphone_filter:
            try:
                paths = study.headphone_filter.resolve_paths(directory)
                self.headphone_filter = load_headphone_filter(paths, rate, study.routing)
            except EarmarkError as error:
                self.issues.append(ValidationIssue(("headphone_filter",), str(error)))
        backgrounds: dict[KeyPath, Background | None] = {("background",): study.background}
        for index, step in enumerate(study.steps):
            if isinstance(step, AudioStep):
                backgrounds["steps", index, "background"] = step.background
        for key_path, background in backgrounds.items():
            try:
                if background:
                    self._load_background(background.file)
            except EarmarkError as error:
                self.issues.append(ValidationIssue(key_path, str(error)))

    def plan_steps(
        self, by_index: Mapping[int, StepResources], output_count: int
    ) -> dict[int, StepResources]:
        """Return the resources with their background, output peaks and final gains."""
        planned, study = dict(by_index), self._study
        groups: dict[Loudness, list[int]] = {mode: [] for mode in get_args(Loudness)}
        for index, step in enumerate(study.steps):
            if isinstance(step, AudioStep):
                groups[study.get_loudness_mode(step)].append(index)
                try:
                    planned[index] = self._plan_step(step, planned[index], output_count)
                except EarmarkError as error:
                    self.issues.append(ValidationIssue(("steps", index), str(error)))
        loudest_lufs = {}
        for mode, indices in groups.items():
            if attenuation_db := self._compute_attenuation_db([planned[i] for i in indices]):
                planned |= {i: planned[i].apply_gain(-attenuation_db) for i in indices}
            if indices:
                loudest_lufs[mode] = max(
                    planned[i].compute_loudest_lufs(output_count, study.routing) for i in indices
                )
        if study.level_db_spl and loudest_lufs:  # one output gain brings every mode to the level
            common_lufs = min(loudest_lufs.values())
            for mode, lufs in loudest_lufs.items():
                planned |= {i: planned[i].apply_gain(common_lufs - lufs) for i in groups[mode]}
            planned = {i: replace(r, calibrated_lufs=common_lufs) for i, r in planned.items()}
        return planned

    def _load_background(self, name: str) -> None:
        path = resolve_path(self._directory, name)
        (info,) = inspect_files([path])
        if isinstance(info, EarmarkError):
            raise info
        if info.is_silent or info.loudness_lufs <= ABSOLUTE_GATE_LUFS:
            raise EarmarkError(
                f"{path}: the background is silent, or below {ABSOLUTE_GATE_LUFS:g} LUFS. "
                "Replace it."
            )
        self._validate_channel_count(name, info)
        compute_routed_lufs(info, 64, self._study.routing)  # raises if the routing is too narrow

        def measure_loop() -> list[float]:
            loop = read_background_loop(path, self._rate)
            filtered = self.headphone_filter.filter_loop(loop) if self.headphone_filter else loop
            return [measure_loudness(loop), measure_true_peak(filtered)]

        inputs = [info.checksum, *self._list_filter_inputs()]
        self._loop_levels[name] = cache.get_or_compute_values("background-1", inputs, measure_loop)
        self.background_infos[name] = info

    def _validate_channel_count(self, name: str, info: FileInfo) -> None:
        if self.headphone_filter and info.channel_count > 2:
            raise EarmarkError(
                f"{name} has {info.channel_count} channels, and a headphone filter takes 1 or 2. "
                "Render it binaurally, or delete `headphone_filter`."
            )

    def _list_filter_inputs(self) -> list[object]:
        """Return what determines the filter, for cache keys."""
        files = self._study.headphone_filter
        has_file = [bool(path) for path in files.resolve_paths(self._directory)] if files else []
        checksums = self.headphone_filter.checksums if self.headphone_filter else ()
        return [self._rate, list_ears(self._study.routing), has_file, checksums]

    def _get_processing(self, step: AudioStep) -> Processing | None:
        processing = step.get_processing(self._study) if isinstance(step, ListeningStep) else None
        return processing and processing.resolve_paths(self._directory)

    def _plan_step(
        self, step: AudioStep, resources: StepResources, output_count: int
    ) -> StepResources:
        if self.headphone_filter:
            peaks: dict[str, float] = {}
            for stimulus in resources.stimuli:
                if self._progress:
                    self._progress(len(peaks), len(resources.stimuli))
                self._validate_channel_count(stimulus.id, resources.infos[stimulus.id])
                peaks[stimulus.id] = self._measure_filtered_peak(
                    step, stimulus, self.headphone_filter
                )
            resources = replace(resources, filtered_peaks=peaks)
        if background := self._study.get_background(step):
            plan = self._plan_background(step, resources, background, output_count)
            resources = replace(resources, background=plan)
        return resources

    def _measure_filtered_peak(
        self, step: AudioStep, stimulus: Stimulus, headphone_filter: HeadphoneFilter
    ) -> float:
        if processing := self._get_processing(step):
            return processing.measure_filtered_peak(
                stimulus.path, headphone_filter, self._list_filter_inputs()
            )
        keep_dc = self._study.get_loudness_mode(step) == "off"

        def measure_peak() -> list[float]:
            audio = read_stimulus(stimulus, self._rate, keep_dc=keep_dc)
            return [measure_true_peak(headphone_filter.filter_audio(audio))]

        options = [keep_dc, *self._list_filter_inputs()]
        return measure_stimulus("filtered-peak-1", stimulus, options, measure_peak)[0]

    def _plan_background(
        self, step: AudioStep, resources: StepResources, background: Background, output_count: int
    ) -> BackgroundPlan:
        """The ratio is of the loudest stimulus: a level that followed each would identify it."""
        routing, processing = self._study.routing, self._get_processing(step)
        infos = (
            processing.measure_unprocessed_loudness(resources) if processing else resources
        ).infos
        levels_lufs = [
            compute_routed_lufs(info, output_count, routing) + resources.gains_db[name]
            for name, info in infos.items()
        ]
        loudest_lufs = max(*levels_lufs, ABSOLUTE_GATE_LUFS - 60)
        if (spread_db := loudest_lufs - min(levels_lufs)) > _MAX_SNR_SPREAD_DB:
            self.notes.append(
                f"In step {step.get_index(self._study) + 1}, the signal-to-noise ratio is "
                f"{background.snr_db:g} dB for the loudest stimulus and up to {spread_db:.1f} dB "
                "lower for the others. `loudness: match` makes it equal."
            )
        loop_lufs, peak = self._loop_levels[background.file]
        info = replace(self.background_infos[background.file], loudness_lufs=loop_lufs)
        gain_db = (
            loudest_lufs - background.snr_db - compute_routed_lufs(info, output_count, routing)
        )
        return BackgroundPlan(resolve_path(self._directory, background.file), gain_db, peak)

    def _compute_attenuation_db(self, steps: list[StepResources]) -> float:
        """Return the attenuation that restores the headroom of the steps of one loudness mode."""
        peaks = [
            resources.compute_output_peak(name)
            for resources in steps
            if resources.background or resources.filtered_peaks
            for name in resources.infos
        ]
        if max(peaks, default=0) <= convert_from_db(-HEADROOM_DB):
            return 0.0
        attenuation_db = math.ceil((convert_to_db(max(peaks)) + HEADROOM_DB) * 10) / 10
        if self._study.level_db_spl is None:  # otherwise the output's gain restores it
            self.notes.append(
                f"Playback is lowered by {attenuation_db:.1f} dB so that it does not clip after "
                "the background and the headphone filter."
            )
        return attenuation_db
