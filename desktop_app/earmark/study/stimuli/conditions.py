"""Derives a grid of stimuli from files and the settings of a processor."""

import itertools
import math
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.sound.files import compute_sample_peak
from earmark.sound.inspection import FileInfo
from earmark.sound.loudness import measure_loudness, measure_true_peak
from earmark.sound.processors import Categories, Processor, Range, Setting
from earmark.sound.processors.base import format_setting
from earmark.study.schema.base import suggest_alternative
from earmark.study.schema.chain import MAX_CONDITIONS, UNPROCESSED
from earmark.study.schema.processor import parse_numbers
from earmark.study.stimuli.processor_setting import ProcessorSetting
from earmark.study.stimuli.reading import measure_stimulus, read_stimulus
from earmark.study.stimuli.resources import StepResources
from earmark.study.stimuli.sources import MAX_STIMULI, Stimulus, find_name_conflicts
from earmark.study.yaml.document import normalize_key


def list_condition_settings(
    processor: Processor, conditions: Mapping[str, Mapping[str, str]], reference: str | None
) -> dict[str, Setting]:
    """Return the setting of each condition. A fixed processor has one, with the name ''.

    Without `conditions`, they are all combinations of the parameters' values. A `reference` called
    `reference` or `unprocessed` is added if it is missing.
    """
    settings = {
        name: _parse_setting(processor, name, values) for name, values in conditions.items()
    }
    if not processor.parameters:
        return {"": {}}
    settings = settings or _list_grid_settings(processor)
    if reference in (UNPROCESSED, "reference"):
        return {reference: {}} | settings
    return settings


def _list_grid_settings(processor: Processor) -> dict[str, Setting]:
    levels = {}
    for name, span in processor.parameters.items():
        if span.levels is None:
            raise EarmarkError(
                f"the parameter {name} has a continuous range. Give it one number or "
                "{values: [...]}, or name the settings under `conditions`."
            )
        levels[name] = span.levels
    if (count := math.prod(map(len, levels.values()))) > MAX_CONDITIONS:
        raise EarmarkError(
            f"the processor has {count:,} settings, and the limit is {MAX_CONDITIONS}. Give its "
            "parameters fewer values, or name the settings under `conditions`."
        )
    settings: dict[str, Setting] = {}
    for row in itertools.product(*levels.values()):
        setting = dict(zip(levels, row, strict=True))
        labels = processor.label_setting(setting)
        first, *others = labels.values()
        settings[first if isinstance(first, str) and not others else format_setting(labels)] = (
            setting
        )
    return settings


def _parse_setting(processor: Processor, condition: str, texts: Mapping[str, str]) -> Setting:
    ranges = processor.parameters
    names = {normalize_key(name): name for name in ranges}
    setting = {}
    for key, text in texts.items():
        if (name := names.get(normalize_key(key))) is None:
            hint = suggest_alternative(key, ranges) if ranges else "Give it a range."
            raise EarmarkError(
                f"condition {condition!r}: no free parameter is called {key!r}. {hint}"
            )
        setting[name] = _parse_value(f"condition {condition!r}: {name}", ranges[name], text)
    return setting


def _parse_value(subject: str, span: Range, text: str) -> float:
    if isinstance(span, Categories):
        if text not in span.names:
            raise EarmarkError(f"{subject} is {text!r}. {suggest_alternative(text, span.names)}")
        return float(span.names.index(text))
    value = parse_numbers(text)
    if not (isinstance(value, float) and span.low <= value <= span.high):
        raise EarmarkError(
            f"{subject} must be a number from {span.low:g} to {span.high:g}, got {text!r}. "
            "Change it, or widen its range in the processor."
        )
    return value


def apply_conditions(
    resources: StepResources,
    processor: Processor,
    settings: Mapping[str, Setting],
    progress: Progress | None = None,
) -> StepResources:
    """Return `resources` with one measured stimulus for each file and setting."""
    processor = processor.resolve_paths(resources.directory)
    processor.validate_rate(resources.rate)
    if len(resources.stimuli) * len(settings) > MAX_STIMULI:
        raise EarmarkError(
            f"there are over {MAX_STIMULI:,} stimuli. Use fewer files or conditions."
        )
    processings = {
        name: ProcessorSetting(
            processor=processor,
            setting=setting,
            description=processor.describe_setting(setting),
            rate=resources.rate,
            seed=0,
        )
        for name, setting in settings.items()
    }
    programme_sizes = Counter(stimulus.programme for stimulus in resources.stimuli)
    stimuli: list[Stimulus] = []
    infos = {}
    for source, (name, processing) in itertools.product(resources.stimuli, processings.items()):
        if progress:
            progress(len(stimuli), len(resources.stimuli) * len(settings))
        info = resources.infos[source.id]
        # The conditions of one file share their noise, and other files have other noise.
        seeded = replace(processing, seed=zlib.crc32(info.checksum.encode()))
        stimulus = replace(source, processing=seeded)
        if name:
            stimulus = _assign_condition(stimulus, name, programme_sizes[source.programme])
        stimuli.append(stimulus)
        infos[stimulus.id] = measure_processed_stimulus(stimulus, info)
    if conflict := next(find_name_conflicts(stimuli), None):
        raise EarmarkError(conflict)
    if "" not in settings:
        stimuli, infos = _equalise_lengths(stimuli, infos)
    return replace(resources, stimuli=tuple(stimuli), infos=infos)


def _assign_condition(source: Stimulus, name: str, programme_size: int) -> Stimulus:
    """A file becomes a programme. If it is already a condition, the two names are combined."""
    stimulus = replace(source, id=f"{source.id} ({name})")
    if source.condition or (source.programme and programme_size > 1):
        return replace(stimulus, condition=f"{source.name}, {name}")
    return replace(stimulus, condition=name, programme=source.programme or source.id)


def _equalise_lengths(
    stimuli: Sequence[Stimulus], infos: Mapping[str, FileInfo]
) -> tuple[list[Stimulus], dict[str, FileInfo]]:
    """Pad the conditions of each file to one length, so that a tail does not identify one."""
    frame_counts: dict[object, int] = {}
    for stimulus in stimuli:
        frame_count = infos[stimulus.id].frame_count
        frame_counts[stimulus.path] = max(frame_counts.get(stimulus.path, 0), frame_count)
    return (
        [
            replace(s, processing=replace(s.processing, min_frame_count=frame_counts[s.path]))
            for s in stimuli
            if s.processing
        ],
        {s.id: replace(infos[s.id], frame_count=frame_counts[s.path]) for s in stimuli},
    )


def measure_processed_stimulus(stimulus: Stimulus, source_info: FileInfo) -> FileInfo:
    """Return the format and levels of `stimulus`, with the checksum of its file."""
    assert stimulus.processing

    def measure_audio() -> list[float]:
        audio = read_stimulus(stimulus)
        levels = measure_true_peak(audio), compute_sample_peak(audio.samples)
        return [audio.frame_count, audio.channel_count, *levels, measure_loudness(audio)]

    frames, channels, true_peak, sample_peak, loudness_lufs = measure_stimulus(
        "conditions-1", stimulus, [stimulus.processing.min_frame_count], measure_audio
    )
    info = FileInfo(
        checksum=source_info.checksum,
        frame_count=int(frames),
        rate=stimulus.processing.rate,
        channel_count=int(channels),
        true_peak=true_peak,
        sample_peak=sample_peak,
        loudness_lufs=loudness_lufs,
    )
    if info.is_silent:
        raise EarmarkError(f"{stimulus.id} is silent after the processor. Change its setting.")
    return info
