"""The registry of the home window's tools. Each tool imports its window on first use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from platformdirs import user_documents_path
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from earmark.ui import dialogs
from earmark.ui.jobs import run_job
from earmark.ui.widgets import quote_code_spans
lazy from earmark.study.webmushra.importing import ImportResult, import_configuration
lazy from earmark.ui.library.window import LibraryWindow
lazy from earmark.ui.results.import_dialog import ImportDialog
lazy from earmark.ui.results.options import TABLE_FILTER


class ToolHost(Protocol):
    """What a tool needs from the window that launches it."""

    designer: QWidget | None

    def window(self) -> QWidget: ...

    def open_study(self, path: Path) -> None: ...

    def edit_study(self, path: Path) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A tile of the home window. `run` takes the directory of all sessions."""

    title: str
    description: str
    run: Callable[[ToolHost, Path], object]


def _import_webmushra(host: ToolHost, sessions_directory: Path) -> None:
    window, start = host.window(), user_documents_path()

    def choose_location(configuration: Path) -> None:
        def import_into(location: Path) -> None:
            task = partial(import_configuration, configuration, location / configuration.stem)
            run_job(window, "Importing", task, show_study)

        dialogs.choose_directory(window, "Location of the study", start, import_into)

    def show_study(imported: ImportResult) -> None:
        host.edit_study(imported.study)
        if (messages := imported.notes + imported.faults[-1:]) and host.designer:
            text = "\n\n".join(map(quote_code_spans, messages))
            dialogs.show_message(host.designer, "Imported, with these differences", text)

    name_filter = "Configurations (*.yaml *.yml)"
    dialogs.choose_file(window, "Import from webMUSHRA", start, name_filter, choose_location)


def _open_library(host: ToolHost, sessions_directory: Path) -> None:
    library = LibraryWindow(sessions_directory, host.open_study)
    library.setParent(host.window(), Qt.WindowType.Window)
    library.show()


def _analyse_table(host: ToolHost, sessions_directory: Path) -> None:
    window = host.window()

    def open_dialog(path: Path) -> None:
        ImportDialog(window, path).open()

    dialogs.choose_file(window, "Analyse a table", user_documents_path(), TABLE_FILTER, open_dialog)


TOOLS = (
    Tool(
        title="Import from webMUSHRA",
        description="Convert a webMUSHRA configuration into a study.",
        run=_import_webmushra,
    ),
    Tool(
        title="Music library",
        description="Search a folder of music by ear, find its topics, or create a study from it.",
        run=_open_library,
    ),
    Tool(
        title="Analyse a table",
        description="Analyse another tool's data: paired comparisons, rankings or ratings.",
        run=_analyse_table,
    ),
)
