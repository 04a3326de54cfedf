"""Validation, scoring and formatting of response values.

Validation checks exact types: `bool` subclasses `int`, and JSON `true` must not pass as 1.
"""

from dataclasses import replace
from typing import Any

from earmark.session.trial import Answer
from earmark.sound.processors import Processor, Setting


def is_index(value: Any, count: int) -> bool:
    return type(value) is int and 0 <= value < count


def is_number(value: Any, low: float = 0, high: float = 1) -> bool:
    return type(value) in (int, float) and low <= value <= high


def are_numbers(value: Any, count: int, low: float, high: float) -> bool:
    return (
        type(value) is list
        and len(value) == count
        and all(is_number(element, low, high) for element in value)
    )


def get_winner(names: list[str], value: float | None) -> str:
    """Return the preferred name or "tie". `value` is 0 for the first, 1 for the second."""
    return "tie" if value is None or value == 0.5 else names[value > 0.5]


def describe_pair(names: list[str], value: Any, *, slider: bool) -> tuple[str, str]:
    strength = f" ({max(value, 1 - value):.0%})" if slider else ""
    return " · ".join(names), get_winner(names, value) + strength


def is_target_chosen(answer: Answer) -> bool:
    """Return whether the chosen pad is the trial's target, `detail["pad"]`."""
    return bool(answer.value == answer.trial.detail["pad"])


def format_number(value: float | str) -> str:
    """Format `value` with three significant digits and no exponent. A category keeps its name."""
    return value if isinstance(value, str) else f"{float(f'{value:.3g}'):g}"


def label_answer(answer: Answer, processor: Processor) -> Answer:
    """Return `answer` with the names of categories, instead of indices, in its settings."""
    stimuli = tuple(
        setting and processor.label_setting(setting) for setting in answer.trial.stimuli
    )
    return replace(answer, trial=replace(answer.trial, stimuli=stimuli))


def format_setting(setting: Setting | None) -> str:
    return (
        "unprocessed" if setting is None else f"[{', '.join(map(format_number, setting.values()))}]"
    )
