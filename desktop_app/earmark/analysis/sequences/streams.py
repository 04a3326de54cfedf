"""Conversion of sensor logs to state sequences."""

from dataclasses import dataclass

import numpy as np

from earmark.analysis.sequences.entropy import GAP, States
from earmark.model.arrays import Floats

_POWER_LEVELS = 3


@dataclass(frozen=True)
class WindowedStream:
    """One state for each window in which something was logged."""

    windows: Floats  # ascending
    values: States
    step: float  # windows further apart than this have a gap between them

    def to_states(self) -> States:
        states = np.insert(self.values, np.flatnonzero(np.diff(self.windows) > self.step) + 1, GAP)
        return states[(states != GAP) | (np.roll(states, 1) != GAP)] if len(states) > 1 else states


@dataclass(frozen=True, kw_only=True)
class Stream:
    """One sensor's log for one person, in order."""

    sequence: str
    name: str
    times: Floats  # seconds if `has_timestamps`, otherwise positions
    has_timestamps: bool
    symbols: States  # GAP where switched off
    empty_symbol: int  # code of an empty cell: switched on, but sensing nothing
    signal: Floats | None  # replaces `symbols` in a continuous stream

    def split_into_windows(
        self, minutes: float | None, *, commonest: bool = False
    ) -> WindowedStream:
        """Split into windows of `minutes`; if None, rows with equal `times` form a window."""
        times = self.times if minutes is None else self.times // (60 * minutes)
        windows, window = np.unique_inverse(times)
        is_on = self.symbols != GAP
        if self.signal is not None:
            values = _quantise_power(window[is_on], self.signal[is_on], len(windows))
        else:
            summarise = _find_modal_symbols if commonest else _encode_symbol_sets
            values = summarise(window[is_on], self.symbols[is_on], self.empty_symbol, len(windows))
        values[np.bincount(window[is_on], minlength=len(windows)) == 0] = GAP
        if minutes is not None:
            return WindowedStream(windows, values, 1)
        has_positions = not self.has_timestamps and len(windows) > 1
        return WindowedStream(
            windows, values, 1.5 * np.median(np.diff(windows)) if has_positions else np.inf
        )


def _encode_symbol_sets(
    window: States, symbols: States, empty_symbol: int, window_count: int
) -> States:
    size = int(symbols.max(initial=0)) + 1
    present = np.unique((window * size + symbols)[symbols != empty_symbol])
    # Hash each set as the sum of its members' random 64-bit keys.
    keys = np.random.default_rng(0).integers(2**64, size=size, dtype=np.uint64)
    sums = np.zeros(window_count, np.uint64)
    np.add.at(sums, present // size, keys[present % size])
    return np.unique_inverse(sums).inverse_indices


def _find_modal_symbols(
    window: States, symbols: States, empty_symbol: int, window_count: int
) -> States:
    size = int(symbols.max(initial=0)) + 1
    present, counts = np.unique_counts((window * size + symbols)[symbols != empty_symbol])
    present = present[np.argsort(-counts, kind="stable")]
    windows, first = np.unique(present // size, return_index=True)
    values = np.full(window_count, size)
    values[windows] = present[first] % size
    return values


def _quantise_power(window: States, signal: Floats, window_count: int) -> States:
    rows = np.bincount(window, minlength=window_count)
    power = np.bincount(window, signal**2, window_count) / np.maximum(rows, 1)
    if not rows.any():
        return np.zeros(window_count, np.intp)
    cuts = np.quantile(power[rows > 0], np.arange(1, _POWER_LEVELS) / _POWER_LEVELS)
    return np.searchsorted(cuts, power)
