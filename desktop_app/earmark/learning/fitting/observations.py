"""Responses: their validation, their history, and their aggregation into observation blocks."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from earmark.errors import EarmarkError
from earmark.learning.fitting.answer_model import OFFSET_SDS, RESPONSE_FORMATS, AnswerModel
from earmark.learning.names import AnswerKind
from earmark.learning.spaces.base import Key
from earmark.learning.validation import is_integer, is_number, to_list
from earmark.model.arrays import Floats, Ints
from earmark.model.blocks import Block, ContrastBlock, RankingBlock
from earmark.model.families import make_best_worst_family, make_ranking_family

_LINE_POSITION_COUNT = 7


class Observation(NamedTuple):
    """The value `y` of a pair or single stimulus, or a ranking of the first `rank_count` keys."""

    kind: AnswerKind
    keys: tuple[Key, ...]
    y: float = 0.0
    rank_count: int = 0


def parse_response(
    model: AnswerModel, kind: AnswerKind, keys: tuple[Key, ...], response: Any
) -> list[Observation]:
    """Validate `response` to the stimuli `keys`, and split it into independent observations."""
    response_format, size = RESPONSE_FORMATS[kind], len(keys)
    check_trial_size(kind, size)
    if kind == "line":
        return [_parse_line(keys, _parse_index(response, size))]
    if kind == "best_worst":
        return [_parse_best_worst(keys, response)]
    if not response_format.paired:
        is_scalar = size == 1 and np.isscalar(response)
        values = [response] if is_scalar else to_list(response, f"A {kind} answer")
        if len(values) != size:
            raise EarmarkError(
                f"response must have one value for each of {size} stimuli, got {len(values)}."
            )
        parse = _PARSERS[kind]
        return [Observation(kind, (k,), parse(v, model)) for k, v in zip(keys, values, strict=True)]
    if kind in _PARSERS:
        return [Observation(kind, keys, _PARSERS[kind](response, model))]
    if kind == "choice" and size == 2:
        return [
            Observation(
                kind, keys, 0.0 if response is None else 2 * _parse_index(response, 2) - 1.0
            )
        ]
    choices = to_list(response, "A ranking") if kind == "ranking" else [response]
    order = [_parse_index(pick, size) for pick in choices]
    if not order or len(set(order)) < len(order):
        raise EarmarkError(f"A ranking must list distinct indices, best first, got {response!r}.")
    unranked = [i for i in range(size) if i not in order]
    ordered = tuple(keys[i] for i in order + unranked)
    return [Observation(kind, ordered, rank_count=min(len(order), size - 1))]


def _parse_best_worst(keys: tuple[Key, ...], response: object) -> Observation:
    """Return the keys with the best first and the worst last."""
    indices = [_parse_index(pick, len(keys)) for pick in to_list(response, "A best_worst answer")]
    if len(indices) != 2 or indices[0] == indices[1]:
        raise EarmarkError(
            f"A best_worst answer must be two distinct indices, (best, worst), got {response!r}."
        )
    middle = [key for index, key in enumerate(keys) if index not in indices]
    return Observation("best_worst", (keys[indices[0]], *middle, keys[indices[1]]), rank_count=1)


def list_line_positions(size: int) -> Ints:
    """Return a few evenly spaced indices into a line of `size` settings."""
    return np.linspace(0, size - 1, min(size, _LINE_POSITION_COUNT)).round().astype(np.intp)


def _parse_line(keys: tuple[Key, ...], index: int) -> Observation:
    """Return the choice of `keys[index]` over a few evenly spaced positions of the line.

    Adjacent positions sound the same, so they would add cost to the fit and no information.
    """
    positions = list_line_positions(len(keys))
    others = np.delete(positions, np.abs(positions - index).argmin())
    distinct_keys = tuple(dict.fromkeys(keys[position] for position in (index, *others)))
    if len(distinct_keys) < 2:
        raise EarmarkError("A line trial must have at least 2 distinct settings.")
    return Observation("line", distinct_keys, rank_count=1)


def check_trial_size(kind: AnswerKind, size: int) -> None:
    response_format = RESPONSE_FORMATS[kind]
    if response_format.fixed_size and size != response_format.trial_size:
        raise EarmarkError(
            f"A {kind} trial must have {response_format.trial_size} stimuli, got {size}."
        )
    if size < (min_size := 2 if response_format.paired else 1):
        raise EarmarkError(f"A {kind} trial must have at least {min_size} stimuli, got {size}.")


def _parse_index(value: object, count: int, description: str = "the index of a stimulus") -> int:
    if not (is_integer(value) and 0 <= value < count):
        raise EarmarkError(f"response must be {description}, from 0 to {count - 1}, got {value!r}.")
    return int(value)


def _parse_scale_value(value: object, model: AnswerModel) -> float:
    if not (is_number(value) and 0 <= value <= 1):
        raise EarmarkError(f"response must be a number from 0 to 1, got {value!r}.")
    return float(value)


def _parse_category(value: object, model: AnswerModel) -> float:
    return float(_parse_index(value, model.categories or 0, "the index of a category"))


def _parse_label(value: object, model: AnswerModel) -> float:
    if not (isinstance(value, bool | np.bool_) or (is_integer(value) and value in (0, 1))):
        raise EarmarkError(f"A label must be True or False, got {value!r}.")
    return 1.0 if value else -1.0


_PARSERS: dict[AnswerKind, Callable[[object, AnswerModel], float]] = {
    "degree": _parse_scale_value,
    "rating": _parse_scale_value,
    "graded": _parse_category,
    "category": _parse_category,
    "label": _parse_label,
}


class ResponseRecord(NamedTuple):
    handle: int
    trial: tuple[Key, ...]
    observations: list[Observation]
    weight: float


class HistoryVersion(NamedTuple):
    """Identifies a prefix of the history. Handles only increase, so the last one suffices."""

    answer_count: int
    last_handle: int


class History:
    """The responses that have not been retracted, in the order received."""

    def __init__(self) -> None:
        self.records: list[ResponseRecord] = []
        self.last_handle = 0
        self._position_counts: Counter[tuple[Key, int]] = Counter()

    def __len__(self) -> int:
        return len(self.records)

    def add_response(
        self, trial: tuple[Key, ...], observations: list[Observation], weight: float
    ) -> int:
        self.last_handle += 1
        self.records.append(ResponseRecord(self.last_handle, trial, observations, weight))
        for position, key in enumerate(trial):
            self._position_counts[key, position] += 1
        return self.last_handle

    def remove_response(self, handle: int) -> None:
        index = len(self)
        if is_integer(handle):
            index = bisect_left(self.records, handle, key=lambda record: record.handle)
        if index == len(self) or self.records[index].handle != handle:
            raise EarmarkError(
                f"No answer has the handle {handle!r}. Pass a value returned by tell, at most once."
            )
        for position, key in enumerate(self.records.pop(index).trial):
            self._position_counts[key, position] -= 1

    def get_version(self, answer_count: int) -> HistoryVersion:
        return HistoryVersion(
            answer_count, self.records[answer_count - 1].handle if answer_count else 0
        )

    def contains_version(self, version: HistoryVersion) -> bool:
        return (
            version.answer_count <= len(self) and self.get_version(version.answer_count) == version
        )

    def count_presentations(self, key: Key, position: int) -> int:
        return self._position_counts[key, position]

    def list_stimulus_keys(self) -> list[Key]:
        """Return the distinct stimuli of all responses, in order of first occurrence."""
        return list(dict.fromkeys(chain.from_iterable(record.trial for record in self.records)))


@dataclass(frozen=True)
class AggregatedObservations:
    """Observation blocks, duplicates merged. The latent values are the offsets, then `keys`."""

    keys: list[Key]
    blocks: list[Block]
    kinds: set[AnswerKind]

    @classmethod
    def from_records(
        cls, records: Sequence[ResponseRecord], model: AnswerModel
    ) -> AggregatedObservations:
        counts: dict[Observation, float] = defaultdict(float)
        for record in records:
            for observation in record.observations:
                counts[observation] += record.weight
        keys = list(dict.fromkeys(chain.from_iterable(observation.keys for observation in counts)))
        latent_indices = {key: i for i, key in enumerate(keys, len(OFFSET_SDS))}
        groups: dict[tuple[AnswerKind, int, int], list[Observation]] = defaultdict(list)
        for observation in counts:
            groups[observation.kind, len(observation.keys), observation.rank_count].append(
                observation
            )
        blocks: list[Block] = []
        for (kind, size, rank_count), group in groups.items():
            index = np.array(
                [latent_indices[key] for observation in group for key in observation.keys]
            ).reshape(-1, size)
            count = np.array([counts[observation] for observation in group], dtype=float)
            if rank_count:
                family = (
                    make_best_worst_family(lapses=True)
                    if kind == "best_worst"
                    else make_ranking_family(rank_count, lapses=True)
                )
                blocks.append(RankingBlock(family, index, count))
                continue
            y = np.array([observation.y for observation in group])
            ties = kind == "choice" and not y.all()
            if ties and model.get_likelihood_name(kind) == "probit":
                y += 1  # as categories 0, 1 and 2
            index = np.column_stack([index, np.full(len(y), RESPONSE_FORMATS[kind].offset_index)])
            signs = np.array([-1.0, 1.0, 1.0][2 - size :])
            blocks.append(ContrastBlock(model.make_family(kind, ties=ties), index, signs, y, count))
        return cls(keys, blocks, {kind for kind, _, _ in groups})


def collect_triplets(history: History, model: AnswerModel) -> tuple[list[Key], Ints, Floats]:
    """Return the keys, the triplets (rows, 3) of indices into them, odd first, and row counts."""
    observations = AggregatedObservations.from_records(
        [record for record in history.records if record.observations[0].kind == "odd"], model
    )
    if not observations.blocks:
        return [], np.zeros((0, 3), np.intp), np.zeros(0)
    (block,) = observations.blocks
    return observations.keys, block.index - len(OFFSET_SDS), block.count
