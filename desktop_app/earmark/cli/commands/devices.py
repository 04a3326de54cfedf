from earmark.cli.options import JsonOption
from earmark.cli.output import print_json, print_table
from earmark.errors import EarmarkError
lazy from earmark.sound.player import Device, list_devices, query_sample_rates
lazy from earmark.sound.player.devices import NO_DEVICE_MESSAGE

_ALIAS_NOTE = "the system may move it to other hardware"


def run_command(as_json: JsonOption = False) -> None:
    """List the output devices, with their rates and channels."""
    devices = list_devices()
    # Aliases are probed last: they wake the sound server, which then holds its card.
    probes = {d: _probe_device(d) for d in sorted(devices, key=lambda device: device.is_alias)}
    if as_json:
        print_json({"devices": [_serialize_device(d, *probes[d]) for d in devices]})
    elif not devices:
        print(NO_DEVICE_MESSAGE)
    else:
        rows = [
            (
                device.label,
                device.channels,
                " ".join(f"{rate / 1000:g}" for rate in rates),
                error_message or (_ALIAS_NOTE if device.is_alias else ""),
            )
            for device, (rates, error_message) in probes.items()
        ]
        print_table(("device", "channels", "rates in kHz", ""), rows)


def _probe_device(device: Device) -> tuple[list[int], str | None]:
    """Return the device's sample rates, and the error message if it cannot be probed."""
    try:
        return query_sample_rates(device), None
    except EarmarkError as error:
        return [], str(error)


def _serialize_device(
    device: Device, rates: list[int], error_message: str | None
) -> dict[str, object]:
    return {
        "name": device.name,
        "host_api": device.host_api,
        "label": device.label,
        "channels": device.channels,
        "default_rate": device.default_rate,
        "is_alias": device.is_alias,
        "is_default": device.is_default,
        "rates": rates,
        "error": error_message,
    }
