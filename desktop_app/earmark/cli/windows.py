"""Launching of the graphical application from the command line."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

import typer

from earmark.cli.inputs import validate_study_interactively
from earmark.cli.output import print_notes
from earmark.errors import EarmarkError
from earmark.storage.directories import get_sessions_directory
lazy from earmark.session.naming import normalize_subject_id
lazy from earmark.sound.player import find_device, list_devices
lazy from earmark.ui.app import launch_application


def has_display() -> bool:
    variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform != "linux" or any(map(os.environ.get, variables))


def open_windows(
    study: Path | None = None,
    subject: str | None = None,
    device: str | None = None,
    sessions: Path | None = None,
    group: str = "",
) -> None:
    enumerate_devices = list_devices  # resolve the lazy import before the thread starts

    def prefetch_devices() -> None:
        with suppress(EarmarkError):  # the console retries and reports the error
            enumerate_devices()

    prefetch_thread = Thread(target=prefetch_devices, daemon=True)
    prefetch_thread.start()
    sessions = sessions or get_sessions_directory()
    validated_study = validate_study_interactively(study, sessions) if study else None
    if validated_study:
        print_notes(validated_study.notes)
    if validated_study and subject is not None:
        subject = normalize_subject_id(subject)
    if validated_study and group:
        group = validated_study.study.resolve_group(group)
    if device is not None:
        prefetch_thread.join()
        device = find_device(device).label
    if not has_display():
        raise EarmarkError(
            "No display is available. Start Earmark from a desktop session; "
            "`earmark --help` lists the commands that need none."
        )
    path = validated_study.path if validated_study else None
    raise typer.Exit(
        launch_application(
            path,
            subject=subject,
            group=group,
            device_name=device,
            sessions_directory=sessions,
            validated_study=validated_study,
        )
    )
