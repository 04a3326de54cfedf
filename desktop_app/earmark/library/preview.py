"""Loading of a track's preview segment, with a gain that normalizes its loudness."""

import math
from pathlib import Path

from earmark.sound import files
from earmark.sound.dc_offset import remove_dc_offset
from earmark.sound.decibels import convert_to_db
from earmark.sound.files import Audio
from earmark.sound.levels import HEADROOM_DB, MAX_GAIN_DB, TARGET_LUFS
from earmark.sound.loudness import ABSOLUTE_GATE_LUFS, measure_loudness
from earmark.sound.routing import downmix_to_fit

_PREVIEW_SECONDS = 30
_FADE_SECONDS = 0.005


def load_preview(path: Path, rate: int, channels: int) -> tuple[Audio, float]:
    """Return the track's middle segment at `rate` with at most `channels`, and its gain in dB."""
    with files.open_audio(path) as file:
        audio = downmix_to_fit(file.read_middle(_PREVIEW_SECONDS), channels)
        is_excerpt = file.seconds > _PREVIEW_SECONDS
    remove_dc_offset(audio)
    if is_excerpt:
        audio = files.apply_edge_fades(audio, _FADE_SECONDS)
    # Resample before measuring, because resampling can raise the peak by 3 dB.
    audio = files.resample_audio(audio, rate)
    loudness = measure_loudness(audio) + 10 * math.log10(channels / audio.channel_count)
    gain_db = TARGET_LUFS - loudness if loudness > ABSOLUTE_GATE_LUFS else 0.0
    headroom_db = -HEADROOM_DB - convert_to_db(files.compute_sample_peak(audio.samples))
    return audio, min(gain_db, MAX_GAIN_DB, headroom_db)
