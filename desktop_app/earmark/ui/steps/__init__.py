"""The booth's step views, and their registry."""

from earmark.ui.booth.step_view import StepView
from earmark.ui.steps.choice import (
    AbxView,
    BestWorstView,
    CompareView,
    GradeView,
    PickView,
    SidesView,
    ThresholdView,
)
from earmark.ui.steps.forms import QuestionnaireView
from earmark.ui.steps.preparation import (
    ConsentView,
    FamiliariseView,
    InstructionsView,
    RestView,
)
from earmark.ui.steps.rating import BoardView, Bs1116View, MushraView, RankView, RateView
from earmark.ui.steps.sliders import AdjustView, LevelView, TuneView

STEP_VIEWS: dict[str, type[StepView]] = {
    "abx": AbxView,
    "adjust": AdjustView,
    "best_worst": BestWorstView,
    "board": BoardView,
    "bs1116": Bs1116View,
    "compare": CompareView,
    "consent": ConsentView,
    "familiarise": FamiliariseView,
    "grade": GradeView,
    "instructions": InstructionsView,
    "level": LevelView,
    "mushra": MushraView,
    "odd": PickView,
    "pick": PickView,
    "questionnaire": QuestionnaireView,
    "rank": RankView,
    "rate": RateView,
    "rest": RestView,
    "sides": SidesView,
    "threshold": ThresholdView,
    "tune": TuneView,
}
"""The view for each `Page.kind`: a step kind, or "board", a response mode of `tune`."""
