"""Labels the steps, questions and stimuli of every version of one study."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from earmark.session.identity.design import Design
from earmark.session.identity.matching import Entity, Separation, assign_labels
from earmark.session.identity.partition import Partition
from earmark.session.identity.questions import PooledQuestions, pool_questions
from earmark.session.identity.steps import has_item_scores, number_steps
from earmark.session.identity.stimuli import StepKey, StimulusPool
from earmark.session.log.annotations import Annotation, collect_pairs
from earmark.session.log.labels import StepLabels, StimulusLabel


@dataclass(frozen=True, kw_only=True)
class StudyLabels:
    steps: Mapping[Design, list[StepLabels]]  # by step index
    questions: PooledQuestions
    stimuli: Mapping[StepKey, Mapping[str, StimulusLabel]]
    separations: list[Separation]
    rename_notes: list[str]


def label_designs(designs: Sequence[Design], annotations: Sequence[Annotation]) -> StudyLabels:
    """`designs` is oldest first, and may contain repetitions."""
    designs = list(dict.fromkeys(designs))
    audio = Partition(collect_pairs(annotations, "same_stimulus"))
    numbers = number_steps(designs, audio)
    questions = pool_questions(numbers, Partition(collect_pairs(annotations, "same_question")))
    separations, notes = list(questions.separations), list(questions.notes)
    stimuli: dict[StepKey, dict[str, StimulusLabel]] = {}
    for pool in _pool_stimuli(numbers, questions, audio):
        separations += pool.assign_labels()
        notes += pool.describe_renames()
        stimuli |= pool.get_labels()
    searches = _label_searches(numbers)
    steps = {
        design: [
            StepLabels(
                number=number,
                questions={
                    name: item.label for name, item in questions.entities[design][i].items()
                },
                stimuli=stimuli.get((design, i), {}),
                searches=searches[design],
            )
            for i, number in enumerate(numbers[design])
        ]
        for design in designs
    }
    return StudyLabels(
        steps=steps,
        questions=questions,
        stimuli=stimuli,
        separations=list(dict.fromkeys(separations)),
        rename_notes=list(dict.fromkeys(notes)),
    )


def _pool_stimuli(
    numbers: Mapping[Design, Sequence[int]], questions: PooledQuestions, audio: Partition[str]
) -> list[StimulusPool]:
    """Return one pool for each set of steps that are connected by shared questions."""
    step_questions = {
        (design, index): list(questions.entities[design][index].values())
        for design in numbers
        for index, step in enumerate(design.study.steps)
        if has_item_scores(step)
    }
    connected = Partition((group[0], item) for group in step_questions.values() for item in group)
    pools: dict[Entity, StimulusPool] = defaultdict(lambda: StimulusPool(audio))
    for (design, index), group in step_questions.items():
        pools[connected.find_root(group[0])].add_step(design, index, numbers[design][index])
    return list(pools.values())


def _label_searches(numbers: Mapping[Design, Sequence[int]]) -> dict[Design, dict[str, str]]:
    """Return the label of each step that results name, such as a search, by its logged name."""
    by_number: dict[int, Entity] = {}
    entities: dict[Design, dict[str, Entity]] = {design: {} for design in numbers}
    for design, design_numbers in numbers.items():
        for index, step in enumerate(design.study.steps):
            if get_label := getattr(step, "get_label", None):
                entity = by_number.setdefault(design_numbers[index], Entity(""))
                entity.name = get_label(design_numbers[index] - 1)
                entities[design][get_label(index)] = entity
    assign_labels(by_number.values())
    return {
        design: {name: entity.label for name, entity in named.items()}
        for design, named in entities.items()
    }
