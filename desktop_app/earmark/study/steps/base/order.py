"""Which steps move together, and which are permuted, by `shuffle` and `counterbalance`."""

from collections.abc import Sequence

from earmark.study.steps.base.step import Step

type StepRun = list[int]  # indices of consecutive steps that move together


def group_permuted_steps(steps: Sequence[Step]) -> list[list[StepRun]]:
    """Return the groups of runs that are permuted. A run at a fixed position is a group of one."""
    groups: dict[object, list[StepRun]] = {}
    run: StepRun = []
    for index, step in enumerate(steps):
        if not (step.stays_with_previous and run):
            run, names = [], (step.shuffle, step.counterbalance)
            groups.setdefault(names if any(names) else index, []).append(run)
        run.append(index)
    return list(groups.values())


def can_follow(early_index: int, late_index: int, steps: Sequence[Step]) -> bool:
    """Return whether the step at `early_index` can be presented after that at `late_index`."""
    locations = {
        index: (run, group)
        for group in group_permuted_steps(steps)
        for run in group
        for index in run
    }
    (early_run, early_group), (late_run, late_group) = locations[early_index], locations[late_index]
    return early_run != late_run and early_group[-1] > late_group[0]
