"""IIR filters for long audio, computed in blocks.

Not `scipy.signal.sosfilt`: its import adds 1 s and 40 MB to `check` and to a session's start.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from earmark.sound.files import Audio, Samples

type Floats = NDArray[np.float64]

_BLOCK_SIZE = 64  # frames
_GROUP_SIZE, _LEVEL_COUNT = 4, 6  # of the tree that propagates the state
# In digital silence the state would decay to denormal numbers, which are many times slower.
_DENORMAL_GUARD = 1e-25
_FLOAT32_FLUSH_LIMIT, _FLOAT64_FLUSH_LIMIT = 1e-12, 1e-150


class SosFilter:
    """A cascade of second-order sections, shape (sections, 6), in block state-space form.

    A block's output and final state are linear in its input and initial state. States are float64.
    The large products are float32 and couple to the states through orthonormal bases, so their
    rounding error is no larger than that of the samples.
    """

    def __init__(self, sections: Floats) -> None:
        self._state_size = size = 2 * len(sections)
        to_output, to_state = np.hsplit(
            _compose_steps(_build_step_matrix(sections), 1, _BLOCK_SIZE), [_BLOCK_SIZE]
        )
        input_basis, into_state = np.linalg.qr(to_state[:_BLOCK_SIZE])
        state_basis, from_state = np.linalg.qr(to_output[_BLOCK_SIZE:].T)
        self._input_basis = _convert_to_float32(input_basis)
        self._output_matrix = _convert_to_float32(
            np.vstack([to_output[:_BLOCK_SIZE], state_basis.T])
        )
        zeros, identity = np.zeros((size, size)), np.eye(size)
        step = np.block([[zeros, into_state], [from_state.T, to_state[_BLOCK_SIZE:]]])
        self._group_matrices = []
        for _ in range(_LEVEL_COUNT):
            group = _compose_steps(step, size, _GROUP_SIZE)
            group[abs(group) < _FLOAT64_FLUSH_LIMIT] = 0
            self._group_matrices.append(group)
            step = np.block([[zeros, identity], [identity, group[-size:, -size:]]])

    def filter_audio(self, audio: Audio, order: Literal["C", "F"] = "C") -> Audio:
        """Filter each channel in a thread. `order` is the result's memory layout."""
        samples = audio.samples
        if padding := -audio.frame_count % _BLOCK_SIZE:
            samples = np.pad(samples, ((0, padding), (0, 0)))
        filtered = np.empty(samples.shape, np.float32, order)
        with ThreadPoolExecutor(audio.channel_count) as pool:
            list(pool.map(self._filter_channel, samples.T, filtered.T))
        return Audio(filtered[: audio.frame_count], audio.rate)

    def _filter_channel(self, signal: Samples, out: Samples) -> None:
        blocks, out = signal.reshape(-1, _BLOCK_SIZE), out.reshape(-1, _BLOCK_SIZE)
        batch_size = _GROUP_SIZE
        while batch_size < min(len(blocks), _GROUP_SIZE**_LEVEL_COUNT):
            batch_size *= _GROUP_SIZE
        rows = np.zeros((batch_size, len(self._output_matrix)), np.float32)
        inputs, initial_states = np.hsplit(rows, [_BLOCK_SIZE])
        state = np.zeros((1, self._state_size))
        for start in range(0, len(blocks), batch_size):
            batch = blocks[start : start + batch_size]
            inputs[: len(batch)] = batch
            inputs[:, 0] += _DENORMAL_GUARD
            initial_states[:], state = self._propagate_states(
                state, (inputs @ self._input_basis).astype(float)
            )
            out[start:][: len(batch)] = rows[: len(batch)] @ self._output_matrix

    def _propagate_states(
        self, initial: Floats, increments: Floats, level: int = 0
    ) -> tuple[Floats, Floats]:
        """From each block's state increment, return its initial state, and the final state."""
        size, group = self._state_size, self._group_matrices[level]
        increments = increments.reshape(-1, _GROUP_SIZE * size)
        if len(increments) == 1:
            final = np.hstack([increments, initial]) @ group[:, -size:]
        else:
            initial, final = self._propagate_states(
                initial, increments @ group[:-size, -size:], level + 1
            )
        return (np.hstack([increments, initial]) @ group[:, :-size]).reshape(-1, size), final


def _build_step_matrix(sections: Floats) -> Floats:
    """Return the matrix that maps the row [input, state] to [output, next state]."""
    step = np.eye(1 + 2 * len(sections))
    x, states = step[0], step[1:].reshape(len(sections), 2, -1)
    for (b0, b1, b2, _, a1, a2), state in zip(sections.tolist(), states, strict=True):
        y = b0 * x + state[0]
        state[0], state[1], x[:] = b1 * x - a1 * y + state[1], b2 * x - a2 * y, y
    return step.T


def _compose_steps(step: Floats, width: int, count: int) -> Floats:
    """Return the matrix of `count` consecutive steps, each with `width` inputs and outputs."""
    size = len(step) - width
    product = np.eye(count * width + size)
    for start in range(0, count * width, width):
        columns = [*range(start, start + width), *range(-size, 0)]
        product[:, columns] = product[:, columns] @ step
    return product


def _convert_to_float32(matrix: Floats) -> Samples:
    return np.where(abs(matrix) > _FLOAT32_FLUSH_LIMIT, matrix, 0).astype(np.float32, order="C")


def compute_amplitude_response(sections: Floats, frequencies_hz: Floats, rate: int) -> Floats:
    """Return the linear gain of `sections` at each frequency in Hz."""
    delays = np.exp(-2j * np.pi / rate * np.outer(np.arange(3), frequencies_hz))
    response: Floats = np.abs(sections[:, :3] @ delays / (sections[:, 3:] @ delays)).prod(axis=0)
    return response
