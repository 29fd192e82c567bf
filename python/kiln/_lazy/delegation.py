"""Leaves an operation to the arrays' own library, or on a CPU to NumPy."""

import operator
from typing import Any

import numpy as np

from .._arrays import library_of
from .._types import Array
from .array import BINARY, Function, Lazy, Proxy, mapped
from .graph import UnsupportedError
from .homes import home_class
from .memory import Memory
from .recorder import STEP_COST, Recorder

WRITERS = {
    "setitem",
    "at",
    "fill",
    "put",
    "partition",
    "itemset",
    "copyto",
    "putmask",
    "place",
    "fill_diagonal",
    "put_along_axis",
    "shuffle",
}
WRITERS |= {f"i{name}" for name in BINARY}
DENSE_PRODUCTS = (operator.matmul, np.matmul, np.dot, np.inner, np.vdot, np.linalg.norm)
_UFUNCS: dict[object, Function] = {
    getattr(operator, f"__{name}__"): ufunc for name, ufunc in BINARY.items() if name != "divmod"
}
_UFUNCS |= {operator.abs: np.absolute, operator.neg: np.negative}


def name_of(function: Function) -> str:
    owner = getattr(function, "__self__", None)
    name = str(getattr(_UFUNCS.get(function, function), "__name__", function))
    return f"{owner.__name__}.{name}" if isinstance(owner, np.ufunc) else name


def _writes(function: Function, keywords: dict[str, Any]) -> bool:
    name = name_of(function)
    return keywords.get("out") is not None or name in WRITERS or name.rpartition(".")[2] in WRITERS


class _Operands:
    """Converts the arguments of one call, and knows them again among its results."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.pairs: list[tuple[Lazy, Array]] = []

    def converted(
        self, values: Any, convert: Function, other: Function = lambda value: value
    ) -> Any:
        def one(value: Any) -> Any:
            if not isinstance(value, Proxy):
                return other(value)
            owner: Any = value.recorder
            array = owner.resolved(value)
            self.pairs.append((array, convert(owner, array)))
            return self.pairs[-1][1]

        return mapped(values, one)

    def result(self, value: Any, *, uploads: bool = False) -> Any:
        recorder = self.recorder
        for array, given in self.pairs:
            if value is given:
                return array
        if home_class(type(value)) is None or (recorder.is_eager and recorder.home.name == "numpy"):
            return value
        is_on_host = type(value) is np.ndarray and recorder.home.device >= 0
        if is_on_host and not (uploads and value.dtype.kind in "biufc"):
            return value
        if is_on_host:
            recorder.note_copy(value, "to the GPU")
        memory = Memory.of(recorder.home.upload(value) if is_on_host else value, "a result")
        memory.may_alias = (
            not is_on_host
            and recorder.home.name != "jax"
            and getattr(value, "base", True) is not None
        )
        memory.may_alias |= type(value) is np.ndarray and not is_on_host and value.base is not None
        array = recorder.of_memory(memory)
        array.is_scalar = not array.extents and type(value) is not np.ndarray
        return array


def _on_host(recorder: Recorder, array: Lazy) -> Any:
    host = recorder.on_host(array)
    return host[()] if array.is_scalar else host


def _by_numpy(recorder: Recorder, function: Function, args: Any, keywords: dict[str, Any]) -> Any:
    operands, writes = _Operands(recorder), _writes(function, keywords)

    def other(value: Any) -> Any:
        is_foreign = home_class(type(value)) not in (None, home_class(np.ndarray))
        return (
            recorder.on_host(recorder.of_memory(Memory.of(value, "an array")))
            if is_foreign
            else value
        )

    args, keywords = operands.converted((args, keywords), _on_host, other)
    written = [
        pair
        for pair in operands.pairs
        if writes and any(pair[1] is one for one in _targets(args, keywords))
    ]
    result = function(*args, **keywords)
    for array, host in written:
        memory = recorder.memory_of(array)
        if recorder.home.device >= 0:
            _write_back(recorder, array, host)
        elif (library := library_of(memory.array)) and library.note_write:
            library.note_write(memory.array)
    return mapped(result, lambda value: operands.result(value, uploads=True))


def _targets(args: Any, keywords: dict[str, Any]) -> tuple[Any, ...]:
    out = keywords.get("out")
    return args[:1] if out is None else out if type(out) is tuple else (out,)


def _write_back(recorder: Recorder, array: Lazy, host: Array) -> None:
    recorder.note_copy(host, "to the GPU")
    copy = Memory.of(recorder.home.upload(host), "a copy")
    if copy.native is None:
        recorder.finished(array)[...] = copy.array
        return
    try:
        recorder.write(array, recorder.of_memory(copy))
    except UnsupportedError:
        raise ValueError("assignment destination is read-only") from None
    recorder.run()


def _by_library(recorder: Recorder, function: Function, args: Any, keywords: dict[str, Any]) -> Any:
    home, operands = recorder.home, _Operands(recorder)

    def other(value: Any) -> Any:
        if type(value) is np.ndarray:
            recorder.note_copy(value, "to the GPU")
            return home.operand(home.upload(value))
        return value

    def operand(owner: Recorder, array: Lazy) -> Array:
        # JAX may still be reading it when the function next writes, so a write makes a new array.
        owner.memory_of(array).is_writable &= home.name != "jax"
        return home.operand(owner.finished(array))

    with home.computing():
        args, keywords = operands.converted((args, keywords), operand, other)
        result = function(*args, **keywords)
    return mapped(
        result,
        lambda value: operands.result(
            value if any(value is given for _, given in operands.pairs) else home.result(value)
        ),
    )


def delegate(
    recorder: Recorder, function: Function, args: Any, keywords: dict[str, Any], *, is_odd: bool
) -> Any:
    """A call is odd if kiln has a rule for the function, but not for these arguments. That is
    where a GPU's libraries differ from NumPy, so NumPy runs it."""
    if recorder.made:
        recorder.run()
    recorder.charge(STEP_COST)
    if recorder.log:
        recorder.log.delegated.append(name_of(function))
    home, writes = recorder.home, _writes(function, keywords)
    may_stay = not writes or (
        home.name == "cupy" and all(isinstance(one, Proxy) for one in _targets(args, keywords))
    )
    is_complex = any(x.dtype.kind == "c" for x in args if isinstance(x, Proxy))
    may_stay &= not is_odd or is_complex or function in DENSE_PRODUCTS
    if home.device >= 0 and may_stay and (own := home.counterpart(_UFUNCS.get(function, function))):
        try:
            return _by_library(recorder, own, args, keywords)
        except Exception:  # NumPy then gives the result, or the error that the function expects.
            pass
    return _by_numpy(recorder, function, args, keywords)
