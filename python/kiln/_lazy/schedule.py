"""Puts tasks together into kernels, greedily: each joins the earliest one that can take it."""

from dataclasses import dataclass, field, replace
from math import prod

from .expressions import Access, Buffer, Expr, NeedsCopyError, Task, Trees, Work, words_of
from .layout import Layout, Reshape, Shape, contiguous, viewed
from .normal import Normaliser

MOST_TASKS = 10
MOST_WORDS = 100
MOST_PHASES = 4


@dataclass(eq=False)
class Group:
    """One kernel. The trees of all its tasks are over its shape.

    It never reads from memory what it computes itself: it takes the task's tree, or its total.
    """

    work: Work
    shape: Shape
    split: int
    tasks: list[Task] = field(default_factory=list)
    ends: set[Task] = field(default_factory=set)
    """The folds, and the stores that have one element for each of their totals."""
    phases: dict[Buffer, int] = field(default_factory=dict)
    """For each buffer that it fills: how many of its folds must finish first, one after another."""

    @property
    def accesses(self) -> list[Access]:
        return [access for task in self.tasks for access in task.accesses]

    @property
    def kept(self) -> Shape:
        """The axes that its folds leave."""
        return self.shape[self.split :] if self.work is Work.COLUMNS else self.shape[: self.split]

    def of_own_total(self) -> Layout:
        """Through which an element reads the total of its own row or column."""
        strides = contiguous(self.kept).strides
        zeros = (0,) * (len(self.shape) - len(strides))
        return Layout(self.shape, zeros + strides if self.work is Work.COLUMNS else strides + zeros)


class Scheduler:
    def __init__(self, plan: Normaliser) -> None:
        self._trees: Trees = plan.trees
        self.groups: list[Group] = []
        self._filled_by: dict[Buffer, int] = {}
        for task in plan.tasks:
            self._place(task)
        for tasks in plan.updates:
            self._place_update(tasks)
        self.groups += [Group(task.work, task.shape, 0, [task]) for task in plan.last]

    def _place(self, task: Task) -> None:
        first = max(
            (self._filled_by.get(access.buffer, 0) for access in task.accesses if access.buffer),
            default=0,
        )
        for number in range(first, len(self.groups)):
            if group := self._with(self.groups[number], task):
                self.groups[number] = group
                break
        else:
            number = len(self.groups)
            is_fold = task.work in (Work.ROWS, Work.COLUMNS)
            ends = {task} if is_fold else set()
            self.groups.append(
                Group(task.work, task.shape, task.split, [task], ends, {task.buffer: int(is_fold)})
            )
        self._filled_by[task.buffer] = max(number, self._filled_by.get(task.buffer, 0))

    def _place_update(self, tasks: list[Task]) -> None:
        """They may share the last kernel, if each of its elements reads only what it overwrites."""
        group = self.groups[-1] if self.groups and self.groups[-1].shape == tasks[0].shape else None
        for task in tasks:
            reads = (
                [access for access in group.accesses if access.buffer is task.buffer]
                if group
                else []
            )
            is_safe = all(access == Access(task.buffer, task.layout) for access in reads)
            group = self._with(group, task) if group and is_safe else None
        if group and not group.ends.intersection(group.tasks[-len(tasks) :]):
            self.groups[-1] = group
        else:
            self.groups.append(Group(Work.STORE, tasks[0].shape, 0, tasks))

    def _with(self, group: Group, task: Task) -> Group | None:
        """The group once the task has joined it."""
        joinable = (Work.STORE, Work.ROWS, Work.COLUMNS)
        if (
            group.work not in joinable
            or task.work not in joinable
            or len(group.tasks) >= MOST_TASKS
        ):
            return None
        is_fold = task.work is not Work.STORE
        if is_fold and group.work is Work.STORE and task.work is Work.ROWS:
            if not all(one.layout.is_contiguous for one in group.tasks):
                return None
            group = replace(group, work=task.work, split=task.split)
        if is_fold and (task.work, task.shape, task.split) != (
            group.work,
            group.shape,
            group.split,
        ):
            return None
        is_end = is_fold or (group.work is not Work.STORE and prod(task.shape) != prod(group.shape))
        fitted = task if is_fold else self._fitted(group, task, is_end=is_end)
        phase = self._phase(group, fitted) if fitted else None
        if not fitted or phase is None or (is_end and not is_fold and phase == 0):
            return None
        holds_rows = group.work is Work.ROWS and prod(group.kept) > 1
        if (
            phase > 0
            and (is_fold or not is_end)
            and not (holds_rows and phase + is_fold <= MOST_PHASES)
        ):
            return None
        tasks = [*group.tasks, fitted]
        if words_of(tree for one in tasks for tree in one.trees) > MOST_WORDS:
            return None
        phases = group.phases | (
            {} if task.buffer.leaf is not None else {task.buffer: phase + is_fold}
        )
        return replace(
            group, tasks=tasks, ends=group.ends | ({fitted} if is_end else set()), phases=phases
        )

    def _fitted(self, group: Group, task: Task, *, is_end: bool) -> Task | None:
        """The store, over the group's shape."""
        shape = group.kept if is_end else group.shape
        if prod(shape) != prod(task.shape) or (group.work is Work.COLUMNS and not is_end):
            return None
        layout = viewed(task.layout, Reshape(shape))
        if not layout or not (
            layout.is_contiguous or (group.work is Work.STORE and shape == task.shape)
        ):
            return None
        try:
            tree: Expr = self._trees.viewed(task.value, task.shape, Reshape(shape))
        except NeedsCopyError:
            return None
        trailing = len(group.shape) - len(shape) if group.work is Work.ROWS else 0
        tree = self._trees.broadcast(tree, shape, group.shape, trailing)
        return replace(task, shape=group.shape, value=tree, layout=layout)

    @staticmethod
    def _phase(group: Group, task: Task) -> int | None:
        """None if it reads an element of the group's that another element computes."""
        phase = 0
        for buffer, layout, steps in task.accesses:
            if buffer is None or buffer not in group.phases:
                continue
            maker = next(one for one in group.tasks if one.buffer is buffer)
            own = group.of_own_total() if maker in group.ends else contiguous(group.shape)
            if len(buffer.tasks) > 1 or steps or layout != own:
                return None
            phase = max(phase, group.phases[buffer])
        return phase
