"""Installs the application menu entry, following the freedesktop.org specifications."""

import re
import sys
from pathlib import Path

import platformdirs

from earmark.errors import EarmarkError
from earmark.storage.directories import get_resources_directory
from earmark.storage.files import write_atomically


def install_desktop_entry() -> list[Path]:
    """Write the desktop entry and its icon for the current user, and return their paths."""
    if sys.platform in ("win32", "darwin"):
        raise EarmarkError("Menu entries require Linux. Create a shortcut to `earmark` instead.")
    icon_directory = get_resources_directory() / "icons"
    data_directory = platformdirs.user_data_path()
    entry = data_directory / "applications" / "earmark.desktop"
    icon = data_directory / "icons" / "hicolor" / "scalable" / "apps" / "earmark.svg"
    # The desktop's PATH may not contain the `earmark` executable.
    command = f"Exec={_quote_argument(sys.executable)} -P -m earmark"
    template = (icon_directory / entry.name).read_text(encoding="utf-8")
    write_atomically(icon, (icon_directory / icon.name).read_bytes())
    write_atomically(entry, template.replace("Exec=earmark", command).encode())
    return [entry, icon]


def _quote_argument(argument: str) -> str:
    """Escape `argument` for the `Exec` command line, then for the desktop file's string syntax."""
    escaped = re.sub(r'["`$\\]', r"\\\g<0>", argument)
    return '"' + escaped.replace("\\", "\\\\").replace("%", "%%") + '"'
