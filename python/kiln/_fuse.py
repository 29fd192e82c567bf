"""`kiln.fuse`: a Python function as one kernel."""

import functools
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, overload

from ._compile import Description, generator, kernel_for
from ._rows import MADE, Function, Given, Plan, Role, read_signature, variant_of
from ._source import Source, read
from ._translate import Translation, Translator
from ._types import BOOL, FLOATS, SHORT, WORDS

Folds = Mapping[str, dict[str, object]]
Keys = dict[str, Any]


def _toml(header: str, keys: Keys) -> str:
    """JSON spells these strings and lists as TOML does."""

    def value(item: object) -> str:
        if isinstance(item, dict):
            return "{ " + ", ".join(f"{k} = {json.dumps(v)}" for k, v in item.items()) + " }"
        return f'"""\n{item}\n"""' if "\n" in str(item) else json.dumps(item)

    return (
        "\n".join([f"[{header}]", *(f"{key} = {value(item)}" for key, item in keys.items())]) + "\n"
    )


@dataclass(frozen=True)
class Typed:
    """A function with the types of its arguments."""

    source: Source
    given: dict[str, Given]
    translation: Translation
    segments: str | None
    folds: Folds

    @property
    def section(self) -> str:
        return "select" if self.translation.keep else "fused"

    def _types(self) -> list[int]:
        """Those of the arrays, with floats first."""
        types = [one.type for one in self.given.values() if one.kind in "amtz"]
        return sorted(dict.fromkeys(types), key=lambda number: number not in FLOATS)

    def _choices(self) -> dict[str, list[str]]:
        """A Python number has no type of its own. It takes the first that its neighbours allow."""
        known = [SHORT[number] for number in self._types() if number != BOOL]
        floats = [name for name in known if name in ("f32", "f64")]
        whole = [name for name in known if name[0] in "iu"]
        choices = {
            "f": [*floats, "f64", "f32"],
            "i": [*floats, *whole, "i64", "f64"],
            "b": ["bool"],
        }
        return {
            name: [*dict.fromkeys(choices[one.kind])]
            for name, one in self.given.items()
            if one.kind in choices and name != self.segments
        }

    def _keys(self, numbers: dict[str, str]) -> Keys:
        translation = self.translation
        keys: Keys = {"table": [], "in": [], "inout": [], "scalars": []}
        for name, one in self.given.items():
            t = numbers.get(name, SHORT[one.type])
            if one.kind == "m":
                keys["matrix"] = f"{name}: {t}"
            elif one.kind == "t":
                keys["table"].append(f"{name}: {SHORT[one.key_type]} -> {t}")
            elif name != self.segments:
                key = (
                    "scalars"
                    if one.kind != "a"
                    else "inout"
                    if name in translation.written
                    else "in"
                )
                keys[key].append(f"{name}: {t}")
        words = [number for number in self._types() if number in WORDS]
        keys["types"] = [SHORT[words[0]] if words else "f64"]
        keys["segments"] = self.segments or ("width" if translation.width else "")
        text = "\n".join(line for line, _ in translation.lines)
        if translation.keep:
            keys |= {"let": text, "keep": translation.keep, "expr": translation.columns}
        else:
            keys |= {"out": [*translation.outputs], "body": text}
        return {key: value for key, value in keys.items() if value}

    def lowered(self) -> tuple[Any, Keys]:
        """The generator's row, and its keys."""
        errors = []
        for numbers in generator().typings(self._choices()):
            keys = self._keys(numbers)
            try:
                return generator().fused_row(self.section, self.source.name, keys, self.folds), keys
            except generator().RowError as error:
                errors.append(error)
        furthest = max(errors, key=lambda error: error.line_offset)
        return self.source.fail(self._line_of(furthest), str(furthest))

    def _line_of(self, error: Any) -> int:
        lines = self.translation.lines
        if error.key in ("body", "let") and error.line_offset < len(lines):
            return lines[int(error.line_offset)][1]
        if error.key == "sum":
            return next(line for text, line in lines if "sum(" in text or "prod(" in text)
        if error.key in ("keep", "expr"):
            return self.source.statements[-1].lineno
        return next(
            k for k, text in enumerate(self.source.lines, 1) if "def " in text or "lambda" in text
        )


class Fused(Function):
    """A function that runs as one kernel, compiled at the first call with each set of types."""

    def __init__(
        self, function: Callable[..., Any] | str | Source, segments: str | None, folds: Folds
    ) -> None:
        self._source = function if isinstance(function, Source) else read(function)
        self._segments, self._folds = segments, dict(folds)
        super().__init__(self._source.signature)
        self.__name__ = self._source.name
        if callable(function):
            functools.update_wrapper(self, function)

    def __reduce__(self) -> tuple[object, ...]:
        """By value, so that a lambda or a function of `__main__` reaches another process too."""
        return Fused, (self._source, self._segments, self._folds), {"__doc__": self.__doc__}

    def row(self, *args: object, **keywords: object) -> str:
        """The row of a pattern table that this call would run, for a C++ build."""
        typed, _ = self._typed(self._signature(self._bind(args, keywords)))
        row, keys = typed.lowered()
        folds = [_toml(f"fold.{name}", keys) for name, keys in self._folds.items()]
        return "\n".join([*folds, _toml(f"{typed.section}.{row.name}", keys)])

    def _typed(self, signature: str) -> tuple[Typed, int]:
        arguments, device = read_signature(signature)
        given = dict(zip(self._source.signature.parameters, arguments, strict=True))
        for name, one in given.items():
            if one.kind == "n":
                raise TypeError(f"{self.__name__}: '{name}' must be an array or a number, not None")
        arrays = {name for name, one in given.items() if one.kind == "a"}
        masks = {name for name in arrays if given[name].type == BOOL}
        translator = Translator(
            self._source, arrays, masks, self._folds, has_segments=bool(self._segments)
        )
        return Typed(
            self._source, given, translator.translate(), self._segments, self._folds
        ), device

    def _plan(self, signature: str) -> Plan:
        typed, device = self._typed(signature)
        translation, names = typed.translation, [*typed.given]

        def lower() -> tuple[Any, Any]:
            row, _ = typed.lowered()
            return row, row.bodies[0]

        texts = [text for text, _ in translation.lines]
        key: list[object] = [
            self.__name__,
            names,
            signature,
            texts,
            translation.keep,
            translation.columns,
        ]
        key += [sorted(translation.written), translation.width, self._segments, self._folds]
        kernel, parameters = kernel_for(key, device, variant_of([*typed.given.values()]), lower)

        def source_of(parameter: Description) -> int:
            if parameter["role"] == Role.WIDTH and translation.width:
                return translation.width
            if parameter["role"] == Role.LENGTH:
                self._source.fail(
                    1, "no array is read element by element, so the length is not known"
                )
            if parameter["name"] not in names:
                self._source.fail(1, f"these segments need a parameter named {parameter['name']!r}")
            return names.index(parameter["name"])

        sources = [source_of(p) for p in parameters if p["role"] not in MADE]
        forms = [int(translation.outputs.get(p["name"], 0)) for p in parameters[len(sources) :]]
        return Plan(kernel, sources, forms)


@overload
def fuse(
    function: Callable[..., Any] | str,
    /,
    *,
    segments: str | None = None,
    folds: Folds | None = None,
) -> Fused: ...
@overload
def fuse(
    *, segments: str | None = None, folds: Folds | None = None
) -> Callable[[Callable[..., Any]], Fused]: ...
def fuse(
    function: Callable[..., Any] | str | None = None,
    /,
    *,
    segments: str | None = None,
    folds: Folds | None = None,
) -> Fused | Callable[[Callable[..., Any]], Fused]:
    """Makes one kernel of a function that is written as for NumPy, or of its source as a string.

    `segments` is "offsets", "width" or "runs(key)", as in a pattern table. `folds` has the keys of
    each fold of your own, by its name.
    """
    if function is None:
        return lambda later: Fused(later, segments, folds or {})
    return Fused(function, segments, folds or {})
