"""The base schemas of steps in which a `Learner` selects the trials."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from earmark.errors import EarmarkError
from earmark.learning.names import InferenceName, KernelName, LikelihoodName, SelectorName
from earmark.storage.name_matching import resolve_path
from earmark.study.issues import ValidationIssue
from earmark.study.schema.base import ACCEPT_SCALAR, FilePath, SchemaModel, Text
from earmark.study.schema.chain import ConditionsMixin
from earmark.study.schema.questions import Ask, Questions
from earmark.study.steps.base.step import ListeningStep, StudyContext
from earmark.study.stimuli.resources import StepResources
from earmark.study.stimuli.sources import group_by_programme
from earmark.study.stimuli.trial_list import read_trial_list

_TYPICAL_LISTENING_SECONDS = 5.0


def estimate_response_seconds(answer: str, stimulus_count: int) -> float:
    """Return the assumed time to answer one question, for a `Learner`'s kind of `answer`."""
    per_stimulus = {"rating": 3.0, "category": 2.0, "ranking": 1.5}
    if answer in per_stimulus:
        return per_stimulus[answer] * stimulus_count
    return {"degree": 3.0, "best_worst": 4.0}.get(answer, 2.0)


class ModelChoices(SchemaModel):
    """Overrides of the model's defaults. They are rarely needed."""

    kernel: KernelName | None = None
    """The Gaussian-process kernel: the prior covariance between the scores of two stimuli."""
    likelihood: LikelihoodName | None = None
    """The response model: the probability of an answer given the scores."""
    inference: InferenceName | None = None
    """The method that approximates the posterior over the scores."""
    selector: SelectorName | None = None
    """The acquisition function that selects the next trial."""


class AdaptiveStep(ListeningStep):
    """A step with one `Learner` per question."""

    questions: Questions = Field(default={"preference": ""})
    trials: int = Field(default=40, ge=1, le=100_000)
    """The number of trials per question."""
    practice: int = Field(default=0, ge=0, le=1000)
    """The number of practice trials before each block. They are excluded from the results."""
    repeats: float = Field(default=0.0, ge=0, le=0.5)
    """The proportion of trials that repeat an earlier one with the positions swapped."""
    probes: float = Field(default=0.0, ge=0, le=0.5)
    """The proportion of random trials, for an unbiased estimate of the model's accuracy."""
    stop_at: float | None = Field(default=None, gt=0.5, lt=1)
    """End a block early once the model's convergence reaches this value."""
    panel: bool | None = None
    """Whether to use earlier subjects' answers as the prior. Overrides the study's `panel`."""
    model: ModelChoices = ModelChoices()
    """Overrides of the model's defaults."""

    @property
    def stimuli_per_trial(self) -> int:
        return 2

    @property
    def block_count(self) -> int:
        return 1 if self.asks_together else len(self.questions)

    @property
    def check_count(self) -> int:
        return 0

    def uses_panel(self, study: StudyContext) -> bool:
        return study.panel if self.panel is None else self.panel

    def get_answer_options(self) -> dict[str, Any]:
        """Return the `Learner` keyword arguments that define the response format."""
        raise NotImplementedError

    def get_learner_options(self) -> dict[str, Any]:
        return self.get_answer_options() | self.model.model_dump()

    def read_fixed_trials(self, resources: StepResources) -> dict[str, list[tuple[str, ...]]]:
        """Return each question's fixed trials, or an empty dict if the learner selects them."""
        return {}

    def count_trials(self, resources: StepResources) -> int:
        lists = list(self.read_fixed_trials(resources).values())[: self.block_count]
        test_count = sum(map(len, lists)) or self.trials * self.block_count
        return test_count + self.practice * self.block_count

    def estimate_duration(self, resources: StepResources) -> float:
        listening_seconds = self.stimuli_per_trial * self.estimate_presentation_seconds(resources)
        response_seconds = estimate_response_seconds(
            self.get_answer_options()["answer"], self.stimuli_per_trial
        )
        response_seconds *= len(self.questions) / self.block_count
        return self.count_trials(resources) * (listening_seconds + response_seconds)

    def estimate_presentation_seconds(self, resources: StepResources) -> float:
        """Return the time for which a subject typically listens to one stimulus of a trial."""
        limit = max(self.listen_at_least, _TYPICAL_LISTENING_SECONDS)
        if self.playback == "fixed" or self.autoplay:
            limit = self.autoplay_seconds or resources.mean_seconds
        return min(resources.mean_seconds, limit)


class LearningStep(ConditionsMixin, AdaptiveStep):
    """An adaptive step whose stimuli are the audio files, as opposed to processor settings."""

    allows_null_pairs: ClassVar[bool] = False  # a stimulus against itself, in a trial list

    trial_list: FilePath | None = None
    """A table of fixed trials, instead of `trials`: columns `a`, `b`… and optionally `programme`
    and `question`."""
    goal: Literal["rank", "best", "group"] = "rank"
    """What the trials are selected for: the subject's whole ranking, their best stimulus, or the
    group's ranking. With `group`, each subject continues where the earlier ones left off."""
    ask: Ask = "blocks"
    checks: int = Field(default=0, ge=0, le=100_000)
    """The number of easy check trials, which let screening identify a subject who guesses. At
    most a third of the trials are used."""
    share_model: bool = False
    """Whether the model starts from the subject's answers in earlier steps that ask a question of
    the same name about the same stimuli. Ratings then put the live scores on an absolute scale."""
    panel_covariates: Annotated[list[Text], ACCEPT_SCALAR] = Field(default=[])
    """`group`, or names of earlier questionnaire questions. The panel prior is then used, and
    follows the earlier subjects who resemble this one, as far as these explain their answers."""

    @property
    def asks_together(self) -> bool:
        return self.ask == "together" and len(self.questions) > 1

    @property
    def check_count(self) -> int:
        return min(self.checks, self.trials // 3) if self.checks else 0  # `rate` may lack `trials`

    def uses_panel(self, study: StudyContext) -> bool:
        return self.goal == "group" or bool(self.panel_covariates) or super().uses_panel(study)

    def list_required_steps(self, study: StudyContext) -> list[int]:
        questions = self._index_covariate_questions(study)
        return sorted({questions[name] for name in self.panel_covariates if name in questions})

    def _index_covariate_questions(self, study: StudyContext) -> dict[str, int]:
        """Return the step index of each earlier questionnaire question that is not free text."""
        return {
            name: index
            for index, step in enumerate(study.steps[: self.get_index(study)])
            for name in step.list_covariates()
        }

    def find_model_sharing_steps(self, study: StudyContext) -> dict[int, LearningStep]:
        """Return, by index, the other steps that score the same stimuli on a common question."""
        return {
            index: other
            for index, other in enumerate(study.steps)
            if isinstance(other, LearningStep)
            and other is not self
            and other.get_answer_options()["answer"] != "odd"
            and (other.stimuli or study.stimuli) == (self.stimuli or study.stimuli)
            and (other.processor, other.conditions) == (self.processor, self.conditions)
            and other.background == self.background
            and other.questions.keys() & self.questions.keys()
        }

    def get_learner_options(self) -> dict[str, Any]:
        return super().get_learner_options() | {
            "goal": self.goal,
            "tests_difference": self.stop_at is not None,
        }

    def read_fixed_trials(self, resources: StepResources) -> dict[str, list[tuple[str, ...]]]:
        if self.trial_list is None:
            return {}
        path = resolve_path(resources.directory, self.trial_list)
        stimuli = (*resources.stimuli, *resources.unassigned_stimuli)
        listed = read_trial_list(
            path,
            stimuli,
            list(self.questions),
            self.stimuli_per_trial,
            allows_null_pairs=self.allows_null_pairs,
        )
        return {
            question: [trial for trial in trials if trial[0] in resources.by_id]
            for question, trials in listed.items()
        }

    def list_input_files(self) -> list[str]:
        return [self.trial_list] if self.trial_list else []

    def find_issues(
        self, study: StudyContext, resources: StepResources
    ) -> Iterator[ValidationIssue]:
        yield from super().find_issues(study, resources)
        if count_issues := list(self.check_stimulus_count(resources)):
            yield from count_issues
            return
        if self.share_model and not self.find_model_sharing_steps(study):
            yield ValidationIssue(
                ("share_model",),
                "no other step asks a question of the same name about the same stimuli. Add one, "
                "or delete this key.",
            )
        yield from self._find_check_issues()
        yield from self._find_panel_issues(study)
        if self.trial_list and (self.repeats or self.probes):
            yield ValidationIssue(
                ("trial_list",),
                "a trial list fixes every trial. Delete `repeats` and `probes`, and list them.",
            )
        try:
            fixed_trials = self.read_fixed_trials(resources)
        except EarmarkError as error:
            yield ValidationIssue(("trial_list",), str(error))
            return
        if self.asks_together and len(set(map(tuple, fixed_trials.values()))) > 1:
            yield ValidationIssue(
                ("ask",),
                "the trial list has different trials for each question. Delete its `question` "
                "column, or ask in blocks.",
            )
        for question, trials in fixed_trials.items() if self.programmes_per_subject else ():
            listed = {resources.by_id[trial[0]].programme for trial in trials}
            if unlisted := [name for name in self.list_programmes(resources) if name not in listed]:
                yield ValidationIssue(
                    ("programmes_per_subject",),
                    f"the trial list has no {question!r} trial for the programme {unlisted[0]!r}. "
                    "Add one, or remove that programme.",
                )

    def _find_panel_issues(self, study: StudyContext) -> Iterator[ValidationIssue]:
        if self.panel is False and self.uses_panel(study):
            key = "panel_covariates" if self.panel_covariates else "goal: group"
            message = f"`{key}` needs the earlier subjects' answers. Delete `panel: false`."
            yield ValidationIssue(("panel",), message)
        if self.panel_covariates and self.goal == "group":
            message = "`goal: group` aims at the scores of all subjects. Delete one of the two."
            yield ValidationIssue(("panel_covariates",), message)
        valid_names = ["group", *self._index_covariate_questions(study)]
        for name in self.panel_covariates:
            if name not in valid_names:
                yield ValidationIssue(
                    ("panel_covariates",),
                    f"{name!r} is not a number, choice or scale question of an earlier "
                    f"questionnaire. Use one of: {', '.join(valid_names)}.",
                )

    def _find_check_issues(self) -> Iterator[ValidationIssue]:
        if not self.checks:
            return
        if self.get_answer_options()["answer"] in ("rating", "category", "odd"):
            message = "only comparisons and rankings have check trials. Delete `checks`."
            yield ValidationIssue(("checks",), message)
        elif self.trial_list:
            yield ValidationIssue(("checks",), "a trial list fixes every trial. Delete `checks`.")

    def check_stimulus_count(self, resources: StepResources) -> Iterator[ValidationIssue]:
        min_count = max(self.stimuli_per_trial, 2)
        for programme, group in group_by_programme(resources.stimuli).items():
            if len(group) < min_count:
                subject = f"programme {programme!r} has" if programme else "it has"
                message = (
                    f"this step needs {min_count} stimuli, and {subject} {len(group)}. Add audio."
                )
                yield ValidationIssue(("stimuli",), message)
