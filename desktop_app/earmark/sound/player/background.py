"""The background layer of the mixer: a loop that no transport command affects."""

import numpy as np
from numpy.typing import NDArray

BACKGROUND_FADE_SECONDS = 0.1


class BackgroundLayer:
    """A change fades the current loop out before the next one fades in."""

    def __init__(self, rate: int) -> None:
        self._samples: NDArray[np.float32] | None = None
        self._next_samples: NDArray[np.float32] | None = None
        self._position = 0
        self._fade_size = round(BACKGROUND_FADE_SECONDS * rate)
        self._fade_position = 0  # from 0, silent, to `_fade_size`

    @property
    def is_playing(self) -> bool:
        return self._samples is not None

    def set_samples(self, samples: NDArray[np.float32] | None) -> None:
        """Loop `samples`, shape (frames, channels). The current loop continues; None stops it."""
        self._next_samples = samples

    def add_to_block(self, out: NDArray[np.float32]) -> None:
        if not self._fade_position and self._samples is not self._next_samples:
            self._samples, self._position = self._next_samples, 0
        if self._samples is None:
            return
        offsets = np.arange(len(out))
        block = self._samples[(self._position + offsets) % len(self._samples)]
        self._position = (self._position + len(out)) % len(self._samples)
        direction = 1 if self._samples is self._next_samples else -1
        if direction < 0 or self._fade_position < self._fade_size:
            positions = (self._fade_position + direction * (offsets + 1)).clip(0, self._fade_size)
            block *= np.sin(np.pi / 2 * positions / self._fade_size)[:, None] ** 2
            self._fade_position = int(positions[-1])
        out += block
