"""Stable sorts and the top k. Both zeros are one key, and NaNs go last in either order.

Each works along the last axis, or with `offsets` within the segments of a vector. `keys` may be a
tuple of arrays: the fields of one key, the most significant first. Each field may then have a
direction of its own.
"""

import operator
from functools import cache
from typing import Any

from . import _native
from ._rows import BuiltInRow
from ._types import I64, INDICES, KEYS, WORDS, Array

Keys = Array | tuple[Array, ...]
Directions = bool | tuple[bool, ...] | list[bool]


def vector(
    operation: _native.Operation, array: Array, name: str, types: list[int]
) -> tuple[_native.Range, int]:
    """An array of one axis, and its length."""
    taken, shape = operation.take(array, name, types)
    if len(shape) != 1:
        raise ValueError(f"'{name}' must have one axis, not {len(shape)}")
    return taken, shape[0]


class _Ordering:
    """One call: its checked keys, and the results that it has made."""

    def __init__(self, keys: Keys, descending: Directions, offsets: Array | None = None) -> None:
        self._has_fields = isinstance(keys, tuple)
        fields = keys if self._has_fields else (keys,)
        if not fields:
            raise ValueError("'keys' is an empty tuple; give at least one field")
        ways = descending if isinstance(descending, (tuple, list)) else [descending] * len(fields)
        if len(ways) != len(fields):
            raise ValueError(f"there are {len(fields)} fields but {len(ways)} directions")
        self.operation = _native.Operation(fields[0], "keys")
        first, self.shape = self.operation.take(fields[0], "keys", KEYS)
        if not self.shape or (offsets is not None and len(self.shape) > 1):
            wanted = "at least one axis" if offsets is None else "one axis beside 'offsets'"
            raise ValueError(f"'keys' must have {wanted}, not {len(self.shape)}")
        self.key = [(first, bool(ways[0]))]
        for k in range(1, len(fields)):
            self.key.append((self.alike(fields[k], "keys", KEYS), bool(ways[k])))
        self.segments: int | _native.Range | None = self.shape[-1] if self.shape[:-1] else None
        self.rows = self.shape[:-1]
        if offsets is not None:
            self.segments, count = vector(self.operation, offsets, "offsets", INDICES)
            self.rows = (max(count - 1, 0),)
        self._made: list[Array] = []

    def alike(self, array: Array, name: str, types: list[int]) -> _native.Range:
        taken, shape = self.operation.take(array, name, types)
        if shape != self.shape:
            raise ValueError(
                f"'{name}' has the shape {shape}, but the first keys have {self.shape}"
            )
        return taken

    def make(self, number: int, shape: tuple[int, ...] | None = None) -> _native.Range:
        made, to = self.operation.make(shape or self.shape, number)
        self._made.append(made)
        return to

    def make_keys(self, shape: tuple[int, ...] | None = None) -> list[_native.Range]:
        return [self.make(field.type, shape) for field, _ in self.key]

    def run(
        self,
        caller: str,
        keys: list[_native.Range],
        *,
        values: tuple[_native.Range, _native.Range] | None = None,
        indices: _native.Range | None = None,
        k: int | None = None,
        is_from_end: bool = False,
    ) -> list[Any]:
        """The results in the order of their making, with the keys in the form that they came in."""
        self.operation.order(caller, self.key, self.segments, keys, values, indices, k, is_from_end)
        results = self.operation.finish(*self._made)
        if keys and self._has_fields:
            return [tuple(results[: len(keys)]), *results[len(keys) :]]
        return results


def sort(keys: Keys, *, offsets: Array | None = None, descending: Directions = False) -> Keys:
    """A sorted copy."""
    call = _Ordering(keys, descending, offsets)
    return call.run("sort", call.make_keys())[0]


def sort_by_key(
    keys: Keys, values: Array, *, offsets: Array | None = None, descending: Directions = False
) -> tuple[Keys, Array]:
    """Sorted copies, in which each value, of 32 or 64 bits, has moved with its key."""
    call = _Ordering(keys, descending, offsets)
    given = call.alike(values, "values", WORDS)
    first, second = call.run("sort_by_key", call.make_keys(), values=(given, call.make(given.type)))
    return first, second


def argsort(keys: Keys, *, offsets: Array | None = None, descending: Directions = False) -> Array:
    """The indices that would sort the keys: along the last axis, or in the whole vector."""
    call = _Ordering(keys, descending, offsets)
    return call.run("argsort", [], indices=call.make(I64))[0]


def _first_k(call: _Ordering, k: int, *, is_from_end: bool = False) -> tuple[Keys, Array]:
    if (k := operator.index(k)) < 0:
        raise ValueError(f"'k' is {k}; give 0 or more")
    if not isinstance(call.segments, _native.Range):
        k = min(k, call.shape[-1])
    shape = (*call.rows, k)
    values, indices = call.run(
        "top_k", call.make_keys(shape), indices=call.make(I64, shape), k=k, is_from_end=is_from_end
    )
    return values, indices


def top_k(
    keys: Keys, k: int, *, offsets: Array | None = None, largest: Directions = True
) -> tuple[Keys, Array]:
    """The first k keys of a stable sort, and their indices. If the last axis is shorter, all.

    With offsets, both have a row of k for each segment. A shorter segment leaves the index -1 in
    the rest of its row, beside the key that sorts last.
    """
    return _first_k(_Ordering(keys, largest, offsets), k)


def last_k(keys: Array, k: int) -> tuple[Array, Array]:
    """As `top_k`, but NaNs count as the largest keys, as they do at the end of NumPy's sort."""
    return _first_k(_Ordering(keys, False), k, is_from_end=True)


@cache
def _unique_row() -> BuiltInRow:
    return BuiltInRow("unique")


def unique(sorted_keys: Keys, *, out: Array | None = None) -> Keys:
    """The first of each run of equal neighbours. A tuple is a key of several fields."""
    if not isinstance(sorted_keys, tuple):
        return _unique_row()(sorted_keys, out=out)
    if out is not None:
        raise TypeError("unique takes no 'out' for a key of several fields")
    call = _Ordering(sorted_keys, False)
    if call.rows:
        raise ValueError(f"'sorted_keys' must have one axis, not {len(call.shape)}")
    operation = call.operation
    made = [operation.make(call.shape, field.type) for field, _ in call.key]
    count = operation.unique(call.key, [to for _, to in made])
    return tuple(operation.finish(*(operation.head(*one, count) for one in made)))
