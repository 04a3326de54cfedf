"""Generates impaired conditions for the MUSHRA, BS.1116 and ABX templates."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.sound.anchors import make_anchor
from earmark.sound.dc_offset import remove_dc_offset
from earmark.sound.files import Audio, compute_sample_peak, read, write_audio
from earmark.study.steps.base.reference import REFERENCE
from earmark.study.stimuli.sources import iter_audio_files, make_stimulus_id
lazy from earmark.sound.processors.noise import Noise
lazy from earmark.sound.processors.quantiser import Quantiser

MAX_PROGRAMMES = 100
DEMO_PROGRAMMES = ("empire1", "pirates_orchestra", "upbeat")  # the demos with the most treble

# Every reference is scaled to this peak: headroom for noise, and comparable bit depths.
_REFERENCE_PEAK = 0.5


class Impairments(NamedTuple):
    hiss_db: int  # noise level below the programme
    bits: int
    cutoff_khz: int


TEMPLATE_IMPAIRMENTS = {
    "mushra": Impairments(20, 6, 10),
    "bs1116": Impairments(35, 8, 13),
    "abx": Impairments(35, 8, 13),
}
"""Each template's conditions."""


def name_programmes(directory: Path) -> dict[str, Path]:
    """Return the audio files by programme name, unique even on a case-insensitive file system."""
    names, counts = {}, Counter[str]()
    for path in iter_audio_files(directory):
        name = make_stimulus_id(path, directory).replace("/", " ")
        counts[name.casefold()] += 1
        count = counts[name.casefold()]
        names[name if count == 1 else f"{name} ({count})"] = path
    return names


def write_conditions(
    originals: Mapping[str, Path],
    impairments: Impairments,
    directory: Path,
    progress: Progress | None,
) -> None:
    """Write `directory/PROGRAMME/CONDITION.flac` for each reference and impaired condition."""
    if len(originals) > MAX_PROGRAMMES:
        raise EarmarkError(
            f"There are {len(originals)} audio files, and impaired versions are generated for "
            f"{MAX_PROGRAMMES} at most. Choose a smaller directory, or one with "
            "PROGRAMME/CONDITION files."
        )
    for done_count, (programme, path) in enumerate(originals.items(), 1):
        audio = read(path)
        remove_dc_offset(audio)
        if not (peak := compute_sample_peak(audio.samples)):
            raise EarmarkError(f"{path}: the file is silent. Replace or remove it.")
        reference = Audio(audio.samples * np.float32(_REFERENCE_PEAK / peak), audio.rate)
        for name, version in _generate_conditions(reference, *impairments):
            write_audio(directory / programme / f"{name}.flac", version)
        if progress:
            progress(done_count, len(originals))


def _generate_conditions(
    reference: Audio, hiss_db: int, bits: int, cutoff_khz: int
) -> Iterator[tuple[str, Audio]]:
    yield REFERENCE, reference
    yield f"hiss_{hiss_db}dB", Noise().process_audio(reference, {"noise_db": -hiss_db})
    yield f"{bits}_bits", Quantiser().process_audio(reference, {"bits": bits})
    with suppress(EarmarkError):  # the cutoff may exceed the Nyquist frequency
        yield f"low_pass_{cutoff_khz}kHz", make_anchor(reference, 1000 * cutoff_khz)
