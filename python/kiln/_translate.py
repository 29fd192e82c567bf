"""Turns a kernel's statements into a row's, with Python's meaning of assignment."""

import ast
import re
from collections.abc import Container
from dataclasses import dataclass, field
from typing import NoReturn

from ._compile import generator
from ._source import FOLDS, Source

TESTS = ("isnan", "isinf", "isfinite")


class Names:
    """Gives each name a spelling that the table's language and C++ both allow."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def fresh(self, wanted: str) -> str:
        stem = "_".join(re.findall("[A-Za-z0-9]+", wanted))[:60]
        name, count = wanted, 1
        while name in self._taken or generator().name_problem(name):
            name, count = f"my_{stem or 'value'}{count if count > 1 else ''}", count + 1
        self._taken.add(name)
        return name


@dataclass
class Translation:
    lines: list[tuple[str, int]] = field(default_factory=list)
    """Each with its line in the function."""
    outputs: list[str] = field(default_factory=list)
    gives_tuple: bool = False
    written: set[str] = field(default_factory=set)
    keep: str = ""
    """If the function selects: its mask, with the text of each output in `columns`."""
    columns: dict[str, str] = field(default_factory=dict)


class Translator(ast.NodeTransformer):
    def __init__(
        self,
        source: Source,
        names: Names,
        spellings: dict[str, str],
        arrays: Container[str],
        masks: set[str],
    ) -> None:
        """`spellings` has those of the parameters. The other two name some of them."""
        self._source, self._names, self._masks = source, names, masks
        self._spellings, self._parameters, self._arrays = dict(spellings), spellings, arrays
        self._line, self._has_returned = 1, False
        self._result = Translation()

    def translate(self, statements: list[ast.stmt]) -> Translation:
        for statement in statements:
            self._line = statement.lineno
            if self._has_returned:
                self._fail("nothing may follow the return")
            self._statement(statement)
        return self._result

    def _fail(self, message: str) -> NoReturn:
        self._source.fail(self._line, message)

    def _emit(self, text: str) -> None:
        self._result.lines += [(line, self._line + k) for k, line in enumerate(text.split("\n"))]

    def _text(self, value: ast.expr) -> str:
        return ast.unparse(self.visit(value))

    def _is_argument(self, name: str) -> bool:
        return name in self._parameters and self._spellings[name] == self._parameters[name]

    def _statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Pass():
                pass
            case ast.Return(value):
                self._has_returned, self._result.gives_tuple = True, isinstance(value, ast.Tuple)
                self._return(
                    value.elts if isinstance(value, ast.Tuple) else [value] if value else []
                )
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ):
                self._bind(name, value)
            case ast.AugAssign(ast.Name(name), operator, value):
                updated = ast.BinOp(ast.Name(name, ast.Load()), operator, value)
                (self._write if self._is_argument(name) else self._bind)(name, updated)
            case ast.Assign([ast.Subscript(ast.Name(name), at)], value) if ast.unparse(at) in (
                ":",
                "...",
            ):
                self._write(name, value)
            case _:
                for node in ast.walk(statement):
                    match node:
                        case ast.Subscript(ast.Name(name), _, ast.Store()):
                            self._result.written.add(name)
                self._emit(ast.unparse(self.visit(statement)))

    def _bind(self, name: str, value: ast.expr) -> None:
        """As in Python, this leaves an argument's array alone."""
        is_mask, text = self._is_mask(value), self._text(value)
        self._masks = self._masks | {name} if is_mask else self._masks - {name}
        self._spellings[name] = self._names.fresh(name)
        self._emit(f"{self._spellings[name]} = {text}")

    def _write(self, name: str, value: ast.expr) -> None:
        if name not in self._arrays or not self._is_argument(name):
            self._fail(
                f"only an argument with one or more axes can be written in place, not {name!r}"
            )
        self._result.written.add(name)
        self._emit(f"{self._spellings[name]} = {self._text(value)}")

    def _is_mask(self, node: ast.expr) -> bool:
        match node:
            case ast.Name(name):
                return name in self._masks
            case ast.BinOp(inner, ast.BitAnd() | ast.BitOr() | ast.BitXor()) | ast.UnaryOp(
                ast.Invert(), inner
            ):
                return self._is_mask(inner)
            case ast.Call(ast.Name(name)):
                return name in TESTS
        return isinstance(node, ast.Compare)

    def _return(self, values: list[ast.expr]) -> None:
        result, masks = self._result, set()
        for k, value in enumerate(values):
            name = self._names.fresh(f"result_{k}")
            if isinstance(value, ast.Subscript) and self._is_mask(value.slice):
                result.keep, result.columns[name] = self._text(value.slice), self._text(value.value)
                masks.add(result.keep)
            else:
                self._emit(f"{name} = {self._text(value)}")
                masks.add("")
            result.outputs.append(name)
        if len(masks) > 1:
            self._fail("if one result is selected by a mask, all must be, and by the same one")

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(self._spellings.get(node.id, node.id), node.ctx)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        before = dict(self._spellings)
        for loop in node.generators:
            loop.iter = self.visit(loop.iter)
            bound = [part.id for part in ast.walk(loop.target) if isinstance(part, ast.Name)]
            self._spellings |= {name: self._names.fresh(name) for name in bound}
            loop.target, loop.ifs = self.visit(loop.target), [*map(self.visit, loop.ifs)]
        node.elt = self.visit(node.elt)
        self._spellings = before
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        """`x ** 2.0` is a float, which an integer x cannot give."""
        if isinstance(node.op, ast.Pow) and ast.unparse(node.right) == "2.0":
            node.left = ast.BinOp(node.left, ast.Mult(), ast.Constant(1.0))
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = node.func.id if isinstance(node.func, ast.Name) else ""
        if name.removeprefix("cum") in FOLDS and any(k.arg != "exclusive" for k in node.keywords):
            self._fail(
                "a kernel's reductions take no options; for axes use kiln.fuse, or segments='width'"
            )
        if name in ("sum", "cumsum") and any(map(self._is_mask, node.args)):
            node.args = [ast.Call(ast.Name("i64", ast.Load()), node.args, [])]
        function = node.func if name else self.visit(node.func)
        return ast.Call(function, [*map(self.visit, node.args)], [*map(self.visit, node.keywords)])
