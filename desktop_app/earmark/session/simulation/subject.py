"""A simulated subject, with reproducible latent scores for any question and stimulus."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
lazy from scipy.special import ndtri

from earmark.session.randomization import derive_rng, derive_seed
from earmark.study.stimuli.sources import Stimulus
lazy from earmark.learning.listeners import ResponseStyle, SimulatedListener

SCORE_SD = 1.5
SHARED_VARIANCE_PROPORTION = 0.7  # proportion of the score variance that is common to all subjects
_PROGRAMME_VARIANCE_PROPORTION = 0.1  # of the score variance; specific to a programme


class SimulatedSubject:
    """`seed` determines the population, and `number`, from 1, one of its members."""

    def __init__(self, seed: int, number: int, visit: int = 1) -> None:
        self.seed, self.number = seed, number
        # The scores and the response style hold across visits, and the noise does not.
        self._noise_key = (seed, number) if visit == 1 else (seed, number, "visit", visit)
        self.rng = derive_rng(*self._noise_key)

    def draw_latent_value(self, *key: object) -> float:
        """Return a standard normal value fixed by subject and `key`, correlated over subjects."""
        common, individual = self.draw_common_value(*key), self.draw_individual_value(*key)
        return (
            math.sqrt(SHARED_VARIANCE_PROPORTION) * common
            + math.sqrt(1 - SHARED_VARIANCE_PROPORTION) * individual
        )

    def draw_common_value(self, *key: object) -> float:
        return derive_rng(self.seed, "common", *key).standard_normal()

    def draw_individual_value(self, *key: object) -> float:
        return derive_rng(self.seed, self.number, *key).standard_normal()

    def draw_response_style(self) -> ResponseStyle:
        return ResponseStyle.draw_random(derive_rng(self.seed, self.number, "style"))

    def draw_balanced_index(self, count: int, *key: object) -> int:
        """Return an index below `count`; each block of `count` subjects has every index once."""
        block, position = divmod(self.number - 1, count)
        return int(derive_rng(self.seed, "block", block, *key).permutation(count)[position])

    def get_true_score(self, question: str, stimulus: Stimulus) -> float:
        overall = self.draw_latent_value(question, stimulus.name)
        if not stimulus.programme:
            return SCORE_SD * overall
        specific = self.draw_latent_value(question, stimulus.name, stimulus.programme)
        return SCORE_SD * (
            math.sqrt(1 - _PROGRAMME_VARIANCE_PROPORTION) * overall
            + math.sqrt(_PROGRAMME_VARIANCE_PROPORTION) * specific
        )

    def create_listener(self, true_scores: Any, *trial_key: object) -> SimulatedListener:
        """Return a listener with this subject's response style, and noise fixed by `trial_key`.

        `true_scores` gives each stimulus's latent score.
        """
        seed = derive_seed(*self._noise_key, *trial_key)
        return SimulatedListener(true_scores, seed=seed, style=self.draw_response_style())


class StratifiedSubject(SimulatedSubject):
    """One of `panel_size` subjects whose latent values are a Latin hypercube sample.

    The common values of `names`, which are items or parameters, are stratified too. A small panel
    then has the population's variances, and its standard errors vary less between seeds.
    """

    def __init__(self, seed: int, number: int, panel_size: int, names: Sequence[str]) -> None:
        super().__init__(seed, number)
        self._individual_values = _compute_normal_scores(panel_size)
        self._common_values = _compute_normal_scores(len(names))
        self._name_indices = {name: index for index, name in enumerate(names)}

    def draw_common_value(self, *key: object) -> float:
        match key:
            case (question, str(name)) if name in self._name_indices:
                order = derive_rng(self.seed, question).permutation(len(self._common_values))
                return self._common_values[int(order[self._name_indices[name]])]
        return super().draw_common_value(*key)

    def draw_individual_value(self, *key: object) -> float:
        values = self._individual_values
        return values[self.draw_balanced_index(len(values), *key)]

    def draw_response_style(self) -> ResponseStyle:
        return ResponseStyle.from_z_scores(*map(self.draw_individual_value, ("gain", "offset")))


def _compute_normal_scores(count: int) -> list[float]:
    """Return `count` quantiles of the normal distribution, scaled to a sample variance of 1."""
    quantiles = ndtri((np.arange(count) + 0.5) / count)
    return [float(value) for value in quantiles / (quantiles.std(ddof=1) if count > 1 else 1)]
