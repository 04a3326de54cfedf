from typing import Annotated

import typer

from earmark.cli.options import SessionsArgument
lazy from earmark.analysis.wording import format_count
lazy from earmark.session.store.declarations import select_study
lazy from earmark.session.store.withdrawal import plan_withdrawal, withdraw_subject


def run_command(
    sessions: SessionsArgument,
    subject: Annotated[str, typer.Option(metavar="ID", help="The subject to delete.")],
    study: Annotated[str | None, typer.Option(metavar="TITLE", help="Only this study.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Skip the confirmation.")] = False,
) -> None:
    """Delete all of one subject's data, after confirmation."""
    withdrawal = plan_withdrawal(sessions, subject, select_study(sessions, study))
    files = withdrawal.files
    print(*files, sep="\n")
    if not yes and not typer.confirm(f"Permanently delete {format_count(len(files), 'file')}?"):
        print("Nothing was deleted.")
        return
    withdraw_subject(withdrawal)
    print(f"Deleted. Earlier exports, reports and backups still contain {subject}: recreate them.")
