"""Element types, as the native module numbers them."""

import re
from enum import Enum
from typing import Any, TypeVar

import numpy as np

from . import _native

Array = Any
"""Of NumPy, PyTorch, CuPy, JAX, or any library that speaks DLPack."""

_KINDS = {"i": "int", "u": "uint", "f": "float", "bf": "bfloat", "bool": "bool"}
SHORT = tuple(one.name for one in sorted(_native.Type))
LONG = tuple(re.sub("[a-z]+", lambda kind: _KINDS[kind[0]], name) for name in SHORT)
NAMES = dict(zip(SHORT, LONG, strict=True))
"""The table's name of each type, with NumPy's."""


def numbers(*names: str) -> list[int]:
    return [SHORT.index(name) for name in names]


BOOL, I64 = numbers("bool", "i64")
FLOATS = numbers("f32", "f64")
INDICES = numbers("i32", "i64")
INTEGERS = numbers("i32", "u32", "i64", "u64")
WORDS = FLOATS + INTEGERS
KEYS = WORDS + [number for number in range(len(SHORT)) if number not in (*WORDS, BOOL)]


def type_number(dtype: Any, name: str, allowed: list[int]) -> int:
    """Of a dtype of any library."""
    text = str(dtype)
    spelt = text.removeprefix("torch.") if text.startswith("torch.") else np.dtype(dtype).name
    for number in allowed:
        if LONG[number] == spelt:
            return number
    raise TypeError(f"'{name}' must be {' or '.join(LONG[k] for k in allowed)}, not {spelt}")


def position_of(word: object, name: str, words: tuple[object, ...]) -> int:
    if word not in words:
        raise ValueError(f"'{name}' is {word!r}; give one of {', '.join(map(repr, words))}")
    return words.index(word)


Member = TypeVar("Member", bound=Enum)


def member_of(word: object, name: str, kind: type[Member]) -> Member:
    return list(kind)[position_of(word, name, tuple(kind.__members__))]
