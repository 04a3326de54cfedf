"""The distinct parts of a clip that have been played. All values are in seconds."""

# A position that is carried over from another clip is up to one status report out of date.
_POSITION_TOLERANCE = 0.05


class Coverage:
    """Follows the playback position of one clip, and keeps the union of the played intervals."""

    def __init__(self, duration: float) -> None:
        self._duration = duration
        self._intervals: list[tuple[float, float]] = []  # disjoint
        self._start = self._position = 0.0
        self._loop: tuple[float, float] | None = None

    @property
    def seconds(self) -> float:
        return sum(end - start for start, end in self._intervals)

    def set_position(self, position: float, loop: tuple[float, float] | None) -> None:
        """As in the mixer, a position outside the loop or the clip moves to its start."""
        start, end = loop or (0.0, self._duration)
        self._start = self._position = position if start <= position < end else start
        self._loop = loop

    def set_loop(self, loop: tuple[float, float] | None) -> None:
        self.set_position(self._position, loop)

    def advance_position(self, seconds: float) -> None:
        position = self._position + seconds
        start, end = self._loop or (0.0, self._duration)
        if self._loop and position >= end:
            self._add_interval(self._position, end)
            self._add_interval(start, min(start + position - end, end))
            self._position = start + (position - end) % (end - start)
        else:
            tolerance = _POSITION_TOLERANCE if self._start > start else 0.0
            self._add_interval(self._position, end if position + tolerance >= end else position)
            self._position = min(position, end)

    def _add_interval(self, start: float, end: float) -> None:
        disjoint = []
        for other_start, other_end in self._intervals:
            if other_end < start or other_start > end:
                disjoint.append((other_start, other_end))
            else:
                start, end = min(start, other_start), max(end, other_end)
        self._intervals = [*disjoint, (start, end)]
