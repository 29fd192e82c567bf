"""Records reductions and scans. The composite ones are written in NumPy, as a user would."""

import operator
from functools import cache, partial
from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from . import graph
from .array import Lazy, Selected
from .graph import (
    BOOL,
    F16,
    F32,
    F64,
    I32,
    I64,
    DType,
    Node,
    Op,
    UnsupportedError,
    cached,
    remember,
)
from .layout import Reshape, boxing, memory_order, strided
from .recorder import Recorder
from .rules import RULES, rule
from .ufuncs import converted

FOLDS: dict[np.ufunc, str] = {
    np.add: "sum",
    np.multiply: "prod",
    np.minimum: "min",
    np.maximum: "max",
    np.logical_or: "any",
    np.logical_and: "all",
    np.bitwise_and: "bit_and",
    np.bitwise_or: "bit_or",
    np.bitwise_xor: "bit_xor",
}
_UFUNCS = {name: ufunc for ufunc, name in FOLDS.items()}
_OF_BOOLS = {
    "sum": "any",
    "max": "any",
    "bit_or": "any",
    "prod": "all",
    "min": "all",
    "bit_and": "all",
}
_NEUTRAL = {"sum": 0, "prod": 1, "any": False, "all": True}


class Count(int, graph.Marked):
    """How many elements a mean is taken over. A row of a table counts them itself."""


@cache
def _result_type(fold: str, given: DType, wanted: DType | None) -> DType:
    if fold.startswith("arg"):
        return I64
    sample = np.ones(1, F16 if graph.is_bfloat(given) else given)
    found = graph.restored(_UFUNCS[fold].reduce(sample, dtype=wanted).dtype, [given])
    graph.number_of(found)
    return found


def _widened(value: Node, fold: str) -> tuple[Node, str]:
    """Kernels fold in types of 32 bits or more, or in bool."""
    if value.dtype == BOOL and (fold in _OF_BOOLS or fold in ("any", "all")):
        return value, _OF_BOOLS.get(fold, fold)
    return value if value.dtype.itemsize >= 4 else graph.cast(
        value, F32 if graph.is_real(value.dtype) else I32
    ), fold


def axes_of(array: Lazy, axis: Any) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(len(array.extents)))
    return tuple(
        sorted(
            normalize_axis_tuple(
                axis if type(axis) is tuple else operator.index(axis), len(array.extents)
            )
        )
    )


def _reduced(
    value: Node, fold: str, axes: tuple[int, ...], wanted: DType | None, keepdims: bool
) -> Node:
    dtype = _result_type(fold, value.dtype, wanted)
    finds_place = fold.startswith("arg")
    terms, name = _widened(value if finds_place else graph.cast(value, dtype), fold)
    shape = tuple(size for k, size in enumerate(value.shape) if k not in axes)
    total = graph.cast(
        graph.node(Op.REDUCE, shape, I64 if finds_place else terms.dtype, (terms,), (name, axes)),
        dtype,
    )
    kept = tuple(1 if k in axes else size for k, size in enumerate(value.shape))
    return graph.view(total, Reshape(kept)) if keepdims else total


def _reduce(
    fold: str,
    recorder: Recorder,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: None = None,
    keepdims: bool = False,
) -> Lazy:
    if out is not None or (fold.startswith("arg") and type(axis) is tuple):
        raise UnsupportedError
    if (
        type(a) is Selected
        and a.mask is not None
        and fold in _NEUTRAL
        and axis is None
        and not keepdims
    ):
        a = np.where(a.mask, a.values, a.dtype.type(_NEUTRAL[fold]))
    array = recorder.array(a)
    key = (
        recorder.node(array),
        fold,
        axis if type(axis) is int else axes_of(array, axis),
        dtype and np.dtype(dtype),
        bool(keepdims),
    )
    node = cached.get(key) or remember(
        key, _reduced(key[0], fold, axes_of(array, axis), key[3], key[4])
    )
    if array.is_permuted and len(node.shape) > 1:
        kept = [k for k in range(array.ndim) if keepdims or k not in axes_of(array, axis)]
        strides = [array.layout.strides[k] for k in kept]
        return recorder.in_order(node, memory_order(len(kept), (strided(node.shape, strides),)))
    return recorder.new(node, not node.shape)


def _reduce_as_given(
    fold: str,
    recorder: Recorder,
    a: Any,
    axis: Any = None,
    out: None = None,
    keepdims: bool = False,
) -> Lazy:
    return _reduce(fold, recorder, a, axis, None, out, keepdims)


def _reduce_ufunc(
    fold: str, recorder: Recorder, a: Any, axis: Any = 0, dtype: Any = None, keepdims: bool = False
) -> Lazy:
    return _reduce(fold, recorder, a, axis, dtype, None, keepdims)


def _scan(fold: str, recorder: Recorder, a: Any, axis: Any = None, dtype: Any = None) -> Lazy:
    array = recorder.array(np.ravel(a) if axis is None else a)
    axis, value = normalize_axis_index(axis or 0, array.ndim), recorder.node(array)
    result = _result_type(fold, value.dtype, dtype and np.dtype(dtype))
    terms, name = _widened(graph.cast(value, result), fold)
    if terms.dtype == BOOL:
        terms, name = graph.cast(terms, I32), "max" if name == "any" else "min"
    scanned = (
        graph.node(Op.SCAN, value.shape, terms.dtype, (terms,), (name, axis))
        if value.shape[axis] > 1
        else terms
    )
    return recorder.like(graph.cast(scanned, result), [array])


def _accumulate(fold: str, recorder: Recorder, a: Any, axis: int = 0, dtype: Any = None) -> Lazy:
    return _scan(fold, recorder, a, operator.index(axis), dtype)


RULES.update({np.sum: partial(_reduce, "sum"), np.prod: partial(_reduce, "prod")})
RULES.update({np.cumsum: partial(_scan, "sum"), np.cumprod: partial(_scan, "prod")})
for _name in ("min", "max", "any", "all", "argmin", "argmax"):
    RULES[getattr(np, _name)] = partial(_reduce_as_given, _name)
RULES.update({np.amin: RULES[np.min], np.amax: RULES[np.max]})
for _ufunc, _name in FOLDS.items():
    RULES[_ufunc.reduce] = partial(_reduce_ufunc, _name)
    RULES[_ufunc.accumulate] = partial(_accumulate, _name)


def _float_types(given: DType, wanted: Any) -> tuple[DType, DType]:
    """That of a mean, and the one that it is summed in."""
    result = np.dtype(wanted) if wanted is not None else given if graph.is_real(given) else F64
    if not graph.is_real(result):
        raise UnsupportedError
    return result, result if result.itemsize > 2 else F32


def _count(array: Lazy, axis: Any) -> int:
    return Count(prod([array.extents[k] for k in axes_of(array, axis)]))


@rule(np.mean)
def _mean(
    recorder: Recorder,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: None = None,
    keepdims: bool = False,
) -> Lazy:
    result, working = _float_types(a.dtype, dtype)
    is_masked = type(a) is Selected and a.mask is not None and axis is None and not keepdims
    count = (
        _reduce("sum", recorder, a.mask, None, working)
        if is_masked
        else _count(recorder.array(a), axis)
    )
    return converted(
        recorder, _reduce("sum", recorder, a, axis, working, out, keepdims) / count, result
    )


def _squares_in_one_pass(
    recorder: Recorder, array: Lazy, axes: tuple[int, ...], keepdims: bool
) -> Any:
    """About the mean, from sums in f64 about the first element. That lies within sqrt(n) standard
    deviations of the mean, so at worst the error is that of summing n terms one after another."""
    wide = graph.cast(recorder.node(array), F64)
    corner = [1 if k in axes else size for k, size in enumerate(array.extents)]
    shifted = recorder.new(wide) - recorder.new(graph.view(wide, boxing([0] * array.ndim, corner)))
    linear = _reduce("sum", recorder, shifted, axes, None, None, keepdims)
    squares = _reduce("sum", recorder, shifted * shifted, axes, None, None, keepdims)
    excess = np.minimum(linear * (linear / _count(array, axes)), np.finfo(F64).max)
    return np.maximum(squares - excess, 0) + linear * 0  # An infinite element gives NaN.


def _variance(
    recorder: Recorder,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: None = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Lazy:
    array = recorder.array(a)
    result, working = _float_types(array.dtype, dtype)
    if out is not None:
        raise UnsupportedError
    axes = axes_of(array, axis)
    if len(axes) < array.ndim and axes == tuple(range(array.ndim - len(axes), array.ndim)):
        # A kernel holds a row while it takes the mean and then the squares.
        squares = np.square(array - _mean(recorder, array, axis, working, keepdims=True))
        total = _reduce("sum", recorder, squares, axis, working, None, keepdims)
    else:
        total = _squares_in_one_pass(recorder, array, axes, keepdims)
    count = max(_count(array, axis) - ddof, 0) if ddof else _count(array, axis)
    return converted(recorder, total / count, result)


RULES[np.var] = _variance
RULES[np.std] = lambda *args, **keywords: np.sqrt(_variance(*args, **keywords))


@rule(np.ptp)
def _ptp(recorder: Recorder, a: Lazy, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.subtract(np.max(a, axis, keepdims=keepdims), np.min(a, axis, keepdims=keepdims))


@rule(np.count_nonzero)
def _count_nonzero(recorder: Recorder, a: Any, axis: Any = None, *, keepdims: bool = False) -> Lazy:
    return _reduce("sum", recorder, a.astype(bool), axis, None, None, keepdims)


@rule(np.average)
def _average(recorder: Recorder, a: Any, axis: Any = None, weights: Any = None) -> Any:
    if weights is None:
        return _mean(recorder, a, axis)
    raise UnsupportedError  # NumPy raises if the weights sum to 0.


@rule(np.linalg.norm)
def _norm(
    recorder: Recorder, x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False
) -> Any:
    x = recorder.array(x)
    x, count = x if graph.is_real(x.dtype) else converted(recorder, x, F64), len(axes_of(x, axis))
    is_euclidean = (ord is None and (axis is None or count <= 2)) or (ord, count) in (
        (2, 1),
        ("fro", 2),
    )
    if is_euclidean:
        return np.sqrt(np.sum(x * x, axis, keepdims=keepdims))
    folds: dict[object, Any] = {1: np.sum, np.inf: np.max, -np.inf: np.min}
    if count != 1 or ord not in folds:
        raise UnsupportedError
    return folds[ord](abs(x), axis, keepdims=keepdims)


@rule(np.dot, np.vdot, np.inner, np.matmul)
def _dot(recorder: Recorder, a: Any, b: Any) -> Lazy:
    """Only of two vectors: a product of dense matrices is the library's."""
    if len(getattr(a, "shape", ())) != 1 or a.shape != getattr(b, "shape", ()):
        raise UnsupportedError
    terms = recorder.array(a) * recorder.array(b)
    return _reduce(
        "sum", recorder, terms, None, None if graph.is_bfloat(terms.dtype) else terms.dtype
    )


def _without_nans(a: Lazy, neutral: float) -> Any:
    return np.where(np.isnan(a), neutral, a) if graph.is_real(a.dtype) else a


for _with, _plain, _neutral in (
    (np.nansum, np.sum, 0),
    (np.nanprod, np.prod, 1),
    (np.nancumsum, np.cumsum, 0),
    (np.nancumprod, np.cumprod, 1),
):
    RULES[_with] = partial(
        lambda plain, neutral, recorder, a, *args, **keywords: RULES[plain](
            recorder, _without_nans(a, neutral), *args, **keywords
        ),
        _plain,
        _neutral,
    )


def _nan_extreme(
    fold: str, recorder: Recorder, a: Lazy, axis: Any = None, *, keepdims: bool = False
) -> Any:
    found: Any = _reduce(
        fold,
        recorder,
        _without_nans(a, np.inf if fold == "min" else -np.inf),
        axis,
        None,
        None,
        keepdims,
    )
    if not graph.is_real(a.dtype):
        return found
    found = np.where(np.all(np.isnan(a), axis, keepdims=keepdims), np.nan, found)
    return found if found.ndim else found[()]


RULES.update({np.nanmin: partial(_nan_extreme, "min"), np.nanmax: partial(_nan_extreme, "max")})


def _present(recorder: Recorder, a: Lazy, axis: Any, keepdims: bool) -> Lazy:
    return _reduce(
        "sum", recorder, ~np.isnan(a), axis, I32 if a.size < 2**31 else I64, None, keepdims
    )


@rule(np.nanmean)
def _nanmean(recorder: Recorder, a: Lazy, axis: Any = None, *, keepdims: bool = False) -> Lazy:
    result, working = _float_types(a.dtype, None)
    total = _reduce("sum", recorder, _without_nans(a, 0), axis, working, None, keepdims)
    return converted(
        recorder,
        total / converted(recorder, _present(recorder, a, axis, keepdims), working),
        result,
    )


def _nanvar(
    recorder: Recorder, a: Lazy, axis: Any = None, *, ddof: float = 0, keepdims: bool = False
) -> Any:
    if not graph.is_real(a.dtype):
        return _variance(recorder, a, axis, ddof=ddof, keepdims=keepdims)
    result, working = _float_types(a.dtype, None)
    squares = np.where(np.isnan(a), 0, np.square(a - _nanmean(recorder, a, axis, keepdims=True)))
    freedom = converted(recorder, _present(recorder, a, axis, keepdims), working) - ddof
    total = _reduce("sum", recorder, squares, axis, working, None, keepdims)
    return converted(
        recorder, total / recorder.array(np.where(freedom > 0, freedom, np.nan)), result
    )


RULES[np.nanvar] = _nanvar
RULES[np.nanstd] = lambda *args, **keywords: np.sqrt(_nanvar(*args, **keywords))
