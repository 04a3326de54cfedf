"""Writes a subject's best setting as take-home files: JSON, a processor preset and audio."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from earmark.errors import EarmarkError
from earmark.session.log.record import SessionRecord, StepRecord
from earmark.session.naming import to_safe_filename
from earmark.session.steps.logic import verify_checksum
from earmark.session.tuning.results import SearchOutcome, iter_outcomes
from earmark.sound import files
from earmark.sound.equalizer_apo import format_graphic_eq
from earmark.sound.headphone_filter import load_headphone_filter
from earmark.sound.processors import Processor, Setting
from earmark.sound.processors.equaliser import Equaliser
from earmark.storage.files import write_atomically
from earmark.study.steps.tune import Tune, find_searches

MAX_EXCERPTS = 3
_POINTS_PER_OCTAVE = 48


def write_take_home(record: SessionRecord, index: int, directory: Path) -> Iterator[str]:
    """Write the files of one search. Yield a note for each file that cannot be written."""
    step_record: StepRecord[Tune] = record.build_step_record(index)
    step = step_record.step
    for outcome in iter_outcomes(step_record):
        name = _get_unique_name(record, index) + f" {outcome.question}" * (len(step.questions) > 1)
        stem, setting, rate = to_safe_filename(name), outcome.recommended.best, outcome.rate
        metadata = {
            "study": record.header.title,
            "subject": record.header.subject,
            "simulated": record.header.mode == "simulated",
            "finished": record.ending == "finished",
            "question": outcome.question,
            "answers": len(outcome.answers),
            "rate": rate,
            "processor": step.processor.model_dump(mode="json", exclude_none=True),
            "setting": step.processor.label_setting(setting),
            "low90": _drop_categories(outcome.recommended.low, step.processor),
            "high90": _drop_categories(outcome.recommended.high, step.processor),
        }
        texts = {".json": json.dumps(metadata, indent=2, ensure_ascii=False) + "\n"}
        if isinstance(equaliser := step.processor.variable_stage, Equaliser):
            texts[".apo.txt"] = equaliser.format_apo_preset(setting, rate)
            try:
                if preset := _format_filtered_preset(record, equaliser, setting, rate):
                    texts[" with headphone filter.apo.txt"] = preset
            except EarmarkError as error:
                yield f"The preset with the headphone filter is left out. {error}"
        for suffix, text in texts.items():
            write_atomically(directory / f"{stem}{suffix}", text.encode())
        yield from _write_audio(record, index, outcome, directory / stem)


def _format_filtered_preset(
    record: SessionRecord, equaliser: Equaliser, setting: Setting, rate: int
) -> str | None:
    """Return the response of `setting` and the headphone filter in series, if there is one."""
    if not (filter_files := record.study.headphone_filter):
        return None
    directory = Path(record.header.study_path).parent
    paths = filter_files.resolve_paths(directory)
    for path in filter(None, paths):
        verify_checksum(path, directory, record.header.checksums)
    frequencies_hz = 10 * 2 ** np.arange(0, np.log2(rate / 20), 1 / _POINTS_PER_OCTAVE)
    filter_db = load_headphone_filter(paths, rate).response.compute_response_db(frequencies_hz)
    setting_db = equaliser.compute_response_db(setting, frequencies_hz, rate)
    return format_graphic_eq(frequencies_hz, filter_db + setting_db[:, None])


def _get_unique_name(record: SessionRecord, index: int) -> str:
    """Return the search's file name, prefixed with its step number if sanitized names collide."""
    names = {
        step_index: to_safe_filename(name)
        for step_index, (name, _) in find_searches(record.study).items()
    }
    file_name = names.pop(index)
    return (
        f"step {index + 1} {file_name}"
        if file_name.casefold() in map(str.casefold, names.values())
        else file_name
    )


def _drop_categories(setting: Setting, processor: Processor) -> dict[str, float]:
    labels = processor.label_setting(setting)
    return {name: value for name, value in labels.items() if not isinstance(value, str)}


def _write_audio(
    record: SessionRecord, index: int, outcome: SearchOutcome, stem: Path
) -> Iterator[str]:
    header = record.header
    directory, logged = Path(header.study_path).parent, {s.id: s for s in header.stimuli[index]}
    processing = record.build_step_record(index).step.get_processing().resolve_paths(directory)
    excerpt_counts = Counter(answer.trial.programme for answer in outcome.answers)
    for excerpt, _ in excerpt_counts.most_common(MAX_EXCERPTS):
        try:
            # A log is untrusted: run only code that has been approved on this computer.
            for input_path in processing.processor.list_files():
                verify_checksum(input_path, directory, header.checksums)
            processing.check_code_approval()
            path = verify_checksum(directory / logged[excerpt].file, directory, header.checksums)
            renderer = processing.create_renderer(path, outcome.rate, logged[excerpt].gain_db)
            audio = renderer.render_setting(outcome.recommended.best).apply_gain()
        except EarmarkError as error:
            yield f"Some processed audio is left out. {error}"
        else:
            files.write_audio(
                stem.with_name(f"{stem.name} - {to_safe_filename(excerpt)}.flac"), audio
            )
