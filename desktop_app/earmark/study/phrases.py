"""The booth's built-in text, in the subject's language.

`translations/LANGUAGE.toml` holds `name = "text"` entries under `[TOPIC]`, with the key
`TOPIC.name`. Each `$placeholder` in a phrase is substituted when it is shown.
"""

import tomllib
from collections.abc import Mapping
from functools import cache
from string import Template
from typing import Literal

from earmark.storage.directories import get_resources_directory

Language = Literal["en", "de", "fr", "es", "da", "zh"]


@cache
def load_translation(language: str) -> Mapping[str, str]:
    path = get_resources_directory() / "translations" / f"{language}.toml"
    topics = tomllib.loads(path.read_text(encoding="utf-8"))
    return {f"{topic}.{name}": text for topic in topics for name, text in topics[topic].items()}


class Phrases:
    """Looks up a phrase in the study's overrides, then in the language's translation."""

    def __init__(self, language: str = "en", overrides: Mapping[str, str] | None = None) -> None:
        self._texts = {**load_translation(language), **(overrides or {})}

    def __call__(self, key: str, /, **substitutions: object) -> str:
        return Template(self._texts[key]).safe_substitute(substitutions)
