"""Reads a stimulus as it enters the loudness stage, and caches measurements of it."""

from collections.abc import Callable, Sequence

from earmark.sound import cache
from earmark.sound.anchors import make_anchor
from earmark.sound.checksums import compute_checksum
from earmark.sound.dc_offset import remove_dc_offset
from earmark.sound.files import Audio, read, resample_audio
from earmark.study.stimuli.sources import Stimulus


def read_stimulus(stimulus: Stimulus, rate: int | None = None, *, keep_dc: bool = False) -> Audio:
    """Decode, process, low-pass filter an anchor, and resample to `rate` if that is given."""
    audio = read(stimulus.path)
    if stimulus.processing or not keep_dc:
        remove_dc_offset(audio)
    if stimulus.processing:
        audio = stimulus.processing.process_audio(audio)
    if stimulus.anchor_hz:
        audio = make_anchor(audio, stimulus.anchor_hz)
    return resample_audio(audio, rate or audio.rate)


def measure_stimulus(
    namespace: str,
    stimulus: Stimulus,
    options: Sequence[object],
    measure: Callable[[], Sequence[float]],
) -> list[float]:
    """Return the cached result of `measure`, which depends on `stimulus` and `options` alone."""
    inputs = [compute_checksum(stimulus.path), stimulus.anchor_hz, *options]
    if processing := stimulus.processing:
        if processing.processor.list_code_files():  # custom code can depend on any file
            return list(measure())
        inputs += [processing.description, processing.rate, processing.seed]
    return cache.get_or_compute_values(namespace, inputs, measure)
