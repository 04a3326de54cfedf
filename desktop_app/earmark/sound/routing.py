"""The mapping from a file's channels to a device's outputs."""

import math
from collections.abc import Sequence

import numpy as np

from earmark.errors import EarmarkError
from earmark.sound.files import Audio, Samples

type Routing = Sequence[int] | None
"""For each file channel, an output number counted from 1. Mono goes to the first two listed."""

# For each channel of a WAV layout, its loudspeakers in order of preference. "a+b" is a phantom
# source between two loudspeakers.
_FRONT = ("front-left", "front-right", "front-center")
_SURROUND = ("rear-left side-left", "rear-right side-right")
_SIDE = ("side-left", "side-right")
_WAV_LAYOUTS = {
    3: _FRONT,
    4: (*_FRONT[:2], *_SURROUND),
    5: (*_FRONT, *_SURROUND),
    6: (*_FRONT, "lfe", *_SURROUND),
    7: (*_FRONT, "lfe", "rear-center rear-left+rear-right", *_SIDE),
    8: (*_FRONT, "lfe", "rear-left", "rear-right", *_SIDE),
}


def count_required_outputs(file_channel_count: int, routing: Routing = None) -> int:
    """Return the number of outputs needed for files of up to `file_channel_count` channels."""
    return max(routing or [file_channel_count, 2])


def list_connections(
    file_channel_count: int, output_count: int, routing: Routing = None
) -> list[tuple[int, int]]:
    """Return (file channel index, output index) pairs for a stream of `output_count` outputs."""
    outputs = list(routing or range(1, output_count + 1))
    if len(set(outputs)) < len(outputs):
        raise EarmarkError(f"The routing {outputs} names an output twice. Name each one once.")
    if min(outputs) < 1 or max(outputs) > output_count:
        raise EarmarkError(
            f"The routing {outputs} names an output that is not there. Use numbers from 1 to "
            f"{output_count}, or choose a device with more channels."
        )
    if file_channel_count > len(outputs):
        remedy = "Add outputs to the routing" if routing else "Choose a device with more channels"
        raise EarmarkError(
            f"The audio has {file_channel_count} channels, but only {len(outputs)} can be played. "
            f"{remedy}, or mix the audio down."
        )
    sources = [0, 0] if file_channel_count == 1 else range(file_channel_count)
    return [(source, output - 1) for source, output in zip(sources, outputs, strict=False)]


def list_ears(routing: Routing) -> tuple[int, ...]:
    """Return the ear, 0 for left and 1 for right, of each of the first two routed channels.

    A single output is the left ear if its number is odd, as in every stereo pair.
    """
    return (1 - routing[0] % 2,) if routing and len(routing) == 1 else (0, 1)


def get_upmix_gain_db(channel_count: int) -> float:
    """Return the loudness that audio gains on two or more outputs: mono is sent to two."""
    return 10 * math.log10(2) if channel_count == 1 else 0.0


def downmix_to_fit(audio: Audio, max_channel_count: int) -> Audio:
    """Return `audio`, or its mono downmix if it has more than `max_channel_count` channels."""
    if audio.channel_count <= max_channel_count:
        return audio
    return Audio(audio.samples.mean(axis=1, keepdims=True), audio.rate)


def route_channels(samples: Samples, output_count: int, routing: Routing = None) -> Samples:
    """Return shape (frames, output_count), with silence on the unconnected outputs."""
    pairs = list_connections(samples.shape[1], output_count, routing)
    if pairs == [(channel, channel) for channel in range(output_count)]:
        return samples
    routed = np.zeros((len(samples), output_count), np.float32)
    for source, output in pairs:
        routed[:, output] = samples[:, source]
    return routed


def route_to_speakers(samples: Samples, output_count: int, speakers: Sequence[str]) -> Samples:
    """Send each channel of surround audio, in WAV order, to the output of its loudspeaker.

    `speakers` names the position of each output. If it lacks one that the audio needs, the
    channels go to outputs 1, 2 and so on. Returns shape (frames, output_count).
    """
    targets = [_find_outputs(names, speakers) for names in _WAV_LAYOUTS.get(samples.shape[1], ())]
    if not targets or not all(targets):
        return route_channels(samples, output_count)
    routed = np.zeros((len(samples), output_count), np.float32)
    for source, outputs in enumerate(targets):
        routed[:, outputs] = samples[:, [source]] / len(outputs) ** 0.5  # constant power
    return routed


def _find_outputs(alternatives: str, speakers: Sequence[str]) -> list[int]:
    for alternative in alternatives.split():
        if set(names := alternative.split("+")) <= set(speakers):
            return [speakers.index(name) for name in names]
    return []
