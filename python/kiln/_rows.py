"""Rows as functions: kiln's own, and those of a table."""

import inspect
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from . import _native
from ._compile import generator, kernel_for
from ._native import Form, Kind, Role
from ._types import FLOATS, INDICES, SHORT, numbers

MADE = (Role.OUTPUT, Role.RESULT)


class Plan(NamedTuple):
    kernel: _native.Kernel
    sources: list[int]
    """For each parameter before the outputs: an argument's position."""
    narrow: _native.Kernel | None = None
    """The same sum in 32 bits, for an `out` of that type."""


Kernels = tuple[_native.Kernel, _native.Kernel | None]
"""The `kernel` and `narrow` of a plan."""


class Parameter(NamedTuple):
    name: str
    role: Role
    type: int
    key_type: int


@dataclass(frozen=True)
class Given:
    """What a kernel depends on in one argument."""

    kind: Kind
    type: int = 0
    key_type: int = 0
    variant: str = ""

    @classmethod
    def of(cls, form: Form) -> "Given":
        return cls(form.kind, form.type, form.key_type, form.variant)

    def __str__(self) -> str:
        t = SHORT[self.type]
        return {
            Kind.ARRAY: f"an array of {t}",
            Kind.SCALAR: f"a scalar of {t}",
            Kind.MATRIX: f"a matrix of {t}",
            Kind.TABLE: f"a HashMap from {SHORT[self.key_type]} to {t}",
            Kind.REAL: "a float",
            Kind.INTEGER: "an int",
            Kind.BOOLEAN: "a bool",
            Kind.NONE: "None",
        }[self.kind]


def variant_of(given: Sequence[Given]) -> str:
    return next((one.variant for one in given if one.variant), "")


def _wanted(parameter: Parameter) -> Given:
    roles: dict[Role, Kind] = {Role.MATRIX: Kind.MATRIX, Role.TABLE: Kind.TABLE}
    roles |= dict.fromkeys((Role.SCALAR, Role.LENGTH, Role.WIDTH), Kind.SCALAR)
    kind = roles.get(parameter.role, Kind.ARRAY)
    return Given(kind, parameter.type, parameter.key_type if kind == Kind.TABLE else 0)


def _suits(parameter: Parameter, given: Given, *, is_optional: bool) -> bool:
    wanted = _wanted(parameter)
    if parameter.role == Role.OFFSETS:
        return given.kind == Kind.ARRAY and given.type in INDICES
    fits = {
        Kind.REAL: parameter.type in FLOATS,
        Kind.INTEGER: True,
        Kind.BOOLEAN: True,
        Kind.NONE: is_optional,
    }
    if given.kind in fits:
        return wanted.kind == Kind.SCALAR and fits[given.kind]
    return wanted == Given(given.kind, given.type, given.key_type)


def _is_whole_scalar(given: Given) -> bool:
    return given.kind == Kind.SCALAR and SHORT[given.type][0] in "iu"


class Function(_native.Function):
    """The native part asks `_plan` for the kernel of each new combination of types."""

    def __init__(self, signature: inspect.Signature) -> None:
        super().__init__([*signature.parameters])
        self._parameters = signature
        out = inspect.Parameter("out", inspect.Parameter.KEYWORD_ONLY, default=None)
        self.__signature__ = signature.replace(parameters=[*signature.parameters.values(), out])

    def _bind(self, args: tuple[object, ...], keywords: dict[str, object]) -> tuple[object, ...]:
        bound = self._parameters.bind(*args, **keywords)
        bound.apply_defaults()
        return tuple(bound.arguments.values())

    def _plan(self, forms: list[Form], device: int) -> Plan:
        raise NotImplementedError


class Row(Function):
    """A row of a table, which has a kernel for each of some types."""

    def __init__(self, name: str, typed: Sequence[Sequence[Parameter]], *, scans: bool) -> None:
        self._typed = [[p for p in each if p.role not in MADE] for each in typed]
        names = [p.name for p in self._typed[0]]
        self._optional = [scans and name.partition("_")[0] == "init" for name in names]
        plain = inspect.Parameter.POSITIONAL_OR_KEYWORD
        super().__init__(
            inspect.Signature(
                [
                    inspect.Parameter(name, plain, default=None if may else inspect.Parameter.empty)
                    for name, may in zip(names, self._optional, strict=True)
                ]
            )
        )
        self.__name__ = name
        made = ", ".join(p.name for p in typed[0] if p.role in MADE) or "nothing"
        self.__doc__ = f"The row {name}({', '.join(names)}), which gives {made}."

    def _choose(self, given: Sequence[Given]) -> int:
        """If only numbers tell the kernels apart, the widest."""
        left = list(range(len(self._typed)))
        for k, one in enumerate(given):
            choices = [self._typed[choice][k] for choice in left]
            suit = [_suits(p, one, is_optional=self._optional[k]) for p in choices]
            if not any(suit) and _is_whole_scalar(one):  # It is read, and must fit.
                suit = [_is_whole_scalar(_wanted(p)) for p in choices]
            if not any(suit):
                wanted = " or ".join(dict.fromkeys(str(_wanted(p)) for p in choices))
                raise TypeError(f"{self.__name__}: '{choices[0].name}' must be {wanted}, not {one}")
            left = [choice for choice, suits in zip(left, suit, strict=True) if suits]
        return max(left, key=lambda choice: sum("64" in SHORT[p.type] for p in self._typed[choice]))

    def _kernels(self, choice: int, given: list[Given], device: int) -> Kernels:
        raise NotImplementedError

    def _plan(self, forms: list[Form], device: int) -> Plan:
        given = [*map(Given.of, forms)]
        kernel, narrow = self._kernels(self._choose(given), given, device)
        return Plan(kernel, [*range(len(given))], narrow)


def _array_types(kernel: _native.Kernel) -> list[int]:
    return [Parameter(*p).type for p in kernel.parameters if Parameter(*p).role == Role.INPUT]


def _as_in_numpy(kernel: _native.Kernel) -> Kernels:
    """A sum of 32-bit integers has a twin in python/rows.toml, which takes it in 64 bits."""
    for twin in _native.package_kernels():
        if twin.row.partition("_of_")[0] == kernel.row and _array_types(twin) == _array_types(
            kernel
        ):
            return twin, kernel
    return kernel, None


class BuiltInRow(Row):
    def __init__(self, name: str, among: list[_native.Kernel] | None = None) -> None:
        among = among or _native.built_in_kernels()
        self._choices = [_as_in_numpy(kernel) for kernel in among if kernel.row == name]
        typed = [[Parameter(*p) for p in kernel.parameters] for kernel, _ in self._choices]
        super().__init__(name, typed, scans=name.endswith("_scan"))

    def __reduce__(self) -> tuple[object, ...]:
        return BuiltInRow, (self.__name__,)

    def _kernels(self, choice: int, given: list[Given], device: int) -> Kernels:
        return self._choices[choice]


class LoadedRow(Row):
    def __init__(self, row: Any, path: Path, text: str) -> None:
        self._row, self._path, self._text = row, path, text
        typed = [
            [
                Parameter(p["name"], Role[p["role"]], *numbers(p["type"], p["key_type"]))
                for p in generator().parameters(body)
            ]
            for body in row.bodies
        ]
        super().__init__(row.name, typed, scans=row.family.section == "scan")

    def __reduce__(self) -> tuple[object, ...]:
        return _restored, (self._path, self._text, self.__name__)

    def _kernels(self, choice: int, given: list[Given], device: int) -> Kernels:
        variant = variant_of(given)
        key = [self._text, self.__name__, choice, variant]
        kernel, _ = kernel_for(key, device, variant, lambda: (self._row, self._row.bodies[choice]))
        return kernel, None


def _restored(path: Path, text: str, name: str) -> LoadedRow:
    row = next(row for row in generator().loaded_rows(path, text) if row.name == name)
    return LoadedRow(row, path, text)


def load(path: str | os.PathLike[str]) -> SimpleNamespace:
    """The rows of a pattern table as functions. Each is compiled at its first call."""
    path = Path(path)
    try:
        text = generator().table_text(path)
        rows = generator().loaded_rows(path, text)
    except generator().GeneratorError as error:
        raise _native.Error(str(error)) from None
    return SimpleNamespace(**{row.name: LoadedRow(row, path, text) for row in rows})
