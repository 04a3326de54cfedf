"""A disk cache of arrays computed from audio files, keyed by the files' content.

A `namespace` names the computation and its version, such as "inspection-2": increment the version
when the result changes. Each entry has a CRC, so a truncated or corrupt entry is a cache miss.
Write errors are ignored. Entries contain no pickles, so they can ship with the demo audio.
"""

import io
import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.storage.directories import get_cache_directory, get_resources_directory

type Arrays = Mapping[str, NDArray[Any]]


def load_arrays(namespace: str, key: str) -> Arrays | None:
    """Return an entry of the user's cache or the shipped cache, or None on a miss."""
    for directory in (get_cache_directory(), get_resources_directory() / "cache"):
        if payload := read_entry(directory / namespace / key):
            stream = io.BytesIO(payload)
            return {name: np.load(stream) for name in stream.readline().decode().split()}
    return None


def save_arrays(namespace: str, key: str, arrays: Arrays) -> None:
    """Store numeric `arrays`, whose names must not contain whitespace."""
    stream = io.BytesIO()
    stream.write(" ".join(arrays).encode() + b"\n")
    for array in arrays.values():
        np.save(stream, array, allow_pickle=False)
    write_entry(get_cache_directory() / namespace / key, stream.getvalue())


def get_or_compute_values(
    namespace: str, inputs: Sequence[object], compute: Callable[[], Sequence[float]]
) -> list[float]:
    """Return the cached result of `compute`, which depends on the JSON values `inputs` alone."""
    key = sha256(json.dumps(inputs).encode()).hexdigest()
    if (arrays := load_arrays(namespace, key)) is None:
        save_arrays(namespace, key, arrays := {"values": np.array(compute(), float)})
    return list(arrays["values"].tolist())


def read_entry(path: Path) -> bytes | None:
    """Return the payload at `path`, or None if it is missing or fails its CRC."""
    try:
        data = path.read_bytes()
    except OSError:
        return None
    return data[4:] if data[:4] == _compute_crc(data[4:]) else None


def write_entry(path: Path, payload: bytes) -> None:
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_compute_crc(payload) + payload)


def _compute_crc(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(4)
