from typing import Literal

from earmark.study.steps.base.text import TextStep


class Instructions(TextStep):
    """A page of text to read."""

    requires_consent = False

    kind: Literal["instructions"] = "instructions"
