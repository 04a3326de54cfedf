"""Approval to run a custom processor's code, stored by the SHA-256 digest of the code."""

from dataclasses import dataclass
from hashlib import sha256
from importlib.util import decode_source
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.sound.files import make_read_error
from earmark.storage.directories import get_settings_directory
from earmark.storage.files import write_atomically

MAX_KILOBYTES = 200

CODE_WARNING = (
    "This study runs the Python code below, which can do whatever you can on this computer. "
    "Allow it only if you trust it. You are asked again if the file changes."
)


@dataclass(frozen=True)
class ProcessorCode:
    path: Path
    digest: str
    text: str  # decoded as Python decodes it, with non-printable characters escaped

    @property
    def is_approved(self) -> bool:
        return self._approval_path.exists()

    def save_approval(self) -> None:
        write_atomically(self._approval_path, bytes(self.path))

    @property
    def _approval_path(self) -> Path:
        return get_settings_directory() / "allowed code" / self.digest


def read_code(path: Path) -> ProcessorCode:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_KILOBYTES * 1024 + 1)
    except OSError as error:
        raise make_read_error(path, error) from error
    if len(data) > MAX_KILOBYTES * 1024:
        raise EarmarkError(
            f"{path}: the file is over {MAX_KILOBYTES} kB, too long to review before it is "
            "allowed. Install most of the code as a package, and import that."
        )
    try:
        source = decode_source(data)
        compile(source, path, "exec", dont_inherit=True)  # checks syntax without executing
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise EarmarkError(
            f"{path}: this is not Python source ({error}). Correct the file."
        ) from error
    escaped = (
        char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in source
    )
    return ProcessorCode(path, sha256(data).hexdigest(), "".join(escaped))


def require_code_approval(path: Path) -> None:
    if not read_code(path).is_approved:
        raise EarmarkError(
            f"{path}: this code has not been allowed to run, or has changed since. "
            "Check the study in the console, the designer or a terminal to read it and allow it."
        )
