"""A join as one tree, which chooses among its pieces: for a pad, a roll or a write to a large box.

On a GPU that saves a pass over memory, since the tree fuses with whatever uses it. A CPU would no
longer vectorise the loads.
"""

from collections.abc import Mapping
from functools import partial, reduce
from math import prod

import numpy as np

from .expressions import Expr, Trees
from .graph import BOOL, I32, Node, Op
from .layout import Layout, Shape, boxing, strided

MOST_PIECES = 7


def _clamped(trees: Trees, shape: Shape, axis: int, start: int, size: int) -> tuple[Expr, Expr]:
    """The nearest place within a piece, and whether the element lies there."""

    def counting(stride: int, first: int) -> Expr:
        strides = [stride * (k == axis) for k in range(len(shape))]
        return trees.positions(strided(shape, strides, first), I32)

    place = counting(1, -start)
    nearest = trees.call("clip", I32, place, trees.constant(0, I32), counting(0, size - 1))
    return nearest, trees.call("equal", BOOL, nearest, place)


def _placed(
    trees: Trees, values: Mapping[Node, Expr], piece: Node, layout: Layout, shape: Shape
) -> tuple[Expr, Expr]:
    """The piece's tree over the whole shape, and where it holds."""
    starts = [*map(int, np.unravel_index(layout.offset, shape))]
    cuts = {
        axis: _clamped(trees, shape, axis, starts[axis], size)
        for axis, size in enumerate(piece.shape)
        if size < shape[axis]
    }
    inside = reduce(partial(trees.call, "logical_and", BOOL), [holds for _, holds in cuts.values()])
    if piece.op is Op.VIEW and (piece.args[0].shape, piece.data) == (
        shape,
        boxing(starts, piece.shape),
    ):
        return values[piece.args[0]], inside
    return trees.stretched(
        values[piece], {axis: at for axis, (at, _) in cuts.items()}, shape
    ), inside


def as_choice(trees: Trees, values: Mapping[Node, Expr], join: Node, most_cost: int) -> Expr | None:
    """Each element evaluates every piece. So one must be most of it, and the others cheap."""
    pieces = sorted(zip(join.args, join.data, strict=True), key=lambda one: prod(one[0].shape))
    if (
        not 1 < len(pieces) <= MOST_PIECES
        or 4 * prod(pieces[-1][0].shape) < 3 * prod(join.shape)
        or any(values[piece].cost > most_cost for piece, _ in pieces[:-1])
        or max(join.shape) >= 2**31
    ):
        return None
    (tree, _), *others = (_placed(trees, values, *piece, join.shape) for piece in pieces)
    for value, inside in others:
        tree = tree if value is tree else trees.call("where", join.dtype, inside, value, tree)
    return tree
