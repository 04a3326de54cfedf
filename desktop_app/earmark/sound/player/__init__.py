"""Playback. Audio drivers run only in child processes, where the application cannot stall them."""

from earmark.sound.player.clip import Clip
from earmark.sound.player.control import Player, Status, get_open_players
from earmark.sound.player.devices import Device, find_device, list_devices, query_sample_rates
from earmark.sound.player.processes import apply_realtime_settings

__all__ = [
    "Clip",
    "Device",
    "Player",
    "Status",
    "apply_realtime_settings",
    "find_device",
    "get_open_players",
    "list_devices",
    "query_sample_rates",
]
