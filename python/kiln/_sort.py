"""Stable sorts and the top k. Both zeros are one key, and NaNs go last in either order."""

from . import _native
from ._types import I64, WORDS, Array


def vector(
    operation: _native.Operation, array: Array, name: str, types: list[int]
) -> tuple[_native.Range, int]:
    """An array of one axis, and its length."""
    taken, shape = operation.take(array, name, types)
    if len(shape) != 1:
        raise ValueError(f"'{name}' must have one axis, not {len(shape)}")
    return taken, shape[0]


def _copy(operation: _native.Operation, array: Array, name: str) -> tuple[Array, _native.Range]:
    taken, length = vector(operation, array, name, WORDS)
    made, to = operation.make([length], taken.type)
    operation.copy(taken, to)
    return made, to


def sort(keys: Array, *, descending: bool = False) -> Array:
    """A sorted copy."""
    operation = _native.Operation(keys, "keys")
    made, to = _copy(operation, keys, "keys")
    operation.sort(to, None, descending)
    return operation.finish(made)[0]


def sort_by_key(keys: Array, values: Array, *, descending: bool = False) -> tuple[Array, Array]:
    """Sorted copies, in which each value has moved with its key."""
    operation = _native.Operation(keys, "keys")
    made_keys, to_keys = _copy(operation, keys, "keys")
    made_values, to_values = _copy(operation, values, "values")
    operation.sort(to_keys, to_values, descending)
    first, second = operation.finish(made_keys, made_values)
    return first, second


def argsort(keys: Array, *, descending: bool = False) -> Array:
    """The indices that would sort the keys."""
    operation = _native.Operation(keys, "keys")
    taken, length = vector(operation, keys, "keys", WORDS)
    made, to = operation.make([length], I64)
    operation.argsort(taken, to, descending)
    return operation.finish(made)[0]


def top_k(keys: Array, k: int, *, largest: bool = True) -> tuple[Array, Array]:
    """The first k keys of a stable sort, and their indices. If there are fewer keys, all."""
    operation = _native.Operation(keys, "keys")
    taken, length = vector(operation, keys, "keys", WORDS)
    if k < 0:
        raise ValueError(f"'k' is {k}; give 0 or more")
    k = min(k, length)
    values, to_values = operation.make([k], taken.type)
    indices, to_indices = operation.make([k], I64)
    operation.top_k(taken, to_values, to_indices, largest)
    first, second = operation.finish(values, indices)
    return first, second
