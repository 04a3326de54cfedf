"""Exported rows of one subject's scores, and of the live model's predictions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

# Lazy, because a worker process that unpickles a `ScoreJob` needs only the model.
lazy from earmark.learning.individual import ResponseSet, WeightedResponse, fit_scores_on_one_scale
lazy from earmark.session.export.rows import Cells, Row
lazy from earmark.session.log.record import StepRecord

_Z95 = 1.959964


@dataclass(frozen=True)
class ScoreJob:
    """Responses whose scores share their hyperparameters. It is cheap to send to a process."""

    question: str
    sets: Mapping[str, ResponseSet]  # by programme
    options: Mapping[str, Any]  # of the `Learner`


def fit_score_cells(job: ScoreJob) -> list[Cells]:
    """Return the cells of each item of each programme."""
    all_scores, rows = fit_scores_on_one_scale(list(job.sets.values()), **job.options), []
    for (programme, (names, responses)), scores in zip(job.sets.items(), all_scores, strict=True):
        answer_counts = Counter(name for response in responses for name in response.trial)
        for name, mean, sd in zip(names, scores.mean, scores.sd, strict=True):
            keys = {"question": job.question, "programme": programme, "item": name}
            rows.append({**keys, **_format_estimate(mean, sd), "answers": answer_counts[name]})
    return rows


def iter_score_jobs(record: StepRecord[Any]) -> Iterator[ScoreJob]:
    """Yield the fits of each question: pooled over the programmes of a grid, and in each."""
    step = record.step
    options = {"likelihood": step.model.likelihood, "inference": step.model.inference}
    options |= step.get_answer_options()
    # Comparisons are fitted for each programme alone, as `earmark fit --subjects` does.
    is_rated = options["answer"] in ("rating", "category")
    for question in step.questions:
        sets = _collect_responses(record, question).items()
        for _, group in groupby(sets, lambda item: bool(item[0]) if is_rated else item[0]):
            yield ScoreJob(question, dict(group), options)


def _collect_responses(record: StepRecord[Any], question: str) -> dict[str, ResponseSet]:
    """Return the responses in each programme that has any. The key "" has all those of a grid."""
    stimuli = record.stimuli.values()
    names: dict[str, dict[str, None]] = defaultdict(dict)
    if all(stimulus.condition or not stimulus.programme for stimulus in stimuli):
        names[""] = dict.fromkeys(stimulus.name for stimulus in stimuli)
    for stimulus in stimuli:
        names[stimulus.programme][stimulus.name] = None
    responses = defaultdict(list)
    for answer in record.get_answers(question):
        response = WeightedResponse(record.get_stimulus_names(answer.trial), answer.value)
        for programme in () if answer.trial.is_null_pair else {"", answer.trial.programme}:
            responses[programme].append(response)
    return {key: ResponseSet(list(names[key]), responses[key]) for key in names if key in responses}


def build_prediction_rows(record: StepRecord[Any]) -> Iterator[Row]:
    """Yield the live model's final estimates, which also use features and the panel prior."""
    for question, summary in (record.summary or {}).items():
        if predicted := summary.get("predicted"):
            columns = record.stimuli.values(), predicted["mean"], predicted["sd"]
            for stimulus, mean, sd in zip(*columns, strict=True):
                keys = {
                    "question": question,
                    "programme": stimulus.programme,
                    "item": stimulus.name,
                }
                yield Row("predictions", keys | _format_estimate(mean, sd))


def _format_estimate(mean: float, sd: float) -> Cells:
    cells = {"mean": mean, "sd": sd, "low95": mean - _Z95 * sd, "high95": mean + _Z95 * sd}
    return {name: round(float(value), 5) for name, value in cells.items()}
