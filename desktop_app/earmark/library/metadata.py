"""Reading of audio files' metadata tags."""

from pathlib import Path

from tinytag import TinyTag, TinyTagException

_MAX_FIELD_LENGTH = 300


def read_tags(path: Path) -> dict[str, list[str]]:
    """Return each field's values. Corrupt tags give an empty result: the audio may be valid."""
    try:
        fields = TinyTag.get(path, duration=False).as_dict()
    except TinyTagException, OSError:
        return {}
    return {name: values for name, values in fields.items() if isinstance(values, list)}


def format_tag_field(tags: dict[str, list[str]], field: str) -> str:
    return " ".join("; ".join(tags.get(field, [])).split())[:_MAX_FIELD_LENGTH]
