"""One call of a fused function: its arguments become lazy arrays, and its results real ones."""

import shutil
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from .. import _native
from .._compile import cpu_compiler
from .._devices import device_name
from .array import Function, Lazy, Proxy, mapped
from .dispatch import Dispatcher
from .frames import recorded_call
from .homes import NUMPY, Home, NumPy, home_class
from .lesson import Lesson, Start
from .memory import Memory
from .recorder import Log

_CONTAINERS = (tuple, list, dict)
_NUMBERS = (int, float, bool, str, type(None))


def _items(container: Any) -> Iterable[Any]:
    """A list that starts with a number is taken for one of numbers."""
    if type(container) is dict:
        return container.values()
    return (
        ()
        if container and type(container) is list and type(container[0]) in _NUMBERS
        else container
    )


def leaves_of(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if type(value) in _CONTAINERS:
            yield from leaves_of(_items(value))
        elif type(value) not in _NUMBERS:
            yield value


def has_own_meaning(kind: type) -> bool:
    """Whether it is like an array, but with other operators: masked, a matrix, or of pandas."""
    return issubclass(kind, np.ndarray) or hasattr(kind, "__pandas_priority__")


@cache
def _has_compiler() -> bool:
    compiler = cpu_compiler()[0]
    if shutil.which(compiler):
        return True
    message = (
        f"kiln.fuse needs a C++20 compiler to fuse on the CPU, and {compiler} was not found. "
        "NumPy runs each operation instead; install g++, or name another in CXX"
    )
    warnings.warn(message, RuntimeWarning, stacklevel=5)
    return False


class Call:
    def __init__(
        self,
        arrays: list[Any],
        log: Log | None = None,
        start: Start | None = None,
        stand_ins: Sequence[Any] = (),
    ) -> None:
        """The first array that is not NumPy's decides the library and the device. With a `start`,
        the call is a lesson. The first `stand_ins` of a replay become the arrays' own."""
        self._lazy: dict[int, Lazy] = {}
        self._copied: list[tuple[Any, Any]] = []
        memories = [(array, Memory.of(array, "an argument")) for array in arrays]
        home: Home = NUMPY
        for array, memory in memories:
            kind = home_class(type(array))
            if kind and kind is not NumPy:
                home = kind(
                    memory.native
                    or _native.Memory(
                        array if 0 in memory.layout.shape else array.real, "an argument"
                    )
                )
                break
        self.recorder = recorder = Dispatcher(home, log)
        for array, memory in memories:
            if home.device >= 0 and type(array) is np.ndarray:
                continue  # It is copied where it meets an array on the GPU.
            if memory.native and home is not NUMPY:
                _require_company(home, array, memory.native.device)
            if id(array) not in self._lazy:
                memory.is_argument = True
                lazy = recorder.of_memory(memory)
                if stand_ins:
                    recorder.hand_over(lazy, lazy := stand_ins[len(self._lazy)])
                self._lazy[id(array)] = lazy
        recorder.arguments += self._lazy.values()
        if start:
            recorder.lesson, recorder.is_repeatable = Lesson(start, recorder), True
        if home.device < 0 and not _has_compiler():
            recorder.become_eager()

    def given(self, value: Any) -> Any:
        """What the function gets for an argument. A list or dictionary with arrays is a copy."""
        kind = type(value)
        if kind not in _CONTAINERS or not any(
            id(leaf) in self._lazy for leaf in leaves_of([value])
        ):
            return self._lazy.get(id(value), value)
        copy = (
            {k: self.given(v) for k, v in value.items()}
            if kind is dict
            else kind(map(self.given, value))
        )
        if kind is not tuple:
            self._copied.append((value, copy))
        return copy

    def finish(self, result: Any) -> Any:
        """Runs what is pending. An array that has escaped then acts as its library's would."""
        recorder, real = self.recorder, {}

        def one(value: Any) -> Any:
            if id(value) not in real:
                real[id(value)] = value, self._real(value)
            return real[id(value)][1]

        lesson, recorder.lesson = recorder.lesson, None
        try:
            is_learnt = lesson and recorder.is_repeatable and lesson.end(recorder, result)
            if type(result) is Lazy:
                result = recorder.finished(result)
            else:
                mapped(
                    result,
                    lambda value: (
                        recorder.resolved(value)
                        if isinstance(value, Proxy) and value.recorder is recorder
                        else value
                    ),
                )
                recorder.run()
                result = mapped(result, one)
            self._restore_containers(one)
            if lesson and is_learnt and recorder.launches == 1:
                lesson.keep()
            return result
        finally:
            recorder.arguments.clear()
            recorder.become_eager()

    def _restore_containers(self, real: Function) -> None:
        """The caller's lists and dictionaries get what the function has left in their copies."""
        originals = {id(copy): original for original, copy in self._copied}

        def restored(value: Any) -> Any:
            return originals[id(value)] if id(value) in originals else mapped(value, real)

        for original, copy in self._copied:
            if type(original) is dict:
                original.clear()
                original.update({key: restored(value) for key, value in copy.items()})
            else:
                original[:] = map(restored, copy)

    def _real(self, value: Any) -> Any:
        home = self.recorder.home
        if isinstance(value, Proxy):
            return self.recorder.finished(value) if value.recorder is self.recorder else value
        if (
            home is NUMPY
            or not isinstance(value, np.ndarray | np.number | np.bool_)
            or value.dtype.kind not in "biufcV"
        ):
            return value
        if home.device >= 0:
            self.recorder.note_copy(value, "to the GPU")
        return home.in_kind(home.upload(value) if home.device >= 0 else np.asarray(value))


def _require_company(home: Home, array: Any, device: int) -> None:
    if device != home.device:
        raise ValueError(
            f"one argument is on {device_name(device)} but another is on "
            f"{device_name(home.device)}; copy it there first"
        )
    if device >= 0 and home_class(type(array)) is not type(home):
        raise TypeError(
            "two arguments are of different libraries, whose streams differ; "
            "convert one with from_dlpack"
        )


def run(
    call: Call, function: Function, args: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[Any, bool]:
    """The result, and whether NumPy alone would have been faster."""
    try:
        result = recorded_call(
            function,
            [*map(call.given, args)],
            {key: call.given(value) for key, value in keywords.items()},
        )
    except BaseException:
        call.finish(None)  # The writes that were made until then stay.
        raise
    is_eager = call.recorder.is_eager
    return call.finish(result), is_eager or not call.recorder.launches
