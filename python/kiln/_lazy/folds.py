"""The tasks for a reduction or a scan: along rows, down columns, or unrolled."""

from math import prod

from .expressions import (
    Buffer,
    Expr,
    Task,
    Work,
)
from .graph import BOOL, I64, DType
from .layout import Shape, contiguous, fixing, merged, transposing, viewed
from .tasks import MOST_COST, MOST_WORDS, Tasks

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


class Folds:
    def __init__(self, tasks: Tasks, *, on_gpu: bool, unrolls: bool) -> None:
        self._tasks, self.trees, self._on_gpu, self._unrolls = tasks, tasks.trees, on_gpu, unrolls

    def scan(self, tree: Expr, shape: Shape, fold: str, axis: int) -> Expr:
        order = [*(k for k in range(len(shape)) if k != axis), axis]
        there = transposing(shape, order)
        buffer, tree = Buffer(tree.dtype, there.shape), self.trees.viewed(tree, shape, there)
        task = Task(
            Work.SCAN, there.shape, tree, buffer, contiguous(there.shape), fold, len(shape) - 1
        )
        back = transposing(there.shape, [order.index(k) for k in range(len(shape))])
        return self.trees.viewed(self._tasks.add(task), there.shape, back)

    def reduce(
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
            rows = self.reduce(tree, view.shape, dtype, fold, (len(shape) - 1,))
            return self.reduce(
                rows, view.shape[:-1], dtype, fold, tuple(range(split, len(shape) - 1))
            )
        return self._tasks.add(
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
        totals = [self.reduce(channel, shape[:-1], dtype, fold, axes) for channel in channels]
        for k, total in enumerate(totals):
            layout = viewed(
                contiguous(buffer.shape), fixing(buffer.shape, len(buffer.shape) - 1, k)
            )
            assert layout
            self._tasks.add(Task(Work.STORE, layout.shape, total, buffer, layout))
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
