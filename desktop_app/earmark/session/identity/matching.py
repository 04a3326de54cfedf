"""Follows steps, questions and stimuli through the versions of a study, by their content."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Literal

type Candidate = tuple[str, frozenset[str]]
"""A name, and the keys of the content that it names."""


@dataclass(eq=False)
class Entity:
    """One thing, under every name that it has had."""

    name: str  # the latest
    names: set[str] = field(default_factory=set)
    contents: set[str] = field(default_factory=set)
    label: str = ""  # the name in results; set by `assign_labels`


@dataclass(frozen=True)
class Separation:
    """Things that had one name, and that results keep apart because their content differs."""

    kind: Literal["study", "subject", "question", "stimulus"]
    names: tuple[str, ...]  # in results
    note: str


class Registry:
    """The entities of one kind that have been seen so far, oldest first."""

    def __init__(self) -> None:
        self.entities: list[Entity] = []
        self._indices_by_content: dict[str, list[int]] = defaultdict(list)

    def match_candidates(
        self, candidates: Sequence[Candidate], bound_names: dict[Entity, str] | None = None
    ) -> list[Entity]:
        """Return a distinct entity for each candidate, and register those that are new.

        A candidate matches an entity that has most of its content, or some of its content and its
        name. An entity in `bound_names` matches only under that name; the mapping is updated.
        """
        bound_names = {} if bound_names is None else bound_names
        ranked_pairs = []
        for position, (name, contents) in enumerate(candidates):
            overlaps = Counter(i for key in contents for i in self._indices_by_content.get(key, ()))
            for index, overlap in overlaps.items():
                entity, share = self.entities[index], overlap / len(contents)
                is_namesake = name in entity.names
                if (is_namesake or share > 0.5) and bound_names.get(entity, name) == name:
                    rank = share, is_namesake, overlap / len(entity.contents)
                    ranked_pairs.append((rank, -position, -index))
        matches: dict[int, int] = {}
        matched_indices = set()
        for _, negated_position, negated_index in sorted(ranked_pairs, reverse=True):
            if -negated_position not in matches and -negated_index not in matched_indices:
                matches[-negated_position] = -negated_index
                matched_indices.add(-negated_index)
        entities = [
            self._register_candidate(candidate, matches.get(position))
            for position, candidate in enumerate(candidates)
        ]
        bound_names.update((entity, entity.name) for entity in entities)
        return entities

    def _register_candidate(self, candidate: Candidate, index: int | None) -> Entity:
        name, contents = candidate
        if index is None:
            index = len(self.entities)
            self.entities.append(Entity(name))
        entity = self.entities[index]
        for key in contents - entity.contents:
            self._indices_by_content[key].append(index)
        entity.name = name
        entity.names.add(name)
        entity.contents |= contents
        return entity


def assign_labels(
    entities: Collection[Entity], *, keep_latest: bool = False
) -> dict[str, list[Entity]]:
    """Give each entity a unique label, and return the groups that share a name, by that name.

    The members of a group are numbered. With `keep_latest`, the last keeps the plain name.
    """
    groups = defaultdict(list)
    for entity in entities:
        entity.label = entity.name
        groups[entity.name].append(entity)
    conflicts = {name: group for name, group in groups.items() if len(group) > 1}
    for name, group in conflicts.items():
        labels = (f"{name} ({number})".strip() for number in count(1))
        unused_labels = (label for label in labels if label not in groups)
        for entity in group[:-1] if keep_latest else group:
            entity.label = next(unused_labels)
    return conflicts


def describe_renames(noun: str, entities: Iterable[Entity]) -> list[str]:
    """Return a note on the entities that results report under another name than they once had."""
    renames = dict.fromkeys(
        f"{name!r} as {entity.label!r}"
        for entity in entities
        for name in sorted(entity.names - {entity.name})
    )
    note = f"Renamed {noun} are identified by their content: {abbreviate_list(list(renames))}."
    return [note] if renames else []


def abbreviate_list(texts: Sequence[str], max_count: int = 6) -> str:
    omitted_count = len(texts) - max_count
    return ", ".join(texts[:max_count]) + f", and {omitted_count} more" * (omitted_count > 0)
