from typing import Any, Literal

import numpy as np

from . import _native
from ._devices import device_name, device_number, on_current_stream
from ._types import BOOL, INTEGERS, WORDS, Array, position_of, type_number

INSERTIONS = ("assign", "keep", "sum", "min", "max")


class HashMap(_native.Table):
    """A hash table on a device, worked on in batches. It grows as needed.

    Keys are 32- or 64-bit integers; values are those or floats. Arrays on the CPU are copied to a
    table on a GPU, and their results back.
    """

    def __init__(self, key_dtype: Any, value_dtype: Any, *, device: str | None = None) -> None:
        self._key = type_number(key_dtype, "key_dtype", INTEGERS)
        self._value = type_number(value_dtype, "value_dtype", WORDS)
        self._device = device_number(device)
        self._reserved = 0
        super().__init__(self._key, self._value, self._device)

    def __reduce__(self) -> tuple[object, ...]:
        return _restored, (*self.entries(), self.device, self._reserved)

    @property
    def device(self) -> str:
        return device_name(self._device)

    def _start(self, keys: Array) -> tuple[_native.Operation, _native.Range, tuple[int, ...]]:
        operation = _native.Operation(keys, "keys", self._device)
        return operation, *operation.take(keys, "keys", [self._key])

    def insert(
        self,
        keys: Array,
        values: Array,
        how: Literal["assign", "keep", "sum", "min", "max"] = "assign",
    ) -> None:
        """`how` says what a key that is present gets. With the last three this is a group-by.

        Equal keys in one batch take effect in their order.
        """
        operation, taken, shape = self._start(keys)
        taken_values, other = operation.take(values, "values", [self._value])
        if other != shape:
            raise ValueError(f"'values' has the shape {other} but 'keys' has {shape}")
        operation.insert(self, taken, taken_values, position_of(how, "how", INSERTIONS))
        operation.finish()

    def find(self, keys: Array, missing: float) -> Array:
        """The value of each key, or `missing`."""
        operation, taken, shape = self._start(keys)
        made, to = operation.make(shape, self._value)
        operation.find(self, taken, missing, to)
        return operation.finish(made)[0]

    def contains(self, keys: Array) -> Array:
        operation, taken, shape = self._start(keys)
        made, to = operation.make(shape, BOOL)
        operation.contains(self, taken, to)
        return operation.finish(made)[0]

    def erase(self, keys: Array) -> None:
        operation, taken, _ = self._start(keys)
        operation.erase(self, taken)
        operation.finish()

    def entries(self, *, like: Array = None) -> tuple[Array, Array]:
        """The keys and their values, in no order: NumPy's arrays, or such as `like` is."""
        operation = _native.Operation(np.empty(0) if like is None else like, "like", self._device)
        count = len(self)
        keys, to_keys = operation.make([count], self._key)
        values, to_values = operation.make([count], self._value)
        operation.extract(self, to_keys, to_values)
        first, second = operation.finish(keys, values)
        return first, second

    def reserve(self, count: int) -> None:
        """Makes room for so many entries."""
        self._reserve(count)
        self._reserved = max(self._reserved, count)

    def clear(self) -> None:
        operation = _native.Operation(on_current_stream(self._device), "stream", self._device)
        operation.clear_table(self)
        operation.finish()


def _restored(keys: Array, values: Array, device: str, reserved: int) -> HashMap:
    table = HashMap(keys.dtype, values.dtype, device=device)
    if reserved:
        table.reserve(reserved)
    table.insert(keys, values)
    return table
