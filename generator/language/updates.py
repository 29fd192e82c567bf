"""Reads the scatters of a body: y[k] = v, y[k] += v and the like, and the `if`s around them."""

import ast
from collections.abc import Iterator, Sequence

from ..errors import unknown
from ..ir.dtypes import BOOL, DType
from ..ir.model import Update
from ..ir.operators import OPERATORS
from ..ir.tree import Kind, Node
from .expression import Builder
from .syntax import plain_assignment

MOST_UPDATES = 64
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


def _refusal(how: str, dtype: DType, *, is_table: bool) -> str | None:
    if is_table and how not in ("sum", "min", "max"):
        return "a table takes +=, minimum and maximum; to assign, call insert_or_assign"
    if how == "bit_or" and not (dtype is BOOL or dtype.is_integer):
        return f"'|=' takes integers or bool, not {dtype.name}"
    if how != "assign" and dtype.size < 4 and (how, dtype) != ("bit_or", BOOL):
        return f"a target of {dtype.name} can only be assigned; use a type of 32 or 64 bits"
    return None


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
    if how == "subtract":
        how, value = "sum", Node(Kind.CALL, dtype, (value,), operator=OPERATORS["negative"])
    if message := _refusal(how, dtype, is_table=name in scope.tables):
        builder.fail(target, message)
    update = Update(name, how, place, value, guards)
    if any(root.is_final for root in update.roots):
        builder.fail(target, "a scatter cannot use a reduction; use a second row")
    return update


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


def conflict(earlier: Sequence[Update], update: Update, *, is_table: bool) -> str | None:
    """Elements run in no order, so the updates of one target must commute."""
    hows = {other.how for other in earlier if other.target == update.target}
    if hows and is_table:
        return f"{update.target} is updated twice; use one table for each aggregate"
    if hows - {update.how}:
        return f"{update.target} is updated in two ways, whose order would matter; use two rows"
    return f"a row has at most {MOST_UPDATES} scatters" if len(earlier) == MOST_UPDATES else None


def update_of(updates: Sequence[Update], name: str) -> str:
    """Sums of ones are counts, which need fewer bits on the chip."""
    own = [update for update in updates if update.target == name]

    def adds_one(value: Node) -> bool:
        is_truth = value.kind is Kind.CAST and value.args[0].dtype is BOOL
        return value.dtype.is_integer and (
            is_truth or (value.kind, value.value) == (Kind.LITERAL, 1)
        )

    if own and all(u.how == "sum" and adds_one(u.value.unnamed()) for u in own):
        return "count"
    return own[0].how if own else ""
