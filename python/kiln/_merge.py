"""Merges, set operations, partitions and joins of vectors."""

import operator
from collections.abc import Callable
from typing import Literal

from . import _native
from ._sort import vector
from ._types import BOOL, KEYS, WORDS, Array, position_of

JOINS = ("inner", "left", "semi", "anti")


def _lists(
    operation: _native.Operation,
    arrays: dict[str, Array],
    types: list[int],
    room: Callable[[int, int], int] = operator.add,
) -> tuple[Array, list[_native.Range]]:
    """Makes the output of two vectors of one type, and gives it with the three ranges."""
    (a_name, a), (b_name, b) = arrays.items()
    first, first_length = vector(operation, a, a_name, types)
    second, second_length = vector(operation, b, b_name, [first.type])
    made, to = operation.make([room(first_length, second_length)], first.type)
    return made, [first, second, to]


def merge(a: Array, b: Array, *, descending: bool = False) -> Array:
    """Of two sorted vectors. It is stable: among equal keys, those of `a` come first."""
    operation = _native.Operation(a, "a")
    made, keys = _lists(operation, {"a": a, "b": b}, KEYS)
    operation.merge(keys, None, descending)
    return operation.finish(made)[0]


def merge_by_key(
    a: Array, a_values: Array, b: Array, b_values: Array, *, descending: bool = False
) -> tuple[Array, Array]:
    """The merged keys, and the values of 32 or 64 bits that have moved with them."""
    operation = _native.Operation(a, "a")
    made_keys, keys = _lists(operation, {"a": a, "b": b}, KEYS)
    made_values, values = _lists(operation, {"a_values": a_values, "b_values": b_values}, WORDS)
    operation.merge(keys, values, descending)
    first, second = operation.finish(made_keys, made_values)
    return first, second


def _set_operation(
    which: int, a: Array, b: Array, room: Callable[[int, int], int], descending: bool
) -> Array:
    """`which` is a value of C++'s SetOperation."""
    operation = _native.Operation(a, "a")
    made, keys = _lists(operation, {"a": a, "b": b}, KEYS, room)
    count = operation.set_operation(which, keys, descending)
    return operation.finish(operation.head(made, keys[2], count))[0]


def set_union(a: Array, b: Array, *, descending: bool = False) -> Array:
    """Of two sorted vectors. A key that they hold m and n times comes max(m, n) times."""
    return _set_operation(0, a, b, operator.add, descending)


def set_intersection(a: Array, b: Array, *, descending: bool = False) -> Array:
    """Of two sorted vectors. A key that they hold m and n times comes min(m, n) times."""
    return _set_operation(1, a, b, min, descending)


def set_difference(a: Array, b: Array, *, descending: bool = False) -> Array:
    """Of two sorted vectors. A key that they hold m and n times comes max(m - n, 0) times."""
    return _set_operation(2, a, b, lambda first, _: first, descending)


def set_symmetric_difference(a: Array, b: Array, *, descending: bool = False) -> Array:
    """Of two sorted vectors. A key that they hold m and n times comes |m - n| times."""
    return _set_operation(3, a, b, operator.add, descending)


def partition(values: Array, flags: Array) -> tuple[Array, Array]:
    """`values[flags]` and `values[~flags]`, in one pass."""
    operation = _native.Operation(values, "values")
    given, length = vector(operation, values, "values", [*KEYS, BOOL])
    mask, _ = vector(operation, flags, "flags", [BOOL])
    selected, rejected = (operation.make([length], given.type) for _ in range(2))
    count = operation.partition(given, mask, selected[1], rejected[1])
    first, second = operation.finish(
        operation.head(*selected, count), operation.head(*rejected, length - count)
    )
    return first, second


def join(
    left_keys: Array, right_keys: Array, *, how: Literal["inner", "left", "semi", "anti"] = "inner"
) -> tuple[Array, Array] | Array:
    """The left and right indices of every pair of equal keys, by left and then right index.

    A left join also gives each left key without a match, beside -1. A semi join gives one array:
    the left indices that have a match; an anti join those that have none. A NaN matches nothing.
    """
    kind = position_of(how, "how", JOINS)
    operation = _native.Operation(left_keys, "left_keys")
    left, _ = vector(operation, left_keys, "left_keys", KEYS)
    right, _ = vector(operation, right_keys, "right_keys", [left.type])
    results = operation.finish(*operation.join(left, right, kind))
    return tuple(results) if len(results) == 2 else results[0]
