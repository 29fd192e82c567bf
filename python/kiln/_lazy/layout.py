"""Views as index arithmetic. Strides and offsets count elements."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

Shape = tuple[int, ...]


class Pick(NamedTuple):
    """A slice, a transpose or a broadcast: each new axis walks an old one, or stands still."""

    shape: Shape
    axes: tuple[int, ...]
    steps: tuple[int, ...]
    """0 for an axis that walks none."""
    starts: tuple[int, ...]
    """On each old axis."""

    @property
    def repeats(self) -> bool:
        return any(size > 1 and not step for size, step in zip(self.shape, self.steps, strict=True))


class Reshape(NamedTuple):
    shape: Shape


View = Pick | Reshape


class Layout(NamedTuple):
    """Where an array's elements lie. An axis of length 1 has the stride 0."""

    shape: Shape
    strides: tuple[int, ...]
    offset: int = 0

    @property
    def is_contiguous(self) -> bool:
        return self.strides == contiguous(self.shape).strides

    @property
    def extent(self) -> tuple[int, int]:
        """The lowest and the highest offset."""
        spans = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        low = self.offset + sum(span for span in spans if span < 0)
        return low, low + sum(map(abs, spans))

    @property
    def may_overlap_itself(self) -> bool:
        reach = 0
        for stride, size in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if size > 1 and stride <= reach:
                return True
            reach += (size - 1) * stride
        return False


def strided(shape: Shape, strides: Sequence[int], offset: int = 0) -> Layout:
    return Layout(
        shape, tuple(s * (size > 1) for s, size in zip(strides, shape, strict=True)), offset
    )


@lru_cache(4096)
def contiguous(shape: Shape) -> Layout:
    return strided(shape, [prod(shape[k + 1 :]) for k in range(len(shape))])


def merged(shape: Shape, strides: Sequence[Sequence[int]]) -> list[tuple[int, int]]:
    """Joins the neighbouring axes that every layout walks as one.

    Gives the length of each axis that is left, and the last old axis in it.
    """
    axes: list[tuple[int, int]] = []
    for axis, size in enumerate(shape):
        if size == 1:
            continue
        if axes and all(one[axes[-1][1]] == one[axis] * size for one in strides):
            size *= axes.pop()[0]
        axes.append((size, axis))
    return axes


def _reshaped(layout: Layout, shape: Shape) -> Layout | None:
    runs = [[size, layout.strides[axis]] for size, axis in merged(layout.shape, [layout.strides])]
    strides = []
    for size in shape:
        if size > 1 and runs[0][0] % size != 0:
            return None
        if size > 1:
            runs[0][0] //= size
        strides.append(runs[0][0] * runs[0][1] if size > 1 else 0)
        if runs and runs[0][0] == 1:
            del runs[0]
    return Layout(shape, tuple(strides), layout.offset)


@lru_cache(4096)
def viewed(layout: Layout, view: View) -> Layout | None:
    """None for a reshape that would need a copy."""
    if isinstance(view, Reshape):
        return _reshaped(layout, view.shape)
    old = layout.strides
    strides = [step and step * old[axis] for axis, step in zip(view.axes, view.steps, strict=True)]
    offset = layout.offset + sum(start * s for start, s in zip(view.starts, old, strict=True))
    return strided(view.shape, strides, offset)


def transposing(shape: Shape, axes: Sequence[int]) -> Pick:
    ones = (1,) * len(shape)
    return Pick(tuple(shape[axis] for axis in axes), tuple(axes), ones, (0,) * len(shape))


def broadcasting(shape: Shape, to: Shape, trailing: int = 0) -> Pick:
    """The last `trailing` axes of `to` are new, like any before the old ones."""
    first = len(to) - trailing - len(shape)
    axes = tuple(k - first for k in range(len(to)))
    steps = tuple(int(0 <= axis < len(shape) and shape[axis] > 1) for axis in axes)
    return Pick(to, axes, steps, (0,) * len(shape))


def boxing(starts: Sequence[int], shape: Sequence[int]) -> Pick:
    return Pick(tuple(shape), tuple(range(len(shape))), (1,) * len(shape), tuple(starts))


def fixing(shape: Shape, axis: int, index: int) -> Pick:
    """One index of one axis, which goes."""
    others = tuple(k for k in range(len(shape)) if k != axis)
    starts = tuple(index * (k == axis) for k in range(len(shape)))
    return Pick(tuple(shape[k] for k in others), others, (1,) * len(others), starts)


@lru_cache(4096)
def memory_order(count: int, layouts: tuple[Layout, ...]) -> tuple[int, ...] | None:
    """The axes of NumPy's result of these operands, from the slowest on. None for C order, which
    also wins where they disagree."""
    padded = [(0,) * (count - len(one.strides)) + one.strides for one in layouts]
    order: list[int] = []
    for axis in reversed(range(count)):
        place = 0
        for k, other in enumerate(order):
            votes = [abs(s[axis]) < abs(s[other]) for s in padded if s[axis] and s[other]]
            if not all(votes):
                break
            place = k + 1 if votes else place
        order.insert(place, axis)
    return None if order == sorted(order) else tuple(order)
