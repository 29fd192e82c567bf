"""Records reads and writes by slices, masks and arrays of indices, and the scatters."""

import operator
import sys
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import graph
from .array import Lazy, Proxy, Selected
from .frames import may_catch_errors
from .graph import BOOL, F64, I64, Op, UnsupportedError
from .layout import Pick, Reshape, Shape, contiguous, strided, transposing
from .memory import HostView
from .recorder import STEP_COST, Recorder
from .rules import RULES, RefusedError, rule
from .shapes import along, zeros
from .ufuncs import common_type, converted, operands_of

Part = int | tuple[int | None, int | None, int | None] | str | None
"""One of a basic index. A slice is its three numbers, and an ellipsis is "..."."""


@lru_cache(4096)
def _picking(shape: Shape, parts: tuple[Part, ...]) -> Pick:
    unnamed = len(shape) - sum(part is not None and part != "..." for part in parts)
    if unnamed < 0 or parts.count("...") > 1:
        raise UnsupportedError
    at = parts.index("...") if "..." in parts else len(parts)
    new: list[tuple[int, int, int]] = []
    starts: list[int] = []
    for part in (*parts[:at], *[(None, None, None)] * unnamed, *parts[at + 1 :]):
        if part is None:
            new.append((1, 0, 0))
        elif isinstance(part, tuple):
            span = range(*slice(*part).indices(shape[len(starts)]))
            new.append((len(span), len(starts), span.step if len(span) > 1 else 1))
            starts.append(span.start)
        else:
            starts.append(range(shape[len(starts)])[int(part)])
    sizes, axes, steps = zip(*new, strict=True) if new else ((), (), ())
    return Pick(sizes, axes, steps, tuple(starts))


def _bound(value: Any) -> int | None:
    return value if value is None or type(value) is int else operator.index(value)


def _is_array(part: Any) -> bool:
    """Else it is a basic index. NumPy's integer scalars are, and so give views."""
    if type(part) in (int, slice) or part is None or part is Ellipsis:
        return False
    if type(part) is bool or type(part) is np.bool_:
        raise UnsupportedError
    return not (part.is_scalar if isinstance(part, Proxy) else isinstance(part, np.integer))


def _part(part: Any) -> Part:
    if type(part) is slice:
        return _bound(part.start), _bound(part.stop), _bound(part.step)
    return "..." if part is Ellipsis else _bound(part)


def sliced(recorder: Recorder, array: Lazy, parts: tuple[Any, ...]) -> Lazy:
    """The view by a basic index."""
    return recorder.view(array, _picking(array.extents, tuple(map(_part, parts))))


def _is_one_element(array: Lazy, parts: tuple[Any, ...]) -> bool:
    return len(parts) == len(array.extents) and all(
        type(part) is int or (part is not None and np.isscalar(part)) for part in parts
    )


def _taken(recorder: Recorder, source: Lazy, indices: list[Lazy]) -> Lazy:
    """Its first axes, by arrays of integers. A kernel finds an index that is out of bounds."""
    if any(index.dtype.kind not in "iu" for index in indices) or len(indices) > source.ndim:
        raise UnsupportedError
    for index, length in zip(indices, source.extents, strict=False) if may_catch_errors() else ():
        least, greatest = recorder.totals(index, "min", "max")
        if least < -length or greatest >= length:
            raise UnsupportedError
    recorder.defers_checks = True
    shape = (
        np.broadcast_shapes(*(index.extents for index in indices)) + source.extents[len(indices) :]
    )
    values = recorder.node(source)
    checked = tuple(
        graph.node(Op.INDEX, index.extents, I64, (recorder.node(index),), length)
        for index, length in zip(indices, source.extents, strict=False)
    )
    recorder.checks += [node for node in checked if node not in recorder.checks]
    return recorder.new(graph.node(Op.TAKE, shape, source.dtype, (values, *checked)))


def _advanced(recorder: Recorder, array: Lazy, parts: tuple[Any, ...]) -> Lazy:
    """As in NumPy, the indices' shape stands where they do if they are neighbours, else first."""
    basic: list[Part] = []
    indices: list[Lazy] = []
    masks: list[tuple[int, Shape]] = []
    for part in parts:
        if type(part) is slice or part is None or part is Ellipsis:
            basic.append(_part(part))
            continue
        index = recorder.array(part)
        if index.dtype == BOOL:
            masks.append((len(indices), index.extents))
        found = _nonzero(recorder, index) if index.dtype == BOOL else (index,)
        indices += found
        basic += ["index"] * len(found)
    places = [k for k, part in enumerate(basic) if part == "index"]
    pick = _picking(
        array.extents, tuple((None, None, None) if part == "index" else part for part in basic)
    )
    ellipsis = basic.index("...") if "..." in basic else len(basic)
    axes = [k if k < ellipsis else k + len(pick.shape) - len(basic) for k in places]
    if any(
        tuple(pick.shape[k] for k in axes[first : first + len(shape)]) != shape
        for first, shape in masks
    ):
        raise UnsupportedError
    rest = [k for k in range(len(pick.shape)) if k not in axes]
    source = recorder.view(recorder.view(array, pick), transposing(pick.shape, axes + rest))
    taken = _taken(recorder, source, indices)
    count, before = (
        taken.ndim - len(rest),
        axes[0] if places[-1] - places[0] == len(places) - 1 else 0,
    )
    order = [*range(count, count + before), *range(count), *range(count + before, taken.ndim)]
    return (
        recorder.new(graph.view(recorder.node(taken), transposing(taken.extents, order)))
        if before
        else taken
    )


def _mask_of(recorder: Recorder, array: Lazy, parts: tuple[Any, ...]) -> Lazy | None:
    """If the index is one array of bools for the first axes."""
    if (
        len(parts) != 1
        or not _is_array(parts[0])
        or getattr(parts[0], "dtype", None)
        not in (BOOL, getattr(sys.modules.get("torch"), "bool", BOOL))
    ):
        return None
    mask = recorder.array(parts[0])
    return mask if mask.extents and mask.extents == array.extents[: mask.ndim] else None


@rule(operator.getitem)
def _getitem(recorder: Recorder, proxy: Proxy, key: Any) -> Any:
    array, parts = recorder.resolved(proxy), key if type(key) is tuple else (key,)
    is_one = _is_one_element(array, parts)
    if not any(map(_is_array, parts)) and not (
        is_one and any(type(part) is Lazy for part in parts)
    ):
        view = sliced(recorder, array, parts)
        owner = view.parent
        if owner is not None and owner.is_dirty and view.extents != owner.extents:
            recorder.run()  # A loop would otherwise compute each part again from the very start.
        if (
            is_one
            and recorder.home.device < 0
            and owner is not None
            and owner.memory
            and not owner.is_dirty
        ):
            recorder.charge(STEP_COST)
            return HostView(owner.memory, view.layout).array()[()]
        return recorder.new(recorder.node(view), True) if is_one else view
    mask = _mask_of(recorder, array, parts)
    if mask is not None and mask.ndim == array.ndim:
        return Selected(recorder.new(recorder.node(mask)), recorder.new(recorder.node(array)))
    taken = _advanced(recorder, array, parts)
    taken.is_scalar = not taken.extents and not any(part is Ellipsis for part in parts)
    if mask is None and any(
        getattr(part, "dtype", I64) != BOOL and _is_array(part) for part in parts
    ):
        taken.taken_by = (key,)
    return taken


def _assigned(recorder: Recorder, value: Any, dtype: graph.DType, axes: int) -> Lazy:
    """As NumPy converts what is assigned to an array of so many axes."""
    if not isinstance(value, Proxy) and np.isscalar(value):
        holder = np.empty((), dtype)
        holder[()] = value
        return recorder.new(recorder.number(holder.item(), dtype))
    if type(value) in (list, tuple):
        value = np.array(value, dtype)
    array = converted(recorder, recorder.array(value), dtype)
    extra = array.ndim - axes
    if extra > 0 and axes > 0 and set(array.extents[:extra]) == {1}:
        return recorder.view(array, Reshape(array.extents[extra:]))
    return array


def _offsets(recorder: Recorder, array: Lazy, parts: tuple[Any, ...]) -> Lazy:
    """Of the elements of `array[parts]`, in the memory of its owner."""
    if not array.owner.layout.is_contiguous:
        raise UnsupportedError
    positions = recorder.new(graph.node(Op.POSITIONS, array.extents, I64, (), array.layout))
    return _advanced(recorder, positions, parts)


@rule(operator.setitem)
def _setitem(recorder: Recorder, proxy: Proxy, key: Any, value: Any) -> None:
    array, parts = recorder.resolved(proxy), key if type(key) is tuple else (key,)
    if array.is_scalar:
        raise UnsupportedError
    if type(value) is Lazy and type(value.taken_by) is list and value.taken_by[0] is key:
        raise RefusedError(
            "y[k] += x with an array k is ambiguous where k has duplicates. Write "
            "np.add.at(y, k, x) to add them all, or y[k] = y[k] + x to keep the last, as NumPy does"
        )
    if not any(map(_is_array, parts)):
        target = recorder.view(array, _picking(array.extents, tuple(map(_part, parts))))
        owner = target.parent
        if type(value) is Lazy and value.parent is owner and value.layout == target.layout:
            return recorder.require_writable(target)  # The second half of `x[s] += y`.
        if (
            not target.extents
            and recorder.home.device < 0
            and owner is not None
            and owner.memory
            and not isinstance(value, Proxy)
        ):
            raise UnsupportedError
        return recorder.write(target, _assigned(recorder, value, array.dtype, target.ndim))
    recorder.require_writable(array)
    mask = _mask_of(recorder, array, parts)
    if mask is not None and (chosen := _under_mask(recorder, array, mask, value)) is not None:
        spread = recorder.view(mask, Reshape(mask.extents + (1,) * (array.ndim - mask.ndim)))
        return recorder.write(array, recorder.array(np.where(spread, chosen, array)))
    source = _assigned(recorder, value, array.dtype, sys.maxsize)
    return recorder.write(array, source, _offsets(recorder, array, parts))


def _under_mask(recorder: Recorder, array: Lazy, mask: Lazy, value: Any) -> Lazy | None:
    """The value for each element, if it needs no count."""
    if type(value) is Selected and value.mask is not None and value.values is not None:
        is_same = value.mask.node is recorder.node(mask) and mask.ndim == array.ndim
        return converted(recorder, value.values, array.dtype) if is_same else None
    return _assigned(recorder, value, array.dtype, 0) if np.ndim(value) == 0 else None


@rule(np.copyto)
def _copyto(recorder: Recorder, dst: Any, src: Any) -> None:
    if (
        not isinstance(dst, Proxy)
        or not isinstance(src, Proxy)
        or not np.can_cast(src.dtype, dst.dtype, "same_kind")
    ):
        raise UnsupportedError
    _setitem(recorder, dst, Ellipsis, src)


def _at(how: str, recorder: Recorder, a: Any, indices: Any, b: Any) -> None:
    if (
        not isinstance(a, Proxy)
        or a.dtype.itemsize < 4
        or (how == "bit_or" and graph.is_real(a.dtype))
    ):
        raise UnsupportedError
    array, value = recorder.resolved(a), recorder.array(b)
    if not np.can_cast(
        value.dtype, array.dtype, "same_kind" if how in ("sum", "subtract") else "safe"
    ):
        raise UnsupportedError
    parts = indices if type(indices) is tuple else (indices,)
    if not any(map(_is_array, parts)):
        raise UnsupportedError
    recorder.require_writable(array)
    recorder.write(
        array, converted(recorder, value, array.dtype), _offsets(recorder, array, parts), how
    )


for _ufunc, _how in (
    (np.add, "sum"),
    (np.subtract, "subtract"),
    (np.minimum, "min"),
    (np.maximum, "max"),
    (np.bitwise_or, "bit_or"),
):
    RULES[_ufunc.at] = partial(_at, _how)


@rule(np.bincount)
def _bincount(recorder: Recorder, x: Any, weights: Any = None, minlength: int = 0) -> Lazy:
    bins, minlength = recorder.array(x), operator.index(minlength)
    if bins.ndim != 1 or not np.can_cast(bins.dtype, I64) or minlength < 0:
        raise UnsupportedError
    terms = None if weights is None else recorder.array(weights)
    least, greatest = recorder.totals(bins, "min", "max")
    if least < 0 or (terms is not None and terms.extents != bins.extents):
        raise UnsupportedError
    terms = (
        recorder.new(graph.constant(1, I64)) if terms is None else converted(recorder, terms, F64)
    )
    counts = zeros(recorder, max(greatest + 1, minlength), terms.dtype)
    recorder.write(counts, terms, converted(recorder, bins, I64), "sum")
    return counts


@rule(np.nonzero)
def _nonzero(recorder: Recorder, a: Any) -> tuple[Lazy, ...]:
    mask = converted(recorder, recorder.array(a), BOOL)
    shape = mask.extents
    if not shape:
        raise UnsupportedError
    layouts = [
        strided(shape, [int(k == axis) for k in range(len(shape))]) for axis in range(len(shape))
    ]
    return tuple(
        recorder.selection(mask, recorder.new(graph.node(Op.POSITIONS, shape, I64, (), layout)))
        for layout in layouts
    )


RULES[np.flatnonzero] = lambda recorder, a: _nonzero(recorder, np.ravel(a))[0]


@rule(np.take)
def _take(recorder: Recorder, a: Any, indices: Any, axis: Any = None) -> Lazy:
    array, index = recorder.array(np.ravel(a) if axis is None else a), recorder.array(indices)
    if index.dtype == BOOL:
        raise UnsupportedError
    taken = _advanced(recorder, array, along(normalize_axis_index(axis or 0, array.ndim), index))
    taken.is_scalar = not taken.extents
    return taken


@rule(np.take_along_axis)
def _take_along_axis(recorder: Recorder, arr: Any, indices: Any, axis: int = -1) -> Lazy:
    array, index = recorder.array(arr), recorder.array(indices)
    if index.ndim != array.ndim:
        raise UnsupportedError
    axis = normalize_axis_index(axis, array.ndim)
    shapes = [
        tuple(size if k == other else 1 for k in range(array.ndim))
        for other, size in enumerate(array.extents)
    ]
    counters = [
        recorder.new(graph.node(Op.POSITIONS, shape, I64, (), contiguous(shape)))
        for shape in shapes
    ]
    return _taken(recorder, array, [*counters[:axis], index, *counters[axis + 1 :]])


@rule(np.searchsorted)
def _searchsorted(recorder: Recorder, a: Any, v: Any, side: str = "left") -> Lazy:
    operands = operands_of(recorder, (recorder.array(a), recorder.array(v)))
    dtype = common_type(operands)
    ordered, wanted = (graph.cast(operand, dtype) for operand in operands)
    if len(ordered.shape) != 1 or side not in ("left", "right") or dtype.itemsize < 4:
        raise UnsupportedError
    return recorder.new(
        graph.node(Op.SEARCH, wanted.shape, I64, (ordered, wanted), side == "right"),
        not wanted.shape,
    )
