"""The outputs (sinks) of a Linux sound server: PulseAudio, or PipeWire through pipewire-pulse."""

import os
import sys
import threading
from contextlib import suppress
from functools import cache
from typing import Any

lazy import pulsectl

from earmark.sound.player.devices import Device
from earmark.sound.player.labels import assign_labels

type Sink = Any  # pulsectl.PulseSinkInfo, with the attributes `rate` and `is_16_bit` added

CLIENT_NAME = "Earmark"
_CONNECT_TIMEOUT_SECONDS = 5.0
_POLL_SECONDS = 0.1
_16_BIT_FORMATS = (3, 4)  # PA_SAMPLE_S16LE, PA_SAMPLE_S16BE
_PLACEHOLDER_SINK_NAME = "auto_null"  # "Dummy Output", which exists while there is no real sink


@cache
def get_client() -> Any:
    """Return this process's connection to the server, or None if there is no server."""
    if sys.platform != "linux":
        return None
    try:
        client = pulsectl.Pulse(CLIENT_NAME, connect=False)
    except OSError:  # libpulse is not installed
        return None

    def connect_client() -> None:
        with suppress(pulsectl.PulseError):
            client.connect(autospawn=True)

    # pulsectl's own `timeout` always elapses in full, even after a successful connection.
    connector = threading.Thread(target=connect_client, daemon=True)
    connector.start()
    connector.join(_CONNECT_TIMEOUT_SECONDS)
    if not client.connected:
        # PortAudio would block forever while probing an unresponsive server.
        os.environ["PULSE_SERVER"] = f"unix:{os.devnull}"
        return None
    pulsectl.PulseSinkInfo._init_from_struct = _copy_sample_spec
    return client


def list_sinks() -> list[Sink]:
    if client := get_client():
        with suppress(pulsectl.PulseError, pulsectl.PulseDisconnected):
            sinks = [sink for sink in client.sink_list() if sink.name != _PLACEHOLDER_SINK_NAME]
            return sorted(sinks, key=lambda sink: sink.name)
    return []


def list_devices() -> list[Device]:
    """Return a device for each sink's active port, named as in the desktop's sound settings."""
    if not (sinks := list_sinks()):
        return []
    is_pipewire = "PipeWire" in get_client().server_info().server_name
    return assign_labels([_describe_sink(sink, is_pipewire) for sink in sinks])


def get_sink_id(sink: Sink) -> str:
    """Include the port: a laptop's headphones and loudspeakers are often ports of one sink."""
    return f"sink:{sink.name}:{sink.port_active.name if sink.port_active else ''}"


def find_sink(sink_id: str) -> Sink | None:
    return next((sink for sink in list_sinks() if get_sink_id(sink) == sink_id), None)


def find_process_sink() -> Sink | None:
    """Return the sink that this process has a stream on, such as one from an ALSA plugin."""
    if not (sinks := list_sinks()):
        return None
    sink_indices = [
        stream.sink
        for stream in get_client().sink_input_list()
        if stream.proplist.get("application.process.id") == str(os.getpid())
    ]
    return next((sink for sink in sinks if sink.index in sink_indices), None)


def is_holding_hardware() -> bool:
    """Return whether the server has an ALSA device open."""
    return any(
        sink.proplist.get("device.api") == "alsa" and sink.state != "suspended"
        for sink in list_sinks()
    )


def wait_for_removal(sink_id: str) -> None:
    """Block until the sink is removed, its port changes or the server exits."""
    client = get_client()

    def stop_listening(event: object) -> None:
        raise pulsectl.PulseLoopStop

    with suppress(pulsectl.PulseError, pulsectl.PulseDisconnected):
        client.event_mask_set("sink", "card")
        client.event_callback_set(stop_listening)
        while find_sink(sink_id):
            client.event_listen(_POLL_SECONDS)  # the timeout covers an event during `find_sink`


def _describe_sink(sink: Sink, is_pipewire: bool) -> Device:
    port_name = sink.port_active.description if sink.port_active else ""
    name = sink.description or sink.name
    return Device(
        name=name if port_name in name else f"{port_name} - {name}",
        host_api="PipeWire" if is_pipewire else "PulseAudio",
        label="",
        channels=sink.channel_count,
        default_rate=sink.rate,
        is_alias=False,
        is_default=False,
        sink_id=get_sink_id(sink),
    )


def _copy_sample_spec(sink: Sink, struct: Any) -> None:
    """pulsectl's `sample_spec` points into memory that libpulse frees after the query."""
    sink.rate = struct.sample_spec.rate
    sink.is_16_bit = struct.sample_spec.format in _16_BIT_FORMATS
