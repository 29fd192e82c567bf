"""Arrays that exist: an argument, a result, or what a library has given back."""

from functools import lru_cache
from typing import Any

import numpy as np

from .. import _native
from .._types import Array
from .graph import DType, dtype_of
from .layout import Layout, Shape, contiguous, strided


@lru_cache(4096)
def _described(number: int, shape: Shape, strides: tuple[int, ...]) -> tuple[DType, Layout]:
    return dtype_of(number), strided(shape, strides)


class Memory:
    """Without `native`, no kernel can take it: it is empty, or of a type that kiln lacks."""

    __slots__ = ("array", "dtype", "is_argument", "is_writable", "layout", "may_alias", "native")

    def __init__(
        self, native: _native.Memory | None, array: Array, dtype: DType, layout: Layout
    ) -> None:
        self.native, self.array, self.dtype, self.layout = native, array, dtype, layout
        self.is_writable, self.is_argument, self.may_alias = True, False, False

    @classmethod
    def of(cls, array: Array, name: str) -> "Memory":
        try:
            native = _native.Memory(array, name)
        except TypeError:
            if getattr(array, "requires_grad", False):
                raise
            spelt = str(array.dtype).removeprefix("torch.")
            dtype = array.dtype if isinstance(array.dtype, np.dtype) else np.dtype(spelt)
            return cls(None, array, dtype, contiguous(tuple(array.shape)))
        dtype, layout = _described(*native.form)
        memory = cls(None if 0 in layout.shape else native, array, dtype, layout)
        memory.is_writable = native.is_writable
        return memory

    def span(self) -> tuple[int, int]:
        """Its first and last address. A view of it in another type may lie anywhere between."""
        if self.native is None:
            is_numpy = type(self.array) is np.ndarray
            return np.lib.array_utils.byte_bounds(self.array) if is_numpy else (0, 0)
        low, high = self.layout.extent
        return self.native.address + low * self.dtype.itemsize, self.native.address + (
            high + 1
        ) * self.dtype.itemsize

    def overlaps(self, other: "Memory") -> bool:
        (begin, end), (other_begin, other_end) = self.span(), other.span()
        return begin < other_end and other_begin < end


class HostView:
    """Shows NumPy a part of some memory on the CPU. Every array made from it keeps it alive."""

    def __init__(self, memory: Memory, layout: Layout) -> None:
        assert memory.native
        size = memory.dtype.itemsize
        self._memory = memory
        self.__array_interface__: dict[str, Any] = {
            "version": 3,
            "shape": layout.shape,
            "strides": tuple(stride * size for stride in layout.strides)
            if not layout.is_contiguous
            else None,
            "typestr": memory.dtype.str,
            "data": (memory.native.address + layout.offset * size, not memory.is_writable),
        }

    def array(self) -> Array:
        array = np.asarray(self)
        return array if array.dtype == self._memory.dtype else array.view(self._memory.dtype)
