from typing import Literal

from earmark.study.steps.base.step import Step
from earmark.study.stimuli.resources import StepResources

EARS = ("right", "left")
FREQUENCIES_HZ = (250, 500, 1000, 2000, 4000, 8000)
MIN_DB_HL, MAX_DB_HL = -20, 130


class Audiogram(Step):
    """Hearing thresholds, entered from an audiogram and stored as personal data.

    With `panel`, a later search uses the earlier subjects with the most similar hearing as its
    prior.
    """

    kind: Literal["audiogram"] = "audiogram"

    def estimate_duration(self, resources: StepResources) -> float:
        return 60.0
