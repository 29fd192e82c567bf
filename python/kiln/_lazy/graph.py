"""The array graph: what a function has computed, with its shapes and types but none of its values.

Equal nodes are one object. So a repeated expression is computed once, and a call finds its plan by
the identity of its last nodes.
"""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from math import prod
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._types import LONG
from .layout import Layout, Pick, Reshape, Shape, View, boxing, broadcasting, contiguous, viewed

DType = np.dtype[Any]
BOOL, I32, I64, F16, F32, F64 = map(np.dtype, ("?", "i4", "i8", "f2", "f4", "f8"))
Kept = TypeVar("Kept")
MOST_CACHED = 50_000


class UnsupportedError(Exception):
    """kiln has no kernel for this. The arrays' own library gives the result, or the error."""


class Op(Enum):
    LEAF = auto()
    """An array in memory. Its data are its slot and its layout."""
    NUMBER = auto()
    """Its data is the slot of its value, which differs from call to call."""
    CONSTANT = auto()
    POSITIONS = auto()
    """The offsets of the layout that is its data."""
    CALL = auto()
    """A ufunc, "cast" or "where", on arguments that broadcast."""
    VIEW = auto()
    REDUCE = auto()
    """Its data are a fold's name and the axes that go."""
    SCAN = auto()
    ASSEMBLE = auto()
    """Each argument fills the box that its layout in the data gives."""
    INDEX = auto()
    """Checks indices against the length in its data."""
    TAKE = auto()
    """Indexes the first axes of its first argument with the others."""
    SEARCH = auto()
    SELECT = auto()


@dataclass(eq=False, slots=True)
class Node:
    op: Op
    shape: Shape
    dtype: DType
    args: tuple["Node", ...]
    data: Any


class Marked:
    """A base of kiln's subclasses of int and float. To NumPy, any other has a type of its own."""


class Weak(NamedTuple):
    """A Python number, which takes its neighbour's type."""

    slot: int
    sample: int | float
    """A number that fits the same types."""
    is_float: bool


class Write(NamedTuple):
    """To the leaf in a slot, or to the root at that position."""

    slot: int
    is_leaf: bool
    layout: Layout
    value: Node
    is_aliased: bool = False
    """Other leaves may share the memory."""
    place: Node | None = None
    """Of a scatter: the offset for each element of the value."""
    how: str = "assign"


class Graph(NamedTuple):
    roots: tuple[Node, ...]
    """Each becomes a new array."""
    updates: tuple[Write, ...] = ()
    """Of whole arrays, all at once."""
    last_write: Write | None = None
    checks: tuple[Node, ...] = ()


cached: dict[Any, Any] = {}
"""Nodes and plans. Forgetting them costs only time."""


def remember(key: object, value: Kept) -> Kept:
    if len(cached) > MOST_CACHED:
        cached.clear()
    cached[key] = value
    return value


def node(
    op: Op, shape: Shape, dtype: DType, args: tuple[Node, ...] = (), data: object = None
) -> Node:
    key = (op._value_, shape, dtype, args, data)
    return cached.get(key) or remember(key, Node(op, shape, dtype, args, data))


def constant(value: float, dtype: DType) -> Node:
    return node(Op.CONSTANT, (), dtype, data=value)


def call(name: str, dtype: DType, *args: Node) -> Node:
    return node(Op.CALL, np.broadcast_shapes(*(arg.shape for arg in args)), dtype, args, name)


def cast(value: Node | Weak, dtype: DType) -> Node:
    if isinstance(value, Node):
        return (
            value if value.dtype == dtype else node(Op.CALL, value.shape, dtype, (value,), "cast")
        )
    if dtype.kind in "biu":
        limits = np.iinfo(dtype)
        if value.is_float or not limits.min <= value.sample <= limits.max:
            raise UnsupportedError
    return node(Op.NUMBER, (), dtype, data=value.slot)


def view(value: Node, how: View) -> Node:
    key = (value, how)
    return cached.get(key) or remember(key, Node(Op.VIEW, how.shape, value.dtype, (value,), how))


def broadcast(value: Node, shape: Shape) -> Node:
    if value.shape == shape:
        return value
    if np.broadcast_shapes(value.shape, shape) != shape:
        raise UnsupportedError
    return view(value, broadcasting(value.shape, shape))


def assembled(shape: Shape, pieces: Sequence[tuple[Sequence[int], Node]]) -> Node:
    """Each piece comes with the index of its first element. Together they cover the shape once."""
    layouts = tuple(
        viewed(contiguous(shape), boxing(starts, piece.shape)) for starts, piece in pieces
    )
    return node(
        Op.ASSEMBLE, shape, pieces[0][1].dtype, tuple(piece for _, piece in pieces), layouts
    )


def patched(old: Node, views: tuple[View, ...], value: Node, *, may_split: bool) -> Node | None:
    """`old` after a write to a view of it, if that is all of it, or else a large box."""
    if not views:
        return value
    how = views[0]
    if len(views) > 1 or not isinstance(how, Pick):
        return None
    walked = [
        (axis, size, step)
        for axis, size, step in zip(how.axes, how.shape, how.steps, strict=True)
        if size > 1
    ]
    if walked != sorted(walked) or any(step != 1 for _, _, step in walked):
        return None
    box = [{axis: size for axis, size, _ in walked}.get(k, 1) for k in range(len(old.shape))]
    if value.shape != tuple(box):
        value = view(value, Reshape(tuple(box)))
    if value.shape == old.shape:
        return value
    if not may_split or old.op is Op.ASSEMBLE or 4 * prod(box) < prod(old.shape):
        return None
    pieces: list[tuple[Sequence[int], Node]] = [(how.starts, value)]
    for k, size in enumerate(old.shape):
        for begin, end in ((0, how.starts[k]), (how.starts[k] + box[k], size)):
            starts = (*how.starts[:k], begin) + (0,) * (len(box) - k - 1)
            if begin < end:
                pieces.append(
                    (
                        starts,
                        view(old, boxing(starts, (*box[:k], end - begin, *old.shape[k + 1 :]))),
                    )
                )
    return assembled(old.shape, pieces)


@cache
def dtype_of(number: int) -> DType:
    if LONG[number] == "bfloat16":
        importlib.import_module("ml_dtypes")  # It teaches NumPy that name.
    return np.dtype(LONG[number])


@cache
def number_of(dtype: DType) -> int:
    """As the native module counts types."""
    if dtype.name not in LONG or not dtype.isnative:
        raise UnsupportedError
    return LONG.index(dtype.name)


def is_bfloat(dtype: DType) -> bool:
    return dtype.kind == "V"


def is_real(dtype: DType) -> bool:
    return dtype.kind in "fV"


def promoted(*types: DType | float) -> DType:
    """NumPy's common type of dtypes and Python numbers. A bfloat16 counts as a float16 would."""
    result = np.result_type(
        *(F16 if isinstance(t, np.dtype) and is_bfloat(t) else t for t in types)
    )
    return restored(result, types)


def restored(result: DType, types: Sequence[DType | float]) -> DType:
    """Where NumPy has given a float16 for types among which one stood for a bfloat16."""
    halves = {t for t in types if isinstance(t, np.dtype) and is_real(t) and t.itemsize == 2}
    if result != F16 or not halves:
        return result
    return halves.pop() if len(halves) == 1 else F32
