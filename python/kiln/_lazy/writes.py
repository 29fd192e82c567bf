"""The tasks that write in place. None may overwrite what is still to be read."""

from collections.abc import Callable, Mapping
from math import prod

from .expressions import (
    Access,
    Buffer,
    Expr,
    Task,
    Work,
    words_of,
)
from .graph import BOOL, I32, I64, Node, Write
from .layout import Layout, contiguous
from .tasks import MOST_WORDS, Tasks


class Writes:
    def __init__(
        self, tasks: Tasks, values: Mapping[Node, Expr], target: Callable[[Write], Buffer]
    ) -> None:
        self._tasks, self.trees, self._values, self._target = tasks, tasks.trees, values, target
        self._overwritten: dict[Buffer, Layout] = {}

    def updates(self, writes: tuple[Write, ...]) -> list[list[Task]]:
        """Each list must run as one kernel. A value is stored first if it reads what another
        kernel, or another element, overwrites."""
        self._overwritten = {self._target(write): write.layout for write in writes}
        together: dict[object, list[Task]] = {}
        for write in writes:
            shape, tree, key = write.layout.shape, self._values[write.value], write.layout.shape
            company = [task.value for task in together.get(key, [])]
            is_safe = all(
                layout == self._overwritten[buffer] and layout.shape == shape and not steps
                for buffer, layout, steps in tree.accesses
                if buffer in self._overwritten
            )
            if not is_safe or words_of([tree, *company]) > MOST_WORDS:
                tree = self._tasks.store(tree, shape)
            together.setdefault(key, []).append(
                Task(Work.STORE, shape, tree, self._target(write), write.layout)
            )
        return [*together.values()]

    def _unhindered(self, node: Node, write: Write) -> Expr:
        """A tree for the last write that reads nothing which has been, or is being, overwritten."""
        tree, target = self._values[node], self._target(write)
        low, high = write.layout.extent

        def hinders(access: Access) -> bool:
            if access.buffer is not target:
                is_leaf = access.buffer is not None and access.buffer.leaf is not None
                return access.buffer in self._overwritten or (write.is_aliased and is_leaf)
            if target in self._overwritten or write.place or access.steps:
                return True
            first, last = access.layout.extent
            return access.layout != write.layout and first <= high and low <= last

        return self._tasks.store(tree, node.shape) if any(map(hinders, tree.accesses)) else tree

    def last_tasks(self, write: Write) -> list[Task]:
        trees, target, shape = self.trees, self._target(write), write.value.shape
        value = self._unhindered(write.value, write)
        if not write.place:
            return [Task(Work.STORE, shape, value, target, write.layout)]
        place = self._unhindered(write.place, write)
        if words_of([value, place]) > MOST_WORDS:
            place = self._tasks.store(place, shape)

        def scatter(tree: Expr, buffer: Buffer, how: str, *guard: Expr) -> Task:
            return Task(
                Work.SCATTER, shape, tree, buffer, write.layout, how, others=(place, *guard)
            )

        if write.how != "assign" or not value.accesses:
            return [scatter(value, target, write.how)]
        # Of several values for one place, NumPy keeps the last. Those places are about to be
        # overwritten, so they can hold the highest position that goes to each, if that fits.
        size = write.value.dtype.itemsize
        fits = size == 8 or (size == 4 and prod(shape) < 2**31)
        counter = I32 if fits and size == 4 else I64
        last = Buffer(counter, write.layout.shape)
        last.leaf, last.root = (target.leaf, target.root) if fits else (None, None)
        position, wins = trees.positions(contiguous(shape), counter), Buffer(BOOL, shape)
        last_at_place = trees.taken(trees.read(last, Layout((last.size,), (1,))), [place], shape)
        is_last = trees.call("equal", BOOL, last_at_place, position)
        return [
            scatter(trees.constant(0, counter), last, "assign"),
            scatter(position, last, "max"),
            Task(Work.STORE, shape, is_last, wins, contiguous(shape)),
            scatter(value, target, "assign", trees.whole(wins)),
        ]
