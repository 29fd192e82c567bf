"""How each library's arrays come in and go out. No library is imported before its first array."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np

from ._types import LONG, Array

HOST_DEVICES = (1, 3)
"""DLPack's numbers for plain and for pinned memory."""
LEGACY_STREAM = 1
NO_ORDERING = -1
"""As DLPack's `stream`: kiln will work on the stream that the array's own library does."""


@dataclass(frozen=True)
class Library:
    export: Callable[[Array], object]
    """Gives a DLPack capsule."""
    empty: Callable[..., Array] | None = None
    """Of an array, and of a shape and type if those differ. Without it, kiln allocates results."""
    address: Callable[[Array], int] | None = None
    """Of what `empty` gave, where that is quicker to get than a capsule."""
    adopt: Callable[[Array, Any], Array] | None = None
    """Takes an array, and a result that kiln has allocated."""
    stream: Callable[[int], int] | None = None
    """The current one of a GPU. Without it, a call waits for its work."""
    stream_owner: Callable[[int], object] | None = None
    """Gives what keeps that stream alive, or None if the library did not make it."""
    note_write: Callable[[Array], object] | None = None
    is_writable: bool = True


def _numpy() -> Library:
    def export(array: Array) -> object:
        if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
            raise TypeError("it has a mask; fill it first")
        return np.asarray(array).__dlpack__(max_version=(1, 0))

    def empty(like: Array, shape: tuple[int, ...] | None = None, number: int = 0) -> Array:
        if shape is None:
            return np.empty(like.shape, like.dtype)
        return np.empty(shape, LONG[number])

    return Library(export, empty)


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

    def stream_owner(ordinal: int) -> object:
        """PyTorch numbers its own streams, and knows any other by its address."""
        current = torch.cuda.current_stream(ordinal)
        return None if current.stream_id == current.cuda_stream != 0 else current

    return Library(
        export,
        empty,
        torch.Tensor.data_ptr,
        # `current_stream` builds an object, and takes as long as a launch.
        stream=torch._C._cuda_getCurrentRawStream if torch.version.cuda else None,
        stream_owner=stream_owner,
        note_write=torch.autograd.graph.increment_version,
    )


def _cupy() -> Library:
    cupy = sys.modules["cupy"]
    current, device_now = cupy.cuda.get_current_stream, cupy.cuda.get_device_id
    ndarray, dtypes = cupy.ndarray, cache(lambda number: np.dtype(LONG[number]))

    def empty(like: Array, shape: tuple[int, ...] | None = None, number: int = 0) -> Array:
        if like.data.device_id != device_now():
            with like.device:
                return empty(like, shape, number)
        return ndarray(like.shape, like.dtype) if shape is None else ndarray(shape, dtypes(number))

    def stream_owner(ordinal: int) -> object:
        stream = current(ordinal)
        return None if isinstance(stream, cupy.cuda.ExternalStream) else stream

    return Library(
        methodcaller("__dlpack__", stream=NO_ORDERING),
        empty,
        attrgetter("data.ptr"),
        stream=lambda ordinal: current(ordinal).ptr,
        stream_owner=stream_owner,
    )


def _by_protocol(array: Array) -> object:
    stream = None if array.__dlpack_device__()[0] in HOST_DEVICES else LEGACY_STREAM
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # DLPack tells a consumer to find producers before 1.0 in this way.
        return array.__dlpack__(stream=stream)


def _jax() -> Library:
    jax = sys.modules["jax"]

    def adopt(_: Array, result: Any) -> Array:
        """By default JAX has no 64-bit types, and `from_dlpack` would wrap such integers."""
        if jax.config.jax_enable_x64:
            return jax.numpy.from_dlpack(result)
        with jax.enable_x64(True):
            wide = jax.numpy.from_dlpack(result)
            if wide.dtype.itemsize < 8 or wide.dtype.kind == "f":
                return wide
            narrow = wide.astype(f"{wide.dtype.kind}4")
            return narrow if (narrow == wide).all() else wide

    return Library(_by_protocol, adopt=adopt, is_writable=False)


def _any_other() -> Library:
    def adopt(like: Array, result: Any) -> Array:
        """In kind if the library can; else NumPy's array, or on a GPU one that only has DLPack."""
        if hasattr(like, "__array_namespace__"):
            return like.__array_namespace__().from_dlpack(result)
        package = sys.modules.get(type(like).__module__.partition(".")[0])
        if from_dlpack := getattr(package, "from_dlpack", None):
            return from_dlpack(result)
        return np.from_dlpack(result) if result.__dlpack_device__()[0] in HOST_DEVICES else result

    return Library(_by_protocol, adopt=adopt)


@cache
def _library(name: str) -> Library:
    return {"numpy": _numpy, "torch": _torch, "cupy": _cupy, "jax": _jax}.get(name, _any_other)()


def library_of(array: object) -> Library | None:
    if isinstance(array, np.generic):
        return replace(_library("numpy"), is_writable=False)
    kinds = {"numpy": "ndarray", "torch": "Tensor", "cupy": "ndarray", "jax": "Array"}
    for name, kind in kinds.items():
        if name in sys.modules and isinstance(array, getattr(sys.modules[name], kind)):
            return _library(name)
    return _library("other") if hasattr(array, "__dlpack__") else None
