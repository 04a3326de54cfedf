"""Formats schema keys, errors and step summaries for the designer."""

import re
from typing import Any

from earmark.analysis.wording import ANCHOR_LABELS, format_count
from earmark.study.editor.draft import get_nested_value
from earmark.study.issues import ValidationIssue
from earmark.study.json_schema import Schema, get_description, get_step_schema
from earmark.study.steps import STEP_TITLES, list_step_kinds
from earmark.study.yaml.document import KeyPath, normalize_key
from earmark.ui.designer.field_text import FIELD_HELP, FIELD_LABELS
from earmark.ui.widgets import quote_code_spans

_ACRONYMS = (
    "ABX",
    "ACR",
    "dB",
    "SNR",
    "SPL",
    "DCR",
    "Hz",
    "MUSHRA",
    "webMUSHRA",
    "BS.1116",
    "BS.1770",
    "P.800",
)
_SPELLINGS = {word.replace(".", "").casefold(): word for word in _ACRONYMS} | ANCHOR_LABELS


def format_key(key: str) -> str:
    first, *rest = normalize_key(key).split("_")
    words = [_SPELLINGS.get(first, first.capitalize()), *(_SPELLINGS.get(w, w) for w in rest)]
    return " ".join(words)


def format_label(key: str) -> str:
    return FIELD_LABELS.get(key) or format_key(key)


def format_form_text(text: str) -> str:
    """Replace the study file's keys and options in `text` with the labels that a form shows."""

    def format_match(match: re.Match[str]) -> str:
        key, option = match.groups()
        label = format_label(key).partition(" (")[0]
        option_label = {"true": "on", "false": "off"}.get(option) or format_key(option or "")
        return f"‘{label}: {option_label}’" if option else f"‘{label}’"

    return quote_code_spans(re.sub(r"`([a-z][a-z\d_]*)(?:: (\w+))?`", format_match, text))


def format_field_help(object_schema: Schema, key: str) -> str:
    overrides = FIELD_HELP[""] | FIELD_HELP.get(object_schema.get("title", ""), {})
    description = get_description(object_schema["properties"].get(key, {}))
    return overrides.get(key) or format_form_text(description)


def format_error(error: ValidationIssue) -> str:
    message = re.sub(r"\bDelete(?= `| this line| one of them)", "Clear", error.message)
    return format_form_text(message[:1].upper() + message[1:]).replace("this line", "this field")


def format_duration(trials: int, seconds: float) -> str:
    time = f"about {round(seconds / 60):,} min" if seconds >= 60 else "under a minute"
    return f"{format_count(trials, 'trial')}, {time}" if trials else time.capitalize()


def get_step_kind(step: Any) -> str:
    kind = get_nested_value(step, ("kind",))
    return normalize_key(kind) if isinstance(kind, str) else ""


def describe_step_kind(kind: str) -> str:
    """Return the first sentence of the description of step `kind`."""
    text = get_description(get_step_schema(kind)) if kind in list_step_kinds() else ""
    return quote_code_spans(text).split(". ")[0].removesuffix(".")


def format_step_kind(kind: str) -> str:
    return STEP_TITLES.get(kind) or format_key(kind) or "Step"


def format_step_title(index: int, step: Any) -> str:
    title = f"{index + 1}. {format_step_kind(get_step_kind(step))}"
    if group := get_nested_value(step, ("shuffle",)) or get_nested_value(step, ("counterbalance",)):
        return f"{title}  ⇅ {group}"
    return f"↳ {title}" if get_nested_value(step, ("stays_with_previous",)) == "true" else title


def format_step_detail(step: Any, estimate: tuple[int, float] | None) -> str:
    parts = [_summarize_step(step)]
    if estimate and (estimate[0] or not parts[0]):
        parts.append(format_duration(*estimate))
    if visits := list_texts(get_nested_value(step, ("visits",))):
        parts.insert(0, f"Visit {', '.join(visits)}")
    parts.insert(0, ", ".join(list_texts(get_nested_value(step, ("groups",)))))
    return " · ".join(filter(None, parts)) or describe_step_kind(get_step_kind(step))


def list_texts(value: Any) -> list[str]:
    """Return the strings in a draft's value for a list key, which may be a scalar or invalid."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


def _summarize_step(step: Any) -> str:
    """Return up to 80 characters of a step's text, to distinguish it from others of its kind."""
    for key in ("heading", "name", "wording", "questions", "text"):
        value = get_nested_value(step, (key,))
        if isinstance(value, list):
            value = [get_nested_value(item, ("name",)) for item in value]
        words = [value] if isinstance(value, str) else value or []
        if summary := ", ".join(item for item in words if isinstance(item, str)):
            return " ".join(summary[:80].lstrip("# ").split())
    return ""


def format_key_path(key_path: KeyPath) -> str:
    match key_path:
        case ("steps", int(index), str(key), *_):
            return f"Step {index + 1}, {format_label(key)}"
        case ("steps", int(index), *_):
            return f"Step {index + 1}"
        case (str(key), *_):
            return format_label(key)
    return "The study"
