"""Audiogram entry. A response has each ear's thresholds in dB HL; None where not measured."""

import math
from pathlib import Path
from typing import Any, ClassVar

from earmark.errors import EarmarkError
from earmark.session.log.record import get_personal_path, read_personal_values
from earmark.session.responses import is_number
from earmark.session.steps.form_logic import FormLogic
from earmark.session.steps.logic import StepContext
from earmark.session.trial import Answer, Page, Trial
from earmark.study.steps.audiogram import EARS, FREQUENCIES_HZ, MAX_DB_HL, MIN_DB_HL, Audiogram
lazy from earmark.session.simulation.subject import SimulatedSubject

type Thresholds = dict[str, list[float | None]]


def _flatten_audiogram(value: Any) -> list[float] | None:
    levels = [math.nan if db is None else db for ear in EARS for db in value[ear]] if value else []
    return None if all(map(math.isnan, levels)) else levels


def get_current_audiogram(context: StepContext) -> list[float] | None:
    return _flatten_audiogram(context.shared_state.audiogram)


def read_audiogram(log_path: Path) -> list[float] | None:
    """Return the last audiogram in a log's personal file; None if it is missing or damaged."""
    try:
        values = read_personal_values([get_personal_path(log_path)]).values()
    except EarmarkError:
        return None
    audiograms = [value for value in values if _is_audiogram(value)]
    return _flatten_audiogram(audiograms[-1]) if audiograms else None


def _is_audiogram(value: Any) -> bool:
    return isinstance(value, dict) and set(value) == {*EARS} and all(map(_is_ear, value.values()))


def _is_ear(levels: Any) -> bool:
    return (
        isinstance(levels, list)
        and len(levels) == len(FREQUENCIES_HZ)
        and all(db is None or is_number(db, MIN_DB_HL, MAX_DB_HL) for db in levels)
    )


class AudiogramLogic(FormLogic[Audiogram, Thresholds | None]):
    is_personal: ClassVar[bool] = True

    def build_page(self, trial: Trial) -> Page:
        return Page(kind=self.step.kind, wording=self.context.study.translate("audiogram.ask"))

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return _is_audiogram(value)

    def apply_answer(self, answer: Answer[Thresholds | None]) -> None:
        super().apply_answer(answer)
        self.context.shared_state.audiogram = answer.value

    def simulate_response(self, trial: Trial, subject: SimulatedSubject) -> Thresholds | None:
        loss, slope = subject.rng.uniform(0, 30), subject.rng.uniform(0, 10)
        return {
            ear: [
                5 * round((loss + slope * octave + subject.rng.uniform(-5, 5)) / 5)
                for octave in range(len(FREQUENCIES_HZ))
            ]
            for ear in EARS
        }
