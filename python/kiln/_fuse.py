"""`kiln.fuse`: any NumPy function, in as few kernels as pay."""

import ast
import functools
import importlib
import inspect
import math
import pickle
import sys
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, TypeVar, overload

import numpy as np

from . import _native
from ._kernel import Kernel
from ._lazy import rows
from ._lazy.array import Proxy, Selected, mapped
from ._lazy.call import Call, has_own_meaning, leaves_of, run
from ._lazy.frames import traps_floats
from ._lazy.homes import home_class
from ._lazy.lesson import Start
from ._lazy.recorder import Log
from ._lazy.replay import Replay

MOST_REMEMBERED = 256

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Explanation:
    """What one call of a fused function does."""

    steps: list[str]
    """Each of kiln's kernels, in order."""
    delegated: list[str]
    """The operations that are left to the arrays' own library."""
    copies: list[str]
    """Between the host and the GPU."""

    @property
    def kernels(self) -> int:
        return len(self.steps)

    def __repr__(self) -> str:
        lines = [f"{self.kernels} kernel{'s' * (self.kernels != 1)}", *_listed(self.steps)]
        for title, items in (
            ("Left to the arrays' library", self.delegated),
            ("Copied", self.copies),
        ):
            lines += [title, *_listed(items)] if items else []
        return "\n".join(lines)


def _listed(items: list[str]) -> list[str]:
    counts = {item: items.count(item) for item in dict.fromkeys(items)}
    return [
        f"  {item}" + (f", {count} times" if count > 1 else "") for item, count in counts.items()
    ]


def _from_text(text: str) -> Callable[..., Any]:
    names: dict[str, Any] = {"np": np, "math": math}
    match ast.parse(text := textwrap.dedent(text)).body:
        case [ast.Expr(ast.Lambda())]:
            return eval(text.strip(), names)  # type: ignore[no-any-return]
        case [ast.FunctionDef(name)]:
            exec(text, names)
            return names[name]  # type: ignore[no-any-return]
    raise _native.Error("kiln.fuse takes one def or one lambda as a string")


def _copy_of(array: Any) -> Any:
    if home_class(type(array)) is None or type(array).__module__.startswith("jax"):
        return array
    return (
        array.clone()
        if hasattr(array, "clone")
        else array.copy(order="K")
        if hasattr(array, "flags")
        else array
    )


def _into(out: Any, result: Any) -> Any:
    """Writes the results to the arrays of `out=`, and gives those."""
    outs, results = (out, result) if type(out) is tuple else ((out,), (result,))
    if (
        type(results) is not tuple
        or len(outs) != len(results)
        or any(type(one) is tuple for one in results)
    ):
        raise ValueError(
            f"'out' has {len(outs)} arrays, which is not as many as the function gives"
        )
    filled = []
    for array, value in zip(outs, results, strict=True):
        if getattr(value, "dtype", array.dtype) != array.dtype:
            raise TypeError(f"'out' must be {value.dtype}, not {array.dtype}")
        if type(value) is Selected and array.ndim == 1:
            array = array[: len(value)]
        if np.shape(value) != array.shape:
            raise ValueError(
                f"'out' has the shape {array.shape} but the result has {np.shape(value)}"
            )
        filled.append((array, value.copy() if len(outs) > 1 else value))
    for array, value in filled:
        array[...] = value
    arrays = tuple(array for array, _ in filled)
    return arrays if type(out) is tuple else arrays[0]


class Fused(Generic[Parameters, Result]):
    """A NumPy function that runs in kiln's kernels. It gives what the function itself would."""

    def __init__(self, function: Callable[Parameters, Result] | str) -> None:
        if not isinstance(function, str) and not callable(function):
            raise TypeError(
                f"kiln.fuse takes a function or a string, not {type(function).__name__}"
            )
        self._given = function
        self._function: Callable[..., Any] = (
            _from_text(function) if isinstance(function, str) else function
        )
        self._unfusable: set[object] = set()
        self._starts: dict[bytes, Start] = {}
        self.__name__ = "fused"
        functools.update_wrapper(self, self._function, updated=())

    def __get__(self, owner: object, _: type | None = None) -> Any:
        return self if owner is None else functools.partial(self, owner)

    def __reduce__(self) -> str | tuple[object, ...]:
        """By name where that finds it. A lambda, or a function of `__main__`, goes by value."""
        name = getattr(self, "__qualname__", "")
        is_found = getattr(sys.modules.get(self.__module__), name, None) is self
        if is_found and self.__module__ != "__main__":
            return name
        return _restored, (importlib.import_module("cloudpickle").dumps(self._given),)

    @functools.cached_property
    def _has_own_out(self) -> bool:
        parameters = inspect.signature(self._function).parameters.values()
        return any(p.name == "out" or p.kind is p.VAR_KEYWORD for p in parameters)

    @functools.cached_property
    def _as_kernel(self) -> Kernel:
        """NumPy has no meaning for a HashMap, so a function that takes one is a kernel."""
        return Kernel(self._given, None, {})

    def _with_out(self, *args: Any, out: Any, **keywords: Any) -> Any:
        result = self._function(*args, **keywords)
        return result if out is None else _into(out, result)

    @overload
    def __call__(self, /, *args: Parameters.args, **keywords: Parameters.kwargs) -> Result: ...
    @overload
    def __call__(self, /, *args: Any, out: Any, **keywords: Any) -> Result: ...
    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        function = self._function_for(keywords) if keywords else self._function
        replay = Replay()
        if (key := replay.admit(args, keywords)) is None or traps_floats():
            return self._call(function, args, keywords)
        if start := self._starts.get(key):
            if start.next:
                return replay.run(function, args, keywords, start)
        else:
            if len(self._starts) >= MOST_REMEMBERED:
                self._starts.clear()
            start = self._starts[key] = Start()
        start.calls += 1
        # A lesson costs time, so a function that has given none is tried ever more rarely.
        return self._call(
            function, args, keywords, start=start if start.calls.bit_count() == 1 else None
        )

    def _function_for(self, keywords: dict[str, Any]) -> Callable[..., Any]:
        return self._with_out if "out" in keywords and not self._has_own_out else self._function

    def _call(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        keywords: dict[str, Any],
        log: Log | None = None,
        start: Start | None = None,
    ) -> Any:
        arrays = []
        for value in leaves_of((*args, *keywords.values()) if keywords else args):
            kind = type(value)
            if issubclass(kind, Proxy):
                return function(*args, **keywords)  # A fused function has called this one.
            if home_class(kind):
                arrays.append(value)
            elif issubclass(kind, _native.Table):
                return self._as_kernel(*args, **keywords)
            elif has_own_meaning(kind):
                return function(*args, **keywords)
        if self._unfusable and log is None and self._form_of(arrays) in self._unfusable:
            return function(*args, **keywords)
        result, is_unfusable = run(Call(arrays, log, start), function, args, keywords)
        if is_unfusable and log is None and all(type(array) is np.ndarray for array in arrays):
            if len(self._unfusable) == MOST_REMEMBERED:
                self._unfusable.clear()
            self._unfusable.add(self._form_of(arrays))
        return result

    @staticmethod
    def _form_of(arrays: list[Any]) -> object:
        return tuple((type(array), array.shape) for array in arrays)

    def _rehearsed(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Log, Any]:
        """Calls it on copies, which it also gives."""
        log = Log()
        copies: dict[int, Any] = {}
        args, keywords = given = mapped(
            (args, keywords), lambda x: copies.setdefault(id(x), _copy_of(x))
        )
        self._call(self._function_for(keywords), args, keywords, log)
        return log, given

    def explain(self, /, *args: Any, **keywords: Any) -> Explanation:
        """What this call would run. It runs on copies, so the arguments stay as they are."""
        log, _ = self._rehearsed(args, keywords)
        return Explanation(log.kernels, log.delegated, log.copies)

    def row(self, /, *args: Any, **keywords: Any) -> str:
        """The row of a pattern table that this call would run, for a C++ build."""
        bound = inspect.signature(self._function).bind(*args, **keywords)
        bound.apply_defaults()
        bound.arguments.update({k: rows.named(k, v) for k, v in bound.arguments.items()})
        log, (args, keywords) = self._rehearsed(bound.args, bound.kwargs)
        names = {
            id(value): name
            for name, value in (*zip(bound.arguments, args, strict=False), *keywords.items())
        }
        return rows.row_text(self.__name__ if self.__name__.isidentifier() else "fused", log, names)


def _restored(pickled: bytes) -> Fused[..., Any]:
    return Fused(pickle.loads(pickled))


@overload
def fuse(function: Callable[Parameters, Result], /) -> Fused[Parameters, Result]: ...
@overload
def fuse(function: str, /) -> Fused[..., Any]: ...
@overload
def fuse() -> Callable[[Callable[Parameters, Result]], Fused[Parameters, Result]]: ...
def fuse(function: Callable[..., Any] | str | None = None, /, **options: Any) -> Any:
    """Runs a NumPy function, or its source as a string, in as few kernels as pay.

    Values, dtypes, shapes, exceptions and writes to arguments are NumPy's; only float rounding may
    differ. The arrays may be NumPy's, CuPy's, PyTorch's or JAX's.
    """
    if options:
        raise TypeError(
            f"kiln.fuse takes no {', '.join(options)}; segments and folds belong to kiln.kernel"
        )
    return Fused if function is None else Fused(function)
