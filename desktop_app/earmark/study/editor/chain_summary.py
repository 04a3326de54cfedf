"""A step's playback chain in words, as it will run."""

from dataclasses import dataclass
from pathlib import PurePath

from earmark.sound.decibels import convert_to_db
from earmark.study.definition import AudioStep, Study
from earmark.study.stimuli.resources import StepResources
from earmark.study.validation.validated_study import ValidatedStudy

_LOUDNESS_TEXTS = {"match": "matched", "common": "common gain"}


@dataclass(frozen=True)
class ChainStage:
    """A stage without `lines` is bypassed."""

    title: str
    lines: tuple[str, ...] = ()


def describe_chain(validated_study: ValidatedStudy, index: int) -> list[ChainStage]:
    """Return the stages of step `index` in order, or [] if it plays no stimuli."""
    study, resources = validated_study.study, validated_study.step_resources[index]
    step = study.steps[index]
    if not isinstance(step, AudioStep):
        return []
    file_count = len({stimulus.path for stimulus in resources.stimuli})
    background, files = study.get_background(step), study.headphone_filter
    channel_count = max(2, *(info.channel_count for info in resources.infos.values()))
    outputs = study.routing or range(1, channel_count + 1)
    stages = {
        "Stimulus": [
            f"{file_count} file{'s' * (file_count != 1)}",
            f"{resources.rate / 1000:g} kHz",
        ],
        "Processors": _describe_processor(study, step, resources),
        "Loudness": _describe_loudness(study, step),
        "Background": (
            [PurePath(background.file).name, f"SNR {background.snr_db:g} dB"] if background else []
        ),
        "Headphone filter": [PurePath(name).name for name in files.names] if files else [],
        "Routing": [f"output{'s' * (len(outputs) > 1)} {', '.join(map(str, outputs))}"],
        "Ceiling": _describe_peak(study, step, resources),
    }
    return [ChainStage(title, tuple(lines)) for title, lines in stages.items()]


def _describe_processor(study: Study, step: AudioStep, resources: StepResources) -> list[str]:
    if (processor := study.get_processor(step)) is None:
        return []
    lines = [stage.kind.replace("_", " ") for stage in processor.stages]
    if processor.parameters and study.get_fixed_processor(step)[0]:
        lines.append(f"{len({stimulus.name for stimulus in resources.stimuli})} conditions")
    return lines


def _describe_loudness(study: Study, step: AudioStep) -> list[str]:
    mode = study.get_loudness_mode(step)
    if study.level_db_spl:
        return [_LOUDNESS_TEXTS.get(mode, "common gain"), f"{study.level_db_spl:g} dB SPL"]
    return [] if mode == "off" else [_LOUDNESS_TEXTS[mode], f"{study.level:g} LUFS"]


def _describe_peak(study: Study, step: AudioStep, resources: StepResources) -> list[str]:
    if study.level_db_spl:
        return ["by calibration"]
    keep_dc = study.get_loudness_mode(step) == "off"
    peak = max(resources.compute_output_peak(name, keep_dc=keep_dc) for name in resources.infos)
    return ["highest peak", f"{convert_to_db(peak):z.1f} dBFS"]
