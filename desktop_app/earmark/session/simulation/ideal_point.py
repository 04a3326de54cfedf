"""A simulated subject's ideal-point model: scores fall with squared distance from an ideal."""

import numpy as np

from earmark.model.arrays import Floats
from earmark.session.trial import Trial
from earmark.sound.processors import Setting
from earmark.study.learners import build_box
from earmark.study.steps.tune import Tune
lazy from earmark.learning.listeners import SimulatedListener
lazy from earmark.session.simulation.subject import SimulatedSubject

# In coordinates from -1 to 1. Random settings then score about 0 on average, with SD 1.5.
_IDEAL_SD, _PEAK_SCORE, _CURVATURE = 0.45, 3.5, 7.0


def get_ideal_point(step: Tune, question: str, subject: SimulatedSubject) -> Floats:
    coordinates = [
        _IDEAL_SD * subject.draw_latent_value(question, name) for name in build_box(step).names
    ]
    return np.asarray(np.clip(coordinates, -1, 1), float)


def compute_true_score(
    step: Tune, question: str, subject: SimulatedSubject, setting: Setting | None
) -> float:
    """Return the latent score of `setting`. None, unprocessed, is the centre of the ranges."""
    ideal = get_ideal_point(step, question, subject)
    position = 0 if setting is None else build_box(step).encode_stimuli([setting])[0]
    return float(_PEAK_SCORE - _CURVATURE * np.mean((position - ideal) ** 2))


def create_setting_listener(
    step: Tune, trial: Trial, subject: SimulatedSubject
) -> SimulatedListener:
    def compute_score(setting: Setting | None) -> float:
        return compute_true_score(step, trial.question, subject, setting)

    return subject.create_listener(compute_score, trial.number)
