"""The arrays that a fused function runs on. They look like NumPy's, and report each use."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from math import prod
from typing import Any, Protocol
from weakref import ref

import numpy as np

from .._types import Array
from .graph import DType, Node
from .layout import Layout, Pick, Shape, View, contiguous, viewed
from .memory import Memory

Function = Callable[..., Any]

_method_of = lru_cache(256)(getattr)
"""A replay knows a function by its identity, and `np.add.reduce` is a new object each time."""


class Listener(Protocol):
    """See recorder.py and dispatch.py."""

    made: list["ref[Lazy]"]
    library: str

    def ufunc(self, ufunc: np.ufunc, operands: tuple[Any, ...], function: Function) -> Any: ...
    def dispatch(
        self, function: Function, args: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any: ...
    def method(self, name: str, array: "Proxy") -> Any: ...
    def on_host(self, array: "Proxy", *, shares: bool = False) -> Array: ...
    def in_library(self, array: "Proxy") -> Array: ...
    def product(self, matrix: Any, x: "Proxy") -> Any: ...
    def resolved(self, array: "Proxy") -> "Lazy": ...


class Proxy:
    __slots__ = ("__weakref__", "dtype", "is_scalar", "position", "recorder")
    __array_priority__ = 0
    recorder: Listener
    dtype: DType
    is_scalar: bool
    """NumPy would give a scalar, which cannot change, and not an array of no axes."""
    position: int
    """Among the arrays that a lesson has met, or -1."""
    # `_define_operators` adds these, and Python's other operators.
    __sub__: Function
    __mul__: Function
    __truediv__: Function

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance` says what it would of the real thing."""
        return self.dtype.type if self.is_scalar else np.ndarray

    @property
    def shape(self) -> Shape:
        return self.recorder.resolved(self).extents

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def T(self) -> Any:
        return np.transpose(self)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        return self.recorder.dispatch(operator.getitem, (self, key), {})

    def __setitem__(self, key: Any, value: Any) -> None:
        self.recorder.dispatch(operator.setitem, (self, key, value), {})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.recorder.method(name, self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        if method == "__call__" and not keywords:
            return self.recorder.ufunc(ufunc, operands, ufunc)
        return self.recorder.dispatch(
            ufunc if method == "__call__" else _method_of(ufunc, method), operands, keywords
        )

    def __array_function__(
        self, function: Function, _: object, args: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        return self.recorder.dispatch(function, args, keywords)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.recorder.on_host(self, shares=not copy), dtype, copy=copy)

    def __buffer__(self, _: int) -> memoryview:
        return memoryview(self.recorder.on_host(self, shares=True))

    def __array_namespace__(self, **_: object) -> Any:
        return np

    @classmethod
    def __torch_function__(
        cls,
        function: Function,
        _: object,
        args: tuple[Any, ...] = (),
        keywords: dict[str, Any] | None = None,
    ) -> Any:
        return function(*in_libraries(args), **in_libraries(keywords or {}))

    def __jax_array__(self) -> Array:
        return self.recorder.in_library(self)

    def __cupy_get_ndarray__(self) -> Array:
        return self.recorder.in_library(self)

    def __dlpack__(self, **options: Any) -> Any:
        return self.recorder.in_library(self).__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.recorder.in_library(self).__dlpack_device__()

    def __copy__(self) -> Any:
        return np.copy(self)[()] if self.is_scalar else np.copy(self)

    def __deepcopy__(self, _: object) -> Any:
        return self.__copy__()

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _value(self).__reduce_ex__(protocol)


def mapped(value: Any, leaf: Function) -> Any:
    """The same tuples, lists and dictionaries, around what `leaf` makes of all else."""
    kind = type(value)
    if kind is tuple or kind is list:
        return kind([mapped(item, leaf) for item in value])
    if kind is dict:
        return {key: mapped(item, leaf) for key, item in value.items()}
    if issubclass(kind, tuple) and hasattr(kind, "_make"):
        return kind._make([mapped(item, leaf) for item in value])
    return leaf(value)


def in_libraries(values: Any) -> Any:
    return mapped(values, lambda x: x.recorder.in_library(x) if isinstance(x, Proxy) else x)


def _value(array: Proxy) -> Any:
    host = array.recorder.on_host(array)
    return host[()] if array.is_scalar else host


def _define_operators() -> None:
    def forward(ufunc: np.ufunc, function: Function) -> Function:
        return lambda *operands: operands[0].recorder.ufunc(ufunc, operands, function)

    def reflected(ufunc: np.ufunc, function: Function) -> Function:
        return lambda self, other: self.recorder.ufunc(ufunc, (other, self), function)

    def in_place(function: Function) -> Function:
        return lambda self, other: (
            NotImplemented
            if self.is_scalar
            else self.recorder.dispatch(function, (self, other), {})
        )

    def reading(function: Function) -> Function:
        return lambda self, *more: function(_value(self), *more)

    for name, ufunc in BINARY.items():
        function = divmod if name == "divmod" else getattr(operator, f"__{name}__")
        setattr(Proxy, f"__{name}__", forward(ufunc, function))
        setattr(Proxy, f"__r{name}__", reflected(ufunc, function))
        if name != "divmod":
            setattr(Proxy, f"__i{name}__", in_place(getattr(operator, f"__i{name}__")))
    for name, ufunc in _OTHERS.items():
        setattr(Proxy, f"__{name}__", forward(ufunc, getattr(operator, f"__{name}__")))
    for function in (
        bool,
        int,
        float,
        complex,
        repr,
        str,
        format,
        round,
        hash,
        operator.index,
        operator.contains,
    ):
        setattr(Proxy, f"__{function.__name__}__", reading(function))


BINARY: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "pow": np.power,
    "matmul": np.matmul,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "divmod": np.divmod,
}
_OTHERS: dict[str, np.ufunc] = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "neg": np.negative,
    "pos": np.positive,
    "abs": np.absolute,
    "invert": np.invert,
}
_define_operators()


class Lazy(Proxy):
    """An array of its own, or a view of its `parent`.

    One of its own has a `node` while a kernel is still to compute or to read it, and `memory` once
    it exists. With both, it may have been written since: it is then dirty.
    """

    __slots__ = (
        "extents",
        "is_dirty",
        "is_permuted",
        "memory",
        "node",
        "parent",
        "slot",
        "taken_by",
        "views",
    )

    def __init__(
        self,
        recorder: Listener,
        shape: Shape,
        dtype: DType,
        node: Node | None,
        is_scalar: bool = False,
    ) -> None:
        self.recorder, self.extents, self.dtype, self.node, self.is_scalar = (
            recorder,
            shape,
            dtype,
            node,
            is_scalar,
        )
        self.memory: Memory | None = None
        self.parent: Lazy | None = None
        self.views: tuple[View, ...] = ()
        self.slot = -1
        self.is_permuted = False
        """Its axes do not lie in C order."""
        self.is_dirty, self.position = False, -1
        self.taken_by: Sequence[object] | None = None
        """If it is `y[k]` for an array k: that key in a tuple, or after a `+=` in a list."""
        if node:
            recorder.made.append(ref(self))

    @property
    def shape(self) -> Shape:
        return self.extents

    @property
    def owner(self) -> "Lazy":
        return self if self.parent is None else self.parent

    @property
    def is_broadcast(self) -> bool:
        """NumPy makes such a view read-only."""
        return any(isinstance(how, Pick) and how.repeats for how in self.views)

    @property
    def layout(self) -> Layout:
        """Within the memory that it has, or will get."""
        owner = self.owner
        layout: Layout | None = owner.memory.layout if owner.memory else contiguous(owner.extents)
        for view in self.views:
            layout = layout and viewed(layout, view)
        assert layout
        return layout


class Selected(Proxy):
    """`values[mask]`, for as long as nothing has needed its length."""

    __slots__ = ("found", "mask", "values")

    def __init__(self, mask: Lazy, values: Lazy) -> None:
        self.recorder, self.dtype, self.is_scalar = values.recorder, values.dtype, False
        self.mask: Lazy | None = mask
        self.values: Lazy | None = values
        self.found: Lazy | None = None
        self.position = -1

    @property
    def ndim(self) -> int:
        return 1


class Deferred(Proxy):
    """An array whose shape is known, but which `compute` makes only when something needs it."""

    __slots__ = ("extents", "found")
    extents: Shape
    found: Lazy | None

    @property
    def shape(self) -> Shape:
        return self.extents

    def compute(self) -> None:
        """Sets `found`."""
        raise NotImplementedError
