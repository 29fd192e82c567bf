"""Sends each operation on a lazy array to its rule, or else to the arrays' own library."""

import operator
from functools import partial
from typing import Any

import numpy as np

from . import graph, indexing, methods, reductions, shapes, sorting, statistics, ufuncs
from .array import Function, Lazy, Proxy
from .delegation import delegate
from .frames import is_numpy_shuffling, traps_floats
from .graph import UnsupportedError, cached
from .lesson import Lesson
from .memory import Memory
from .recorder import OutOfBoundsError, Recorder
from .rules import RULES, RefusedError

__all__ = [
    "Dispatcher",
    "indexing",
    "methods",
    "reductions",
    "sorting",
    "statistics",
]  # These fill in tables.

_DECLINED = (UnsupportedError, TypeError, ValueError, IndexError, OverflowError, AttributeError)
"""NumPy then gives the result, or raises its own error."""


def _calling(name: str) -> Function:
    def method(array: Any, *args: Any, **keywords: Any) -> Any:
        return getattr(array, name)(*args, **keywords)

    method.__name__ = f"ndarray.{name}"
    return method


class Dispatcher(Recorder):
    lesson: Lesson | None = None

    def _in_lesson(
        self, function: Function, args: tuple[Any, ...], keywords: dict[str, Any], act: Function
    ) -> Any:
        """The operations that a rule itself performs are no part of the lesson."""
        lesson, self.lesson, slot = self.lesson, None, len(self.numbers)
        result = act()
        if (
            lesson
            and self.is_repeatable
            and lesson.note(self, function, args, keywords, result, slot)
        ):
            self.lesson = lesson
        return result

    def ufunc(self, ufunc: np.ufunc, operands: tuple[Any, ...], function: Function) -> Any:
        """Most operations have been met before, and are found here without a rule."""
        if self.lesson:
            return self._in_lesson(
                ufunc, operands, {}, partial(self.ufunc, ufunc, operands, function)
            )
        if len(self.made) <= self.limit and not traps_floats():
            key: list[object] = [ufunc]
            count = len(self.numbers)
            try:
                for x in operands:
                    kind = type(x)
                    if kind is Lazy and x.recorder is self and not x.is_permuted:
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

    def dispatch(self, function: Function, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if self.lesson:
            return self._in_lesson(
                function, args, keywords, partial(self.dispatch, function, args, keywords)
            )
        if isinstance(function, np.ufunc):
            return self._attempt(ufuncs.with_options, (function, *args), keywords, function, args)
        if function is operator.setitem and is_numpy_shuffling() and args[0].ndim > 1:
            raise RefusedError(
                "NumPy's shuffle does not know a fused function's arrays, and would lose rows; "
                "write x[:] = x[rng.permutation(len(x))]"
            )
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
        if rule and not traps_floats():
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
        if name == "mT":
            return np.swapaxes(array, -1, -2)
        if name in ("item", "tolist", "tobytes"):
            return getattr(self.on_host(array), name)
        if not hasattr(array.__class__, name):
            return getattr(self.in_library(array), name)
        if callable(getattr(array.__class__, name)):
            return lambda *args, **keywords: self.dispatch(_calling(name), (array, *args), keywords)
        host = self.on_host(array, shares=True)
        return getattr(host[()] if array.is_scalar else host, name)

    def product(self, matrix: Any, x: Proxy) -> Lazy:
        """Of a SparseMatrix, in a kernel of its own."""
        array = self.resolved(x)
        if array.dtype != matrix.dtype and not (array.dtype == np.float64 and array.ndim == 1):
            array = ufuncs.converted(self, array, graph.promoted(array.dtype, matrix.dtype))
        whole = (
            array
            if array.parent is None and array.layout.is_contiguous
            else shapes.copy(self, array, "C")
        )
        memory = self.memory_of(whole)
        if self.log:
            self.log.kernels.append(f"spmv over {matrix.shape}")
        return self.of_memory(Memory.of(matrix.multiply(memory.array), "a product"))
