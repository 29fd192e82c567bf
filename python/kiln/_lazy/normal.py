"""From a graph to tasks. This decides which values are stored, and which are recomputed."""

from collections import Counter
from math import prod
from typing import NamedTuple

from .expressions import (
    Access,
    Buffer,
    Check,
    Expr,
    Kind,
    NeedsCopyError,
    Task,
    Trees,
    Work,
    words_of,
)
from .graph import BOOL, I32, I64, DType, Graph, Node, Op, Write
from .joins import as_choice
from .layout import Layout, Reshape, Shape, View, contiguous, fixing, merged, transposing, viewed

CHEAP = 4
"""A tree of so many additions is computed again wherever it is needed."""
MOST_REPEATS = 4
"""A dearer one is stored, rather than be broadcast further than this."""
MOST_WORDS = 64
MOST_COST = 400
LONGEST_UNROLLED = 16
"""A fold over so few elements becomes elementwise work."""
MOST_CHANNELS = 4
"""So short a last axis is taken apart, where it would be the inner loop of a fold."""

COMBINE = {
    "sum": "add",
    "prod": "multiply",
    "min": "minimum",
    "max": "maximum",
    "any": "logical_or",
    "all": "logical_and",
}
COMBINE |= {f"bit_{name}": f"bitwise_{name}" for name in ("and", "or", "xor")}


def _in_order(roots: list[Node]) -> list[Node]:
    """Each after its arguments."""
    order: dict[Node, None] = {}
    waiting = [(root, False) for root in reversed(roots)]
    while waiting:
        node, is_ready = waiting.pop()
        if is_ready:
            order[node] = None
        elif node not in order:
            waiting += [(node, True), *((arg, False) for arg in reversed(node.args))]
    return [*order]


class Gather(NamedTuple):
    """What a node is, if it is a tree over some shape at arrays of indices."""

    source: Expr
    shape: Shape
    indices: tuple[Node, ...]


class Normaliser:
    """`tasks` fill buffers, each after those that it reads. `updates` and `last` write in place."""

    def __init__(self, graph: Graph, *, on_gpu: bool, unrolls: bool = True) -> None:
        self.trees, self._on_gpu, self._unrolls = Trees(), on_gpu, unrolls
        self.tasks: list[Task] = []
        self.leaves: dict[int, Buffer] = {}
        self._values: dict[Node, Expr] = {}
        self._gathers: dict[Node, Gather] = {}
        writes = [*graph.updates, *filter(None, [graph.last_write])]
        ends = [*graph.roots, *(n for write in writes for n in (write.value, write.place) if n)]
        nodes = _in_order([*ends, *graph.checks])
        self._uses = Counter(arg for node in nodes for arg in node.args)
        for node in nodes:
            self._values[node] = self._value_of(node)
            if node in graph.roots and self._values[node].cost > CHEAP:
                self._stored(node)
        self.roots = [self._root(node, position) for position, node in enumerate(graph.roots)]
        self.updates = self._updates(graph.updates)
        self.last = self._last_tasks(graph.last_write) if graph.last_write else []
        self._check_the_rest(graph.checks)

    def _add(self, task: Task) -> Expr:
        task.buffer.tasks.append(task)
        self.tasks.append(task)
        return self.trees.whole(task.buffer)

    def _store(self, tree: Expr, shape: Shape) -> Expr:
        return self._add(
            Task(Work.STORE, shape, tree, Buffer(tree.dtype, shape), contiguous(shape))
        )

    def _stored(self, node: Node) -> Expr:
        """From now on the node is one contiguous read."""
        if node.op is Op.VIEW and isinstance(node.data, Reshape) and self._uses[node.args[0]] > 1:
            (source,) = node.args  # Its other users should read the same buffer.
            self._values[node] = self.trees.viewed(self._stored(source), source.shape, node.data)
        tree = self._values[node]
        if (
            tree.kind is not Kind.READ
            or tree.args
            or not (tree.data.buffer and tree.data.layout.is_contiguous)
        ):
            tree = self._values[node] = self._store(tree, node.shape)
        return tree

    def _repeated(self, node: Node, count: int) -> Expr:
        """For a use that visits so many elements, by a way of its own."""
        tree, size = self._values[node], prod(node.shape)
        is_dear = tree.cost > 3 * CHEAP or len(tree.accesses) > 2
        is_shared = self._uses[node] > 1 and count * 2 > size and is_dear
        if (is_shared and count != size) or (count > MOST_REPEATS * size and tree.cost > CHEAP):
            return self._stored(node) if tree.accesses else tree
        return tree

    def _broadcast(self, node: Node, shape: Shape, trailing: int = 0) -> Expr:
        tree = self._values[node]
        if prod(shape) > MOST_REPEATS * prod(node.shape):
            tree = self._repeated(node, prod(shape))
            is_row = node.shape[-1:] > (LONGEST_UNROLLED,) and tree.kind is Kind.READ
            if is_row and node.dtype == BOOL and not self._on_gpu:
                # Beside a vector of bytes, g++ takes only a quarter of a vector of floats.
                words = self._store(self.trees.call("cast", I32, tree), node.shape)
                tree = self.trees.call("cast", BOOL, words)
        return self.trees.broadcast(tree, node.shape, shape, trailing)

    def _viewed(self, node: Node, view: View) -> Expr:
        try:
            return self.trees.viewed(self._repeated(node, prod(view.shape)), node.shape, view)
        except NeedsCopyError:
            return self.trees.viewed(self._stored(node), node.shape, view)

    def _leaf(self, slot: int, dtype: DType, shape: Shape) -> Buffer:
        return self.leaves.setdefault(slot, Buffer(dtype, shape, leaf=slot))

    def _value_of(self, node: Node) -> Expr:
        tree = self._tree_of(node)
        if words_of([tree]) > MOST_WORDS or tree.cost > MOST_COST:
            for arg in node.args:
                if len(self._values[arg].parts) > 1:
                    self._stored(arg)
            return self._tree_of(node)
        return tree

    def _tree_of(self, node: Node) -> Expr:
        trees, shape, args = self.trees, node.shape, node.args
        match node.op:
            case Op.LEAF:
                buffer, (low, high) = (
                    self._leaf(node.data[0], node.dtype, shape),
                    node.data[1].extent,
                )
                buffer.span = high - low
                return trees.read(buffer, node.data[1])
            case Op.NUMBER | Op.CONSTANT:
                return trees.make(Kind[node.op.name], node.dtype, data=node.data)
            case Op.POSITIONS:
                return trees.positions(node.data)
            case Op.CALL:
                return self._before_gather(node) or trees.call(
                    node.data, node.dtype, *(self._broadcast(a, shape) for a in args)
                )
            case Op.VIEW:
                return self._viewed(args[0], node.data)
            case Op.INDEX:
                return trees.make(Kind.INDEX, I64, (self._values[args[0]],), Check(node.data, node))
            case Op.TAKE:
                source = self._repeated(args[0], prod(shape))
                if len(source.accesses) > 1 and prod(shape) > MOST_REPEATS * prod(args[0].shape):
                    source = self._stored(args[0])
                return self._gathered(node, Gather(source, args[0].shape, args[1:]))
            case Op.SEARCH:
                data = (self._stored(args[0]).data._replace(steps=(1,)), node.data)
                return trees.make(Kind.SEARCH, I64, (self._values[args[1]],), data)
            case Op.ASSEMBLE:
                choice = as_choice(trees, self._values, node, 5 * CHEAP) if self._on_gpu else None
                if choice and words_of([choice]) <= MOST_WORDS // 2:
                    return choice
                buffer = Buffer(node.dtype, shape)
                for piece, layout in zip(args, node.data, strict=True):
                    self._add(Task(Work.STORE, piece.shape, self._values[piece], buffer, layout))
                return trees.whole(buffer)
            case Op.SELECT:
                mask, value = (self._values[arg] for arg in args)
                buffer = Buffer(node.dtype, shape)
                return self._add(
                    Task(
                        Work.SELECT, args[0].shape, value, buffer, contiguous(shape), others=(mask,)
                    )
                )
            case Op.SCAN:
                return self._scan(self._values[args[0]], shape, *node.data)
            case Op.REDUCE:
                return self._reduce(self._values[args[0]], args[0].shape, node.dtype, *node.data)

    def _gathered(self, node: Node, gather: Gather) -> Expr:
        self._gathers[node], rest = gather, len(gather.shape) - len(gather.indices)
        indices = [self._broadcast(index, node.shape, rest) for index in gather.indices]
        return self.trees.taken(gather.source, indices, node.shape)

    def _before_gather(self, node: Node) -> Expr | None:
        """`a[k] / b[k]` is `(a / b)[k]`, which misses the cache once. That pays if k is long."""
        found = {arg: self._gathers.get(arg) for arg in node.args if arg.shape}
        gathers = {arg: gather for arg, gather in found.items() if gather}
        if len(gathers) < len(found) or len({gather[1:] for gather in gathers.values()}) != 1:
            return None
        _, shape, indices = next(iter(gathers.values()))
        if prod(node.shape) <= MOST_REPEATS * prod(shape):
            return None
        args = [
            gathers[arg].source if arg.shape else self._broadcast(arg, shape) for arg in node.args
        ]
        source = self.trees.call(node.data, node.dtype, *args)
        reads = sum(any(access.layout.strides) for access in source.accesses)
        is_dear = reads > 1 or source.cost > 3 * CHEAP
        return self._gathered(
            node, Gather(self._store(source, shape) if is_dear else source, shape, indices)
        )

    def _scan(self, tree: Expr, shape: Shape, fold: str, axis: int) -> Expr:
        order = [*(k for k in range(len(shape)) if k != axis), axis]
        there = transposing(shape, order)
        buffer, tree = Buffer(tree.dtype, there.shape), self.trees.viewed(tree, shape, there)
        task = Task(
            Work.SCAN, there.shape, tree, buffer, contiguous(there.shape), fold, len(shape) - 1
        )
        back = transposing(there.shape, [order.index(k) for k in range(len(shape))])
        return self.trees.viewed(self._add(task), there.shape, back)

    def _reduce(
        self, tree: Expr, shape: Shape, dtype: DType, fold: str, axes: tuple[int, ...]
    ) -> Expr:
        kept = [k for k in range(len(shape)) if k not in axes]
        result, length = tuple(shape[k] for k in kept), prod(shape[k] for k in axes)
        is_short = (
            length <= LONGEST_UNROLLED
            and length * len(tree.accesses) <= MOST_WORDS
            and length * tree.cost <= MOST_COST
        )
        if length == 1 or (is_short and self._unrolls and prod(result) > 1):
            return self._unrolled(tree, shape, fold, axes)
        if prod(result) > 1 and self._fastest_axis(tree, shape) in kept:
            if kept[-1] == len(shape) - 1 and shape[-1] <= MOST_CHANNELS and self._unrolls:
                return self._by_channel(tree, shape, dtype, fold, axes)
            work, order, split = Work.COLUMNS, [*axes, *kept], len(axes)
        else:
            work, order, split = Work.ROWS, [*kept, *axes], len(kept)
        view = transposing(shape, order)
        tree = self.trees.viewed(tree, shape, view)
        if (
            work is Work.ROWS
            and not self._on_gpu
            and fold in COMBINE
            and self._has_inner_loop(tree, view.shape, split)
        ):
            rows = self._reduce(tree, view.shape, dtype, fold, (len(shape) - 1,))
            return self._reduce(
                rows, view.shape[:-1], dtype, fold, tuple(range(split, len(shape) - 1))
            )
        return self._add(
            Task(work, view.shape, tree, Buffer(dtype, result), contiguous(result), fold, split)
        )

    @staticmethod
    def _has_inner_loop(tree: Expr, shape: Shape, split: int) -> bool:
        """Whether the folded axes are not one run. A CPU then vectorises only along the last."""
        strides = [
            access.layout.strides[split:]
            for access in tree.accesses
            if access.layout.shape == shape
        ]
        return len(merged(shape[split:], strides)) > 1 and shape[-1] > 1

    @staticmethod
    def _fastest_axis(tree: Expr, shape: Shape) -> int:
        """The one along which the largest array lies, if one has every axis; else the last."""
        axes = [k for k, size in enumerate(shape) if size > 1]
        for _, layout, _ in tree.accesses:
            if layout.shape == shape and all(layout.strides[k] for k in axes):
                return min(axes, key=lambda k: abs(layout.strides[k]))
        return axes[-1]

    def _by_channel(
        self, tree: Expr, shape: Shape, dtype: DType, fold: str, axes: tuple[int, ...]
    ) -> Expr:
        buffer = Buffer(dtype, tuple(size for k, size in enumerate(shape) if k not in axes))
        channels = [
            self.trees.viewed(tree, shape, fixing(shape, len(shape) - 1, k))
            for k in range(shape[-1])
        ]
        totals = [self._reduce(channel, shape[:-1], dtype, fold, axes) for channel in channels]
        for k, total in enumerate(totals):
            layout = viewed(
                contiguous(buffer.shape), fixing(buffer.shape, len(buffer.shape) - 1, k)
            )
            assert layout
            self._add(Task(Work.STORE, layout.shape, total, buffer, layout))
        return self.trees.whole(buffer)

    def _unrolled(self, tree: Expr, shape: Shape, fold: str, axes: tuple[int, ...]) -> Expr:
        trees, terms = self.trees, [tree]
        for count, axis in enumerate(axes):
            views = [fixing(shape, axis - count, k) for k in range(shape[axis - count])]
            terms, shape = (
                [trees.viewed(term, shape, view) for term in terms for view in views],
                views[0].shape,
            )
        total, at = terms[0], trees.constant(0, I64)
        for k, term in enumerate(terms[1:], 1):
            if fold in COMBINE:
                total = trees.call(COMBINE[fold], tree.dtype, total, term)
                continue
            # As in NumPy, the first NaN wins, and else the first of equals.
            loses = trees.call(
                "less_equal" if fold == "argmax" else "greater_equal", BOOL, term, total
            )
            stays = trees.call(
                "logical_or", BOOL, loses, trees.call("not_equal", BOOL, total, total)
            )
            at = trees.call("where", I64, stays, at, trees.constant(k, I64))
            total = trees.call("where", tree.dtype, stays, total, term)
        return total if fold in COMBINE else at

    def _root(self, node: Node, position: int) -> Buffer:
        """It takes over a temporary buffer that holds just its elements."""
        tree = self._values[node]
        buffer: Buffer | None = (
            tree.data.buffer if tree.kind is Kind.READ and not tree.args else None
        )
        is_free = buffer and buffer.leaf is None and buffer.root is None
        if not (
            buffer
            and is_free
            and tree.data.layout == contiguous(node.shape)
            and buffer.size == prod(node.shape)
        ):
            buffer = self._store(tree, node.shape).data.buffer
        assert buffer
        buffer.root = position
        return buffer

    def _target(self, write: Write) -> Buffer:
        return (
            self._leaf(write.slot, write.value.dtype, ())
            if write.is_leaf
            else self.roots[write.slot]
        )

    def _updates(self, writes: tuple[Write, ...]) -> list[list[Task]]:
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
                tree = self._store(tree, shape)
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

        return self._store(tree, node.shape) if any(map(hinders, tree.accesses)) else tree

    def _last_tasks(self, write: Write) -> list[Task]:
        trees, target, shape = self.trees, self._target(write), write.value.shape
        value = self._unhindered(write.value, write)
        if not write.place:
            return [Task(Work.STORE, shape, value, target, write.layout)]
        place = self._unhindered(write.place, write)
        if words_of([value, place]) > MOST_WORDS:
            place = self._store(place, shape)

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

    def _check_the_rest(self, checks: tuple[Node, ...]) -> None:
        """NumPy refuses an index that is out of bounds, even if nothing needs its element."""
        tasks = [*self.tasks, *(task for tasks in self.updates for task in tasks), *self.last]
        visits = [
            (part.data.whole, task)
            for task in tasks
            for tree in task.trees
            for part in tree.parts
            if part.kind is Kind.INDEX and part.data.whole
        ]
        visited = {node: task.buffer for node, task in visits}
        self.checks = [*visited.values()]
        """The buffers that must be computed, even if nothing reads them."""
        for node in checks:
            if node not in visited:
                buffer = Buffer(I64, ())
                self.checks.append(buffer)
                self._add(
                    Task(Work.ROWS, node.shape, self._values[node], buffer, contiguous(()), "max")
                )
