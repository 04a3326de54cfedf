"""Decides which questions of a study are the same: those with one wording and one scale."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from earmark.session.identity.design import Design
from earmark.session.identity.matching import (
    Entity,
    Registry,
    Separation,
    assign_labels,
    describe_renames,
)
from earmark.session.identity.partition import Partition
from earmark.session.identity.steps import has_item_scores
from earmark.session.identity.studies import compute_digest
from earmark.storage.name_matching import normalize_name
from earmark.study.definition import Study
from earmark.study.phrases import load_translation
from earmark.study.steps.base.adaptive import LearningStep
from earmark.study.steps.base.step import ListeningStep
from earmark.study.steps.questionnaire import Questionnaire
from earmark.study.steps.rate import Rate


@dataclass(frozen=True, kw_only=True)
class AskedQuestion:
    """One question of one step."""

    name: str
    family: str  # questions of different families are never pooled, so they may share a name
    wording: str  # "" for the method's default, in any language
    scale: str = ""  # the name of the response scale, if the family has several
    scale_labels: tuple[str, ...] = ()
    background_key: str = ""  # the same wording in another background measures something else
    background: str = field(default="", compare=False)  # its description

    @property
    def content_key(self) -> str:
        labels = [normalize_name(label) for label in self.scale_labels]
        return compute_digest(
            self.family, normalize_name(self.wording), self.scale, labels, self.background_key
        )

    @property
    def key(self) -> str:
        """The key by which a declaration refers to this question."""
        return compute_digest(self.name, self.content_key)

    def describe_content(self) -> str:
        wording = f'"{self.wording}"' if self.wording else "the default wording"
        scale = " / ".join(self.scale_labels) or self.scale
        details = (
            f" on the scale {scale}" * bool(scale),
            f" in {self.background}" * bool(self.background),
        )
        return wording + "".join(details)


@dataclass(frozen=True)
class PooledQuestions:
    entities: Mapping[Design, list[dict[str, Entity]]]  # by step index, then by logged name
    members: Mapping[Entity, list[AskedQuestion]]
    separations: list[Separation]
    notes: list[str]


def pool_questions(
    step_numbers: Mapping[Design, Sequence[int]], declared: Partition[str]
) -> PooledQuestions:
    """`step_numbers` has the designs, oldest first. `declared` joins `AskedQuestion.key` values."""
    asked = {
        design: [
            list(_iter_questions(design, step, number))
            for step, number in zip(design.study.steps, numbers, strict=True)
        ]
        for design, numbers in step_numbers.items()
    }
    questions = {
        design: list(dict.fromkeys(question for step in steps for question in step))
        for design, steps in asked.items()
    }
    # The last of the questions that are declared the same represents them all.
    representatives = {
        declared.find_root(question.key): question
        for design_questions in questions.values()
        for question in design_questions
    }
    registry, entities = Registry(), {}
    members: dict[Entity, list[AskedQuestion]] = defaultdict(list)
    for design, design_questions in questions.items():
        pooled = {item: representatives[declared.find_root(item.key)] for item in design_questions}
        distinct = list(dict.fromkeys(pooled.values()))
        candidates = [(item.name, frozenset([item.content_key])) for item in distinct]
        matches = dict(zip(distinct, registry.match_candidates(candidates), strict=True))
        for question, representative in pooled.items():
            members[matches[representative]].append(question)
        entities[design] = [
            {question.name: matches[pooled[question]] for question in step}
            for step in asked[design]
        ]
    separations = list(_label_questions(members))
    return PooledQuestions(entities, members, separations, describe_renames("questions", members))


def list_questions(design: Design) -> list[AskedQuestion]:
    """Return the distinct questions of `design`, as the latest version of its study."""
    steps = enumerate(design.study.steps, 1)
    questions = (item for number, step in steps for item in _iter_questions(design, step, number))
    return list(dict.fromkeys(questions))


def _label_questions(members: Mapping[Entity, list[AskedQuestion]]) -> Iterator[Separation]:
    families = defaultdict(list)
    for entity, questions in members.items():
        families[questions[-1].family].append(entity)
    for family in families.values():
        for name, group in assign_labels(family).items():
            scales = [members[entity][-1].scale for entity in group]
            if all(scales) and len(set(scales)) == len(group):
                for entity, scale in zip(group, scales, strict=True):
                    entity.label = f"{name} ({scale})"
            contents = "; ".join(
                f"{e.label!r} is {members[e][-1].describe_content()}" for e in group
            )
            yield Separation(
                "question",
                tuple(entity.label for entity in group),
                f"{len(group)} different questions are called {name!r}, and are kept apart until "
                f"you declare them the same: {contents}.",
            )


def _iter_questions(design: Design, step: Any, step_number: int) -> Iterator[AskedQuestion]:
    if isinstance(step, Questionnaire):
        for item in step.questions:
            points = item.scale_points
            scale = f"{points[0]} to {points[-1]}" if item.answer == "scale" else ""
            yield AskedQuestion(name=item.name, family=step.kind, wording=item.wording, scale=scale)
        return
    questions: Mapping[str, str] = getattr(step, "questions", {})
    if not (isinstance(step, ListeningStep) and questions):
        return
    study, background = design.study, design.study.get_background(step)
    family, scale, labels = step.kind, getattr(step, "form", ""), []
    if isinstance(step, Rate):
        family, scale = f"rate {step.rating_range}", step.scale
        default_labels = [_get_custom_text(study, key, "") for key in step.label_phrase_keys]
        labels = step.labels or list(filter(None, default_labels))
        labels = [*labels, *(f"{value:g}" for value in (step.values or ())[1:-1])]
    elif not has_item_scores(step):
        family = f"step {step_number}"
    elif isinstance(step, LearningStep) and step.kind != "odd":
        family = "comparison"
    phrase_key = getattr(step, "default_wording_key", f"{step.kind}.wording")
    for name, wording in questions.items():
        yield AskedQuestion(
            name=name,
            family=family,
            wording=name if step.pool_wordings else _get_custom_text(study, phrase_key, wording),
            scale=scale,
            scale_labels=tuple(labels),
            background_key=design.get_background_key(step),
            background=f"{background.file} at {background.snr_db:g} dB SNR" if background else "",
        )


def _get_custom_text(study: Study, phrase_key: str, text: str) -> str:
    """Return what the subject read instead of the built-in phrase, or "" if they read that."""
    text = text or study.phrases.get(phrase_key, "")
    builtin_text = load_translation(study.language).get(phrase_key, "")
    return "" if normalize_name(text) == normalize_name(builtin_text) else text
