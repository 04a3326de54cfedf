"""The paragraph on the subjects, their sessions and the equipment."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PureWindowsPath
from statistics import median

from earmark.analysis.wording import format_count, format_count_range, format_list
lazy from earmark.session.log.events import BreakEvent
lazy from earmark.session.log.record import SessionRecord
lazy from earmark.session.trial import Answer

_PRELIMINARIES = {
    "consent": "gave consent on screen",
    "questionnaire": "answered a questionnaire",
    "audiogram": "had their audiogram entered",
    "sides": "did a left/right check of the headphones",
    "familiarise": "heard examples of the stimuli",
    "rest": "had a timed break",
}


def describe_participants(records: Sequence[SessionRecord]) -> str:
    """`records` are the sessions of one study."""
    parts = _describe_sample, _describe_equipment, _describe_level, _describe_session
    return " ".join([*describe(records) for describe in parts])


def _describe_sample(records: Sequence[SessionRecord]) -> Iterator[str]:
    headers = [record.header for record in records]
    groups = {header.subject: header.group for header in headers}
    noun = "simulated listener" if headers[0].mode == "simulated" else "subject"
    first_day, *later_days = sorted({f"{header.time:%Y-%m-%d}" for header in headers})
    days = f"between {first_day} and {later_days[-1]}" if later_days else f"on {first_day}"
    session_counts = Counter(header.subject for header in headers).values()
    sessions = format_count_range(session_counts, "session")
    suffix = " each" * (len(groups) > 1)
    yield f"{format_count(len(groups), noun)} took part {days}, in {sessions}{suffix}."
    if len(set(session_counts)) > 1:
        yield f"There were {len(records):,} sessions in all."
    if any(groups.values()):
        sizes = sorted(Counter(group or "no group" for group in groups.values()).items())
        yield f"The groups were {format_list(f'{name} (n = {size})' for name, size in sizes)}."
    minutes = median(
        sum(answer.metrics.response_time for answer in record.logged_answers.values()) / 60
        for record in records
    )
    session = "The median session" if len(records) > 1 else "The session"
    yield f"{session} had {minutes:.1f} minutes of listening and answering."
    if unfinished_count := sum(record.ending != "finished" for record in records):
        sessions = format_count(unfinished_count, "session was", "sessions were")
        yield f"{sessions} not finished; the answers given are included."


def _describe_equipment(records: Sequence[SessionRecord]) -> Iterator[str]:
    equipment = [entry for record in records for entry in record.equipment]
    versions = _format_distinct(record.header.versions.get("earmark") for record in records)
    text = f"The test ran in Earmark {versions}".strip()
    if devices := _format_distinct(entry.get("device") for entry in equipment):
        text += f", through {devices} at {_format_distinct(e.get('rate') for e in equipment)} Hz"
    if (booth_count := len({entry.get("computer") for entry in equipment} - {None})) > 1:
        text += f", on {booth_count} computers"
    yield f"{text}."
    filters = (record.study.headphone_filter for record in records)
    if names := _format_distinct(PureWindowsPath(n).name for f in filters if f for n in f.names):
        yield f"The headphones were equalised with {names}."
    answers = [answer for record in records for answer in record.answers if answer.trial.is_scored]
    if dropout_count := sum(answer.metrics.dropout_count > 0 for answer in answers):
        yield f"Playback dropped out in {dropout_count} of {format_count(len(answers), 'trial')}."


def _describe_level(records: Sequence[SessionRecord]) -> Iterator[str]:
    equipment = [entry for record in records for entry in record.equipment]
    if levels := [entry["level_db_spl"] for entry in equipment if entry.get("level_db_spl")]:
        yield f"The calibrated playback level was {_format_span(levels)} dB SPL."
        calibrations = [entry.get("calibration", {}) for entry in equipment]
        for key, noun in (("weighting", "meter's weighting"), ("coupler", "coupler")):
            if text := _format_distinct(calibration.get(key) for calibration in calibrations):
                yield f"The {noun} was {text}."
    if uncalibrated_count := sum(not r.equipment[0].get("level_db_spl") for r in records):
        scope = f" in {format_count(uncalibrated_count, 'session')}" * bool(levels)
        yield f"The sound pressure level was not calibrated{scope}."
    if attenuations_db := [-answer.value for answer in _list_answers(records, "level")]:
        reference = "the calibrated level" if levels else "the study's level"
        yield (
            f"Subjects set a comfortable level, {_format_span(attenuations_db)} dB below "
            f"{reference}."
        )


def _describe_session(records: Sequence[SessionRecord]) -> Iterator[str]:
    if done := [text for kind, text in _PRELIMINARIES.items() if _list_answers(records, kind)]:
        yield f"Subjects {format_list(done)}."
    study = records[-1].study
    limits = {"trials": study.break_every_trials, "minutes": study.break_every_minutes}
    interval = " or ".join(f"{limit:g} {unit}" for unit, limit in limits.items() if limit)
    if interval and any(isinstance(e, BreakEvent) for record in records for e in record.events):
        yield f"A break of at least {study.break_minutes:g} min followed every {interval}."
    rights = {"pause": study.subject_pause, "undo their last answer": study.subject_undo}
    if any(rights.values()):
        yield f"Subjects could {format_list(filter(rights.get, rights))}."
    if undone_count := sum(len(record.undone_trial_numbers) for record in records):
        total = sum(len(record.logged_answers) for record in records)
        verb = "was" if undone_count == 1 else "were"
        yield f"Of {format_count(total, 'answer')}, {undone_count:,} {verb} undone and replaced."


def _list_answers(records: Sequence[SessionRecord], kind: str) -> list[Answer]:
    return [
        answer
        for record in records
        for answer in record.answers
        if record.study.steps[answer.trial.step_index].kind == kind
    ]


def _format_span(values: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(f"{round(v, 1):zg}" for v in (min(values), max(values))))


def _format_distinct(values: Iterable[object]) -> str:
    return format_list(dict.fromkeys(str(value) for value in values if value))
