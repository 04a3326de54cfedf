"""Subject IDs, and the file and directory names derived from IDs and study titles."""

import re
from functools import lru_cache
from pathlib import Path
from unicodedata import category, normalize

from pathvalidate import sanitize_filename

from earmark.errors import EarmarkError

MAX_SUBJECT_LENGTH = 60


# Windows reserves these device names before spaces or a dot too; pathvalidate allows those.
_DEVICE_NAME = re.compile(r"^(con|conin\$|conout\$|prn|aux|nul|com\d|lpt\d)(?= *(\.|$))", re.I)


@lru_cache  # called with the same subject ID for every log in a directory
def to_safe_filename(text: str) -> str:
    """Return `text` as a file name that is valid on every file system and is not hidden."""
    spaced = re.sub(r"[/\\]", " ", text).lstrip(". ")
    name = sanitize_filename(spaced, max_len=100).strip(". ") or "untitled"
    return _DEVICE_NAME.sub(r"\1_", name)


def normalize_subject_id(text: str) -> str:
    """Return `text` stripped and NFC-normalized; raise if it is not a valid subject ID."""
    subject = normalize("NFC", text.strip())
    if not 0 < len(subject) <= MAX_SUBJECT_LENGTH or any(category(c)[0] == "C" for c in subject):
        raise EarmarkError(
            f"{text!r} is not a valid subject ID. Use 1 to {MAX_SUBJECT_LENGTH} characters on one "
            "line, such as S01."
        )
    return subject


def parse_subject_number(subject: str) -> int | None:
    """Return the last integer in the subject ID, or None if it has no digits."""
    digits = re.findall(r"\d+", subject)
    return int(digits[-1]) if digits else None


def get_study_directory(sessions_directory: Path, title: str) -> Path:
    return sessions_directory / to_safe_filename(title)


def is_log_name_of(path: Path, subject: str) -> bool:
    """Return whether the file name is that of a log of `subject`, or of its copy or backup."""
    pattern = r"[.#~]?" + re.escape(to_safe_filename(subject)) + r"-\d{8}T\d{6}.*\.(jsonl|personal)"
    return re.match(pattern, normalize("NFC", path.name), re.IGNORECASE) is not None
