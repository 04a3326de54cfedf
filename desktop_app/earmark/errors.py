"""The base class of all errors that a user can correct."""

from typing import Self


class EarmarkError(Exception):
    """Shown without a traceback; the message gives the file, line, cause and fix."""

    def add_command_hint(self, hint: str) -> Self:
        """Attach advice that names command-line options. The CLI prints it, and windows do not."""
        self.add_note(hint)
        return self
