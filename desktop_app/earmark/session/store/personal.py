"""Finds the session to which a personal file belongs, whatever the two files are called."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.session.log.jsonl import JsonObject, iter_decoded_lines
from earmark.session.log.record import get_personal_path
from earmark.session.store.catalogue import Catalogue, SessionEntry

_MAX_ORIGIN_ERROR_SECONDS = 0.05


def find_owner(fields: JsonObject, entries: Sequence[SessionEntry]) -> SessionEntry | None:
    """Return the session that wrote `fields`, a line of a personal file.

    Release 0.1.0 did not write the session's UUID there. But the line's wall-clock time minus its
    `clock` is the instant from which that session's clock counts, as it is for the log's answer.
    """
    if "session" in fields:
        return next((e for e in entries if e.header.session == fields["session"]), None)
    owner, min_error = None, _MAX_ORIGIN_ERROR_SECONDS
    for entry in entries:
        with suppress(KeyError, TypeError, ValueError):
            answer = entry.log.personal_answers[fields["trial"]]
            error = abs(_get_clock_origin(fields) - _get_clock_origin(answer))
            if error < min_error:
                owner, min_error = entry, error
    return owner


def locate_personal_files(catalogue: Catalogue) -> dict[str, list[Path]]:
    """Return the personal files of each session, by UUID, the smallest first."""
    owners = {
        get_personal_path(path): entry for entry in catalogue.entries for path in entry.copy_paths
    }
    paths = defaultdict(list)
    for path in sorted(catalogue.personal_paths, key=lambda file: file.stat().st_size):
        owner = owners.get(path)
        if owner is None:
            with suppress(EarmarkError):
                owner = find_owner(next(iter_decoded_lines(path), {}), catalogue.entries)
        if owner:
            paths[owner.header.session].append(path)
    return paths


def _get_clock_origin(fields: JsonObject) -> float:
    return datetime.fromisoformat(fields["time"]).timestamp() - float(fields["clock"])
