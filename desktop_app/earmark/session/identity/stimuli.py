"""Decides which stimuli of a study are the same: those with the same audio.

In a grid, a condition names a treatment, so its audio differs between programmes. There, audio is
matched within each programme, and a programme is identified by the audio of its conditions.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from earmark.session.identity.design import Design
from earmark.session.identity.matching import (
    Entity,
    Registry,
    Separation,
    abbreviate_list,
    assign_labels,
    describe_renames,
)
from earmark.session.identity.partition import Partition
from earmark.session.log.labels import StimulusLabel
from earmark.study.steps.base.reference import REFERENCE, ReferenceStep
from earmark.study.stimuli.anchors import CUTOFFS_HZ

type StepKey = tuple[Design, int]
"""A design, and the index of one of its steps."""


@dataclass(frozen=True)
class _Match:
    programme: Entity | str  # a string outside a grid
    item: Entity | str  # a string for a reference or an anchor, which is defined by its role

    def to_label(self) -> StimulusLabel:
        programme, name = (
            x if isinstance(x, str) else x.label for x in (self.programme, self.item)
        )
        return StimulusLabel(programme, name)


class StimulusPool:
    """The stimuli of the steps that share a question, and whose names must therefore be unique.

    `audio` joins the content keys that are declared the same.
    """

    def __init__(self, audio: Partition[str]) -> None:
        self._audio = audio
        self._programmes = Registry()
        self._items: dict[Entity | None, Registry] = defaultdict(Registry)  # by grid programme
        self._bound_names: dict[Design, dict[Entity, str]] = defaultdict(dict)
        self._step_numbers: dict[Entity, int] = {}  # of each programme's first step
        self._matches: dict[StepKey, dict[str, _Match]] = {}

    def add_step(self, design: Design, index: int, step_number: int) -> None:
        step, stimuli = design.study.steps[index], design.stimuli[index]
        keys = {item.id: self._audio.find_root(design.get_content_key(item)) for item in stimuli}
        if not (isinstance(step, ReferenceStep) or any(item.condition for item in stimuli)):
            # IDs derive from paths, so two steps may give the same audio different IDs.
            candidates = [(item.id, frozenset([keys[item.id]])) for item in stimuli]
            entities = self._items[None].match_candidates(candidates)
            self._matches[design, index] = {
                item.id: _Match(item.programme, entity)
                for item, entity in zip(stimuli, entities, strict=True)
            }
            return
        roles = {}
        if isinstance(step, ReferenceStep):
            roles = {name: name for name in CUTOFFS_HZ} | {step.reference: REFERENCE}
        grid: dict[str, dict[str, str]] = defaultdict(dict)  # IDs by programme, then by name
        for item in stimuli:
            grid[item.programme][item.condition or item.id] = item.id
        # An unnamed programme stays the same for as long as its step does.
        candidates = [
            (
                name,
                frozenset([*map(keys.__getitem__, ids.values()), *[str(step_number)] * (not name)]),
            )
            for name, ids in grid.items()
        ]
        bound_names = self._bound_names[design]
        matches: dict[str, _Match] = {}
        programmes = self._programmes.match_candidates(candidates, bound_names)
        for programme, ids in zip(programmes, grid.values(), strict=True):
            self._step_numbers.setdefault(programme, step_number)
            names = [name for name in ids if name not in roles]
            candidates = [(name, frozenset([keys[ids[name]]])) for name in names]
            entities = self._items[programme].match_candidates(candidates, bound_names)
            items: dict[str, Entity | str] = {**roles, **dict(zip(names, entities, strict=True))}
            matches |= {ids[name]: _Match(programme, items[name]) for name in ids}
        self._matches[design, index] = matches

    def assign_labels(self) -> list[Separation]:
        """Label every stimulus. Call this once, after the last `add_step`."""
        separations = list(self._label_programmes())
        conflicts: dict[str, dict[str, None]] = defaultdict(dict)
        for programme, registry in self._items.items():
            # The latest audio of a condition stays pooled with that of the other programmes.
            groups = assign_labels(registry.entities, keep_latest=programme is not None)
            for name, group in groups.items():
                conflicts[name] |= dict.fromkeys(entity.label for entity in group)
        return separations + [
            _make_separation("stimulus", name, list(labels)) for name, labels in conflicts.items()
        ]

    def get_labels(self) -> dict[StepKey, dict[str, StimulusLabel]]:
        """Return the label of each step's stimuli, by logged ID."""
        return {
            key: {stimulus_id: match.to_label() for stimulus_id, match in matches.items()}
            for key, matches in self._matches.items()
        }

    def describe_renames(self) -> list[str]:
        items = (entity for registry in self._items.values() for entity in registry.entities)
        programmes = self._programmes.entities
        return describe_renames("programmes", programmes) + describe_renames("stimuli", items)

    def _label_programmes(self) -> Iterator[Separation]:
        for name, group in assign_labels(self._programmes.entities).items():
            conditions = [{item.name for item in self._items[entity].entities} for entity in group]
            if all(first.isdisjoint(second) for first, second in combinations(conditions, 2)):
                for entity in group:  # the conditions of one programme, split over several steps
                    entity.label = name
            elif name:
                yield _make_separation("programme", name, [entity.label for entity in group])
            else:
                for entity in group:
                    entity.label = f"step {self._step_numbers[entity]}"


def _make_separation(noun: str, name: str, labels: Sequence[str]) -> Separation:
    return Separation(
        "stimulus",
        tuple(labels),
        f"The {noun} {name!r} has had different audio, which is kept apart until you declare it "
        f"the same: {abbreviate_list([repr(label) for label in labels])}.",
    )


def pair_content_keys(
    labels: Mapping[StepKey, Mapping[str, StimulusLabel]], first: str, second: str
) -> list[tuple[str, str]]:
    """Return the pairs of content keys that make two stimuli, or two programmes, the same."""
    keys: dict[StimulusLabel, set[str]] = defaultdict(set)
    for (design, index), step_labels in labels.items():
        for item in design.stimuli[index]:
            keys[step_labels[item.id]].add(design.get_content_key(item))
    pairs = set()
    for label, first_keys in keys.items():
        counterparts = [StimulusLabel(label.programme, second)] * (label.name == first)
        counterparts += [StimulusLabel(second, label.name)] * (label.programme == first)
        second_keys = {key for other in counterparts for key in keys.get(other, ())}
        pairs |= {(a, b) for a in first_keys for b in second_keys}
    return sorted(pairs)
