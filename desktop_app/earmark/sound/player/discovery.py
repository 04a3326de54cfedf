"""The child process that lists outputs. PortAudio enumerates devices only when it starts."""

import json
import os
import sys
from dataclasses import asdict

from earmark.errors import EarmarkError
from earmark.sound.player import portaudio, sound_server
from earmark.sound.player.processes import Message, reserve_stdout, send_to_parent


def handle_request(request: Message) -> Message:
    sink_devices = sound_server.list_devices()
    if key := request.get("rates_of"):
        sink_rates = [device.default_rate for device in sink_devices if device.key == key]
        return {"rates": sink_rates or portaudio.query_sample_rates(key)}
    devices = sink_devices + portaudio.list_devices(request["requested_name"])
    return {"devices": [asdict(device) for device in devices]}


if __name__ == "__main__":
    reserve_stdout()
    try:
        send_to_parent(handle_request(json.loads(sys.argv[1])))
    except EarmarkError as error:
        send_to_parent({"error": str(error)})
    os._exit(0)
