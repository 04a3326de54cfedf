"""A step's stimuli, their levels and their playback."""

from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath
from typing import Any

from earmark.analysis.wording import format_count, format_count_range, format_list
from earmark.sound.processors import Categories, Processor, Range
from earmark.sound.processors.equaliser import Equaliser
from earmark.study.steps.base.adaptive import AdaptiveStep
from earmark.study.steps.base.step import ListeningStep
from earmark.study.steps.threshold import Threshold
lazy from earmark.session.log.record import StepRecord
lazy from earmark.study.definition import Study

_WEIGHTINGS = {"a": "their A-weighted level", "bs1770": "ITU-R BS.1770"}


def describe_stimuli(study: Study, steps: Sequence[StepRecord[Any]]) -> Iterator[str]:
    """`steps` has one step's record from each session."""
    step = steps[0].step
    level = "" if study.level_db_spl else f" at {study.level:g} LUFS"
    loudness = {
        "match": f"matched in loudness{level} (ITU-R BS.1770)",
        "common": "played at one common gain",
        "off": "played at the files' own levels",
    }[study.get_loudness_mode(step)]
    if step.uses_processor and (processing := step.get_processing(study)):
        counts = (len({answer.trial.programme for answer in s.answers}) for s in steps)
        yield (
            f"Each subject heard {format_count_range(counts, 'excerpt')}, {loudness}, through a "
            f"processor ({_describe_parameters(processing.processor)})."
        )
        if processing.weighting:
            yield f"Settings were made equally loud by {_WEIGHTINGS[processing.weighting]}."
    else:
        yield f"The material was {_describe_items(study, steps)}, {loudness}."
    if background := study.get_background(step):
        name = PureWindowsPath(background.file).name  # accepts both separators
        yield f"A background ({name}) played at an SNR of {background.snr_db:g} dB."


def describe_playback(step: ListeningStep) -> Iterator[str]:
    unit = "the sequence" if step.playback == "fixed" else "each stimulus"
    if step.playback == "fixed" or step.autoplay:
        part = f" for {step.autoplay_seconds:g} s each" if step.autoplay_seconds else ""
        yield f"A trial's stimuli played automatically in turn{part}, {step.gap:g} s apart."
    if step.replays is None:
        yield f"Subjects could replay {unit} freely."
    elif step.replays:
        yield f"Subjects could replay {unit} at most {format_count(step.replays, 'time')}."
    else:
        yield "No replay was allowed."
    if step.listen_at_least and step.playback == "free":
        yield f"An answer required at least {step.listen_at_least:g} s of each stimulus."
    if step.reference and isinstance(step, AdaptiveStep | Threshold):
        yield f"An open reference ({step.reference}) was available."


def _describe_items(study: Study, steps: Sequence[StepRecord[Any]]) -> str:
    stimuli = {key: stimulus for s in steps for key, stimulus in s.stimuli.items()}.values()
    names, programmes = {s.name for s in stimuli}, {s.programme for s in stimuli}
    text = format_count(len(stimuli), "stimulus", "stimuli")
    if programmes != {""}:
        conditions = format_count(len(names), "condition")
        text = f"{conditions} on {format_count(len(programmes), 'programme')}"
    processor, _ = study.get_fixed_processor(steps[0].step)
    if processor is None:
        return text
    return f"{text}, rendered through a processor ({_format_stages(processor)})"


def _format_stages(processor: Processor) -> str:
    return ", then ".join(stage.kind for stage in processor.stages)


def _describe_parameters(processor: Processor) -> str:
    stage, ranges = processor.variable_stage, processor.parameters
    if isinstance(stage, Equaliser) and not stage.band_gain_db:
        span, centres = stage.gain_db, format_list(map(str, stage.bands))
        steps = f" in steps of {span.step:g} dB" if span.step else ""
        text = f"bands at {centres} Hz with a Q of {stage.q:g}, "
        text += f"{_describe_range('and gains', span)} dB{steps}"
    else:
        text = format_list(_describe_range(name, span) for name, span in ranges.items())
    return f"{_format_stages(processor)}: {text}"


def _describe_range(name: str, span: Range) -> str:
    if isinstance(span, Categories):
        return f"{name} as {' or '.join(span.names)}"
    return f"{name} from {span.low:g} to {span.high:g}"
