"""Reads a Python function, and respells NumPy's words as the table's."""

import ast
import inspect
import itertools
import math
import sys
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import Parameter
from types import CellType, ModuleType
from typing import Any, NoReturn

import numpy as np

from . import _native
from ._text import text_of
from ._types import NAMES

MODULES = ("numpy", "math")
UNLIKE_NUMPYS = ("remainder", "prod")
"""Functions of `math`."""
CONVERSIONS = {long: short for short, long in NAMES.items()} | {"bool_": "bool"}
SPELLINGS = CONVERSIONS | {
    "absolute": "abs",
    "fabs": "abs",
    "amax": "max",
    "amin": "min",
    "mod": "remainder",
    "pow": "power",
    "true_divide": "divide",
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2")},
}
FOLDS = ("sum", "prod", "min", "max", "argmin", "argmax", "mean", "var", "any", "all")
METHODS = (*FOLDS, "cumsum", "cumprod", "clip")


@dataclass(frozen=True)
class Source:
    """A function whose calls have the names of the table's language."""

    name: str
    signature: inspect.Signature
    statements: list[ast.stmt]
    file: str
    lines: list[str]
    first_line: int
    globals: dict[str, Any]
    cells: dict[str, CellType]

    def outside(self) -> dict[str, Any]:
        """The present value of each name that it takes from outside."""
        nodes = (node for statement in self.statements for node in ast.walk(statement))
        names = {node.id for node in nodes if isinstance(node, ast.Name)} - set(self.own_names())
        known = self.globals | {name: cell.cell_contents for name, cell in self.cells.items()}
        return {name: known[name] for name in names if name in known and not callable(known[name])}

    def own_names(self) -> list[str]:
        nodes = (node for statement in self.statements for node in ast.walk(statement))
        bound = [
            node.id
            for node in nodes
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        ]
        return [*dict.fromkeys([*self.signature.parameters, *bound])]

    def fail(self, line: int, message: str) -> NoReturn:
        text = self.lines[min(line, len(self.lines)) - 1].strip()
        raise _native.Error(f"{self.file}:{self.first_line + line - 1}: {message}\n    {text}")


def _call(name: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), [*args], [])


def _library_name(function: object, written: str) -> str | None:
    """What its library calls an imported function, which may not be what the user does."""
    own = getattr(function, "__name__", written)
    if isinstance(function, np.ufunc):  # SciPy's too.
        return own
    for module, name in itertools.product(MODULES, (own, written)):
        is_unlike = module == "math" and name in UNLIKE_NUMPYS
        if getattr(sys.modules.get(module), name, None) is function and not is_unlike:
            return name
    return None


class _Respeller(ast.NodeTransformer):
    def __init__(self, source: Source, outside: Mapping[str, object]) -> None:
        self._source, self._outside = source, outside

    def _module(self, node: ast.expr) -> ModuleType | None:
        found = self._outside.get(node.id) if isinstance(node, ast.Name) else None
        return found if isinstance(found, ModuleType) and found.__name__ in MODULES else None

    def visit_Name(self, node: ast.Name) -> ast.expr:
        value = self._outside.get(node.id)
        if isinstance(value, int | float | np.number) and node.id in ("i", "j", "segment"):
            self._source.fail(
                node.lineno,
                f"{node.id!r} is a position here, but also a number outside; rename that",
            )
        if callable(value):
            if name := _library_name(value, node.id):
                return ast.Name(SPELLINGS.get(name, name), ast.Load())
            self._source.fail(
                node.lineno, f"{node.id!r} is a function from outside; write its body here"
            )
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if not (module := self._module(node.value)):
            return self.generic_visit(node)
        if isinstance(value := getattr(module, node.attr, None), float):
            return ast.Constant(value)
        if module is math and node.attr in UNLIKE_NUMPYS:
            self._source.fail(node.lineno, f"math.{node.attr} is not NumPy's; write np.{node.attr}")
        return ast.Name(SPELLINGS.get(node.attr, node.attr), ast.Load())

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Attribute(value, "astype"), [ast.Name(name)], []):
                return _call({"float": "f64", "int": "i64"}.get(name, name), value)
            case ast.Call(ast.Attribute(value, method), args, keywords) if method in METHODS:
                return ast.Call(ast.Name(method, ast.Load()), [value, *args], keywords)
        return node


def _definition(text: str) -> ast.FunctionDef | None:
    match ast.parse(text).body:
        case [ast.FunctionDef() as definition]:
            return definition
        case [ast.Expr(ast.Lambda(arguments, value))]:
            named = ast.parse("def fused(): pass").body[0]
            assert isinstance(named, ast.FunctionDef)
            named.args, named.body = arguments, [ast.Return(value, lineno=value.lineno)]
            return named
    return None


def _signature_of(arguments: ast.arguments) -> inspect.Signature:
    """Of a string, whose defaults must be literals."""
    plain, named = arguments.posonlyargs + arguments.args, arguments.kwonlyargs
    defaults = [None] * (len(plain) - len(arguments.defaults)) + arguments.defaults
    parameters = []
    for argument, default in zip(plain + named, defaults + arguments.kw_defaults, strict=True):
        kind = Parameter.KEYWORD_ONLY if argument in named else Parameter.POSITIONAL_OR_KEYWORD
        try:
            value = ast.literal_eval(default) if default else Parameter.empty
        except ValueError:
            raise _native.Error(
                f"<string>:{argument.lineno}: the default of {argument.arg!r} must be a literal"
            ) from None
        parameters.append(Parameter(argument.arg, kind, default=value))
    return inspect.Signature(parameters)


def read(function: Callable[..., Any] | str) -> Source:
    names: dict[str, Any] = {"np": np, "math": math}
    cells: dict[str, CellType] = {}
    if isinstance(function, str):
        text, file, first = textwrap.dedent(function), "<string>", 1
    elif hasattr(function, "__code__"):
        # Not what it wraps: that would drop a decorator's work.
        code = function.__code__
        text, file, first = text_of(code), code.co_filename, code.co_firstlineno
        names, cells = (
            function.__globals__,
            dict(zip(code.co_freevars, function.__closure__ or (), strict=True)),
        )
    else:
        raise TypeError(
            f"kiln.kernel takes a def, a lambda or a string, not {type(function).__name__}"
        )
    try:
        definition = _definition(text)
    except SyntaxError as error:
        raise _native.Error(f"{file}:{first + (error.lineno or 1) - 1}: {error.msg}") from None
    if not definition:
        raise _native.Error(f"{file}:{first}: kiln.kernel takes one def or one lambda")

    arguments = definition.args
    signature = (
        _signature_of(arguments)
        if isinstance(function, str)
        else inspect.signature(function, follow_wrapped=False)
    )
    statements = definition.body[ast.get_docstring(definition) is not None :]
    source = Source(
        definition.name, signature, statements, file, text.split("\n"), first, names, cells
    )
    if arguments.vararg or arguments.kwarg or "out" in signature.parameters:
        source.fail(definition.lineno, "a kernel has no *args, **kwargs or parameter named 'out'")
    outside, own = (
        names | {name: cell.cell_contents for name, cell in cells.items()},
        source.own_names(),
    )
    respeller = _Respeller(source, {name: v for name, v in outside.items() if name not in own})
    statements[:] = [ast.fix_missing_locations(respeller.visit(s)) for s in statements]
    return source
