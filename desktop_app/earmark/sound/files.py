"""Audio in memory, and reading and writing audio files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray
lazy from scipy.io import wavfile

from earmark.errors import EarmarkError
from earmark.sound.decoders import Decoder, open_decoder
from earmark.storage.files import write_atomically

type Samples = NDArray[np.float32]

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".bwf", ".rf64", ".w64", ".aif", ".aiff", ".aifc", ".caf", ".au"}
    | {".flac", ".wv", ".ape", ".ogg", ".oga", ".opus", ".webm", ".weba", ".mka"}
    | {".mp3", ".mp2", ".m4a", ".m4b", ".mp4", ".aac", ".ac3", ".eac3", ".ec3", ".wma"}
)
SUPPORTED_FORMATS_TEXT = "WAV, FLAC, AIFF, Ogg, Opus, M4A or MP3"
MAX_CHANNELS = 8
MAX_SAMPLES = 2**27  # 512 MB decoded: 23 minutes of stereo at 48 kHz
MIN_RATE, MAX_RATE = 8_000, 384_000


@dataclass(frozen=True, eq=False)
class Audio:
    """`samples` has shape (frames, channels), with full scale at 1; `rate` is in Hz."""

    samples: Samples
    rate: int

    @property
    def frame_count(self) -> int:
        return len(self.samples)

    @property
    def channel_count(self) -> int:
        return int(self.samples.shape[1])

    @property
    def seconds(self) -> float:
        return self.frame_count / self.rate


def compute_sample_peak(samples: Samples) -> float:
    """Return the largest magnitude, which is non-finite if any sample is."""
    return float(np.maximum(samples.max(initial=0), -samples.min(initial=0)))


def resample_audio(audio: Audio, rate: int) -> Audio:
    if audio.rate == rate:
        return audio
    return Audio(soxr.resample(audio.samples, audio.rate, rate), rate)


def pad_audio(audio: Audio, frame_count: int) -> Audio:
    """Return `audio` with silence appended, if it is shorter than `frame_count`."""
    if (padding := frame_count - audio.frame_count) <= 0:
        return audio
    return Audio(np.pad(audio.samples, ((0, padding), (0, 0))), audio.rate)


def apply_edge_fades(audio: Audio, seconds: float) -> Audio:
    """Return a copy with a raised-cosine fade of `seconds` at each end."""
    ramp = (
        np.sin(np.linspace(0, np.pi / 2, round(seconds * audio.rate)))[: audio.frame_count, None]
        ** 2
    )
    samples = audio.samples.copy()
    samples[: len(ramp)] *= ramp
    samples[-len(ramp) :] *= ramp[::-1]
    return Audio(samples, audio.rate)


class AudioFile:
    """A file from `open_audio`. Opening an Ogg file costs as much as decoding a second of it."""

    def __init__(self, path: Path, decoder: Decoder) -> None:
        _validate_format(path, decoder)
        self._path, self._decoder = path, decoder
        self.seconds = decoder.frame_count / decoder.rate
        self.sample_count = decoder.frame_count * decoder.channel_count

    def read_audio(self, *, start: float = 0.0, seconds: float | None = None) -> Audio:
        """Decode the whole file, or `seconds` from `start`; the size limit applies to that part.

        An excerpt that would pass the end of the file starts earlier instead.
        """
        path, decoder = self._path, self._decoder
        frame_count = decoder.frame_count
        if seconds is not None:
            frame_count = min(frame_count, round(seconds * decoder.rate))
        _validate_size(path, frame_count, decoder.channel_count, decoder.rate)
        start_frame = min(round(start * decoder.rate), decoder.frame_count - frame_count)
        audio = Audio(decoder.decode_frames(start_frame, frame_count), decoder.rate)
        # A lossy stream's frame count may include a packet of padding that is not decoded.
        is_short = audio.frame_count < min(0.9 * frame_count, frame_count - 0.03 * decoder.rate)
        if is_short or (seconds is None and decoder.has_length_mismatch()):
            raise EarmarkError(
                f"{path}: its audio is not as long as its header says. Copy it again if it is "
                "truncated; otherwise convert it to WAV or FLAC."
            )
        _validate_samples(path, audio)
        return audio

    def read_middle(self, seconds: float) -> Audio:
        return self.read_audio(start=max(self.seconds - seconds, 0) / 2, seconds=seconds)


@contextmanager
def open_audio(path: Path) -> Iterator[AudioFile]:
    try:
        with path.open("rb") as stream:
            if not stream.read(1):
                raise EarmarkError(f"{path}: the file is empty (0 bytes). Copy or export it again.")
        with open_decoder(path) as decoder:
            yield AudioFile(path, decoder)
    except OSError as error:
        raise make_read_error(path, error) from error


def read(
    path: Path, rate: int | None = None, *, start: float = 0.0, seconds: float | None = None
) -> Audio:
    """Decode a file to float32 samples of shape (frames, channels), in WAV channel order.

    `rate` is the sampling rate to resample to, in Hz; None keeps the file's. `start` and `seconds`
    select an excerpt, both in seconds. An unreadable file raises `EarmarkError`.
    """
    with open_audio(path) as file:
        audio = file.read_audio(start=start, seconds=seconds)
    return resample_audio(audio, rate or audio.rate)


def write_audio(path: Path, audio: Audio) -> None:
    """Write a 32-bit float `.wav` or a 24-bit `.flac`, atomically."""
    encoded = io.BytesIO()
    if path.suffix.lower() == ".wav":
        # libsndfile would write a timestamp, so equal audio would get different checksums.
        wavfile.write(encoded, audio.rate, audio.samples.astype(np.float32, copy=False))
    elif path.suffix.lower() != ".flac":
        raise EarmarkError(f"{path}: the extension must be .wav or .flac, got {path.suffix!r}.")
    elif compute_sample_peak(audio.samples) > 1:
        raise EarmarkError(f"{path}: the audio would clip. Lower its level, or write a .wav file.")
    else:
        soundfile.write(encoded, audio.samples, audio.rate, "PCM_24", format="FLAC")
    write_atomically(path, encoded.getvalue())


def make_read_error(path: Path, error: OSError) -> EarmarkError:
    return EarmarkError(f"{path}: {error.strerror}. Check the path.")


def _validate_samples(path: Path, audio: Audio) -> None:
    if not audio.frame_count:
        raise EarmarkError(f"{path}: the file is empty: it holds no samples. Export it again.")
    if not np.isfinite(compute_sample_peak(audio.samples)):
        frame_index = np.flatnonzero(~np.isfinite(audio.samples).all(axis=1))[0]
        raise EarmarkError(
            f"{path}, at {frame_index / audio.rate:.3f} s: a sample is NaN or infinite. "
            "Fix the program that made the file, and export it again."
        )


def _validate_format(path: Path, decoder: Decoder) -> None:
    if decoder.channel_count > MAX_CHANNELS:
        raise EarmarkError(
            f"{path}: it has {decoder.channel_count} channels, and the limit is {MAX_CHANNELS}. "
            "Downmix it."
        )
    if not MIN_RATE <= decoder.rate <= MAX_RATE:
        raise EarmarkError(
            f"{path}: its sampling rate is {decoder.rate} Hz. "
            f"Resample it to between {MIN_RATE} and {MAX_RATE} Hz."
        )


def _validate_size(path: Path, frame_count: int, channel_count: int, rate: int) -> None:
    if frame_count * channel_count > MAX_SAMPLES:
        raise EarmarkError(
            f"{path}: it lasts {frame_count / rate / 60:.1f} minutes, and the limit at this rate "
            f"and channel count is {MAX_SAMPLES / channel_count / rate / 60:.1f}. "
            "Cut an excerpt from it."
        )
