"""Audio decoders: libsndfile where it reads a file correctly, and FFmpeg (PyAV) otherwise.

Both return float32 samples of shape (frames, channels), in WAV channel order.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
lazy import av
lazy from av.container import InputContainer

from earmark.errors import EarmarkError

_UNKNOWN_FRAME_COUNT = np.iinfo(np.int64).max  # libsndfile's sentinel
_MAX_PADDING_SECONDS = 0.15  # two MP3 frames at the lowest sampling rate
_PREROLL_SECONDS = 1.0  # decoded before an excerpt, to initialise the decoder's state
# Excludes playlists and other demuxers that open further files or URLs.
_DEMUXERS = (
    "aac,ac3,aiff,amr,ape,asf,au,caf,dts,eac3,flac,matroska,mov,mp3,mpegts,tta,truehd,w64,wav,wv"
)
# Encoder plus decoder delay in frames, for files that declare none. MP3's is that of LAME, and
# AAC's is the minimum of any encoder.
_CODEC_DELAYS = {"mp3": 1105, "mp2": 481, "aac": 1024, "ac3": 256, "eac3": 256}
# The timestamps of these containers are inexact, so decoding continues past the last one.
_END_MARGIN_SECONDS = {"matroska,webm": 0.005, "asf": 0.05}
_WAV_CHANNEL_ORDER = ("FL", "FR", "FC", "LFE", "BL", "BR", "FLC", "FRC", "BC", "SL", "SR")
# Vorbis and Opus store the centre second and the LFE last, and libsndfile does not reorder them.
_OGG_TO_WAV_ORDER = {
    3: (0, 2, 1),
    5: (0, 2, 1, 3, 4),
    6: (0, 2, 1, 5, 3, 4),
    7: (0, 2, 1, 6, 5, 3, 4),
    8: (0, 2, 1, 7, 5, 6, 3, 4),
}


class SndfileDecoder:
    def __init__(self, path: Path, file: soundfile.SoundFile) -> None:
        self._path, self._file = path, file
        self.rate: int = file.samplerate
        self.channel_count: int = file.channels
        self.frame_count: int = file.frames

    def decode_frames(self, start_frame: int, frame_count: int) -> NDArray[np.float32]:
        file = self._file
        if start_frame != file.tell():
            file.seek(start_frame)
        samples: NDArray[np.float32] = file.read(frame_count, "float32", always_2d=True)
        if file.format == "OGG" and file.channels in _OGG_TO_WAV_ORDER:
            return samples.take(_OGG_TO_WAV_ORDER[file.channels], axis=1)
        return samples

    def has_length_mismatch(self) -> bool:
        """libsndfile reads a truncated file without an error, and at most logs the mismatch."""
        if self._file.format == "MP3":
            return self._has_trailing_mp3_frames()
        log = self._file.extra_info
        sizes = re.search(r"(?:data|SSND|Riff size|riff) : (\d+) \(should be (\d+)\)", log)
        # A program that writes to a pipe declares a placeholder size of 2 GB or more.
        if sizes and int(sizes[2]) + 4096 < int(sizes[1]) < 0x7F000000:
            return True
        return "end-of-stream" in log and "Junk after" in log

    def _has_trailing_mp3_frames(self) -> bool:
        with suppress(soundfile.LibsndfileError), self._path.open("rb") as stream:
            with soundfile.SoundFile(stream) as file:
                file.seek(file.frames - 1)
                file.read(1)
            return bool(soundfile.info(io.BytesIO(stream.read())).duration > _MAX_PADDING_SECONDS)
        return False


class FfmpegDecoder:
    """Decodes the first audio stream, without the encoder's delay.

    The length comes from packet timestamps, since a header may omit it or only estimate it.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._open_container() as container:
            stream = container.streams.audio[0]
            first_frame, start_time, end_time = None, None, 0.0
            for packet in container.demux(stream):
                if first_frame is None:
                    first_frame = next(iter(packet.decode()), None)
                if packet.pts is not None:
                    packet_time = float(packet.pts * packet.time_base)
                    start_time = packet_time if start_time is None else start_time
                    end_time = packet_time + float((packet.duration or 0) * packet.time_base)
            if first_frame is None or start_time is None:
                raise EarmarkError(f"{path}: the file holds no samples. Export it again.")
            self._origin_time = first_frame.time or 0.0
            # FFmpeg skips a declared delay, so the first frame then starts after the first packet.
            is_delay_declared = self._origin_time > start_time + 1e-6
            codec_name = stream.codec_context.codec.canonical_name
            self._delay = 0 if is_delay_declared else _CODEC_DELAYS.get(codec_name, 0)
            self._missing_seconds = _get_declared_duration(container) - (end_time - start_time)
            margin = _END_MARGIN_SECONDS.get(container.format.name, 0.0)
        self.rate: int = first_frame.sample_rate
        self.channel_count: int = first_frame.layout.nb_channels
        duration = end_time + margin - self._origin_time
        self.frame_count: int = max(round(duration * self.rate) - self._delay, 0)

    def decode_frames(self, start_frame: int, frame_count: int) -> NDArray[np.float32]:
        samples = np.empty((frame_count, self.channel_count), np.float32)
        start_frame += self._delay
        offset, filled_count = None, 0  # offset: of the next decoded frame from `start_frame`
        for frame in self._decode_from(start_frame / self.rate - _PREROLL_SECONDS):
            if offset is None:
                offset = round(((frame.time or 0.0) - self._origin_time) * self.rate) - start_frame
            if offset + frame.samples > 0:
                block = self._convert_frame(frame)[max(-offset, 0) :][: frame_count - filled_count]
                samples[filled_count : filled_count + len(block)] = block
                filled_count += len(block)
            if filled_count == frame_count:
                break
            offset += frame.samples
        return samples[:filled_count]

    def has_length_mismatch(self) -> bool:
        return self._missing_seconds > _MAX_PADDING_SECONDS

    def _decode_from(self, seconds: float) -> Iterator[av.AudioFrame]:
        """Skip packets instead of seeking, which is inexact in a stream without an index."""
        start_time = self._origin_time + seconds
        with self._open_container() as container:
            for packet in container.demux(container.streams.audio[0]):
                if (
                    seconds <= 0
                    or packet.pts is None
                    or (packet.pts + (packet.duration or 0)) * packet.time_base >= start_time
                ):
                    yield from packet.decode()

    def _convert_frame(self, frame: av.AudioFrame) -> NDArray[np.floating]:
        names = [channel.name for channel in frame.layout.channels]
        if (frame.sample_rate, len(names)) != (self.rate, self.channel_count):
            raise EarmarkError(
                f"{self._path}: the sampling rate or channel count changes within the file. "
                "Convert it to WAV or FLAC."
            )
        array = frame.to_ndarray()
        block = array.T if frame.format.is_planar else array.reshape(-1, len(names))
        if set(names) <= set(_WAV_CHANNEL_ORDER):
            block = block[:, np.argsort([_WAV_CHANNEL_ORDER.index(name) for name in names])]
        if block.dtype.kind == "f":
            return np.asarray(block, np.float32)
        return np.asarray(block / 2 ** (8 * block.itemsize - 1) - (block.dtype.kind == "u"))

    @contextmanager
    def _open_container(self) -> Iterator[InputContainer]:
        try:
            with av.open(
                self._path, container_options={"format_whitelist": _DEMUXERS}
            ) as container:
                if not container.streams.audio:
                    raise EarmarkError(f"{self._path}: the file has no audio stream. Remove it.")
                yield container
        except av.FFmpegError as error:
            raise _make_decode_error(self._path, error.strerror) from error


type Decoder = SndfileDecoder | FfmpegDecoder


@contextmanager
def open_decoder(path: Path) -> Iterator[Decoder]:
    """Select the decoder by the file's content, whatever its extension."""
    try:
        file = soundfile.SoundFile(path)
    except soundfile.LibsndfileError:
        file = None
    if file is not None:
        with file:
            if not _needs_ffmpeg(path, file):
                try:
                    yield SndfileDecoder(path, file)
                except soundfile.LibsndfileError as error:
                    raise _make_decode_error(path, error.error_string) from error
                return
    yield FfmpegDecoder(path)


def _needs_ffmpeg(path: Path, file: soundfile.SoundFile) -> bool:
    if file.format == "MP3":  # without the header, libsndfile extrapolates from the first frame
        return not _has_xing_header(path)
    # libsndfile ignores the channel layout of both formats, and the truncation of a CAF file.
    if file.format == "CAF" or (file.format == "AIFF" and file.channels > 2):
        return True
    if file.frames == _UNKNOWN_FRAME_COUNT and file.format != "FLAC":
        raise _make_decode_error(path, "its length is unknown, so it may be truncated")
    return bool(file.frames == _UNKNOWN_FRAME_COUNT)


def _has_xing_header(path: Path) -> bool:
    """Return whether the first MP3 frame declares the stream's length and encoder delay."""
    with path.open("rb") as stream:
        while (head := stream.read(10)).startswith(b"ID3"):
            tag_size = sum(byte << 7 * index for index, byte in enumerate(head[:5:-1]))
            stream.seek(tag_size, io.SEEK_CUR)
        return (
            re.search(rb"\xff.{12,37}(Xing|Info)\0\0\0", head + stream.read(4096), re.S) is not None
        )


def _get_declared_duration(container: InputContainer) -> float:
    """Return the audio's duration in seconds from the header, or 0 if that is unreliable."""
    stream, names = container.streams.audio[0], set(container.format.name.split(","))
    if "caf" in names:  # its `duration` is derived from the file's actual size
        return stream.frames / stream.codec_context.sample_rate
    if names & {"mov", "flac", "aiff", "wv"} and stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if "matroska" in names and len(container.streams) == 1 and stream.metadata.get("DURATION"):
        return float((container.duration or 0) / av.time_base)
    return 0.0


def _make_decode_error(path: Path, reason: str | None) -> EarmarkError:
    return EarmarkError(
        f"{path}: cannot be decoded ({str(reason).rstrip('.')}). "
        "Copy it again, or export it as WAV or FLAC."
    )
