"""Exported rows of the steps that play processor settings: tune, tournament, threshold, adjust."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from earmark.session.export.rows import Cells, Row, build_pair_playback_cells
from earmark.session.log.record import StepRecord
from earmark.session.responses import get_winner, is_target_chosen, label_answer
from earmark.session.trial import Answer
lazy from earmark.session.steps.adjust import get_adjustment
lazy from earmark.session.steps.threshold import get_parameter_value
lazy from earmark.session.steps.tournament import count_wins
lazy from earmark.session.tuning.curves import get_response_curves
lazy from earmark.session.tuning.results import iter_outcomes
lazy from earmark.session.tuning.track import ThresholdTrack
lazy from earmark.sound.processors import Range
lazy from earmark.study.steps.adjust import Adjust
lazy from earmark.study.steps.threshold import Threshold
lazy from earmark.study.steps.tournament import Tournament
lazy from earmark.study.steps.tune import Tune


def build_tune_rows(record: StepRecord[Tune]) -> Iterator[Row]:
    step, search = record.step, {"search": record.step.get_label(record.index)}
    for question in step.questions:
        answers = [label_answer(answer, step.processor) for answer in record.get_answers(question)]
        for index, answer in enumerate(answers):
            stimuli = answer.trial.stimuli
            if step.answer == "board":
                cells = _build_board_cells(stimuli[-1], [a.value[index] for a in answers[index:]])
                yield Row("setting_ratings", search | cells, answer)
            elif step.answer == "line":
                cells = _build_setting_cells(stimuli[answer.value])
                cells |= _build_setting_cells(stimuli[0], "a")
                cells |= _build_setting_cells(stimuli[-1], "b")
                cells["slider"] = answer.value / (len(stimuli) - 1)
                yield Row("setting_lines", search | cells, answer)
            elif step.answer == "rating":
                cells = _build_setting_cells(stimuli[0]) | {"rating": answer.value}
                yield Row("setting_ratings", search | cells, answer)
            else:
                cells = _build_pair_cells(answer, has_slider=step.answer == "degree")
                yield Row("setting_pairs", search | cells, answer)


def build_best_setting_rows(record: StepRecord[Tune]) -> Iterator[Row]:
    """Yield each question's best setting, and its response curve if the processor has one."""
    step, search = record.step, {"search": record.step.get_label(record.index)}
    for outcome in iter_outcomes(record):
        result, keys = outcome.individual, search | {"question": outcome.question}
        recommended = step.processor.label_setting(outcome.recommended.best)
        for name, value in step.processor.label_setting(result.best).items():
            cells: Cells = {
                "parameter": name,
                "best": value,
                "low90": result.low[name],
                "high90": result.high[name],
                "recommended": recommended[name],
                "answers": len(outcome.answers),
                "settled": round(result.convergence, 3),
                "gain_left": round(result.expected_regret, 3),
                **_build_range_cells(step.processor.parameters[name]),
            }
            if isinstance(value, str):  # unordered values have no bounds
                cells |= dict.fromkeys(("low90", "high90", "range_from", "range_to"))
                cells["scale"] = "categorical"
            yield Row("settings", keys | cells)
        if curves := get_response_curves(step.processor, outcome.rate):
            axis_names = {"x_name": curves.x_name, "y_name": curves.y_name}
            for x, y in (
                np.column_stack([curves.x, curves.compute_curve(result.best)]).round(3).tolist()
            ):
                yield Row("curves", {**keys, **axis_names, "x": x, "y": y})


def build_tournament_rows(record: StepRecord[Tournament]) -> Iterator[Row]:
    for answer in record.answers:
        detail = answer.trial.detail
        assert record.processor
        stimuli = label_answer(answer, record.processor).trial.stimuli
        recommended, rival = stimuli[:: -1 if detail["pad"] else 1]
        cells = {name: detail[name] for name in ("search", "rival", "after")}
        cells |= {"recommended_pad": "ab"[detail["pad"]], "won": is_target_chosen(answer)}
        cells |= _build_setting_cells(recommended, "recommended")
        cells |= _build_setting_cells(rival or dict.fromkeys(recommended), "rival")
        yield Row("tournament_trials", cells | build_pair_playback_cells(answer), answer)
    for (rival, after), counts in count_wins(record.answers).items():
        first = record.answers[0].trial
        match = {"search": first.detail["search"], "rival": rival, "after": after}
        test = {
            "trials": counts.trial_count,
            "wins": counts.correct_count,
            "p": float(f"{counts.p_value:.6g}"),
        }
        yield Row("tournaments", {"question": first.question, **match, **test})


def build_threshold_rows(record: StepRecord[Threshold]) -> Iterator[Row]:
    step = record.step
    for answer in record.answers:
        cells = {
            "value": get_parameter_value(answer),
            "intervals": step.intervals,
            "processed": answer.trial.detail["pad"] + 1,
            "chosen": answer.value + 1,
            "correct": is_target_chosen(answer),
        }
        if step.conditions:
            cells["condition"] = step.conditions_by_value[get_parameter_value(answer)]
        yield Row("threshold_trials", cells, answer)
    if record.answers:
        track = ThresholdTrack(step, record.answers[0].trial.detail["easiest"])
        keys = {"parameter": step.parameter, "method": step.method}
        extent: Cells = {"trials": len(record.answers), **_build_range_cells(step.parameter_range)}
        yield Row("thresholds", {**keys, **track.summarize_threshold(record.answers), **extent})


def build_adjustment_rows(record: StepRecord[Adjust]) -> Iterator[Row]:
    step = record.step
    for answer in record.answers:
        start, value = get_adjustment(answer)
        cells = {"parameter": step.parameter, "start": start, "value": value, "target": step.target}
        cells |= _build_range_cells(step.processor.parameters[step.parameter])
        yield Row("adjustments", cells, answer)


def _build_range_cells(span: Range) -> Cells:
    return {"range_from": span.low, "range_to": span.high, "scale": "log" if span.log else "linear"}


def _build_setting_cells(setting: Mapping[str, Any], prefix: str = "") -> Cells:
    """Return one cell per parameter. Brackets prevent collisions with other column names."""
    return {f"{prefix}[{name}]": value for name, value in setting.items()}


def _build_pair_cells(answer: Answer, *, has_slider: bool) -> Cells:
    a, b = answer.trial.stimuli
    return {
        **_build_setting_cells(a, "a"),
        **_build_setting_cells(b, "b"),
        "chosen": get_winner(["a", "b"], answer.value),
        "slider": answer.value if has_slider else None,
        "predicted_a": answer.trial.detail.get("predicted"),
        **build_pair_playback_cells(answer),
    }


def _build_board_cells(setting: Mapping[str, Any], ratings: Sequence[float]) -> Cells:
    """Return the cells of `setting`, given its rating in every trial since it was added."""
    move_count = int(np.count_nonzero(np.diff(ratings)))
    history = {"rating": ratings[-1], "first_rating": ratings[0], "moves": move_count}
    return _build_setting_cells(setting) | history
