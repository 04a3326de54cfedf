"""The report's section on an odd-one-out task."""

from collections.abc import Iterator
from functools import partial

from earmark.analysis.figures.scores import draw_similarity
from earmark.analysis.report.document import Part, Plot, Text
from earmark.analysis.statistics.summaries import ResultRows, compute_similarity
from earmark.analysis.wording import format_count

_MAX_ITEMS = 500


def iter_triad_parts(question: str, triads: ResultRows) -> Iterator[Part]:
    item_count = len({row[pad] for row in triads for pad in "abc"})
    yield Text(
        f"The odd one out for {question} was chosen in {format_count(len(triads), 'triad')} of "
        f"{format_count(item_count, 'item')}."
    )
    if item_count <= _MAX_ITEMS:
        yield Plot(
            f"{question} similarity",
            "Similarity: the proportion of a pair's triads in which the third item was chosen as "
            "odd (chance is 1/3). A blank cell marks a pair that shared no triad.",
            partial(draw_similarity, *compute_similarity(triads)),
        )
