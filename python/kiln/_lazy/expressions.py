"""The normal form of elementwise work: trees whose leaves read buffers through layouts.

A view of such a tree is the same tree with other layouts, so views and gathers cost no kernel.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from math import prod
from typing import Any, NamedTuple

from .graph import I64, DType, Node
from .layout import Layout, Pick, Shape, View, broadcasting, contiguous, viewed
from .operators import TRANSCENDENTAL_COST, cost_of


@dataclass(eq=False)
class Buffer:
    dtype: DType
    shape: Shape
    leaf: int | None = None
    root: int | None = None
    """With neither a leaf's slot nor a root's position, it is temporary."""
    tasks: list["Task"] = field(default_factory=list)
    """Those that fill it."""
    span: int = 0
    """Of a leaf: the distance between its outermost elements."""

    @property
    def reach(self) -> int:
        return max(self.span, self.size)

    @property
    def size(self) -> int:
        return prod(self.shape)


class Kind(Enum):
    READ = auto()
    NUMBER = auto()
    CONSTANT = auto()
    CALL = auto()
    INDEX = auto()
    SEARCH = auto()


class Access(NamedTuple):
    """The data of a read. Without a buffer, the value is the offset itself."""

    buffer: Buffer | None
    layout: Layout
    steps: tuple[int, ...] = ()
    """The stride of each of the read's arguments, which are indices."""


class Check(NamedTuple):
    """The data of an index."""

    length: int
    whole: Node | None
    """The graph's node, as long as the tree visits all of its elements."""


@dataclass(eq=False)
class Expr:
    kind: Kind
    dtype: DType
    args: tuple["Expr", ...]
    data: Any
    parts: dict["Expr", None] = field(default_factory=dict)
    """All of its subtrees, each after its arguments."""

    @property
    def accesses(self) -> list[Access]:
        """With the sorted vectors that it searches, which count as indexed."""
        found = [part.data for part in self.parts if part.kind is Kind.READ]
        return found + [part.data[0] for part in self.parts if part.kind is Kind.SEARCH]

    @property
    def cost(self) -> int:
        """In additions, for one element."""
        calls = sum(cost_of(part.data) for part in self.parts if part.kind is Kind.CALL)
        lookups = sum(part.kind in (Kind.INDEX, Kind.SEARCH) for part in self.parts)
        return calls + TRANSCENDENTAL_COST * lookups


class Work(Enum):
    STORE = auto()
    ROWS = auto()
    """A fold over the axes from `split` on."""
    COLUMNS = auto()
    """A fold over the axes before `split`."""
    SCAN = auto()
    SELECT = auto()
    SCATTER = auto()


@dataclass(eq=False)
class Task:
    """Evaluates a tree at each element of a shape, for one buffer."""

    work: Work
    shape: Shape
    value: Expr
    buffer: Buffer
    layout: Layout
    """Of a store: where its elements go."""
    fold: str = ""
    split: int = 0
    others: tuple[Expr, ...] = ()
    """A select's mask, or a scatter's offsets and guard."""

    @property
    def trees(self) -> tuple[Expr, ...]:
        return (self.value, *self.others)

    @property
    def accesses(self) -> list[Access]:
        return [access for tree in self.trees for access in tree.accesses]


def words_of(trees: Iterable[Expr]) -> int:
    """At least as many as the operands that a kernel needs for these."""
    parts = {
        part for tree in trees for part in tree.parts if part.kind not in (Kind.CALL, Kind.CONSTANT)
    }
    reads = [part.data for part in parts if part.kind is Kind.READ]
    walks = {(read.buffer, read.layout.strides + read.steps) for read in reads}
    return len(parts) + sum(stride not in (0, 1) for _, strides in walks for stride in strides)


class NeedsCopyError(Exception):
    """Some layout cannot take a reshape."""


Move = Callable[[Access], tuple[Access, tuple[Expr, ...]]]
"""Gives what a read becomes, and the indices that it gains."""


class Trees:
    """Makes the trees of one plan. Equal ones are one object."""

    def __init__(self) -> None:
        self._made: dict[object, Expr] = {}

    def make(
        self, kind: Kind, dtype: DType, args: tuple[Expr, ...] = (), data: object = None
    ) -> Expr:
        key = (kind, dtype, args, data)
        if key not in self._made:
            tree = self._made[key] = Expr(kind, dtype, args, data)
            for arg in args:
                tree.parts |= arg.parts
            tree.parts[tree] = None
        return self._made[key]

    def call(self, name: str, dtype: DType, *args: Expr) -> Expr:
        return self.make(Kind.CALL, dtype, args, name)

    def constant(self, value: int, dtype: DType) -> Expr:
        return self.make(Kind.CONSTANT, dtype, data=value)

    def read(self, buffer: Buffer, layout: Layout) -> Expr:
        return self.make(Kind.READ, buffer.dtype, (), Access(buffer, layout))

    def positions(self, layout: Layout, dtype: DType = I64) -> Expr:
        return self.make(Kind.READ, dtype, (), Access(None, layout))

    def whole(self, buffer: Buffer) -> Expr:
        return self.read(buffer, contiguous(buffer.shape))

    def _rebuilt(self, tree: Expr, move: Move, *, visits_all: bool) -> Expr:
        new: dict[Expr, Expr] = {}
        for part in tree.parts:
            args, data = tuple(new[arg] for arg in part.args), part.data
            if part.kind is Kind.INDEX and not visits_all:
                data = Check(data.length, None)
            if part.kind is Kind.READ:
                data, indices = move(data)
                args += indices
            new[part] = self.make(part.kind, part.dtype, args, data)
        return new[tree]

    def viewed(self, tree: Expr, shape: Shape, view: View) -> Expr:
        def read(access: Access) -> tuple[Access, tuple[Expr, ...]]:
            if (layout := viewed(access.layout, view)) is None:
                raise NeedsCopyError
            return access._replace(layout=layout), ()

        walked = view.shape
        if isinstance(view, Pick):
            walked = tuple(size for size, step in zip(view.shape, view.steps, strict=True) if step)
        return self._rebuilt(tree, read, visits_all=prod(walked) == prod(shape))

    def broadcast(self, tree: Expr, shape: Shape, to: Shape, trailing: int = 0) -> Expr:
        return tree if shape == to else self.viewed(tree, shape, broadcasting(shape, to, trailing))

    def taken(self, tree: Expr, indices: list[Expr], shape: Shape) -> Expr:
        """The indices are for its first axes, and already have the result's shape."""

        def read(access: Access) -> tuple[Access, tuple[Expr, ...]]:
            steps, rest = (
                access.layout.strides[: len(indices)],
                access.layout.strides[len(indices) :],
            )
            layout = Layout(shape, (0,) * (len(shape) - len(rest)) + rest, access.layout.offset)
            used = tuple(index for index, step in zip(indices, steps, strict=True) if step)
            return Access(access.buffer, layout, (*access.steps, *filter(None, steps))), used

        return self._rebuilt(tree, read, visits_all=False)

    def stretched(self, tree: Expr, indices: dict[int, Expr], shape: Shape) -> Expr:
        """Over a larger shape. `indices` has the old place for each axis that grows."""

        def read(access: Access) -> tuple[Access, tuple[Expr, ...]]:
            buffer, (_, strides, offset), steps = access
            walked = [axis for axis in indices if strides[axis]]
            rest = tuple(stride * (axis not in indices) for axis, stride in enumerate(strides))
            steps += tuple(strides[axis] for axis in walked)
            return Access(buffer, Layout(shape, rest, offset), steps), tuple(
                map(indices.__getitem__, walked)
            )

        return self._rebuilt(tree, read, visits_all=False)
