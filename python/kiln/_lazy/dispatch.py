"""Sends each operation on a lazy array to its rule, or else to the arrays' own library."""

from functools import partial
from typing import Any

import numpy as np

from . import graph, indexing, reductions, shapes, ufuncs
from .array import Function, Lazy, Proxy
from .delegation import delegate
from .graph import UnsupportedError, cached
from .memory import Memory
from .recorder import OutOfBoundsError, Recorder
from .rules import RULES, RefusedError

__all__ = ["Dispatcher", "indexing", "reductions"]  # Importing those fills in their rules.

_DECLINED = (UnsupportedError, TypeError, ValueError, IndexError, OverflowError, AttributeError)
"""NumPy then gives the result, or raises its own error."""
_LIKE_FUNCTIONS = [
    "sum",
    "prod",
    "min",
    "max",
    "mean",
    "var",
    "std",
    "any",
    "all",
    "argmin",
    "argmax",
    "cumsum",
    "cumprod",
    "clip",
    "round",
    "ravel",
    "swapaxes",
    "squeeze",
    "nonzero",
    "take",
    "searchsorted",
    "dot",
]
_AMBIGUOUS_IN_TORCH = ("var", "std")


def _unpacked(args: tuple[Any, ...]) -> Any:
    return args[0] if len(args) == 1 else args


def _copy(array: Any, *args: Any, **keywords: Any) -> Any:
    return array if array.is_scalar else np.copy(array, *args, **keywords)


def _astype(array: Any, dtype: Any, *args: Any, **keywords: Any) -> Any:
    if args or set(keywords) - {"copy"}:
        return array.recorder.dispatch(np.ndarray.astype, array, dtype, *args, **keywords)
    return array.recorder.dispatch(np.astype, array, dtype, **keywords)


_METHODS: dict[str, Function] = {name: getattr(np, name) for name in _LIKE_FUNCTIONS} | {
    "astype": _astype,
    "copy": _copy,
    "conj": np.conjugate,
    "conjugate": np.conjugate,
    "fill": lambda array, value: None if array.is_scalar else array.__setitem__(Ellipsis, value),
    "flatten": lambda array, *order: np.copy(np.ravel(array, *order)),
    "reshape": lambda array, *shape, **keywords: np.reshape(array, _unpacked(shape), **keywords),
    "transpose": lambda array, *axes: np.transpose(array, _unpacked(axes) if axes else None),
}


def _calling(name: str) -> Function:
    def method(array: Any, *args: Any, **keywords: Any) -> Any:
        return getattr(array, name)(*args, **keywords)

    method.__name__ = f"ndarray.{name}"
    return method


class Dispatcher(Recorder):
    def ufunc(self, ufunc: np.ufunc, operands: tuple[Any, ...], function: Function) -> Any:
        """Most operations have been met before, and are found here without a rule."""
        if len(self.made) <= self.limit:
            key: list[object] = [ufunc]
            count = len(self.numbers)
            try:
                for x in operands:
                    kind = type(x)
                    if kind is Lazy and x.recorder is self:
                        key.append(x.node or self.node(x))
                    elif kind is float or kind is int:
                        key.append((kind, x) if ufunc is np.power else self.weak(x))
                    else:
                        break
                else:
                    if node := cached.get(tuple(key)):
                        return Lazy(self, node.shape, node.dtype, node, not node.shape)
            except UnsupportedError:
                pass
            del self.numbers[count:]
        return self._attempt(ufuncs.elementwise, (ufunc, *operands), {}, function, operands)

    def dispatch(self, function: Function, /, *args: Any, **keywords: Any) -> Any:
        if isinstance(function, np.ufunc):
            return self._attempt(ufuncs.with_options, (function, *args), keywords, function, args)
        rule = RULES.get(function)
        if (
            rule is None
            and getattr(function, "__name__", "") == "outer"
            and hasattr(function, "__self__")
        ):
            rule = partial(shapes.outer_of, function.__self__)
        return self._attempt(rule, args, keywords, function, args)

    def _attempt(
        self,
        rule: Function | None,
        given: tuple[Any, ...],
        keywords: dict[str, Any],
        function: Function,
        args: tuple[Any, ...],
    ) -> Any:
        if rule:
            try:
                if len(self.made) > self.limit:
                    self.catch_up()
                result = rule(self, *given, **keywords)
            except (OutOfBoundsError, RefusedError):
                raise
            except _DECLINED:
                pass
            else:
                if self.reads_outside:
                    self.run()
                return result
        return delegate(self, function, args, keywords, is_odd=rule is not None)

    def method(self, name: str, array: Proxy) -> Any:
        if name in _AMBIGUOUS_IN_TORCH and self.home.name == "torch":
            return partial(self._spread, name, array)
        if name in _METHODS:
            return partial(_METHODS[name], array)
        if name in ("real", "imag"):
            return getattr(np, name)(array)
        if name == "mT":
            return np.swapaxes(array, -1, -2)
        if name in ("item", "tolist", "tobytes"):
            return getattr(self.on_host(array), name)
        if not hasattr(array.__class__, name):
            return getattr(self.in_library(array), name)
        if callable(getattr(array.__class__, name)):
            return partial(self.dispatch, _calling(name), array)
        host = self.on_host(array, shares=True)
        return getattr(host[()] if array.is_scalar else host, name)

    def _spread(self, name: str, array: Proxy, *args: Any, **keywords: Any) -> Any:
        if "ddof" not in keywords:
            raise RefusedError(
                f"a tensor's {name}() divides by n - 1, and NumPy's by n; "
                "say which you mean with ddof=1 or ddof=0"
            )
        return getattr(np, name)(array, *args, **keywords)

    def product(self, matrix: Any, x: Proxy) -> Lazy:
        """Of a SparseMatrix, in a kernel of its own."""
        array = self.resolved(x)
        if array.dtype != matrix.dtype and not (array.dtype == np.float64 and array.ndim == 1):
            array = ufuncs.converted(self, array, graph.promoted(array.dtype, matrix.dtype))
        whole = (
            array
            if array.parent is None and array.layout.is_contiguous
            else shapes.copy(self, array)
        )
        memory = self.memory_of(whole)
        if self.log:
            self.log.kernels.append(f"spmv over {matrix.shape}")
        return self.of_memory(Memory.of(matrix.multiply(memory.array), "a product"))
