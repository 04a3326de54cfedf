"""`JointLearner`: several questions about one presentation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from earmark.errors import EarmarkError
from earmark.learning.learner import Learner
from earmark.learning.names import AnswerKind
from earmark.learning.selectors.registry import ADDITIVE_SELECTORS
from earmark.learning.spaces.base import Space, Stimulus
from earmark.learning.spaces.box import Box
from earmark.learning.spaces.items import Items
from earmark.learning.validation import check_seed, is_integer, to_list


class JointLearner:
    """Selects the trial that is worth most to all of its learners, one for each question.

    It holds no answers: a response told to one of `learners` directly counts as well. Questions
    whose criteria cannot be added, such as those with `goal="best"`, take turns to select.

    Args:
        learners: A `Learner` for each question's name, all with the same stimuli.
        seed: An integer >= 0 that determines all random choices.
    """

    def __init__(self, learners: Mapping[str, Learner], *, seed: int = 0) -> None:
        if not (
            isinstance(learners, Mapping)
            and learners
            and all(isinstance(learner, Learner) for learner in learners.values())
        ):
            raise EarmarkError("learners must be a dict with a Learner for each question.")
        if len(set(learners.values())) < len(learners):
            raise EarmarkError("learners must be distinct. Create a Learner for each question.")
        check_seed(seed)
        first_question, first = next(iter(learners.items()))
        for question, learner in learners.items():
            if not _have_same_stimuli(first.space, learner.space):
                raise EarmarkError(
                    f"The learners of {first_question!r} and {question!r} must have the same "
                    "stimuli and programmes."
                )
        self.learners, self._seed = dict(learners), int(seed)
        self._handles: list[dict[str, int] | None] = []

    def ask(
        self, size: int | None = None, *, among: Iterable[Stimulus] | None = None
    ) -> tuple[Stimulus, ...]:
        """Return the next trial, as `Learner.ask`. `size` defaults to the learners' largest."""
        learners = list(self.learners.values())
        # An iterator would be exhausted by the first learner.
        among = list(among) if isinstance(among, Iterator) else among
        if size is None:
            size = max(
                learner.create_selection_context(None, among).trial_size for learner in learners
            )
        contexts = [learner.create_selection_context(size, among) for learner in learners]
        handles = [context.history.last_handle for context in contexts]
        index = max(handles) % len(learners)
        leader, context = learners[index], contexts[index]
        other_questions = tuple(
            other
            for learner, other in zip(learners, contexts, strict=True)
            if other is not context
            and learner.selector == leader.selector in ADDITIVE_SELECTORS
            and other.paired == context.paired
        )
        rng = np.random.default_rng([self._seed, *handles])
        with ExitStack() as stack:
            for learner in learners:
                stack.enter_context(learner.schedule_refits())
            return leader.select_trial(replace(context, rng=rng, other_questions=other_questions))

    def tell(
        self,
        trial: Sequence[Stimulus],
        responses: Mapping[str, Any],
        *,
        answer: AnswerKind | None = None,
        weight: float = 1.0,
    ) -> int:
        """Record a response to each question in `responses`; return a handle for `retract`.

        Questions may be left out. If any response is invalid, none is recorded.
        """
        if not (isinstance(responses, Mapping) and responses) or responses.keys() - self.learners:
            raise EarmarkError(
                f"responses must be a dict with keys among {list(self.learners)}, got "
                f"{responses!r}."
            )
        trial = to_list(trial, "trial")
        for question, response in responses.items():
            try:
                self.learners[question].validate_response(trial, response, answer, weight)
            except EarmarkError as error:
                raise EarmarkError(f"Question {question!r}: {error}") from error
        self._handles.append(
            {
                question: self.learners[question].tell(
                    trial, response, answer=answer, weight=weight
                )
                for question, response in responses.items()
            }
        )
        return len(self._handles)

    def retract(self, handle: int) -> None:
        """Remove the responses for which `tell` returned `handle`."""
        is_known = is_integer(handle) and 1 <= handle <= len(self._handles)
        if not (is_known and (handles := self._handles[handle - 1])):
            raise EarmarkError(
                f"No answer has the handle {handle!r}. Pass a value returned by tell, at most once."
            )
        self._handles[handle - 1] = None
        for question, learner_handle in handles.items():
            self.learners[question].retract(learner_handle)

    def settled(self, *, assume_difference: bool = False) -> float:
        """Return the lowest convergence of any question."""
        return min(
            learner.settled(assume_difference=assume_difference)
            for learner in self.learners.values()
        )

    def prepare(self) -> None:
        """Run every learner's next refit now, to shorten the next wait. No result changes."""
        for learner in self.learners.values():
            learner.prepare()

    def state(self) -> dict[str, Any]:
        """Return each question's `Learner.state()`, JSON-serialisable, for `restore`."""
        return {question: learner.state() for question, learner in self.learners.items()}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Load the result of `state()` without refitting, after telling the same answers."""
        if not isinstance(state, Mapping) or state.keys() != self.learners.keys():
            raise EarmarkError(
                f"state must be the result of JointLearner.state() for {list(self.learners)}."
            )
        for question, learner in self.learners.items():
            learner.restore(state[question])


def _have_same_stimuli(first: Space, second: Space) -> bool:
    if isinstance(first, Box) and isinstance(second, Box):
        return first.compute_signature() == second.compute_signature()
    if isinstance(first, Items) and isinstance(second, Items) and {*first.ids} == {*second.ids}:
        a, b = (
            space.get_programme_codes(space.encode_stimuli(first.ids)) for space in (first, second)
        )
        return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))
    return first is second
