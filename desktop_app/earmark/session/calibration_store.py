"""The calibrations of this computer's outputs, stored in the settings directory."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from earmark.errors import EarmarkError
from earmark.session.calibration import Calibration
from earmark.sound.decibels import convert_to_db
from earmark.sound.files import Audio, compute_sample_peak
from earmark.sound.player import Device
from earmark.storage.directories import get_settings_directory
from earmark.storage.files import read_text, write_atomically

_CALIBRATIONS_BY_KEY = TypeAdapter(dict[str, Calibration])


def load_calibration(device: Device) -> Calibration | None:
    """Return the calibration stored under the key of `device`, or else under one of its labels."""
    calibrations = _read_calibrations()
    keys = (device.key, *filter(device.matches_label, calibrations))
    return next((calibrations[key] for key in keys if key in calibrations), None)


def save_calibration(device: Device, calibration: Calibration | None) -> None:
    """Replace the calibration of `device`; None deletes it."""
    calibrations = {
        key: stored for key, stored in _read_calibrations().items() if not device.matches_label(key)
    }
    if calibration:
        calibrations[device.key] = calibration
    write_atomically(_get_store_path(), _CALIBRATIONS_BY_KEY.dump_json(calibrations, indent=2))


def limit_gain_to_ceiling(device: Device, audio: Audio, gain_db: float) -> float:
    """Return `gain_db`, lowered so that `audio` peaks at or below the device's ceiling."""
    if (calibration := load_calibration(device)) is None:
        return gain_db
    return min(
        gain_db, calibration.ceiling_dbfs - convert_to_db(compute_sample_peak(audio.samples))
    )


def _get_store_path() -> Path:
    return get_settings_directory() / "calibration.json"


def _read_calibrations() -> dict[str, Calibration]:
    path = _get_store_path()
    if not path.exists():
        return {}
    try:
        return _CALIBRATIONS_BY_KEY.validate_json(read_text(path, limit_mb=1))
    except ValidationError as error:  # playing without the stored ceiling would be unsafe
        raise EarmarkError(
            f"{path}: the file is damaged. Delete it, and calibrate again."
        ) from error
