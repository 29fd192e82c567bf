"""Reads the text of the table's language, with Python's own parser."""

import ast
import math
import os
import sys
import threading
import warnings
from collections.abc import Container, Iterator
from contextlib import contextmanager

from ..errors import RowError
from ..ir.dtypes import Number
from ..ir.operators import OPERATORS
from .names import CONSTANTS

MAX_LENGTH = 50_000
MAX_DEPTH = 200

SYNTAX: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "power",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.LShift: "left_shift",
    ast.RShift: "right_shift",
    ast.USub: "negative",
    ast.Invert: "invert",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
}


_RECURSING = threading.RLock()
"""The limit is the whole process's, so threads take turns."""
os.register_at_fork(
    before=_RECURSING.acquire, after_in_parent=_RECURSING.release, after_in_child=_RECURSING.release
)


@contextmanager
def room_to_recurse() -> Iterator[None]:
    """Each level of an expression takes a few frames, to read it and to print it."""
    with _RECURSING:
        before = sys.getrecursionlimit()
        sys.setrecursionlimit(max(before, 40 * MAX_DEPTH))
        try:
            yield
        finally:
            sys.setrecursionlimit(before)


def parse(key: str, text: str) -> list[ast.stmt]:
    """The statements of `text`. Their depth is checked here, before anything recurses."""
    if len(text) > MAX_LENGTH:
        raise RowError(key, f"the text is longer than {MAX_LENGTH} characters; split the row")
    too_deep = RowError(key, f"the expression is nested more than {MAX_DEPTH} deep; split the row")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = ast.parse(text)
    except SyntaxError as error:
        raise RowError(key, f"syntax error: {error.msg}", (error.lineno or 1) - 1) from None
    except (RecursionError, MemoryError):
        raise too_deep from None
    except ValueError as error:
        raise RowError(key, f"syntax error: {error}") from None
    level: list[ast.AST] = list(module.body)
    for _ in range(MAX_DEPTH + 3):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise too_deep
    return module.body


def parse_expression(key: str, text: str) -> ast.expr:
    match parse(key, " ".join(text.split())):
        case [ast.Expr(value)]:
            return value
    raise RowError(key, "expected one expression; name its parts under 'let', or write a fused row")


def plain_assignment(statement: ast.stmt) -> tuple[ast.expr, ast.expr] | None:
    """Its two sides, with `a += b` written out."""
    match statement:
        case ast.Assign([target], value):
            return target, value
        case ast.AugAssign(target, op, value):
            return target, ast.copy_location(ast.BinOp(target, op, value), statement)
    return None


def literal_value(node: ast.expr) -> Number | None:
    match node:
        case ast.Constant(int() | float() as value) if not isinstance(value, bool):
            return value
        case ast.Name(name) if name in CONSTANTS:
            return float(getattr(math, name))
        case ast.UnaryOp(ast.USub(), operand) if (inner := literal_value(operand)) is not None:
            return -inner
    return None


def is_untyped(node: ast.expr, numbers: Container[str]) -> bool:
    """Whether it is made of literals and those names alone, and so takes its neighbour's type."""
    match node:
        case ast.Name(name) if name in numbers:
            return True
        case ast.UnaryOp(_, operand):
            return is_untyped(operand, numbers)
        case ast.BinOp(left, _, right):
            return is_untyped(right, numbers) and is_untyped(left, numbers)
        case ast.Call(ast.Name("where"), args):
            return all(is_untyped(arg, numbers) for arg in args[1:])
        case ast.Call(ast.Name(name), args) if name in OPERATORS:
            return not OPERATORS[name].predicate and all(is_untyped(arg, numbers) for arg in args)
    return literal_value(node) is not None
