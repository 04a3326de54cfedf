"""User interface settings that persist between runs."""

from hashlib import sha256
from pathlib import Path

from PySide6.QtCore import QSettings

from earmark.storage.directories import get_settings_directory

_MAX_RECENT_STUDIES = 8


def _open_settings() -> QSettings:
    return QSettings(str(get_settings_directory() / "windows.ini"), QSettings.Format.IniFormat)


def get_saved_device() -> str:
    return str(_open_settings().value("device", ""))


def save_device(name: str) -> None:
    _open_settings().setValue("device", name)


def get_audition_device() -> str:
    """Return the output device of the library and the designer; defaults to the console's."""
    return str(_open_settings().value("audition_device", "")) or get_saved_device()


def save_audition_device(name: str) -> None:
    _open_settings().setValue("audition_device", name)


def get_recent_studies() -> list[Path]:
    """Return the recently opened study files that still exist, newest first."""
    paths = map(Path, str(_open_settings().value("recent", "")).splitlines())
    return [path for path in paths if path.is_file()]


def add_recent_study(path: Path) -> None:
    paths = list(dict.fromkeys([path.resolve(), *get_recent_studies()]))
    _open_settings().setValue("recent", "\n".join(map(str, paths[:_MAX_RECENT_STUDIES])))


def get_target_precision(study_id: str, question: str) -> float | None:
    """Return the interval half-width that the experimenter set for a question, if any."""
    value = _open_settings().value(_get_precision_key(study_id, question))
    return float(str(value)) if value else None


def save_target_precision(study_id: str, question: str, half_width: float) -> None:
    _open_settings().setValue(_get_precision_key(study_id, question), str(half_width))


def _get_precision_key(study_id: str, question: str) -> str:
    return f"precision/{study_id}-{sha256(question.encode()).hexdigest()[:12]}"
