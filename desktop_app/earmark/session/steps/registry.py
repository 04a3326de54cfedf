"""The logic class of each step kind."""

from collections.abc import Callable
from typing import Any

from earmark.session.steps.logic import StepLogic
lazy from earmark.session.steps.abx import AbxLogic
lazy from earmark.session.steps.adjust import AdjustLogic
lazy from earmark.session.steps.audiogram import AudiogramLogic
lazy from earmark.session.steps.best_worst import BestWorstLogic
lazy from earmark.session.steps.bs1116 import Bs1116Logic
lazy from earmark.session.steps.compare import CompareLogic
lazy from earmark.session.steps.consent import ConsentLogic
lazy from earmark.session.steps.familiarise import FamiliariseLogic
lazy from earmark.session.steps.grade import GradeLogic
lazy from earmark.session.steps.instructions import TextLogic
lazy from earmark.session.steps.level import LevelLogic
lazy from earmark.session.steps.mushra import MushraLogic
lazy from earmark.session.steps.odd import OddLogic
lazy from earmark.session.steps.pick import PickLogic
lazy from earmark.session.steps.questionnaire import QuestionnaireLogic
lazy from earmark.session.steps.rank import RankLogic
lazy from earmark.session.steps.rate import RateLogic
lazy from earmark.session.steps.rest import RestLogic
lazy from earmark.session.steps.sides import SidesLogic
lazy from earmark.session.steps.threshold import ThresholdLogic
lazy from earmark.session.steps.tournament import TournamentLogic
lazy from earmark.session.steps.tune import TuneLogic

# The lambdas defer each import, so that a session loads only the step kinds that it uses.
STEP_LOGIC_LOADERS: dict[str, Callable[[], type[StepLogic[Any, Any]]]] = {
    "abx": lambda: AbxLogic,
    "adjust": lambda: AdjustLogic,
    "audiogram": lambda: AudiogramLogic,
    "best_worst": lambda: BestWorstLogic,
    "bs1116": lambda: Bs1116Logic,
    "compare": lambda: CompareLogic,
    "consent": lambda: ConsentLogic,
    "familiarise": lambda: FamiliariseLogic,
    "grade": lambda: GradeLogic,
    "instructions": lambda: TextLogic,
    "level": lambda: LevelLogic,
    "mushra": lambda: MushraLogic,
    "odd": lambda: OddLogic,
    "pick": lambda: PickLogic,
    "questionnaire": lambda: QuestionnaireLogic,
    "rank": lambda: RankLogic,
    "rate": lambda: RateLogic,
    "rest": lambda: RestLogic,
    "sides": lambda: SidesLogic,
    "threshold": lambda: ThresholdLogic,
    "tournament": lambda: TournamentLogic,
    "tune": lambda: TuneLogic,
}


def get_logic_class(kind: str) -> type[StepLogic[Any, Any]]:
    return STEP_LOGIC_LOADERS[kind]()
