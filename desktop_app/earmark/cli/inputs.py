"""Validation of the study that a command takes as input."""

import sys
from pathlib import Path

import typer

from earmark.cli.output import show_progress
lazy from earmark.session.store.changes import validate_study_and_sessions
lazy from earmark.study.code_approval import CODE_WARNING
lazy from earmark.study.issues import StudyValidationError
lazy from earmark.study.validation.unapproved_code import load_unapproved_code
lazy from earmark.study.validation.validated_study import ValidatedStudy


def validate_study_interactively(
    study: Path, sessions: Path, *, allow_code: bool = False
) -> ValidatedStudy:
    """Validate a study, first asking for approval of any unapproved processor code."""
    try:
        with show_progress("Reading the audio") as progress:
            return validate_study_and_sessions(study, sessions, progress)
    except StudyValidationError:
        if not _request_code_approval(study, auto_approve=allow_code):
            raise
    return validate_study_interactively(study, sessions)


def _request_code_approval(study: Path, *, auto_approve: bool) -> bool:
    """Print the study's unapproved code. Return True if there was any and all was approved."""
    pending_code = load_unapproved_code(study)
    for code in pending_code:
        lines = "".join(f"    {line}\n" for line in code.text.splitlines())
        print(f"{CODE_WARNING}\n\n{code.path}:\n\n{lines}", file=sys.stderr)
        if not (auto_approve or (sys.stdin.isatty() and typer.confirm("Allow it?", err=True))):
            print("In a script, allow it with `earmark check --allow-code`.", file=sys.stderr)
            return False
        code.save_approval()
    return bool(pending_code)
