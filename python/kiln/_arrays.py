"""How each library's arrays come in and go out. No library is imported before its first array."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ._types import LONG, Array

LEGACY_STREAM = 1
NO_ORDERING = -1
"""As DLPack's `stream`: kiln will work on the stream that the array's own library does."""


@dataclass(frozen=True)
class Library:
    export: Callable[[Array], object]
    """Gives a DLPack capsule."""
    empty: Callable[..., Array] | None = None
    """Of an array, and of a shape and type if those differ. Without it, kiln allocates results."""
    adopt: Callable[[Array, Any], Array] | None = None
    """Takes an array and a result that kiln has allocated, or one of no axes."""
    stream: Callable[[int], int] | None = None
    """The current one of a GPU. Without it, a call waits for its work."""
    stream_owner: Callable[[int], object] | None = None
    is_writable: bool = True


def _numpy() -> Library:
    def export(array: Array) -> object:
        if isinstance(array, np.ma.MaskedArray):
            raise TypeError("it has a mask; fill it first")
        return np.asarray(array).__dlpack__(max_version=(1, 0))

    def empty(like: Array, shape: tuple[int, ...] | None = None, number: int = 0) -> Array:
        if shape is None:
            return np.empty(like.shape, like.dtype)
        return np.empty(shape, LONG[number])

    return Library(export, empty, lambda _, result: result[()])


def _torch() -> Library:
    torch = sys.modules["torch"]
    to_dlpack, empty_like = torch.to_dlpack, torch.empty_like
    dtypes = [getattr(torch, name) for name in LONG]

    def export(tensor: Array) -> object:
        if tensor.requires_grad:
            raise TypeError("it requires a gradient, which kiln does not compute; pass .detach()")
        if tensor.is_neg():
            raise TypeError("it is a negated view; pass .resolve_neg()")
        return to_dlpack(tensor)

    def empty(like: Array, shape: tuple[int, ...] | None = None, number: int = 0) -> Array:
        return empty_like(like) if shape is None else like.new_empty(shape, dtype=dtypes[number])

    # `current_stream` builds an object, and takes as long as a launch.
    stream = torch._C._cuda_getCurrentRawStream if torch.version.cuda else None
    return Library(export, empty, None, stream, torch.cuda.current_stream)


def _cupy() -> Library:
    cupy = sys.modules["cupy"]
    current, ndarray, device_now = (
        cupy.cuda.get_current_stream,
        cupy.ndarray,
        cupy.cuda.get_device_id,
    )

    def empty(like: Array, shape: tuple[int, ...] | None = None, number: int = 0) -> Array:
        if like.data.device_id != device_now():
            with like.device:
                return empty(like, shape, number)
        return ndarray(like.shape, like.dtype) if shape is None else ndarray(shape, LONG[number])

    return Library(
        lambda array: array.__dlpack__(stream=NO_ORDERING),
        empty,
        None,
        lambda ordinal: current(ordinal).ptr,
        current,
    )


def _any_other(*, is_writable: bool) -> Library:
    def export(array: Array) -> object:
        is_on_cpu = array.__dlpack_device__()[0] == 1
        return array.__dlpack__(stream=None if is_on_cpu else LEGACY_STREAM, max_version=(1, 0))

    def adopt(like: Array, result: Any) -> Array:
        space = like.__array_namespace__() if hasattr(like, "__array_namespace__") else np
        return space.from_dlpack(result)

    return Library(export, adopt=adopt, is_writable=is_writable)


@cache
def _library(name: str) -> Library:
    special = {"numpy": _numpy, "torch": _torch, "cupy": _cupy}
    return special[name]() if name in special else _any_other(is_writable=name != "jax")


def library_of(array: object) -> Library | None:
    if isinstance(array, np.ndarray | np.generic):
        return _library("numpy")
    for name, kind in (("torch", "Tensor"), ("cupy", "ndarray"), ("jax", "Array")):
        if name in sys.modules and isinstance(array, getattr(sys.modules[name], kind)):
            return _library(name)
    return _library("other") if hasattr(array, "__dlpack__") else None
