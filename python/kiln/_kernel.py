"""`kiln.kernel`: a function of one element, in the language of the pattern table."""

import copy
import functools
import inspect
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, overload

from ._compile import Description, generator, kernel_for
from ._native import Form, Kind, Role
from ._numbers import Hoister
from ._rows import MADE, Function, Given, Plan, variant_of
from ._source import Source, read
from ._translate import Names, Translation, Translator
from ._types import BOOL, FLOATS, SHORT, WORDS

Folds = Mapping[str, dict[str, object]]
Keys = dict[str, Any]
NUMBERS = {Kind.REAL: float, Kind.INTEGER: int}


def _toml(header: str, keys: Keys) -> str:
    """JSON spells these strings and lists as TOML does."""

    def value(item: object) -> str:
        if isinstance(item, dict):
            return "{ " + ", ".join(f"{k} = {json.dumps(v)}" for k, v in item.items()) + " }"
        return f'"""\n{item}\n"""' if "\n" in str(item) else json.dumps(item)

    return (
        "\n".join([f"[{header}]", *(f"{key} = {value(item)}" for key, item in keys.items())]) + "\n"
    )


class _Variant(Function):
    """A kernel for one choice of which arguments are Python's numbers.

    Its parameters are the other arguments, and then the numbers that Python computes for it.
    """

    def __init__(
        self, source: Source, numbers: set[str], segments: str | None, folds: Folds
    ) -> None:
        self._source, self._segments, self._folds, self._names = source, segments, folds, Names()
        numbers = numbers - {segments}
        kept = [name for name in source.signature.parameters if name not in numbers]
        self._spellings = {name: self._names.fresh(name) for name in kept}
        hoister = Hoister(source, numbers, self._fresh_number)
        self._statements, self._evaluate = hoister.statements(), hoister.evaluator()
        self._positions = [k for k, name in enumerate(source.signature.parameters) if name in kept]
        plain = inspect.Parameter.POSITIONAL_ONLY
        super().__init__(
            inspect.Signature([inspect.Parameter(name, plain) for name in self._spellings])
        )
        self.gives_tuple = False

    def _fresh_number(self, wanted: str) -> str:
        name = self._names.fresh(f"{wanted}_0" if wanted in self._spellings else wanted)
        self._spellings[name] = name
        return name

    def arguments(self, given: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*[given[k] for k in self._positions], *self._evaluate(*given))

    def _translated(self, forms: list[Form]) -> tuple[dict[str, Given], Translation]:
        given = dict(zip(self._spellings, map(Given.of, forms), strict=True))
        for name, one in given.items():
            if one.kind == Kind.NONE:
                raise TypeError(
                    f"{self._source.name}: '{name}' must be an array or a number, not None"
                )
        arrays = {name for name, one in given.items() if one.kind == Kind.ARRAY}
        masks = {name for name in arrays if given[name].type == BOOL}
        translator = Translator(
            self._source, copy.deepcopy(self._names), self._spellings, arrays, masks
        )
        return given, translator.translate(copy.deepcopy(self._statements))

    def _keys(self, given: dict[str, Given], translation: Translation) -> Keys:
        keys: Keys = {"table": [], "in": [], "inout": [], "scalars": []}
        for name, one in given.items():
            spelt, t = (
                self._spellings[name],
                "bool" if one.kind == Kind.BOOLEAN else SHORT[one.type],
            )
            if one.kind == Kind.MATRIX:
                keys["matrix"] = f"{spelt}: {t}"
            elif one.kind == Kind.TABLE:
                keys["table"].append(f"{spelt}: {SHORT[one.key_type]} -> {t}")
            elif name != self._segments and one.kind not in NUMBERS:
                key = (
                    "scalars"
                    if one.kind != Kind.ARRAY
                    else "inout"
                    if name in translation.written
                    else "in"
                )
                keys[key].append(f"{spelt}: {t}")
        types = [
            one.type for one in given.values() if one.kind not in NUMBERS and one.type in WORDS
        ]
        keys["types"] = [
            SHORT[min(types, key=lambda number: number not in FLOATS)] if types else "f64"
        ]
        keys["segments"] = re.sub(
            r"(?<=\()\s*(\w+)",
            lambda key: self._spellings.get(key[1], key[1]),
            self._segments or "",
        )
        text = "\n".join(line for line, _ in translation.lines)
        if translation.keep:
            keys |= {"let": text, "keep": translation.keep, "expr": translation.columns}
        else:
            keys |= {"out": translation.outputs, "body": text}
        return {key: value for key, value in keys.items() if value}

    def _lowered(self, given: dict[str, Given], translation: Translation) -> tuple[Any, str, Keys]:
        """The generator's row, its section and its keys."""
        keys, section = self._keys(given, translation), "select" if translation.keep else "fused"
        numbers = {
            self._spellings[k]: NUMBERS[one.kind]
            for k, one in given.items()
            if one.kind in NUMBERS and k != self._segments
        }
        try:
            row = generator().fused_row(section, self._source.name, keys, self._folds, numbers)
        except generator().RowError as error:
            message = re.sub(r"(a|second|two|one|fused) row", r"\1 kernel", str(error))
            self._source.fail(self._line_of(translation, error), message)
        scalars = [f"{o.name}: {o.dtype.name}" for o in row.bodies[0].operands if o.name in numbers]
        return (
            row,
            section,
            keys | ({"scalars": keys.get("scalars", []) + scalars} if scalars else {}),
        )

    def _line_of(self, translation: Translation, error: Any) -> int:
        lines = translation.lines
        if error.key in ("body", "let") and error.line_offset < len(lines):
            return lines[int(error.line_offset)][1]
        if error.key == "sum":
            return next(line for text, line in lines if "sum(" in text or "prod(" in text)
        if error.key in ("keep", "expr"):
            return self._source.statements[-1].lineno
        return next(
            k for k, text in enumerate(self._source.lines, 1) if "def " in text or "lambda" in text
        )

    def row(self, given: tuple[Any, ...]) -> str:
        row, section, keys = self._lowered(
            *self._translated(self._signature(self.arguments(given))[0])
        )
        folds = [_toml(f"fold.{name}", keys) for name, keys in self._folds.items()]
        return "\n".join([*folds, _toml(f"{section}.{row.name}", keys)])

    def _plan(self, forms: list[Form], device: int) -> Plan:
        given, translation = self._translated(forms)
        self.gives_tuple, names = translation.gives_tuple, [*self._spellings.values()]

        def lower() -> tuple[Any, Any]:
            row = self._lowered(given, translation)[0]
            return row, row.bodies[0]

        key: list[object] = [
            self._source.name,
            repr([*given.values()]),
            self._keys(given, translation),
            names,
            self._folds,
        ]
        kernel, parameters = kernel_for(key, device, variant_of([*given.values()]), lower)

        def source_of(parameter: Description) -> int:
            if Role[parameter["role"]] is Role.LENGTH:
                self._source.fail(
                    1, "no array is read element by element, so the length is not known"
                )
            if parameter["name"] not in names:
                self._source.fail(1, f"these segments need a parameter named {parameter['name']!r}")
            return names.index(parameter["name"])

        return Plan(kernel, [source_of(p) for p in parameters if Role[p["role"]] not in MADE])


class Kernel:
    """A function of one element that runs as one kernel, compiled for each set of types."""

    def __init__(
        self, function: Callable[..., Any] | str | Source, segments: str | None, folds: Folds
    ) -> None:
        self._source = function if isinstance(function, Source) else read(function)
        self._segments, self._folds = segments, dict(folds)
        self._variants: dict[tuple[bool, ...], _Variant] = {}
        self._count = len(self._source.signature.parameters)
        self.__name__ = self._source.name
        if callable(function):
            functools.update_wrapper(self, function)

    def __get__(self, owner: object, _: type | None = None) -> "Kernel":
        """With this, `help` shows it as a function, with its own signature."""
        return self

    def __reduce__(self) -> tuple[object, ...]:
        """By value, so that a lambda or a function of `__main__` reaches another process too."""
        source = replace(self._source, globals=self._source.outside(), cells={})
        return Kernel, (source, self._segments, self._folds), {"__doc__": self.__doc__}

    def _bound(
        self, args: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[_Variant, tuple[Any, ...]]:
        if keywords or len(args) != self._count:
            bound = self._source.signature.bind(*args, **keywords)
            bound.apply_defaults()
            args = tuple(bound.arguments.values())
        pattern = tuple([type(value) in (int, float, bool) for value in args])
        if pattern not in self._variants:
            names = self._source.signature.parameters
            numbers = {name for name, is_number in zip(names, pattern, strict=True) if is_number}
            self._variants[pattern] = _Variant(self._source, numbers, self._segments, self._folds)
        return self._variants[pattern], args

    def __call__(self, /, *args: Any, out: Any = None, **keywords: Any) -> Any:
        variant, args = self._bound(args, keywords)
        result = variant(*variant.arguments(args), out=out)
        return (result,) if variant.gives_tuple and type(result) is not tuple else result

    def row(self, /, *args: Any, **keywords: Any) -> str:
        """The row of a pattern table that this call would run, for a C++ build."""
        variant, args = self._bound(args, keywords)
        return variant.row(args)


@overload
def kernel(
    function: Callable[..., Any] | str,
    /,
    *,
    segments: str | None = None,
    folds: Folds | None = None,
) -> Kernel: ...
@overload
def kernel(
    *, segments: str | None = None, folds: Folds | None = None
) -> Callable[[Callable[..., Any]], Kernel]: ...
def kernel(
    function: Callable[..., Any] | str | None = None,
    /,
    *,
    segments: str | None = None,
    folds: Folds | None = None,
) -> Kernel | Callable[[Callable[..., Any]], Kernel]:
    """Makes one kernel of a function of one element, or of its source as a string.

    `segments` is "offsets", "width" or "runs(key)", as in a pattern table. `folds` has the keys of
    each fold of your own, by its name.
    """
    if function is None:
        return lambda later: Kernel(later, segments, folds or {})
    return Kernel(function, segments, folds or {})
