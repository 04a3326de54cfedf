"""The `keys` field of a study, which maps the keys of a button box to the booth's actions."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from earmark.study.schema.base import Text, suggest_alternative

BoothAction = Literal[
    "left", "right", "up", "down", "confirm", "stop", "play", "reference", "undo", "pause",
    "1", "2", "3", "4", "5", "6", "7", "8", "9",
]  # fmt: skip

# In Qt's spelling. Any other key is named by the character that it types.
_KEY_NAMES = (
    *("Space", "Enter", "Tab", "Backspace", "Escape", "Insert", "Delete"),
    *("Left", "Right", "Up", "Down", "PageUp", "PageDown", "Home", "End"),
    *(f"F{number}" for number in range(1, 25)),
)


def _normalize_key_name(name: str) -> str:
    if len(name) == 1 and len(name.upper()) == 1:
        return name.upper()
    spellings = {known.casefold(): known for known in _KEY_NAMES}
    if (spelling := spellings.get(name.casefold().replace(" ", ""))) is None:
        hint = suggest_alternative(name, spellings)
        raise ValueError(f"{name!r} is neither one character nor the name of a key. {hint}")
    return spelling


def _normalize_key_names(actions: dict[str, Any]) -> dict[str, Any]:
    normalized = {_normalize_key_name(name): action for name, action in actions.items()}
    if len(normalized) < len(actions):
        raise ValueError("a key is given twice, in two spellings. Delete one of them.")
    return normalized


BoothKeys = Annotated[
    dict[Text, Annotated[BoothAction, BeforeValidator(lambda value: str(value).lower())]],
    AfterValidator(_normalize_key_names),
    Field(
        description="The action of each key that a button box sends, such as `F1: left`. A key is "
        "one character, or a name such as `Space`, `Enter` or `PageUp`."
    ),
]
