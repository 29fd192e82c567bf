"""Gives lazy arrays the methods of NumPy's that are functions too."""

import operator
from typing import Any

import numpy as np

from .array import Function, Proxy
from .rules import RefusedError

_LIKE_FUNCTIONS = """sum prod min max mean any all argmin argmax cumsum cumprod clip round ravel
    swapaxes squeeze nonzero take searchsorted argsort dot"""


def _like(function: Function) -> Function:
    return lambda self, *args, **keywords: self.recorder.dispatch(function, (self, *args), keywords)


def _spread(function: Function) -> Function:
    def method(self: Proxy, *args: Any, **keywords: Any) -> Any:
        if "ddof" not in keywords and self.recorder.library == "torch":
            raise RefusedError(
                f"a tensor's {function.__name__}() divides by n - 1, and NumPy's by n; "
                "say which you mean with ddof=1 or ddof=0"
            )
        return self.recorder.dispatch(function, (self, *args), keywords)

    return method


def _part(function: Function) -> property:
    return property(function, lambda array, value: function(array).__setitem__(Ellipsis, value))


def _unpacked(args: tuple[Any, ...]) -> Any:
    return args[0] if len(args) == 1 else args


def _copy(array: Any, order: Any = "C") -> Any:
    return array if array.is_scalar else np.copy(array, order)


def _astype(array: Any, dtype: Any, *args: Any, **keywords: Any) -> Any:
    if args or set(keywords) - {"copy"}:
        return array.recorder.dispatch(np.ndarray.astype, (array, dtype, *args), keywords)
    return array.recorder.dispatch(np.astype, (array, dtype), keywords)


def _sort(array: Any, axis: Any = -1, *args: Any, **keywords: Any) -> None:
    array[...] = np.sort(array, operator.index(axis), *args, **keywords)


_METHODS: dict[str, Function] = {
    **{name: _like(getattr(np, name)) for name in _LIKE_FUNCTIONS.split()},
    "var": _spread(np.var),
    "std": _spread(np.std),
    "astype": _astype,
    "copy": _copy,
    "sort": _sort,
    "conj": lambda array: np.conjugate(array),
    "conjugate": lambda array: np.conjugate(array),
    "fill": lambda array, value: None if array.is_scalar else array.__setitem__(Ellipsis, value),
    "flatten": lambda array, *order: np.copy(np.ravel(array, *order)),
    "reshape": lambda array, *shape, **keywords: np.reshape(array, _unpacked(shape), **keywords),
    "transpose": lambda array, *axes: np.transpose(array, _unpacked(axes) if axes else None),
}
for _name, _method in {**_METHODS, "real": _part(np.real), "imag": _part(np.imag)}.items():
    setattr(Proxy, _name, _method)
