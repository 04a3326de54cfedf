"""MUSHRA anchors as stimuli. An anchor uses its reference's file, filtered when it is loaded."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.sound import cache
from earmark.sound.anchors import LOW_ANCHOR_HZ, MID_ANCHOR_HZ, make_anchor
from earmark.sound.batch import map_files, measure_within_budget
from earmark.sound.dc_offset import remove_dc_offset
from earmark.sound.files import AudioFile, compute_sample_peak
from earmark.sound.inspection import FileInfo
from earmark.sound.loudness import measure_loudness, measure_true_peak
from earmark.study.stimuli.conditions import measure_processed_stimulus
from earmark.study.stimuli.resources import StepResources
from earmark.study.stimuli.sources import Stimulus

CUTOFFS_HZ = {"anchor35": LOW_ANCHOR_HZ, "anchor70": MID_ANCHOR_HZ}


def make_anchors(
    references: Sequence[Stimulus], name: str, resources: StepResources, progress: Progress | None
) -> Iterator[tuple[Stimulus, FileInfo]]:
    """Yield each anchor with its own levels, since a low-pass filter can raise the peak."""
    paths = [reference.path for reference in references if not reference.processing]
    measure_file = partial(measure_within_budget, measure=partial(_measure_levels, name))
    results = iter(map_files(f"{name}-2", paths, measure_file, progress))
    for reference in references:
        anchor = replace(reference, id=name, anchor_hz=CUTOFFS_HZ[name])
        if reference.condition:
            anchor = replace(anchor, id=f"{reference.id} ({name})", condition=name)
        info = resources.infos[reference.id]
        if reference.processing:
            yield anchor, measure_processed_stimulus(anchor, info)
            continue
        if isinstance(result := next(results), EarmarkError):
            raise EarmarkError(f"{reference.path}: {result}")
        peak, max_sample, loudness = result[1]["levels"].tolist()
        max_sample += info.dc_offset  # `loudness: off` keeps the offset
        yield anchor, replace(info, true_peak=peak, sample_peak=max_sample, loudness_lufs=loudness)


def _measure_levels(name: str, file: AudioFile) -> cache.Arrays:
    audio = file.read_audio()
    remove_dc_offset(audio)
    audio = make_anchor(audio, CUTOFFS_HZ[name])
    levels = measure_true_peak(audio), compute_sample_peak(audio.samples), measure_loudness(audio)
    return {"levels": np.array(levels)}
