"""The logged description of a session's equipment, and detection of changes to it."""

from collections.abc import Mapping
from typing import Any

from earmark.session.calibration import Calibration

type Equipment = Mapping[str, Any]

# Each of these can change the playback level or the channel order. The sample rate cannot.
_IDENTITY_KEYS = ("computer", "device", "calibration")


def has_equipment_changed(before: Equipment, after: Equipment) -> bool:
    return any(before.get(key) != after.get(key) for key in _IDENTITY_KEYS)


def describe_equipment_change(before: Equipment, after: Equipment) -> str:
    if _describe_device(before) == _describe_device(after):
        return f"The calibration of {_describe_device(after)} has changed during this session."
    return (
        f"This session has moved from {_describe_device(before)} to {_describe_device(after)}. "
        "Its level may differ."
    )


def get_ceiling_dbfs(equipment: Equipment) -> float:
    calibration = equipment.get("calibration")
    return Calibration(**calibration).ceiling_dbfs if calibration else 0.0


def _describe_device(equipment: Equipment) -> str:
    return " on ".join(filter(None, map(equipment.get, ("device", "computer"))))
