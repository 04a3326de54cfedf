"""Parses the valid parts of an invalid study, so that one run reports all of its issues."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError

from earmark.study.definition import Study, parse_step
from earmark.study.steps.base.step import Step
from earmark.study.stimuli.sources import Source, Sources
from earmark.study.yaml.document import KeyPath, normalize_keys

# The study keys that are parsed singly, since the checks of steps and files depend on them.
_INDEPENDENT_KEYS = (
    "exclude_conditions",
    "processor",
    "conditions",
    "background",
    "headphone_filter",
)


class _InvalidStep(Step):
    requires_consent = False


def _get_raw_steps(data: Any) -> list[Any]:
    steps = normalize_keys(data).get("steps")
    return steps if isinstance(steps, list) else []


def iter_valid_sources(data: Any) -> Iterator[tuple[KeyPath, list[Source]]]:
    """Yield the key path and the sources of each valid `stimuli` entry."""
    owners: list[tuple[KeyPath, Any]] = [((), data)]
    owners += [(("steps", index), step) for index, step in enumerate(_get_raw_steps(data))]
    adapter: TypeAdapter[list[Source]] = TypeAdapter(Sources)
    for key_path, owner in owners:
        with suppress(ValidationError):
            sources = adapter.validate_python(normalize_keys(owner).get("stimuli"))
            yield (*key_path, "stimuli"), sources


def parse_valid_steps(data: Any) -> Study:
    """Return a study of the valid steps, with a placeholder at the index of each invalid one."""
    steps = []
    for raw_step in _get_raw_steps(data):
        try:
            steps.append(parse_step(raw_step))
        except ValueError:
            steps.append(_InvalidStep(kind=""))
    stimuli = dict(iter_valid_sources(data)).get(("stimuli",))
    fields: dict[str, Any] = {}
    for key in _INDEPENDENT_KEYS:
        if (value := normalize_keys(data).get(key)) is not None:
            with suppress(ValidationError):
                candidate = {"title": "-", "steps": [_InvalidStep(kind="")], key: value}
                fields[key] = getattr(Study.model_validate(candidate), key)
    return Study.model_construct(title="", stimuli=stimuli, features="none", steps=steps, **fields)
