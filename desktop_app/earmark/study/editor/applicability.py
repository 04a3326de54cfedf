"""Which keys have an effect, given the other keys. The designer hides those that have none."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from earmark.study.json_schema import Schema, to_document_value
from earmark.study.yaml.document import normalize_key, normalize_keys

type _Values = Mapping[str, Any]
type _Rule = Callable[[_Values], object]


@dataclass(frozen=True, kw_only=True)
class StudyFacts:
    """The facts outside a form on which its fields depend."""

    has_groups: bool = False
    has_programmes: bool = False
    has_processor: bool = False  # of the study
    has_mushra: bool = False


def _has_selected_trials(values: _Values) -> bool:
    """Return whether the model selects the trials: there is a trial count, and no trial list."""
    return bool(values.get("trials")) and not values.get("trial_list")


def _is_staircase(values: _Values) -> bool:
    return bool(values["method"] == "staircase")


# By key, or by (schema title, key), which takes precedence. `values` includes the `StudyFacts`.
_RULES: dict[str | tuple[str, str], _Rule] = {
    "pool_wordings": lambda _: False,  # the import from webMUSHRA sets it
    "gap": lambda values: values.get("playback") == "fixed" or values.get("autoplay") == "true",
    "autoplay": lambda values: values.get("playback") != "fixed",
    "autoplay_seconds": lambda values: values["autoplay"] == "true",
    "training_pages": lambda values: values["training"] != "false",
    "checks": lambda values: _has_selected_trials(values) and values["kind"] not in ("odd", "rate"),
    "panel_covariates": lambda values: values["kind"] != "odd" and values["goal"] != "group",
    "share_model": lambda values: values["kind"] != "odd",
    "confirm": lambda values: values["kind"] not in ("bs1116", "familiarise", "mushra", "rank"),
    "loop": lambda values: values.get("playback") != "fixed",
    "switching": lambda values: values.get("playback") != "fixed",
    "waveform": lambda values: values.get("playback") != "fixed",
    "trials": lambda values: not values.get("trial_list"),
    "goal": _has_selected_trials,
    "repeats": _has_selected_trials,
    "probes": _has_selected_trials,
    "stop_at": _has_selected_trials,
    "ask": lambda values: len(values.get("questions") or ()) > 1,
    "shuffle": lambda values: not values["counterbalance"],
    "counterbalance": lambda values: not values["shuffle"],
    "stays_with_previous": lambda values: not (values["shuffle"] or values["counterbalance"]),
    "conditions": lambda values: values.get("processor") or values["has_processor"],
    "groups": lambda values: values["has_groups"],
    "programmes_per_subject": lambda values: (
        values["has_programmes"] or values.get("processor") or values["has_processor"]
    ),
    "training_only": lambda values: values["training"] != "false",
    ("Study", "groups"): lambda _: True,
    ("Study", "level"): lambda values: values["loudness"] != "off" and not values["level_db_spl"],
    ("Study", "webmushra_id"): lambda values: values["has_mushra"],
    ("Study", "break_minutes"): (
        lambda values: values["break_every_trials"] or values["break_every_minutes"]
    ),
    ("Compare", "ties"): lambda values: values["answer"] == "choice",
    ("Rate", "rounds"): lambda values: not (values["trials"] or values["trial_list"]),
    ("Rate", "stimuli_per_subject"): lambda values: not (values["trials"] or values["trial_list"]),
    ("Threshold", "conditions"): lambda values: not values["processor"],
    ("Threshold", "standard"): lambda values: values["conditions"],
    ("Threshold", "down"): _is_staircase,
    ("Threshold", "step"): _is_staircase,
    ("Threshold", "reversals"): _is_staircase,
    ("Question", "options"): lambda values: values["answer"] in ("choice", "scale"),
    ("Question", "values"): lambda values: values["answer"] == "choice",
    ("Question", "low"): lambda values: values["answer"] in ("number", "scale"),
    ("Question", "high"): lambda values: values["answer"] in ("number", "scale"),
    # These methods require free playback.
    ("Mushra", "playback"): lambda _: False,
    ("Mushra", "replays"): lambda _: False,
    ("Bs1116", "playback"): lambda _: False,
    ("Bs1116", "replays"): lambda _: False,
}


def find_inapplicable_keys(schema: Schema, data: Any, facts: StudyFacts) -> set[str]:
    """Return the keys of `schema` that have no effect. A key that `data` sets is never included."""
    explicit = {key: value for key, value in normalize_keys(data).items() if value is not None}
    defaults = {
        key: to_document_value(field.get("default")) for key, field in schema["properties"].items()
    }
    values = vars(facts) | {
        key: normalize_key(value) if isinstance(value, str) else value
        for key, value in (defaults | explicit).items()
    }
    rules = {key: _RULES.get((schema.get("title", ""), key), _RULES.get(key)) for key in defaults}
    return {key for key, rule in rules.items() if rule and key not in explicit and not rule(values)}
