"""Medians and quantiles, which are read from a sort."""

from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from . import graph
from .array import Proxy
from .graph import UnsupportedError
from .recorder import Recorder
from .rules import RULES, rule


class _Sample:
    """The elements of each result, sorted along one last axis."""

    def __init__(self, recorder: Recorder, a: Any, axis: Any, keepdims: bool) -> None:
        array: Any = recorder.array(a)
        if array.size == 0 or not array.extents or array.dtype.kind not in "iuf":
            raise UnsupportedError
        axes = normalize_axis_tuple(range(array.ndim) if axis is None else axis, array.ndim)
        kept = [k for k in range(array.ndim) if k not in axes]
        rows = tuple(array.extents[k] for k in kept)
        self.dtype = array.dtype
        self.shape = (
            tuple(1 if k in axes else size for k, size in enumerate(array.extents))
            if keepdims
            else rows
        )
        if [*kept, *axes] != [*range(array.ndim)]:
            array = np.transpose(array, [*kept, *axes])
        self.sorted: Any = recorder.array(
            np.sort(array if len(axes) == 1 else np.reshape(array, (*rows, -1)))
        )
        self.count = self.sorted.shape[-1]

    def finished(self, values: Any, leading: tuple[int, ...] = ()) -> Any:
        """Moves the last axis of `values` to the front. A sample that holds a NaN gives NaN."""
        if graph.is_real(self.dtype):
            values = np.where(np.isnan(self.sorted[..., -1:]), np.nan, values)
        shape = leading + self.shape
        result = np.reshape(np.moveaxis(values, -1, 0), shape)
        return np.copy(result, "C") if shape else result[()]


@rule(np.median)
def _median(recorder: Recorder, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    sample = _Sample(recorder, a, axis, keepdims)
    middle = sample.sorted[..., (sample.count - 1) // 2 : sample.count // 2 + 1]
    return sample.finished(np.mean(middle, axis=-1, keepdims=True))


def _quantile(
    function: Any,
    whole: int,
    recorder: Recorder,
    a: Any,
    q: Any,
    axis: Any = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Any:
    if isinstance(q, Proxy):
        q = recorder.on_host(q)[()]
    like = function(np.zeros(1, recorder.array(a).dtype), q)  # It judges q, and has the type.
    if method != "linear" or like.dtype.kind != "f" or like.size == 0:
        raise UnsupportedError
    sample = _Sample(recorder, a, axis, keepdims)
    places = np.ravel(q).astype(np.float64) / whole * (sample.count - 1)
    below = np.floor(places).astype(np.int64)
    low, high = (
        sample.sorted[..., k] if like.ndim else sample.sorted[..., k[0] : k[0] + 1]
        for k in (below, np.minimum(below + 1, sample.count - 1))
    )
    weights = (places - below).astype(like.dtype)
    gap = high - low
    values = np.where(weights < 0.5, low + gap * weights, high - gap * (1 - weights))
    return sample.finished(values.astype(like.dtype), like.shape)


RULES[np.quantile] = partial(_quantile, np.quantile, 1)
RULES[np.percentile] = partial(_quantile, np.percentile, 100)
