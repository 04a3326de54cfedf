"""The result of a search, from a live learner or from its log."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.session.log.jsonl import JsonObject
from earmark.session.log.record import StepRecord
from earmark.session.trial import Answer
lazy from earmark import Learner
lazy from earmark.session.tuning.response_modes import RESPONSE_MODES
lazy from earmark.study.learners import build_box
lazy from earmark.study.steps.tune import Tune


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    """The best setting. `low` and `high` bound each parameter's 90% credible interval."""

    best: dict[str, float]
    low: dict[str, float]
    high: dict[str, float]
    convergence: float
    expected_regret: float

    def to_json(self) -> JsonObject:
        return {
            "best": self.best,
            "low": self.low,
            "high": self.high,
            "settled": self.convergence,
            "gain_left": self.expected_regret,
        }

    @classmethod
    def from_json(cls, fields: JsonObject) -> SearchResult:
        return cls(
            best=fields["best"],
            low=fields["low"],
            high=fields["high"],
            convergence=fields["settled"],
            expected_regret=fields["gain_left"],
        )

    @classmethod
    def from_learner(cls, learner: Learner) -> SearchResult:
        best, draws = learner.best(), learner.best_draws()
        values = [[draw[name] for name in best] for draw in draws]
        low, high = (
            dict(zip(best, row, strict=True))
            for row in np.quantile(values, [0.05, 0.95], axis=0, method="nearest").tolist()
        )
        return cls(
            best=best,
            low=low,
            high=high,
            convergence=learner.settled(),
            expected_regret=learner.gain_left(),
        )


@dataclass(frozen=True, kw_only=True)
class SearchOutcome:
    question: str
    answers: Sequence[Answer]
    rate: int  # in Hz, at which the settings were rendered
    individual: SearchResult  # from this subject's answers only
    recommended: SearchResult  # differs only if the search started from a panel prior


def refit_learner(
    step: Tune, answers: Sequence[Answer], kernel: Any = None, panel: Any = None
) -> Learner:
    options = step.get_learner_options() | ({"kernel": kernel} if kernel else {})
    return RESPONSE_MODES[step.answer].tell_all(
        Learner(build_box(step), panel=panel, **options), answers
    )


def iter_outcomes(record: StepRecord[Tune]) -> Iterator[SearchOutcome]:
    """Yield each question's outcome, from the logged summary or, if there is none, a refit."""
    for question in record.step.questions:
        if answers := record.get_answers(question):
            summary = (record.summary or {}).get(question, {})
            if "alone" in summary:
                individual, recommended = map(
                    SearchResult.from_json, (summary["alone"], summary["recommended"])
                )
            else:
                individual = recommended = SearchResult.from_learner(
                    refit_learner(record.step, answers)
                )
            yield SearchOutcome(
                question=question,
                answers=answers,
                rate=record.rate or answers[0].trial.detail["rate"],
                individual=individual,
                recommended=recommended,
            )
