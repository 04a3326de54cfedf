"""A paragraph on each listening step."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from earmark.analysis.report.procedure.presentation import describe_playback, describe_stimuli
from earmark.analysis.report.procedure.selection import describe_selection, list_trials
from earmark.analysis.report.procedure.tasks import TASK_DESCRIBERS
from earmark.analysis.wording import format_count, format_count_range, format_list
from earmark.study.steps.base.reference import ReferenceStep
from earmark.study.steps.base.step import ListeningStep
from earmark.study.steps.tune import Tune
lazy from earmark.session.log.record import SessionRecord
lazy from earmark.session.tuning.response_modes import RESPONSE_MODES
lazy from earmark.study.definition import Study


def describe_steps(records: Sequence[SessionRecord]) -> Iterator[str]:
    """Describe the most common version of one study. Steps that read the same are merged."""
    versions = Counter(record.study_version for record in records)
    modal_version, count = versions.most_common(1)[0]
    if len(versions) > 1:
        yield (
            f"The study had {len(versions)} versions. The following describes the one that was "
            f"used in {count:,} of the {len(records):,} sessions."
        )
    records = [record for record in records if record.study_version == modal_version]
    paragraphs: Counter[str] = Counter()
    steps = [step for step in records[0].study.steps if step.kind in TASK_DESCRIBERS]
    for index, step in enumerate(records[0].study.steps):
        if step.kind in TASK_DESCRIBERS:
            paragraphs[" ".join(_describe_step(records, index))] += 1
    del paragraphs[""]
    for text, count in paragraphs.items():
        yield text if count == 1 else f"{text} There were {count} such parts."
    orders = {
        "counterbalanced across subjects by a Latin square": [s.counterbalance for s in steps],
        "randomised for each subject": [s.shuffle for s in steps],
    }
    for order, names in orders.items():
        if (count := len([*filter(None, names)])) > 1:
            parts = "these parts" if count == len(steps) else f"{count} of these parts"
            yield f"The order of {parts} was {order}."


def _describe_step(records: Sequence[SessionRecord], index: int) -> Iterator[str]:
    study = records[0].study
    role_counts = [
        Counter(a.trial.role for a in record.answers if a.trial.step_index == index)
        for record in records
    ]
    practice_counts = [counts["practice"] for counts in role_counts if counts]
    practice = format_count_range(practice_counts or [0], "practice trial")
    answered = [(r, s) for r in records if (s := r.build_step_record(index)).answers]
    if not answered:
        if any(practice_counts):
            yield f"A part for training only had {practice}, which were not analysed."
        return
    records, steps = zip(*answered, strict=True)
    step = steps[0].step
    yield from TASK_DESCRIBERS[step.kind](step, study)
    yield from _describe_questions(study, step)
    yield from describe_stimuli(study, steps)
    yield from describe_playback(step)
    yield from _describe_assignment(step)
    trials = format_count_range((len(list_trials(s)) for s in steps), "trial")
    suffix = f", and {practice} that {'was' if max(practice_counts) == 1 else 'were'} not analysed"
    yield f"A session had {trials} of this kind{suffix * any(practice_counts)}."
    yield from describe_selection(records, steps)
    if getattr(step, "feedback", False):
        yield "Subjects were told whether each answer was correct."


def _describe_assignment(step: ListeningStep) -> Iterator[str]:
    if step.programmes_per_subject:
        subset = format_count(step.programmes_per_subject, "programme")
        yield f"Each subject heard a subset of {subset}, balanced over subjects."
    if count := getattr(step, "stimuli_per_subject", None):
        yield f"Each subject rated {count} of each programme's stimuli, balanced over subjects."
    scopes = [
        f"{preposition} {noun}{'s' * (len(names) > 1)} {format_list(map(str, names))}"
        for preposition, noun, names in (("by", "group", step.groups), ("on", "visit", step.visits))
        if names
    ]
    if scopes:
        yield f"This part was done {' '.join(scopes)}."


def _describe_questions(study: Study, step: Any) -> Iterator[str]:
    wordings = [getattr(step, "wording", None)]
    if questions := getattr(step, "questions", None):
        wordings = [text or _get_default_wording(study, step) for text in questions.values()]
    if quotations := [f"“{wording}”" for wording in wordings if wording]:
        subject = "The prompts were" if len(quotations) > 1 else "The prompt was"
        yield f"{subject} {format_list(quotations)}{'' if quotations[-1][-2] in '.?!' else '.'}"
    if step.asks_together:
        yield "Every trial asked all of the questions, in an order counterbalanced across subjects."
    elif len(quotations) > 1:
        yield "Each question had its own block, in an order counterbalanced across subjects."


def _get_default_wording(study: Study, step: ListeningStep) -> str:
    if isinstance(step, Tune):
        return study.translate(RESPONSE_MODES[step.answer].question_phrase)
    key = step.default_wording_key if isinstance(step, ReferenceStep) else f"{step.kind}.wording"
    return study.translate(key)
