"""Decides which steps of a study's versions are the same step, whatever their positions."""

from collections.abc import Sequence
from itertools import count

from earmark.session.identity.design import Design
from earmark.session.identity.matching import Candidate, Entity, Registry
from earmark.session.identity.partition import Partition
from earmark.session.identity.studies import compute_digest
from earmark.session.log.header import LoggedStimulus
from earmark.study.steps.base.step import ListeningStep, Step

# A threshold or a best setting is comparable with another only if these keys agree.
_MEASURE_KEYS = {"processor", "parameter", "weighting", "intervals", "method", "down", "wording"}
# These keys do not distinguish two steps of one study.
_INCIDENTAL_KEYS = {"stimuli", "trials", "practice", "rounds", "shuffle", "counterbalance"}


def has_item_scores(step: Step) -> bool:
    """Return whether the step's answers are pooled by question and stimulus, not by step."""
    return (
        isinstance(step, ListeningStep) and hasattr(step, "questions") and not step.uses_processor
    )


def match_steps(designs: Sequence[Design], audio: Partition[str]) -> dict[Design, list[Entity]]:
    """Return the entity of each step. `audio` joins content keys that are declared the same."""
    registry = Registry()
    return {
        design: registry.match_candidates(
            [_describe_step(design, index, audio) for index in range(len(design.study.steps))]
        )
        for design in designs
    }


def number_steps(designs: Sequence[Design], audio: Partition[str]) -> dict[Design, list[int]]:
    """Return each step's number in results: its position, from 1, in the last of `designs`.

    A step that has been deleted keeps its last position if that is free, or else gets a new number.
    """
    entities = match_steps(designs, audio)
    numbers: dict[Entity, int] = {}
    for design in reversed(designs):
        for position, entity in enumerate(entities[design], 1):
            if entity not in numbers:
                used_numbers = set(numbers.values())
                numbers[entity] = next(n for n in count(position) if n not in used_numbers)
    return {design: [numbers[entity] for entity in entities[design]] for design in designs}


def _describe_step(design: Design, index: int, audio: Partition[str]) -> Candidate:
    step = design.study.steps[index]
    settings = step.model_dump(mode="json", exclude=_INCIDENTAL_KEYS)
    name = compute_digest(settings)
    if not isinstance(step, ListeningStep):
        return name, frozenset([step.kind])

    def get_key(stimulus: LoggedStimulus) -> str:
        return audio.find_root(design.get_content_key(stimulus))

    stimuli = design.stimuli[index]
    keys = set(map(get_key, stimuli))
    if has_item_scores(step):
        # With its name among its contents, an unchanged step matches even if all audio is new.
        return name, frozenset({name, *(step.kind + key for key in keys)})
    measure = compute_digest(
        step.kind,
        {key: settings[key] for key in _MEASURE_KEYS & settings.keys()},
        [design.checksums.get(file) for file in step.list_input_files()],
        design.get_background_key(step),
    )
    if not step.uses_processor:  # each condition's audio defines a value of the measured parameter
        conditions = sorted((item.condition or item.id, get_key(item)) for item in stimuli)
        return name, frozenset([compute_digest(measure, settings.get("standard"), conditions)])
    return name, frozenset(measure + key for key in keys)
