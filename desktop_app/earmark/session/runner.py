"""The state machine of one session: it selects trials, logs answers and replays a log.

The booth and simulated subjects drive it through the same methods.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from earmark.errors import EarmarkError
from earmark.session.breaks import BreakSchedule
from earmark.session.equipment import (
    Equipment,
    describe_equipment_change,
    get_ceiling_dbfs,
    has_equipment_changed,
)
from earmark.session.log.events import (
    ActivityEvent,
    AnswerEvent,
    BreakEvent,
    EndEvent,
    Ending,
    PersonalEvent,
    ResumeEvent,
    StartEvent,
    TrialEvent,
    UndoEvent,
    parse_trial,
)
from earmark.session.log.header import SessionHeader
from earmark.session.log.jsonl import encode_line
from earmark.session.log.record import SessionRecord, read_record
from earmark.session.log.session_log import SessionLog, Timestamp, get_timestamp
from earmark.session.plot_data import AnswerRow, SessionSnapshot
from earmark.session.question_tracker import QuestionTracker
from earmark.session.randomization import derive_seed
from earmark.session.steps.joint_trials import (
    build_trial_page,
    describe_trial_answer,
    is_valid_trial_response,
)
from earmark.session.steps.logic import SharedSessionState, StepContext, StepLogic
from earmark.session.steps.registry import get_logic_class
from earmark.session.store.catalogue import SessionEntry
from earmark.session.trial import Answer, Page, PlaybackMetrics, Sound, Trial
from earmark.storage.name_matching import resolve_path
from earmark.study.design import assign_programmes, restrict_resources
from earmark.study.steps.base.step import ListeningStep
from earmark.study.validation.validated_study import ValidatedStudy


class SessionRunner:
    """Logs each state change before applying it, so a call that fails to log can be retried.

    `find_earlier_sessions` takes the header and a step index. Pass `record` to resume a logged
    session.
    """

    def __init__(
        self,
        validated_study: ValidatedStudy,
        header: SessionHeader,
        session_log: SessionLog,
        find_earlier_sessions: Callable[[SessionHeader, int], Sequence[SessionEntry]],
        record: SessionRecord | None = None,
    ) -> None:
        self.validated_study, self.header, self.log = validated_study, header, session_log
        self.trial: Trial | None = None  # presented and not yet answered
        self.ending: Ending | None = None
        self.feedback: bool | None = None
        self._find_earlier_sessions = find_earlier_sessions
        self._logics: dict[int, StepLogic[Any, Any]] = {}
        self._equipment: Equipment = header.equipment
        self._shared_state = SharedSessionState(ceiling_dbfs=get_ceiling_dbfs(header.equipment))
        self._initial_values: dict[tuple[int, str], Any] = {}
        self._active_answers = self._shared_state.answers
        self._is_after_undo = False
        self._answer_counts: Counter[int] = Counter()  # answered listening trials, by step index
        self._answer_rows: dict[int, AnswerRow] = {}
        self._errors: list[str] = []
        self._last_trial_number = 0
        self._step_position = 0  # index into `header.step_order`
        # Steps whose next trial replaces one that was undone after feedback.
        self._rerandomized_steps: set[int] = set()
        self._question_tracker = QuestionTracker()
        self._breaks = BreakSchedule(validated_study.study)
        # The (trial count, seconds) of each step, for this subject's programmes.
        self.step_estimates = validated_study.estimate_steps(header.subject_number)
        self._is_replaying = record is not None  # replayed events are already logged
        if record is not None:
            self._replay_log(record)
            self._is_replaying = False

    @property
    def is_on_break(self) -> bool:
        """Whether an inserted break precedes the current trial."""
        is_listening_trial = self.trial is not None and self.trial.role != "form"
        return is_listening_trial and self._breaks.is_due(self._active_answers)

    def get_logic(self, index: int) -> StepLogic[Any, Any]:
        if index not in self._logics:
            self._logics[index] = self._build_logic(index, partial(self._get_initial_value, index))
        return self._logics[index]

    def advance_to_trial(self) -> Trial | None:
        """Return the current trial; if there is none, select and log one, or end the session."""
        while self.trial is None and self.ending is None:
            last = self._active_answers[-1] if self._active_answers else None
            if last and self.get_logic(last.trial.step_index).is_refusal(last):
                self.end_session("declined")
            elif self._step_position == len(self.header.step_order):
                self.end_session("finished")
            elif not any(map(self._select_and_log_trial, self._list_open_steps())):
                self._step_position += 1
        return self.trial

    def log_answer(
        self,
        trial_number: int,
        value: Any,
        metrics: PlaybackMetrics,
        timestamp: Timestamp | None = None,
        comment: str = "",
    ) -> None:
        """Log an answer and apply it. It is ignored unless `trial_number` is the current trial.

        The page of an inserted break has the negated number of the trial that follows it.
        """
        trial = self.trial
        if trial and trial_number == -trial.number and self.is_on_break:
            self.log.write_event(BreakEvent(round(metrics.response_time, 3)), timestamp)
            self._breaks.answer_count_at_break = len(self._active_answers)
        if trial is None or trial.number != trial_number:
            return
        logic, value = self.get_logic(trial.step_index), _round_trip_json(value)
        if not is_valid_trial_response(logic, trial, value):
            raise ValueError(f"value is not a valid {logic.step.kind} response: {value!r}")
        timestamp = timestamp or get_timestamp()
        answer = Answer(trial, value, _round_metrics(metrics), timestamp[0], comment.strip())
        if logic.is_personal:
            self.log.write_event(PersonalEvent(trial_number, value))
        self.log.write_event(AnswerEvent(answer, logic.is_personal), timestamp)
        self._apply_answer(answer)
        self.feedback = logic.get_feedback(answer)

    def undo_answer(self) -> None:
        """Undo the last answer, so that its trial, or a re-randomized one, is presented again."""
        if self._active_answers:
            self.log.write_event(UndoEvent(self._active_answers[-1].trial.number))
            self._apply_undo()

    def undo_for_subject(self, trial_number: int) -> None:
        """Undo the last answer if the subject may, and `trial_number` is the current trial."""
        if trial_number == self._trial_number and self._can_subject_undo():
            self.log_event("subject_undo", {})
            self.undo_answer()

    def resume_session(
        self, equipment: Equipment, versions: Mapping[str, str] | None = None
    ) -> None:
        if self.ending is None:
            self.log.write_event(ResumeEvent(self._trial_number, equipment, versions))
            self._apply_equipment(equipment)

    def end_session(self, ending: Ending) -> None:
        if self.ending is None:
            summaries = {
                str(index): self._call_or_log_error(
                    "summary", index, partial(_serialize_summary, logic)
                )
                for index, logic in self._logics.items()
            }
            self.log.write_event(EndEvent(ending, summaries))
            self.trial, self.ending = None, ending

    def log_event(
        self, name: str, fields: dict[str, Any], timestamp: Timestamp | None = None
    ) -> None:
        if self.ending is None and not self._is_replaying:  # the end event must be the last line
            self.log.write_event(ActivityEvent(name, self._trial_number, fields), timestamp)

    def report_error(self, message: str) -> None:
        """Log a non-fatal error once, and show it in the console."""
        if message not in self._errors:
            self._errors.append(message)
            with suppress(EarmarkError):  # the next answer will raise the same error
                self.log_event("fault", {"message": message})

    def build_page(self) -> Page:
        assert self.trial is not None
        trial = self.trial
        completed, total = self._compute_progress()
        if self.is_on_break:
            page = self._breaks.build_page()
            return replace(
                page, trial_number=-trial.number, completed_count=completed, total_count=total
            )
        logic = self.get_logic(trial.step_index)
        page = build_trial_page(logic, trial)
        if isinstance(step := logic.step, ListeningStep):
            page = replace(page, needs_confirmation=step.confirm, has_comment_box=step.comments)
        roles = (answer.trial.role for answer in reversed(self._active_answers))
        previous_role = next((role for role in roles if role != "form"), None)
        is_new = trial.role != "form" and self._question_tracker.needs_announcement(
            trial.number, page.wording
        )
        return replace(
            page,
            is_practice=trial.role == "practice",
            trial_number=trial.number,
            is_form=trial.role == "form",
            completed_count=completed,
            total_count=total,
            question_index=self._question_tracker.get_question_index(page.wording),
            is_new_question=is_new and bool(trial.question),
            is_rerandomized=trial.step_index in self._rerandomized_steps,
            follows_practice=trial.is_scored and previous_role == "practice",
            can_undo=self._can_subject_undo(),
            can_pause=self.validated_study.study.subject_pause and trial.role != "form",
            volume_db=self._shared_state.volume_db,
        )

    def get_sounds(self) -> Sequence[Sound]:
        if self.trial is None or self.is_on_break:
            return ()
        return self.get_logic(self.trial.step_index).get_sounds(self.trial)

    def get_upcoming_sounds(self) -> Iterator[Sound]:
        """Yield the sounds that this step may need soon, then those of the next step with audio."""
        if self.trial is None:
            return
        yield from self.get_logic(self.trial.step_index).get_upcoming_sounds()
        later_indices = self.header.step_order[self._step_position + 1 :]
        index = next(
            (i for i in later_indices if self.validated_study.step_resources[i].stimuli), None
        )
        if (
            index is not None
            and get_logic_class(self.validated_study.study.steps[index].kind).is_independent
        ):
            yield from self._build_logic(index, lambda name, compute: None).get_upcoming_sounds()

    def prepare_next_trial(self) -> None:
        if self.trial:
            self.get_logic(self.trial.step_index).prepare_next_trial()

    def build_snapshot(self) -> SessionSnapshot:
        completed, total = self._compute_progress()
        return SessionSnapshot(
            completed_count=completed,
            total_count=total,
            trial=self.trial,
            plots=tuple(
                plot
                for index, logic in self._logics.items()
                for plot in self._call_or_log_error("plots", index, logic.get_plot_data) or ()
            ),
            answer_rows=tuple(self._answer_rows.values()),
            can_undo=bool(self._active_answers),
            errors=tuple(self._errors),
        )

    def reload_from_log(self) -> SessionRunner:
        """Return a new runner rebuilt from the log, to replace one in an inconsistent state."""
        record = read_record(self.log.path)
        return SessionRunner(
            self.validated_study, self.header, self.log, self._find_earlier_sessions, record
        )

    def close(self) -> None:
        self.log.close()

    @property
    def _trial_number(self) -> int | None:
        return self.trial.number if self.trial else None

    def _can_subject_undo(self) -> bool:
        """Only the latest answer to a listening trial, and not if feedback has revealed it."""
        if not (self.validated_study.study.subject_undo and self._active_answers):
            return False
        last = self._active_answers[-1]
        has_feedback = self.get_logic(last.trial.step_index).get_feedback(last) is not None
        return not (self._is_after_undo or has_feedback or last.trial.role == "form")

    def _call_or_log_error(self, description: str, index: int, compute: Callable[[], Any]) -> Any:
        """Call `compute`; on an exception, log it and return None."""
        try:
            return compute()
        except Exception as error:
            self.report_error(
                f"The {description} of step {index + 1} failed ({type(error).__name__}: {error}). "
                "No answer is lost, and the session continues."
            )
            return None

    def _build_logic(
        self, index: int, get_initial_value: Callable[..., Any]
    ) -> StepLogic[Any, Any]:
        step = self.validated_study.study.steps[index]
        resources = self.validated_study.step_resources[index]
        if programmes := assign_programmes(step, resources, self.header.subject_number):
            logged_programmes = get_initial_value("programmes", lambda: programmes)
            resources = restrict_resources(step, resources, logged_programmes or programmes)
        context = StepContext(
            study=self.validated_study.study,
            step_index=index,
            resources=resources,
            seed=derive_seed(self.header.seed, index),
            subject_number=self.header.subject_number,
            group=self.header.group,
            checksums=self.validated_study.checksums,
            shared_state=self._shared_state,
            find_earlier_sessions=partial(self._find_earlier_sessions, self.header, index),
            get_initial_value=get_initial_value,
            report_error=self.report_error,
        )
        for name in step.list_input_files():
            context.verify_file(resolve_path(context.resources.directory, name))
        return get_logic_class(step.kind)(step, context)

    def _list_open_steps(self) -> list[int]:
        """Return the passed steps that new equipment may reopen, then the current one."""
        *passed, current = self.header.step_order[: self._step_position + 1]
        steps = self.validated_study.study.steps
        last_index_by_kind = {steps[index].kind: index for index in (*passed, current)}
        candidates = (index for index in passed if last_index_by_kind[steps[index].kind] == index)
        return [
            *(i for i in candidates if get_logic_class(steps[i].kind).is_equipment_specific),
            current,
        ]

    def _select_and_log_trial(self, index: int) -> bool:
        """Select, log and present the step's next trial. Return False if the step is complete."""
        if selected := self.get_logic(index).select_trial():
            trial = replace(selected, step_index=index, number=self._last_trial_number + 1)
            event = TrialEvent(trial, self.get_logic(index).get_state(trial))
            self.log.write_event(event)
            self._set_current_trial(parse_trial(_round_trip_json(event.to_json())))
        return selected is not None

    def _set_current_trial(self, trial: Trial) -> None:
        self.trial, self._last_trial_number = trial, trial.number
        self._step_position = max(
            self._step_position, self.header.step_order.index(trial.step_index)
        )
        if trial.role != "form":
            self._question_tracker.register_wording(
                build_trial_page(self.get_logic(trial.step_index), trial).wording
            )

    def _apply_equipment(self, equipment: Equipment) -> None:
        if has_equipment_changed(self._equipment, equipment):
            self.report_error(describe_equipment_change(self._equipment, equipment))
            self._shared_state.equipment_index += 1
            self._shared_state.ceiling_dbfs = get_ceiling_dbfs(equipment)
            if any(logic.is_equipment_specific for logic in self._logics.values()):
                self.trial = None  # it is selected again after those steps are repeated
        self._equipment = equipment

    def _apply_answer(self, answer: Answer) -> None:
        logic = self.get_logic(answer.trial.step_index)
        self.trial = None
        self._rerandomized_steps.discard(answer.trial.step_index)
        logic.apply_answer(answer)
        self._active_answers.append(answer)
        self._is_after_undo = False
        self._answer_counts[answer.trial.step_index] += answer.trial.role != "form"
        stimuli_text, response_text = describe_trial_answer(logic, answer)
        count = None if answer.trial.role == "form" else self._answer_counts.total()
        self._answer_rows[answer.trial.number] = AnswerRow(
            answer=answer,
            count=count,
            kind=logic.step.kind,
            stimuli_text=stimuli_text,
            response_text=response_text,
        )

    def _apply_undo(self) -> None:
        order, answer = self.header.step_order, self._active_answers[-1]
        # Use the furthest step with an answer: the last answer may belong to a reopened step.
        self._step_position = max(
            map(order.index, {active.trial.step_index for active in self._active_answers})
        )
        trial, logic = self._active_answers.pop().trial, self.get_logic(answer.trial.step_index)
        self._answer_counts[trial.step_index] -= trial.role != "form"
        if logic.get_feedback(answer) is not None:
            self._shared_state.revealed_counts[trial.step_index] += 1
            self._rerandomized_steps.add(trial.step_index)
        logic.undo_answer()
        self._is_after_undo = True
        self._answer_rows[trial.number] = replace(self._answer_rows[trial.number], is_undone=True)
        self.trial = self.ending = self.feedback = None
        # Later steps have no answers, and their state may depend on the undone one.
        for index in order[self._step_position + 1 :]:
            self._logics.pop(index, None)
            self._initial_values = {
                key: value for key, value in self._initial_values.items() if key[0] != index
            }

    def _compute_progress(self) -> tuple[int, int]:
        """Return the number of listening trials answered, and the expected total."""
        counts, remaining = self._answer_counts, 0
        for index in self.header.step_order[self._step_position :]:
            skipped = self._logics[index].count_skipped_trials() if index in self._logics else 0
            remaining += max(self.step_estimates[index][0] - counts[index] - skipped, 0)
        return counts.total(), counts.total() + remaining

    def _get_initial_value(self, index: int, name: str, compute: Callable[[], Any]) -> Any:
        if (index, name) not in self._initial_values:
            value = compute()
            self.log.write_event(StartEvent(index, name, value))
            self._initial_values[index, name] = _round_trip_json(value)
        return self._initial_values[index, name]

    def _replay_log(self, record: SessionRecord) -> None:
        for event in record.events:
            match event:
                case StartEvent():
                    self._initial_values[event.step_index, event.name] = event.value
                case TrialEvent(trial=trial):
                    self._set_current_trial(trial)
                    if trial.number in record.model_states:
                        self.get_logic(trial.step_index).restore_state(
                            trial, record.model_states[trial.number]
                        )
                case AnswerEvent():
                    self._apply_answer(event.answer)
                case UndoEvent():
                    self._apply_undo()
                case BreakEvent():
                    self._breaks.answer_count_at_break = len(self._active_answers)
                case ResumeEvent():
                    self._apply_equipment(event.equipment)
        if record.ending:
            self.trial, self.ending = None, record.ending


def _round_trip_json(value: Any) -> Any:
    """Return `value` as it reads back from a log, so that live and resumed sessions agree."""
    return json.loads(encode_line({"value": value}))["value"]


def _serialize_summary(logic: StepLogic[Any, Any]) -> Any:
    return _round_trip_json(logic.build_summary())  # raises if it is not JSON-serializable


def _round_metrics(metrics: PlaybackMetrics) -> PlaybackMetrics:
    played = tuple(round(seconds, 3) for seconds in metrics.played_seconds)
    return replace(metrics, response_time=round(metrics.response_time, 3), played_seconds=played)
