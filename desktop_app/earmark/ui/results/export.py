"""The dialogs that export a study's sessions as CSV files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from platformdirs import user_documents_path
from PySide6.QtWidgets import QWidget

from earmark.analysis.export import export_results
from earmark.session.export.writer import ExportResult
from earmark.session.naming import to_safe_filename
from earmark.ui import dialogs
from earmark.ui.jobs import run_job


def export_sessions(
    parent: QWidget, source: Path, title: str = "", study_id: str | None = None
) -> None:
    """Ask for a directory, and export to a subdirectory named after `title`, or else `source`."""
    name = to_safe_filename(title) if title else source.name

    def export_to(selected: Path) -> None:
        directory = selected if selected.name == name else selected / name
        _run_export(
            parent, partial(export_results, source, directory, study_id=study_id), directory
        )

    dialogs.choose_directory(parent, "Export to", user_documents_path(), export_to)


def _run_export(
    parent: QWidget,
    export: Callable[..., ExportResult],
    directory: Path,
    *,
    webmushra: bool = False,
) -> None:
    def show_summary(exported: ExportResult) -> None:
        file_names = ", ".join(file.name for file in exported.files)
        lines = [f"In {directory}:", file_names, *exported.notes]
        actions: dict[str, Callable[[], None]] = {}
        if (names := exported.webmushra_files) and not webmushra:
            lines.append(
                f"webMUSHRA's result files ({', '.join(names)}) have any questionnaire answers "
                "beside the ratings."
            )
            label = f"Add {names[0]}" if len(names) == 1 else "Add webMUSHRA's files"
            actions[label] = lambda: _run_export(parent, export, directory, webmushra=True)
        actions["Show the folder"] = lambda: dialogs.open_in_desktop(directory)
        dialogs.ask_choice(parent, "Exported", "\n\n".join(lines), actions, cancel_label="Close")

    run_job(parent, "Exporting", partial(export, webmushra=webmushra), show_summary)
