"""Takes the arithmetic on Python's numbers out of a kernel. Python does it at each call."""

import ast
import copy
import math
from collections.abc import Callable, Container
from typing import Any

import numpy as np

from ._source import Source

CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
_ARITHMETIC = (
    ast.BinOp,
    ast.UnaryOp,
    ast.Compare,
    ast.Attribute,
    ast.Subscript,
    ast.IfExp,
    ast.BoolOp,
)


def _on_numbers(name: str) -> Callable[..., Any] | None:
    function = getattr(np, name, None)
    return (
        (lambda *numbers: function(*numbers).item())
        if isinstance(function, np.ufunc) and name != "invert"
        else None
    )


class Hoister(ast.NodeTransformer):
    """Replaces each largest expression of numbers alone: by its value if that is fixed, and else by
    the name of a new parameter."""

    def __init__(
        self, source: Source, numbers: Container[str], fresh: Callable[[str], str]
    ) -> None:
        """`numbers` names the parameters that are Python's."""
        self._source, self._fresh, self._outside = source, fresh, source.outside()
        parameters = source.signature.parameters
        self._meanings: dict[str, ast.expr] = {
            name: ast.Name(name, ast.Load())
            for name in (*self._outside, *(p for p in parameters if p in numbers))
        }
        own = source.own_names()
        self._meanings |= {
            k: ast.Constant(v)
            for k, v in CONSTANTS.items()
            if k not in own and k not in self._outside
        }
        self._functions: dict[str, Any] = {}
        self.hoisted: dict[str, ast.expr] = {}

    def statements(self) -> list[ast.stmt]:
        kept = []
        for statement in copy.deepcopy(self._source.statements):
            match statement:
                case ast.AugAssign(ast.Name(name), operator, value) if name in self._meanings:
                    value = ast.BinOp(ast.Name(name, ast.Load()), operator, value)
                    statement = ast.fix_missing_locations(
                        ast.copy_location(ast.Assign([statement.target], value), statement)
                    )
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ):
                    if meaning := self._meaning(value):
                        self._meanings[name] = meaning
                        continue
                    statement.value = self.visit(value)
                    self._meanings.pop(name, None)
                case _:
                    statement = self.visit(statement)
            kept.append(statement)
        return kept

    def _meaning(self, node: ast.AST) -> ast.expr | None:
        """In terms of parameters and of names from outside, if it is made of numbers alone."""
        match node:
            case ast.Constant(int() | float() | str()):
                return node
            case ast.Name(name):
                return self._meanings.get(name)
            case ast.Call(ast.Name(name), args, []) if function := _on_numbers(name):
                self._functions[f"_{name}"] = function
                node = ast.Call(ast.Name(f"_{name}", ast.Load()), args, [])
            case _ if not isinstance(node, _ARITHMETIC):
                return None
        node = copy.copy(node)
        for key, value in ast.iter_fields(node):
            if key in ("func", "op", "ops", "ctx", "attr", "keywords"):
                continue
            parts = [
                self._meaning(part) for part in (value if isinstance(value, list) else [value])
            ]
            if None in parts:
                return None
            setattr(node, key, parts if isinstance(value, list) else parts[0])
        return node

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.GeneratorExp):
            bound = {
                n.id
                for loop in node.generators
                for n in ast.walk(loop.target)
                if isinstance(n, ast.Name)
            }
            before, self._meanings = (
                self._meanings,
                {k: v for k, v in self._meanings.items() if k not in bound},
            )
            self.generic_visit(node)
            self._meanings = before
            return node
        if (
            isinstance(node, ast.Constant)
            or not isinstance(node, ast.expr)
            or not (meaning := self._meaning(node))
        ):
            return self.generic_visit(node)
        names = {part.id for part in ast.walk(meaning) if isinstance(part, ast.Name)} - set(
            self._functions
        )
        if not names:
            return ast.copy_location(
                ast.parse(repr(self._evaluator([meaning])()[0]), mode="eval").body, node
            )
        if isinstance(meaning, ast.Name) and hasattr(self._outside.get(meaning.id), "__dlpack__"):
            self._source.fail(
                node.lineno, f"{meaning.id!r} is an array from outside; pass it as an argument"
            )
        name = self._fresh(meaning.id if isinstance(meaning, ast.Name) else "number")
        self.hoisted[name] = meaning
        return ast.copy_location(ast.Name(name, ast.Load()), node)

    def _evaluator(
        self, values: list[ast.expr], parameters: tuple[str, ...] = ()
    ) -> Callable[..., tuple[Any, ...]]:
        """It reads the globals and the closure as they are when it is called."""
        source = self._source
        listed = "".join(f"{ast.unparse(value)}, " for value in values)
        code = compile(f"({listed})", source.file, "eval")

        def evaluate(*arguments: Any) -> tuple[Any, ...]:
            names = self._functions | {
                name: cell.cell_contents for name, cell in source.cells.items()
            }
            names.update(zip(parameters, arguments, strict=True))
            return eval(code, source.globals, names)  # type: ignore[no-any-return]

        return evaluate

    def evaluator(self) -> Callable[..., tuple[Any, ...]]:
        """Takes the function's arguments, and gives the values of the new parameters."""
        return self._evaluator([*self.hoisted.values()], (*self._source.signature.parameters,))
