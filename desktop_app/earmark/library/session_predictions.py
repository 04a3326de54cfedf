"""Prediction of scores for a whole library from the answers in session logs."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from earmark import Items, Learner
from earmark.errors import EarmarkError
from earmark.library.index import Library
from earmark.model.arrays import Floats
from earmark.progress import Progress
from earmark.session.log.record import SessionRecord
from earmark.session.store.collection import load_sessions
from earmark.study.steps.base.adaptive import LearningStep

_Response = tuple[LearningStep, list[Path], object]


@dataclass(frozen=True, eq=False)
class Predictions:
    scores: dict[str, Floats]  # question -> predicted scores, shape (tracks,)
    notes: list[str]


def predict_from_sessions(
    library: Library, source: Path, progress: Progress | None = None
) -> Predictions:
    """Fit each question to the pooled answers in `source`, a log or a directory of logs."""
    collection = load_sessions(source, progress)
    questions = _group_responses(collection.records)
    if not questions:
        raise EarmarkError(
            f"{source}: no session there compares or rates audio files. "
            "Choose a session of a preference or emotion study."
        )
    paths = list({path: 0 for rows in questions.values() for _, trial, _ in rows for path in trial})
    if missing := next((path for path in paths if not path.is_file()), None):
        raise EarmarkError(
            f"{missing}: this stimulus of {source} is missing. Restore the study and its audio to "
            "the location that they had during the session."
        )
    extended_library, indices = library.include_files(paths, progress)
    index_by_path = dict(zip(paths, indices, strict=True))
    items = Items(range(len(extended_library.tracks)), extended_library.features)
    scores = {}
    for question, responses in questions.items():
        # Use the retrieval prior: a study has too few stimuli to estimate feature relevance.
        learner = Learner(items, goal="retrieve", **responses[0][0].get_answer_options())
        for step, trial, value in responses:
            stimuli = [index_by_path[path] for path in trial]
            if len(set(stimuli)) == len(stimuli):  # identical files map to the same track
                learner.tell(stimuli, value, answer=step.get_answer_options()["answer"])
        scores[question] = learner.scores().mean[: len(library.tracks)]
    return Predictions(scores, collection.notes)


def _group_responses(records: list[SessionRecord]) -> dict[str, list[_Response]]:
    questions = defaultdict(list)
    for record in records:
        directory = Path(record.header.study_path).parent
        for index, step in enumerate(record.study.steps):
            if isinstance(step, LearningStep):
                step_record, labels = record.build_step_record(index), record.get_step_labels(index)
                for answer in step_record.answers:
                    trial = [
                        directory / step_record.stimuli[stimulus_id].path
                        for stimulus_id in answer.trial.stimuli
                    ]
                    response: _Response = step, trial, answer.value
                    questions[labels.get_question(answer.trial.question)].append(response)
    return questions
