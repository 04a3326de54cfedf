"""The row type of exported tables, and the cells that several step kinds share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from earmark.session.trial import Answer

type Cells = dict[str, Any]


@dataclass(frozen=True)
class Row:
    """One row of an exported table.

    `build_tables` adds the session and step columns and, if `answer` is set, the trial columns.
    """

    table: str  # the file name without `.csv`
    cells: Cells
    answer: Answer | None = None


def build_pad_rows(
    table: str, answer: Answer, names: Sequence[str], pad_cells: Iterable[Cells]
) -> Iterator[Row]:
    """Yield one row per pad of `answer`. `names` and `pad_cells` have one entry per pad."""
    plays = dict(enumerate(answer.metrics.play_counts))
    heard = dict(enumerate(answer.metrics.played_seconds))
    for pad, (name, cells) in enumerate(zip(names, pad_cells, strict=True)):
        playback = {"pad": pad + 1, "plays": plays.get(pad), "heard": heard.get(pad)}
        yield Row(table, {"item": name, **cells, **playback}, answer)


def build_pair_playback_cells(answer: Answer) -> Cells:
    """Return the play count and the seconds played of pads a and b."""
    metrics = answer.metrics
    cells: Cells = dict(zip(("plays_a", "plays_b"), metrics.play_counts, strict=False))
    return cells | dict(zip(("heard_a", "heard_b"), metrics.played_seconds, strict=False))
