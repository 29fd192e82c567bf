"""Notes what one call records and launches, so that later calls can replay it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np

from .. import _native
from .._types import Array
from .array import Function, Lazy, Proxy, mapped
from .frames import may_catch_errors
from .homes import Home
from .layout import Layout, Shape
from .memory import Memory
from .program import plan_of
from .recorder import Recorder

MOST_STEPS = 1024
"""From one start. Beyond that, it forgets them all."""


@dataclass(frozen=True, slots=True)
class Position:
    """Of a stand-in among those that a call has made, its arguments' first."""

    index: int


@dataclass(frozen=True, slots=True)
class Formula:
    """Stands for a host array that is constant, or else counts from 0."""

    shape: Shape
    first: np.generic
    is_constant: bool


class Operation(NamedTuple):
    function: Function
    args: tuple[Any, ...]
    keywords: dict[str, Any]
    passed: list[int]
    """The places in `args` of the numbers that go to kernels, whatever their values."""


@dataclass(slots=True)
class Step:
    """An operation. It gives the stand-in at a `position`, new if it has a `kind`; else `gives`."""

    operation: Operation | None
    kind: type[Proxy] | None = None
    fields: dict[object, Any] = field(default_factory=dict)
    """The values of a new one, by the descriptors of their slots."""
    position: int | None = None
    gives: Any = None
    declines: Callable[[], bool] | None = None
    """Whether this call must record it after all."""
    next: dict[bytes, Any] = field(default_factory=dict)
    """Steps and endings, by their keys."""


@dataclass(slots=True)
class Start:
    """What the calls on arrays of one form have done."""

    library: str = ""
    gives: list[Step] = field(default_factory=list)
    """One for each array."""
    next: dict[bytes, Any] = field(default_factory=dict)
    size: int = 0
    calls: int = 0
    """That were not replayed."""


class Result(NamedTuple):
    buffer: int
    """Among the arguments, and then the program's allocations."""
    finish: Function | None
    """Takes the first argument and that buffer."""


class Ending(NamedTuple):
    program: _native.Program
    leaves: list[int]
    """Positions of arguments."""
    numbers: list[Any]
    slots: list[int]
    """In `numbers`, of each that the call has passed."""
    results: list[Result]


def _is_constant(value: Any) -> bool:
    return (
        value is None
        or type(value) is int
        or (type(value) is tuple and all(map(_is_constant, value)))
    )


def _frozen(value: Any) -> Any:
    if isinstance(value, Proxy):
        return Position(value.position)
    if type(value) is not np.ndarray:
        return value
    return Formula(value.shape, value.flat[0], _native.is_constant(value))


def thawed(stand_ins: list[Proxy], value: Any) -> Any:
    """The argument of an operation as the function has passed it."""
    if type(value) is Position:
        return stand_ins[value.index]
    if type(value) is not Formula:
        return value
    if value.is_constant:
        return np.full(value.shape, value.first)
    return np.arange(prod(value.shape)).reshape(value.shape)


def _viewed(kind: type[Home], layout: Layout, like: Array, array: Array) -> Array:
    return kind(_native.Memory(like, "an argument")).view(Memory.of(array, "a result"), layout)


def _in_kind(kind: type[Home], like: Array, array: Array) -> Array:
    return kind(_native.Memory(like, "an argument")).in_kind(array)


def _scalar(_: Array, array: Array) -> Any:
    return array[()]


class Lesson:
    def __init__(self, start: Start, recorder: Recorder) -> None:
        self._start, self._count = start, 0
        self._steps: list[tuple[bytes, Any]] = []
        self._slots: list[int] = []
        start.library = recorder.library
        start.gives = [self._making(array, None) for array in recorder.arguments]

    def _making(self, array: Proxy, operation: Operation | None) -> Step:
        array.position, self._count = self._count, self._count + 1
        names = ["dtype", "is_scalar"] + ["extents"] * (type(array) is Lazy)
        fields = {getattr(type(array), name): getattr(array, name) for name in names}
        return Step(operation, type(array), fields, array.position)

    def note(
        self,
        recorder: Recorder,
        function: Function,
        args: tuple[Any, ...],
        keywords: dict[str, Any],
        result: Any,
        first_slot: int,
    ) -> bool:
        """Of an operation whose numbers start at that slot. False if it cannot be replayed."""
        found = _native.key_of(recorder, function, args, keywords)
        if not found or len(self._steps) == MOST_STEPS // 2:
            return False
        key, passed = found
        slots = [*range(first_slot, len(recorder.numbers))]
        for place in passed:
            slot = next((k for k in slots if recorder.numbers[k] is args[place]), None)
            if slot is None:
                return False
            slots.remove(slot)
            self._slots.append(slot)
        operation = Operation(function, mapped(args, _frozen), mapped(keywords, _frozen), passed)
        if not isinstance(result, Proxy):
            step = Step(operation, gives=result)
        elif result.position >= 0:
            step = Step(operation, position=result.position)
        else:
            step = self._making(result, operation)
        if recorder.defers_checks:
            step.declines, recorder.defers_checks = may_catch_errors, False
        self._steps.append((key, step))
        return _is_constant(step.gives) and not (passed and slots)

    def end(self, recorder: Recorder, result: Any) -> bool:
        """Before the pending work runs. False unless that makes the result and nothing else."""
        arrays = () if result is None else result if type(result) is tuple else (result,)
        found = _native.key_of(recorder, None, (result,), {})
        if not found or any(type(one) is not Lazy for one in arrays):
            return False
        work, roots = recorder.pending()
        owners = {id(array.owner) for array in arrays}
        if (
            len({*map(id, arrays)}) < len(arrays)
            or not work
            or any(id(root) not in owners for root in roots)
        ):
            return False
        buffers = {id(array): k for k, array in enumerate([*recorder.arguments, *roots])}
        memories = [array.memory for array in recorder.arguments]
        ending = Ending(
            plan_of(work, len(recorder.leaves), recorder.home.device)[0].program,
            [*map(memories.index, recorder.leaves)],
            [*recorder.numbers],
            self._slots,
            [Result(buffers[id(one.owner)], self._finish(recorder.home, one)) for one in arrays],
        )
        self._steps.append((found[0], _native.Ending(ending)))
        return True

    @staticmethod
    def _finish(home: Home, array: Lazy) -> Function | None:
        """What `Recorder.finished` would do."""
        if array.parent is not None:
            return partial(_viewed, type(home), array.layout)
        if array.memory is None and home.name in ("jax", "other"):
            return partial(_in_kind, type(home))
        return _scalar if array.is_scalar and home.name == "numpy" else None

    def keep(self) -> None:
        start = self._start
        if start.size > MOST_STEPS:
            start.next, start.size = {}, 0
        last: Any = start
        for key, step in self._steps:
            start.size += key not in last.next
            last = last.next.setdefault(key, step)
