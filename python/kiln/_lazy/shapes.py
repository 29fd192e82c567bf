"""Records the functions that rearrange, join and make arrays."""

import operator
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from . import graph
from .array import Lazy
from .graph import I64, Op, UnsupportedError
from .layout import Layout, Reshape, broadcasting, transposing, viewed
from .recorder import Recorder
from .rules import RULES, rule
from .ufuncs import common_type

MOST_PIECES = 32


def _sizes(shape: Any) -> tuple[int, ...]:
    return (
        tuple(map(operator.index, shape))
        if isinstance(shape, tuple | list)
        else (operator.index(shape),)
    )


def along(axis: int, part: Any) -> tuple[Any, ...]:
    return (slice(None),) * axis + (part,)


RULES.update({np.shape: lambda _, a: a.shape, np.ndim: lambda _, a: a.ndim})
RULES[np.size] = lambda _, a, axis=None: a.size if axis is None else a.shape[axis]
RULES[np.result_type] = lambda _, *all: np.result_type(
    *(getattr(one, "dtype", one) if not isinstance(one, type) else one for one in all)
)


@rule(np.copy)
def copy(recorder: Recorder, a: Any, order: str = "K") -> Lazy:
    if order not in "CK":
        raise UnsupportedError
    return recorder.like(recorder.node(recorder.array(a)), [a] if order == "K" else [])


@rule(np.reshape)
def _reshape(recorder: Recorder, a: Any, shape: Any) -> Lazy:
    a, sizes = recorder.array(a), _sizes(shape)
    if sizes.count(-1) == 1 and 0 not in sizes:
        sizes = tuple(a.size // -prod(sizes) if size == -1 else size for size in sizes)
    if prod(sizes) != a.size or min(sizes, default=1) <= 0:
        raise UnsupportedError
    if a.is_scalar and not sizes:
        return recorder.array(a)
    how = Reshape(sizes)
    return (
        recorder.view(a, how)
        if viewed(a.layout, how)
        else recorder.new(graph.view(recorder.node(a), how))
    )


@rule(np.ravel)
def _ravel(recorder: Recorder, a: Any) -> Lazy:
    a = recorder.array(a)
    return _reshape(recorder, a if a.layout.is_contiguous else copy(recorder, a, "C"), -1)


@rule(np.transpose, np.permute_dims)
def _transpose(recorder: Recorder, a: Any, axes: Any = None) -> Lazy:
    a = recorder.array(a)
    order = range(a.ndim)[::-1] if axes is None else normalize_axis_tuple(axes, a.ndim)
    if len(order) != a.ndim:
        raise UnsupportedError
    return a if a.is_scalar else recorder.view(a, transposing(a.extents, order))


@rule(np.swapaxes)
def _swapaxes(recorder: Recorder, a: Lazy, axis1: int, axis2: int) -> Lazy:
    order = [*range(a.ndim)]
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return _transpose(recorder, a, order)


@rule(np.expand_dims)
def _expand_dims(recorder: Recorder, a: Lazy, axis: Any) -> Lazy:
    count = a.ndim + len(_sizes(axis))
    new, old = normalize_axis_tuple(axis, count), iter(a.shape)
    return _reshape(recorder, a, [1 if k in new else next(old) for k in range(count)])


@rule(np.squeeze)
def _squeeze(recorder: Recorder, a: Lazy, axis: Any = None) -> Lazy:
    gone = (
        [k for k, size in enumerate(a.shape) if size == 1]
        if axis is None
        else normalize_axis_tuple(axis, a.ndim)
    )
    return (
        a
        if not gone
        else _reshape(recorder, a, [size for k, size in enumerate(a.shape) if k not in gone])
    )


@rule(np.broadcast_to)
def _broadcast_to(recorder: Recorder, array: Any, shape: Any) -> Lazy:
    array, sizes = recorder.array(array), _sizes(shape)
    if np.broadcast_shapes(array.extents, sizes) != sizes or prod(sizes) == array.size:
        raise UnsupportedError
    if array.is_scalar:  # A scalar's other views are new arrays, but this one must be read-only.
        array = recorder.new(recorder.node(array))
    return recorder.view(array, broadcasting(array.extents, sizes))


# NumPy's own code for these only slices and transposes.
_function: Any
for _function in (np.moveaxis, np.flip, np.split, np.array_split):
    RULES[_function] = partial(
        lambda own, _, *args, **keywords: own(*args, **keywords), _function.__wrapped__
    )


def _filled(
    recorder: Recorder, a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None
) -> Lazy:
    dtype, sizes = (
        np.dtype(a.dtype if dtype is None else dtype),
        a.shape if shape is None else _sizes(shape),
    )
    if min(sizes, default=1) <= 0:
        raise UnsupportedError
    if type(fill_value) is not Lazy and np.isscalar(fill_value):
        value = recorder.number(np.full((), fill_value, dtype).item(), dtype)
    else:
        graph.number_of(dtype)
        value = graph.cast(recorder.node(recorder.array(fill_value)), dtype)
    return recorder.like(graph.broadcast(value, sizes), [a] if shape is None else [])


RULES[np.full_like] = _filled
for _function, _value in ((np.zeros_like, 0), (np.empty_like, 0), (np.ones_like, 1)):
    RULES[_function] = partial(
        lambda value, recorder, a, *args, **keywords: _filled(
            recorder, a, value, *args, **keywords
        ),
        _value,
    )


def zeros(recorder: Recorder, length: int, dtype: graph.DType) -> Lazy:
    return recorder.new(graph.broadcast(graph.constant(0, dtype), (length,)))


@rule(np.concatenate)
def _concatenate(recorder: Recorder, arrays: Any, axis: Any = 0) -> Lazy:
    if len(arrays) > MOST_PIECES:
        raise UnsupportedError
    pieces = [recorder.array(np.ravel(array) if axis is None else array) for array in arrays]
    nodes = [recorder.node(piece) for piece in pieces]
    shape, dtype = nodes[0].shape, common_type([*nodes])
    axis = normalize_axis_index(axis or 0, len(shape))
    boxes, length = [], 0
    for node in nodes:
        if (node.shape[:axis], node.shape[axis + 1 :], len(node.shape)) != (
            shape[:axis],
            shape[axis + 1 :],
            len(shape),
        ):
            raise UnsupportedError
        boxes.append(([length * (k == axis) for k in range(len(shape))], graph.cast(node, dtype)))
        length += node.shape[axis]
    return recorder.new(graph.assembled((*shape[:axis], length, *shape[axis + 1 :]), boxes))


@rule(np.stack)
def _stack(recorder: Recorder, arrays: Any, axis: int = 0) -> Lazy:
    pieces = [recorder.array(array) for array in arrays]
    if len({piece.extents for piece in pieces}) > 1:
        raise UnsupportedError
    return _concatenate(
        recorder, [_expand_dims(recorder, piece, operator.index(axis)) for piece in pieces], axis
    )


def _at_least(recorder: Recorder, array: Any, axes: int) -> Lazy:
    array = recorder.array(array)
    return _reshape(recorder, array, (1,) * (axes - array.ndim) + array.extents)


@rule(np.hstack)
def _hstack(recorder: Recorder, arrays: Any) -> Lazy:
    pieces = [_at_least(recorder, array, 1) for array in arrays]
    return _concatenate(recorder, pieces, int(pieces[0].ndim > 1))


RULES[np.vstack] = lambda recorder, arrays: _concatenate(
    recorder, [_at_least(recorder, array, 2) for array in arrays]
)
RULES[np.column_stack] = lambda recorder, arrays: _concatenate(
    recorder, [a if np.ndim(a) > 1 else np.reshape(a, (-1, 1)) for a in arrays], 1
)


@rule(np.roll)
def _roll(recorder: Recorder, a: Any, shift: Any, axis: Any = None) -> Lazy:
    a = recorder.array(a)
    if axis is None:
        return _reshape(recorder, _roll(recorder, _ravel(recorder, a), shift, 0), a.extents)
    rolled = copy(recorder, a)
    for steps, given in np.broadcast(shift, axis):
        k = normalize_axis_index(given, a.ndim)
        if cut := -operator.index(steps) % a.extents[k]:
            rolled = _concatenate(
                recorder, [rolled[along(k, slice(cut, None))], rolled[along(k, slice(cut))]], k
            )
    return rolled


def _border(
    recorder: Recorder, a: Lazy, axis: int, width: int, mode: str, value: Any, *, is_first: bool
) -> Any:
    length, shape = a.extents[axis], (*a.extents[:axis], width, *a.extents[axis + 1 :])
    if mode == "constant":
        return _filled(recorder, a, value, shape=shape)
    skipped = int(mode == "reflect")
    if mode == "edge":
        return _filled(
            recorder, a, a[along(axis, slice(1) if is_first else slice(-1, None))], shape=shape
        )
    if mode not in ("wrap", "reflect", "symmetric") or width + skipped > length:
        raise UnsupportedError
    from_start = is_first != (mode == "wrap")
    part = a[
        along(
            axis,
            slice(skipped, skipped + width)
            if from_start
            else slice(length - skipped - width, length - skipped),
        )
    ]
    return part if mode == "wrap" else np.flip(part, axis)


@rule(np.pad)
def _pad(
    recorder: Recorder, array: Any, pad_width: Any, mode: str = "constant", **options: Any
) -> Lazy:
    array, value = (
        copy(recorder, array),
        options.pop("constant_values", 0) if mode == "constant" else 0,
    )
    widths = np.broadcast_to(pad_width, (array.ndim, 2))
    if options or not np.isscalar(value) or widths.dtype.kind != "i" or (widths < 0).any():
        raise UnsupportedError
    for axis, (before, after) in enumerate(widths.tolist()):
        first = (
            [_border(recorder, array, axis, before, mode, value, is_first=True)] if before else []
        )
        last = [_border(recorder, array, axis, after, mode, value, is_first=False)] if after else []
        array = _concatenate(recorder, [*first, array, *last], axis) if first or last else array
    return recorder.array(array)


@rule(np.diff)
def _diff(recorder: Recorder, a: Any, n: int = 1, axis: int = -1) -> Any:
    axis = normalize_axis_index(axis, a.ndim)
    if not 0 < n < a.shape[axis]:
        raise UnsupportedError
    for _ in range(n):
        a = (np.not_equal if a.dtype == bool else np.subtract)(
            a[along(axis, slice(1, None))], a[along(axis, slice(-1))]
        )
    return a


@rule(np.outer)
def _outer(recorder: Recorder, a: Any, b: Any) -> Any:
    return _ravel(recorder, a)[:, None] * _ravel(recorder, b)


def outer_of(ufunc: np.ufunc, recorder: Recorder, a: Any, b: Any) -> Any:
    a, b = recorder.array(a), recorder.array(b)
    return ufunc(_reshape(recorder, a, a.extents + (1,) * b.ndim), b)


def _triangle(keeps: Any, recorder: Recorder, m: Lazy, k: int = 0) -> Any:
    if m.ndim < 2:
        raise UnsupportedError
    rows, columns = m.shape[-2:]
    above = recorder.new(
        graph.node(
            Op.POSITIONS,
            (rows, columns),
            I64,
            (),
            Layout((rows, columns), (-(rows > 1), int(columns > 1))),
        )
    )
    return np.where(keeps(above, operator.index(k)), m, m.dtype.type(0))


RULES.update({np.triu: partial(_triangle, operator.ge), np.tril: partial(_triangle, operator.le)})
