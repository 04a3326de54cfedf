import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from earmark.cli.commands import withdraw as withdraw_command
from earmark.cli.options import JsonOption
from earmark.cli.output import print_json, print_notes, print_table
from earmark.errors import EarmarkError
lazy from earmark.session.log.fallback import recover_fallback_logs
lazy from earmark.session.store.annotating import (
    annotate_sessions,
    select_sessions,
    undo_annotation,
)
lazy from earmark.session.store.catalogue import load_catalogue
lazy from earmark.session.store.declarations import declare_same, select_study
lazy from earmark.session.store.table import SessionRow, SessionTable, build_session_table

Pair = tuple[str, str] | None
Selectors = list[str] | None

_COLUMNS = (
    *("study", "subject", "group", "visit", "booth", "date", "status", "progress", "minutes"),
    *("dropouts", "version", "session", "remarks"),
)


def _declare_option(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=description)


def run_command(
    source: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="A directory of session logs, at any depth.")
    ],
    study: Annotated[str | None, _declare_option("TITLE", "Only this study.")] = None,
    pilot: Annotated[Selectors, _declare_option("ID", "Mark as a pilot. Repeatable.")] = None,
    dismiss: Annotated[
        Selectors, _declare_option("ID", "Dismiss an abandoned session. Repeatable.")
    ] = None,
    exclude: Annotated[
        Selectors, _declare_option("ID", "Exclude a subject, or one session. Repeatable.")
    ] = None,
    reason: Annotated[str, _declare_option("TEXT", "The reason; --exclude requires one.")] = "",
    note: Annotated[Pair, _declare_option("ID TEXT", "Add a note.")] = None,
    group: Annotated[Pair, _declare_option("ID GROUP", "Assign a subject's group.")] = None,
    correct: Annotated[Pair, _declare_option("ID NEW_ID", "Correct a mistyped ID.")] = None,
    same_subject: Annotated[Pair, _declare_option("NAME NAME", "Declare one subject.")] = None,
    same_question: Annotated[Pair, _declare_option("NAME NAME", "Pool two questions.")] = None,
    same_stimulus: Annotated[Pair, _declare_option("NAME NAME", "Pool two stimuli.")] = None,
    same_study: Annotated[Pair, _declare_option("TITLE TITLE", "Pool two studies.")] = None,
    undo: Annotated[str | None, _declare_option("ANNOTATION", "Undo an annotation.")] = None,
    withdraw: Annotated[str | None, _declare_option("SUBJECT", "Delete a subject's data.")] = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="Skip the confirmation of --withdraw.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """List sessions, and annotate, exclude or correct them.

    ID is a subject (S03), one visit (S03:2), the start of a session's UUID, or a log's file name.
    """
    fallback_notes = recover_fallback_logs(source)
    if not source.exists():
        raise EarmarkError(f"{source}: no such directory. Specify the sessions directory.")
    if reason and not (pilot or dismiss or exclude):
        raise EarmarkError("--reason applies to --exclude, --pilot or --dismiss. Add one of them.")
    study_id = select_study(source, study)
    entries = load_catalogue(source).select_entries(study_id)
    requests: list[tuple[Any, str, str]] = [
        *(("exclude", selector, reason) for selector in exclude or ()),
        *(("pilot", selector, reason) for selector in pilot or ()),
        *(("dismiss", selector, reason) for selector in dismiss or ()),
    ]
    pairs = {"note": note, "group": group, "correct_id": correct}
    requests += [(kind, *pair) for kind, pair in pairs.items() if pair]
    # Every selector is resolved first, so that a mistyped one changes nothing.
    selections = [select_sessions(entries, selector) for _, selector, _ in requests]
    for (kind, selector, text), selected in zip(requests, selections, strict=True):
        is_subject = selector.strip().casefold() == selected[0].subject.casefold()
        if kind == "exclude":
            kind = "exclude_subject" if is_subject else "exclude_session"
        elif kind == "dismiss" and is_subject:
            selected = [entry for entry in selected if entry.ending != "finished"]
            if not selected:
                raise EarmarkError(f"{selector} has no abandoned session. Use --exclude instead.")
        annotate_sessions(source, kind, [entry.header.session for entry in selected], text)
    declarations: dict[Any, Pair] = {
        "subject": same_subject,
        "question": same_question,
        "stimulus": same_stimulus,
        "study": same_study,
    }
    for kind, names in declarations.items():
        if names:
            declare_same(source, kind, *names, study_id=study_id)
    if undo:
        undo_annotation(source, undo)
    if withdraw:
        with redirect_stdout(sys.stderr):
            withdraw_command.run_command(source, withdraw, study, yes)
    table = build_session_table(source, None if same_study else study_id)
    table.notes.extend(fallback_notes)
    if as_json:
        _print_json(table)
    else:
        _print_text(table)


def _print_json(table: SessionTable) -> None:
    print_json(
        {
            "sessions": [asdict(row) | {"started": row.started.isoformat()} for row in table.rows],
            "annotations": [
                asdict(row) | {"time": row.time.isoformat()} for row in table.annotations
            ],
            "separated": [asdict(separation) for separation in table.separated],
            "notes": table.notes,
        }
    )


def _print_text(table: SessionTable) -> None:
    rows = [dict(zip(_COLUMNS, _format_row(row), strict=True)) for row in table.rows]
    columns = [name for name in _COLUMNS if any(row[name] != "" for row in rows)]
    if len(titles := {row.study for row in table.rows}) == 1:
        print(*titles)
        columns.remove("study")
    if rows:
        print_table(columns, ([row[name] for name in columns] for row in rows))
    else:
        print("There are no sessions.")
    if table.annotations:
        print()
        print_table(("annotation", "date", "description"), _iter_annotation_cells(table))
    print_notes(table.notes)


def _format_row(row: SessionRow) -> Sequence[object]:
    exclusion = ": ".join(filter(None, (row.exclusion, row.reason)))
    remarks = "simulated" * (row.mode == "simulated"), exclusion, *row.notes
    return (
        *(row.study, row.subject, row.group, row.visit, row.booth),
        f"{row.started:%Y-%m-%d %H:%M}",
        "running" if row.is_running else row.status,
        f"{row.answered_count}/{'?' if row.trial_count is None else row.trial_count}",
        *(round(row.minutes), row.dropouts, row.version, row.session[:8]),
        " ".join("; ".join(filter(None, remarks)).split()),
    )


def _iter_annotation_cells(table: SessionTable) -> Iterator[Sequence[str]]:
    for row in table.annotations:
        description = " ".join(row.description.split()) + " (undone)" * row.is_undone
        yield row.id, f"{row.time:%Y-%m-%d %H:%M}", description
