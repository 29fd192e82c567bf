"""What the user's code has put around an operation."""

import dis
import sys
from collections.abc import Sequence
from contextvars import Context, ContextVar
from functools import lru_cache
from typing import Any

import numpy as np

from .array import Function


def recorded_call(function: Function, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """The frames below this one are the user's, or a rule's."""
    return function(*args, **keywords)


def may_catch_errors() -> bool:
    """Whether a `try` of the user's may surround this operation."""
    frame: Any = sys._getframe(1)
    while frame and frame.f_code is not recorded_call.__code__:
        if frame.f_code.co_exceptiontable and frame.f_globals.get("__package__") != __package__:
            return True
        frame = frame.f_back
    return False


def is_numpy_shuffling() -> bool:
    """Whether the item that is being assigned is assigned by `shuffle`, which has no frame."""
    frame: Any = sys._getframe(1)
    while frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    code = frame.f_code
    return "shuffle" in code.co_names and code.co_code[frame.f_lasti] != dis.opmap["STORE_SUBSCR"]


def _state_of_errors() -> ContextVar[object]:
    """Where NumPy keeps what `np.errstate` sets. It is far quicker to read than `geterr`."""
    context = Context()
    context.run(np.seterr, all="ignore")
    (variable,) = context
    return variable


_STATE = _state_of_errors()


@lru_cache(16)
def _traps_in(state: object) -> bool:
    return not {"ignore", "warn"}.issuperset(np.geterr().values())


def traps_floats() -> bool:
    """Whether `np.errstate` makes more than a warning of an overflow, say. No kernel can."""
    return _traps_in(_STATE.get())
