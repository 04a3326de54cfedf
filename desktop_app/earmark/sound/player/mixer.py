"""Renders play, stop and loop commands to samples, independently of any device or thread."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from earmark.sound.player.background import BackgroundLayer

FADE_SECONDS = 0.005
CROSSFADE_SECONDS = 0.01
VOLUME_RAMP_SECONDS = 0.05
_SILENCE_THRESHOLD = 1e-3  # -60 dBFS

type Block = NDArray[np.float32]
type Loop = tuple[int, int] | None


@dataclass(frozen=True)
class Cue:
    """A request to play `samples`, shape (frames, channels). `start` and `loop` are in frames."""

    samples: Block
    tag: int
    start: int = 0
    keep_position: bool = False
    loop: Loop = None

    def get_bounds(self) -> tuple[int, int]:
        """Return the (start, end) frames of the loop within the clip, or of the whole clip."""
        if self.loop and self.loop[0] < len(self.samples):
            return self.loop[0], min(self.loop[1], len(self.samples))
        return 0, len(self.samples)


class Mixer:
    """Plays one cue at a time, as a sequence of segments of consecutive frames.

    A segment that begins at a clip's first frame or runs to its last is unmodified there, so a
    whole clip is bit-exact. Every other boundary (stop, switch, seek, loop) has a fade.
    A cue that continues the current tag with other samples of equal length is cross-faded instead,
    so that dragging a slider does not modulate the level.
    """

    def __init__(self, rate: int) -> None:
        self.position = 0
        self.played_frame_counts: dict[int, int] = {}  # frame count by tag
        self.background = BackgroundLayer(rate)
        self._fade_size = round(FADE_SECONDS * rate)
        ramp = np.sin(np.pi / 2 * (np.arange(self._fade_size) + 0.5) / self._fade_size) ** 2
        self._fade_gains = np.append(ramp, 1).astype(np.float32)[:, None]
        self._cue: Cue | None = None
        self._next_cue: Cue | None = None
        self._is_interrupted = False
        self._segment_start = self._segment_end = 0
        self._has_fade_in = self._has_fade_out = False
        crossfade_size = round(CROSSFADE_SECONDS * rate)
        self._crossfade_gains = np.linspace(1, 0, crossfade_size, dtype=np.float32)[:, None]
        self._remaining_crossfade_size = 0
        self._outgoing_samples: Block | None = None
        self._incoming_samples: Block | None = None  # waits for the current cross-fade to end
        self._volume = self._target_volume = 1.0
        self._volume_ramp_size = round(VOLUME_RAMP_SECONDS * rate)
        self._remaining_ramp_size = 0

    @property
    def tag(self) -> int | None:
        """The tag that is playing, or will be after the current fade-out."""
        cue = self._next_cue if self._is_interrupted else self._cue
        return cue.tag if cue else None

    def play_cue(self, cue: Cue) -> None:
        if self._can_crossfade(cue):
            self._incoming_samples = cue.samples
            return
        if self.tag is None:
            cue = replace(cue, keep_position=False)
        elif self._next_cue and cue.keep_position and not self._next_cue.keep_position:
            cue = replace(cue, keep_position=False, start=self._next_cue.start)
        if self._cue:
            self._interrupt_segment(cue)
        else:
            self._start_segment(cue)

    def stop_playback(self) -> None:
        if self._cue:
            self._interrupt_segment(None)

    def set_loop(self, loop: Loop) -> None:
        if self._is_interrupted:
            self._next_cue = self._next_cue and replace(self._next_cue, loop=loop)
        elif self._cue:
            cue = replace(self._cue, loop=loop, keep_position=True, start=0)
            start, end = cue.get_bounds()
            if start <= self.position <= min(end, self._segment_end) - self._fade_size:
                self._cue, self._segment_end, self._has_fade_out = cue, end, loop is not None
            elif self._incoming_samples is None:
                self._interrupt_segment(cue)
            else:
                self._interrupt_segment(replace(cue, samples=self._incoming_samples))

    def set_volume(self, gain: float) -> None:
        self._target_volume = gain
        self._remaining_ramp_size = (
            self._volume_ramp_size if self._cue or self.background.is_playing else 0
        )

    def render_block(self, out: Block) -> None:
        """Fill `out`, shape (frames, channels)."""
        offset = 0
        while self._cue and offset < len(out):
            cue = self._cue = self._start_crossfade(self._cue)
            frame_count = min(len(out) - offset, self._segment_end - self.position)
            block = out[offset : offset + frame_count]
            block[:] = cue.samples[self.position : self.position + frame_count]
            self._apply_crossfade(block)
            self._apply_fades(block)
            offset += frame_count
            self.position += frame_count
            if frame_count:
                self.played_frame_counts[cue.tag] = (
                    self.played_frame_counts.get(cue.tag, 0) + frame_count
                )
            if self.position == self._segment_end:
                self._end_segment(cue)
        out[offset:] = 0
        self.background.add_to_block(out)
        self._apply_volume(out)

    def _can_crossfade(self, cue: Cue) -> bool:
        return (
            self._cue is not None
            and cue.keep_position
            and not self._is_interrupted
            and (cue.tag, cue.loop) == (self._cue.tag, self._cue.loop)
            and len(cue.samples) == len(self._cue.samples)
        )

    def _start_crossfade(self, cue: Cue) -> Cue:
        """Return `cue` with the incoming samples, if a cross-fade to them can start."""
        if self._incoming_samples is None or self._remaining_crossfade_size:
            return cue
        samples, self._incoming_samples = self._incoming_samples, None
        self._outgoing_samples = cue.samples
        self._remaining_crossfade_size = len(self._crossfade_gains)
        return replace(cue, samples=samples)

    def _apply_crossfade(self, block: Block) -> None:
        """Interpolate linearly: the signals are correlated, and no peak can exceed both clips'."""
        if self._outgoing_samples is None or not self._remaining_crossfade_size:
            return
        gains = self._crossfade_gains[-self._remaining_crossfade_size :][: len(block)]
        head = block[: len(gains)]
        head += gains * (self._outgoing_samples[self.position : self.position + len(head)] - head)
        self._remaining_crossfade_size -= len(head)

    def _apply_fades(self, block: Block) -> None:
        start, end, size = self.position, self.position + len(block), self._fade_size
        if start < self._segment_start + size or end > self._segment_end - size:
            frames = np.arange(start, end)
            distances = np.full(len(block), size)
            if self._has_fade_in:
                distances = np.minimum(distances, frames - self._segment_start)
            if self._has_fade_out:
                distances = np.minimum(distances, self._segment_end - 1 - frames)
            block *= self._fade_gains[distances]

    def _interrupt_segment(self, next_cue: Cue | None) -> None:
        fade_size, elapsed = self._fade_size, self.position - self._segment_start
        if self._has_fade_in or not elapsed:  # fade out from the gain reached so far
            fade_size = min(fade_size, elapsed)
        if self.position + fade_size <= self._segment_end:
            self._segment_end, self._has_fade_out = self.position + fade_size, True
        self._is_interrupted, self._next_cue = True, next_cue

    def _end_segment(self, cue: Cue) -> None:
        next_cue, is_interrupted = self._next_cue, self._is_interrupted
        self._cue, self._next_cue, self._is_interrupted = None, None, False
        if is_interrupted or not cue.loop:
            self._outgoing_samples = self._incoming_samples = None
            self._remaining_crossfade_size = 0
        if next_cue:
            self._start_segment(next_cue)
        elif cue.loop and not is_interrupted:
            self._start_segment(replace(cue, keep_position=False, start=0))
            # After a silent ending the onset is as on the first play, and no loop discontinuity.
            ending = cue.samples[: self._segment_end][-self._fade_size :]
            self._has_fade_in |= bool(np.abs(ending).max() > _SILENCE_THRESHOLD)

    def _start_segment(self, cue: Cue) -> None:
        start, end = cue.get_bounds()
        candidates = [self.position, cue.start] if cue.keep_position else [cue.start]
        self.position = next((frame for frame in candidates if start <= frame < end), start)
        self._cue, self._segment_start, self._segment_end = cue, self.position, end
        self._has_fade_in, self._has_fade_out = self.position > 0, cue.loop is not None

    def _apply_volume(self, out: Block) -> None:
        if remaining := self._remaining_ramp_size:
            fractions = np.minimum(np.arange(1, len(out) + 1) / remaining, 1)
            gains = self._volume + (self._target_volume - self._volume) * fractions
            out *= gains[:, None]
            self._volume, self._remaining_ramp_size = gains[-1], max(remaining - len(out), 0)
        else:
            self._volume = self._target_volume
            out *= np.float32(self._volume)
