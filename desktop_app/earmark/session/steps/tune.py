"""Bayesian optimisation of a processor's settings. `ResponseMode` defines the response."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from earmark.session.plot_data import SearchPlotData, build_axes, compute_score_maps
from earmark.session.responses import label_answer
from earmark.session.simulation.ideal_point import create_setting_listener
from earmark.session.steps.adaptive_logic import AdaptiveLogic
from earmark.session.steps.block import QuestionBlock
from earmark.session.steps.logic import StepContext
from earmark.session.steps.processed_sounds import ProcessedSounds
from earmark.session.steps.search_block import SearchBlock
from earmark.session.trial import Answer, Page, Sound, Trial
from earmark.session.tuning.curves import get_response_curves
from earmark.session.tuning.response_modes import RESPONSE_MODES
from earmark.session.tuning.results import SearchResult, refit_learner
from earmark.study.learners import build_box
from earmark.study.steps.tune import Tune
lazy from earmark.session.simulation.subject import SimulatedSubject

_MAX_PLOTTED_SETTINGS = 60  # limit on plotted settings; more would be unreadable
_MAX_LOGGED_REGRETS = 40


def get_search(context: StepContext, index: int) -> SearchBlock:
    """Return the search of an earlier step's first question."""
    search: SearchBlock = context.shared_state.searches[index]
    return search


class TuneLogic(AdaptiveLogic[Tune, Any]):
    def __init__(self, step: Tune, context: StepContext) -> None:
        self._response_mode = RESPONSE_MODES[step.answer]
        self._sounds = ProcessedSounds(step, context)
        self._searches: dict[str, SearchBlock] = {}
        super().__init__(step, context)
        first = self._searches[next(iter(step.questions))]
        context.shared_state.searches[context.step_index] = first

    def create_block(self, question: str, fixed_trials: Sequence[tuple[str, ...]]) -> QuestionBlock:
        self._searches[question] = SearchBlock(question, self.step, self.context, self._sounds)
        return self._searches[question]

    def build_page(self, trial: Trial) -> Page:
        step = self.step
        translate = self.context.study.translate
        return Page(
            kind=self._response_mode.view,
            wording=step.questions[trial.question]
            or translate(self._response_mode.question_phrase),
            playback=replace(
                self._sounds.build_playback_options(), has_variants=self._response_mode.has_variants
            ),
            options={
                "answer": step.answer,
                "placed": trial.detail.get("placed"),
                "start": trial.detail.get("start"),
            },
        )

    def get_sounds(self, trial: Trial) -> Sequence[Sound]:
        return self._sounds.get_trial_sounds(trial)

    def get_upcoming_sounds(self) -> Iterable[Sound]:
        """Return the next excerpt unprocessed, so that it is decoded and measured in advance."""
        search = next(
            (candidate for candidate in self._searches.values() if not candidate.is_complete), None
        )
        return self._sounds.get_sounds(search.get_excerpt(ahead=1), [None]) if search else ()

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return self._response_mode.is_valid_response(trial, value)

    def simulate_response(self, trial: Trial, subject: SimulatedSubject) -> Any:
        listener = create_setting_listener(self.step, trial, subject)
        return self._response_mode.simulate_response(
            trial, listener, self.context.make_rng("simulated", trial.number)
        )

    def describe_answer(self, answer: Answer) -> tuple[str, str]:
        return self._response_mode.describe_answer(label_answer(answer, self.step.processor))

    def get_state(self, trial: Trial) -> Any:
        regrets = list(self._searches[trial.question].regret_history.items())
        thinned = regrets[:: 1 + len(regrets) // _MAX_LOGGED_REGRETS]
        return {"learner": super().get_state(trial), "gains_left": thinned}

    def restore_state(self, trial: Trial, state: Any) -> None:
        super().restore_state(trial, state["learner"])
        self._searches[trial.question].regret_history = dict(state["gains_left"])

    def build_plot_data(self, block: QuestionBlock) -> SearchPlotData:
        search = self._searches[block.question]
        learner, box, answers = search.learner, build_box(self.step), search.answers
        result = SearchResult.from_learner(learner)
        unique_settings = {
            tuple(setting.values()): setting
            for answer in answers
            for setting in self._response_mode.get_judged_settings(answer)
        }
        tried = list(unique_settings.values())[-_MAX_PLOTTED_SETTINGS:]
        positions = box.encode_stimuli([result.best, result.low, result.high])
        band = tried_curves = np.empty((0, 0))
        if curves := get_response_curves(self.step.processor, self.context.resources.rate):
            ideal = [curves.compute_curve(draw) for draw in learner.best_draws()]
            band = np.vstack(
                [curves.compute_curve(result.best), np.quantile(ideal, [0.05, 0.95], axis=0)]
            )
            tried_curves = np.reshape(
                [curves.compute_curve(setting) for setting in tried], (-1, len(curves.x))
            )
        search.regret_history = {
            n: regret for n, regret in search.regret_history.items() if n < len(answers)
        }
        search.regret_history[len(answers)] = round(result.expected_regret, 3)
        return SearchPlotData(
            step_index=self.context.step_index,
            name=self.step.get_label(self.context.step_index),
            question=block.question,
            result=result,
            axes=build_axes(box, self.step.processor),
            positions=positions,
            tried=tried,
            tried_positions=box.encode_stimuli(tried),
            tried_scores=learner.scores(tried).mean if tried else np.empty(0),
            score_maps=compute_score_maps(learner, positions[0]),
            curves=curves,
            band=band,
            tried_curves=tried_curves,
            regret_history=tuple(search.regret_history.items()),
        )

    def summarize_block(self, block: QuestionBlock, plot: SearchPlotData) -> dict[str, Any]:
        individual: SearchResult | None = plot.result
        if block.panel is not None:
            answers = self._searches[block.question].answers
            individual = block.call_or_log_error(
                lambda: SearchResult.from_learner(refit_learner(self.step, answers))
            )
        return (
            {"recommended": plot.result.to_json(), "alone": individual.to_json()}
            if individual
            else {}
        )
