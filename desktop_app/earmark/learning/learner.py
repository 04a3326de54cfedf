"""`Learner`: the ask-and-tell interface to the model."""

import math
from collections.abc import Generator, Iterable, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from earmark.errors import EarmarkError
from earmark.learning.box_panel import pool_settings, summarize_settings
from earmark.learning.fitting.answer_model import RESPONSE_FORMATS, AnswerModel
from earmark.learning.fitting.fitter import Fitter
from earmark.learning.fitting.observations import (
    History,
    HistoryVersion,
    Observation,
    check_trial_size,
    parse_response,
)
from earmark.learning.fitting.strategy import FitStrategy
from earmark.learning.goals import GOALS
from earmark.learning.names import (
    AnswerKind,
    GoalName,
    InferenceName,
    KernelName,
    LikelihoodName,
    SelectorName,
)
from earmark.learning.panel import pool, summarize_items, summarize_sites
from earmark.learning.report import build_report
from earmark.learning.scores import Scores, compute_centred_scores, compute_contrast_sd
from earmark.learning.selectors.context import SelectionContext
from earmark.learning.selectors.convergence import MIN_TEST_ANSWERS
from earmark.learning.selectors.line import select_line
from earmark.learning.selectors.optimum_samples import (
    OptimumSamples,
    get_optimum_samples,
    maximize_posterior_mean,
)
from earmark.learning.selectors.presentation_order import counterbalance_order
from earmark.learning.selectors.registry import SELECTORS
from earmark.learning.spaces.base import Key, Space, Stimulus, Summary
from earmark.learning.spaces.box import Box
from earmark.learning.validation import check_name, check_seed, is_integer, is_number, to_list
from earmark.model.arrays import Floats, cdf, compute_difference_variances
from earmark.model.families import LAPSE_RATE
from earmark.model.parameters import Hyperparameters
from earmark.model.posterior import Posterior


class Learner:
    """Selects trials by active learning, and estimates scores with a Gaussian process.

    The same arguments and answers give the same trials. Use a learner from one thread at a time.
    Invalid arguments raise `EarmarkError` and change nothing. Scores are in units where a is chosen
    over b with probability Phi((a - b) / √2).

    Args:
        space: The stimuli, as `Items` or a `Box`.
        answer: The default kind of response; see `tell`.
        goal: "rank" orders all stimuli, "group" orders the scores that `panel` shares, "best" finds
            the optimum, and "retrieve" finds relevant items.
        seed: An integer >= 0 that determines all random choices.
        panel: Earlier subjects, as learners or the result of `pool` or `pool_settings`.
        kernel: The covariance function on features. None, here and below, chooses the default.
        likelihood: The response model; it must suit `answer`.
        inference: Exact, Laplace approximation, expectation propagation or inducing points.
        selector: The acquisition function that selects trials.
        categories: The category count, 2 to 101, of "graded" and "category" answers.
        chance: The guess rate in [0, 1) of "label" answers that mean correct or incorrect.
        tests_difference: Whether some comparisons test that the stimuli differ at all, so that
            `settled()` rises sooner. Choices and grades, which give little evidence, always do.
    """

    def __init__(
        self,
        space: Space,
        *,
        answer: AnswerKind = "choice",
        goal: GoalName = "rank",
        seed: int = 0,
        panel: Iterable[Learner] | Summary | None = None,
        kernel: KernelName | None = None,
        likelihood: LikelihoodName | None = None,
        inference: InferenceName | None = None,
        selector: SelectorName | None = None,
        categories: int | None = None,
        chance: float = 0.0,
        tests_difference: bool = False,
    ) -> None:
        if not isinstance(space, Space):
            raise EarmarkError(f"space must be Items(ids) or a Box, got {type(space).__name__}.")
        check_seed(seed)
        check_name("goal", goal, GoalName)
        for argument, name, names in (
            ("kernel", kernel, KernelName),
            ("inference", inference, InferenceName),
            ("selector", selector, SelectorName),
        ):
            if name is not None:
                check_name(argument, name, names)
        self.space, self._seed = space, int(seed)
        self._model = AnswerModel(answer, likelihood, categories, chance)
        if answer == "line" and not (isinstance(space, Box) and goal == "best"):
            raise EarmarkError('answer="line" requires a Box and goal="best".')
        if answer == "line" and selector not in (None, "optimum", "random"):
            raise EarmarkError(f"selector must be optimum or random for lines, got {selector!r}.")
        self._goal = GOALS[goal]
        self.selector = selector or (
            "embedding" if answer == "odd" else self._goal.default_selector
        )
        if self.selector == "embedding" and answer != "odd":
            raise EarmarkError(f'selector "embedding" requires answer="odd", got {answer!r}.')
        self._tests_difference = answer in ("choice", "graded") or (
            bool(tests_difference) and RESPONSE_FORMATS[answer].paired
        )
        self._history = History()
        prior = self._goal.make_prior(space, kernel, _resolve_panel(space, panel))
        self._strategy = FitStrategy(
            space, prior, self._model, inference, self._goal.fits_hyperparameters
        )
        self._fitter = Fitter(self._strategy, self._history)
        self._has_asked = False

    def ask(
        self, size: int | None = None, *, among: Iterable[Stimulus] | None = None
    ) -> tuple[Stimulus, ...]:
        """Return the next trial's stimuli in presentation order; the same until the next `tell`.

        `size` is their number, by default that of the answer kind. `among` limits the candidates.
        """
        context = self.create_selection_context(size, among)
        with self.schedule_refits():
            return self.select_trial(context)

    def tell(
        self,
        trial: Sequence[Stimulus],
        response: Any,
        *,
        answer: AnswerKind | None = None,
        weight: float = 1.0,
    ) -> int:
        """Record a response to any trial, without fitting, and return a handle for `retract`.

        Args:
            trial: The stimuli, in presentation order.
            response: For "choice", "odd" and "line", an index into `trial` (None for a tie of two);
                for "degree", 0 (first) to 1 (second); for "graded", a category index; for
                "ranking", indices, best first; for "best_worst", the indices (best, worst). For
                each stimulus: "rating" takes a number in [0, 1], "category" a category index, and
                "label" a bool.
            answer: The kind of this response, if not the learner's.
            weight: The number of responses, > 0, that this one counts as.
        """
        keys, observed = self.validate_response(trial, response, answer, weight)
        return self._history.add_response(keys, observed, float(weight))

    def retract(self, handle: int) -> None:
        """Remove the response for which `tell` returned `handle`."""
        self._history.remove_response(handle)

    def scores(self, stimuli: Iterable[Stimulus] | None = None) -> Scores:
        """Return the scores of `stimuli`, or of all items in order, centred on the whole space."""
        reference_points = self.space.get_all_points()
        if stimuli is not None:
            points = self.space.encode_stimuli(to_list(stimuli, "stimuli"))
        elif reference_points is not None:
            points = reference_points
        else:
            raise EarmarkError("stimuli is required for a Box. Call scores([setting, ...]).")
        if reference_points is None:
            reference_points = self.space.sample_candidates(
                np.random.default_rng(0), self.space.to_points([])
            )
        return compute_centred_scores(self._get_posterior(), points, reference_points)

    def contrast_sd(self, stimuli: Iterable[Stimulus], weights: ArrayLike) -> Floats:
        """Return the posterior SD of `weights @ scores(stimuli).mean`, one for each row.

        `weights` has shape (..., len(stimuli)), and each row sums to zero.
        """
        points = self.space.encode_stimuli(to_list(stimuli, "stimuli"))
        rows = np.asarray(weights, float)
        if rows.shape[-1:] != (len(points),) or not np.allclose(rows.sum(axis=-1), 0, atol=1e-6):
            raise EarmarkError(
                f"weights must be contrasts of {len(points)} stimuli: rows of that length that "
                "sum to zero."
            )
        return compute_contrast_sd(self._get_posterior(), points, rows)

    def probability(self, a: Stimulus, b: Stimulus) -> float:
        """Return P(`a` is chosen over `b`), including lapses and excluding side bias and ties."""
        posterior = self._get_posterior()
        mean, covariance = posterior.predict_joint(self.space.encode_stimuli([a, b]))
        attentive = cdf(
            (mean[0] - mean[1]) / np.sqrt(2 + compute_difference_variances(covariance)[0, 1])
        )
        return float(
            attentive + LAPSE_RATE.get_value(posterior.hyperparameters) * (0.5 - attentive)
        )

    def best(self) -> Stimulus:
        """Return the stimulus with the highest posterior mean score."""
        return self.space.decode_points(maximize_posterior_mean(self._make_context(0)))[0]

    def settled(self, *, assume_difference: bool = False) -> float:
        """Return the convergence, from 0 to 1.

        For a ranking it is the probability that a random pair is in the correct order. For the goal
        "best" it is the share of posterior draws in which nothing outscores `best()` by 0.5: a
        probability for `Items`, but in a `Box` only an index, since it presumes a rounded peak.

        A ranking's value is limited by the evidence that the stimuli differ at all, unless
        `assume_difference`. That value shows early progress, but must not decide when to stop.
        """
        context = self._make_context(0)
        if assume_difference:
            context = replace(context, get_log_bayes_factor=lambda: math.inf)
        return self._goal.compute_convergence(context)

    def best_draws(self) -> list[Stimulus]:
        """Return posterior samples of the optimum: 128 settings of a `Box`, or 2,000 ids."""
        return self.space.decode_points(self._get_optimum_samples().points)

    def gain_left(self) -> float:
        """Return the expected regret: the optimum's score minus that of `best()`."""
        return float(self._get_optimum_samples().regrets.mean())

    def report(self) -> dict[str, Any]:
        """Return side bias, lapse rate, feature relevance and the like, JSON-serialisable."""
        return build_report(self._make_context(0))

    def summary(self) -> Summary:
        """Summarise this subject's responses alone, for `pool` or, in a `Box`, `pool_settings`."""
        if isinstance(self.space, Box):
            strategy = FitStrategy(self.space, self.space.make_prior(None, None), self._model, None)
            records = self._history.records
            return summarize_settings(
                self.space, strategy.fit_posterior(records, strategy.fit_hyperparameters(records))
            )
        points = self.space.get_all_points()
        assert points is not None
        strategy = FitStrategy(
            self.space, self.space.make_prior("independent", None), self._model, None
        )
        posterior = Fitter(strategy, self._history).get_posterior(scheduled=False)
        summary = summarize_items(self.space.decode_points(points), points, posterior)
        if self.selector == "group" and self._history.records:
            values = self._get_posterior().hyperparameters
            dense_strategy = replace(self._strategy, inference=None)
            fit = dense_strategy.fit_posterior(self._history.records, values)
            summary["sites"] = summarize_sites(self.space.decode_points(fit.points), fit)
        return summary

    def prepare(self) -> None:
        """Run the next hyperparameter refit now, to shorten the next wait. No result changes."""
        may_test = self._tests_difference and len(self._history) + 1 >= MIN_TEST_ANSWERS
        self._fitter.prepare_refit(includes_null=may_test and self.selector == "ranking")

    def state(self) -> dict[str, Any]:
        """Return the current hyperparameters, JSON-serialisable, for `restore`."""
        if not self._has_asked:
            return {"asking": False}
        version = self._fitter.get_effective_version()
        return {
            "asking": True,
            "fitted_to": list(version),
            "values": dict(self._fitter.get_hyperparameters(version)),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        """Load hyperparameters from `state()` without refitting, after telling the same answers."""
        try:
            if asking := bool(state["asking"]):
                values = {name: float(value) for name, value in state["values"].items()}
                if not all(0 < value < np.inf for value in values.values()):
                    raise ValueError("a hyperparameter is not a positive number")
                self._fitter.cache_hyperparameters(
                    HistoryVersion(*map(int, state["fitted_to"])), values
                )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise EarmarkError(f"state must be the result of Learner.state(): {error}.") from error
        self._has_asked |= asking

    def copy_hyperparameters(self, source: Learner) -> None:
        """Use those of `source` for the answers so far, in a learner that has never asked."""
        version = self._history.get_version(len(self._history))
        self._fitter.cache_hyperparameters(version, source._get_posterior().hyperparameters)

    # The next four methods are the stages of `ask` and `tell`, which `JointLearner` interleaves.

    def create_selection_context(
        self, size: int | None, among: Iterable[Stimulus] | None
    ) -> SelectionContext:
        """Validate the arguments of `ask`, without fitting."""
        allowed_points = None
        if among is not None:
            keys = map(
                self.space.to_key, among if isinstance(among, Set) else to_list(among, "among")
            )
            allowed_points = self.space.to_points(sorted(set(keys)))  # type: ignore[type-var]
        size = self._resolve_trial_size(
            size, self.space.get_all_points() if allowed_points is None else allowed_points
        )
        return self._make_context(self._history.last_handle, size, allowed_points)

    @contextmanager
    def schedule_refits(self) -> Generator[None]:
        """Use the refit schedule from now on; after the block, start a background refit if due."""
        self._has_asked = True
        yield
        self._fitter.start_background_refit()

    def select_trial(self, context: SelectionContext) -> tuple[Stimulus, ...]:
        """Run the selector, and return its stimuli in presentation order."""
        if self._model.kind == "line":
            points = select_line(context, is_random=self.selector == "random")
        else:
            points = SELECTORS[self.selector](context)
            keys = self.space.get_point_keys(points)
            points = points[counterbalance_order(keys, self._history, context.rng)]
        return tuple(self.space.decode_points(points))

    def validate_response(
        self, trial: Sequence[Stimulus], response: Any, answer: AnswerKind | None, weight: float
    ) -> tuple[tuple[Key, ...], list[Observation]]:
        """Validate the arguments of `tell`; return the trial's keys and its observations."""
        if not (is_number(weight) and 0 < weight < 1e9):
            raise EarmarkError(f"weight must be a number > 0 and < 1e9, got {weight!r}.")
        if answer is not None:
            self._model.check_kind(answer)
        kind = answer or self._model.kind
        keys = tuple(map(self.space.to_key, to_list(trial, "trial")))
        observed = parse_response(self._model, kind, keys, response)
        self._strategy.check_inference(kind, is_ranking=observed[0].rank_count > 0)
        return keys, observed

    def _get_posterior(self) -> Posterior:
        # No subject waits on a learner that never asks, so it fits hyperparameters to all answers.
        return self._fitter.get_posterior(scheduled=self._has_asked)

    def _get_optimum_samples(self) -> OptimumSamples:
        return get_optimum_samples(self._make_context(0))

    def _make_context(
        self, turn: int, size: int = 2, allowed_points: Floats | None = None
    ) -> SelectionContext:
        return SelectionContext(
            space=self.space,
            prior=self._strategy.kernel,
            model=self._model,
            history=self._history,
            get_posterior=self._get_posterior,
            rng=np.random.default_rng([self._seed, turn]),
            trial_size=size,
            allowed_points=allowed_points,
            refit=self._refit_scaled_prior,
            get_log_bayes_factor=lambda: self._fitter.get_log_bayes_factor(
                scheduled=self._has_asked
            ),
            tests_difference=self._tests_difference,
        )

    def _refit_scaled_prior(self, factors: Hyperparameters) -> Posterior:
        values = self._get_posterior().hyperparameters
        prior = self._strategy.kernel.get_parameters()
        scaled = {p.name: p.get_value(values) * factors.get(p.name, 1) for p in prior}
        return self._strategy.fit_posterior(self._history.records, {**values, **scaled})

    def _resolve_trial_size(self, size: int | None, allowed_points: Floats | None) -> int:
        kind = self._model.kind
        max_size = (
            self.space.max_trial_size
            if allowed_points is None
            else np.bincount(self.space.get_programme_codes(allowed_points), None, 1).max()
        )
        if size is None:
            size = (
                int(max(2, min(4, max_size)))
                if kind in ("ranking", "best_worst")
                else RESPONSE_FORMATS[kind].trial_size
            )
        if not is_integer(size):
            raise EarmarkError(f"size must be an integer, got {size!r}.")
        check_trial_size(kind, size)
        self._strategy.check_inference(kind, is_ranking=RESPONSE_FORMATS[kind].paired and size > 2)
        if size > max_size and kind != "line":  # a line on a grid repeats settings
            raise EarmarkError(
                f"size is {size}, but at most {max_size} stimuli can be presented together. Add "
                "stimuli, or reduce size."
            )
        return size


def _resolve_panel(space: Space, panel: Iterable[Learner] | Summary | None) -> Summary | None:
    if panel is None:
        return None
    if isinstance(panel, dict):
        if "subjects" in panel:
            if panel["subjects"] and ("landmarks" in panel) != isinstance(space, Box):
                raise EarmarkError("panel is from another kind of space. Use this study's panel.")
            return panel
    else:
        learners = to_list(panel, "panel")
        if all(isinstance(member, Learner) for member in learners):
            summaries = [learner.summary() for learner in learners]
            if not isinstance(space, Box):
                return pool(summaries) if learners else None
            if any(summary.get("landmarks") != space.compute_signature() for summary in summaries):
                raise EarmarkError(
                    "panel was fitted on other ranges. Use a panel from the same study."
                )
            return pool_settings(space, summaries)
    raise EarmarkError("panel must be a list of Learners, or the result of pool(summaries).")
