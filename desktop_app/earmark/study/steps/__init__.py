"""The registry of step kinds. Each kind's schema is in the module of the same name."""

from collections.abc import Callable

from earmark.study.steps.base.step import Step
lazy from earmark.study.steps.abx import Abx
lazy from earmark.study.steps.adjust import Adjust
lazy from earmark.study.steps.audiogram import Audiogram
lazy from earmark.study.steps.best_worst import BestWorst
lazy from earmark.study.steps.bs1116 import Bs1116
lazy from earmark.study.steps.compare import Compare
lazy from earmark.study.steps.consent import Consent
lazy from earmark.study.steps.familiarise import Familiarise
lazy from earmark.study.steps.grade import Grade
lazy from earmark.study.steps.instructions import Instructions
lazy from earmark.study.steps.level import Level
lazy from earmark.study.steps.mushra import Mushra
lazy from earmark.study.steps.odd import Odd
lazy from earmark.study.steps.pick import Pick
lazy from earmark.study.steps.questionnaire import Questionnaire
lazy from earmark.study.steps.rank import Rank
lazy from earmark.study.steps.rate import Rate
lazy from earmark.study.steps.rest import Rest
lazy from earmark.study.steps.sides import Sides
lazy from earmark.study.steps.threshold import Threshold
lazy from earmark.study.steps.tournament import Tournament
lazy from earmark.study.steps.tune import Tune

# Kind -> (title, schema). The lambdas defer the imports, so a study loads only the kinds it uses.
_REGISTRY: dict[str, tuple[str, Callable[[], type[Step]]]] = {
    "abx": ("ABX", lambda: Abx),
    "adjust": ("Method of adjustment", lambda: Adjust),
    "audiogram": ("Audiogram", lambda: Audiogram),
    "best_worst": ("Best-worst scaling", lambda: BestWorst),
    "bs1116": ("BS.1116", lambda: Bs1116),
    "compare": ("Paired comparison", lambda: Compare),
    "consent": ("Consent", lambda: Consent),
    "familiarise": ("Familiarisation", lambda: Familiarise),
    "grade": ("Comparison category rating (CCR)", lambda: Grade),
    "instructions": ("Instructions", lambda: Instructions),
    "level": ("Listening level", lambda: Level),
    "mushra": ("MUSHRA", lambda: Mushra),
    "odd": ("Odd one out", lambda: Odd),
    "pick": ("Best of N", lambda: Pick),
    "questionnaire": ("Questionnaire", lambda: Questionnaire),
    "rank": ("Ranking", lambda: Rank),
    "rate": ("Rating", lambda: Rate),
    "rest": ("Break", lambda: Rest),
    "sides": ("Left/right check", lambda: Sides),
    "threshold": ("Detection threshold", lambda: Threshold),
    "tournament": ("Tournament", lambda: Tournament),
    "tune": ("Parameter tuning", lambda: Tune),
}

STEP_TITLES = {kind: title for kind, (title, _) in _REGISTRY.items()}
"""The name of each kind in windows and in the reference."""


def list_step_kinds() -> list[str]:
    return sorted(_REGISTRY)


def get_step_class(kind: str) -> type[Step]:
    _, load_schema = _REGISTRY[kind]
    return load_schema()
