"""Exported rows of the steps in which a learner selects trials among items."""

from collections.abc import Iterator
from typing import Any

from earmark.session.export.rows import Cells, Row, build_pad_rows, build_pair_playback_cells
from earmark.session.log.record import StepRecord
from earmark.session.responses import get_winner
from earmark.session.trial import Answer
from earmark.study.phrases import Phrases
lazy from earmark.session.steps.grade import to_slider_position
lazy from earmark.study.steps.best_worst import BestWorst
lazy from earmark.study.steps.compare import Compare
lazy from earmark.study.steps.grade import Grade
lazy from earmark.study.steps.odd import Odd
lazy from earmark.study.steps.pick import Pick
lazy from earmark.study.steps.rank import Rank
lazy from earmark.study.steps.rate import Rate


def build_compare_rows(record: StepRecord[Compare]) -> Iterator[Row]:
    for answer in record.answers:
        slider = answer.value if record.step.answer == "degree" else None
        yield _build_pair_row(record, answer, answer.value, {"slider": slider})


def build_grade_rows(record: StepRecord[Grade]) -> Iterator[Row]:
    for answer in record.answers:
        slider = to_slider_position(record.step, answer.value)
        cells = {"slider": slider, "grade": record.step.grades[answer.value]}
        yield _build_pair_row(record, answer, slider, cells)


def build_pick_rows(record: StepRecord[Pick]) -> Iterator[Row]:
    for answer in record.answers:
        names = record.get_stimulus_names(answer.trial)
        ranks = ({"rank": 1 if pad == answer.value else None} for pad in range(len(names)))
        yield from build_pad_rows("rankings", answer, names, ranks)


def build_best_worst_rows(record: StepRecord[BestWorst]) -> Iterator[Row]:
    """The best has rank 1, the worst has the last rank, and the others have none."""
    for answer in record.answers:
        names = record.get_stimulus_names(answer.trial)
        ranks_by_pad = dict(zip(answer.value, (1, len(names)), strict=True))
        ranks = ({"rank": ranks_by_pad.get(pad)} for pad in range(len(names)))
        yield from build_pad_rows("rankings", answer, names, ranks)


def build_rank_rows(record: StepRecord[Rank]) -> Iterator[Row]:
    for answer in record.answers:
        names = record.get_stimulus_names(answer.trial)
        ranks = ({"rank": answer.value.index(pad) + 1} for pad in range(len(names)))
        yield from build_pad_rows("rankings", answer, names, ranks)


def build_rate_rows(record: StepRecord[Rate]) -> Iterator[Row]:
    step = record.step
    labels = step.labels or [Phrases()(key) for key in step.label_phrase_keys]
    low, high = step.rating_range
    for answer in record.answers:
        ratings = (
            {
                "rating": step.to_rating(value),
                "label": labels[value] if step.category_count else None,
            }
            | {"scale_from": low, "scale_to": high}
            for value in answer.value
        )
        yield from build_pad_rows(
            "ratings", answer, record.get_stimulus_names(answer.trial), ratings
        )


def build_triad_rows(record: StepRecord[Odd]) -> Iterator[Row]:
    for answer in record.answers:
        names = record.get_stimulus_names(answer.trial)
        cells = dict(zip("abc", names, strict=True)) | {"odd": names[answer.value]}
        yield Row("triads", cells, answer)


def build_embedding_rows(record: StepRecord[Odd]) -> Iterator[Row]:
    """Yield each item's coordinates in the similarity embedding; triads give no scores."""
    for question, summary in (record.summary or {}).items():
        for stimulus_id, (x, y) in summary.get("report", {}).get("map", {}).items():
            stimulus = record.stimuli[stimulus_id]
            keys = {"question": question, "programme": stimulus.programme, "item": stimulus.name}
            yield Row("likeness", keys | {"x": round(x, 5), "y": round(y, 5)})


def _build_pair_row(
    record: StepRecord[Any], answer: Answer, position: float | None, response_cells: Cells
) -> Row:
    names = record.get_stimulus_names(answer.trial)
    cells = {"a": names[0], "b": names[1], "winner": get_winner(names, position), **response_cells}
    cells["predicted_a"] = answer.trial.detail.get("predicted")
    return Row("answers", cells | build_pair_playback_cells(answer), answer)
