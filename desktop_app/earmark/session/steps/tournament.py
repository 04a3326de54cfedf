"""A tournament: paired comparisons of a search's recommended setting against rivals.

A response is the chosen pad's index. `detail["pad"]` is the recommendation's pad.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from earmark.session.discrimination import DiscriminationCounts
from earmark.session.plot_data import TournamentPlotData
from earmark.session.responses import is_target_chosen
from earmark.session.simulation.ideal_point import create_setting_listener
from earmark.session.steps.logic import StepContext, StepLogic
from earmark.session.steps.processed_sounds import ProcessedSounds
from earmark.session.steps.search_block import SearchBlock
from earmark.session.steps.tune import get_search
from earmark.session.trial import Answer, Page, Sound, Trial
from earmark.session.tuning.response_modes import RESPONSE_MODES
from earmark.study.learners import sample_trial
from earmark.study.steps.tournament import RANDOM, UNPROCESSED, Tournament
lazy from earmark.session.simulation.subject import SimulatedSubject

_CHOICE = RESPONSE_MODES["choice"]


def count_wins(answers: Sequence[Answer]) -> dict[tuple[str, int | None], DiscriminationCounts]:
    wins: dict[tuple[str, int | None], list[bool]] = {}
    for answer in answers:
        detail = answer.trial.detail
        wins.setdefault((detail["rival"], detail["after"]), []).append(is_target_chosen(answer))
    return {match: DiscriminationCounts(sum(won), len(won)) for match, won in wins.items()}


def _format_match_name(rival: str, after: int | None) -> str:
    return f"{rival}, after {after}" if after else rival


class TournamentLogic(StepLogic[Tournament, int]):
    def __init__(self, step: Tournament, context: StepContext) -> None:
        super().__init__(step, context)
        self._sounds = ProcessedSounds(step, context)
        self._answer_counts: list[int | None] = [*sorted(set(step.after))] or [None]
        self._plot: TournamentPlotData | None = None

    def select_trial(self) -> Trial | None:
        return next(iter(self._schedule[len(self.answers) :]), None)

    def build_page(self, trial: Trial) -> Page:
        return Page(
            kind=_CHOICE.view,
            wording=self.step.wording or self.context.study.translate(_CHOICE.question_phrase),
            playback=self._sounds.build_playback_options(),
            options={"answer": "choice"},
        )

    def get_sounds(self, trial: Trial) -> Sequence[Sound]:
        return self._sounds.get_trial_sounds(trial)

    def get_upcoming_sounds(self) -> Iterator[Sound]:
        # Before the first trial, the search may be incomplete.
        if "_schedule" in vars(self):
            for trial in self._schedule[len(self.answers) + 1 :][:1]:
                yield from self.get_sounds(trial)

    def is_valid_response(self, trial: Trial, value: Any) -> bool:
        return _CHOICE.is_valid_response(trial, value)

    def simulate_response(self, trial: Trial, subject: SimulatedSubject) -> int:
        return int(
            create_setting_listener(self._tested_search.step, trial, subject).answer(trial.stimuli)
        )

    def describe_answer(self, answer: Answer[int]) -> tuple[str, str]:
        detail = answer.trial.detail
        names = [_format_match_name(detail["rival"], detail["after"])]
        names.insert(detail["pad"], "recommended")
        return " · ".join(names), names[answer.value]

    def apply_answer(self, answer: Answer[int]) -> None:
        super().apply_answer(answer)
        self._plot = None

    def undo_answer(self) -> None:
        super().undo_answer()
        self._plot = None

    def get_plot_data(self) -> Sequence[object]:
        if self._plot is None and self.answers:
            win_counts = count_wins(self.answers)
            matches = [(rival, size) for rival in self.step.against for size in self._answer_counts]
            self._plot = TournamentPlotData(
                step_index=self.context.step_index,
                name=self.answers[0].trial.detail["search"],
                rounds=self.step.rounds,
                counts={
                    _format_match_name(*match): win_counts.get(match, DiscriminationCounts(0, 0))
                    for match in matches
                },
            )
        return [self._plot] if self._plot else []

    @property
    def _tested_search(self) -> SearchBlock:
        index = self.step.find_search_index(self.context.study)
        assert index is not None
        return get_search(self.context, index)

    @cached_property
    def _schedule(self) -> list[Trial]:
        """The trials: each match once per round, in random order, with sides balanced."""
        rng, search = self.context.make_rng("schedule"), self._tested_search
        matches = self.context.get_initial_value("matches", self._build_matches)
        first_pads = rng.integers(2, size=len(matches)).tolist()
        trials: list[Trial] = []
        for round_index in range(self.step.rounds):
            for match_index in rng.permutation(len(matches)).tolist():
                match = matches[match_index]
                # Redrawn every two rounds, so that the side is unpredictable.
                pad = (first_pads[match_index] + round_index) % 2
                if round_index % 2:
                    first_pads[match_index] = int(rng.integers(2))
                stimuli = [match["theirs"]]
                if match["drawn"]:
                    stimuli = [sample_trial(search.step, self.context.resources, rng)[0]]
                stimuli.insert(pad, match["ours"])
                detail = {name: match[name] for name in ("search", "rival", "after")}
                trials.append(
                    Trial(
                        stimuli=tuple(stimuli),
                        question=search.question,
                        programme=self._sounds.get_excerpt(round_index),
                        detail=detail | {"pad": pad},
                    )
                )
        return trials

    def _build_matches(self) -> list[dict[str, Any]]:
        search, earlier = self._tested_search, self.step.find_earlier_searches(self.context.study)
        matches = []
        for after in self._answer_counts:
            recommended = search.get_recommendation(after)
            for rival in self.step.against:
                name, rival_setting = rival.casefold(), None
                if name in earlier:
                    rival_setting = get_search(self.context, earlier[name]).get_recommendation(
                        after
                    )
                elif name not in (UNPROCESSED, RANDOM):
                    rival_setting = search.get_recommendation(after, kernel=name)
                match = {"search": search.name, "rival": rival, "after": after}
                is_random = rival_setting is None and name == RANDOM
                matches.append(
                    match | {"ours": recommended, "theirs": rival_setting, "drawn": is_random}
                )
        return matches
