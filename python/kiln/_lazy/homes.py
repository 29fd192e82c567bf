"""What differs between the libraries whose arrays a fused function takes and gives."""

import contextlib
import importlib
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .. import _native
from .._arrays import library_of
from .._types import Array
from .graph import number_of
from .layout import Layout
from .memory import HostView, Memory

Function = Callable[..., Any]


class Home:
    """The library and the device of a call's arrays. This one knows only DLPack."""

    name = "other"
    numpy_module = ""
    """Its own functions by NumPy's names, for a GPU."""

    def __init__(self, like: _native.Memory) -> None:
        self.like, self.device = like, like.device

    def in_kind(self, array: Array) -> Array:
        """For an array on the right device that kiln, NumPy or the library itself has made."""
        library = library_of(self.like.array)
        assert library and library.adopt
        if type(array) is type(self.like.array) and self.name != "jax":
            return array
        return library.adopt(
            self.like.array, np.array(array, order="C") if type(array) is np.ndarray else array
        )

    def view(self, memory: Memory, layout: Layout) -> Array | None:
        """None if the library cannot share the memory in that way."""
        return None

    def computing(self) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()

    def operand(self, array: Array) -> Array:
        """As the functions of `counterpart` take it."""
        return self.in_kind(array)

    def result(self, given: Any) -> Any:
        return given

    def counterpart(self, function: Function) -> Function | None:
        """The library's own version of a function of NumPy's that writes to no argument."""
        is_ufunc = (
            isinstance(function, np.ufunc) and getattr(np, function.__name__, None) is function
        )
        package, *path = ("numpy" if is_ufunc else str(getattr(function, "__module__", ""))).split(
            "."
        )
        if package != "numpy" or not self.numpy_module:
            return None
        names = [*(part for part in path if part in ("linalg", "fft")), function.__name__]
        found: Any = importlib.import_module(self.numpy_module)
        for name in names:
            found = getattr(found, name, None)
        return found if callable(found) else None

    def upload(self, host: Array) -> Array:
        """A copy on the GPU."""
        host = np.array(host, order="C", copy=None)
        if host.dtype.kind == "c":
            return self._upload_complex(host)
        if host.size == 0:
            host = np.empty(host.shape, host.dtype)
        number, bits = number_of(host.dtype), host.view(f"u{host.itemsize}")
        return _native.upload(self.like, _native.Memory(bits, "a host array"), number).array

    def download(self, memory: Memory) -> Array:
        """A copy on the host, of contiguous memory on the GPU."""
        host = np.empty(memory.layout.shape, memory.dtype)
        if memory.native:
            _native.copy_bytes(
                self.like, memory.native, _native.Memory(host.view(f"u{host.itemsize}"), "a copy")
            )
        return host if memory.native or host.size == 0 else self._download_complex(memory.array)

    def _upload_complex(self, host: Array) -> Array:
        raise TypeError("kiln cannot copy complex numbers to an array of this library")

    def _download_complex(self, array: Array) -> Array:
        return np.from_dlpack(array, device="cpu")


class NumPy(Home):
    name = "numpy"

    def in_kind(self, array: Array) -> Array:
        return array

    def view(self, memory: Memory, layout: Layout) -> Array | None:
        return HostView(memory, layout).array()


class CuPy(Home):
    name = "cupy"

    def in_kind(self, array: Array) -> Array:
        return array

    def view(self, memory: Memory, layout: Layout) -> Array | None:
        size = memory.dtype.itemsize
        strides = [stride * size for stride in layout.strides]
        return sys.modules["cupy"].ndarray(
            layout.shape, memory.dtype, memory.array.data + layout.offset * size, strides
        )

    def computing(self) -> contextlib.AbstractContextManager[object]:
        return self.like.array.device  # type: ignore[no-any-return]

    def counterpart(self, function: Function) -> Function | None:
        """NumPy passes its calls on to CuPy."""
        return function

    def _upload_complex(self, host: Array) -> Array:
        with self.computing():
            return sys.modules["cupy"].asarray(host)

    def _download_complex(self, array: Array) -> Array:
        return array.get()


class Torch(Home):
    name = "torch"
    numpy_module = "torch._numpy"

    def in_kind(self, array: Array) -> Array:
        if type(array) is not np.ndarray:
            return array
        torch, array = (
            sys.modules["torch"],
            np.require(array, requirements=["C", "W"]) if array.ndim else array.copy(),
        )
        if array.dtype.kind == "V":
            return torch.from_numpy(array.view("i2")).view(torch.bfloat16)
        return torch.from_numpy(array)

    def view(self, memory: Memory, layout: Layout) -> Array | None:
        if type(tensor := memory.array) is np.ndarray or min(layout.strides, default=0) < 0:
            return None
        return tensor.as_strided(
            layout.shape, layout.strides, tensor.storage_offset() + layout.offset
        )

    def computing(self) -> contextlib.AbstractContextManager[object]:
        return self.like.array.device  # type: ignore[no-any-return]

    def counterpart(self, function: Function) -> Function | None:
        """PyTorch's other functions of NumPy's names do not all give NumPy's shapes."""
        is_alike = function.__name__ in (
            "dot",
            "einsum",
            "tensordot",
            "real",
            "imag",
        )
        is_alike |= isinstance(function, np.ufunc) or getattr(function, "__module__", "") in (
            "numpy.linalg",
            "numpy.fft",
        )
        return super().counterpart(function) if is_alike else None

    def operand(self, array: Array) -> Array:
        return importlib.import_module(self.numpy_module).asarray(array)

    def result(self, given: Any) -> Any:
        return getattr(given, "tensor", given)

    def _upload_complex(self, host: Array) -> Array:
        return self.in_kind(host).to(self.like.array.device)

    def _download_complex(self, array: Array) -> Array:
        return array.resolve_conj().cpu().numpy()


class Jax(Home):
    name = "jax"
    numpy_module = "jax.numpy"

    def in_kind(self, array: Array) -> Array:
        if type(array) is np.ndarray and array.dtype.kind in "cV":
            return self._upload_complex(array)
        is_final = isinstance(array, sys.modules["jax"].Array) and (
            array.dtype.kind not in "iu" or array is self.like.array
        )
        return array if is_final else super().in_kind(array)

    def computing(self) -> contextlib.AbstractContextManager[object]:
        return sys.modules["jax"].enable_x64(True)  # type: ignore[no-any-return]

    def operand(self, array: Array) -> Array:
        with self.computing():
            return self.in_kind(array)

    def _upload_complex(self, host: Array) -> Array:
        with self.computing():
            return sys.modules["jax"].device_put(host, self.like.array.device)

    def _download_complex(self, array: Array) -> Array:
        return np.array(array)


def _home_class(kind: type) -> type[Home] | None:
    """None for what is no array, or one with a meaning of its own, such as a masked array."""
    if issubclass(kind, np.ndarray | np.generic):
        return NumPy if kind is np.ndarray or kind is np.memmap else None
    for name, base, home in (
        ("torch", "Tensor", Torch),
        ("cupy", "ndarray", CuPy),
        ("jax", "Array", Jax),
    ):
        if name in sys.modules and (
            issubclass(kind, getattr(sys.modules[name], base))
            or kind.__module__.startswith(f"{name}lib")
        ):
            return home
    return Home if hasattr(kind, "__dlpack__") else None


home_class: Callable[[type], type[Home] | None] = cache(_home_class)
NUMPY = NumPy(_native.Memory(np.empty(1), "an array"))
