"""From a graph to tasks. This decides which values are stored, and which are recomputed."""

from collections import Counter
from math import prod
from typing import NamedTuple

from .expressions import (
    Buffer,
    Check,
    Expr,
    Kind,
    NeedsCopyError,
    Task,
    Work,
    words_of,
)
from .folds import LONGEST_UNROLLED, Folds
from .graph import BOOL, I32, I64, DType, Graph, Node, Op, Write
from .joins import as_choice
from .layout import Reshape, Shape, View, contiguous
from .tasks import MOST_COST, MOST_WORDS, Tasks
from .writes import Writes

CHEAP = 4
"""A tree of so many additions is computed again wherever it is needed."""
MOST_REPEATS = 4
"""A dearer one is stored, rather than be broadcast further than this."""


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
        self._tasks, self._on_gpu = Tasks(), on_gpu
        self._folds = Folds(self._tasks, on_gpu=on_gpu, unrolls=unrolls)
        self.trees, self.tasks = self._tasks.trees, self._tasks.all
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
        in_place = Writes(self._tasks, self._values, self._target)
        self.updates = in_place.updates(graph.updates)
        self.last = in_place.last_tasks(graph.last_write) if graph.last_write else []
        self._check_the_rest(graph.checks)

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
            tree = self._values[node] = self._tasks.store(tree, node.shape)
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
                words = self._tasks.store(self.trees.call("cast", I32, tree), node.shape)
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
                    self._tasks.add(
                        Task(Work.STORE, piece.shape, self._values[piece], buffer, layout)
                    )
                return trees.whole(buffer)
            case Op.SELECT:
                mask, value = (self._values[arg] for arg in args)
                buffer = Buffer(node.dtype, shape)
                return self._tasks.add(
                    Task(
                        Work.SELECT, args[0].shape, value, buffer, contiguous(shape), others=(mask,)
                    )
                )
            case Op.SCAN:
                return self._folds.scan(self._values[args[0]], shape, *node.data)
            case Op.REDUCE:
                return self._folds.reduce(
                    self._values[args[0]], args[0].shape, node.dtype, *node.data
                )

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
            node, Gather(self._tasks.store(source, shape) if is_dear else source, shape, indices)
        )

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
            buffer = self._tasks.store(tree, node.shape).data.buffer
        assert buffer
        buffer.root = position
        return buffer

    def _target(self, write: Write) -> Buffer:
        return (
            self._leaf(write.slot, write.value.dtype, ())
            if write.is_leaf
            else self.roots[write.slot]
        )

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
                self._tasks.add(
                    Task(Work.ROWS, node.shape, self._values[node], buffer, contiguous(()), "max")
                )
