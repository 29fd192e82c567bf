"""Calls a fused function without recording it, for as long as it does what an earlier call did.

The function still runs, on stand-ins that have only a shape and a dtype. The native module looks
each operation up among the steps that lessons have kept, and at an ending it launches that plan
with this call's arrays and numbers. Anything else wakes the replay: the steps so far are recorded,
the stand-ins become lazy arrays, and the call goes on as any other.
"""

import operator
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import _native
from .array import BINARY, Function, Proxy, mapped
from .call import Call, has_own_meaning
from .dispatch import Dispatcher
from .frames import recorded_call
from .homes import home_class
from .lesson import Start, thawed


class Role(IntEnum):
    """Of an argument."""

    PLAIN = 0
    ARRAY = 1
    TUPLE = 2
    OTHER = 3


class _Roles(dict[type, int]):
    def __missing__(self, kind: type) -> int:
        is_other = kind in (list, dict) or issubclass(kind, Proxy | _native.Table)
        self[kind] = int(
            Role.ARRAY
            if home_class(kind) and not is_other
            else Role.OTHER
            if is_other or has_own_meaning(kind)
            else Role.TUPLE
            if kind is tuple
            else Role.PLAIN
        )
        return self[kind]


class Vocabulary(NamedTuple):
    proxy: type
    dtype: type
    number: type
    ndarray: type
    recorder_slot: object
    roles: _Roles
    passes_numbers: frozenset[object]
    """The functions whose rules look at a number's type and size, but never at its value."""
    recorded_call: Function


_PASSING = {value for value in vars(np).values() if isinstance(value, np.ufunc)} - {
    np.power,
    np.ldexp,
}
_IN_PLACE = {getattr(operator, f"__i{name}__") for name in BINARY.keys() - {"pow", "divmod"}}
_native.set_vocabulary(
    Vocabulary(
        Proxy,
        np.dtype,
        np.number,
        np.ndarray,
        vars(Proxy)["recorder"],
        _Roles(),
        frozenset({*_PASSING, *_IN_PLACE, np.where, np.clip}),
        recorded_call,
    )
)


class Replay(_native.Replay):
    """It is the recorder of its stand-ins until it wakes."""

    _call: Call | None = None
    _start: Start

    def _woken(self) -> Call:
        if self._call is None:
            arrays, stand_ins, (self._start, *path), passed = self.leave()
            self._call = Call(arrays, start=self._start, stand_ins=stand_ins)
            recorder, numbers = self._call.recorder, iter(passed)
            for step in path:
                function, args, keywords, places = step.operation
                args = [next(numbers) if k in places else arg for k, arg in enumerate(args)]
                given = mapped((tuple(args), keywords), partial(thawed, stand_ins))
                with np.errstate(
                    all="ignore"
                ):  # As when the steps were taken: no trap, and no try.
                    result = recorded_call(recorder.dispatch, (function, *given), {})
                if step.kind:
                    recorder.hand_over(result, stand_ins[step.position])
        return self._call

    def wake(self) -> Dispatcher:
        return self._woken().recorder

    def finish(self, result: Any) -> Any:
        call = self._woken()
        if call.recorder.is_eager:
            self._start.next = {}
        return call.finish(result)


def _after_waking(name: str) -> property:
    return property(lambda self: getattr(self.wake(), name))


for _name in ("method", "on_host", "in_library", "product", "resolved"):
    setattr(Replay, _name, _after_waking(_name))
