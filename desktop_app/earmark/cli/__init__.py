"""The command line: the command registry and the entry point.

Commands import the lower layers with `lazy import`, so that `earmark --help` loads none of them.
"""

import io
import os
import sys
from collections.abc import Callable
from typing import Annotated
lazy from importlib import metadata

import typer

from earmark.cli.commands import (
    check,
    compare,
    devices,
    export,
    features,
    fit,
    import_,
    new,
    plan,
    predictability,
    report,
    run,
    search,
    sessions,
    shortcut,
    simulate,
    topics,
    withdraw,
)
from earmark.cli.windows import open_windows
from earmark.errors import EarmarkError

# Typer derives each option's name from its parameter's name, so those names are public.
COMMANDS: dict[str, Callable[..., None]] = {
    "check": check.run_command,
    "compare": compare.run_command,
    "devices": devices.run_command,
    "export": export.run_command,
    "features": features.run_command,
    "fit": fit.run_command,
    "import": import_.run_command,
    "new": new.run_command,
    "plan": plan.run_command,
    "predictability": predictability.run_command,
    "report": report.run_command,
    "run": run.run_command,
    "search": search.run_command,
    "sessions": sessions.run_command,
    "shortcut": shortcut.run_command,
    "simulate": simulate.run_command,
    "topics": topics.run_command,
    "withdraw": withdraw.run_command,
}
_COMMAND_CLASSES = {"search": search.MultiValueCommand}


def _run_without_command(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version and exit.")] = False,
) -> None:
    """Listening tests with active learning. With no command, opens the home window."""
    if version:
        print("Earmark", metadata.version("earmark"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        open_windows()


def _build_application() -> typer.Typer:
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_run_without_command)
    for name, function in COMMANDS.items():
        app.command(name, cls=_COMMAND_CLASSES.get(name))(function)
    return app


def main(arguments: list[str] | None = None) -> None:
    # Earmark's matrices are small: a second BLAS thread slows them and causes audio dropouts.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows a pipe or a file defaults to the ANSI code page, which lacks most of Unicode.
        encoding = "utf-8" if sys.platform == "win32" else None
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        _build_application()(arguments, prog_name="earmark")
    except EarmarkError as error:
        print(error, *getattr(error, "__notes__", ()), file=sys.stderr)
        sys.exit(2)
