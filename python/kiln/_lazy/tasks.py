"""The tasks of one plan, and the limits on the tree of each."""

from .expressions import (
    Buffer,
    Expr,
    Task,
    Trees,
    Work,
)
from .layout import Shape, contiguous

MOST_WORDS = 64
"""Of operands."""
MOST_COST = 400


class Tasks:
    """Each fills a buffer, and comes after those whose buffers it reads."""

    def __init__(self) -> None:
        self.trees = Trees()
        self.all: list[Task] = []

    def add(self, task: Task) -> Expr:
        task.buffer.tasks.append(task)
        self.all.append(task)
        return self.trees.whole(task.buffer)

    def store(self, tree: Expr, shape: Shape) -> Expr:
        return self.add(Task(Work.STORE, shape, tree, Buffer(tree.dtype, shape), contiguous(shape)))
