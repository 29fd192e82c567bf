"""Reads the scatters of a body: y[k] = v, y[k] += v and the like, and the `if`s around them."""

import ast
from collections.abc import Iterator, Sequence

from ..errors import unknown
from ..ir.dtypes import BOOL
from ..ir.model import Update
from ..ir.scatters import scatter
from ..ir.tree import Node
from .expression import Builder
from .syntax import plain_assignment

_CALLS = {"minimum": "min", "maximum": "max"}
_SYMBOLS: dict[type[ast.AST], str] = {ast.Add: "sum", ast.BitOr: "bit_or"}


def is_scatter(statement: ast.stmt) -> bool:
    sides = plain_assignment(statement)
    return isinstance(statement, ast.If) or bool(sides and isinstance(sides[0], ast.Subscript))


def scattered_names(statements: Sequence[ast.stmt]) -> set[str]:
    return {
        node.value.id
        for statement in statements
        for node in ast.walk(statement)
        if isinstance(node, ast.Subscript)
        and isinstance(node.ctx, ast.Store)
        and isinstance(node.value, ast.Name)
    }


def _how(target: ast.expr, value: ast.expr) -> tuple[str, ast.expr]:
    """What the statement does to the element, and with what."""
    own = ast.unparse(target)
    match value:
        case ast.BinOp(left, ast.Sub(), right) if ast.unparse(left) == own:
            return "subtract", right
        case ast.BinOp(left, op, right) if type(op) in _SYMBOLS:
            how = _SYMBOLS[type(op)]
        case ast.Call(ast.Name(name), [left, right], []) if name in _CALLS:
            how = _CALLS[name]
        case _:
            return "assign", value
    if own in (ast.unparse(left), ast.unparse(right)):
        return how, right if ast.unparse(left) == own else left
    return "assign", value


def _update(
    builder: Builder, target: ast.Subscript, source: ast.expr, guards: tuple[Node, ...]
) -> Update:
    scope, name = builder.scope, ast.unparse(target.value)
    if name in scope.tables:
        key_type, dtype = scope.tables[name]
        place = builder.typed(target.slice, key_type, name)
    elif name in scope.targets:
        dtype, place = scope.targets[name], builder.integer(target.slice, f"the index of {name}")
    elif name in scope.values:
        builder.fail(target, f"a scatter's target stands under 'inout'; {name!r} does not")
    else:
        builder.fail(target, unknown("target", name, [*scope.targets, *scope.tables]))
    how, syntax = _how(target, source)
    value = builder.typed(syntax, dtype, name)
    with builder.at(target):
        return scatter(name, how, place, value, guards, is_table=name in scope.tables)


def read_updates(
    builder: Builder, statement: ast.stmt, guards: tuple[Node, ...] = ()
) -> Iterator[Update]:
    match (statement, plain_assignment(statement)):
        case (ast.If(test, body, []), _):
            inner = (*guards, builder.typed(test, BOOL, "'if'"))
            for nested in body:
                yield from read_updates(builder, nested, inner)
        case (ast.If(), _):
            builder.fail(statement, "'if' has no 'else'; write a second 'if', or use where")
        case (_, (ast.Subscript() as target, source)):
            yield _update(builder, target, source, guards)
        case _:
            builder.fail(statement, "'if' holds only scatters; name the value above it")
