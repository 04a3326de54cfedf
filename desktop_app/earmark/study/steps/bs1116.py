from typing import Literal

from pydantic import Field

from earmark.study.schema.questions import Questions
from earmark.study.steps.base.reference import ReferenceStep


class Bs1116(ReferenceStep):
    """Small impairments, graded from 5.0 down to 1.0 against a hidden reference.

    Each trial has the open reference and two hidden signals, one of which is the reference. Follows
    ITU-R BS.1116.
    """

    uses_sliders = True
    seconds_per_signal = 20.0

    kind: Literal["bs1116"] = "bs1116"
    loop: bool = True
    """Whether a stimulus repeats until it is stopped."""
    waveform: bool = True
    """Whether to show the reference's waveform, on which the subject can set a loop."""
    questions: Questions = Field(default={"impairment": ""})
    feedback: bool = False
    """Whether test trials show if the hidden reference was identified, as training trials do."""
