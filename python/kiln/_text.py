"""Finds the text that a Python function was written as."""

import inspect
from collections.abc import Callable
from typing import Any

from . import _native


def text_of(function: Callable[..., Any]) -> tuple[str, str, int]:
    try:
        if function.__name__ == "<lambda>":
            raise OSError
        lines, first = inspect.getsourcelines(function)
    except OSError:
        raise _native.Error(
            f"the source of {function.__name__} cannot be read; write it with def in a file or a "
            'notebook, or pass it as a string, as in kiln.fuse("lambda a, b: a + b")'
        ) from None
    return "".join(lines), function.__code__.co_filename, first
