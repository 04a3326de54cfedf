"""Playback control and listening time for the pads of one page, without any widget."""

import itertools
import math
import time
from collections.abc import Callable, Sequence

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from earmark.session.trial import PlaybackMetrics, PlaybackOptions
from earmark.sound.player import Clip, Player
from earmark.ui.booth.coverage import Coverage

type EventLogger = Callable[..., None]

MIN_LOOP_SECONDS = 0.5  # as in ITU-R BS.1534
_DOUBLE_CLICK_SECONDS = 0.4
_LEAD_IN_SECONDS = 0.4  # of silence before a sequence starts
_TOLERANCE_SECONDS = 1e-3  # so that rounding cannot prevent a whole clip from counting
# A switch restarts instead of continuing if less of the clip remains than the listening time
# still required, clamped to this range.
_MIN_REMAINING_SECONDS, _MAX_REMAINING_SECONDS = 0.5, 1.0
_tag_counter = itertools.count()  # unique, so a fade-out is not counted on the next page


class Transport(QObject):
    """Pad indices start at 0. An open reference follows the last pad, at `reference_index`."""

    changed = Signal()  # the playing pad, the playable pads or the unheard pads
    position_changed = Signal()  # the playback position
    started = Signal(int)

    def __init__(
        self, playback: PlaybackOptions, clips: Sequence[Clip], log_event: EventLogger
    ) -> None:
        super().__init__()
        self.playback, self._log_event = playback, log_event
        self._page_clips, self._variant_index = clips, 0
        self.pad_count = len(self.clips) - playback.reference
        self.reference_index = self.pad_count if playback.reference else None
        self.previously_heard_count = 0  # leading pads that were heard on earlier pages
        self.playing_index: int | None = None
        self.last_played_pad: int | None = None  # never the open reference
        self.position = 0.0
        self.region: tuple[float, float] | None = None
        self.play_counts = [0] * len(self.clips)
        self.heard_seconds = [0.0] * len(self.clips)  # including repeats
        self._coverages = [Coverage(clip.seconds) for clip in self.clips]
        self._dropout_count = 0
        self._player: Player | None = None
        self._tags: list[int] = []
        self._heard_at_attach, self._dropout_count_at_attach = list(self.heard_seconds), 0
        self._started_at = 0.0
        self._round_count = 0  # completed plays of the fixed order
        self._queue: list[int] | None = None  # the remaining pads, while a sequence plays
        self._queue_timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._queue_timer.timeout.connect(self._advance_queue)

    @property
    def clips(self) -> Sequence[Clip]:
        """The clip of each pad, then that of the open reference."""
        if not self.playback.has_variants:
            return self._page_clips
        references = self._page_clips[-1:] if self.playback.reference else ()
        return [self._page_clips[self._variant_index], *references]

    @property
    def variant_count(self) -> int:
        return len(self._page_clips) - self.playback.reference

    def attach_player(self, player: Player, clips: Sequence[Clip]) -> None:
        """Enable playback, initially or after a pause."""
        self._player, self._page_clips = player, clips
        self._tags = [next(_tag_counter) for _ in self.clips]
        self._heard_at_attach = list(self.heard_seconds)
        self._dropout_count_at_attach = self._dropout_count
        player.reset_counts()
        is_automatic = self.playback.fixed_order or self.playback.autoplay
        if is_automatic and (self.get_unheard_pads() or not any(self.play_counts)):
            self.play_in_order()
        self.changed.emit()

    def detach_player(self) -> None:
        self.stop_playback()
        self._player = None

    def play_pad(self, pad: int) -> None:
        if not self.can_play(pad):
            return
        self._cancel_queue()
        just_started = time.monotonic() - self._started_at < _DOUBLE_CLICK_SECONDS
        if pad != self.playing_index or not (self.playback.keep_position or just_started):
            self._start_pad(pad)

    def select_variant(self, index: int) -> None:
        """Make the first pad play the page's clip `index`, with a cross-fade if it is playing."""
        previous_clip, self._variant_index = self.clips[0], index
        self.poll_player()
        if self._player and self.playing_index == 0 and self.clips[0] is not previous_clip:
            loop = self._get_loop(0)
            self._player.play(self.clips[0], tag=self._tags[0], keep_position=True, loop=loop)

    def play_in_order(self) -> None:
        is_free = not (self.playback.fixed_order or self.playback.autoplay_seconds)
        if is_free and len(self.clips) == 1:  # not a sequence, so it may loop
            self.play_pad(0)
        elif self.can_play_in_order():
            self.stop_playback()
            self._queue = self._list_sequence_pads()
            self._queue_timer.start(round(1000 * _LEAD_IN_SECONDS))
            self.changed.emit()

    def stop_playback(self) -> None:
        self._cancel_queue()
        self._stop_pad()

    def set_region(self, region: tuple[float, float] | None) -> None:
        """Loop `region`, (start, end) in seconds, widened to at least `MIN_LOOP_SECONDS`."""
        if region:
            length = min(clip.seconds for clip in self.clips)
            start = max(0.0, min(*region, length - MIN_LOOP_SECONDS))
            region = start, min(length, max(*region, start + MIN_LOOP_SECONDS))
        self.poll_player()
        self.region = region
        if self._player and self.playing_index is not None:
            self._player.set_loop(self._get_loop(self.playing_index))
            self._coverages[self.playing_index].set_loop(self._get_loop(self.playing_index))
        self._log_event("loop", region=region)
        self.changed.emit()

    def set_volume_db(self, db: float) -> None:
        if self._player:
            self._player.set_volume_db(db)

    def can_play(self, pad: int) -> bool:
        if not self._player or self.playback.fixed_order or not 0 <= pad < len(self.clips):
            return False
        # The replay limit never blocks a pad that still needs listening time.
        return (
            self._is_within_replay_limit(self.play_counts[pad]) or self.get_heard_fraction(pad) < 1
        )

    def can_play_in_order(self) -> bool:
        if self._player is None or self._queue is not None:
            return False
        if self.playback.fixed_order:
            return self._is_within_replay_limit(self._round_count)
        return all(map(self.can_play, self._list_sequence_pads()))

    def get_heard_fraction(self, pad: int) -> float:
        """Return the distinct audio heard as a fraction of `listen_at_least`, from 0 to 1."""
        required = self._get_required_seconds(pad)
        is_exempt = pad == self.reference_index and not self.playback.requires_reference
        if not required or is_exempt or pad < self.previously_heard_count:
            return 1.0
        return min(1.0, self._coverages[pad].seconds / max(required - _TOLERANCE_SECONDS, 1e-9))

    def get_unheard_pads(self) -> list[int]:
        """Return the pads that must still be heard before an answer is accepted."""
        if self.playback.fixed_order:
            return [] if self._round_count else list(range(self.pad_count))
        return [pad for pad in range(len(self.clips)) if self.get_heard_fraction(pad) < 1]

    def get_playback_metrics(self, response_time: float) -> PlaybackMetrics:
        return PlaybackMetrics(
            response_time=round(response_time, 3),
            play_counts=tuple(self.play_counts),
            played_seconds=tuple(round(seconds, 3) for seconds in self.heard_seconds),
            dropout_count=self._dropout_count,
        )

    def poll_player(self) -> None:
        """Update the state from the player's status. The booth calls this on a timer."""
        if not self._player:
            return
        status = self._player.status()
        previous_state = (self.playing_index, self.get_unheard_pads())
        for pad, tag in enumerate(self._tags):
            total = self._heard_at_attach[pad] + status.played.get(tag, 0.0)
            if total > self.heard_seconds[pad]:
                self._coverages[pad].advance_position(total - self.heard_seconds[pad])
            self.heard_seconds[pad] = total
        self._dropout_count = self._dropout_count_at_attach + status.dropouts
        self.playing_index = self._tags.index(status.tag) if status.tag in self._tags else None
        if self.playing_index is not None:
            self.position = status.position
            self.position_changed.emit()
        if previous_state != (self.playing_index, self.get_unheard_pads()):
            self.changed.emit()

    def _get_required_seconds(self, pad: int) -> float:
        return min(self.playback.listen_at_least, self.clips[pad].seconds)

    def _should_keep_position(self, pad: int) -> bool:
        """Return whether a switch to `pad` continues, which must not play only a fragment."""
        if self.playing_index is None or not self.playback.keep_position:
            return False
        missing = (1 - self.get_heard_fraction(pad)) * self._get_required_seconds(pad)
        min_remaining = min(max(missing, _MIN_REMAINING_SECONDS), _MAX_REMAINING_SECONDS)
        return bool(self._get_loop(pad)) or self.clips[pad].seconds - self.position >= min_remaining

    def _is_within_replay_limit(self, count: int) -> bool:
        return self.playback.replays is None or count <= self.playback.replays

    def _get_loop(self, pad: int) -> tuple[float, float] | None:
        if self.playback.fixed_order or self._queue is not None:
            return None
        return self.region or ((0.0, self.clips[pad].seconds) if self.playback.loop else None)

    def _start_pad(self, pad: int) -> None:
        assert self._player
        self.poll_player()
        event = "play" if self.playing_index is None else "switch"
        keep_position = self._should_keep_position(pad)
        start = self.region[0] if self.region else 0.0
        self._coverages[pad].set_position(
            self.position if keep_position else start, self._get_loop(pad)
        )
        self._player.play(
            self.clips[pad],
            tag=self._tags[pad],
            keep_position=keep_position,
            start=start,
            loop=self._get_loop(pad),
        )
        self._started_at = time.monotonic()
        self.play_counts[pad] += 1
        if pad != self.reference_index:
            self.last_played_pad = pad
        self.poll_player()
        self._log_event(event, pad=pad, position=round(self.position, 3))
        self.started.emit(pad)
        self.changed.emit()

    def _stop_pad(self) -> None:
        self.poll_player()
        if self._player and self.playing_index is not None:
            self._player.stop()
            self._log_event("stop", pad=self.playing_index, position=round(self.position, 3))
            self.playing_index = None
        self.changed.emit()

    def _list_sequence_pads(self) -> list[int]:
        references = [] if self.reference_index is None else [self.reference_index]
        return [*references, *range(self.previously_heard_count, self.pad_count)]

    def _cancel_queue(self) -> None:
        self._queue_timer.stop()
        self._queue = None

    def _advance_queue(self) -> None:
        self.poll_player()
        if self._queue is None or not self._player or self._player.status().fault:
            return
        limit = self.playback.autoplay_seconds or math.inf
        if self.playing_index is not None and self.position >= limit:
            self._stop_pad()
            self._queue_timer.start(round(1000 * self.playback.gap) if self._queue else 0)
        elif self.playing_index is not None:  # the device lags the timer
            self._queue_timer.start(2)
        elif self._queue:
            pad = self._queue.pop(0)
            self._start_pad(pad)
            seconds, gap = self.clips[pad].seconds, self.playback.gap if self._queue else 0.0
            self._queue_timer.start(round(1000 * (limit if limit < seconds else seconds + gap)))
        else:
            self._queue = None
            self._round_count += 1
            self.changed.emit()
