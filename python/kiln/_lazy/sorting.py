"""NumPy's sorts, on kiln's own.

A sort waits until its result is used. If by then only slices near one end of it are still alive,
it runs as a top-k.
"""

import operator
from typing import Any
from weakref import ref

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _sort
from . import graph
from .array import Deferred, Lazy
from .graph import I64, UnsupportedError
from .indexing import sliced
from .layout import transposing
from .memory import Memory
from .recorder import RUN_COST, Recorder
from .rules import rule

MOST_FIELDS = 16
Span = range | int
"""What a slice of a sort takes along one axis."""


def _keys(recorder: Recorder, value: Any) -> Lazy:
    keys = recorder.array(value)
    graph.number_of(keys.dtype)
    if 0 in keys.extents or not keys.extents:
        raise UnsupportedError
    return keys


def _moved(recorder: Recorder, array: Lazy, source: int, target: int) -> graph.Node:
    """As `np.moveaxis`, which a recorder that has turned to NumPy would no longer record."""
    order = [k for k in range(array.ndim) if k != source % array.ndim]
    order.insert(target % array.ndim, source % array.ndim)
    node = recorder.node(array)
    return node if order == sorted(order) else graph.view(node, transposing(array.extents, order))


def _snapshot(recorder: Recorder, keys: Lazy, axis: int = -1) -> Lazy:
    """The keys as they are now, with that axis last. kiln sorts bools as bytes."""
    moved = _moved(recorder, keys, axis, -1)
    return recorder.new(graph.cast(moved, np.dtype(np.uint8)) if keys.dtype == bool else moved)


def _in_memory(recorder: Recorder, arrays: list[Lazy]) -> list[Any]:
    """Contiguous arrays of the library. A snapshot of one that has not changed needs no copy."""
    for array in arrays:
        if array.node and array.memory is None and array.node.op is graph.Op.LEAF:
            slot, layout = array.node.data
            if layout.is_contiguous and not recorder.has_writes():
                array.memory, array.slot = recorder.leaves[slot], slot
    found = [recorder.memory_of(array).array for array in arrays]
    recorder.charge(RUN_COST - 8 * arrays[0].size)
    return found


def _result(recorder: Recorder, name: str, keys: Lazy, made: Any, dtype: graph.DType) -> Lazy:
    if recorder.log:
        recorder.log.kernels.append(f"{name} over {keys.extents}")
    array = recorder.of_memory(Memory.of(made, "a sort"))
    return array if array.dtype == dtype else recorder.new(graph.cast(recorder.node(array), dtype))


class _Sort:
    """One call of sort or argsort, and the slices of it that have been taken."""

    def __init__(self, recorder: Recorder, keys: Lazy, axis: int, *, gives_indices: bool) -> None:
        self.recorder, self.axis, self.gives_indices = recorder, axis, gives_indices
        self.dtype = I64 if gives_indices else keys.dtype
        self.slices: list[ref[Sorted]] = []
        self._keys = _snapshot(recorder, keys, axis)
        self._order = None if gives_indices else recorder.order_like(keys.extents, [keys])

    def run(self) -> None:
        alive = [one for reference in self.slices if (one := reference()) is not None]
        spans = [one.spans[self.axis] for one in alive]
        places = [k for s in spans for k in ((s[0], s[-1]) if isinstance(s, range) else (s,))]
        length = self._keys.extents[-1]
        # The top-k is wider than any slice of it, as the whole sort is. So the slices' rows do not
        # lie end to end, and a reshape copies them where NumPy's would.
        widest = max(len(s) * abs(s.step) if isinstance(s, range) else 1 for s in spans)
        from_start, from_end = (
            max(k, widest) + (self._keys.ndim > 1) for k in (max(places) + 1, length - min(places))
        )
        first = length - from_end if 2 * from_end <= length else 0
        found = (
            self._last(from_end)
            if first
            else self._first(from_start if 2 * from_start <= length else length)
        )
        if self.axis != found.ndim - 1 or self._order:
            found = self.recorder.in_order(_moved(self.recorder, found, -1, self.axis), self._order)
        for one in alive:
            key = [_index(span, first * (k == self.axis)) for k, span in enumerate(one.spans)]
            one.found = found if one.is_whole else sliced(self.recorder, found, tuple(key))
        del self._keys

    def _first(self, k: int) -> Lazy:
        (keys,) = _in_memory(self.recorder, [self._keys])
        if k < self._keys.extents[-1]:
            return self._made("top_k", _sort.top_k(keys, k, largest=False)[self.gives_indices])
        return self._made("sort", (_sort.argsort if self.gives_indices else _sort.sort)(keys))

    def _last(self, k: int) -> Lazy:
        """Among equal keys the last indices are wanted, so those come from the reversed keys."""
        recorder, backwards = self.recorder, (..., slice(None, None, -1))
        if self.gives_indices:
            self._keys = _snapshot(recorder, sliced(recorder, self._keys, backwards))
        (keys,) = _in_memory(recorder, [self._keys])
        top = (_sort.last_k if graph.is_real(self._keys.dtype) else _sort.top_k)(keys, k)
        found = recorder.node(
            sliced(recorder, self._made("top_k", top[self.gives_indices]), backwards)
        )
        if self.gives_indices:
            found = graph.call(
                "subtract", I64, recorder.number(self._keys.extents[-1] - 1, I64), found
            )
        return recorder.new(found)

    def _made(self, name: str, array: Any) -> Lazy:
        return _result(self.recorder, name, self._keys, array, self.dtype)


def _index(span: Span, first: int) -> slice | int:
    """Within an axis that lacks its `first` elements."""
    if isinstance(span, int):
        return span - first
    stop = span[-1] - first + (1 if span.step > 0 else -1)
    return slice(span.start - first, stop if stop >= 0 else None, span.step)


class Sorted(Deferred):
    __slots__ = ("is_whole", "sorting", "spans")

    def __init__(self, sorting: _Sort, spans: list[Span], *, is_whole: bool = False) -> None:
        self.recorder, self.dtype, self.is_scalar, self.position = (
            sorting.recorder,
            sorting.dtype,
            False,
            -1,
        )
        self.sorting, self.spans, self.is_whole, self.found = sorting, spans, is_whole, None
        self.extents = tuple(len(span) for span in spans if isinstance(span, range))
        sorting.slices.append(ref(self))

    def compute(self) -> None:
        self.sorting.run()

    def __getitem__(self, key: Any) -> Any:
        spans = (
            None
            if self.found is not None
            else self._narrowed(key if type(key) is tuple else (key,))
        )
        return super().__getitem__(key) if spans is None else Sorted(self.sorting, spans)

    def _narrowed(self, parts: tuple[Any, ...]) -> list[Span] | None:
        """None unless these are plain slices and integers that leave an array with elements."""
        if not all(type(part) in (int, slice) or part is Ellipsis for part in parts):
            return None
        at = parts.index(...) if ... in parts else len(parts)
        given = [*parts[:at], *parts[at + 1 :]]
        if len(given) > self.ndim or ... in given:
            return None
        given[at:at] = [slice(None)] * (self.ndim - len(given))
        try:
            spans = [s[given.pop(0)] if isinstance(s, range) else s for s in self.spans]
        except (IndexError, TypeError, ValueError):
            return None
        ranges = [span for span in spans if isinstance(span, range)]
        return spans if ranges and all(ranges) else None


def _sorting(*, gives_indices: bool) -> Any:
    def sort(
        recorder: Recorder,
        a: Any,
        axis: Any = -1,
        kind: Any = None,
        order: Any = None,
        *,
        stable: Any = None,
    ) -> Sorted:
        np.sort(np.empty(0), kind=kind, order=order, stable=stable)  # It judges the options.
        keys = _keys(recorder, np.ravel(recorder.array(a)) if axis is None else a)
        axis = normalize_axis_index(-1 if axis is None else operator.index(axis), keys.ndim)
        recorder.is_repeatable = False
        work = _Sort(recorder, keys, axis, gives_indices=gives_indices)
        return Sorted(work, [range(size) for size in keys.extents], is_whole=True)

    return sort


rule(np.sort)(_sorting(gives_indices=False))
rule(np.argsort)(_sorting(gives_indices=True))


@rule(np.lexsort)
def _lexsort(recorder: Recorder, keys: Any, axis: int = -1) -> Lazy:
    if not 0 < len(keys) <= MOST_FIELDS:
        raise UnsupportedError
    fields = [_keys(recorder, field) for field in keys][::-1]
    if any(field.extents != fields[0].extents for field in fields):
        raise UnsupportedError
    axis = normalize_axis_index(axis, fields[0].ndim)
    held = [_snapshot(recorder, field, axis) for field in fields]
    found = _result(
        recorder, "sort", held[0], _sort.argsort(tuple(_in_memory(recorder, held))), I64
    )
    return found if axis == found.ndim - 1 else recorder.new(_moved(recorder, found, -1, axis))


@rule(np.unique)
def _unique(
    recorder: Recorder,
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Any = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    keys = _keys(recorder, ar)
    if axis is not None or keys.size < 2:
        raise UnsupportedError
    flat: Any = np.ravel(keys)
    order = np.argsort(flat) if return_index or return_inverse else None
    ordered = np.sort(flat) if order is None else flat[order]
    changes = ordered[1:] != ordered[:-1]
    if equal_nan and graph.is_real(keys.dtype):
        changes &= ~np.isnan(ordered[:-1])
    starts = np.concatenate([np.ones(1, bool), changes])
    results = [ordered[starts]]
    if return_index and order is not None:
        results.append(order[starts])
    if return_inverse and order is not None:
        inverse = np.zeros_like(order)
        inverse[order] = np.cumsum(starts) - 1
        results.append(inverse.reshape(keys.extents))
    if return_counts:
        results.append(np.diff(np.concatenate([np.nonzero(starts)[0], np.full(1, keys.size)])))
    return tuple(results) if len(results) > 1 else results[0]


@rule(np.isin)
def _isin(
    recorder: Recorder,
    element: Any,
    test_elements: Any,
    assume_unique: bool = False,
    invert: bool = False,
) -> Any:
    wanted: Any = _keys(recorder, element)
    known: Any = _keys(recorder, test_elements)
    dtype = graph.promoted(wanted.dtype, known.dtype)
    if graph.is_real(dtype) and not (graph.is_real(wanted.dtype) or graph.is_real(known.dtype)):
        raise UnsupportedError  # NumPy compares int64 with uint64 exactly.
    if dtype.itemsize < 4:
        dtype = graph.F32 if graph.is_real(dtype) else graph.I32
    ordered = np.sort(known.astype(dtype, copy=False), axis=None)
    wanted = wanted.astype(dtype, copy=False)
    found = ordered[np.minimum(np.searchsorted(ordered, wanted), known.size - 1)] == wanted
    return ~found if invert else found
