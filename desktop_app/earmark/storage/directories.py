"""Locations of the resource, cache, settings and sessions directories."""

import os
from importlib.resources import files
from pathlib import Path

import platformdirs

from earmark.storage.files import read_text, write_atomically

_SESSIONS_SETTING = "sessions_directory.txt"


def get_resources_directory() -> Path:
    return Path(str(files("earmark_resources")))


def get_cache_directory() -> Path:
    """Return the directory for data that can be recomputed, such as audio features."""
    return Path(os.environ.get("EARMARK_CACHE") or platformdirs.user_cache_path("earmark", False))


def get_settings_directory() -> Path:
    return Path(
        os.environ.get("EARMARK_SETTINGS") or platformdirs.user_config_path("earmark", False)
    )


def get_sessions_directory() -> Path:
    """Return `EARMARK_SESSIONS`, else the saved directory, else the default one."""
    if override := os.environ.get("EARMARK_SESSIONS"):
        return Path(override)
    setting = get_settings_directory() / _SESSIONS_SETTING
    if setting.is_file() and (saved := read_text(setting, limit_mb=1).strip("\n")):
        return Path(saved)
    source_root = Path(__file__).resolve().parents[2]
    if source_root.name == "desktop_app":
        return source_root.parent / "sessions"
    return platformdirs.user_documents_path() / "Earmark" / "sessions"


def save_sessions_directory(directory: Path) -> None:
    write_atomically(
        get_settings_directory() / _SESSIONS_SETTING, os.fsencode(directory.absolute())
    )
