from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from earmark.errors import EarmarkError
from earmark.progress import Progress
from earmark.study.issues import ValidationIssue
from earmark.study.schema.base import ACCEPT_SCALAR, Text, suggest_alternative
from earmark.study.steps.base.order import can_follow
from earmark.study.steps.base.processor import UnprocessedReference
from earmark.study.steps.base.step import ListeningStep, StudyContext
from earmark.study.steps.tune import Tune, find_searches
from earmark.study.stimuli.processing import Processing
from earmark.study.stimuli.resources import StepResources

UNPROCESSED, RANDOM = "unprocessed", "random"
KERNELS = ("se", "ard", "mahalanobis")
_SECONDS_PER_PAIR = 10.0


class Tournament(ListeningStep):
    """A blind validation of a search's recommended setting, by paired comparisons with rivals."""

    kind: Literal["tournament"] = "tournament"
    reference: UnprocessedReference = None
    of: Text | None = None
    """The name of the search whose recommendation is validated. By default the first."""
    against: Annotated[list[Text], ACCEPT_SCALAR] = Field(
        default=[UNPROCESSED], min_length=1, max_length=20
    )
    """The rivals: `unprocessed`; `random`, a new setting in each trial; the name of another search;
    or `se`, `ard` or `mahalanobis`, that kernel's recommendation from the same answers."""
    rounds: int = Field(default=8, ge=1, le=1000)
    """The number of pairs per rival. A p-value below 0.05 needs 5 wins of 5, or 7 of 8."""
    after: Annotated[list[Annotated[int, Field(ge=1)]], ACCEPT_SCALAR] = Field(
        default=[], max_length=20
    )
    """Validate the recommendations after these numbers of answers, instead of the final one."""
    wording: Text | None = None
    """The question, instead of "Which do you prefer?"."""
    loop: bool = True
    """Whether an excerpt repeats until it is stopped, in free playback."""

    @property
    def uses_processor(self) -> bool:
        return True

    def find_earlier_searches(self, study: StudyContext) -> dict[str, int]:
        """Return the step index of each search before this step, by case-folded name."""
        step_index = self.get_index(study)
        return {
            name.casefold(): index
            for index, (name, _) in find_searches(study).items()
            if index < step_index
        }

    def find_search_index(self, study: StudyContext) -> int | None:
        """Return the step index of the search that is validated, or None if there is none."""
        earlier = self.find_earlier_searches(study)
        return earlier.get(self.of.casefold()) if self.of else next(iter(earlier.values()), None)

    def find_search(self, study: StudyContext) -> Tune | None:
        index = self.find_search_index(study)
        return None if index is None else find_searches(study)[index][1]

    def list_required_steps(self, study: StudyContext) -> list[int]:
        earlier = self.find_earlier_searches(study)
        rivals = (earlier.get(name.casefold()) for name in self.against)
        return [index for index in (self.find_search_index(study), *rivals) if index is not None]

    def get_processing(self, study: StudyContext) -> Processing | None:
        return search.get_processing() if (search := self.find_search(study)) else None

    def prepare_resources(
        self, resources: StepResources, study: StudyContext, progress: Progress | None
    ) -> StepResources:
        try:
            return super().prepare_resources(resources, study, progress)
        except EarmarkError:
            search = self.find_search(study)
            if search and (search.stimuli or study.stimuli) == (self.stimuli or study.stimuli):
                return resources  # the search reports the same error
            raise

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        yield from super().find_issues(study, resources)
        if not all(step.kind for step in study.steps):  # the search may be the invalid step
            return
        earlier, search = self.find_earlier_searches(study), self.find_search(study)
        if not earlier:
            yield ValidationIssue((), "a tournament checks a search. Put a `tune` step before it.")
        elif search is None:
            hint = suggest_alternative(self.of or "", earlier)
            message = f"no search before this step is called {self.of!r}. {hint}"
            yield ValidationIssue(("of",), message)
        else:
            yield from self._find_rival_issues(study, search)

    def _find_rival_issues(self, study: StudyContext, search: Tune) -> Iterator[ValidationIssue]:
        earlier, entrants = self.find_earlier_searches(study), [search]
        names = [name.casefold() for name in self.against]
        for index, name in enumerate(names):
            rival = find_searches(study)[earlier[name]][1] if name in earlier else None
            if name not in (known := (*earlier, UNPROCESSED, RANDOM, *KERNELS)):
                message = f"there is no rival {name!r}. {suggest_alternative(name, known)}"
                yield ValidationIssue(("against", index), message)
            elif rival is search or name in names[:index]:
                message = f"{name!r} is in the tournament twice. Delete one."
                yield ValidationIssue(("against", index), message)
            elif rival and rival.processor != search.processor:
                message = f"{name!r} has another processor, or other ranges. Make them the same."
                yield ValidationIssue(("against", index), message)
            entrants += [rival] if rival else []
        if max(self.after, default=0) > (max_trials := min(entrant.trials for entrant in entrants)):
            message = f"a search has only {max_trials} trials. Use values up to {max_trials}."
            yield ValidationIssue(("after",), message)
        step_index = self.get_index(study)
        if any(
            can_follow(entrant.get_index(study), step_index, study.steps) for entrant in entrants
        ):
            yield ValidationIssue(
                (),
                "`shuffle` or `counterbalance` could put a search after its tournament. Delete it, "
                "or move the two together with `stays_with_previous`.",
            )

    def count_trials(self, resources: StepResources) -> int:
        return self.rounds * len(self.against) * max(len(set(self.after)), 1)

    def estimate_duration(self, resources: StepResources) -> float:
        return self.count_trials(resources) * _SECONDS_PER_PAIR
