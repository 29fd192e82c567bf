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
from types import ModuleType
from typing import Any, NoReturn

import numpy as np

from . import _native
from ._text import text_of
from ._types import NAMES

MODULES = ("numpy", "math", "cupy", "torch", "jax.numpy")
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
    """A function with nothing left to look up outside it."""

    name: str
    signature: inspect.Signature
    statements: list[ast.stmt]
    file: str
    lines: list[str]
    first_line: int

    def fail(self, line: int, message: str) -> NoReturn:
        text = self.lines[min(line, len(self.lines)) - 1].strip()
        raise _native.Error(f"{self.file}:{self.first_line + line - 1}: {message}\n    {text}")


def _call(name: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), [*args], [])


def _literal(number: Any) -> ast.expr:
    """A NumPy scalar keeps its type, as it would in NumPy."""
    if isinstance(number, np.generic):
        return _call(CONVERSIONS[number.dtype.name], _literal(number.item()))
    return ast.parse(repr(number), mode="eval").body


def _library_name(function: object, written: str) -> str | None:
    """What its library calls an imported function, which may not be what the user does."""
    own = getattr(function, "__name__", written)
    if isinstance(function, np.ufunc):  # SciPy's too.
        return own
    for module, name in itertools.product(MODULES, (own, written)):
        if getattr(sys.modules.get(module), name, None) is function:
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
        if isinstance(value, int | float | np.number | np.bool_):
            if node.id in ("i", "j", "segment"):
                self._source.fail(
                    node.lineno,
                    f"{node.id!r} is a position here, but also a number outside; rename that",
                )
            return _literal(value)
        if callable(value):
            if name := _library_name(value, node.id):
                return ast.Name(SPELLINGS.get(name, name), ast.Load())
            self._source.fail(
                node.lineno, f"{node.id!r} is a function from outside; write its body here"
            )
        if hasattr(value, "__dlpack__"):
            self._source.fail(
                node.lineno, f"{node.id!r} is an array from outside; pass it as an argument"
            )
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if not (module := self._module(node.value)):
            return self.generic_visit(node)
        if isinstance(value := getattr(module, node.attr, None), float):
            return _literal(value)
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
    outside: dict[str, object] = {"np": np, "math": math}
    if isinstance(function, str):
        text, file, first = textwrap.dedent(function), "<string>", 1
    elif hasattr(function, "__code__"):
        # Not what it wraps: that would drop a decorator's work.
        code = function.__code__
        text, file, first = text_of(code), code.co_filename, code.co_firstlineno
        variables = inspect.getclosurevars(function)
        outside = {**function.__globals__, **variables.nonlocals}
    else:
        raise TypeError(
            f"kiln.fuse takes a def, a lambda or a string, not {type(function).__name__}"
        )
    try:
        definition = _definition(text)
    except SyntaxError as error:
        raise _native.Error(f"{file}:{first + (error.lineno or 1) - 1}: {error.msg}") from None
    if not definition:
        raise _native.Error(f"{file}:{first}: kiln.fuse takes one def or one lambda")

    arguments = definition.args
    signature = (
        _signature_of(arguments)
        if isinstance(function, str)
        else inspect.signature(function, follow_wrapped=False)
    )
    statements = definition.body[ast.get_docstring(definition) is not None :]
    source = Source(definition.name, signature, statements, file, text.split("\n"), first)
    if arguments.vararg or arguments.kwarg or "out" in signature.parameters:
        source.fail(
            definition.lineno, "a fused function has no *args, **kwargs or parameter named 'out'"
        )
    nodes = (node for statement in statements for node in ast.walk(statement))
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own |= set(signature.parameters)
    respeller = _Respeller(source, {name: v for name, v in outside.items() if name not in own})
    statements[:] = [ast.fix_missing_locations(respeller.visit(s)) for s in statements]
    return source
