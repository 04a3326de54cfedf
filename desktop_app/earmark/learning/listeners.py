"""Simulated listeners, whose true scores are known."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from earmark.errors import EarmarkError
from earmark.learning.names import AnswerKind
from earmark.learning.spaces.base import Stimulus
from earmark.learning.validation import check_name
from earmark.model.arrays import Floats, cdf
from earmark.model.likelihoods.continuous import Beta
from earmark.model.likelihoods.discrete import PAIR_NOISE

_LINE_AUDITION_COUNT = 7  # evenly spaced positions of a line, of which the best percept is chosen
_TIE_WIDTH = 0.5
_SCALE_UNIT = 2.5  # at a gain of 1, this percept gives the scale position Phi(1)
_GAIN_LOG_SD = _SLIDER_ERROR_LOG_SD = 0.4
_OFFSET_SD = _RATING_ERROR_SD = 0.7


class ResponseStyle(NamedTuple):
    """A listener's use of a scale: `gain` multiplies percepts, and `offset` shifts ratings."""

    gain: float = 1.0
    offset: float = 0.0

    @classmethod
    def draw_random(cls, rng: np.random.Generator) -> ResponseStyle:
        return cls.from_z_scores(*rng.standard_normal(2))

    @classmethod
    def from_z_scores(cls, gain_z: float, offset_z: float) -> ResponseStyle:
        return cls(math.exp(_GAIN_LOG_SD * gain_z), float(_OFFSET_SD * offset_z))


class SimulatedListener:
    """A Thurstonian listener: every response is a function of the percepts x = score + N(0, 1).

    Choices and rankings follow the order of x. A slider is at Phi(gain e (x2 - x1) / 2.5), with a
    log-normal error e; a rating is at Phi(gain (x + offset + r) / 2.5), with a normal error r.
    Categories divide those scales evenly.

    Args:
        truth: The true score of each stimulus, as a mapping or a function.
        seed: The seed of the response noise and of the default `style`.
        style: The gain and the offset; by default they are drawn at random.
        precision: If given, sliders and ratings are instead Beta-distributed about the true scores
            with this precision and no perceptual noise, as in Jensen (2012).
        lapse: The probability of a random response.
        bias: The side bias, added to the score of the second stimulus of a pair.
    """

    def __init__(
        self,
        truth: Mapping[Any, float] | Callable[[Stimulus], float],
        *,
        seed: int | Sequence[int] = 0,
        style: ResponseStyle | None = None,
        precision: float | None = None,
        lapse: float = 0,
        bias: float = 0,
    ) -> None:
        self.score = truth.__getitem__ if isinstance(truth, Mapping) else truth
        self.precision, self.lapse, self.bias = precision, lapse, bias
        self._rng = np.random.default_rng(seed)
        self.style = style or ResponseStyle.draw_random(self._rng.spawn(1)[0])

    def answer(
        self,
        trial: Sequence[Stimulus],
        kind: AnswerKind = "choice",
        ties: bool = False,
        categories: int | None = None,
    ) -> Any:
        """Return a response to `trial` in the format that `Learner.tell` takes for `kind`.

        With `ties`, a choice between two is None if they are perceived within 0.5 of each other.
        `categories` is the category count, required for "graded" and "category".
        """
        check_name("answer", kind, AnswerKind)
        if kind in ("graded", "category") and not categories:
            raise EarmarkError(f"categories is required for {kind} answers, got {categories!r}.")
        rng, size = self._rng, len(trial)
        scores = np.array([self.score(stimulus) for stimulus in trial], dtype=float)
        is_paired = kind in ("choice", "degree", "graded")
        if size == 2 and is_paired:
            scores[1] += self.bias
        lapsed = rng.random() < self.lapse
        percepts = rng.standard_normal(size) + (0 if lapsed else scores)
        match kind:
            case "line":
                heard = (
                    np.linspace(0, size - 1, min(size, _LINE_AUDITION_COUNT)).round().astype(int)
                )
                return int(heard[percepts[heard].argmax()])
            case "choice":
                tied = ties and size == 2 and abs(percepts[1] - percepts[0]) < _TIE_WIDTH
                return None if tied else int(percepts.argmax())
            case "ranking":
                return np.argsort(-percepts).tolist()
            case "best_worst":
                return int(percepts.argmax()), int(percepts.argmin())
            case "odd":
                return int(np.abs(percepts - np.median(percepts)).argmax())
            case "label":
                return (percepts > 0).tolist()
        if lapsed:
            positions = rng.random(1 if is_paired else size)
        elif self.precision is not None and kind in ("degree", "rating"):
            positions = self._draw_beta_positions(scores, self.precision, is_paired=is_paired)
        else:
            positions = self._draw_scale_positions(percepts, is_paired=is_paired)
        if categories and kind in ("graded", "category"):
            positions = np.minimum(positions * categories, categories - 1).astype(int)
        return positions.item() if is_paired else positions.tolist()

    def draw_percepts(self, trial: Sequence[Stimulus]) -> Floats:
        """Return one percept of each stimulus, for a task with a decision rule of its own."""
        return self._rng.normal([self.score(stimulus) for stimulus in trial])

    def _draw_scale_positions(self, percepts: Floats, *, is_paired: bool) -> Floats:
        if is_paired:
            judged = np.diff(percepts) * self._rng.lognormal(sigma=_SLIDER_ERROR_LOG_SD)
        else:
            judged = self._rng.normal(percepts + self.style.offset, _RATING_ERROR_SD)
        return cdf(self.style.gain * judged / _SCALE_UNIT)

    def _draw_beta_positions(self, scores: Floats, precision: float, *, is_paired: bool) -> Floats:
        if is_paired:
            z = np.diff(scores) / PAIR_NOISE
        else:
            z = scores * Beta.make_for_ratings(precision).slope
        return self._rng.beta(*(np.maximum(precision * cdf(side), 1e-10) for side in (z, -z)))
